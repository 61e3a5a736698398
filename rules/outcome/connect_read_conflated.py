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
        for cell in flow.cells(Fault.NOT_SENT):
            for write in (write for write in _parked(cell) if write.site in ambiguous and not cell.resends):
                message = (
                    f"a call that was never sent is recorded as {write.spelling}, like one that may have gone through"
                )
                help = f"handle {' and '.join(provable)} first, as a plain failure that is safe to repeat"
                yield finding("PAY104", write.site, message, help, trail_to(cell, write), call)


def _parked(cell: Cell) -> list[Event]:
    return [
        write
        for write in cell.effects(Kind.WRITE)
        if write.outcome and write.outcome.is_open and write in cell.final_writes
    ]
