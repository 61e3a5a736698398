"""`try` statements."""

import ast
from collections.abc import Hashable

from paylint.faults.classes import error_classes, error_label, is_instance
from paylint.faults.events import Kind
from paylint.faults.machine import Machine
from paylint.faults.state import Exit, State
from paylint.faults.values import CAUSED, FAULT, Thing, Value, either, unknown


def run_try(m: Machine, node: ast.Try) -> None:
    start, frame, entry = len(m.exits), m.frame, m.state.copy()
    wanted = [handler for handler in node.handlers if m.leads_to_target([handler])]
    ends: list[State | None] = []
    if not wanted:
        frame.tries += (node,)
        finished = m.run_from(m.state, node.body)
        frame.tries = frame.tries[:-1]
        raised = m.take_exits(start, "raise")
        if not m.plan and not frame.side:
            # A survey does not know what can raise, so it enters every handler.
            wanted = node.handlers
            entry = m.joined([entry, finished and finished.copy()]) or entry
        for exit in merged(m, raised):
            ends.append(_handle(m, node, exit, entry))
        ends.insert(0, None if _is_past_later_errors(m, node) else m.run_from(finished, node.orelse))
    for handler in wanted:
        state = entry.copy()
        state.guards += (m.guard(handler, frozenset(), decided=False),)
        ends.append(_run_handler(m, handler, state, unknown(name="error")))
    end = m.joined(ends)
    if node.finalbody:
        for exit in merged(m, m.take_exits(start, "return", "raise", "break", "continue")):
            if state_after := m.run_from(exit.state, node.finalbody):
                m.exits.append(exit._replace(state=state_after))
        end = m.run_from(end, node.finalbody)
    m.resume([end])


def _is_past_later_errors(m: Machine, node: ast.Try) -> bool:
    """In a run that asks what later work can raise: no `try` round the send is left to catch it."""
    tries = m.target.tries if m.target and m.injection and m.injection.later_error else ()
    return bool(tries) and tries[-1].node is node


def merged(m: Machine, exits: list[Exit]) -> list[Exit]:
    """One exit for each kind and class of exception, so that nested blocks do not multiply the work."""
    groups: dict[Hashable, list[Exit]] = {}
    for exit in exits:
        classes = tuple(error_classes(m, exit.value)) if exit.kind == "raise" else ()
        groups.setdefault((exit.kind, classes, exit.state.faulted), []).append(exit)
    return [
        Exit(group[0].kind, state, either(exit.value for exit in group))
        for group in groups.values()
        if (state := m.joined(exit.state for exit in group))
    ]


def _handle(m: Machine, node: ast.Try, exit: Exit, entry: State) -> State | None:
    m.state = exit.state
    for handler in node.handlers:
        named = m.eval(handler.type) if handler.type else None
        if named is None or is_instance(m, exit.value, named):
            break
    else:
        m.exits.append(exit)
        return None
    by_fault = m.state.faulted and not exit.value.origins.isdisjoint((CAUSED, FAULT))
    m.state.guards += (m.guard(handler, exit.value.origins | ({CAUSED} if by_fault else set()), decided=by_fault),)
    if by_fault:
        label = ast.unparse(handler.type) if handler.type else "anything"
        classes = [error_label(each) for each in error_classes(m, named)] if named else []
        m.note(handler, f"caught as {label if len(label) < 60 else classes[0] + ' and others'}")
        m.record(Kind.CATCH, handler, subject=label).site = m.site(handler)
    end = _run_handler(m, handler, m.state, exit.value)
    if end:
        end.guards = entry.guards + tuple(guard for guard in end.guards[len(entry.guards) :] if not guard.decided)
    return end


def _run_handler(m: Machine, handler: ast.ExceptHandler, state: State, error: Value) -> State | None:
    frame, outer = m.frame, m.frame.handling
    if handler.name:
        state.names[handler.name] = error.changed(truthy=True) if isinstance(error, Thing) else error
    frame.handling = error
    end = m.run_from(state, handler.body)
    frame.handling = outer
    return end
