"""Code that settles a payment already sent: what its lookups decide, and when it replays."""

import ast
from collections.abc import Iterator

from paylint.analysis.code import Code
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.repeats import is_resolver, selected_outcomes, selection
from paylint.analysis.schedules import state_name
from paylint.analysis.tables import Cell, Flow
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Answer, Event, Kind, Note, Send
from paylint.faults.injection import Fault, injections
from paylint.faults.values import Const, Fresh, among, options
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function, Site


def failures_on(code: Code, *faults: Fault) -> Iterator[tuple[ProviderCall, Cell, Event]]:
    """The failure writes that these faults of a lookup lead to, for a payment that was already sent."""
    for call in code.lookups:
        for flow in () if _precedes_money_call(code, call) else call.flows:
            for cell in flow.cells(*(fault for fault in faults if _can_be_noticed(flow, fault))):
                decided = (write for write in cell.failures if _decides(flow, write))
                yield from ((call, cell, write) for write in decided if _is_about_sent_payment(flow))


def failures_on_refusal(code: Code) -> Iterator[tuple[ProviderCall, Cell, Event]]:
    """What is meant for "not found" and takes in any 4xx: a bad credential or a rate limit too."""
    for call, missed, write in failures_on(code, Fault.NOT_FOUND):
        # Any 4xx that is not singled out goes the way of a decline's.
        for cell in missed.flow.cells(Fault.DECLINE) if missed.flow.surveyed.profile.http else ():
            yield from ((call, cell, each) for each in cell.failures if each.site == write.site)


def is_abandonment(write: Event) -> bool:
    """A checkout that the customer never finished is given up; that is no verdict on a payment that was sent."""
    is_old = any(each.relation == "older" for each in write.conditions)
    return (is_old and write.outcome is Outcome.CANCELLED) or "abandon" in ast.unparse(write.site.node).lower()


def _decides(flow: Flow, write: Event) -> bool:
    """A function that only reports how the lookup went decides nothing, unless it is there to give a verdict."""
    if not write.returned:
        return True
    state = write.state
    names_state = state and (state.label or str(state.value).lower() in ("failed", "declined"))
    return bool(names_state) and write.kind is Kind.WRITE and is_resolver(flow)


def _follows_payment(send: Send) -> bool:
    """A capture presupposes an authorization, except an order's, which is the payment itself."""
    return send.operation == "capture" and "order" not in send.description.lower()


def _can_be_noticed(flow: Flow, fault: Fault) -> bool:
    """An exception that nothing catches needs no run."""
    send = flow.surveyed
    return bool(send.tries) or any(not each.raises for each in injections(flow.world, send, fault))


def _precedes_money_call(code: Code, call: ProviderCall) -> bool:
    """The same function goes on to charge or refund, and nothing says that it settles earlier payments."""
    function = call.site.scope
    sends = code.world.sends.get(function, []) if isinstance(function, Function) else []
    later = [send for send in sends if send.role == "money" and send.path[1].site.order > call.site.order]
    return not all(map(_follows_payment, later)) and not code.vocabulary.has("resolver_words", function.name)


def _is_about_sent_payment(flow: Flow) -> bool:
    """False for a read that prepares a money call: if it fails, nothing has been sent."""
    later = [event.send for event in flow.success.after(Kind.SEND) if event.send and event.send.role == "money"]
    outcomes = selected_outcomes(flow)
    if outcomes and outcomes <= {Outcome.INITIAL}:
        return False
    return all(map(_follows_payment, later)) or is_resolver(flow)


def decided_by_answer(flow: Flow) -> Note | None:
    """Where a lookup's answer decides a payment's state, or whether money is sent."""
    vocabulary = flow.world.knowledge.vocabulary
    names = (f"{function.qualname} {function.module.name.rpartition('.')[2]}" for function in flow.functions)
    if any(vocabulary.has("report_words", name) for name in names) and not is_resolver(flow):
        return None
    return _decided_effect(flow) or _failed_when_empty(flow) or _given_as_verdict(flow)


def _decided_effect(flow: Flow) -> Note | None:
    for event in flow.success.after(Kind.WRITE, Kind.SEND):
        if any(answer.send is flow.send for answer in among(event.deciding_origins, Answer)):
            if event.send and event.send.role == "money":
                return Note(event.site, f"its result decides whether {event.send.description} is sent")
            if event.kind is Kind.WRITE and not any(each.kind == "row" for each in among(event.record, Fresh)):
                return Note(event.site, f"its result decides the {event.field} that is stored")
    return None


def _failed_when_empty(flow: Flow) -> Note | None:
    writes = (write for cell in flow.cells(Fault.NOT_FOUND) for write in cell.failures if _decides(flow, write))
    return next((Note(write.site, f"an empty result becomes {write.spelling}") for write in writes), None)


def _given_as_verdict(flow: Flow) -> Note | None:
    entry, vocabulary = flow.entry, flow.world.knowledge.vocabulary
    returned = (
        each for ending in flow.success.run.endings if ending.kind == "return" for each in options(ending.value)
    )
    gives_verdict = any(not isinstance(each, Const) or each.value is not None for each in returned)
    asks = vocabulary.first_of(("resolver_words", "already_paid_words"), entry.name)
    return Note(entry.site, f"{entry.name}() answers from its result") if asks and gives_verdict else None


def resolver_site(flow: Flow) -> Site:
    """The statement of the resolver that leads to the call."""
    assert flow.sending
    chooser = next((each.site.scope for each in selection(flow) if each.relation == "is"), flow.entry)
    return next((site for site in flow.sending.statements if site.scope is chooser), flow.sending.statements[0])


def is_sent_state(code: Code, state: Const, write: Event) -> bool:
    """UNKNOWN and PROCESSING mean sent. PENDING does where a money call is seen to leave such a record in it."""
    outcome = outcome_of(code.vocabulary, state)
    kinds = ("payment_records", "maybe_payment_records")
    is_payment = code.vocabulary.first_of(kinds, f"{write.subject} {write.field} {write.site.scope.name}")
    if outcome is Outcome.UNKNOWN or (
        outcome is Outcome.PROCESSING and is_payment and write.outcome is Outcome.FAILURE
    ):
        return True
    left = (
        each
        for _, flow in code.money_flows()
        for each in flow.success.run.log
        if each.kind is Kind.WRITE and (each.after_fault or each in flow.success.events)
    )
    return bool(outcome and outcome.is_open) and any(
        each.state and state_name(each.state) == state_name(state) and _same_record(each, write) for each in left
    )


def _same_record(one: Event, other: Event) -> bool:
    return (
        one.model is other.model
        if one.model and other.model
        else one.subject.lower().removesuffix("s") == other.subject.lower().removesuffix("s")
    )
