"""Whether anything in the project reads a state back."""

import ast
import re

from paylint.faults.machine import World
from paylint.faults.values import Const
from paylint.program.scopes import Function, Scope, dotted

# These find a record without naming its state: everything but some states, or a staff listing by state.
_READS_EVERY_STATE = (
    r"exclude\(\w*(?:status|state)|\.not_?in_?\(|(?i:(?:status|state) +not +in +\(')"
    r"|list_filter *=[^\])]*(?:status|state)|filterset_fields *=[^\])]*(?:status|state)"
)


def is_read(world: World, state: Const, files: list[str]) -> bool:
    program = world.program
    names = {state.label.rpartition(".")[2], state.value if isinstance(state.value, str) else ""} - {""}
    spellings = {word for name in names for word in re.findall(r"\w+", name)[:1]}
    scopes = [scope for word in sorted(spellings) for scope in program.scopes_naming(word)]
    return any(_reads(world, scope, names) for scope in scopes) or bool(
        program.scopes_matching(_READS_EVERY_STATE, files)
    )


def _reads(world: World, scope: Scope, names: set[str]) -> bool:
    in_function = isinstance(scope, Function)
    own = [statement for statement in scope.body if in_function or not hasattr(statement, "body")]
    for node in (each for statement in own for each in ast.walk(statement)):
        if isinstance(node, ast.Constant) and _is_query_for(str(node.value), scope, names):
            return True
        if isinstance(node, ast.Tuple | ast.List | ast.Set) and not in_function and _is_group(node, names):
            return True
        if (isinstance(node, ast.Compare | ast.MatchValue) or _finds_records(world, node)) and _mentions(node, names):
            return True
    return False


def _is_query_for(text: str, scope: Scope, names: set[str]) -> bool:
    """SQL that selects by the state, spelt in the text or bound beside it."""
    sql = text.lower()
    if not re.search(r"\bwhere\b", sql) or "update" in sql:
        return False
    selects = "select" in sql or any(name in sql.partition("where")[2] for name in names)
    source = scope.source if isinstance(scope, Function) else text
    return selects and any(name in source for name in names)


def _finds_records(world: World, node: ast.AST) -> bool:
    vocabulary = world.knowledge.vocabulary
    called = dotted(node).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    writes = any(vocabulary.starts_with(kind, called) for kind in ("setter_verbs", "create_calls", "save_calls"))
    finds = vocabulary.starts_with("reading_verbs", called) or vocabulary.is_one("query_calls", called)
    return finds and not writes and called != "execute"


def _is_group(node: ast.Tuple | ast.List | ast.Set, names: set[str]) -> bool:
    """`OPEN = (PENDING, UNKNOWN)`, but not a choice with its label."""
    spelt = [
        str(each.value) if isinstance(each, ast.Constant) else dotted(each).rpartition(".")[2] for each in node.elts
    ]
    is_choice = len(spelt) == 2 and _is_label(node.elts[1])
    return not is_choice and not names.isdisjoint(spelt)


def _is_label(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) or (isinstance(node, ast.Constant) and str(node.value)[:1].isupper())


def _mentions(node: ast.AST, names: set[str]) -> bool:
    return any(
        getattr(each, "attr", None) in names
        or getattr(each, "id", None) in names
        or (isinstance(each, ast.Constant) and each.value in names)
        for each in ast.walk(node)
    )
