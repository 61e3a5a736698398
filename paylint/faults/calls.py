"""Calls: what is called, and whether its body is followed."""

import ast
from functools import partial

from paylint.faults import named_calls
from paylint.faults.attributes import attribute, present
from paylint.faults.classes import defining_class, evaluate_in
from paylint.faults.constructors import construct
from paylint.faults.contexts import in_transaction, under_deadline
from paylint.faults.dispatch import overrides
from paylint.faults.events import Body, Kind, Reply, Send
from paylint.faults.expressions import unpacked
from paylint.faults.following import (
    can_enter,
    is_beside_the_point,
    is_main,
    is_tainted,
    is_worth_following,
    record_known_sends,
)
from paylint.faults.frames import Suspended, as_returned_by, invoke
from paylint.faults.injection import may_fail_later, perform
from paylint.faults.machine import Machine
from paylint.faults.memos import follow_aside
from paylint.faults.methods import call_method
from paylint.faults.retries import Retried, call_retried, retry_policy
from paylint.faults.sends import by_profile, by_request_object, guess
from paylint.faults.standard import enum_member
from paylint.faults.unseen import call_any, call_unseen
from paylint.faults.values import (
    CAUSED,
    FAULT,
    NONE,
    OPEN,
    Arguments,
    Callable,
    ClassRef,
    Const,
    Either,
    Partial,
    Seq,
    Table,
    Text,
    Thing,
    Value,
    is_none,
    origins_of,
    unknown,
)
from paylint.program.scopes import Function, Located, dotted

_ACTS = (Kind.WRITE, Kind.CREDIT, Kind.FULFIL, Kind.UNDO)
_LOG_LEVELS = ("debug", "info", "warning", "warn", "error", "exception", "critical")
_HAVE_METHODS = (Const, Text, Seq, Table, Reply, Body)
_PLAIN_DECORATORS = {
    "staticmethod",
    "classmethod",
    "property",
    "cached_property",
    "wraps",
    "override",
    "abstractmethod",
}


def evaluate_call(m: Machine, node: ast.Call) -> Value:
    logged = len(m.log)
    value = _evaluate_call(m, node)
    if m.is_glance and not m.frame.depth and len(m.log) == logged and m.world.may_send(f"{dotted(node)}("):
        # It is no known function, so it may yet be told for a send by what it is given.
        m.insist_on_arguments()
    return value


def _evaluate_call(m: Machine, node: ast.Call) -> Value:
    function = node.func
    name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
    if name == "wait_for":
        return _wait_for(m, node)
    if not isinstance(function, ast.Attribute):
        if is_beside_the_point(m, name, node):
            return _skipped(m, name, node)
        callee, arguments = _operands(m, function, node)
        return m.call(callee, arguments, node)
    if name in _LOG_LEVELS and named_calls.is_quiet(m, dotted(function.value)):
        return NONE
    receiver, arguments = _operands(m, function.value, node)
    receivers = present(receiver)
    if len(receivers) == 1:
        return _call_on(m, function, arguments, node, receivers[0])
    return m.for_each(receivers, partial(_call_on, m, function, arguments, node))


def _call_on(m: Machine, method: ast.Attribute, arguments: Arguments, node: ast.Call, receiver: Value) -> Value:
    if isinstance(receiver, _HAVE_METHODS) and not is_none(receiver):
        return call_method(m, receiver, method.attr, arguments, node)
    return m.call(attribute(m, receiver, method.attr, method), arguments, node)


def _operands(m: Machine, first: ast.expr, node: ast.Call) -> tuple[Value, Arguments]:
    """What is called, or called on, and the arguments. On the way to the send, every run has the same."""
    plan = m.plan
    if not (plan and m.frame.on_path and not m.target and plan.path[m.frame.depth + 1].site.node is node):
        return m.eval(first), _arguments(m, node)
    if m.frame.depth >= plan.rehearsed or m.frame.depth not in plan.operands:
        operands = m.eval(first), _arguments(m, node)
        plan.operands[m.frame.depth] = (*operands, m.snapshot())
    value, arguments, snapshot = plan.operands[m.frame.depth]
    m.restore(snapshot)
    return value, arguments


