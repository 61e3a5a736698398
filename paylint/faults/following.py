"""Which calls are followed into their bodies. Most of a program has nothing to do with a payment's fate."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from paylint.faults.attributes import present
from paylint.faults.classes import is_model
from paylint.faults.events import Answer, Kind, Link, Send
from paylint.faults.frames import is_planned
from paylint.faults.machine import Machine
from paylint.faults.named_calls import is_quiet
from paylint.faults.outgoing import note_handlers
from paylint.faults.relevance import may_act
from paylint.faults.retries import Retried
from paylint.faults.values import (
    CAUSED,
    FAULT,
    NONE,
    PARAMETER,
    Arguments,
    Callable,
    Const,
    Origins,
    Partial,
    Thing,
    Value,
)
from paylint.program.scopes import Function, Located, Site, dotted

MAX_DEPTH = 24
# How many calls off the path are followed.
SIDE_DEPTH = 3
# The longest function that is followed: for a result after the fault, for one before it, and for its effects.
_SHORT, _MEDIUM, _LONG = 40, 80, 250
# This many statements after the fault, only what the fault reaches is still followed.
_AFTERMATH = 600
# A request with nothing from its caller in it can be told by its callers' names only this far up.
_NAMING_DISTANCE = 3


def is_main(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> bool:
    """Whether a call may lead to a provider in a way that is not yet known, and so is followed however far it is."""
    is_start = m.frame.depth < 0 and (callee.carries or not m.frame.side)
    if is_start or is_planned(m, callee.function, node) or _wrapper_is_planned(m, callee, node):
        return True
    if m.plan and not m.target:
        return False
    if any(_carries(m, each) for value in arguments.values() for each in present(value)):
        return True
    sends = m.world.sends.get(callee.function)
    if not sends or callee.carries:
        return _carries(m, callee)
    # What a function sends is known, unless it depends on its caller. What it then does is not.
    if (not m.effects or m.state.faulted) and any(_depends_on_caller(m, send) for send in sends):
        return True
    return m.effects and not m.is_baseline and _only_reads(sends)


def _wrapper_is_planned(m: Machine, callee: Callable, node: Located) -> bool:
    """The next link is a decorator's wrapper, which stands for the function."""
    if callee.bare or not (callee.function.decorators and m.plan and m.frame.on_path):
        return False
    on_way = any(link.callee is callee.function for link in m.plan.path)
    return on_way and (m.target is not None or m.plan.path[m.frame.depth + 1].site.node is node)


def _depends_on_caller(m: Machine, send: Send) -> bool:
    if send.role == "undecided":
        return PARAMETER in send.request or m.frame.depth + len(send.path) <= _NAMING_DISTANCE + 1
    return send.is_guessed and len(send.path) < 5


def _only_reads(sends: list[Send]) -> bool:
    return all(send.role != "money" for send in sends)


def _carries(m: Machine, value: Value) -> bool:
    if isinstance(value, Callable):
        wraps_call = (
            isinstance(value.function.node.body, (ast.Call, ast.Await)) and value.closure and not value.closure.side
        )
        return value.carries or m.world.carries(value.function) or bool(wraps_call)
    if isinstance(value, Const):
        # The name of a method, on its way to `getattr`.
        return isinstance(value.value, str) and "_" in value.value and value.value in m.world.carriers
    if isinstance(value, Thing) and value.arguments is None and value.owner is not None:
        profile = m.world.knowledge.profile_of(value.path) if value.library else None
        return value.name in m.world.carriers or bool(profile and (profile.match(value.path) or value.name == "post"))
    return isinstance(value, (Retried, Partial))


def can_enter(m: Machine, function: Function, main: bool) -> bool:
    entered = sum(frame.scope is function for frame in m.frame.stack()[1:])
    # One wrapper may be round several functions on the way. Other recursion matters only as a retry.
    allowed = 3 if isinstance(function.parent, Function) else 0
    if main and _may_be_a_retry(m, function):
        allowed = max(allowed, 5 if m.frame.scope is function and m.steps < 500 else 1)
    return m.frame.depth < MAX_DEPTH and entered <= allowed


def _may_be_a_retry(m: Machine, function: Function) -> bool:
    if not m.target or m.is_baseline or (m.resends and _is_long_after(m)):
        return False
    # A job that takes no payment, and starts over for reasons of its own, goes on to other payments.
    return _is_because_of_fault(m) or bool(function.parameters and not _is_long_after(m))


def is_tainted(m: Machine, values: Iterable[Value]) -> bool:
    return m.state.faulted and any(FAULT in value.origins or CAUSED in value.origins for value in values)


