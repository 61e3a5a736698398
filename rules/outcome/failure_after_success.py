"""PAY109: work after a successful money call can raise into a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, recorded_as, trail_to
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        for cell in flow.cells(Fault.LATER_ERROR) if flow.send.tries else ():
            for write in cell.failures:
                if write.after_fault and write.handlers and any(guard.by_fault for guard in write.guards):
                    message = f"an error in work that follows a successful {flow.send.operation} is {recorded_as(write)}"
                    help = "save the success first, and move the later work out of this `try` or give it a handler of its own"
                    yield finding("PAY109", write.site, message, help, trail_to(cell, write), call)
