"""The state of a run at one point, and how two states become one where paths meet."""

import ast
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import compress, count, islice
from operator import is_not
from typing import Literal, NamedTuple

from paylint.faults.events import Event, Guard, Link, Note
from paylint.faults.values import CONFIG, Thing, Value, either
from paylint.program.scopes import Located, Scope, Site
from paylint.program.slices import Slice

Slots = dict[Hashable, Value]
Heap = dict[Hashable, Slots]
# In the slots of a dictionary, so that a key set on one path only is told from an attribute.
IS_TABLE = object()
# In the slots of an object from when it is made, so that a path which lacks them is known never to have had it.
IS_MADE = object()


@dataclass(slots=True)
class State:
    """Only `names` is changed in place; the rest is replaced, so copies are cheap."""

    names: dict[str, Value] = field(default_factory=dict)
    heap: Heap = field(default_factory=dict)
    guards: tuple[Guard, ...] = ()
    events: tuple[Event, ...] = ()
    # The state writes that no later one has replaced.
    writes: tuple[Event, ...] = ()
    trail: tuple[Note, ...] = ()
    faulted: bool = False
    # Every path to here has written a failure since the fault.
    all_failed: bool = False
    retry_requested: bool = False

    def copy(self) -> "State":
        return State(
            self.names.copy(),
            self.heap,
            self.guards,
            self.events,
            self.writes,
            self.trail,
            self.faulted,
            self.all_failed,
            self.retry_requested,
        )


def join(states: Iterable[State | None], static: Heap) -> State | None:
    """Paths on which the fault has not happened are dropped beside those on which it has."""
    live = [state for state in states if state]
    if len(live) < 2:
        return live[0] if live else None
    live = [state for state in live if state.faulted] or live
    joined = live[0]
    for other in live[1:]:
        joined = _join_two(joined, other, static)
    return joined


def _join_two(first: State, second: State, static: Heap) -> State:
    names = first.names | second.names
    for name in compress(first.names, map(is_not, first.names.values(), names.values())):
        names[name] = either((first.names[name], names[name]))
    return State(
        names,
        first.heap if first.heap is second.heap else _join_heaps(first.heap, second.heap, static),
        _shared_guards(first.guards, second.guards),
        _union(first.events, second.events),
        _union(first.writes, second.writes),
        max(first.trail, second.trail, key=len),
        first.faulted,
        first.all_failed and second.all_failed,
        first.retry_requested or second.retry_requested,
    )


def _differing(first: Heap, second: Heap) -> list[Hashable]:
    """Both grew from one heap, so what neither changed is in the same position, and needs no lookup."""
    changed = list(map(is_not, first.values(), second.values()))
    if len(first) == len(second) and True not in changed:
        return []
    keys = [*compress(first, changed), *compress(second, changed)]
    keys += islice(first if len(first) > len(second) else second, len(changed), None)
    return list(dict.fromkeys(keys))


def _shared_guards(first: tuple[Guard, ...], second: tuple[Guard, ...]) -> tuple[Guard, ...]:
    # Both grew from one tuple, so only their ends need to be compared.
    start = next(compress(count(), map(is_not, first, second)), min(len(first), len(second)))
    if start == len(first):
        return first
    theirs = {(guard.site.node, guard.holds) for guard in second[start:]}
    return first[:start] + tuple([guard for guard in first[start:] if (guard.site.node, guard.holds) in theirs])


def _union(first: tuple[Event, ...], second: tuple[Event, ...]) -> tuple[Event, ...]:
    return first if first is second else tuple(dict.fromkeys(first + second))


def _join_heaps(first: Heap, second: Heap, static: Heap) -> Heap:
    heap = {**second, **first}
    for ident in _differing(first, second):
        slots = heap[ident]
        mine, theirs = first.get(ident), second.get(ident)
        if mine is theirs:
            continue
        if mine is None or theirs is None:
            if (IS_TABLE in slots or IS_MADE in slots) and ident not in static:
                continue
            mine, theirs = slots, static.get(ident, {})
        heap[ident] = _join_slots(ident, mine, theirs)
    return heap


def _join_slots(ident: Hashable, first: Slots, second: Slots) -> Slots:
    slots = {**second, **first}
    for key, value in slots.items():
        mine, theirs = first.get(key), second.get(key)
        if mine is theirs:
            continue
        if mine and theirs:
            slots[key] = either((mine, theirs))
        elif IS_TABLE in slots:
            slots[key] = value.tagged({CONFIG})
        else:
            slots[key] = either((value, Thing(str(key), (ident, key))))
    return slots


class Exit(NamedTuple):
    """A path that has left the normal flow and waits for the statement that takes it up."""

    kind: Literal["return", "raise", "break", "continue"]
    state: State
    value: Value


@dataclass(eq=False)
class Frame:
    scope: Scope
    caller: "Frame | None" = None
    link: Link | None = None
    closure: "Frame | None" = None
    depth: int = 0
    # How many calls away it is from the functions that lead to a provider.
    side: int = 0
    on_path: bool = False
    # Its variables as they were when it last made a call or ended, for closures.
    names: dict[str, Value] = field(default_factory=dict)
    # The statements that matter for what is being asked, or None where all do. A survey skips the others.
    relevant: Slice | None = None
    statement: Located | None = None
    handling: Value | None = None
    tries: tuple[ast.Try, ...] = ()
    transactions: int = 0
    deadlines: tuple[tuple[Site, Value], ...] = ()
    # For a context manager: runs the body of the `with`.
    on_yield: Callable[[Value], None] | None = None
    yielded: list[Value] = field(default_factory=list)

    def stack(self) -> "list[Frame]":
        """Outermost first."""
        frames: list[Frame] = []
        frame: Frame | None = self
        while frame:
            frames.append(frame)
            frame = frame.caller
        return frames[::-1]
