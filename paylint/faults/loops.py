"""Loops. Most run once on paper; one round the faulted call runs as it really would."""

import ast
from collections.abc import Iterator

from paylint.faults.conditions import branch, narrow
from paylint.faults.events import Kind, Retry
from paylint.faults.expressions import element_of
from paylint.faults.machine import Machine
from paylint.faults.retries import Policy, retry_policy, with_retries
from paylint.faults.state import State
from paylint.faults.values import (
    ASSUMED,
    FAULT,
    NONE,
    STORED,
    Callable,
    Const,
    Fresh,
    Seq,
    Thing,
    Value,
    among,
    number,
    options,
    unknown,
)
from paylint.program.scopes import contains, dotted, statements_in

# Rounds run one by one, before a loop skips to its last.
MAX_ROUNDS = 8
# After this many steps a loop ends with its second round.
LONG_RUN = 1_500
_ASSUMED_LIMIT = Const(2, frozenset({ASSUMED}))
_COUNTERS = ("builtins.range()", "itertools.count()")
Loop = ast.For | ast.AsyncFor | ast.While


def _round(m: Machine, node: Loop, state: State | None, broke: list[State | None]) -> State | None:
    """One pass through the body, giving the state in which the next would start."""
    start = len(m.exits)
    guards = state.guards if state else ()
    end = m.run_from(state, node.body)
    broke.extend(exit.state for exit in m.take_exits(start, "break"))
    following = m.joined([end, *(exit.state for exit in m.take_exits(start, "continue"))])
    if following:
        following.guards = guards + tuple(guard for guard in following.guards[len(guards) :] if not guard.decided)
    return following


def _finish(m: Machine, node: Loop, ended: list[State | None], broke: list[State | None]) -> None:
    m.resume([m.run_from(m.joined(ended), node.orelse), *broke])


def _forget_counters(m: Machine, node: Loop) -> None:
    for statement in statements_in(node.body):
        name = dotted(statement.target) if isinstance(statement, ast.AugAssign) else ""
        if number(old := m.state.names.get(name, NONE)) is not None:
            m.state.names[name] = unknown(old.origins)


def _assume_limits(m: Machine, node: ast.expr) -> None:
    """Give an unknown retry limit a value, so that tests of "is this the last attempt?" agree with the loop."""
    if isinstance(node, (ast.Name, ast.Attribute)):
        value = m.eval(node)
        if number(value) is None and any(isinstance(option, Thing) for option in options(value)):
            narrow(m, node, _ASSUMED_LIMIT)
    elif isinstance(node, ast.BinOp):
        _assume_limits(m, node.left)
        _assume_limits(m, node.right)


def _record_retry(m: Machine, node: Loop, attempts: int | None, states: list[State | None], start: int) -> None:
    retry = Retry(m.site(node), "the loop", attempts, "a limit of two or three retries")
    event = m.event(Kind.RETRY, node, retry=retry)
    m.log.append(event)
    for state in filter(None, [*states, *(exit.state for exit in m.exits[start:])]):
        state.events += (event,)


def run_for(m: Machine, node: ast.For | ast.AsyncFor) -> None:
    repeats = _is_round_target(m, node)
    if repeats and isinstance(node.iter, ast.Call) and dotted(node.iter) == "range":
        for bound in node.iter.args:
            _assume_limits(m, bound)
    iterable = m.eval(node.iter)
    if isinstance(iterable, Thing) and (policy := retry_policy(m, iterable, m.site(node))):
        _for_attempts(m, node, policy)
    elif repeats and (rounds := _rounds(m, node, iterable)):
        _for_each(m, node, *rounds)
    elif isinstance(iterable, Seq) and iterable.exact and 0 < len(iterable.items) <= 4 and m.frame.side < 2:
        marked = [item.tagged(frozenset({Fresh(m.next_serial(), "item", m.site(node), "")})) for item in iterable.items]
        _for_each(m, node, marked, None)
    else:
        _for_any(m, node, iterable)


def _is_round_target(m: Machine, node: Loop) -> bool:
    """Whether the loop holds the call that gets the fault, be that still to come or already made."""
    if m.leads_to_target(node.body):
        return True
    if not (m.plan and m.target and m.frame.on_path):
        return False
    return any(link.site.scope is m.frame.scope and contains(node, link.site.node) for link in m.plan.path)


def _rounds(m: Machine, node: ast.For | ast.AsyncFor, iterable: Value) -> tuple[list[Value], int | None] | None:
    """The values of a loop over attempts or over providers, and how many there are; None for a loop over payments."""
    site, variable = m.site(node), ast.unparse(node.target)
    # Of a row of many fields, one may well be the payment's card or route.
    is_row = isinstance(node.target, ast.Tuple) and len(node.target.elts) > 2
    names = dotted(node.iter) if is_row else f"{dotted(node.iter)} {variable}"
    items = list(iterable.items[:MAX_ROUNDS]) if isinstance(iterable, Seq) and iterable.exact else []
    counts = _counts(iterable)
    if counts and dotted(node.iter) == "reversed":
        counts[0].reverse()
    if counts is None and _runs_over_attempts(m, node, iterable, items):
        counts = items or [unknown(), unknown()], len(items) or None
    if counts:
        return [
            each.tagged(frozenset({Fresh(m.next_serial(), "counter", site, variable)})) for each in counts[0]
        ], counts[1]
    if m.vocabulary.has("alternative_words", names) or (items and all(isinstance(item, Callable) for item in items)):
        sample = element_of(m, iterable) or unknown()
        items = items if len(items) > 1 else [sample, sample]
        return [item.tagged(frozenset({Fresh(m.next_serial(), "provider", site, names)})) for item in items[:2]], None
    return None


