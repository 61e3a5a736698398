"""PAY105: an ambiguous error is caught, and nothing comes of it."""

import ast
from collections.abc import Iterator

from paylint.analysis.advice import consequence, finding, open_state
from paylint.analysis.code import Code
from paylint.analysis.consequences import leaves_no_trace
from paylint.analysis.keys import lacks_key
from paylint.analysis.repeats import is_resolver, repeats, selected_outcomes
from paylint.analysis.tables import Flow
from paylint.faults.events import Kind
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.program.scopes import Site, statements_in
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell in code.cells(*AMBIGUOUS_FAULTS):
        for caught in cell.after(Kind.CATCH)[-1:]:
            if _only_logs(code, caught.site) and leaves_no_trace(cell) and not _is_taken_up_again(cell.flow):
                handler = caught.site.node
                site = caught.site._replace(node=handler.body[0] if isinstance(handler, ast.ExceptHandler) else handler)
                message = f"{cell.injection.words} is caught and nothing records it, but {consequence(cell.flow.send)}"
                help = f"save {open_state(code)} before the call or in this handler, so that something settles it later"
                yield finding("PAY105", site, message, help, caught.trail, call)


def _only_logs(code: Code, handler: Site) -> bool:
    """It sets no variable, returns no value and shows no message, by which anyone could learn of the error."""
    for statement in statements_in(handler.node.body) if isinstance(handler.node, ast.ExceptHandler) else ():
        returns_value = isinstance(statement, ast.Return) and ast.unparse(statement) not in ("return", "return None")
        called = handler.scope.module.spelt_out(getattr(statement, "value", None))
        tells = code.vocabulary.any_part_ends_with("message_calls", called)
        if returns_value or tells or isinstance(statement, ast.Assign):
            return False
    return True


def _is_taken_up_again(flow: Flow) -> bool:
    """The record was found in an open state and stays in it, or a job will replay it under the same key."""
    is_named_resolver = flow.world.knowledge.vocabulary.has("resolver_words", flow.entry.module.name)
    if (
        is_named_resolver
        or is_resolver(flow)
        or any(outcome and outcome.is_open for outcome in selected_outcomes(flow))
    ):
        return True
    return not lacks_key(flow.send) and any(each.by_schedule for each in repeats(flow))
