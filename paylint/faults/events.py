"""What a run records: calls to providers, and the effects that a payment's fate can have."""

import ast
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple

from paylint.faults.values import (
    CAUSED,
    DOUBT,
    FAULT,
    NO_ORIGINS,
    Arguments,
    Condition,
    Const,
    Filter,
    Origin,
    Origins,
    Thing,
    Value,
    among,
)
from paylint.knowledge.profile import Profile
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Class, Function, Located, Site


class Note(NamedTuple):
    """A step of a trace, before its place is worked out."""

    site: Site
    message: str


class Link(NamedTuple):
    """One call on the way to a provider. The last has no callee: it is the send."""

    site: Site
    callee: Function | None


class Guard(NamedTuple):
    """A test that had to come out one way, or a handler that had to be entered, to get here."""

    site: Site
    holds: bool
    decided: bool
    origins: Origins
    depth: int
    after_fault: bool
    condition: Condition | None = None

    @property
    def by_fault(self) -> bool:
        return self.decided and (FAULT in self.origins or CAUSED in self.origins)

    @property
    def doubtful(self) -> bool:
        return DOUBT in self.origins or (not self.decided and FAULT in self.origins)


class Key(NamedTuple):
    name: str
    value: Value
    origins: Origins
    # Named as an idempotency key, or known to be this provider's; not just a likely reference.
    certain: bool
    # Where its value was put together, or else the call.
    site: Site


class Retry(NamedTuple):
    site: Site
    mechanism: str
    # In all, the first included. 0 is no limit, and None a limit that is not known.
    attempts: int | None
    cap_example: str = ""
    # For a transport: whether no reply sets it off, which statuses do, and whether the last of those raises.
    on_silence: bool = True
    statuses: tuple[object, ...] = ()
    raises_on_status: bool = False


# An exception class: one of the project's, or a library's by name.
ErrorClass = Class | str
Role = Literal["money", "lookup", "list", "search", "undecided", "other"]


@dataclass(eq=False)
class Send:
    """A call that leaves the process."""

    path: tuple[Link, ...]
    role: Role
    operation: str
    description: str
    # The library that carries it, and the provider at the other end where that is known.
    profile: Profile
    provider: Profile | None
    callee: Thing
    arguments: Arguments
    method: str = "POST"
    key: Key | None = None
    # Part of the request is out of sight, so it may hold a key.
    key_may_be_hidden: bool = False
    # False for a raw request with no amount in sight.
    has_amount: bool = True
    request: Origins = NO_ORIGINS
    # What was set on the client and the objects that it was made from, by attribute, method or keyword.
    configuration: tuple[tuple[str, Value], ...] = ()
    # The `try` statements round it, innermost first.
    tries: tuple[Site, ...] = ()
    # Enclosing deadlines, with their seconds.
    deadlines: tuple[tuple[Site, Value], ...] = ()
    # A retry below the call, in the transport or the SDK.
    resent_by: Retry | None = None

    @property
    def site(self) -> Site:
        return self.path[-1].site

    @property
    def noun(self) -> str:
        return "authorization" if self.operation == "authorize" else self.operation

    @property
    def is_guessed(self) -> bool:
        """Recognised by names alone, on an object whose type a caller may know."""
        return not self.callee.library and not self.profile.calls


@dataclass(eq=False, slots=True)
class Answer(Origin):
    """The reply to a send."""

    send: Send


class Kind(Enum):
    SEND = "send"
    RESEND = "resend"
    RETRY = "retry"
    CATCH = "catch"
    # A state is stored; a function on the way returns a result that says it failed.
    WRITE = "write"
    VERDICT = "verdict"
    TELL = "tell"
    CREDIT = "credit"
    UNDO = "undo"
    FULFIL = "fulfil"
    SCHEDULE = "schedule"
    # A field is set in memory; a record is saved; a record is first made.
    ASSIGN = "assign"
    SAVE = "save"
    CREATE = "create"
    COMMIT = "commit"
    ROLLBACK = "rollback"
    VERIFY = "verify"


@dataclass(eq=False)
class Event:
    kind: Kind
    serial: int
    # Where it is reported: the statement in the handler or branch that leads to it.
    site: Site
    # Where it happens.
    at: Site
    guards: tuple[Guard, ...]
    trail: tuple[Note, ...]
    after_fault: bool
    in_transaction: bool
    # The statement that each function on the way here is at, outermost first.
    statements: tuple[Site, ...]
    # The record, the words said, or what was done.
    subject: str = ""
    origins: Origins = NO_ORIGINS
    # The origins of the record that is written to.
    record: Origins = NO_ORIGINS
    field: str = ""
    outcome: Outcome | None = None
    state: Const | None = None
    spelling: str = ""
    returned: bool = False
    # A save that waits for a commit.
    deferred: bool = False
    model: Class | None = None
    send: Send | None = None
    retry: Retry | None = None

    @property
    def stack(self) -> list[Function]:
        return [site.scope for site in self.statements if isinstance(site.scope, Function)]

    @cached_property
    def turns(self) -> frozenset[tuple[Located, bool]]:
        """The tests on the way here, and how each came out."""
        return frozenset((guard.site.node, guard.holds) for guard in self.guards)

    def calls_in(self, function: Function) -> list[Located]:
        return [site.node for site in self.statements if site.scope is function]

    @property
    def conditions(self) -> list[Condition]:
        """What is known of the record here, from the query that found it and the tests passed since."""
        tested = [guard.condition for guard in self.guards if guard.condition]
        return [found.condition for found in among(self.record, Filter)] + tested

    @property
    def deciding_origins(self) -> Origins:
        return self.origins.union(*[guard.origins for guard in self.guards])

    @property
    def handlers(self) -> list[Site]:
        return [guard.site for guard in self.guards if isinstance(guard.site.node, ast.ExceptHandler)]


@dataclass(eq=False, slots=True)
class Pending(Origin):
    """An effect that takes place only if the value gets somewhere: words to a person, a verdict to the caller."""

    event: Event


@dataclass(eq=False)
class Reply(Value):
    """An HTTP response, or the result object of an SDK that does not raise."""

    send: Send
    status: Value
    body: Literal["ok", "error", "html", "empty"]
    origins: Origins = NO_ORIGINS


@dataclass(eq=False)
class Body(Value):
    """The parsed body of an error reply, a field of it, or an empty list of results."""

    key: str = ""
    empty: bool = False
    origins: Origins = NO_ORIGINS
