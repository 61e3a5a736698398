"""PAY111: an ambiguous error or an unchecked 5xx reaches a success write, or fulfilment."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, open_state, recorded_as, trail_to
from paylint.analysis.consequences import false_success
from paylint.faults.events import Kind
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*AMBIGUOUS_FAULTS):
        if event := false_success(cell):
            outcome = f"is {recorded_as(event)}" if event.kind is Kind.WRITE else f"goes unnoticed and {event.subject}"
            message = f"{cell.injection.words} {outcome}, but no money may have moved"
            help = f"record success only when the reply says so, and {open_state(code, event)} otherwise"
            yield finding("PAY111", event.site, message, help, trail_to(cell, event), call)
