"""Running the body of one of the project's functions."""

import ast
from collections.abc import Callable as Action
from dataclasses import dataclass

from paylint.faults.classes import annotated, evaluate_in
from paylint.faults.events import Link
from paylint.faults.machine import Machine
from paylint.faults.relevance import relevant_statements
from paylint.faults.state import Frame, Slots
from paylint.faults.values import (
    CONFIG,
    FAULT,
    NONE,
    OPEN,
    PARAMETER,
    Arguments,
    Callable,
    Const,
    Seq,
    Thing,
    Value,
    either,
    options,
    origins_of,
)
from paylint.program.scopes import Function, Located, dotted

# Statements that one call off the path may take, with all that it calls: before the fault, and after it.
_SIDE_STEPS = (80, 300)


@dataclass(eq=False)
class Suspended(Value):
    """A call of a `@contextmanager` function, waiting for its `with`."""

    callee: Callable
    arguments: Arguments


def is_planned(m: Machine, function: Function, node: Located) -> bool:
    """Whether this call is the next on the way to the faulted send or, after the fault, goes that way again."""
    if not m.plan or not m.frame.on_path:
        return False
    if m.target:
        sites = [link.site.node for link in m.plan.path if link.callee is function]
        # From elsewhere, and for no reason that the fault gave, it is called for another payment.
        is_again = node in sites or function is m.frame.scope
        return bool(sites) and (is_again or any(guard.by_fault or guard.doubtful for guard in m.state.guards))
    link = m.plan.path[m.frame.depth + 1]
    return link.callee is function and link.site.node is node


def invoke(
    m: Machine,
    callee: Callable,
    arguments: Arguments,
    node: Located,
    main: bool,
    on_yield: Action[[Value], None] | None = None,
) -> Value:
    function, caller = callee.function, m.frame
    names = _bind(m, callee, arguments, node, typed=main)
    side = 0 if main else caller.side + 1
    if side == 1:
        m.side_limit = m.steps + _SIDE_STEPS[m.seeks_effects]
    frame = Frame(function, caller, Link(m.site(node), function), callee.closure, caller.depth + 1, side)
    frame.on_path, frame.on_yield = on_yield is None and is_planned(m, function, node), on_yield
    frame.relevant = relevant_statements(m, frame, arguments)
    start, guards = len(m.exits), m.state.guards
    caller.names, m.state.names = m.state.names, names
    m.frame = frame
    try:
        end = m.run_from(m.state, function.body)
        implicit = m.chosen(NONE) if end else NONE
    finally:
        m.frame = caller
    results = [(exit.state, exit.value) for exit in m.take_exits(start, "return")] + ([(end, implicit)] if end else [])
    for exit in m.exits[start:]:
        exit.state.names = caller.names.copy()
    m.resume(state for state, _ in results)
    frame.names, m.state.names = m.state.names, caller.names.copy()
    # What the fault decided in there lives on in the value that is returned.
    m.state.guards = guards + tuple(guard for guard in m.state.guards[len(guards) :] if not guard.decided)
    if frame.yielded:
        # A dependency such as `get_session` yields the one object that it provides.
        provides = len(frame.yielded) == 1 and function.name.startswith("get_")
        return frame.yielded[0] if provides else Seq(tuple(frame.yielded), False)
    value = either(value for state, value in results if state.faulted == m.state.faulted)
    if side and m.state.faulted and _is_read_from_fault(arguments, value):
        value = value.tagged({FAULT})
    return as_returned_by(m, function, value) if isinstance(value, Thing) and side < 2 else value


def _is_read_from_fault(arguments: Arguments, result: Value) -> bool:
    """A helper collects the error's codes, so a test of the collection is a test of the error."""
    is_collection = any(isinstance(each, Seq) for each in options(result))
    return is_collection and any(FAULT in each.origins for each in arguments.values())


def as_returned_by(m: Machine, function: Function, thing: Thing) -> Thing:
    return annotated(m, function.parent or function, getattr(function.node, "returns", None), thing)


def _bind(m: Machine, callee: Callable, arguments: Arguments, node: Located, typed: bool) -> dict[str, Value]:
    function, spec = callee.function, callee.function.node.args
    positional = [callee.receiver, *arguments.positional] if callee.receiver else arguments.positional
    keywords = dict(arguments.keywords)
    leading = [*spec.posonlyargs, *spec.args]
    defaults = [*[None] * (len(leading) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    names: dict[str, Value] = {}
    for index, (parameter, default) in enumerate(zip([*leading, *spec.kwonlyargs], defaults, strict=True)):
        value = positional[index] if index < min(len(positional), len(leading)) else keywords.pop(parameter.arg, None)
        value = value or _not_given(m, function, parameter, default, arguments.rest, node)
        if typed and isinstance(value, Thing):
            value = annotated(m, function.parent or function, parameter.annotation, value)
        names[parameter.arg] = value
    if spec.vararg:
        extra = tuple(positional[len(leading) :])
        names[spec.vararg.arg] = Seq(
            extra, arguments.rest is None, origins_of([arguments.rest] if arguments.rest else [])
        )
    if spec.kwarg:
        rest: Slots = {OPEN: arguments.rest} if arguments.rest else {}
        names[spec.kwarg.arg] = m.new_table(node, dict([*rest.items(), *keywords.items()]))
    return names


def _not_given(
    m: Machine, function: Function, parameter: ast.arg, default: ast.expr | None, rest: Value | None, node: Located
) -> Value:
    scope = function.parent or function
    origins = rest.origins if rest else frozenset({PARAMETER})
    placeholder = Thing(parameter.arg, (function, parameter.arg), origins)
    dependency = _dependency(default) or _dependency(parameter.annotation)
    if dependency and isinstance(provider := evaluate_in(m, scope, dependency), Callable):
        made = m.aside(scope, lambda side: side.call(provider, Arguments(), dependency))
        is_known = isinstance(made, Thing) and (made.cls or m.world.knowledge.profile_of(made.path))
        return made if is_known else placeholder
    if default is None or isinstance(default, ast.Call):
        return placeholder
    value = Const(default.value) if isinstance(default, ast.Constant) else evaluate_in(m, scope, default)
    if rest is None:
        return value
    # An unseen caller may pass anything, but a default limit or address is still the best guess.
    unsaid = isinstance(value, Const) and (not value.value or value.value is True)
    return placeholder if unsaid else value.tagged({CONFIG})


def _dependency(node: ast.expr | None) -> ast.expr | None:
    """The function in FastAPI's `Depends(function)`."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
        node = node.slice.elts[-1]
    return node.args[0] if isinstance(node, ast.Call) and node.args and dotted(node).endswith("Depends") else None
