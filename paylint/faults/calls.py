"""Calls: what is called, and whether its body is followed."""

import ast
from functools import partial

from paylint.faults import effects
from paylint.faults.attributes import attribute, present
from paylint.faults.classes import annotated, bases, class_variable, defining_class, evaluate_in, is_model, lineage
from paylint.faults.contexts import in_transaction, under_deadline
from paylint.faults.dispatch import overrides
from paylint.faults.events import Body, Kind, Reply
from paylint.faults.expressions import unpacked
from paylint.faults.following import (
    SIDE_DEPTH,
    can_enter,
    follow_aside,
    is_beside_the_point,
    is_main,
    is_result_needed,
    is_worth_following,
    record_known_sends,
)
from paylint.faults.frames import Suspended, invoke
from paylint.faults.injection import may_fail_later, perform
from paylint.faults.machine import Machine
from paylint.faults.retries import Retried, call_retried, retry_policy
from paylint.faults.sends import by_profile, by_request_object, guess
from paylint.faults.standard import call_method, enum_member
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
    Fresh,
    Partial,
    Seq,
    Table,
    Text,
    Thing,
    Value,
    origins_of,
    unknown,
)
from paylint.program.scopes import Class, Located, dotted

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
    function = node.func
    name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
    if name == "wait_for":
        return _wait_for(m, node)
    if not isinstance(function, ast.Attribute):
        if is_beside_the_point(m, name, node):
            return _skipped(m, name, node)
        callee, arguments = _operands(m, function, node)
        return m.call(callee, arguments, node)
    if name in _LOG_LEVELS and effects.is_quiet(m, dotted(function.value)):
        return NONE
    receiver, arguments = _operands(m, function.value, node)
    receivers = present(receiver)

    def call_on(receiver: Value) -> Value:
        if isinstance(receiver, _HAVE_METHODS) and not (isinstance(receiver, Const) and receiver.value is None):
            return call_method(m, receiver, function.attr, arguments, node)
        return m.call(attribute(m, receiver, function.attr, function), arguments, node)

    if len(receivers) == 1:
        return call_on(receivers[0])
    return m.alternatives([(m.state.copy(), lambda each=each: call_on(each)) for each in receivers])  # type: ignore[misc]


def _operands(m: Machine, first: ast.expr, node: ast.Call) -> tuple[Value, Arguments]:
    """What is called, or called on, and the arguments. On the way to the send, every run has the same."""
    plan = m.plan
    if not (plan and m.frame.on_path and not m.target and plan.path[m.frame.depth + 1].site.node is node):
        return m.eval(first), _arguments(m, node)
    if not plan.rehearsed or m.frame.depth not in plan.operands:
        operands = m.eval(first), _arguments(m, node)
        plan.operands[m.frame.depth] = (*operands, m.snapshot())
    value, arguments, snapshot = plan.operands[m.frame.depth]
    m.restore(snapshot)
    return value, arguments


def _skipped(m: Machine, name: str, node: ast.Call) -> Value:
    """A call of an imported function that is not worth the parsing of its file, unless the fault is passed to it."""
    arguments = _arguments(m, node)
    if m.state.faulted and any(FAULT in value.origins or CAUSED in value.origins for value in arguments.values()):
        return m.call(m.eval(node.func), arguments, node)
    return Thing(f"{name}()", (node, "result"), origins_of(arguments.values()), arguments=arguments)


def _wait_for(m: Machine, node: ast.Call) -> Value:
    limits = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
    return under_deadline(
        m, node, m.eval(limits[0]) if limits else NONE, lambda: m.eval(node.args[0]) if node.args else NONE
    )


def _arguments(m: Machine, node: ast.Call) -> Arguments:
    arguments = Arguments()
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
        return enum_member(m, callee, arguments, node) or _construct(m, callee.cls, arguments, node)
    if isinstance(callee, Either):
        return m.alternatives(
            [(m.state.copy(), lambda each=each: m.call(each, arguments, node)) for each in present(callee)]
        )  # type: ignore[misc]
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
    if m.world.knowledge.taught and m.frame.depth >= 0:
        named = Thing(f"{function.module.name}.{function.qualname}", function)
        for profile in m.world.knowledge.taught:
            if send := by_profile(m, profile, named, arguments, node):
                return perform(m, send, node)
    if isinstance(callee.receiver, Thing) and arguments.positional:
        method = Thing(function.name, function, owner=callee.receiver)
        if send := by_request_object(m, method, arguments, node):
            return perform(m, send, node)
    on_way = m.frame.on_path and not m.target
    if not callee.bare and (on_way or not m.effects) and (others := overrides(m, callee, arguments)):
        return call_any(m, others if function.is_stub else [*others, callee.changed(bare=True)], arguments, node)
    if function.is_stub and function.owner and function.name != "__init__":
        return _not_followed(m, callee, arguments, node)
    if any(name.endswith("contextmanager") for name in function.decorator_names):
        return Suspended(callee, arguments)
    main = is_main(m, callee, arguments, node)
    if not (can_enter(m, function, main) and (main or is_worth_following(m, callee, arguments, node))):
        return _not_followed(m, callee, arguments, node)
    if main and not callee.bare and not _PLAIN_DECORATORS.issuperset(function.decorator_names):
        given = [callee.receiver, *arguments.positional] if callee.receiver else arguments.positional
        return m.call(_decorated(m, callee), Arguments(given, arguments.keywords, arguments.rest), node)
    if any(m.vocabulary.is_one("transaction_scopes", name) for name in function.decorator_names):
        return in_transaction(m, node, lambda: invoke(m, callee, arguments, node, main))
    if main:
        return invoke(m, callee, arguments, node, main)
    logged = len(m.log)
    value = follow_aside(m, callee, arguments, node)
    # A state machine's method may hold no write, because a decorator makes it.
    is_command = function.decorators or (isinstance(value, Const) and value.value is None)
    if m.effects and is_command and not any(event.kind in _ACTS for event in m.log[logged:]):
        effects.named_effect(m, node, function.name, callee.receiver or NONE, arguments)
    return value