def is_worth_following(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> bool:
    function, frame = callee.function, m.frame
    if (frame.side and m.steps > m.side_limit) or _is_known_enough(m, function):
        return False
    tainted = is_tainted(m, [*arguments.values(), callee.receiver or NONE])
    is_unprompted = m.state.faulted and m.seeks_effects and not tainted and not _is_because_of_fault(m)
    if is_unprompted and m.world.carries(function) and function.length > _SHORT:
        return False
    is_delivery = _is_delivery(m, function.name)
    may_be_meant_to_act = function.module is frame.scope.module or _is_named_to_act(m, function.name)
    acts = may_be_meant_to_act and not is_delivery and may_act(m, function)
    thorough = m.seeks_effects and (tainted or acts)
    if frame.side >= SIDE_DEPTH - (m.state.faulted and not thorough):
        return False
    if function.length > (_LONG if thorough or acts else _longest_for_result(m, node)):
        return False
    if _is_long_after(m) and not _still_matters(m, arguments, tainted, acts):
        return False
    if not (acts or (tainted and not is_delivery) or is_result_needed(m, node)):
        return False
    if m.is_glance and function.length > _SHORT:
        m.has_cut_corners = True
        return False
    return True


def _is_known_enough(m: Machine, function: Function) -> bool:
    """Its name, or the sends that it is known to make, say all that this run needs."""
    if m.world.carries(function):
        is_before_fault = m.plan is not None and not m.state.faulted
        if is_before_fault or not m.effects or (m.is_baseline and m.frame.side):
            return True
    if is_quiet(m, function.name) and not m.vocabulary.has("payment_records", function.name):
        return True
    # A model's own `save` does what its name says.
    return function.name in ("save", "delete") and function.owner is not None and is_model(m, function.owner)


def _is_long_after(m: Machine) -> bool:
    return m.state.faulted and m.steps - m.faulted_at_step > _AFTERMATH


def _is_because_of_fault(m: Machine) -> bool:
    return any(guard.by_fault for guard in m.state.guards)


def _still_matters(m: Machine, arguments: Arguments, tainted: bool, acts: bool) -> bool:
    """Long after the fault: the call is given the fault itself, or acts on it, or gives the verdict."""
    if any(FAULT in value.origins for value in arguments.values()):
        return True
    is_caused = tainted or _is_because_of_fault(m)
    return is_caused and (acts or isinstance(m.frame.statement, (ast.Return, ast.Raise, ast.If)))


def _longest_for_result(m: Machine, node: Located) -> int:
    if (m.state.faulted and not _is_in_slice(m, node)) or isinstance(m.frame.statement, ast.Expr):
        return _SHORT
    return _LONG if m.frame.relevant and not m.frame.side else _MEDIUM


def _is_in_slice(m: Machine, node: Located) -> bool:
    relevant = m.frame.relevant
    return relevant is not None and (m.frame.statement in relevant.needed or node in relevant.needed)


def _is_named_to_act(m: Machine, name: str) -> bool:
    return m.vocabulary.has("acting_verbs", name) or m.vocabulary.outcome(name) is not None


def _is_delivery(m: Machine, name: str) -> bool:
    """Mail and notifications are judged by their names and arguments."""
    return m.vocabulary.has("delivery_words", name) or (
        name.startswith("send_") and name.endswith(("message", "notification"))
    )


def is_beside_the_point(m: Machine, name: str, node: ast.Call) -> bool:
    """Whether a call of an imported function can be passed over without finding out what the function is."""
    if not name or name in m.state.names or name in m.world.leads or m.frame.depth < 0 or name[0].isupper():
        return False
    if not m.world.remembered((m.frame.scope.module, "<own import>", name), lambda: _is_own_import(m, name)):
        return False
    may_matter = m.effects and (_is_named_to_act(m, name) or _is_delivery(m, name))
    return not (may_matter or is_result_needed(m, node) or m.leads_to_target([node]))


def _is_own_import(m: Machine, name: str) -> bool:
    module = m.frame.scope.module
    statement = module.bindings.get(name, [None])[0]
    if not isinstance(statement, ast.ImportFrom):
        return False
    return m.world.program.imports.locate(statement.module or "", module.path, statement.level) is not None


def is_result_needed(m: Machine, node: Located) -> bool:
    """Whether a call feeds the send, or says what came of the fault."""
    frame, statement = m.frame, m.frame.statement
    if isinstance(node, ast.Call) and m.vocabulary.has("display_words", dotted(node).rpartition(".")[2]):
        return False
    if _is_in_slice(m, node):
        return True
    if m.state.faulted or (m.effects and frame.relevant is None):
        # What is returned, raised, assigned or tested; not what is only passed on to something else.
        value = getattr(statement, "value", None) or getattr(statement, "exc", None)
        is_whole = node is value or node is getattr(value, "value", None)
        is_tested = isinstance(statement, (ast.If, ast.While)) or isinstance(node, ast.Attribute)
        is_used = is_whole and not isinstance(statement, ast.Expr)
        return is_used or (is_tested and frame.side < 2 and not m.is_baseline)
    return frame.relevant is None and not isinstance(statement, ast.Expr)


def record_known_sends(m: Machine, function: Function, node: Located) -> Origins:
    """Make, without following it, the sends that a function is known to make. Returns the origins of its result."""
    frames = m.frame.stack()[1:]
    here = tuple(frame.link for frame in frames if frame.link)
    on_stack = {frame.scope for frame in frames}
    tries = tuple(Site(frame.scope, each) for frame in frames[::-1] for each in frame.tries[::-1])
    answers = set()
    for known in m.world.sends.get(function, ()):
        passed = [link.site.scope for link in known.path[1:]]
        if on_stack.isdisjoint(scope for scope in passed if not isinstance(scope.parent, Function)):
            path = (*here, Link(m.site(node), known.path[0].callee), *known.path[1:])
            send = replace(known, path=path, tries=known.tries + tries)
            note_handlers(m, send)
            m.record(Kind.SEND, node, send=send)
            answers.add(Answer(m.next_serial(), send))
    return frozenset(answers)
