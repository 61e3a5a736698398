"""Fault tables: what the code does when one call, reached one way, meets each fault."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from paylint.faults.classes import lineage
from paylint.faults.events import Answer, Event, Key, Kind, Note, Pending, Retry, Send
from paylint.faults.injection import Fault, injections
from paylint.faults.interpreter import Run, inject
from paylint.faults.machine import Injection, Plan, World
from paylint.faults.state import Exit
from paylint.faults.values import CAUSED, DOUBT, FAULT, Fresh, among, options
from paylint.faults.verdicts import is_response, verdicts
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function


class Flow:
    """One way from an entry point to a call. Each fault is run when it is first asked for."""

    def __init__(self, world: World, entry: Function, surveyed: Send, has_callers: bool = False) -> None:
        self.world = world
        self.entry = entry
        self.surveyed = surveyed
        # The entry is not the outermost function, so what it returns is not the last word.
        self.has_callers = has_callers
        self._plan = Plan(surveyed.path, (surveyed.role, surveyed.operation))
        self._runs: dict[Injection, Run] = {}
        self._cells: dict[Fault, list[Cell]] = {}

    @cached_property
    def success(self) -> "Cell":
        return self._cell(Fault.SUCCESS, injections(self.world, self.surveyed, Fault.SUCCESS)[0])

    @property
    def send(self) -> Send:
        """The call as the full run sees it, with its key and settings."""
        return self.success.run.target or self.surveyed

    @cached_property
    def sending(self) -> Event | None:
        """The moment of the call, with the tests that led to it."""
        return next((event for event in self.success.run.log if event.send is self.send), None)

    @property
    def functions(self) -> list[Function]:
        return [link.callee for link in self.surveyed.path if link.callee]

    @property
    def is_unfinished(self) -> bool:
        return any(not run.finished for run in self._runs.values())

    def cells(self, *faults: Fault) -> "Iterator[Cell]":
        """One for each way in which these faults show at the call."""
        for fault in faults:
            if fault not in self._cells:
                self._cells[fault] = self._fill(fault)
            yield from self._cells[fault]

    def _fill(self, fault: Fault) -> "list[Cell]":
        # Most lookups need no run without a fault, so their faults are chosen from what the survey saw.
        send = self.send if self.surveyed.role == "money" else self.surveyed
        cells = [self._cell(fault, injection) for injection in injections(self.world, send, fault)]
        if fault is Fault.READ_TIMEOUT and cells and cells[0].after(Kind.RESEND):
            # That a later attempt was not sent says nothing about the first.
            not_sent = injections(self.world, self.send, Fault.NOT_SENT)[:1]
            cells += [self._cell(fault, cells[0].injection._replace(then_raises=each.raises)) for each in not_sent]
        return [cell for cell in cells if cell.run.target and cell.run.target.role == self.surveyed.role]

    def _cell(self, fault: Fault, injection: Injection) -> "Cell":
        # Faults that no handler or test tells apart share a run.
        run = next((run for earlier, run in self._runs.items() if _goes_the_same_way(run, earlier, injection)), None)
        if run is None:
            run = self._runs[injection] = inject(self.world, self.entry, self._plan, injection)
        return Cell(self, fault, injection, run)


def _goes_the_same_way(run: Run, earlier: Injection, injection: Injection) -> bool:
    if not (earlier.raises and injection.raises):
        return earlier._replace(words="") == injection._replace(words="")
    one, other = lineage(run.machine, earlier.raises), lineage(run.machine, injection.raises)
    if earlier.status and injection.status and not run.machine.status_was_tested:
        earlier = earlier._replace(status=injection.status)
    if earlier._replace(words="", raises=None) != injection._replace(words="", raises=None):
        return False
    return all(one.isdisjoint(named) == other.isdisjoint(named) for named in run.machine.tested)


@dataclass(eq=False)
class Cell:
    """What follows from one fault."""

    flow: Flow
    fault: Fault
    injection: Injection
    run: Run

    @cached_property
    def events(self) -> list[Event]:
        """All that happens on the paths through the fault, in order."""
        found = {event for ending in self.run.endings for event in ending.state.events}
        return [event for event in self.run.log if event in found or (event.after_fault and not self.run.endings)]

    def before(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.kind in kinds and not event.after_fault]

    def after(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.kind in kinds and event.after_fault]

    def effects(self, *kinds: Kind) -> list[Event]:
        """What the fault leads to, leaving out what rests on a test of it that could not be decided."""
        return [event for event in self.after(*kinds) if self.causes(event) and not is_doubtful(event)]

    def causes(self, event: Event) -> bool:
        later = [guard for guard in event.guards if guard.after_fault]
        if any(self._is_news(guard.origins) for guard in later if not guard.decided) or self._is_news(event.origins):
            return False
        if any(guard.by_fault for guard in later) or all(guard.decided for guard in later):
            return True
        if any(answer.send.method == "GET" for guard in later for answer in among(guard.origins, Answer)):
            # What an earlier read gave decided it.
            return False
        return not any(is_same_effect(event, other) for other in self.flow.success.run.log)

    def _is_news(self, origins: frozenset[object]) -> bool:
        """A later answer from a provider, which is entitled to decide the outcome."""
        answers = [origin for origin in origins if isinstance(origin, Answer) and origin.send.role != "other"]
        sent_at = self.sending.serial if self.sending else 0
        return any(answer.serial > sent_at for answer in answers)

    @cached_property
    def sending(self) -> Event | None:
        """The moment of the call that meets the fault."""
        return next((event for event in self.run.log if event.send is self.run.target), None)

    @property
    def trail(self) -> tuple[Note, ...]:
        return max((ending.state.trail for ending in self.run.endings), key=len, default=())

    @property
    def escapes(self) -> bool:
        """An exception leaves the entry point."""
        return any(ending.kind == "raise" for ending in self.run.endings)

    @cached_property
    def final_writes(self) -> list[Event]:
        """The states that records are left in, including those written before the call."""
        if not self.run.endings:
            # A worker's endless loop.
            return self.after(Kind.WRITE)
        found = {event for ending in self.run.endings for event in ending.state.writes}
        return [event for event in self.run.log if event in found]

    def is_rolled_back(self, event: Event) -> bool:
        """It is made in a transaction that the fault ends, and that nothing commits."""
        ends = [
            each for each in self.events if each.kind in (Kind.COMMIT, Kind.ROLLBACK) and each.serial > event.serial
        ]
        is_uncommitted = event.in_transaction or any(each.subject == "rollback" for each in ends)
        return is_uncommitted and {each.kind for each in ends} == {Kind.ROLLBACK}

    @cached_property
    def lasting_writes(self) -> list[Event]:
        return [write for write in self.final_writes if not self.is_rolled_back(write)]

    @cached_property
    def failures(self) -> list[Event]:
        """Where the payment is stored, returned or replied as failed because of the fault."""
        return [event for event in self.possible_failures if not is_doubtful(event) or self._fails_whatever_the_test]

    @cached_property
    def possible_failures(self) -> list[Event]:
        if any(event.send and event.send.operation == "void" for event in self.after(Kind.SEND)):
            return []
        stored = [event for event in self.final_writes if self._is_failure(event)]
        parked = {
            _field_of(event) for event in self.final_writes if event.after_fault and event.outcome is Outcome.UNKNOWN
        }
        if stored:
            return [event for event in stored if not parked or _field_of(event) in parked]
        left_open = any(event.after_fault and event.outcome and event.outcome.is_open for event in self.final_writes)
        if left_open:
            return []
        endings = [] if self.flow.has_callers else self.run.endings
        returned = [event for ending in endings for event in self._returned_failures(ending)]
        found = returned or self._failures_passed_up()
        return [event for event in found if self.causes(event) and not self._is_own_refusal(event)]

    def _is_own_refusal(self, event: Event) -> bool:
        """A caller that never learns of the fault refuses or cancels for a reason of its own."""
        if _is_marked(event):
            return False
        if all(guard.decided for guard in event.guards if guard.after_fault):
            return event.outcome is Outcome.CANCELLED
        return all(caught.site.scope is not event.site.scope for caught in self.after(Kind.CATCH))

    def _failures_passed_up(self) -> list[Event]:
        """A result that says "failed", whose callers do nothing to turn it into an open outcome."""
        is_open = any(write.outcome and write.outcome.is_open for write in self.final_writes)
        if is_open or self.flow.has_callers or self.after(Kind.SEND, Kind.RESEND):
            return []
        for ending in self.run.endings:
            self.run.machine.state = ending.state
            if any(verdict and verdict.outcome.is_open for verdict in verdicts(self.run.machine, ending.value)):
                return []
        return [replace(event, trail=self.trail) for event in self.after(Kind.VERDICT)[:1]]

    def _is_failure(self, event: Event) -> bool:
        if not (event.outcome and event.outcome.is_failure):
            return False
        if (
            event.outcome is Outcome.CANCELLED
            and self.flow.send.operation in ("void", "refund")
            and self.flow.send.role == "money"
        ):
            return False
        if event.after_fault:
            # What is being cancelled is cancelled whatever becomes of its refund or fee.
            is_planned = event.outcome is Outcome.CANCELLED and not (_is_marked(event) or self.is_peculiar(event))
            return self.causes(event) and not is_planned
        # Preset before the call, and replaced only by success.
        replaced = not any(is_same_effect(event, other) for other in self.flow.success.final_writes)
        return replaced and (
            not self.escapes
            or any(each.serial > event.serial for each in self.after(Kind.SAVE) + self.before(Kind.SAVE))
        )

    def _returned_failures(self, ending: Exit) -> Iterator[Event]:
        for option in options(ending.value):
            if ending.kind == "raise" and not is_response(self.run.machine, option):
                continue
            self.run.machine.state = ending.state
            verdict = verdicts(self.run.machine, option)[0]
            if verdict and verdict.outcome.is_failure:
                made = [found.event for found in among(option.origins, Pending) if found.event.kind is Kind.WRITE]
                yield from (replace(event, trail=ending.state.trail, origins=option.origins) for event in made[:1])

    @property
    def _fails_whatever_the_test(self) -> bool:
        return bool(self.run.endings) and all(
            ending.state.all_failed or self._only_returns_failure(ending) for ending in self.run.endings
        )

    def _only_returns_failure(self, ending: Exit) -> bool:
        return len(list(self._returned_failures(ending))) == len(options(ending.value))

    @property
    def is_unresolved(self) -> bool:
        """The outcome hangs on a test of the error that could not be decided."""
        return len(self.failures) < len(self.possible_failures)

    @cached_property
    def resends(self) -> list[Event]:
        """The call made again for the same payment, because of the fault."""
        first = self.run.target
        if first is None or self.fault is Fault.SUCCESS:
            return self.after(Kind.RESEND)
        always = [event for event in self.flow.success.resends if not _tests_reply(event)]
        found = [
            event for event in self.after(Kind.RESEND) if not is_doubtful(event) and not self._is_other_payment(event)
        ]
        return (
            []
            if always
            else [event for event in found if not any(self._is_news(guard.origins) for guard in event.guards)]
        )

    def _is_other_payment(self, event: Event) -> bool:
        return any(each.kind in ("item", "provider") for each in self.new_in(event))

    def new_in(self, event: Event) -> list[Fresh]:
        """What a later send is made from that the first was not."""
        first, later = self.run.target, event.send
        assert first and later
        return newly_made(
            among(first.request | first.callee.origins, Fresh), among(later.request | later.callee.origins, Fresh)
        )

    def new_in_key(self, event: Event) -> list[Fresh]:
        assert self.run.target and event.send
        return newly_made(varying(self.run.target.key), varying(event.send.key))

    def is_peculiar(self, event: Event) -> bool:
        """It does not also follow from a plain success."""
        decided = {guard.site.node for guard in event.guards if guard.by_fault}
        return not any(
            is_same_effect(event, other)
            and not _tests_reply(other)
            and decided.isdisjoint(guard.site.node for guard in other.guards if not guard.decided)
            for other in self.flow.success.run.log
            if other.after_fault
        )

    @property
    def resent_below(self) -> Retry | None:
        """The transport's or SDK's own retry, if this fault sets it off."""
        retry = self.flow.send.resent_by
        if retry is None or self.injection.status:
            return retry if retry and self.injection.status in retry.statuses else None
        return retry if retry.on_silence and self.fault in (Fault.READ_TIMEOUT, Fault.RESET) else None

    @property
    def retries(self) -> list[Retry]:
        """The mechanisms that send the call again."""
        found = [event.retry for event in self.after(Kind.RETRY) if event.retry] if self.resends else []
        return list(dict.fromkeys([*found, *filter(None, [self.resent_below])]))


def varying(key: Key | None) -> list[Fresh]:
    """What a key is made from that is different each time."""
    return [each for each in among(key.origins, Fresh) if each.kind not in ("item", "provider")] if key else []


def newly_made(first: Iterable[Fresh], later: Iterable[Fresh]) -> list[Fresh]:
    known = {each.identity for each in first}
    return [each for each in later if each.identity not in known]


def is_doubtful(event: Event) -> bool:
    return DOUBT in event.origins or any(guard.doubtful for guard in event.guards)


def _is_marked(event: Event) -> bool:
    """The fault chose the way to it, or its value."""
    return not event.deciding_origins.isdisjoint((FAULT, CAUSED))


def _tests_reply(event: Event) -> bool:
    return any(guard.after_fault and not guard.decided and among(guard.origins, Answer) for guard in event.guards)


def is_same_effect(one: Event, other: Event) -> bool:
    return (one.kind, one.at.node, one.site.node, one.outcome) == (
        other.kind,
        other.at.node,
        other.site.node,
        other.outcome,
    )


def _field_of(event: Event) -> tuple[object, str]:
    return event.model or event.subject, event.field
