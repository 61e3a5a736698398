"""Every way in which a money call is sent again after an ambiguous fault, and with which key."""

from collections.abc import Iterator
from dataclasses import dataclass

from paylint.analysis.entries import is_task, is_view
from paylint.analysis.tables import Cell, Flow, varying
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Event, Key, Kind, Note, Retry, Send
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.faults.values import Condition, Const, Either, Filter, Fresh, among
from paylint.knowledge.vocabulary import Outcome, squash


@dataclass
class Repeat:
    cell: Cell
    retry: Retry | None
    # The second send, where the run shows it. A transport or a scheduler makes it out of sight.
    later: Send | None
    trail: tuple[Note, ...]
    # What the key is made from that is new in the second attempt.
    new_in_key: list[Fresh]
    by_schedule: bool = False


def repeats(flow: Flow) -> Iterator[Repeat]:
    send = flow.send
    for cell in flow.cells(*AMBIGUOUS_FAULTS):
        for event in cell.resends[:1]:
            later = event.send
            assert later
            new = cell.new_in_key(event)
            retry = cell.retries[0] if cell.retries else None
            told = any(note.message.endswith("runs it again") for note in event.trail)
            step = () if told else (Note(retry.site if retry else event.site, "the call is made again"),)
            yield Repeat(cell, retry, later, event.trail + step, new)
        if send.resent_by and cell.resent_below:
            yield Repeat(
                cell,
                send.resent_by,
                None,
                (*cell.trail[:1], Note(send.resent_by.site, f"{send.resent_by.mechanism} sends it again")),
                [],
            )
        if (selection := _selected_again(cell)) and not is_resolver(flow):
            step = (
                Note(selection.site, "the record is left as this query selects it, so the next run sends it again"),
            )
            yield Repeat(
                cell,
                Retry(selection.site, "the next run of the job", None),
                None,
                cell.trail + step,
                remade_each_run(send.key),
                True,
            )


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
    named = any(vocabulary.has("resolver_words", function.name) for function in flow.functions)
    if Outcome.UNKNOWN in outcomes:
        # A function that takes new payments too is the sender, which tolerates a second go.
        return named or not outcomes & {Outcome.INITIAL, Outcome.PENDING}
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


def _selected_again(cell: Cell) -> Condition | None:
    """The query of a batch job that will find the record again in the state that the fault leaves it in."""
    flow = cell.flow
    event = flow.sending
    if event is None or is_view(flow.entry):
        return None
    in_loop = [
        found.condition for guard in event.guards if guard.condition is None for found in among(guard.origins, Filter)
    ]
    query = next((each for each in in_loop if each.relation == "is" and each.states), None)
    if query is None or cell.resends or (_has_arguments(flow) and not is_task(flow.entry)):
        return None
    left = [write for write in cell.final_writes if write.field == query.name or write.field == "status"]
    return query if all(_is_among(write, query.states) for write in left) else None


def _has_arguments(flow: Flow) -> bool:
    spec = flow.entry.node.args
    required = flow.entry.parameters[bool(flow.entry.owner) : len(flow.entry.parameters) - len(spec.defaults)]
    return any(
        flow.world.knowledge.vocabulary.first_of(("payment_records", "payable_records", "request_names"), name)
        for name in required
    )


def _is_among(write: Event, states: tuple[Const, ...]) -> bool:
    return write.state is not None and state_name(write.state) in map(state_name, states)


def state_name(state: Const) -> str:
    """One spelling for `Status.IN_DOUBT` and `"in_doubt"`."""
    return squash(
        state.value
        if isinstance(state.value, str) and len(state.value) > 2
        else state.label.rpartition(".")[2] or str(state.value)
    )
