"""Findings from the engine's facts, with help in the project's own terms."""

from collections.abc import Iterable

from paylint.analysis.code import Code
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.tables import Cell, Flow
from paylint.faults.classes import error_label
from paylint.faults.dispatch import model_managed_by
from paylint.faults.events import Event, Note, Send
from paylint.faults.injection import Fault, injections
from paylint.findings import Finding, Severity, Step
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Site

_CONSEQUENCES = {
    "charge": "the customer may have been charged",
    "authorize": "the money may have been reserved",
    "capture": "the money may have been captured",
    "void": "the payment may have been cancelled",
    "refund": "the refund may have been paid",
    "payout": "the payout may have been sent",
}


def finding(
    rule: str,
    site: Site,
    message: str,
    help: str,
    trail: Iterable[Note] = (),
    call: ProviderCall | None = None,
    severity: Severity | None = None,
) -> Finding:
    steps = tuple(Step(note.site.place, note.message) for note in trail)
    return Finding(
        rule, message, help, site.place, steps, severity, site.scope.qualname, call.site.place if call else None
    )


def trail_to(cell: Cell, event: Event) -> tuple[Note, ...]:
    """From the call to an effect, with a last step where a helper makes it."""
    trail = event.trail if event.after_fault else cell.trail
    if event.at.scope is event.site.scope:
        return trail
    return (
        *trail,
        Note(
            event.at,
            f"{event.at.scope.name}() {'makes' if event.returned else 'writes'} {event.spelling}"
            if event.spelling
            else f"in {event.at.scope.name}()",
        ),
    )


def way_to(flow: Flow) -> tuple[Note, ...]:
    """From the entry point to the call."""
    send = flow.send
    calls = [Note(link.site, f"calls {link.callee.name}()") for link in send.path[1:] if link.callee]
    return (*calls[-3:], Note(send.site, f"{send.description} is sent"))


def consequence(send: Send) -> str:
    return _CONSEQUENCES.get(send.operation, "money may have moved")


def recorded_as(event: Event) -> str:
    return f"{'reported' if event.returned else 'recorded'} as {event.spelling}"


def open_state(code: Code, event: Event | None = None) -> str:
    """The state to use for an outcome that is not known: the project's own if it has one."""
    sets = [each for each in code.state_sets if event and each.holds(event)]
    for outcome in (Outcome.UNKNOWN, Outcome.PROCESSING):
        for each in sets:
            for member in each.named(outcome):
                return (
                    f'"{member}"'
                    if member == each.members[member] and member.islower()
                    else f"{each.scope.name}.{member}"
                    if each.scope.qualname
                    else member
                )
    return f"{sets[0].name}.UNKNOWN (to be added)" if sets and sets[0].name.isidentifier() else "an unknown outcome"


def classes_for(code: Code, send: Send, *faults: Fault) -> list[str]:
    found = (each.raises for fault in faults for each in injections(code.world, send, fault))
    return list(dict.fromkeys(error_label(each) for each in found if each))


def proves_not_sent(code: Code, send: Send) -> list[str]:
    """The classes that only a call that was never sent raises."""
    ambiguous = classes_for(code, send, Fault.READ_TIMEOUT, Fault.RESET)
    return [] if send.resent_by else [each for each in classes_for(code, send, Fault.NOT_SENT) if each not in ambiguous]


def definite_failures(code: Code, send: Send) -> str:
    """What may safely be treated as failure at this call."""
    server = classes_for(code, send, Fault.SERVER_ERROR)
    declines = [each for each in classes_for(code, send, Fault.DECLINE) if each not in server]
    return " and ".join([*proves_not_sent(code, send)[:2], *(declines or ["declines"])])


def how_to_pass_key(send: Send) -> str:
    return (
        send.provider.key.example if send.provider and send.provider.key.example else "the provider's idempotency key"
    )


def key_source(flow: Flow) -> str:
    """A field of the project's that could be the key."""
    vocabulary = flow.world.knowledge.vocabulary
    for event in reversed(flow.success.run.log):
        if event.model and vocabulary.first_of(("payment_records", "maybe_payment_records"), event.model.name):
            named = (
                name
                for name in event.model.bindings
                if vocabulary.has("key_fields", name) or name in ("key", "reference", "uuid")
            )
            return f"{model_managed_by(event.model.name)}.{next(named, 'id')}"
    records = (
        name
        for function in flow.functions[::-1]
        for name in function.parameters
        if vocabulary.ends_with("payment_records", name)
    )
    return f"{record}.id" if (record := next(records, None)) else "the id of a record saved before the call"
