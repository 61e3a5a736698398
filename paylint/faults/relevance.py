"""Which statements of a function matter to what a run is asked."""

import ast
import re
from collections.abc import Hashable

from paylint.faults.machine import Machine
from paylint.faults.state import Frame
from paylint.faults.values import Arguments, Callable, Const, Partial, Thing
from paylint.program.scopes import Function, contains, dotted
from paylint.program.slices import Parts, Slice, Slicer, Wanted, calls_in_head

# A function of fewer lines is run whole, which costs less than slicing it.
_SHORT = 4
_FOUND_BY_NAME = re.compile(r"getattr\([^()]*\)\(|= getattr\(\w+, [^'\"]")
_WORD = re.compile(r"\w+")
_STORES = r"\.\w*stat(?:us|e) *=[^=]|(?:save|commit|create|insert|update|\.add|execute)\w*\(|mark_|transition|set_stat"
_MAY_STORE = re.compile(_STORES, re.IGNORECASE)
_MAY_ACT = re.compile(
    rf"{_STORES}|fail|delet|balance|credit|refund|send|mail|messages\.|flash|delay|queue|async\(|ship|fulfil|\.retry|"
    r"signature|verif|set_|complet|confirm|grant|process|handle|rollback",
    re.IGNORECASE,
)


def may_act(m: Machine, function: Function) -> bool:
    """Whether a function may have an effect that this run records. Before the fault only stores count."""
    if not m.effects:
        return False
    pattern = _MAY_STORE if m.plan and not m.state.faulted else _MAY_ACT
    return m.world.remembered((function, "<acts>", pattern is _MAY_ACT), lambda: bool(pattern.search(function.source)))


def relevant_statements(m: Machine, frame: Frame, arguments: Arguments) -> Slice | None:
    """None where all of the function matters."""
    function = frame.scope
    assert isinstance(function, Function)
    if frame.on_path:
        assert m.plan
        planned = next(link.site.node for link in m.plan.path[::-1] if link.site.scope is function)
        planned = planned if m.target else m.plan.path[frame.depth + 1].site.node
        return _cached(m, function, planned, lambda node, text: contains(node, planned))
    if function.length < _SHORT or m.state.faulted or frame.on_yield or frame.closure or function.definitions:
        return None
    # An aside, such as the method that sets up a client, is run for what it leaves behind.
    is_aside = frame.depth == 0 and frame.caller is not None and frame.caller.side > 0
    if frame.side or is_aside or function.name == "__init__":
        outputs = tuple(function.parameters)
        return None if may_act(m, function) else _cached(m, function, "<result>", _gives_result, outputs)
    if m.effects or any(map(_may_be_called, arguments.values())):
        return None
    return _leading_to_sends(m, function, m.is_glance and frame.depth == 0)


def _may_be_called(value: object) -> bool:
    """A function is passed in, or a method's name, so the call that matters cannot be told by its words."""
    if isinstance(value, Thing):
        is_attribute = value.owner is not None and value.arguments is None
        return is_attribute and ("_" in value.name or value.library)
    return isinstance(value, (Callable, Partial)) or (isinstance(value, Const) and "_" in str(value.value))


def _gives_result(node: ast.stmt, text: str) -> bool:
    return isinstance(node, (ast.Return, ast.Raise)) or "yield" in text or "super()" in text


def _cached(
    m: Machine,
    function: Function,
    purpose: Hashable,
    is_wanted: Wanted,
    outputs: tuple[str, ...] = (),
    parts: Parts | None = None,
) -> Slice:
    key = (function, "<slice>", purpose)
    return m.world.remembered(key, lambda: _slicer(m, function).slice(is_wanted, outputs, parts))


def _slicer(m: Machine, function: Function) -> Slicer:
    return m.world.remembered((function, "<slicer>"), lambda: Slicer(function))


def _leading_to_sends(m: Machine, function: Function, is_glance: bool) -> Slice | None:
    world = m.world
    leads = world.remembered((function, "<words>"), lambda: frozenset(_WORD.findall(function.source))) & world.leads
    if world.remembered((function, "<stores>", leads), lambda: _stores_a_lead(_slicer(m, function), leads)):
        return None

    def is_wanted(node: ast.stmt, text: str) -> bool:
        return bool(_callees(m, node, text, leads) or _passes_on(text, leads) or world.may_send(text))

    def parts(node: ast.stmt, text: str) -> list[ast.expr] | None:
        callees = _callees(m, node, text, leads)
        return None if _passes_on(text, leads) or (not callees and world.may_send(text)) else callees

    return _cached(m, function, (leads, is_glance), is_wanted, parts=parts if is_glance else None)


def _callees(m: Machine, statement: ast.stmt, text: str, leads: frozenset[str]) -> list[ast.expr]:
    """What a statement calls by a name that leads to a provider."""
    if not any(f"{lead}(" in text for lead in leads):
        return []
    named = [call for call in calls_in_head(statement) if dotted(call).rpartition(".")[2] in leads]
    return [call.func for call in named if not _reads_a_key(m, call)]


def _reads_a_key(m: Machine, call: ast.Call) -> bool:
    """`data.get("status")`, in a project whose client also has a `get`."""
    key = call.args[0] if call.args else None
    is_plain = isinstance(key, ast.Constant) and "/" not in str(key.value)
    written = dotted(call)
    return is_plain and written.endswith(".get") and written != "self.get" and not m.world.may_send(f"{written}(")


def _passes_on(text: str, leads: frozenset[str]) -> bool:
    """Whether such a function, or a table of them, is named without being called."""
    telling = (lead for lead in leads if ("_" in lead or lead.isupper()) and lead in text)
    return any(re.search(rf"\b{lead}\b(?![(=])", text) for lead in telling)


def _stores_a_lead(slicer: Slicer, leads: frozenset[str]) -> bool:
    """A function that is stored, or found by name, may be called anywhere."""
    stored = any(line.changes and _passes_on(line.text, leads) for line in slicer.lines)
    return stored or bool(_FOUND_BY_NAME.search(slicer.function.source))
