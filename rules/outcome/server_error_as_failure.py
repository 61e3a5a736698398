"""PAY102: a 5xx reply reaches a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import classes_for, consequence, finding, open_state, recorded_as, trail_to
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(Fault.SERVER_ERROR):
        send = cell.flow.send
        for write in cell.failures:
            message = f"a 5xx reply is {recorded_as(write)}, but {consequence(send)}"
            split = " and ".join(classes_for(code, send, Fault.SERVER_ERROR)) or "a status of 500 or more"
            help = f"treat {split} as {open_state(code, write)}; only a refusal by the provider is a failure"
            yield finding("PAY102", write.site, message, help, trail_to(cell, write), call)