def _not_followed(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    function, receiver = callee.function, callee.receiver
    if function.is_stub and function.owner and isinstance(receiver, Thing):
        named = Thing(f"{function.owner.name}.{function.name}", (receiver.ident, function.name), owner=receiver)
        if send := guess(m, named, arguments, node):
            return perform(m, send, node)
    answers = record_known_sends(m, function, node)
    if m.effects and not answers and not effects.is_quiet(m, function.name):
        may_fail_later(m, node, name=function.name)
        effects.called(m, node, function.name, receiver or NONE, arguments)
    origins = m.deep_origins(arguments.values(), 2) | (receiver.origins & {FAULT, CAUSED} if receiver else frozenset())
    result = Thing(f"{function.name}()", (node, "result"), origins | answers, arguments=arguments)
    return annotated(m, function.parent or function, getattr(function.node, "returns", None), result)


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
            if (node, "<applied>") not in m.world.cache:
                apply = partial(_apply, decorator.changed(carries=True), value, node)
                m.world.cache[node, "<applied>"] = m.aside(scope, apply)
            wrapper = m.world.cache[node, "<applied>"]
            wrappers = [
                each for each in present(wrapper) if isinstance(each, Callable) and each.function is not function
            ]
            value = (
                wrappers[-1].changed(carries=True) if wrappers else wrapper if isinstance(wrapper, Retried) else value
            )
    return value


def _apply(decorator: Value, function: Value, node: Located, m: Machine) -> Value:
    return m.call(decorator, Arguments([function]), node)


def _construct(m: Machine, cls: Class, arguments: Arguments, node: Located) -> Value:
    ident = m.new_ident(node)
    is_error = "BaseException" in lineage(m, cls) and any(
        base.endswith(("Error", "Exception")) for base in bases(m, cls)[1]
    )
    given = m.deep_origins(arguments.values(), 2)
    instance = Thing(
        f"{cls.name}()",
        ident,
        given if is_error else frozenset(),
        None,
        arguments,
        m.site(node),
        cls=cls,
        exact=True,
        truthy=True,
    )
    owner = defining_class(m, cls, "__init__")
    if is_model(m, cls):
        instance = (
            instance.tagged({Fresh(m.next_serial(), "row", m.site(node), f"a new {cls.name}")})
            if arguments.keywords
            else instance.changed(exact=False)
        )
        m.store(ident, dict(arguments.keywords))
        if m.effects and arguments.keywords:
            effects.constructed(m, node, instance, cls, arguments)
    elif owner is None:
        m.store(ident, {**dict(zip(_field_names(m, cls), arguments.positional, strict=False)), **arguments.keywords})
        m.store(
            ident, {name: value for name, value in _field_defaults(m, cls, node).items() if name not in m.slots(ident)}
        )
    elif is_error or (
        arguments.values() and m.frame.side < SIDE_DEPTH[1] and (FAULT in given or is_result_needed(m, node))
    ):
        initialiser = attribute(m, instance, "__init__", node)
        if isinstance(initialiser, Callable) and can_enter(m, initialiser.function, main=False):
            invoke(m, initialiser, arguments, node, main=m.world.carries(initialiser.function))
    else:
        return instance.changed(exact=False, arguments=None)
    return instance


def _field_names(m: Machine, cls: Class) -> list[str]:
    """The fields of a dataclass or a named tuple, in order."""
    ancestors = bases(m, cls)[0][::-1]
    return [
        name
        for each in ancestors
        for name, statements in each.bindings.items()
        if isinstance(statements[0], ast.AnnAssign)
    ]


def _field_defaults(m: Machine, cls: Class, node: Located) -> dict[str, Value]:
    found = {
        name: class_variable(m, owner, name) for name in _field_names(m, cls) if (owner := defining_class(m, cls, name))
    }
    defaults: dict[str, Value] = {name: value for name, value in found.items() if isinstance(value, Const)}
    for name, value in found.items():
        factory = value.arguments.get("default_factory") if isinstance(value, Thing) and value.arguments else None
        if factory:
            defaults[name] = m.call(factory, Arguments(), node)
    return defaults
