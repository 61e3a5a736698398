"""The machine that the parts of the interpreter share: its state, its plan, and what it has recorded."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable as Action
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from paylint.faults.events import ErrorClass, Event, Guard, Kind, Link, Note, Role, Send
from paylint.faults.state import IS_MADE, IS_TABLE, Exit, Frame, Heap, Slots, State, join
from paylint.faults.values import (
    CAUSED,
    DOUBT,
    FAULT,
    NO_ORIGINS,
    NONE,
    Arguments,
    Either,
    Origins,
    Seq,
    Table,
    Thing,
    Value,
    either,
)
from paylint.knowledge.library import Knowledge
from paylint.program.program import Program
from paylint.program.scopes import Function, Located, Scope, Site, contains

MAX_STEPS = 10_000
_NO_SLOTS: Slots = {}
_FROM_FAULT = frozenset({FAULT, CAUSED, DOUBT})
Result = TypeVar("Result")
Option = TypeVar("Option")


class DeadEnd(Exception):
    """No path goes on from here: each has returned, raised or jumped."""


class TooLong(Exception):
    """The run has taken more than `MAX_STEPS` statements."""


class ArgumentsMatter(Exception):
    """A glance has met a call whose meaning depends on what it is given."""


@dataclass
class World:
    """What all runs over one project share."""

    program: Program
    knowledge: Knowledge
    # The functions known to lead to a provider, by name.
    carriers: dict[str, list[Function]] = field(default_factory=dict)
    sends: dict[Function, list[Send]] = field(default_factory=dict)
    # The names by which those are reached: their own, their aliases, and tables that hold them.
    leads: set[str] = field(default_factory=set)
    # Whether a piece of source text may itself hold a send.
    may_send: Action[[str], object] = bool
    # The classes that each `try` round an unknown provider catches.
    handled: dict[Site, list[ErrorClass]] = field(default_factory=dict)
    # The functions whose sends depend on the arguments of their calls.
    beyond_a_glance: set[Function] = field(default_factory=set)
    # The plans that have reached their send, by their entry point.
    plans: "dict[Link, list[Plan]]" = field(default_factory=dict)
    # Objects made at import time or by `__init__`, under every run's own heap.
    static: Heap = field(default_factory=dict)
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def remembered(self, key: Hashable, work: Action[[], Result]) -> Result:
        if key not in self.cache:
            self.cache[key] = work()
        found: Result = self.cache[key]
        return found

    def carries(self, function: Function) -> bool:
        return function in self.carriers.get(function.name, ())


class Injection(NamedTuple):
    """What one fault looks like at one call: an exception, a reply, or an exception that carries a status."""

    words: str
    raises: ErrorClass | None = None
    status: int | None = None
    body: Literal["ok", "error", "html", "empty"] = "ok"
    # The call succeeds, and what follows it may raise.
    later_error: bool = False
    # What later attempts raise, where that differs from the first.
    then_raises: ErrorClass | None = None


class Snapshot(NamedTuple):
    state: State
    serial: int


@dataclass
class Plan:
    """The way from an entry point to the one send that gets the fault."""

    path: tuple[Link, ...]
    # What the survey found the send to be for: its role and operation.
    purpose: tuple[Role, str]
    # Up to the send every fault's run is the same, so later ones start from the first one's states.
    snapshots: dict[tuple[int, ast.stmt], tuple[ast.stmt, Snapshot]] = field(default_factory=dict)
    operands: dict[int, tuple[Value, Arguments, Snapshot]] = field(default_factory=dict)
    # How many frames, from the entry point's on, have been run up to their planned call.
    rehearsed: int = 0
    family: object = field(default_factory=object)

    def take_over(self, others: "Iterable[Plan]") -> None:
        """Start from the states of the plan that goes the same way for longest."""
        other = max(others, key=self._frames_shared_with, default=None)
        if other and (shared := self._frames_shared_with(other)):
            self.snapshots = {key: saved for key, saved in other.snapshots.items() if key[0] < shared}
            self.operands = {depth: saved for depth, saved in other.operands.items() if depth < shared}
            self.rehearsed, self.family = shared, other.family

    def _frames_shared_with(self, other: "Plan") -> int:
        for depth, (mine, theirs) in enumerate(zip(self.path[1:], other.path[1:], strict=False)):
            if mine != theirs:
                return depth + (mine.site == theirs.site)
        return 0


@dataclass
class Attempt:
    """One run of a queued task."""

    function: Function
    # Counting from 0, as Celery's `request.retries` does.
    number: int
    # How many retries are allowed: infinite, or None where that is not known.
    limit: float | None
    asked_at: Site | None = None


class Machine(ABC):
    """With a plan it follows one fault. Without, it surveys every path, and handlers too."""

    def __init__(
        self,
        world: World,
        scope: Scope,
        plan: Plan | None = None,
        injection: Injection | None = None,
        effects: bool = True,
    ) -> None:
        self.world = world
        self.vocabulary = world.knowledge.vocabulary
        self.plan = plan
        self.injection = injection
        # Off for runs that only ask where calls lead.
        self.effects = effects
        # The run with no fault, which the others are compared with.
        self.is_baseline = injection is not None and injection.words == "success"
        # The classes that the injected error was tested against.
        self.tested: list[list[ErrorClass]] = []
        self.status_was_tested = False
        self.state = State()
        self.frame = Frame(scope, depth=-1, on_path=plan is not None)
        self.exits: list[Exit] = []
        self.log: list[Event] = []
        self.target: Send | None = None
        self.faulted_at_step = 0
        self.resends = 0
        self.attempt: Attempt | None = None
        self.steps = 0
        # A first look, which works out what is called and not what it is given.
        self.is_glance = False
        # The glance has passed over a long helper whose result was wanted.
        self.has_cut_corners = False
        # The last guards that a value was chosen under, and the marks that they give it.
        self._marks: tuple[tuple[Guard, ...], set[str]] = ((), set())
        # Calls off the path are not followed beyond this step.
        self.side_limit = 0
        self.serial = 0
        # Tells this run's objects from those of others. Runs of one plan share snapshots, so they share it too.
        self.family = plan.family if plan else object()

    @abstractmethod
    def eval(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments, node: Located) -> Value: ...

    @abstractmethod
    def aside(self, scope: Scope, work: "Action[[Machine], Value]") -> Value:
        """Work out something that does not depend on this run, such as a module's variable."""

    @property
    def seeks_effects(self) -> bool:
        """Whether what the code does from here on is what this run is for."""
        return self.effects and not self.is_baseline and (self.state.faulted or not self.plan)

    def site(self, node: Located) -> Site:
        return Site(self.frame.scope, node)

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial

    def new_ident(self, node: Located) -> Hashable:
        return self.family, node, self.next_serial()

    def snapshot(self) -> Snapshot:
        return Snapshot(self.state.copy(), self.serial)

    def restore(self, snapshot: Snapshot) -> None:
        self.state, self.serial = snapshot.state.copy(), snapshot.serial
        self.log[:] = snapshot.state.events

    def made_here(self, ident: Hashable) -> bool:
        """Whether an object was made in this run, or is an attribute of one that was."""
        while isinstance(ident, tuple):
            ident = ident[0]
        return ident is self.family

    # The heap

    def slots(self, ident: Hashable) -> Slots:
        return self.state.heap.get(ident) or self.world.static.get(ident, _NO_SLOTS)

    def store(self, ident: Hashable, changes: Mapping[Any, Value]) -> None:
        self.state.heap = {**self.state.heap, ident: {**self.slots(ident), **changes}}

    def new_object(self, node: Located, attributes: Mapping[Any, Value]) -> Hashable:
        ident = self.new_ident(node)
        self.state.heap = {**self.state.heap, ident: {IS_MADE: NONE, **attributes}}
        return ident

    def new_table(self, node: Located, entries: Mapping[Any, Value]) -> Table:
        table = Table(self.new_ident(node))
        self.state.heap = {**self.state.heap, table.ident: {IS_TABLE: NONE, **entries}}
        return table

    def entries(self, value: Value | None) -> dict[str, Value]:
        """The known string keys of a dictionary, or the attributes assigned to an object."""
        if isinstance(value, Either):
            return {key: entry for option in value.options for key, entry in self.entries(option).items()}
        if isinstance(value, (Table, Thing)):
            return {key: entry for key, entry in self.slots(value.ident).items() if isinstance(key, str)}
        return {}

    def deep_origins(self, values: Iterable[Value], depth: int = 4) -> Origins:
        """The origins of values and of all that they hold."""
        found = NO_ORIGINS
        for value in values:
            if value.origins:
                found = found | value.origins if found else value.origins
            if not depth:
                continue
            if type(value) is Thing or type(value) is Table:
                if slots := self.slots(value.ident):
                    found |= self.deep_origins(slots.values(), depth - 1)
            elif type(value) is Seq:
                found |= self.deep_origins(value.items, depth - 1)
            elif type(value) is Either:
                found |= self.deep_origins(value.options, depth)
        return found

    # Paths

    def leave(self, kind: Literal["return", "raise", "break", "continue"], value: Value = NONE) -> DeadEnd:
        self.exits.append(Exit(kind, self.state, value))
        return DeadEnd()

    def take_exits(self, start: int, *kinds: str) -> list[Exit]:
        """Remove and return the exits of these kinds that were added since there were `start`."""
        if len(self.exits) <= start:
            return []
        recent = [exit for exit in self.exits[start:] if exit.state.faulted or not self.target]
        self.exits[start:] = [exit for exit in recent if exit.kind not in kinds]
        return [exit for exit in recent if exit.kind in kinds]

    def joined(self, states: Iterable[State | None]) -> State | None:
        state = join(states, self.world.static)
        return state if state and (state.faulted or not self.target) else None

    def resume(self, states: Iterable[State | None]) -> None:
        state = self.joined(states)
        if state is None:
            raise DeadEnd
        self.state = state

    def run_from(self, state: State | None, body: Sequence[ast.stmt]) -> State | None:
        """The state at the end of a block, or None if no path gets there."""
        if state is None or (self.target and not state.faulted):
            return None
        self.state = state
        try:
            self.execute(body)
        except DeadEnd:
            return None
        return self.state

    def alternatives(self, paths: Iterable[tuple[State | None, Action[[], Value]]]) -> Value:
        """Take each path from its state, and go on from all their ends."""
        ends = []
        for state, work in paths:
            if state is None or (self.target and not state.faulted):
                continue
            self.state = state
            try:
                value = self.chosen(work())
            except DeadEnd:
                continue
            ends.append((self.state, value))
        self.resume(state for state, _ in ends)
        return either(value for state, value in ends if state.faulted == self.state.faulted)

    def for_each(self, choices: Iterable[Option], work: Action[[Option], Value]) -> Value:
        """Do the same with each of the things that a value may be."""
        return self.alternatives([(self.state.copy(), partial(work, choice)) for choice in choices])

    def insist_on_arguments(self) -> None:
        """End a glance if it has not worked out the arguments of the call that it is in."""
        if not self.is_glance:
            return
        slices = [(frame.statement, frame.relevant) for frame in self.frame.stack() if not frame.side]
        if self.has_cut_corners or any(part and statement not in part.needed for statement, part in slices):
            raise ArgumentsMatter

    def leads_to_target(self, nodes: Iterable[Located]) -> bool:
        """Whether the planned call of this frame is still to come, in one of these nodes."""
        if self.target or not self.frame.on_path or not self.plan:
            return False
        planned = self.plan.path[self.frame.depth + 1].site.node
        return any(contains(node, planned) for node in nodes)

    # Cause and effect

    def guard(self, node: Located, origins: Origins, *, holds: bool = True, decided: bool = True) -> Guard:
        return Guard(self.site(node), holds, decided, origins, self.frame.depth, self.state.faulted)

    def chosen(self, value: Value) -> Value:
        """Mark a value that is there because of the fault, so that a later test of it is seen to be one too."""
        if not self.state.faulted:
            return value
        guards = self.state.guards
        if guards is not self._marks[0]:
            touched = [guard for guard in guards if not _FROM_FAULT.isdisjoint(guard.origins)]
            doubt = {DOUBT, CAUSED} if touched and any(guard.doubtful for guard in touched) else None
            self._marks = guards, doubt or ({CAUSED} if touched and any(each.by_fault for each in touched) else set())
        return value.tagged(self._marks[1]) if self._marks[1] else value

    def note(self, node: Located, message: str) -> None:
        self.note_at(self.site(node), message)

    def note_at(self, site: Site, message: str) -> None:
        note = Note(site, message)
        if note not in self.state.trail:
            self.state.trail += (note,)

    def event(self, kind: Kind, node: Located, **details: Any) -> Event:
        stack = self.frame.stack()
        frames = stack[1:] or stack
        return Event(
            kind,
            self.next_serial(),
            self._responsible(frames, node),
            self.site(node),
            self.state.guards,
            self.state.trail,
            self.state.faulted,
            any(frame.transactions for frame in stack),
            tuple([Site(frame.scope, frame.statement or node) for frame in frames]),
            **details,
        )

    def record(self, kind: Kind, node: Located, **details: Any) -> Event:
        return self.add(self.event(kind, node, **details))

    def add(self, event: Event) -> Event:
        self.state.events += (event,)
        self.log.append(event)
        return event

    def _responsible(self, frames: list[Frame], node: Located) -> Site:
        """The statement in the handler or branch that leads here, rather than one inside a helper that it calls."""
        if self.plan:
            below_path = [frame for frame in frames if not frame.on_path]
            candidates = frames[max(len(frames) - len(below_path) - 1, 0) :]
            deciding = {guard.depth for guard in self.state.guards if guard.by_fault}
            frame = next((frame for frame in candidates if frame.depth in deciding), candidates[0])
        else:
            # A method that a record has for changing itself is a helper.
            frame = frames[-2] if len(frames) > 1 and _sets_own_state(frames[-1].scope) else frames[-1]
        return Site(frame.scope, frame.statement or node)


def _sets_own_state(scope: Scope) -> bool:
    owner = scope.owner if isinstance(scope, Function) else None
    return owner is not None and any(scope in owner.setters.get(name) for name in ("status", "state"))
