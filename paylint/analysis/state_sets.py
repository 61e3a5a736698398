"""The sets of states that a project declares for its payments."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from paylint.faults.events import Event
from paylint.faults.machine import World
from paylint.knowledge.vocabulary import Outcome, Vocabulary, squash, words
from paylint.program.scopes import Class, Function, Scope, Site, assigned_by, dotted

_FAILURE_CONSTANT = (
    r"^[ \t]*\w*(?:FAIL|DECLINED|ERROR|REJECTED|[fF]ailed|[dD]eclined)\w*(?::[^=\n]*)? *= *"
    r"""(?:["'(\d]|(?:enum\.)?auto|\w*Choice|_\()"""
)
_FAILURE_LISTED = r"""[(\[,{] *["'](?i:failed|failure|declined)["'] *[,):\]]"""
_DECLARES_FAILURE = rf"{_FAILURE_CONSTANT}|{_FAILURE_LISTED}|Enum\(.*FAILED"
_FAILURE_CLUES = ("fail", "declined", "error", "rejected")
_STATE_WORDS = ("status", "state", "outcome", "statuses", "states")
_SET_WORDS = (*_STATE_WORDS, "choices", "enum", "choice", "options")
_RECORD_WORDS = ("request", "intent", "record", "order", "result")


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
            holder, member = state.label.partition(".")[0], state.label.rpartition(".")[2]
            if state.owner:
                return member in self.members and state.owner is self.scope
            return member in self.members and (not isinstance(self.scope, Class) or self.name.endswith(holder))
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
        scope
        for scope in world.program.scopes_matching(_DECLARES_FAILURE, files, _FAILURE_CLUES)
        if not isinstance(scope, Function)
    ]
    found = [each for scope in scopes for each in _declared_in(scope, vocabulary)]
    return [each for each in found if _is_set_of_states(each) and not _is_mirror(each)]


def _is_set_of_states(found: StateSet) -> bool:
    """A list of reasons or error codes has failures alone."""
    return bool(found.named(Outcome.FAILURE) and found.named(Outcome.SUCCESS, Outcome.PENDING))


def _declared_in(scope: Scope, vocabulary: Vocabulary) -> Iterator[StateSet]:
    owners = scope.qualname.split(".")[::-1] if isinstance(scope, Class) else []
    inherited = scope.node.bases if isinstance(scope, Class) else []
    is_enum = any(scope.module.spelt_out(base).endswith(("Enum", "Choices")) for base in inherited)
    groups: dict[str, list[tuple[str, ast.stmt]]] = {}
    listed: dict[tuple[str, ...], StateSet] = {}
    for name, value, statement in _assignments(scope):
        if is_enum or (name.isupper() and isinstance(value, ast.Constant)):
            groups.setdefault("" if is_enum else _prefix(scope, name), []).append((name, statement))
        elif not set(words(name)).isdisjoint(_STATE_WORDS) and (members := _members_of(value, vocabulary)):
            full_name = f"{scope.qualname}.{name}".lstrip(".")
            found = StateSet(full_name, Site(scope, statement), scope, members, [name, *owners], vocabulary)
            # A field repeats the list of choices above it.
            listed.setdefault(tuple(members), found)
    for prefix, constants in groups.items():
        site = Site(scope, scope.node if isinstance(scope, Class) else constants[0][1])
        members = {name: _first_string(statement) for name, statement in constants}
        about = [prefix, *owners] if prefix else owners
        if about:
            yield StateSet(scope.qualname or prefix, site, scope, members, about, vocabulary)
    yield from listed.values()


def _assignments(scope: Scope) -> Iterator[tuple[str, ast.expr, ast.stmt]]:
    for statement in scope.statements:
        targets, value = assigned_by(statement), getattr(statement, "value", None)
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        if isinstance(statement, ast.AnnAssign) and "Literal[" in ast.unparse(statement.annotation):
            value = statement.annotation
        if len(names) == 1 and value:
            yield names[0], value, statement


def _prefix(scope: Scope, constant: str) -> str:
    """What the constants of one set share: `REFUND_STATUS_`, or in a module just `REFUND_`."""
    found = re.match(r"(\w*?(?:STATUS|STATE))_", constant)
    if found is None and not isinstance(scope, Class):
        found = re.fullmatch(r"(PAYMENT|PAYOUT|REFUND)_[A-Z]+", constant)
    return found[1] if found else ""


def _first_string(node: ast.AST) -> str:
    return next(
        (each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)), ""
    )


