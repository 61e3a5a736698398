"""Calls: what is called, and whether its body is followed."""

import ast

from paylint.faults import effects
from paylint.faults.attributes import attribute, present
from paylint.faults.classes import annotated, bases, class_variable, defining_class, evaluate_in, is_model, lineage
from paylint.faults.contexts import in_transaction, under_deadline
from paylint.faults.dispatch import overrides
from paylint.faults.events import Body, Kind, Reply
from paylint.faults.expressions import unpacked
from paylint.faults.frames import Suspended, invoke, is_planned
from paylint.faults.injection import may_fail_later, perform
from paylint.faults.machine import Machine
from paylint.faults.retries import Retried, call_retried, retry_policy
from paylint.faults.sends import by_profile, guess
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
    unknown,
)
from paylint.program.scopes import Class, Function, Located, dotted

MAX_DEPTH = 24
# How far calls off the path are followed, before the fault and after it, and how long a function may be.
_SIDE_DEPTH = (3, 4)
_SIDE_LENGTH = (90, 250)
_HAVE_METHODS = (Const, Text, Seq, Table, Reply, Body)
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "cached_property", "wraps", "override", "abstractmethod"}


def evaluate_call(m: Machine, node: ast.Call) -> Value:
    function = node.func
    if not isinstance(function, ast.Attribute):
        return m.call(m.eval(function), _arguments(m, node), node) if dotted(function) != "wait_for" else _wait_for(m, node)
    if function.attr == "wait_for" and dotted(function) == "asyncio.wait_for":
        return _wait_for(m, node)
    receivers = present(m.eval(function.value))
    arguments = _arguments(m, node)

    def call_on(receiver: Value) -> Value:
        if isinstance(receiver, _HAVE_METHODS) and not (isinstance(receiver, Const) and receiver.value is None):
            return call_method(m, receiver, function.attr, arguments, node)
        return m.call(attribute(m, receiver, function.attr, function), arguments, node)

    if len(receivers) == 1:
        return call_on(receivers[0])
    return m.alternatives([(m.state.copy(), lambda each=each: call_on(each)) for each in receivers])  # type: ignore[misc]


def _wait_for(m: Machine, node: ast.Call) -> Value:
    limits = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
    return under_deadline(m, node, m.eval(limits[0]) if limits else NONE, lambda: m.eval(node.args[0]) if node.args else NONE)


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
        return m.alternatives([(m.state.copy(), lambda each=each: m.call(each, arguments, node)) for each in present(callee)])  # type: ignore[misc]
    if isinstance(callee, Partial):
        given = callee.arguments
        together = Arguments(given.positional + arguments.positional, given.keywords | arguments.keywords, arguments.rest)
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
    if not callee.bare and (others := overrides(m, callee, arguments)):
        return call_any(m, others if function.is_stub else [*others, callee.changed(bare=True)], arguments, node)
    if function.is_stub and function.owner and function.name != "__init__":
        return _not_followed(m, callee, arguments, node)
    if any(name.endswith("contextmanager") for name in function.decorator_names):
        return Suspended(callee, arguments)
    main = _is_main(m, callee, arguments, node)
    if not (_can_enter(m, function, main) and (main or _worth_following(m, function, arguments, node))):
        return _not_followed(m, callee, arguments, node)
    if main and not callee.bare and not _PLAIN_DECORATORS.issuperset(function.decorator_names):
        receiver = [callee.receiver] if callee.receiver else []
        return m.call(_decorated(m, callee), Arguments(receiver + arguments.positional, arguments.keywords, arguments.rest), node)
    logged = len(m.log)
    if any(m.vocabulary.is_one("transaction_scopes", name) for name in function.decorator_names):
        value = in_transaction(m, node, lambda: invoke(m, callee, arguments, node, main))
    else:
        value = invoke(m, callee, arguments, node, main)
    # A state machine's method may hold no write, because a decorator makes it.
    if m.effects and not main and not any(event.kind in (Kind.WRITE, Kind.CREDIT, Kind.FULFIL, Kind.UNDO) for event in m.log[logged:]):
        if function.decorators or (isinstance(value, Const) and value.value is None):
            effects.named_effect(m, node, function.name, callee.receiver or NONE, arguments)
    return value


