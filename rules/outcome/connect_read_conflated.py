"""PAY104: a call that was never sent is parked with those that may have gone through."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, proves_not_sent, trail_to
from paylint.analysis.repeats import is_resolver
from paylint.analysis.tables import Cell
from paylint.faults.events import Event, Kind
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, flow in code.money_flows():
        provable = proves_not_sent(code, flow.send)
        if not provable or flow.send.profile is code.knowledge.unknown_provider or is_resolver(flow):
            continue
        ambiguous = {write.site for cell in flow.cells(Fault.READ_TIMEOUT) for write in _parked(cell)}
        not_sent = list(flow.cells(Fault.NOT_SENT))
        if all(_parked(cell) and not cell.resends for cell in not_sent):
            for write in (write for write in _parked(not_sent[0]) if write.site in ambiguous):
                message = (
                    f"a call that was never sent is recorded as {write.spelling}, like one that may have gone through"
                )
                help = f"handle {' and '.join(provable)} first, as a plain failure that is safe to repeat"
                yield finding("PAY104", write.site, message, help, trail_to(not_sent[0], write), call)


def _parked(cell: Cell) -> list[Event]:
    return [
        write
        for write in cell.effects(Kind.WRITE)
        if write.outcome and write.outcome.is_open and write in cell.final_writes
    ]
