"""`with` statements: transactions, deadlines, suppression, and the project's own context managers."""

import ast
from collections.abc import Callable as Action
from dataclasses import dataclass

from paylint.faults.attributes import attribute
from paylint.faults.classes import defining_class, is_instance
from paylint.faults.conditions import truth
from paylint.faults.events import Kind
from paylint.faults.frames import Suspended, invoke
from paylint.faults.handlers import merged
from paylint.faults.machine import DeadEnd, Machine
from paylint.faults.names import library
from paylint.faults.replies import new_error
from paylint.faults.state import Exit, State
from paylint.faults.values import CAUSED, NONE, Arguments, Seq, Thing, Value, options, unknown
from paylint.program.scopes import Located, dotted

Work = Action[[], Value]


@dataclass
class _Block:
    """The rest of a `with` statement: its later items, then its body."""

    m: Machine
    node: ast.With | ast.AsyncWith
    index: int

    def __call__(self, bound: Value) -> Value:
        if target := self.node.items[self.index].optional_vars:
            self.m.assign(target, bound)
        run_with(self.m, self.node, self.index + 1)
        return NONE


def run_with(m: Machine, node: ast.With | ast.AsyncWith, index: int = 0) -> None:
    if index == len(node.items):
        m.execute(node.body)
        return
    expression, block = node.items[index].context_expr, _Block(m, node, index)
    manager = options(m.eval(expression))[0]
    name = manager.name if isinstance(manager, Thing) and manager.library else dotted(expression).rpartition(".")[2]
    arguments = manager.arguments if isinstance(manager, Thing) and manager.arguments else Arguments()
    if isinstance(manager, Suspended):
        _in_generator(m, expression, manager, block)
    elif isinstance(manager, Thing) and manager.cls and _protocol(m, manager, "exit"):
        _in_object(m, expression, manager, block)
    elif m.vocabulary.is_one("transaction_scopes", name):
        in_transaction(m, expression, lambda: block(manager))
    elif m.vocabulary.is_one("deadline_scopes", name) and arguments.values():
        under_deadline(m, expression, arguments.values()[0], lambda: block(manager))
    elif name == "suppress":
        named = Seq(tuple(arguments.positional))
        catching(m, lambda: block(NONE), lambda error: is_instance(m, error, named) and _suppressed(m, expression))
    else:
        block(manager)


def _suppressed(m: Machine, node: Located) -> bool:
    if m.state.faulted:
        m.note(node, "the error is suppressed")
        m.record(Kind.CATCH, node, subject="suppress").site = m.site(node)
    return True


def catching(m: Machine, work: Work, on_error: Action[[Value], bool]) -> Value:
    """Do some work. `on_error` sees each exception in its own state, and returns whether it ends there."""
    start = len(m.exits)
    ends: list[State | None] = []
    value: Value = NONE
    try:
        value = work()
        ends.append(m.state)
    except DeadEnd:
        pass
    for exit in merged(m, m.take_exits(start, "raise")):
        m.state = exit.state
        try:
            if on_error(exit.value):
                ends.append(m.state)
            else:
                m.leave("raise", exit.value)
        except DeadEnd:
            pass
    m.resume(ends)
    return value


def in_transaction(m: Machine, node: Located, work: Work) -> Value:
    frame = m.frame

    def roll_back(_: Value) -> bool:
        m.record(Kind.ROLLBACK, node)
        return False

    frame.transactions += 1
    start = len(m.exits)
    try:
        value = catching(m, work, roll_back)
    finally:
        frame.transactions -= 1
        if m.effects:
            _commit_on_jumps(m, node, m.exits[start:])
    m.record(Kind.COMMIT, node)
    return value


def _commit_on_jumps(m: Machine, node: Located, exits: list[Exit]) -> None:
    going = m.state
    for exit in exits:
        if exit.kind != "raise":
            m.state = exit.state
            m.record(Kind.COMMIT, node)
    m.state = going


def under_deadline(m: Machine, node: Located, seconds: Value, work: Work) -> Value:
    def time_out(error: Value) -> bool:
        if is_instance(m, error, library("asyncio.CancelledError")):
            m.note(node, "the deadline raises TimeoutError")
            raise m.leave("raise", new_error(m, node, "TimeoutError", error.origins, {}))
        return False

    frame = m.frame
    frame.deadlines += ((m.site(node), seconds),)
    try:
        return catching(m, work, time_out)
    finally:
        frame.deadlines = frame.deadlines[:-1]


def _protocol(m: Machine, manager: Thing, step: str) -> str | None:
    assert manager.cls
    return next((name for name in (f"__{step}__", f"__a{step}__") if defining_class(m, manager.cls, name)), None)


def _in_object(m: Machine, node: ast.expr, manager: Thing, block: _Block) -> None:
    def step(name: str, *values: Value) -> Value:
        method = _protocol(m, manager, name)
        return m.call(attribute(m, manager, method, node), Arguments(list(values)), node) if method else manager

    def leave(error: Value) -> bool:
        guards = m.state.guards
        if m.state.faulted:
            m.state.guards += (m.guard(node, error.origins | {CAUSED}),)
        swallowed = truth(m, step("exit", error, error, unknown())) is True
        m.state.guards = guards
        return swallowed and _suppressed(m, node)

    def work() -> Value:
        block(bound)
        return step("exit", NONE, NONE, NONE)

    bound = step("enter")
    catching(m, work, leave)


def _in_generator(m: Machine, node: ast.expr, manager: Suspended, block: _Block) -> None:
    """The generator runs in a frame of its own, and its `yield` runs the block in ours."""
    outer = m.frame
    jumps: list[Exit] = []
    ends: list[State] = []

    def on_yield(bound: Value) -> None:
        inner, start = m.frame, len(m.exits)
        inner.names, m.state.names = m.state.names, outer.names.copy()
        m.frame = outer
        outer.tries, outer.transactions = outer.tries + inner.tries, outer.transactions + inner.transactions
        try:
            block(bound)
            finished = [m.state]
        except DeadEnd:
            finished = []
        finally:
            m.frame = inner
            outer.tries = outer.tries[: len(outer.tries) - len(inner.tries)]
            outer.transactions -= inner.transactions
        jumps.extend(m.take_exits(start, "return", "break", "continue"))
        for state in (*finished, *(exit.state for exit in m.exits[start:])):
            ends.append(state.copy())
            state.names = inner.names.copy()
        m.resume(finished)

    start = len(m.exits)
    try:
        invoke(m, manager.callee, manager.arguments, node, main=False, on_yield=on_yield)
    finally:
        after = m.joined(ends)
        for state in (m.state, *(exit.state for exit in m.exits[start:])):
            state.names = after.names.copy() if after else state.names
        m.exits.extend(jumps)
