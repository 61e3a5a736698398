"""Which statements of a function matter to what a run is asked."""

import ast
import re

from paylint.faults.machine import Machine
from paylint.faults.state import Frame
from paylint.faults.values import Arguments, Callable, Const, Partial, Thing
from paylint.program.scopes import Function, contains
from paylint.program.slices import Slicer, Wanted

_WORD = re.compile(r"\w+")
_STORES = r"\.\w*stat(?:us|e) *=[^=]|(?:save|commit|create|insert|update|\.add|execute)\w*\(|mark_|transition|set_stat"
_MAY_STORE = re.compile(_STORES, re.IGNORECASE)
_MAY_ACT = re.compile(
    rf"{_STORES}|fail|delet|balance|credit|refund|send|mail|messages\.|flash|delay|queue|async\(|ship|fulfil|\.retry|"
    r"signature|verif|set_|complet|confirm|grant|process|handle",
    re.IGNORECASE,
)


def may_act(m: Machine, function: Function) -> bool:
    """Whether a function may have an effect that this run records. Before the fault only stores count."""
    if not m.effects:
        return False
    only_stores = m.plan is not None and not m.state.faulted
    key = (function, "<acts>", only_stores)
    if key not in m.world.cache:
        m.world.cache[key] = bool((_MAY_STORE if only_stores else _MAY_ACT).search(function.source))
    return bool(m.world.cache[key])


def relevant_statements(m: Machine, frame: Frame, arguments: Arguments) -> frozenset[ast.stmt] | None:
    function = frame.scope
    assert isinstance(function, Function)
    if frame.on_path:
        assert m.plan
        planned = next(link.site.node for link in m.plan.path[::-1] if link.site.scope is function)
        planned = planned if m.target else m.plan.path[frame.depth + 1].site.node
        return _cached(m, function, planned, lambda node, text: contains(node, planned))
    if function.length < 4 or m.state.faulted or frame.on_yield or frame.closure or function.definitions:
        return None
    if frame.side or function.name == "__init__":
        outputs = tuple(function.parameters)
        return None if may_act(m, function) else _cached(m, function, "<result>", _gives_result, outputs)
    if m.effects or any(map(_may_be_called, arguments.values())):
        return None
    return _leading_to_sends(m, function)


def _may_be_called(value: object) -> bool:
    """A function is passed in, or a method's name, so the call that matters cannot be told by its words."""
    is_method = isinstance(value, Thing) and value.owner is not None and value.arguments is None and "_" in value.name
    return isinstance(value, Callable | Partial) or is_method or (isinstance(value, Const) and "_" in str(value.value))


def _gives_result(node: ast.stmt, text: str) -> bool:
    return isinstance(node, ast.Return | ast.Raise) or "yield" in text or "super()" in text


def _slicer(m: Machine, function: Function) -> Slicer:
    slicer: Slicer = m.world.cache.setdefault((function, "<slicer>"), Slicer(function))
    return slicer


def _cached(
    m: Machine, function: Function, purpose: object, is_wanted: Wanted, outputs: tuple[str, ...] = ()
) -> frozenset[ast.stmt]:
    if (function, "<slice>", purpose) not in m.world.cache:
        m.world.cache[function, "<slice>", purpose] = _slicer(m, function).slice(is_wanted, outputs)
    found: frozenset[ast.stmt] = m.world.cache[function, "<slice>", purpose]
    return found


def _leading_to_sends(m: Machine, function: Function) -> frozenset[ast.stmt] | None:
    leads = m.world.leads.intersection(_WORD.findall(function.source))
    # A function that is stored or passed on may be called anywhere.
    source = function.source
    passed = any(lead.isupper() or ("_" in lead and re.search(rf"{lead}\b(?!\()", source)) for lead in leads)
    if passed or re.search(r"getattr\([^()]*\)\(|= getattr\(\w+, [^'\"]", source):
        return None

    def is_wanted(node: ast.stmt, text: str) -> bool:
        return any(f"{lead}(" in text for lead in leads) or bool(m.world.may_send(text))

    return _cached(m, function, frozenset(leads), is_wanted)
