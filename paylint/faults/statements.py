"""Simple statements, assignment and branching."""

import ast
from collections.abc import Callable as Action
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from paylint.faults.classes import annotated, error_classes, error_label
from paylint.faults.conditions import Split, branch, equal, split_on
from paylint.faults.effects import assigned
from paylint.faults.events import Kind, Pending
from paylint.faults.expressions import combine, element_of
from paylint.faults.machine import DeadEnd, Machine
from paylint.faults.names import library
from paylint.faults.state import State
from paylint.faults.values import (
    FAULT,
    NONE,
    OPEN,
    Arguments,
    Callable,
    ClassRef,
    Const,
    Either,
    Fresh,
    Seq,
    Table,
    Thing,
    Value,
    among,
    either,
    options,
    text_of,
    unknown,
)
from paylint.faults.verdicts import error_as_result, verdicts
from paylint.program.scopes import Class, dotted

_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        m.state.names[target.id] = value
    elif isinstance(target, (ast.Tuple, ast.List)):
        for index, part in enumerate(target.elts):
            m.assign(part, either(_part(m, option, index, len(target.elts)) for option in options(value)))
    elif isinstance(target, ast.Starred):
        m.assign(target.value, value)
    elif isinstance(target, (ast.Attribute, ast.Subscript)):
        owners = options(m.eval(target.value))
        key = Const(target.attr) if isinstance(target, ast.Attribute) else m.eval(target.slice)
        for owner in owners:
            if isinstance(owner, (Thing, Table, ClassRef)):
                ident = owner.cls if isinstance(owner, ClassRef) else owner.ident
                m.store(ident, {key.value if isinstance(key, Const) else OPEN: value})
        if m.effects and isinstance(key, Const) and isinstance(key.value, str):
            assigned(m, target, next((owner for owner in owners if isinstance(owner, Thing)), NONE), key.value, value)


def _part(m: Machine, value: Value, index: int, count: int) -> Value:
    if isinstance(value, Seq) and value.exact and len(value.items) == count:
        return value.items[index].tagged(value.origins)
    if isinstance(value, Thing):
        # The first of `row, created = ...` is the row.
        return value.changed(ident=(value.ident, index), cls=None if index else value.cls, truthy=None)
    return element_of(m, value) or unknown()


def _assign(m: Machine, node: ast.Assign) -> None:
    value = m.chosen(m.eval(node.value))
    name = getattr(node.targets[0], "id", "")
    if name.endswith("_url") and isinstance(value, (Thing, Either)) and not _is_address(text_of(value)):
        # `capture_url = link["href"]`: the variable is all that says what the address is for.
        value = Thing(name, (node, name), value.origins)
    for target in node.targets:
        m.assign(target, value)


def _is_address(text: str) -> bool:
    return "/" in text or "url" in text.lower()


def _annotated_assign(m: Machine, node: ast.AnnAssign) -> None:
    if node.value:
        value = m.chosen(m.eval(node.value))
        m.assign(
            node.target, annotated(m, m.frame.scope, node.annotation, value) if isinstance(value, Thing) else value
        )


def _augmented_assign(m: Machine, node: ast.AugAssign) -> None:
    step = m.eval(node.value)
    value = combine(m, node.op, m.eval(node.target), step, node)
    if isinstance(step, Const) and step.value == 1:
        value = value.tagged({Fresh(m.next_serial(), "counter", m.site(node), ast.unparse(node.target))})
    m.assign(node.target, value)


def _return(m: Machine, node: ast.Return) -> None:
    value = m.chosen(m.eval(node.value) if node.value else NONE)
    if m.state.faulted and m.frame.side < 2:
        value = either(with_verdict(m, node, option) for option in options(value))
        if m.frame.on_path and m.frame.depth > 0:
            m.note(node, f"{m.frame.scope.name}() returns {_described(m, node, value)}")
    raise m.leave("return", value)


