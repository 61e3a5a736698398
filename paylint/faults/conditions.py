"""Tests: which way they go, and what each way tells about the values tested."""

import ast
import operator
from collections.abc import Callable as Action
from typing import Any

from paylint.faults.events import Body, Guard, Reply
from paylint.faults.machine import DeadEnd, Machine
from paylint.faults.replies import ANY_SUCCESS, body_field, body_is_truthy, reply_is_truthy
from paylint.faults.state import State
from paylint.faults.values import (
    CAUSED,
    CONFIG,
    FAULT,
    OPEN,
    Callable,
    ClassRef,
    Condition,
    Const,
    Either,
    Fresh,
    ModuleRef,
    Seq,
    Span,
    Stamp,
    Symbol,
    Table,
    Text,
    Thing,
    Value,
    among,
    number,
    options,
    unknown,
)
from paylint.knowledge.vocabulary import Outcome, Vocabulary, squash
from paylint.program.scopes import dotted

Split = tuple[State | None, State | None]
_ORDERINGS: dict[type, Action[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# A test with more operands than this is taken to go either way.
MAX_OPERANDS = 100
_NEGATIVE = (ast.NotEq, ast.IsNot, ast.NotIn)


def truth(m: Machine, value: Value) -> bool | None:
    if isinstance(value, Const):
        return None if CONFIG in value.origins else bool(value.value)
    if isinstance(value, Thing):
        return value.truthy
    if isinstance(value, Either):
        return _agreed([truth(m, option) for option in value.options])
    if isinstance(value, Table):
        slots = m.slots(value.ident)
        if len(slots) > 1 + (OPEN in slots):
            return True
        # Before the fault, the statements that fill it may have been passed over.
        return None if OPEN in slots or not m.state.faulted else False
    if isinstance(value, Seq):
        return bool(value.items) if value.exact else None
    if isinstance(value, Reply):
        return reply_is_truthy(value)
    if isinstance(value, Body):
        return body_is_truthy(value)
    if isinstance(value, Text):
        may_be_empty = value.pattern.startswith("{") and value.pattern.endswith("}")
        return None if may_be_empty and FAULT not in value.origins else True
    return True


def _agreed(verdicts: list[bool | None]) -> bool | None:
    return verdicts[0] if len(set(verdicts)) == 1 else None


def compare(m: Machine, node: ast.Compare) -> Value:
    left = m.eval(node.left)
    origins = left.origins
    verdicts, condition = [], None
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = m.eval(operand)
        origins |= right.origins
        verdict = _agreed([_decide(m, op, one, other) for one in options(left) for other in options(right)])
        verdicts.append(verdict if verdict is None else verdict != isinstance(op, _NEGATIVE))
        if verdict is None and m.effects:
            condition = condition or _condition(m, node, op, left, right)
        left = right
    if False in verdicts or None not in verdicts:
        return Const(False not in verdicts, origins - {CONFIG})
    return unknown(origins).changed(condition=condition)


def _decide(m: Machine, op: ast.cmpop, left: Value, right: Value) -> bool | None:
    """The verdict of the positive form of the operator."""
    _note_status(m, left, right)
    if type(op) in _ORDERINGS:
        one, other = number(left), number(right)
        return None if one is None or other is None else _ORDERINGS[type(op)](one, other)
    return _contains(m, right, left) if isinstance(op, (ast.In, ast.NotIn)) else equal(m, left, right)


def _note_status(m: Machine, *values: Value) -> None:
    if m.state.faulted and any(FAULT in value.origins and number(value) is not None for value in values):
        m.status_was_tested = True


def equal(m: Machine, left: Value, right: Value) -> bool | None:
    _note_status(m, left, right)
    if not isinstance(right, Const):
        left, right = right, left
    if not isinstance(right, Const):
        return left.cls is right.cls if isinstance(left, ClassRef) and isinstance(right, ClassRef) else None
    if isinstance(left, Const):
        return _constants_equal(left, right)
    if isinstance(left, Body):
        return _body_equals(m, left, right.value)
    if right.value is None:
        return None if isinstance(left, Thing) and not left.truthy else False
    if isinstance(left, Text):
        return False if FAULT in left.origins else None
    return False if isinstance(left, (Table, Seq, Reply, Callable, ClassRef, ModuleRef)) else None


def _constants_equal(left: Const, right: Const) -> bool | None:
    origins = left.origins | right.origins
    if CONFIG in origins and None in (number(left), number(right)):
        return None
    values = (left.value, right.value)
    if isinstance(left.value, Symbol) != isinstance(right.value, Symbol) and None not in values:
        return _state_name(left) == _state_name(right) or (False if CAUSED in origins else None)
    if ANY_SUCCESS not in (left.label, right.label):
        return left.value == right.value
    if all(value in (200, 201) for value in values):
        return True
    return None if 202 in values else False


def _body_equals(m: Machine, body: Body, other: object) -> bool | None:
    if (body.key == "status" and other is False) or (body.empty and other is None) or _names_the_fault(m, other):
        return True
    # An error body may well say "error", but it carries no particular code and never says "success".
    generic = isinstance(other, str) and squash(other) in ("error", "failed", "failure", "fail")
    return None if generic and not body.empty else False


def _names_the_fault(m: Machine, text: object) -> bool:
    """Whether a code or phrase is one that providers use for the injected 404 or 409."""
    kind = {404: "not_found_errors", 409: "duplicate_errors"}.get(m.injection.status or 0) if m.injection else None
    return kind is not None and isinstance(text, str) and m.vocabulary.has(kind, text)


def _state_name(value: Const) -> str:
    return squash(value.value.name if isinstance(value.value, Symbol) else str(value.value))


def _contains(m: Machine, container: Value, member: Value) -> bool | None:
    sought = member.value if isinstance(member, Const) else None
    if isinstance(container, Seq):
        verdicts = [equal(m, member, item) for item in container.items]
        if container.exact and True in verdicts:
            return True
        return False if container.exact and None not in verdicts else None
    if isinstance(container, Table):
        slots = m.slots(container.ident)
        if not isinstance(member, Const):
            return False if isinstance(member, Body) else None
        if sought in slots:
            return None if CONFIG in slots[sought].origins else True
        is_filled_elsewhere = container.ident in m.world.static and len(slots) == 1
        return None if OPEN in slots or is_filled_elsewhere else False
    if isinstance(container, Body):
        is_whole = not (container.empty or container.key)
        return is_whole and isinstance(sought, str) and body_field(container, sought) is not None
    if isinstance(container, (Const, Text)) and isinstance(sought, str):
        return _text_contains(m, container, sought)
    if isinstance(container, Thing) and container.path == "builtins.range()" and container.arguments:
        bounds, value = [number(each) for each in container.arguments.positional[:2]], number(member)
        if len(bounds) == 2 and bounds[0] is not None and bounds[1] is not None and value is not None:
            return bounds[0] <= value < bounds[1]
    return None


def _text_contains(m: Machine, text: Const | Text, sought: str) -> bool | None:
    if isinstance(text, Const):
        return sought in text.value if isinstance(text.value, str) and CONFIG not in text.origins else None
    if FAULT not in text.origins:
        return None
    if _names_the_fault(m, sought):
        return True
    return None if m.vocabulary.quotes("transport_phrases", sought) else False


def _condition(m: Machine, node: ast.Compare, op: ast.cmpop, left: Value, right: Value) -> Condition | None:
    if type(op) in _ORDERINGS:
        return age_condition(m, node, left, right, smaller=isinstance(op, (ast.Lt, ast.LtE)))
    subject = options(left)[-1]
    name = (
        dotted(node.left).rpartition(".")[2] if isinstance(node.left, ast.Attribute) else getattr(subject, "name", "")
    )
    states = states_in(right)
    if not states or not m.vocabulary.ends_with("state_fields", name):
        return None
    return Condition(name, "is not" if isinstance(op, _NEGATIVE) else "is", m.site(node), states)


def states_in(value: Value) -> tuple[Const, ...]:
    items = value.items if isinstance(value, Seq) else options(value)
    return tuple(item for item in items if isinstance(item, Const) and item.value is not None)


def age_condition(m: Machine, node: ast.expr, left: Value, right: Value, smaller: bool) -> Condition | None:
    """`created_at < cutoff`, `now - created_at > limit` and their mirror images."""
    if not among(left.origins, Stamp):
        left, right, smaller = right, left, not smaller
    stamps = sorted(stamp.name for stamp in among(left.origins, Stamp))
    clock_left, clock_right = (
        any(each.kind == "clock" for each in among(side.origins, Fresh)) for side in (left, right)
    )
    has_limit = among(right.origins, Span) or "cutoff" in getattr(right, "path", "")
    if not (stamps and (clock_left or clock_right or has_limit)):
        return None
    spans = [span.seconds for span in among(left.origins | right.origins, Span)]
    is_age = clock_left and not clock_right
    seconds = max(spans) if spans else number(right)
    return Condition(stamps[0], "older" if smaller != is_age else "newer", m.site(node), seconds=seconds)


def branch(m: Machine, node: ast.expr) -> Split:
    """The states in which a test is true and false. Either is None where it cannot be."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yes, no = branch(m, node.operand)
        return no, yes
    if isinstance(node, ast.BoolOp):
        if len(node.values) > MAX_OPERANDS:
            return split_on(m, node, unknown())
        return _short_circuit(m, node)
    name = _subject(node)
    tested = m.state.names.get(name)
    if isinstance(tested, Either) and not m.leads_to_target([node]):
        return _by_option(m, node, name, tested)
    return _simple(m, node)


def _subject(node: ast.expr) -> str:
    """The variable that a test is about."""
    if isinstance(node, ast.Compare):
        node = node.left
    if isinstance(node, ast.Call) and dotted(node) == "isinstance" and node.args:
        node = node.args[0]
    return dotted(node).partition(".")[0]


def _short_circuit(m: Machine, node: ast.BoolOp) -> Split:
    is_and = isinstance(node.op, ast.And)
    known = len(m.state.guards)
    going: State | None = m.state
    stopped: list[State] = []
    for operand in node.values:
        if going is None:
            break
        m.state = going
        yes, no = branch(m, operand)
        going, stop = (yes, no) if is_and else (no, yes)
        stopped.extend([stop] if stop else [])
    ended = m.joined(stopped)
    if ended and len(stopped) > 1:
        # No single operand accounts for this path, so one guard stands for them all.
        parts = [guard for state in stopped for guard in state.guards[known:]]
        doubtful = any(guard.doubtful for guard in parts) and going is not None
        origins = frozenset().union(*(guard.origins for guard in parts))
        condition = next((guard.condition for guard in parts if guard.condition), None) if is_and else None
        if FAULT in origins and not doubtful:
            origins = origins - {FAULT} | {CAUSED}
        whole = m.guard(node, origins, holds=not is_and, decided=going is None)
        ended.guards += (whole._replace(condition=condition),)
    return (going, ended) if is_and else (ended, going)


def _by_option(m: Machine, node: ast.expr, name: str, tested: Either) -> Split:
    start, splits = m.state, []
    for option in tested.options:
        m.state = start.copy()
        m.state.names[name] = option
        splits.append(_simple(m, node))
    yes, no = m.joined(split[0] for split in splits), m.joined(split[1] for split in splits)
    if yes and no:
        for state, holds in ((yes, True), (no, False)):
            if not any(guard.site.node is node and not guard.decided for guard in state.guards):
                state.guards += (m.guard(node, tested.origins - {FAULT}, holds=holds, decided=False),)
    return yes, no


def _simple(m: Machine, node: ast.expr) -> Split:
    try:
        value = m.eval(node)
    except DeadEnd:
        return None, None
    return split_on(m, node, value)


def split_on(m: Machine, node: ast.expr, value: Value) -> Split:
    verdict = truth(m, value)
    if verdict is not None:
        if m.state.faulted and (FAULT in value.origins or CAUSED in value.origins):
            m.state.guards += (m.guard(node, value.origins, holds=verdict),)
        return (m.state, None) if verdict else (None, m.state)
    condition = value.condition if isinstance(value, Thing) else None
    states = m.state, m.state.copy()
    for state, holds in zip(states, (True, False), strict=True):
        m.state = state
        said = condition if holds or not condition else condition.negated()
        state.guards += (Guard(m.site(node), holds, False, value.origins, m.frame.depth, state.faulted, said),)
        _refine(m, node, value, holds)
    return states


def _refine(m: Machine, node: ast.expr, value: Value, holds: bool) -> None:
    """Remember what a test showed, so that the same test goes the same way later."""
    if isinstance(node, ast.Compare):
        if not (isinstance(node.comparators[0], ast.Constant) and node.comparators[0].value is None):
            return
        holds = holds == isinstance(node.ops[0], _NEGATIVE)
        node = node.left
        if not isinstance(node.value if isinstance(node, ast.Attribute) else node, ast.Name):
            return
        value = m.eval(node)
    if isinstance(value, Thing):
        narrow(m, node, value.changed(truthy=holds))


def narrow(m: Machine, node: ast.expr, value: Value) -> None:
    """Give a variable or an attribute a more exact value, without it counting as a write."""
    if isinstance(node, ast.NamedExpr):
        node = node.target
    if isinstance(node, ast.Name):
        m.state.names[node.id] = value
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        owner = m.state.names.get(node.value.id)
        if isinstance(owner, Thing):
            m.store(owner.ident, {node.attr: value})


def outcome_of(vocabulary: Vocabulary, value: Const) -> Outcome | None:
    """What a constant says about a payment, by its name or else by its text."""
    name = value.label.rpartition(".")[2]
    found = vocabulary.outcome(name) if name else None
    return found or (vocabulary.outcome(value.value) if isinstance(value.value, str) else None)
