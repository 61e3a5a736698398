"""Whether a loop is seen to repeat one request. One key for two different payments would lose the second."""

import re

import libcst as cst
from libcst import matchers as m

from paylint.fixes.document import Document, callee, descendants
from paylint.fixes.variables import bindings, mentions, names_in, targets

Loop = cst.For | cst.While

# Calls whose result depends on their arguments alone.
PURE_CALLS = frozenset(
    {"str", "int", "float", "round", "dict", "Decimal", "dumps", "format", "encode", "upper", "lower"}
)
_DECLINE = re.compile(r"card|declin|insufficient|reject|refus(?!ederror)|402", re.IGNORECASE)
_LEAVES = m.Return() | m.Break() | m.Raise()
_CONDITIONAL = (cst.ExceptHandler, cst.Else, cst.Finally, cst.Lambda, cst.BaseComp, cst.IfExp, cst.BooleanOperation)
_LOGGING = frozenset({"debug", "info", "warning", "error", "exception", "print"})


def is_retry_loop(document: Document, loop: Loop) -> bool:
    """It ends at the first success, and a decline, which deserves a new key, does not go round again."""
    for handler in descendants(loop.body, cst.ExceptHandler):
        names_decline = handler.type and _DECLINE.search(document.module.code_for_node(handler.type))
        if names_decline and not _ends_by_leaving(handler.body):
            return False
    for branch in descendants(loop.body, cst.If):
        if _DECLINE.search(document.module.code_for_node(branch.test)) and not _ends_by_leaving(branch.body):
            return False
    if isinstance(loop, cst.For) and callee(loop.iter) not in ("range", "count"):
        return callee(loop.iter) in ("Retrying", "AsyncRetrying", "retry_context")
    return any(
        not any(isinstance(node, cst.ExceptHandler | cst.For | cst.While) for node in document.ancestors(leave, loop))
        for leave in m.findall(loop.body, m.Return() | m.Break())
    )


def _ends_by_leaving(suite: cst.BaseSuite) -> bool:
    last = suite.body[-1]
    return m.matches(last.body[-1] if isinstance(last, cst.SimpleStatementLine) else last, _LEAVES)


def sends_the_same_request(document: Document, loop: Loop, making: cst.CSTNode) -> bool:
    """Whether the key reaches a call, and all that travels with it is the same on every turn."""
    senders = _calls_given_the_key(document, loop, making)
    set_by = bindings(loop)
    harmless = {*senders, *descendants(making, cst.Call)}
    # An object may change when one of its methods is called: `order.next_instalment()`, `payload.update(...)`.
    touched = {
        name
        for call in descendants(loop.body, cst.Call)
        if isinstance(call.func, cst.Attribute) and call not in harmless and callee(call) not in _LOGGING | PURE_CALLS
        for name in names_in(call.func)
    }

    def is_steady(expression: cst.CSTNode, behind: frozenset[cst.CSTNode]) -> bool:
        if any(call not in harmless and callee(call) not in PURE_CALLS for call in descendants(expression, cst.Call)):
            return False
        names = names_in(expression)
        return names.isdisjoint(touched) and all(
            isinstance(binding, cst.Assign | cst.AnnAssign)
            and binding.value is not None
            # Made from itself, as in `n = n + 1`, or set on some turns only.
            and binding not in behind
            and runs_on_every_turn(document, loop, binding)
            and document.line(binding) < document.line(expression)
            and is_steady(binding.value, behind | {binding})
            for name in names
            for binding in set_by.get(name, ())
        )

    return len(senders) == 1 and is_steady(senders[0], frozenset())


def runs_on_every_turn(document: Document, loop: Loop, node: cst.CSTNode) -> bool:
    around = list(document.ancestors(node, loop))
    return loop.body in around and not any(
        isinstance(each, _CONDITIONAL)
        or (isinstance(each, cst.BaseCompoundStatement) and not isinstance(each, cst.Try | cst.With))
        for each in around
    )


def _calls_given_the_key(document: Document, loop: Loop, making: cst.CSTNode) -> list[cst.Call]:
    """Directly, or through variables such as `headers`."""
    senders: dict[cst.Call, None] = {}
    carriers: set[str] = set()
    pending = [making]
    while pending:
        around = list(document.ancestors(pending.pop(), loop))
        call = next((node for node in around if isinstance(node, cst.Call) and callee(node) not in PURE_CALLS), None)
        if call is None:
            names = {name for node in around for target in targets(node) for name in names_in(target)} - carriers
            carriers |= names
            pending += [node for node in mentions(loop.body) if node.value in names]
        elif callee(call) not in _LOGGING:
            senders[call] = None
    return list(senders)