def with_verdict(m: Machine, node: ast.Return | ast.Raise, value: Value) -> Value:
    """Remember where a failure was first made a result, in case it reaches the outermost caller."""
    verdict = verdicts(m, value)[0] or error_as_result(m, value)
    if not verdict or not verdict.outcome.is_failure:
        return value
    made = [found.event for found in among(value.origins, Pending) if found.event.kind is Kind.WRITE]
    details = {"outcome": verdict.outcome, "state": verdict.state, "spelling": verdict.spelling}
    event = made[0] if made else m.event(Kind.WRITE, node, returned=True, origins=value.origins, **details)
    is_result = isinstance(node, ast.Return) and not isinstance(value, Const) and "HTTP" not in verdict.spelling
    if m.frame.on_path and is_result:
        m.add(replace(event, kind=Kind.VERDICT))
    return value if made else value.tagged({Pending(event.serial, event)})


def _described(m: Machine, node: ast.Return, value: Value) -> str:
    verdict = verdicts(m, value)[0]
    if verdict:
        return verdict.spelling
    return value.spelling if isinstance(value, Const) else "the reply" if node.value else "None"


def _raise(m: Machine, node: ast.Raise) -> None:
    is_mere_check = m.frame.side and not (m.state.faulted or m.frame.tries or m.seeks_effects)
    if is_mere_check and not m.leads_to_target([node]):
        raise DeadEnd
    error = m.eval(node.exc) if node.exc else _being_handled(m)
    if isinstance(error, ClassRef) or (isinstance(error, Thing) and error.library and not error.path.endswith("()")):
        error = m.call(error, Arguments(), node)
    if node.cause and isinstance(error, Thing):
        m.store(error.ident, {"__cause__": m.eval(node.cause)})
    if m.state.faulted:
        if _is_incidental(m):
            raise DeadEnd
        if node.exc and (classes := error_classes(m, error)):
            m.note(node, f"raised {'again ' if m.frame.handling else ''}as {error_label(classes[0])}")
    state = m.state
    if any(guard.by_fault for guard in state.guards):
        # It stands for the fault from here on, so a test of it that cannot be decided is a doubt.
        error = error.tagged({FAULT})
    for option in options(error):
        if not isinstance(option, Const) or not isinstance(error, Either):
            m.state = state.copy()
            m.leave("raise", with_verdict(m, node, m.chosen(option)) if state.faulted else option)
    raise DeadEnd


def _being_handled(m: Machine) -> Value:
    return next((frame.handling for frame in m.frame.stack()[::-1] if frame.handling), NONE)


def _is_incidental(m: Machine) -> bool:
    """A check in a helper, such as that a transition is allowed, which has nothing to do with the fault."""
    if m.frame.on_path:
        return False
    own = [guard for guard in m.state.guards if guard.depth == m.frame.depth and guard.after_fault]
    return any(not guard.decided and not guard.doubtful for guard in own) and not any(guard.by_fault for guard in own)


def run_branches(m: Machine, known: int, branches: Sequence[tuple[State | None, Sequence[ast.stmt]]]) -> None:
    """Run each block from its state and join the ends. `known` is the number of guards before the tests."""
    leading = [(state, body) for state, body in branches if body and m.leads_to_target(body)]
    ends = [m.run_from(state, body) for state, body in leading or branches if leading or not _turns_back(m, body)]
    m.resume(ends)
    # After `if reply.ok: return`, the rest of the function is the other branch.
    if not any(body and isinstance(body[-1], _JUMPS) for _, body in branches):
        m.state.guards = m.state.guards[:known] + tuple(guard for guard in m.state.guards[known:] if not guard.decided)


def _turns_back(m: Machine, body: Sequence[ast.stmt]) -> bool:
    """Whether a block, on the way to the planned send, ends every path that enters it."""
    if m.target or not m.plan or not body:
        return False
    if isinstance(body[-1], ast.Raise):
        return not m.frame.tries
    return m.frame.on_path and isinstance(body[-1], ast.Return)


def _if(m: Machine, node: ast.If) -> None:
    known = len(m.state.guards)
    branches: list[tuple[State | None, Sequence[ast.stmt]]] = []
    while True:
        before = m.state.copy() if m.leads_to_target(node.body + node.orelse) else None
        yes, no = branch(m, node.test)
        if before:
            is_in_body = m.leads_to_target(node.body)
            if _is_switched_off(m, before, node.test, wanted=is_in_body):
                raise DeadEnd
            # The survey saw the call made, so any other test that now seems to rule it out is not believed.
            yes = yes or (before if is_in_body else None)
            no = no or (before if m.leads_to_target(node.orelse) else None)
        branches.append((yes, node.body))
        if no is None or len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
            break
        m.state, node = no, node.orelse[0]
        m.frame.statement = node
    run_branches(m, known, [*branches, (no, node.orelse)])


