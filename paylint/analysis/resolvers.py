"""Code that settles a payment already sent: what its lookups decide, and when it replays."""

from collections.abc import Iterator

from paylint.analysis.code import Code
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.repeats import is_resolver, selected_outcomes, selection, state_name
from paylint.analysis.tables import Cell, Flow
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Answer, Event, Kind, Note
from paylint.faults.injection import Fault, injections
from paylint.faults.values import Const, Fresh, among, options
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function, Site


def failures_on(code: Code, *faults: Fault) -> Iterator[tuple[ProviderCall, Cell, Event]]:
    """The failure writes that these faults of a lookup lead to, for a payment that was already sent."""
    for call in code.lookups:
        for flow in () if _precedes_money_call(code, call) else call.flows:
            for cell in flow.cells(*(fault for fault in faults if _can_be_noticed(flow, fault))):
                # A function that only reports what the lookup said decides nothing, unless it names a state.
                decided = [
                    write
                    for write in cell.failures
                    if not write.returned or (write.state and write.state.label and write.kind is Kind.WRITE)
                ]
                yield from ((call, cell, write) for write in decided if _is_about_sent_payment(flow))


def _can_be_noticed(flow: Flow, fault: Fault) -> bool:
    """An exception that nothing catches needs no run."""
    send = flow.surveyed
    return bool(send.tries) or any(not each.raises for each in injections(flow.world, send, fault))


def _precedes_money_call(code: Code, call: ProviderCall) -> bool:
    """The same function goes on to charge or refund, and nothing says that it settles earlier payments."""
    function = call.site.scope
    sends = code.world.sends.get(function, []) if isinstance(function, Function) else []
    later = [send for send in sends if send.role == "money" and send.path[1].site.order > call.site.order]
    return any(send.operation != "capture" for send in later) and not code.vocabulary.has(
        "resolver_words", function.name
    )


def _is_about_sent_payment(flow: Flow) -> bool:
    """False for a read that prepares a money call: if it fails, nothing has been sent."""
    later = [event.send for event in flow.success.after(Kind.SEND) if event.send and event.send.role == "money"]
    outcomes = selected_outcomes(flow)
    if outcomes and outcomes <= {Outcome.INITIAL}:
        return False
    return all(send.operation == "capture" for send in later) or is_resolver(flow)


def decided_by_answer(flow: Flow) -> Note | None:
    """Where a lookup's answer decides a payment's state, or whether money is sent."""
    vocabulary = flow.world.knowledge.vocabulary
    if any(
        vocabulary.has("report_words", f"{function.qualname} {function.module.name.rpartition('.')[2]}")
        for function in flow.functions
    ) and not is_resolver(flow):
        return None
    cell = flow.success
    for event in cell.after(Kind.WRITE, Kind.SEND):
        if any(answer.send is flow.send for answer in among(event.deciding_origins, Answer)):
            if event.send and event.send.role == "money":
                return Note(event.site, f"its result decides whether {event.send.description} is sent")
            if event.kind is Kind.WRITE and not any(each.kind == "row" for each in among(event.record, Fresh)):
                return Note(event.site, f"its result decides the {event.field} that is stored")
    entry = flow.entry
    gives_verdict = any(
        ending.kind == "return" and any(getattr(each, "value", True) is not None for each in options(ending.value))
        for ending in cell.run.endings
    )
    asks = vocabulary.has("resolver_words", entry.name) or vocabulary.has("already_paid_words", entry.name)
    return Note(entry.site, f"{entry.name}() answers from its result") if asks and gives_verdict else None


def replays(flow: Flow) -> bool:
    """Whether a money call is a resolver's second sending of a payment, rather than a new one that it starts."""
    if not is_resolver(flow):
        return False
    # A refund decided by a lookup is a mutation of its own, unless it is refunds that are being settled.
    queries = [each.site for each in selection(flow) if each.relation == "is"]
    said = [
        flow.entry.name,
        *flow.entry.parameters,
        *(site.scope.module.lines[site.node.lineno - 1] for site in queries),
    ]
    settles_refunds = "refund" in " ".join(said).lower()
    return flow.send.operation != "refund" or settles_refunds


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
