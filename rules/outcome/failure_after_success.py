"""PAY109: work after a successful money call can raise into a failure write."""

import re
from collections.abc import Iterator
from itertools import chain

from paylint.analysis.advice import finding, recorded_as, trail_to
from paylint.analysis.code import Code
from paylint.analysis.sweeps import MAY_FAIL
from paylint.faults.events import Event
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.program.scopes import Site
from paylint.project import Project

_ANSWERS = re.compile(r"False|error_response|\b4(?:00|02|22)\b|[Uu]nable to|[Cc]ould not")
_PLAIN_CALL = re.compile(r"^\s*(?:await )?(?:self\.)?(\w+)\(", re.MULTILINE)


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, flow in code.money_flows():
        may_be_caught = any(_catches_others(code, site) for site in flow.send.tries)
        for cell in flow.cells(Fault.LATER_ERROR) if may_be_caught else ():
            for write in cell.failures:
                if _follows_later_error(write):
                    message = f"an error in work that follows a successful {flow.send.noun} is {recorded_as(write)}"
                    help = "save the success first, and move the later work out of this `try`"
                    yield finding("PAY109", write.site, message, help, trail_to(cell, write), call)


def _follows_later_error(write: Event) -> bool:
    is_handled = write.after_fault and bool(write.handlers) and any(guard.by_fault for guard in write.guards)
    # With no trail, nothing was seen to raise.
    return is_handled and bool(write.trail)


def _catches_others(code: Code, site: Site) -> bool:
    """A `try` with a handler that may record a failure, itself or by a function that it calls."""
    lines = site.scope.module.lines
    bodies = ["\n".join(lines[each.lineno : each.end_lineno]) for each in getattr(site.node, "handlers", ())]
    called = (name for body in bodies for name in _PLAIN_CALL.findall(body))
    helpers = (function.source for name in called for function in code.program.functions_named(name))
    return any(MAY_FAIL.search(text) or _ANSWERS.search(text) for text in chain(bodies, helpers))