def _is_main(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> bool:
    """Whether a call can lead to a provider, and so is followed however far it is."""
    if is_planned(m, callee.function, node):
        return True
    if m.plan and not m.target and m.frame.depth >= 0:
        return False
    passed = [callee, *(each for value in arguments.values() for each in present(value))]
    return any(_carries(m, value) for value in passed)


def _carries(m: Machine, value: Value) -> bool:
    if isinstance(value, Callable):
        return value.carries or m.world.carries(value.function) or (value.function.name == "<lambda>" and value.closure is not None and not value.closure.side and m.frame.depth >= 0 and _mentions_call(value.function))
    if isinstance(value, Const):
        # The name of a method, on its way to `getattr`.
        return isinstance(value.value, str) and "_" in value.value and value.value in m.world.carriers
    if isinstance(value, Thing):
        return value.arguments is None and value.owner is not None and (value.name in m.world.carriers or (value.library and bool(m.world.knowledge.profile_of(value.path)) and value.name.islower()))
    return isinstance(value, Retried | Partial)


def _mentions_call(function: Function) -> bool:
    return isinstance(getattr(function.node, "body", None), ast.Call | ast.Await)


def _can_enter(m: Machine, function: Function, main: bool) -> bool:
    # Recursion is a retry only after the fault, and two repeats show all that it does.
    entered = sum(frame.scope is function for frame in m.frame.stack()[1:])
    allowed = 3 if function.parent and isinstance(function.parent, Function) else 0
    return m.frame.depth < MAX_DEPTH and entered <= max(allowed, 2 if main and m.target else 0)


def _worth_following(m: Machine, function: Function, arguments: Arguments, node: Located) -> bool:
    thorough = m.state.faulted or (m.effects and not m.plan)
    frame = m.frame
    if frame.side >= _SIDE_DEPTH[thorough] or function.length > _SIDE_LENGTH[thorough] or (frame.side and m.steps > m.side_limit):
        return False
    if effects.is_quiet(m, function.name) and not m.vocabulary.has("payment_records", function.name):
        return False
    unused = isinstance(frame.statement, ast.Expr) and node in (frame.statement.value, getattr(frame.statement.value, "value", None))
    configures = function.name.startswith("_") or any(isinstance(value, Table | Thing) and not getattr(value, "cls", None) and getattr(value, "library", True) for value in arguments.values())
    return m.effects or not unused or configures


def _not_followed(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    function, receiver = callee.function, callee.receiver
    if function.is_stub and function.owner and isinstance(receiver, Thing):
        named = Thing(f"{function.owner.name}.{function.name}", (receiver.ident, function.name), owner=receiver)
        if send := guess(m, named, arguments, node):
            return perform(m, send, node)
    if m.effects and not effects.is_quiet(m, function.name):
        may_fail_later(m, node, name=function.name)
        effects.called(m, node, function.name, receiver or NONE, arguments)
    origins = m.deep_origins(arguments.values(), 2) | (receiver.origins & {FAULT, CAUSED} if receiver else frozenset())
    result = Thing(f"{function.name}()", (node, "result"), origins, arguments=arguments)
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
            wrapper = m.aside(scope, lambda side, inner=value, apply=decorator, at=node: side.call(apply, Arguments([inner]), at))  # type: ignore[misc]
            wrappers = [each for each in present(wrapper) if isinstance(each, Callable) and each.function is not function]
            value = wrappers[-1].changed(carries=True) if wrappers else wrapper if isinstance(wrapper, Retried) else value
    return value


def _construct(m: Machine, cls: Class, arguments: Arguments, node: Located) -> Value:
    ident = m.new_ident(node)
    is_error = "BaseException" in lineage(m, cls) and any(base.endswith(("Error", "Exception")) for base in bases(m, cls)[1])
    given = m.deep_origins(arguments.values(), 2) if is_error else frozenset()
    instance = Thing(f"{cls.name}()", ident, given, None, arguments, m.site(node), cls=cls, exact=True, truthy=True)
    owner = defining_class(m, cls, "__init__")
    if is_model(m, cls):
        instance = instance.tagged({Fresh(m.next_serial(), "row", m.site(node), f"a new {cls.name}")}) if arguments.keywords else instance.changed(exact=False)
        m.store(ident, dict(arguments.keywords))
        if m.effects and arguments.keywords:
            effects.constructed(m, node, instance, cls, arguments)
    elif owner is None:
        m.store(ident, {**dict(zip(_field_names(m, cls), arguments.positional, strict=False)), **arguments.keywords})
        m.store(ident, {name: value for name, value in _field_defaults(m, cls, node).items() if name not in m.slots(ident)})
    elif (arguments.values() or is_error) and m.frame.side < _SIDE_DEPTH[1]:
        initialiser = attribute(m, instance, "__init__", node)
        if isinstance(initialiser, Callable) and _can_enter(m, initialiser.function, main=False):
            invoke(m, initialiser, arguments, node, main=m.world.carries(initialiser.function))
    else:
        return instance.changed(exact=False, arguments=None)
    return instance


def _field_names(m: Machine, cls: Class) -> list[str]:
    """The fields of a dataclass or a named tuple, in order."""
    ancestors = bases(m, cls)[0][::-1]
    return [name for each in ancestors for name, statements in each.bindings.items() if isinstance(statements[0], ast.AnnAssign)]


def _field_defaults(m: Machine, cls: Class, node: Located) -> dict[str, Value]:
    found = {name: class_variable(m, owner, name) for name in _field_names(m, cls) if (owner := defining_class(m, cls, name))}
    defaults: dict[str, Value] = {name: value for name, value in found.items() if isinstance(value, Const)}
    for name, value in found.items():
        factory = value.arguments.get("default_factory") if isinstance(value, Thing) and value.arguments else None
        if factory:
            defaults[name] = m.call(factory, Arguments(), node)
    return defaults
