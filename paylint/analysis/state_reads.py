"""Whether anything in the project reads a state back."""

import ast
import re

from paylint.faults.machine import World
from paylint.faults.values import Const
from paylint.program.scopes import Function, Scope, dotted

# These find a record without naming its state: everything but some states, or a staff listing by state.
_READS_EVERY_STATE = r"""(?:exclude\(\w*(?:status|state)|\.not_?in_?\(|(?i:(?:status|state) +not +in +\(')|list_filter *=[^\])]*(?:status|state)|filterset_fields *=[^\])]*(?:status|state))"""


def is_read(world: World, state: Const, files: list[str]) -> bool:
    program = world.program
    names = {state.label.rpartition(".")[2], state.value if isinstance(state.value, str) else ""} - {""}
    spellings = {word for name in names for word in re.findall(r"\w+", name)[:1]}
    scopes = [scope for word in sorted(spellings) for scope in program.scopes_naming(word)]
    return any(_reads(world, scope, names) for scope in scopes) or bool(
        program.scopes_matching(_READS_EVERY_STATE, files)
    )


def _reads(world: World, scope: Scope, names: set[str]) -> bool:
    vocabulary = world.knowledge.vocabulary
    for node in (
        each
        for statement in scope.body
        if isinstance(scope, Function) or not hasattr(statement, "body")
        for each in ast.walk(statement)
    ):
        if isinstance(node, ast.Constant) and re.search(r"(?i)\bwhere\b", str(node.value)):
            selects = (
                any(name in str(node.value).lower().partition("where")[2] for name in names)
                or "select" in str(node.value).lower()
            )
            if (
                selects
                and any(name in getattr(scope, "source", str(node.value)) for name in names)
                and "update" not in str(node.value).lower()
            ):
                return True
        called = dotted(node).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        writes = any(vocabulary.starts_with(kind, called) for kind in ("setter_verbs", "create_calls", "save_calls"))
        finds = not writes and (
            vocabulary.starts_with("reading_verbs", called)
            or (vocabulary.is_one("query_calls", called) and called != "execute")
        )
        is_group = (
            isinstance(node, ast.Tuple | ast.List | ast.Set)
            and not isinstance(scope, Function)
            and _is_group(node, names)
        )
        if is_group or ((finds or isinstance(node, ast.Compare | ast.MatchValue)) and _mentions(node, names)):
            return True
    return False


def _is_group(node: ast.Tuple | ast.List | ast.Set, names: set[str]) -> bool:
    """`OPEN = (PENDING, UNKNOWN)`, but not a choice with its label."""
    spelt = [
        getattr(each, "value", None) if isinstance(each, ast.Constant) else dotted(each).rpartition(".")[2]
        for each in node.elts
    ]
    is_choice = len(spelt) == 2 and (
        isinstance(node.elts[1], ast.Call) or (str(spelt[1])[:1].isupper() and isinstance(node.elts[1], ast.Constant))
    )
    return not is_choice and not names.isdisjoint(spelt)


def _mentions(node: ast.AST, names: set[str]) -> bool:
    return any(
        getattr(each, "attr", None) in names
        or getattr(each, "id", None) in names
        or (isinstance(each, ast.Constant) and each.value in names)
        for each in ast.walk(node)
    )
