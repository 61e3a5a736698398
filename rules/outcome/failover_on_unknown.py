"""PAY108: after an ambiguous error the same payment goes another way."""

from collections.abc import Iterator

from paylint.analysis.advice import consequence, definite_failures, finding, open_state
from paylint.analysis.consequences import failovers
from paylint.faults.events import Note
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*AMBIGUOUS_FAULTS):
        for event in failovers(cell):
            assert event.send
            message = f"after {cell.injection.words} the payment is sent another way, but {consequence(cell.flow.send)}"
            help = f"fail over only on {definite_failures(code, cell.flow.send)}; otherwise record {open_state(code)}"
            trail = (*event.trail, Note(event.send.site, f"{event.send.description} is sent for the same payment"))
            yield finding("PAY108", event.site, message, help, trail, call)
