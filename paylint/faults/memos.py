"""A function off the path that only works out a value, as a settings getter does, is run once for all runs."""

from collections.abc import Hashable
from typing import NamedTuple

from paylint.faults.events import Answer, Event
from paylint.faults.frames import invoke
from paylint.faults.machine import Machine
from paylint.faults.state import Slots
from paylint.faults.values import FAULT, NONE, Arguments, Callable, Const, Either, Origin, Table, Thing, Value
from paylint.program.scopes import Located


class _Memo(NamedTuple):
    value: Value
    # What the receiver held. It is told by identity, since slots are replaced and never changed.
    held: Slots | None
    # What it held afterwards: a getter may keep what it gives back.
    kept: Slots | None
    # Of a dictionary, which each caller gets a copy of.
    entries: Slots


def follow_aside(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    key = _key(m, callee, arguments)
    if key is None:
        return invoke(m, callee, arguments, node, main=False)
    held = _held_by(m, callee.receiver)
    memo: _Memo | None = m.world.cache.get(key)
    if memo and memo.held is held:
        return _recall(m, memo, callee.receiver, node)
    logged, heap, start = len(m.log), m.state.heap, len(m.exits)
    value = invoke(m, callee, arguments, node, main=False)
    is_whole = m.steps <= m.side_limit and not (m.state.faulted and m.exits[start:])
    kept = _held_by(m, callee.receiver)
    is_setter = kept is not held and (isinstance(value, Const) or value is callee.receiver)
    if is_whole and not is_setter and all(map(_is_harmless, m.log[logged:])) and _is_lasting(m, value):
        made = {ident: slots for ident, slots in m.state.heap.items() if ident not in heap and m.made_here(ident)}
        m.world.static.update(made)
        m.world.cache[key] = _Memo(value, held, kept, m.slots(value.ident) if isinstance(value, Table) else {})
        del m.exits[start:]
    return value


def _held_by(m: Machine, receiver: Value | None) -> Slots | None:
    return m.slots(receiver.ident) if isinstance(receiver, Thing) else None


def _recall(m: Machine, memo: _Memo, receiver: Value | None, node: Located) -> Value:
    if isinstance(receiver, Thing) and memo.kept and memo.kept is not memo.held:
        m.store(receiver.ident, memo.kept)
    if isinstance(memo.value, Table):
        return m.new_table(node, memo.entries).tagged(memo.value.origins)
    return memo.value


def _key(m: Machine, callee: Callable, arguments: Arguments) -> Hashable:
    """All that the result can depend on, or None where that is too much to tell."""
    receiver = callee.receiver or NONE
    constants = [value for value in arguments.values() if isinstance(value, Const) and not value.origins]
    if callee.closure or m.frame.side > 1 or len(constants) < len(arguments.values()):
        return None
    if FAULT in receiver.origins or isinstance(receiver, (Table, Either)):
        return None
    owner = getattr(receiver, "ident", None), getattr(receiver, "cls", None), receiver.origins
    given = tuple((value.value, value.label) for value in constants), tuple(arguments.keywords)
    later_error = m.injection is not None and m.injection.later_error
    after_fault = m.state.faulted and (m.is_baseline, later_error, m.chosen(NONE).origins)
    return callee.function, owner, given, m.effects, m.seeks_effects, after_fault


def _is_harmless(event: Event) -> bool:
    """Such as the fetching of an access token."""
    return event.send is not None and event.send.role == "other"


def _is_lasting(m: Machine, value: Value) -> bool:
    """Nothing in it is made anew each time."""
    made = [origin for origin in m.deep_origins([value]) if isinstance(origin, Origin)]
    return all(isinstance(origin, Answer) and origin.send.role == "other" for origin in made)
