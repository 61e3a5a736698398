"""PAY101: an ambiguous transport error reaches a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import consequence, definite_failures, finding, open_state, recorded_as, trail_to
from paylint.faults.injection import TRANSPORT_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*TRANSPORT_FAULTS):
        send = cell.flow.send
        for write in cell.failures:
            message = f"{cell.injection.words} is {recorded_as(write)}, but {consequence(send)}"
            state, definite = open_state(code, write), definite_failures(code, send)
            help = f"record {state} here and settle it later; keep the failure for {definite}"
            yield finding("PAY101", write.site, message, help, trail_to(cell, write), call)
