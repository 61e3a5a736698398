"""PAY109: work after a successful money call can raise into a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, recorded_as, trail_to
from paylint.analysis.sweeps import MAY_FAIL
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.program.scopes import Site
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        for cell in flow.cells(Fault.LATER_ERROR) if any(map(_catches_others, flow.send.tries)) else ():
            for write in cell.failures:
                if write.after_fault and write.handlers and any(guard.by_fault for guard in write.guards):
                    message = f"an error in work that follows a successful {flow.send.noun} is {recorded_as(write)}"
                    help = "save the success first, and move the later work out of this `try`"
                    yield finding("PAY109", write.site, message, help, trail_to(cell, write), call)


def _catches_others(site: Site) -> bool:
    """A `try` with a handler that may record a failure."""
    lines = site.scope.module.lines
    handlers = [lines[each.lineno - 1 : each.end_lineno] for each in getattr(site.node, "handlers", ())]
    return any(MAY_FAIL.search("\n".join(handler[1:])) or "False" in "".join(handler) for handler in handlers)
