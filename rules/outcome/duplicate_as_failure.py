"""PAY110: "I have seen this key" is singled out, and taken for a failure or answered with a new key."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.advice import (
    finding,
    open_state,
    recorded_as,
    trail_to,
)
from paylint.analysis.tables import Cell, Flow
from paylint.faults.events import Event, Kind
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.project import Project

_SINGLES_OUT = re.compile(r"409|(?i:conflict|duplicate|idempoten\w*(?:error|exception))")


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, flow in code.money_flows():
        if not any(_SINGLES_OUT.search(function.source) for function in flow.functions):
            continue
        for cell in flow.cells(Fault.DUPLICATE):
            resent = [event for event in cell.resends if cell.new_in_key(event)]
            for event in [*cell.failures, *resent[:1]]:
                if _is_singled_out(flow, cell, event):
                    outcome = recorded_as(event) if event.kind is Kind.WRITE else "answered with a new key"
                    message = f"a duplicate-key reply is {outcome}, but the first attempt may have succeeded"
                    help = f"record {open_state(code, event)}, and look the first attempt up"
                    yield finding("PAY110", event.site, message, help, trail_to(cell, event), call)


def _is_singled_out(flow: Flow, cell: Cell, event: Event) -> bool:
    """A handler or test on the way names the duplicate, rather than taking it along with every other refusal."""
    named = [
        guard.site.node
        for each in [*cell.after(Kind.CATCH, Kind.WRITE, Kind.RESEND), event]
        for guard in each.guards
        if guard.by_fault and guard.holds != _is_negative(guard.site.node)
    ]
    tests = [getattr(node, "type", None) if isinstance(node, ast.ExceptHandler) else node for node in named]
    return any(test is not None and _SINGLES_OUT.search(ast.unparse(test)) for test in tests) or any(
        _SINGLES_OUT.search(note.message) for note in event.trail if note.message.startswith("raised")
    )


def _is_negative(test: ast.AST) -> bool:
    return isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq | ast.NotIn | ast.IsNot)