def _is_switched_off(m: Machine, state: State, test: ast.expr, wanted: bool) -> bool:
    """The test cannot come out as wanted, because of a flag that this caller plainly passes."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _is_switched_off(m, state, test.operand, not wanted)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == wanted:
        return any(_is_switched_off(m, state, each, wanted) for each in test.values)
    is_parameter = isinstance(test, ast.Name) and test.id in getattr(m.frame.scope, "parameters", ())
    flag = state.names.get(dotted(test)) if is_parameter else None
    return isinstance(flag, Const) and flag.value is (not wanted) and not flag.origins


def _match(m: Machine, node: ast.Match) -> None:
    known = len(m.state.guards)
    subject = m.eval(node.subject)
    branches: list[tuple[State | None, Sequence[ast.stmt]]] = []
    rest: State | None = m.state
    for case in node.cases:
        if rest is None:
            break
        m.state = rest
        yes, rest = _try_pattern(m, node.subject, subject, case.pattern)
        if yes and case.guard:
            m.state = yes
            yes, refused = branch(m, case.guard)
            rest = m.joined([rest, refused])
        branches.append((yes, case.body))
    run_branches(m, known, [*branches, (rest, [])])


def _try_pattern(m: Machine, node: ast.expr, subject: Value, pattern: ast.pattern) -> Split:
    for inner in ast.walk(pattern):
        if name := getattr(inner, "name", None):
            m.state.names[name] = subject if inner is pattern else unknown(subject.origins)
    verdicts_found = {_matches(m, option, pattern) for option in options(subject)}
    verdict = verdicts_found.pop() if len(verdicts_found) == 1 else None
    test = ast.copy_location(ast.Constant(None), pattern)
    return split_on(m, test, unknown(subject.origins) if verdict is None else Const(verdict, subject.origins))


def _matches(m: Machine, subject: Value, pattern: ast.pattern) -> bool | None:
    if isinstance(pattern, ast.MatchAs):
        return _matches(m, subject, pattern.pattern) if pattern.pattern else True
    if isinstance(pattern, (ast.MatchValue, ast.MatchSingleton)):
        wanted = m.eval(pattern.value) if isinstance(pattern, ast.MatchValue) else Const(pattern.value)
        return equal(m, subject, wanted)
    if isinstance(pattern, ast.MatchOr):
        found = [_matches(m, subject, each) for each in pattern.patterns]
        return True if True in found else None if None in found else False
    if isinstance(pattern, ast.MatchClass):
        test = m.call(library("builtins.isinstance"), Arguments([subject, m.eval(pattern.cls)]), pattern.cls)
        if not isinstance(test, Const) or not test.value:
            return False if isinstance(test, Const) else None
        fields = m.entries(subject)
        found = [
            _matches(m, fields.get(name) or unknown(), each)
            for name, each in zip(pattern.kwd_attrs, pattern.kwd_patterns, strict=True)
        ]
        return False if False in found else None if None in found else True
    return None


def _define(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    child = m.frame.scope.child(node)
    m.state.names[node.name] = ClassRef(child) if isinstance(child, Class) else Callable(child, closure=m.frame)


def _import(m: Machine, node: ast.Import | ast.ImportFrom) -> None:
    """Nothing yet: the name is looked up in the function's scope if it is used."""
    for alias in node.names:
        m.state.names.pop(alias.asname or alias.name.partition(".")[0], None)


def _assert(m: Machine, node: ast.Assert) -> None:
    yes, no = branch(m, node.test)
    if yes is None and no and no.faulted:
        m.state = no
        raise m.leave("raise", m.call(library("builtins.AssertionError"), Arguments(), node))
    m.resume([yes or no])


def _jump(m: Machine, node: ast.Break | ast.Continue) -> None:
    raise m.leave("break" if isinstance(node, ast.Break) else "continue")


def _expression(m: Machine, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        m.eval(node.value)


STATEMENTS: dict[type, Action[[Machine, Any], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated_assign,
    ast.AugAssign: _augmented_assign,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.If: _if,
    ast.Match: _match,
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.ClassDef: _define,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Assert: _assert,
    ast.Break: _jump,
    ast.Continue: _jump,
}
