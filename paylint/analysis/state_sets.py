"""The sets of states that a project declares for its payments."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from paylint.faults.events import Event
from paylint.faults.machine import World
from paylint.knowledge.vocabulary import Outcome, Vocabulary, squash, words
from paylint.program.scopes import Class, Function, Scope, Site, assigned_by, dotted

_DECLARES_FAILURE = (
    r"""^[ \t]*\w*(?:FAIL|DECLINED|ERROR|REJECTED|[fF]ailed|[dD]eclined)\w*(?::[^=\n]*)? *= *(?:["'(\d]|(?:enum\.)?auto|\w*Choice)"""
    r"""|[(\[,] *["'](?i:failed|failure|declined)["'] *[,)\]]"""
)
_STATE_WORDS = ("status", "state", "outcome", "statuses", "states")


@dataclass(eq=False)
class StateSet:
    name: str
    site: Site
    # The class or module that declares it.
    scope: Scope
    # Each member's name, with its stored value where that is a string.
    members: dict[str, str]
    # The names that say what it is about, nearest first.
    about: list[str]
    vocabulary: Vocabulary

    def named(self, *outcomes: Outcome) -> list[str]:
        return [
            name
            for name, value in self.members.items()
            if (self.vocabulary.outcome(name) or self.vocabulary.outcome(value)) in outcomes
        ]

    def holds(self, write: Event) -> bool:
        """Whether a write stores one of these states."""
        state = write.state
        if state and state.label:
            member = state.label.rpartition(".")[2]
            return member in self.members and (
                state.owner is self.scope
                if state.owner
                else not isinstance(self.scope, Class) or self.name.endswith(state.label.partition(".")[0])
            )
        if state and squash(str(state.value)) not in {squash(each) for pair in self.members.items() for each in pair}:
            return False
        if write.returned:
            return False
        if write.model:
            declared = write.model.bindings.get(write.field)
            return write.model in (self.scope, self.scope.parent) or bool(
                declared and self.name in ast.unparse(declared[-1])
            )
        subject = set(words(write.subject) + words(write.field)) - set(_STATE_WORDS)
        return any({word.removesuffix("s") for word in subject} & set(words(name)) for name in self.about[:2])


def payment_state_sets(world: World, files: list[str]) -> list[StateSet]:
    vocabulary = world.knowledge.vocabulary
    scopes = [
        scope for scope in world.program.scopes_matching(_DECLARES_FAILURE, files) if not isinstance(scope, Function)
    ]
    found = [each for scope in scopes for each in _declared_in(scope, vocabulary)]
    return [
        each for each in found if each.named(Outcome.FAILURE) and each.named(Outcome.SUCCESS) and not _is_mirror(each)
    ]


def _declared_in(scope: Scope, vocabulary: Vocabulary) -> Iterator[StateSet]:
    owners = scope.qualname.split(".")[::-1] if isinstance(scope, Class) else []
    groups: dict[str, list[tuple[str, ast.stmt]]] = {}
    listed: list[StateSet] = []
    is_enum = isinstance(scope, Class) and any(dotted(base).endswith(("Enum", "Choices")) for base in scope.node.bases)
    for statement in scope.statements:
        names = [target.id for target in assigned_by(statement) if isinstance(target, ast.Name)]
        value = getattr(statement, "value", None)
        if len(names) != 1 or value is None:
            continue
        if is_enum or (names[0].isupper() and isinstance(value, ast.Constant)):
            prefix = re.match(r"(\w*?(?:STATUS|STATE))_", names[0])
            groups.setdefault(prefix[1] if prefix and not is_enum else "", []).append((names[0], statement))
        elif not set(words(names[0])).isdisjoint(_STATE_WORDS) and (members := _listed_members(value)):
            listed.append(
                StateSet(
                    f"{scope.qualname}.{names[0]}".lstrip("."),
                    Site(scope, statement),
                    scope,
                    members,
                    [names[0], *owners],
                    vocabulary,
                )
            )
    for prefix, constants in groups.items():
        site = Site(scope, scope.node if isinstance(scope, Class) else constants[0][1])
        members = {name: _first_string(statement) for name, statement in constants}
        if prefix or isinstance(scope, Class):
            yield StateSet(
                scope.qualname or prefix, site, scope, members, [*filter(None, [prefix]), *owners], vocabulary
            )
    # A field repeats the list of choices above it.
    yield from {tuple(each.members): each for each in listed[::-1]}.values()


def _first_string(node: ast.AST) -> str:
    return next(
        (each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)), ""
    )


def _listed_members(value: ast.expr) -> dict[str, str]:
    """Choices, a `Literal`, or the values of a column's enum."""
    for node in ast.walk(value):
        items = node.args if isinstance(node, ast.Call) else node.elts if isinstance(node, ast.Tuple | ast.List) else []
        firsts = [item.elts[0] if isinstance(item, ast.Tuple) and item.elts else item for item in items]
        strings = [item.value for item in firsts if isinstance(item, ast.Constant) and isinstance(item.value, str)]
        declares = isinstance(value, ast.Call | ast.Subscript) or all(isinstance(item, ast.Tuple) for item in items)
        if len(strings) > 1 and len(strings) == len(items) and declares:
            return {each: each for each in strings}
    return {}


def _is_mirror(found: StateSet) -> bool:
    """Named after a provider, so it lists that provider's statuses."""
    return len(found.about) == 1 and "Status" in found.name and found.vocabulary.has("provider_names", found.name)


def is_named_for_payments(found: StateSet) -> bool:
    """Any other set is a payment's only if a money call is seen to write it."""
    vocabulary = found.vocabulary
    for name in found.about:
        subject = "_".join(
            word for word in words(name) if word not in (*_STATE_WORDS, "choices", "enum", "choice", "options")
        )
        if not subject:
            continue
        if vocabulary.is_one("capture_words", subject):
            return any(vocabulary.has("amount_fields", name) for name in _neighbours(found.scope))
        if vocabulary.ends_with("payment_records", subject) or (
            vocabulary.has("payment_records", subject)
            and words(subject)[-1] in ("request", "intent", "record", "order", "result")
        ):
            return True
        if vocabulary.ends_with("maybe_payment_records", subject):
            paid = any(vocabulary.has("paid_words", member) for member in found.members)
            paid = paid or (
                subject in ("transaction", "txn") and vocabulary.has("money_words", found.scope.module.path)
            )
            return paid or any(
                vocabulary.has(kind, text)
                for kind in ("money_words", "payment_records", "amount_fields")
                for text in (subject, " ".join(_neighbours(found.scope)))
            )
        return False
    return False


def _neighbours(scope: Scope) -> list[str]:
    """The names declared beside a set: the fields of its model."""
    return [name for each in (scope, scope.parent) if isinstance(each, Class) for name in each.bindings]
