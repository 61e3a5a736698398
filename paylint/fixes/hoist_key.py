"""PAY301: make the key once, above its retry loop."""

import libcst as cst

from paylint.findings import Finding
from paylint.fixes.document import Document, callee, descendants
from paylint.fixes.retry_loops import PURE_CALLS, Loop, is_retry_loop, runs_on_every_turn, sends_the_same_request
from paylint.fixes.variables import bindings, mentions, names_in, targets

_KEY_MAKERS = frozenset({"uuid1", "uuid4", "token_hex", "token_urlsafe"})
_WRAPPERS = (
    *(cst.Call, cst.Arg, cst.Attribute, cst.BinaryOperation),
    *(cst.FormattedString, cst.FormattedStringExpression),
)


def hoist_key(document: Document, finding: Finding) -> cst.CSTNode | None:
    making = _making_of_key(document, finding)
    if making is None:
        return None
    loop = next((node for node in document.ancestors(making) if isinstance(node, Loop)), None)
    if loop is None or not runs_on_every_turn(document, loop, making) or not is_retry_loop(document, loop):
        return None
    line = next(node for node in document.ancestors(making) if isinstance(node, cst.SimpleStatementLine | cst.Module))
    if not isinstance(line, cst.SimpleStatementLine) or bindings(loop).keys() & names_in(making):
        return None

    scope = next(node for node in document.ancestors(loop) if isinstance(node, cst.FunctionDef | cst.Module))
    name = _sole_target(document, making, line, scope)
    if not sends_the_same_request(document, loop, making):
        return None
    if name:
        hoisted = line
        block = document.parent(line)
        assert isinstance(block, cst.IndentedBlock), "a line inside a loop is in a block"
        rest = [statement for statement in block.body if statement is not line]
        if not rest:
            return None
        body = loop.deep_replace(block, block.with_changes(body=rest))
    else:
        variable = cst.Name(_unused_name(scope))
        hoisted = cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(variable)], making)])
        body = loop.deep_replace(making, variable)  # type: ignore[arg-type]
    return _with_line_above(document, loop, hoisted, cst.ensure_type(body, type(loop)))


def _with_line_above(document: Document, old: Loop, line: cst.SimpleStatementLine, new: cst.CSTNode) -> cst.CSTNode:
    """The blank lines above the loop go above the new line; the loop's comments stay with the loop."""
    gap = next((index for index, empty in enumerate(old.leading_lines) if empty.comment), len(old.leading_lines))
    comments = [empty for empty in line.leading_lines if empty.comment]
    pair = [
        line.with_changes(leading_lines=[*old.leading_lines[:gap], *comments]),
        new.with_changes(leading_lines=old.leading_lines[gap:]),
    ]
    block = document.parent(old)
    assert isinstance(block, cst.IndentedBlock | cst.Module), "a loop is in a block"
    statements = [each for statement in block.body for each in (pair if statement is old else [statement])]
    return document.module.deep_replace(block, block.with_changes(body=statements))


def _making_of_key(document: Document, finding: Finding) -> cst.BaseExpression | None:
    """The whole of `str(uuid.uuid4())` or `f"pay-{uuid4().hex}"`, whichever part the finding is on."""
    expressions = document.starting_at(finding.place, cst.BaseExpression)  # type: ignore[type-abstract]
    for expression in expressions:
        makers = [call for call in descendants(expression, cst.Call) if callee(call) in _KEY_MAKERS]
        if len(makers) != 1:
            continue
        making: cst.BaseExpression = makers[0]
        for node in document.ancestors(making):
            if not isinstance(node, _WRAPPERS) or callee(node) in ("dict", "dumps"):
                break
            if any(call is not makers[0] and callee(call) not in PURE_CALLS for call in descendants(node, cst.Call)):
                break
            if isinstance(node, cst.BaseExpression):
                making = node
        # Outside its brackets, an expression over several lines would not parse.
        return None if "\n" in document.module.code_for_node(making) and not isinstance(making, cst.Call) else making
    return None


def _sole_target(
    document: Document, making: cst.CSTNode, line: cst.SimpleStatementLine, scope: cst.CSTNode
) -> str | None:
    """The variable of `key = <making>`, if that line can move whole: nothing else in the function sets it."""
    assignment = document.parent(making)
    if line.body[0] is not assignment or len(line.body) > 1:
        return None
    assigned = list(targets(assignment))
    if len(assigned) != 1 or not isinstance(assigned[0], cst.Name):
        return None
    name = assigned[0].value
    is_first = next(node for node in mentions(scope) if node.value == name) is assigned[0]
    return name if is_first and len(bindings(scope)[name]) == 1 else None


def _unused_name(scope: cst.CSTNode) -> str:
    taken = names_in(scope)
    name = "idempotency_key"
    while name in taken:
        name += "_"
    return name
