"""PAY103: move a dead handler above the one that shadows it."""

import libcst as cst

from paylint.findings import Finding
from paylint.fixes.document import Document, descendants


def reorder_handlers(document: Document, finding: Finding) -> cst.CSTNode | None:
    shadowing_lines = {step.place.line for step in finding.trace if step.place.path == finding.place.path}
    for statement in descendants(document.module, cst.Try):
        handlers = list(statement.handlers)
        lines = [document.line(handler) for handler in handlers]
        if finding.place.line not in lines:
            continue
        dead = lines.index(finding.place.line)
        shadowing = next((index for index in range(dead) if lines[index] in shadowing_lines), None)
        # The other classes of a tuple would change handlers too, and nothing says that they should.
        if shadowing is None or isinstance(handlers[dead].type, cst.Tuple):
            return None
        handlers.insert(shadowing, handlers.pop(dead))
        return document.module.deep_replace(statement, statement.with_changes(handlers=handlers))
    return None
