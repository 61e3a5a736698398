"""The interpreter, put together from its parts, and the two ways to run it."""

import ast
from collections.abc import Callable as Action
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paylint.faults import calls, statements
from paylint.faults.attributes import instance_of
from paylint.faults.contexts import run_with
from paylint.faults.events import Event, Send
from paylint.faults.expressions import EXPRESSIONS
from paylint.faults.handlers import run_try
from paylint.faults.loops import run_for, run_while
from paylint.faults.machine import MAX_STEPS, ArgumentsMatter, DeadEnd, Injection, Machine, Plan, TooLong, World
from paylint.faults.state import Exit
from paylint.faults.values import PARAMETER, Arguments, Callable, ClassRef, Value, unknown
from paylint.program.scopes import Function, Located, Scope

_EXPRESSIONS: dict[type, Action[[Machine, Any], Value]] = {**EXPRESSIONS, ast.Call: calls.evaluate_call}
_STATEMENTS: dict[type, Action[[Machine, Any], None]] = {
    **statements.STATEMENTS,
    ast.Try: run_try,
    getattr(ast, "TryStar", ast.Try): run_try,
    ast.With: run_with,
    ast.AsyncWith: run_with,
    ast.For: run_for,
    ast.AsyncFor: run_for,
    ast.While: run_while,
}
# Each new plan looks at this many earlier ones from its entry point, so that the work does not grow with their square.
_PLANS_COMPARED = 20


class Interpreter(Machine):
    def eval(self, node: ast.expr) -> Value:
        evaluate = _EXPRESSIONS.get(type(node))
        return evaluate(self, node) if evaluate else unknown()

    def execute(self, body: Sequence[ast.stmt]) -> None:
        frame = self.frame
        before_fault = self.plan if frame.on_path and not self.target else None
        rehearsing = before_fault if before_fault and frame.depth >= before_fault.rehearsed else None
        saved = before_fault.snapshots.get((frame.depth, body[0])) if before_fault and body else None
        if saved and not rehearsing:
            self.restore(saved[1])
            body = body[body.index(saved[0]) :]
        kept = frame.relevant.kept if frame.relevant and not frame.on_path else None
        for statement in body:
            if kept is not None and statement not in kept:
                continue
            self.steps += 1
            if self.steps > MAX_STEPS:
                raise TooLong
            if rehearsing and self.leads_to_target([statement]):
                rehearsing.snapshots[frame.depth, body[0]] = (statement, self.snapshot())
            frame.statement = statement
            run = _STATEMENTS.get(type(statement))
            if run and before_fault and not self.target and self._precedes_target(statement, body):
                self._pass_through(run, statement)
            elif run:
                run(self, statement)

    def _precedes_target(self, statement: ast.stmt, body: Sequence[ast.stmt]) -> bool:
        return not self.leads_to_target([statement]) and self.leads_to_target(body)

    def _pass_through(self, run: Action[[Machine, Any], None], statement: ast.stmt) -> None:
        """The send is known to be made, so a check before it that seems always to fail has been misread."""
        before = self.state.copy()
        try:
            run(self, statement)
        except DeadEnd:
            self.state = before

    def assign(self, target: ast.expr, value: Value) -> None:
        statements.assign(self, target, value)

    def call(self, callee: Value, arguments: Arguments, node: Located) -> Value:
        return calls.call(self, callee, arguments, node)

    def aside(self, scope: Scope, work: Action[[Machine], Value]) -> Value:
        side = Interpreter(self.world, scope, effects=False)
        side.frame.side, side.side_limit = 1, 300
        try:
            value = work(side)
        except (DeadEnd, TooLong):
            return unknown()
        self.world.static.update(side.state.heap)
        return value


@dataclass
class Run:
    """One run of a function from its start."""

    machine: Machine
    # The returns and raises that end it.
    endings: list[Exit]
    # False where a bound was hit first.
    finished: bool

    @property
    def log(self) -> list[Event]:
        return self.machine.log

    @property
    def target(self) -> Send | None:
        return self.machine.target


def survey(world: World, function: Function, effects: bool = True, given: dict[str, Value] | None = None) -> Run:
    """Every path through a function, with no fault. `given` holds values for some of its parameters."""
    if not effects and function not in world.beyond_a_glance:
        # Most functions only call what is already known, and a glance is enough to see it.
        glance = Interpreter(world, function, effects=False)
        glance.is_glance = True
        try:
            return run_from_start(glance, function, given or {})
        except ArgumentsMatter:
            world.beyond_a_glance.add(function)
    return run_from_start(Interpreter(world, function, effects=effects), function, given or {})


def inject(world: World, function: Function, plan: Plan, injection: Injection) -> Run:
    """The paths through a function on which the planned send meets a fault."""
    is_first = plan.rehearsed < len(plan.path)
    earlier = world.plans.setdefault(plan.path[0], [])
    if is_first:
        plan.take_over(earlier[-_PLANS_COMPARED:])
    run = run_from_start(Interpreter(world, function, plan, injection), function, {})
    plan.rehearsed = len(plan.path)
    if is_first and run.target:
        earlier.append(plan)
    return run


def run_from_start(m: Machine, function: Function, given: dict[str, Value], rest: str = PARAMETER) -> Run:
    """`rest` is the origin of the arguments that are not given."""
    receiver: Value | None = None
    if function.owner and "staticmethod" not in function.decorator_names:
        receiver = (
            ClassRef(function.owner) if "classmethod" in function.decorator_names else instance_of(function.owner)
        )
    arguments = Arguments(keywords=given, rest=unknown(frozenset({rest})))
    try:
        value = m.call(Callable(function, receiver, carries=True), arguments, function.node)
        m.leave("return", value)
    except DeadEnd:
        pass
    except (TooLong, RecursionError):
        return Run(m, [], finished=False)
    return Run(m, m.take_exits(0, "return", "raise"), finished=True)