def _skipped(m: Machine, name: str, node: ast.Call) -> Value:
    """A call of an imported function that is not worth the parsing of its file, unless the fault is passed to it."""
    arguments = _arguments(m, node)
    if is_tainted(m, arguments.values()):
        return m.call(m.eval(node.func), arguments, node)
    return Thing(f"{name}()", (node, "result"), origins_of(arguments.values()), arguments=arguments)


def _wait_for(m: Machine, node: ast.Call) -> Value:
    limits = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
    return under_deadline(
        m, node, m.eval(limits[0]) if limits else NONE, lambda: m.eval(node.args[0]) if node.args else NONE
    )


def _arguments(m: Machine, node: ast.Call) -> Arguments:
    arguments = Arguments([], {})
    for argument in node.args:
        value = m.eval(argument)
        if not isinstance(argument, ast.Starred):
            arguments.positional.append(value)
            continue
        arguments.positional.extend(value.items if isinstance(value, Seq) else ())
        if not (isinstance(value, Seq) and value.exact):
            arguments.rest = unknown(value.origins)
    for keyword in node.keywords:
        value = m.eval(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
            continue
        entries = unpacked(m, value)
        arguments.keywords.update({name: entry for name, entry in entries.items() if isinstance(name, str)})
        arguments.rest = entries.get(OPEN) or arguments.rest
    return arguments


def call(m: Machine, callee: Value, arguments: Arguments, node: Located) -> Value:
    if isinstance(callee, Callable):
        return _call_function(m, callee, arguments, node)
    if isinstance(callee, Thing):
        if callee.exact and callee.cls and defining_class(m, callee.cls, "__call__"):
            return m.call(attribute(m, callee, "__call__", node), arguments, node)
        return call_unseen(m, callee, arguments, node)
    if isinstance(callee, ClassRef):
        return enum_member(m, callee, arguments, node) or construct(m, callee.cls, arguments, node)
    if isinstance(callee, Either):
        return m.for_each(present(callee), lambda each: m.call(each, arguments, node))
    if isinstance(callee, Partial):
        given = callee.arguments
        together = Arguments(
            given.positional + arguments.positional, given.keywords | arguments.keywords, arguments.rest
        )
        return m.call(callee.callee, together, node)
    if isinstance(callee, Retried):
        return call_retried(m, callee, arguments, node)
    return unknown(m.deep_origins(arguments.values()))


def _call_function(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    function = callee.function
    if send := _as_send(m, callee, arguments, node):
        return perform(m, send, node)
    if _sends_sdk_request(m, function, arguments):
        # The profile knows all that move money, and the raw request below would only be guessed at.
        return Thing(f"{function.name}()", (node, "result"))
    on_way = m.frame.on_path and not m.target
    if not callee.bare and (on_way or not m.effects) and (others := overrides(m, callee, arguments)):
        return call_any(m, others if function.is_stub else [*others, callee.changed(bare=True)], arguments, node)
    if _is_left_to_others(m, function) and function.name != "__init__":
        return _not_followed(m, callee, arguments, node)
    if any(name.endswith("contextmanager") for name in function.decorator_names):
        return Suspended(callee, arguments)
    main = is_main(m, callee, arguments, node)
    if main:
        m.insist_on_arguments()
    if not (can_enter(m, function, main) and (main or is_worth_following(m, callee, arguments, node))):
        return _not_followed(m, callee, arguments, node)
    if main and not callee.bare and not _PLAIN_DECORATORS.issuperset(function.decorator_names):
        given = [callee.receiver, *arguments.positional] if callee.receiver else arguments.positional
        return m.call(_decorated(m, callee), Arguments(given, arguments.keywords, arguments.rest), node)
    if any(m.vocabulary.is_one("transaction_scopes", name) for name in function.decorator_names):
        return in_transaction(m, node, lambda: invoke(m, callee, arguments, node, main))
    return invoke(m, callee, arguments, node, main) if main else _call_aside(m, callee, arguments, node)


def _is_left_to_others(m: Machine, method: Function) -> bool:
    """It is only declared, or is a stand-in's version of what its base declares. The real one is elsewhere."""
    owner = method.owner
    if owner is None or method.is_stub:
        return owner is not None
    is_stand_in = m.vocabulary.starts_with("stand_ins", owner.name)
    return is_stand_in and defining_class(m, owner, method.name, after=owner) is not None


def _as_send(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Send | None:
    """A function of the project's that a profile names, or that is handed an SDK's request."""
    function = callee.function
    for profile in m.world.knowledge.taught if m.frame.depth >= 0 else ():
        named = Thing(f"{function.module.name}.{function.qualname}", function)
        if send := by_profile(m, profile, named, arguments, node):
            return send
    if isinstance(callee.receiver, Thing) and arguments.positional:
        return by_request_object(m, Thing(function.name, function, owner=callee.receiver), arguments, node)
    return None


def _sends_sdk_request(m: Machine, function: Function, arguments: Arguments) -> bool:
    """The project's own version of an SDK's `client.execute(request)`."""
    request = present(arguments.positional[0])[0] if arguments.positional and function.owner else None
    profile = m.world.knowledge.profile_of(request.path) if isinstance(request, Thing) and request.library else None
    return profile is not None and profile.sent_by == function.name


def _call_aside(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    function = callee.function
    logged = len(m.log)
    value = follow_aside(m, callee, arguments, node)
    if not m.effects and len(m.log) > logged and _is_wrapped(m, callee):
        # These ways lack the wrapper. The function's own survey finds the true ones.
        del m.log[logged:]
    # A state machine's method may hold no write, because a decorator makes it.
    is_command = function.decorators or is_none(value)
    if m.effects and is_command and not any(event.kind in _ACTS for event in m.log[logged:]):
        named_calls.named_effect(m, node, function.name, callee.receiver or NONE, arguments)
    return value


def _not_followed(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    function, receiver = callee.function, callee.receiver
    if function.owner and _is_left_to_others(m, function) and isinstance(receiver, Thing):
        named = Thing(f"{function.owner.name}.{function.name}", (receiver.ident, function.name), owner=receiver)
        if send := guess(m, named, arguments, node):
            return perform(m, send, node)
    answers = record_known_sends(m, function, node)
    if m.effects and not answers and not named_calls.is_quiet(m, function.name):
        may_fail_later(m, node, name=function.name)
        named_calls.called(m, node, function.name, receiver or NONE, arguments)
    origins = m.deep_origins(arguments.values(), 2) | (receiver.origins & {FAULT, CAUSED} if receiver else frozenset())
    result = Thing(f"{function.name}()", (node, "result"), origins | answers, arguments=arguments)
    return as_returned_by(m, function, result)


def _is_wrapped(m: Machine, callee: Callable) -> bool:
    """Whether a call first enters a wrapper of the project's own."""
    outermost = callee if callee.bare else _decorated(m, callee)
    while isinstance(outermost, Retried):
        outermost = outermost.inner
    return isinstance(outermost, Callable) and outermost.function is not callee.function


def _decorated(m: Machine, callee: Callable) -> Value:
    """A function inside the decorators that change how it runs: retries, and the project's own wrappers."""
    function = callee.function
    scope = function.parent or function
    value: Value = Callable(function, closure=callee.closure, bare=True, carries=True)
    for node, name in zip(function.decorators[::-1], function.decorator_names[::-1], strict=True):
        if name in _PLAIN_DECORATORS:
            continue
        decorator = evaluate_in(m, scope, node)
        if isinstance(decorator, Thing):
            policy = retry_policy(m, decorator, function.site._replace(node=node))
            value = Retried(value, policy, function) if policy else value
        elif isinstance(decorator, Callable):
            value = _wrapped(m, function, decorator, value, node)
    return value


def _wrapped(m: Machine, function: Function, decorator: Callable, inner: Value, node: ast.expr) -> Value:
    """What one of the project's decorators puts in a function's place."""
    apply = partial(_apply, decorator.changed(carries=True), inner, node)
    made = m.world.remembered((node, "<applied>"), lambda: m.aside(function.parent or function, apply))
    wrappers = [each for each in present(made) if isinstance(each, Callable) and each.function is not function]
    if wrappers:
        return wrappers[-1].changed(carries=True)
    return made if isinstance(made, Retried) else inner


def _apply(decorator: Value, function: Value, node: Located, m: Machine) -> Value:
    return m.call(decorator, Arguments([function]), node)
