"""PAY105: an ambiguous error is caught, and nothing comes of it."""

import ast
from collections.abc import Iterator

from paylint.analysis.advice import (
    consequence,
    finding,
    open_state,
)
from paylint.analysis.keys import lacks_key
from paylint.analysis.repeats import is_resolver, repeats
from paylint.analysis.tables import Flow
from paylint.faults.events import Kind
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.program.scopes import Site, statements_in
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*AMBIGUOUS_FAULTS):
        caught = cell.after(Kind.CATCH)
        if (
            caught
            and _only_logs(caught[-1].site)
            and cell.leaves_no_trace
            and not is_resolver(cell.flow)
            and not _is_replayed(cell.flow)
        ):
            handler = caught[-1].site
            site = (
                handler._replace(node=handler.node.body[0]) if isinstance(handler.node, ast.ExceptHandler) else handler
            )
            message = f"{cell.injection.words} is caught and nothing records it, but {consequence(cell.flow.send)}"
            help = f"save {open_state(code)} before the call or in this handler, so that something settles it later"
            yield finding("PAY105", site, message, help, caught[-1].trail, call)


def _only_logs(handler: Site) -> bool:
    """It sets no variable and returns no value, by which a caller could learn of the error."""
    if not isinstance(handler.node, ast.ExceptHandler):
        return True
    return not any(
        isinstance(each, ast.Assign)
        or (isinstance(each, ast.Return) and each.value and ast.unparse(each.value) != "None")
        for each in statements_in(handler.node.body)
    )


def _is_replayed(flow: Flow) -> bool:
    """A job takes the record up again under the same key."""
    return not lacks_key(flow.send) and any(each.by_schedule for each in repeats(flow))