def _members_of(value: ast.expr, vocabulary: Vocabulary) -> dict[str, str]:
    """A plain list of strings is a whole set, and not a group such as the final states, if it has every stage."""
    names = [_text(item) for item in value.elts] if isinstance(value, ast.Tuple | ast.List) else []
    if all(names) and {Outcome.PENDING, Outcome.SUCCESS, Outcome.FAILURE} <= set(map(vocabulary.outcome, names)):
        return {name: name for name in names}
    return _listed_members(value)


def _listed_members(value: ast.expr) -> dict[str, str]:
    """Choices, a `Literal`, or the values of an enum that a call makes."""
    given = value.args if isinstance(value, ast.Call) and dotted(value).endswith("Enum") else []
    if len(given) == 2 and _text(given[0])[:1].isupper() and _text(given[1]):
        return {name: name for name in re.findall(r"\w+", _text(given[1]))}
    if isinstance(value, ast.Dict):
        pairs = [(_text(key), _first_string(label)) for key, label in zip(value.keys, value.values, strict=True)]
        # With other values it is a table that translates a provider's statuses.
        return {key: key for key, _ in pairs} if all(_is_label_of(*pair) for pair in pairs) else {}
    for node in ast.walk(value):
        items = node.args if isinstance(node, ast.Call) else node.elts if isinstance(node, ast.Tuple | ast.List) else []
        members = [_member(item) for item in items]
        declares = isinstance(value, ast.Call | ast.Subscript) or all(isinstance(item, ast.Tuple) for item in items)
        if declares and len(members) > 1 and all(name for name, _ in members):
            return dict(members)
    return {}


def _is_label_of(key: str, label: str) -> bool:
    return bool(key) and key != label and label.istitle() and squash(key) == squash(label)


def _member(item: ast.expr) -> tuple[str, str]:
    """Its name and stored value. A choice stored as a letter or a number goes by its label."""
    if not isinstance(item, ast.Tuple) or len(item.elts) < 2:
        return _text(item), _text(item)
    stored, label = item.elts[:2]
    if isinstance(stored, ast.Constant) and len(str(stored.value)) <= 2:
        return _first_string(label), str(stored.value)
    return _text(stored), _text(stored)


def _text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_mirror(found: StateSet) -> bool:
    """Named after a provider, so it lists that provider's statuses."""
    return len(found.about) == 1 and "Status" in found.name and found.vocabulary.has("provider_names", found.name)


def is_named_for_payments(found: StateSet) -> bool:
    """Any other set is a payment's only if a money call is seen to write it."""
    vocabulary = found.vocabulary
    subjects = ("_".join(word for word in words(name) if word not in _SET_WORDS) for name in found.about)
    subject = next(filter(None, subjects), "")
    if vocabulary.is_one("capture_words", subject):
        return any(vocabulary.has("amount_fields", name) for name in _neighbours(found.scope))
    if vocabulary.ends_with("payment_records", subject):
        return True
    if vocabulary.has("payment_records", subject) and words(subject)[-1] in _RECORD_WORDS:
        return True
    return vocabulary.ends_with("maybe_payment_records", subject) and _is_about_money(found, subject)


def _is_about_money(found: StateSet, subject: str) -> bool:
    """For a transaction or a transfer, which may as well be a database's or a file's."""
    vocabulary = found.vocabulary
    if any(vocabulary.has("paid_words", member) for member in found.members):
        return True
    if subject in ("transaction", "txn") and vocabulary.has("money_words", found.scope.module.path):
        return True
    kinds = ("money_words", "payment_records", "amount_fields")
    return any(vocabulary.first_of(kinds, text) for text in (subject, " ".join(_neighbours(found.scope))))


def _neighbours(scope: Scope) -> list[str]:
    """The names declared beside a set: the fields of its model."""
    return [name for each in (scope, scope.parent) if isinstance(each, Class) for name in each.bindings]


def undeclared_set(world: World, write: Event, files: list[str]) -> StateSet | None:
    """A column of plain strings. Its states are the ones that the project gives to fields of that name."""
    model, state = write.model, write.state
    if not (model and state and isinstance(state.value, str) and not state.label and write.field in model.bindings):
        return None
    column = model.bindings[write.field][-1]
    if re.search(r"choices|Enum|Literal|selection|Selection", ast.unparse(column)):
        return None
    given = rf"""\b{re.escape(write.field)}["']?\]? *(?:=|==|:) *["']([\w -]+)["']"""
    found = [name for module in world.program.modules_matching(given, files) for name in re.findall(given, module.text)]
    members = {name: name for name in (state.value, *found)}
    vocabulary, about = world.knowledge.vocabulary, [write.field, model.name]
    return StateSet(f"{model.name}.{write.field}", Site(model, column), model, members, about, vocabulary)
