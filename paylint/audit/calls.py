"""Describes each money call: who reaches it, how long it waits, who repeats it, its key and its fault table."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from paylint.analysis.advice import recorded_as
from paylint.analysis.consequences import failovers, false_success, messages
from paylint.analysis.entries import is_entry_point, is_task, is_view
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.records import is_durable
from paylint.analysis.repeats import is_resolver, repeats
from paylint.analysis.tables import Cell, Flow, varying
from paylint.audit.model import FaultRow, MoneyCall, Rating, Reaction, Remark, Result
from paylint.audit.subject import Subject
from paylint.chain.advice import duration
from paylint.faults.events import Kind, Send
from paylint.faults.injection import AMBIGUOUS_FAULTS, Fault
from paylint.faults.values import PARAMETER, REQUEST, STORED, Const, text_of
from paylint.program.scopes import Site
from paylint.timing.budgets import budget_of
from paylint.timing.limits import Limit
from paylint.timing.repeats import library_repeat
from paylint.timing.timeouts import timeouts_of

_ROWS = {
    Fault.NOT_SENT: "Not sent",
    Fault.READ_TIMEOUT: "Read timeout",
    Fault.RESET: "Reset",
    Fault.GARBLED: "Cut-off reply",
    Fault.SERVER_ERROR: "5xx",
    Fault.DECLINE: "Decline",
}
NOT_TRIED = "not known: the way to the call could not be followed with a fault"
_WORST_FIRST: tuple[Rating, ...] = ("unsafe", "unknown", "neutral", "safe")
Item = TypeVar("Item")


class Retrier(NamedTuple):
    name: str
    site: Site
    # In all. Infinite is no limit, and None a limit that is not known.
    attempts: float | None

    @property
    def words(self) -> str:
        if self.attempts is None:
            return f"{self.name}, with a limit that is not known"
        return f"{self.name}, " + ("without limit" if self.attempts == math.inf else f"{self.attempts:g} attempts")


def distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def was_tried(flow: Flow) -> bool:
    """False where no run with a fault got as far as the call, so that nothing is known of what follows."""
    return any(flow.cells(*AMBIGUOUS_FAULTS))


def describe_call(subject: Subject, call: ProviderCall, flows: list[Flow]) -> MoneyCall:
    send = flows[0].send
    rows = {fault: FaultRow(name, _reactions(subject, flows, fault)) for fault, name in _ROWS.items()}
    ratings = [each.rating for fault in AMBIGUOUS_FAULTS if fault in rows for each in rows[fault].reactions]
    retries = [Remark(each.words, subject.at(each.site)) for flow in flows for each in retriers(flow)]
    return MoneyCall(
        at=subject.at(call.site),
        function=call.site.scope.qualname,
        provider=_provider(subject, send),
        operation=send.operation,
        request=send.description,
        rating=min(ratings, key=_WORST_FIRST.index, default="unknown"),
        reached_from=distinct(_entries(subject, call)),
        timeouts=distinct(_timeouts(subject, flow) for flow in flows),
        budget=distinct(map(_budget, flows)),
        retries=distinct(retries) or [Remark("nobody: it is sent once" if any(map(was_tried, flows)) else "not known")],
        key=distinct(describe_key(subject, flow) for flow in flows),
        faults=[row for fault, row in rows.items() if row.reactions or fault is not Fault.GARBLED],
    )


def _provider(subject: Subject, send: Send) -> str:
    knowledge = subject.project.code.knowledge
    if send.provider and send.provider is not knowledge.unknown_provider:
        return send.provider.name
    return f"unnamed provider, through {send.profile.name}" if send.profile.http else "provider with no profile"


def _entries(subject: Subject, call: ProviderCall) -> Iterator[Remark]:
    routes = [each for each in subject.project.payment_routes if each.call == call.site.place and each.path]
    yield from (Remark(f"route {route.path}", subject.at(route.view)) for route in routes)
    routed = {route.view for route in routes}
    for entry in sorted(
        {flow.entry for flow in call.ways}, key=lambda each: (not is_entry_point(each), each.site.order)
    ):
        if entry.site.place not in routed:
            kind = "task" if is_task(entry) else "view" if is_view(entry) else "function"
            yield Remark(f"{kind} {entry.qualname}()", subject.at(entry.site))


def limit_in_words(limit: Limit) -> str:
    if limit.seconds is None:
        return "unlimited" if limit.kind == "none" else "not known"
    return duration(limit.seconds) + (" by default" if limit.kind == "default" else "")


def _timeouts(subject: Subject, flow: Flow) -> Remark:
    connect, read = timeouts_of(flow)
    return Remark(f"connect {limit_in_words(connect)}, read {limit_in_words(read)}", subject.at(read.site))


def _budget(flow: Flow) -> Remark:
    budget = budget_of(flow)
    if budget.seconds is None:
        return Remark(f"unlimited: {budget.working}" if budget.limit == "none" else budget.working)
    total = duration(budget.seconds)
    return Remark(total if budget.working.endswith(f" x {total}") else f"{total}: {budget.working}")


def retriers(flow: Flow) -> list[Retrier]:
    """Each mechanism that sends the call again after an ambiguous fault."""
    cells = list(flow.cells(*AMBIGUOUS_FAULTS))
    again = list(repeats(flow))
    mechanisms = [*(each for cell in cells for each in cell.retries), *(each.retry for each in again if each.retry)]
    found = {
        each.site: Retrier(each.mechanism, each.site, math.inf if each.attempts == 0 else each.attempts)
        for each in mechanisms
    }
    if not found:
        found = {each.trail[-1].site: Retrier("the code", each.trail[-1].site, None) for each in again[:1]}
    own = library_repeat(flow)
    if not flow.send.resent_by and own.attempts != 1:
        return [*found.values(), Retrier(f"the {flow.send.profile.name} library", own.site, own.attempts)]
    return list(found.values())


def describe_key(subject: Subject, flow: Flow) -> Remark:
    key = flow.send.key
    if key is None:
        hidden = flow.send.key_may_be_hidden
        return Remark("none seen, but part of the request is out of sight" if hidden else "the code passes none")
    made = [each for each in varying(key) if each.kind != "row"]
    site = made[-1].site if made else key.site
    if made:
        stored = any(is_durable(flow, each) for each in made)
        origin = f"from {made[-1].name}, {'stored' if stored else 'not stored'} before the call"
    elif isinstance(key.value, Const):
        origin = "a constant"
    elif STORED in key.origins or varying(key):
        origin = "from a stored record"
    elif REQUEST in key.origins:
        origin = "from the incoming request"
    else:
        # Only the names in it: its literal parts may be secret.
        names = [part.partition("}")[0] for part in text_of(key.value).split("{")[1:]]
        unnamed = "from the caller" if PARAMETER in key.origins else "of an origin that is not known"
        origin = f"from `{'`, `'.join(names)}`" if names and all(names) else unnamed
    doubt = "" if key.certain else "; a reference, on which the provider may not deduplicate"
    return Remark(f"`{key.name}`, {origin}{doubt}", subject.at(site))


def _reactions(subject: Subject, flows: list[Flow], fault: Fault) -> list[Reaction]:
    entries: dict[Reaction, list[str]] = {}
    for flow in flows:
        reactions = [react(subject, cell) for cell in flow.cells(fault)]
        if not was_tried(flow):
            reactions = [Reaction("undecided", "unknown", NOT_TRIED, subject.call_of(flow))]
        for reaction in reactions:
            entries.setdefault(reaction, []).append(f"{flow.entry.qualname}()")
    everyone = {name for names in entries.values() for name in names}
    found = [
        reaction if set(names) == everyone else replace(reaction, via=tuple(distinct(names)))
        for reaction, names in entries.items()
    ]
    return sorted(found, key=lambda reaction: _WORST_FIRST.index(reaction.rating))


def react(subject: Subject, cell: Cell) -> Reaction:
    """A cell of the fault table in words."""
    result, text, site = _fate(cell)
    is_ambiguous = cell.fault in AMBIGUOUS_FAULTS
    rating: Rating = "unknown" if result == "undecided" else "neutral"
    if result == ("open" if is_ambiguous else "failed"):
        rating = "safe"
    elif is_ambiguous and result in ("failed", "succeeded"):
        rating = "unsafe"

    for event in cell.resends[:1]:
        keyed = event.send is not None and (event.send.key is not None or event.send.key_may_be_hidden)
        how = "a new key" if cell.new_in_key(event) else "the same request" if keyed else "no key"
        text = f"sent again with {how}, then {text}" if is_ambiguous else f"sent again, then {text}"
        if is_ambiguous and how != "the same request":
            rating = "unsafe"
    if is_ambiguous:
        undone = [event for event in cell.effects(Kind.UNDO) if cell.is_peculiar(event)]
        harms = [
            *((event.subject, event.site) for event in undone[:1]),
            *(("the payment is sent another way", event.site) for event in failovers(cell)[:1]),
            *(("a person is told it failed or to retry", event.site) for event in messages(cell)[:1]),
        ]
        for harm, where in harms:
            text, site, rating = f"{text}; {harm}", site if rating == "unsafe" else where, "unsafe"
    return Reaction(result, rating, text, subject.at(site))


def _fate(cell: Cell) -> tuple[Result, str, Site]:
    flow = cell.flow
    caught = cell.after(Kind.CATCH)
    last = caught[-1].site if caught else flow.send.site
    if cell.failures:
        return "failed", recorded_as(cell.failures[0]), cell.failures[0].site
    if not cell.run.finished:
        return "undecided", "not followed to its end", last
    if cell.is_unresolved:
        write = cell.possible_failures[0]
        test = next((guard.site for guard in write.guards if guard.doubtful), write.site)
        return "undecided", f"may be {recorded_as(write)}, on a test of the error that could not be decided", test
    if cell.fault in AMBIGUOUS_FAULTS and (success := false_success(cell)):
        event = success
        return "succeeded", recorded_as(event) if event.kind is Kind.WRITE else event.subject, event.site
    for write in reversed(cell.final_writes):
        rolled_back = cell.escapes and write.in_transaction
        if write.outcome and write.outcome.is_open and not rolled_back:
            return "open", recorded_as(write) if write.after_fault else f"left as {write.spelling}", write.site
    if is_resolver(flow) and not cell.effects(Kind.WRITE):
        return "open", "left unsettled", last
    if cell.escapes:
        return "raised", "raised to the caller, with no outcome recorded", last
    return (
        "unrecorded",
        "caught, and no outcome is seen to be recorded" if caught else "no outcome is seen to be recorded",
        last,
    )
