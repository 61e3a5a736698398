"""PAY306: a retry round a money call has no cap, or too high a one."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.requeues import requeued
from paylint.faults.events import Note
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    most = project.settings.max_retries
    for call, cell in project.code.cells(*AMBIGUOUS_FAULTS):
        for retry in filter(None, [*cell.retries, requeued(cell)]):
            if retry.attempts is not None and not 0 < retry.attempts <= most + 1:
                extent = f"more than {most} times" if retry.attempts else "without limit"
                message = f"{retry.mechanism} retries this {cell.flow.send.noun} {extent}"
                cap = retry.cap_example or "a limit of two or three retries"
                help = f"set {cap}, then leave the payment to a resolver"
                trail = (
                    *way_to(cell.flow),
                    Note(retry.site, f"{retry.mechanism} allows {retry.attempts or 'any number of'} attempts"),
                )
                yield finding("PAY306", call.site, message, help, trail, call)
