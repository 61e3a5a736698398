"""Every way in which a money call is sent again after an ambiguous fault, and with which key."""

from collections.abc import Iterator
from dataclasses import dataclass

from paylint.analysis.entries import is_view
from paylint.analysis.requeues import requeued
from paylint.analysis.schedules import Selection, selected_again
from paylint.analysis.tables import Cell, Flow, varying
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Event, Key, Kind, Note, Retry, Send
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.faults.values import Condition, Either, Filter, Fresh, among
from paylint.knowledge.vocabulary import Outcome


@dataclass
class Repeat:
    cell: Cell
    retry: Retry | None
    # The second send, where the run shows it. A transport or a scheduler makes it out of sight.
    later: Send | None
    trail: tuple[Note, ...]
    # What the key is made from that is new in the second attempt.
    new_in_key: list[Fresh]
    by_schedule: Selection | None = None


def repeats(flow: Flow) -> Iterator[Repeat]:
    for cell in flow.cells(*AMBIGUOUS_FAULTS):
        yield from (_within_run(cell, event) for event in cell.resends[:1])
        if below := cell.resent_below:
            yield Repeat(
                cell, below, None, (*cell.trail[:1], Note(below.site, f"{below.mechanism} sends it again")), []
            )
        remade = remade_each_run(flow.send.key)
        if retry := requeued(cell):
            yield Repeat(cell, retry, None, (*cell.trail, Note(retry.site, f"{retry.mechanism} runs it again")), remade)
        if (query := selected_again(cell)) and not replays(flow):
            step = Note(query.site, "the record is left as this query selects it, so the next run sends it again")
            retry = Retry(query.site, "the next run of the job", None)
            yield Repeat(cell, retry, None, (*cell.trail, step), remade, query)


def _within_run(cell: Cell, resend: Event) -> Repeat:
    retry = cell.retries[0] if cell.retries else None
    told = any(note.message.endswith("runs it again") for note in resend.trail)
    step = () if told else (Note(retry.site if retry else resend.site, "the call is made again"),)
    return Repeat(cell, retry, resend.send, resend.trail + step, cell.new_in_key(resend))


def remade_each_run(key: Key | None) -> list[Fresh]:
    """What a key is made from that a new run would make anew. A key that may be a stored one has none."""
    reused = (
        key and isinstance(key.value, Either) and any(not among(option.origins, Fresh) for option in key.value.options)
    )
    return [] if reused else varying(key)


def selection(flow: Flow) -> list[Condition]:
    """What is known of the payment's record when the call is made."""
    event = flow.sending
    if event is None:
        return []
    origins = flow.send.request.union(*(guard.origins for guard in event.guards))
    return [found.condition for found in among(origins, Filter)] + [
        guard.condition for guard in event.guards if guard.condition
    ]


def selected_outcomes(flow: Flow) -> set[Outcome | None]:
    vocabulary = flow.world.knowledge.vocabulary
    return {outcome_of(vocabulary, state) for each in selection(flow) if each.relation == "is" for state in each.states}


def is_resolver(flow: Flow) -> bool:
    """Whether the call is made for a payment that was already sent, to settle it."""
    outcomes = selected_outcomes(flow)
    vocabulary = flow.world.knowledge.vocabulary
    # GraphQL's `resolve_…(root, info)` answers a request.
    candidates = (function for function in flow.functions if "info" not in function.parameters)
    named = any(vocabulary.has("resolver_words", function.name) for function in candidates)
    if Outcome.UNKNOWN in outcomes:
        # A function that takes new payments too is the sender, which tolerates a second go. One that also
        # selects the paid ones is adding them up.
        return named or not outcomes & {Outcome.INITIAL, Outcome.PENDING, Outcome.SUCCESS}
    asked = any(
        event.send and event.send.role in ("lookup", "list", "search") for event in flow.success.before(Kind.SEND)
    )
    named = named and not is_view(flow.entry)
    is_open = bool(outcomes & {Outcome.PROCESSING, Outcome.PENDING})
    aged = any(each.relation == "older" for each in selection(flow))
    return (
        (is_open and named)
        or (Outcome.PROCESSING in outcomes and aged and len(flow.functions) < 4)
        or (named and asked)
    )


def replays(flow: Flow) -> bool:
    """Whether a money call is a resolver's second sending of a payment, rather than a new one that it starts."""
    if not is_resolver(flow):
        return False
    # A refund decided by a lookup is a mutation of its own, unless it is refunds that are being settled.
    vocabulary = flow.world.knowledge.vocabulary
    queries = [
        each.site
        for each in selection(flow)
        if each.relation == "is"
        and any((found := outcome_of(vocabulary, state)) and found.is_open for state in each.states)
    ]
    said = [
        flow.entry.name,
        *flow.entry.parameters,
        *(site.scope.module.lines[site.node.lineno - 1] for site in queries),
    ]
    settles_refunds = "refund" in " ".join(said).lower()
    return flow.send.operation != "refund" or settles_refunds
