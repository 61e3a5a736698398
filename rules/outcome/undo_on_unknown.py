"""PAY107: after an ambiguous error the money is given back, or the record deleted."""

from collections.abc import Iterator

from paylint.analysis.advice import consequence, finding, open_state, trail_to
from paylint.faults.events import Event, Kind, Send
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.knowledge.vocabulary import Outcome
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*AMBIGUOUS_FAULTS):
        send = cell.flow.send
        if any(event.send and event.send.operation == "void" for event in cell.after(Kind.SEND)):
            continue
        for event in cell.effects(Kind.UNDO, Kind.CREDIT, Kind.SEND):
            if cell.is_peculiar(event) and (undone := _undoing(event, send)):
                message = f"after {cell.injection.words} {undone}, but {consequence(send)}"
                help = f"record {open_state(code)} instead, and undo only once the provider says that it failed"
                yield finding("PAY107", event.site, message, help, trail_to(cell, event), call)


def _undoing(event: Event, send: Send) -> str:
    if event.send:
        # Refunding the very charge that is in doubt reverses that attempt, which is right.
        return "the sender is refunded" if event.send.operation == "refund" and send.operation == "payout" else ""
    return event.subject if event.kind is Kind.UNDO or event.outcome is Outcome.SUCCESS else ""