def _runs_over_attempts(m: Machine, node: ast.For | ast.AsyncFor, iterable: Value, items: list[Value]) -> bool:
    variable = ast.unparse(node.target)
    if items and None not in map(number, items):
        return True
    # `for payment in due_for_retry` takes each payment once.
    is_record = any(m.vocabulary.ends_with(kind, variable) for kind in ("payment_records", "payable_records"))
    is_named = m.vocabulary.has("attempt_words", f"{dotted(node.iter)} {variable}")
    return is_named and not is_record and STORED not in iterable.origins


def _counts(iterable: Value) -> tuple[list[Value], int | None] | None:
    """The numbers of a `range` or a `count` that are run, and how many it has: 0 for no end."""
    if not (isinstance(iterable, Thing) and iterable.path in _COUNTERS and iterable.arguments):
        return None
    bounds = [number(bound) for bound in iterable.arguments.positional]
    if iterable.name == "count":
        first = int(bounds[0] or 0) if bounds else 0
        return [*(Const(first + index) for index in range(MAX_ROUNDS)), unknown()], 0
    if None in bounds or not bounds or 0 in bounds[2:]:
        return [unknown(), unknown()], None
    every = range(*(int(bound or 0) for bound in bounds[:3]))
    picked = every if len(every) <= MAX_ROUNDS else [*every[:2], every[-1]]
    values: list[Value] = [Const(index) for index in picked]
    return values or [unknown()], None if ASSUMED in iterable.origins else len(every)


def _for_each(m: Machine, node: ast.For | ast.AsyncFor, items: list[Value], attempts: int | None) -> None:
    start, resends = len(m.exits), m.resends
    state: State | None = m.state
    broke: list[State | None] = []
    rounds = 0
    for item in items:
        if state is None:
            break
        m.state = state
        m.assign(node.target, item)
        rounds += 1
        before, guards = m.resends, state.guards
        if any(each.kind == "provider" for each in among(item.origins, Fresh)):
            # A send in this round is for this alternative, even if it is not told so.
            state.guards += (m.guard(node.iter, frozenset(among(item.origins, Fresh))),)
        if state := _round(m, node, state, broke):
            state.guards = guards + tuple(guard for guard in state.guards[len(guards) :] if not guard.decided)
        if rounds > 1 and ((m.resends == before and m.target) or m.steps > LONG_RUN):
            break
    if rounds > 1 and m.resends > resends:
        has_way_out = state is None or bool(broke or m.exits[start:])
        if rounds < len(items):
            attempts = None if attempts is None else rounds
        elif attempts == 0 and has_way_out:
            attempts = None
        _record_retry(m, node, attempts, [state, *broke], start)
    _finish(m, node, [state], broke)


def _for_any(m: Machine, node: ast.For | ast.AsyncFor, iterable: Value) -> None:
    element = element_of(m, iterable) or (unknown() if m.leads_to_target(node.body) or not m.state.faulted else None)
    _forget_counters(m, node)
    skipped = m.state.copy()
    broke: list[State | None] = []
    end = None
    if element is None:
        skipped.guards += (m.guard(node.iter, iterable.origins, holds=False),)
    else:
        m.state.guards += (m.guard(node.iter, iterable.origins - {FAULT}, decided=False),)
        m.assign(node.target, element)
        end = _round(m, node, m.state, broke)
    _finish(m, node, [end, skipped], broke)


def _for_attempts(m: Machine, node: ast.For | ast.AsyncFor, policy: Policy) -> None:
    """`for attempt in Retrying(...): with attempt: ...`"""
    broke: list[State | None] = []

    def attempt() -> Value:
        m.assign(node.target, unknown(frozenset({Fresh(m.next_serial(), "counter", m.site(node), "the attempt")})))
        m.resume([_round(m, node, m.state, broke), *broke])
        return NONE

    with_retries(m, policy, attempt, node)


def run_while(m: Machine, node: ast.While) -> None:
    broke: list[State | None] = []
    ended: list[State | None] = []
    if _is_round_target(m, node):
        _while_retrying(m, node, ended, broke)
    else:
        _forget_counters(m, node)
        yes, no = branch(m, node.test)
        end = _round(m, node, yes, broke)
        ended += [no, None if isinstance(node.test, ast.Constant) else end]
    _finish(m, node, ended, broke)


def _limits_in(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(test):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            yield node.left, node.comparators[0]


def _while_retrying(m: Machine, node: ast.While, ended: list[State | None], broke: list[State | None]) -> None:
    start, resends = len(m.exits), m.resends
    assumed = False
    for counter, limit in _limits_in(node.test):
        if isinstance(counter, ast.Name) and number(m.eval(counter)) is not None:
            _assume_limits(m, limit)
            assumed = assumed or ASSUMED in m.eval(limit).origins
    state: State | None = m.state
    rounds, attempts = 0, None
    while state and rounds <= MAX_ROUNDS:
        m.state = state
        if rounds == MAX_ROUNDS:
            _forget_counters(m, node)
        before = m.resends
        yes, no = branch(m, node.test)
        ended.append(no)
        state = _round(m, node, yes, broke)
        rounds += yes is not None
        can_end = any(each and each.faulted for each in (*ended, *broke, *(exit.state for exit in m.exits[start:])))
        if state is None:
            attempts = None if assumed else rounds
        elif rounds > 1 and (can_end or m.resends == before or m.steps > LONG_RUN):
            attempts = MAX_ROUNDS + 1 if rounds > MAX_ROUNDS and not assumed else None
            ended.append(None if isinstance(node.test, ast.Constant) else state)
            break
    else:
        attempts = 0 if state else attempts
    if rounds > 1 and m.resends > resends:
        _record_retry(m, node, attempts, [*ended, *broke], start)
