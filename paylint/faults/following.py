"""Which calls are followed into their bodies. Most of a program has nothing to do with a payment's fate."""

import ast
from collections.abc import Hashable
from dataclasses import replace

from paylint.faults.attributes import present
from paylint.faults.classes import is_model
from paylint.faults.effects import is_quiet
from paylint.faults.events import Answer, Kind, Link, Send
from paylint.faults.frames import invoke, is_planned
from paylint.faults.machine import Machine
from paylint.faults.relevance import may_act
from paylint.faults.retries import Retried
from paylint.faults.sends import note_handlers
from paylint.faults.values import (
    CAUSED,
    FAULT,
    Arguments,
    Callable,
    Const,
    Origin,
    Origins,
    Partial,
    Table,
    Thing,
    Value,
)
from paylint.program.scopes import Function, Located, Site, dotted

MAX_DEPTH = 24
# How many calls off the path are followed, and how long a function may be: for its result, and for its effects.
SIDE_DEPTH = (3, 3)
_SIDE_LENGTH = (80, 250)


def is_main(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> bool:
    """Whether a call may lead to a provider in a way that is not yet known, and so is followed however far it is."""
    if (m.frame.depth < 0 and (callee.carries or not m.frame.side)) or is_planned(m, callee.function, node):
        return True
    if callee.function.decorators and not callee.bare and m.plan and m.frame.on_path:
        # The next link is a decorator's wrapper, which stands for the function.
        on_way = any(link.callee is callee.function for link in m.plan.path)
        if on_way and (m.target or m.plan.path[m.frame.depth + 1].site.node is node):
            return True
    if m.plan and not m.target:
        return False
    if any(_carries(m, each) for value in arguments.values() for each in present(value)):
        return True
    sends = m.world.sends.get(callee.function)
    if not sends or callee.carries:
        return _carries(m, callee)
    # What a function sends is known, unless it depends on its caller. What it then does is not.
    return (
        (not m.effects or m.state.faulted)
        and any(send.role == "undecided" or (send.is_guessed and len(send.path) < 5) for send in sends)
        or (m.effects and not m.is_baseline and _only_reads(sends))
    )


def _only_reads(sends: list[Send]) -> bool:
    return all(send.role != "money" for send in sends)


def _carries(m: Machine, value: Value) -> bool:
    if isinstance(value, Callable):
        wraps_call = (
            isinstance(value.function.node.body, ast.Call | ast.Await) and value.closure and not value.closure.side
        )
        return value.carries or m.world.carries(value.function) or bool(wraps_call)
    if isinstance(value, Const):
        # The name of a method, on its way to `getattr`.
        return isinstance(value.value, str) and "_" in value.value and value.value in m.world.carriers
    if isinstance(value, Thing) and value.arguments is None and value.owner is not None:
        profile = m.world.knowledge.profile_of(value.path) if value.library else None
        return value.name in m.world.carriers or bool(profile and (profile.match(value.path) or value.name == "post"))
    return isinstance(value, Retried | Partial)


def can_enter(m: Machine, function: Function, main: bool) -> bool:
    entered = sum(frame.scope is function for frame in m.frame.stack()[1:])
    # One wrapper may be round several functions on the way. Other recursion matters only as a retry.
    allowed = 3 if isinstance(function.parent, Function) else 0
    if main and m.target and not m.is_baseline:
        allowed = max(allowed, 5 if m.frame.scope is function and m.steps < 500 else 1)
    return m.frame.depth < MAX_DEPTH and entered <= allowed


def is_worth_following(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> bool:
    function, frame = callee.function, m.frame
    if (frame.side and m.steps > m.side_limit) or (
        m.world.carries(function) and (not m.state.faulted and m.plan or not m.effects or m.is_baseline and frame.side)
    ):
        return False
    if is_quiet(m, function.name) and not m.vocabulary.has("payment_records", function.name):
        return False
    # A model's own `save` does what its name says.
    if function.name in ("save", "delete") and function.owner and is_model(m, function.owner):
        return False
    given = [*arguments.values(), *([callee.receiver] if callee.receiver else [])]
    tainted = m.state.faulted and any(FAULT in value.origins or CAUSED in value.origins for value in given)
    is_near = function.module is frame.scope.module
    acts = (
        may_act(m, function) and (is_near or _is_named_to_act(m, function.name)) and not _is_delivery(m, function.name)
    )
    thorough = (m.state.faulted or not m.plan) and m.effects and not m.is_baseline and (tainted or acts)
    if frame.side >= SIDE_DEPTH[thorough] - (m.state.faulted and not thorough):
        return False
    if function.length > _SIDE_LENGTH[thorough or acts or (frame.relevant is not None and not frame.side)]:
        return False
    return acts or (tainted and not _is_delivery(m, function.name) and frame.side < 3) or is_result_needed(m, node)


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
    imported = m.frame.scope.module.bindings.get(name, [None])[0]
    if not isinstance(imported, ast.ImportFrom):
        return False
    is_own = (
        m.world.program.imports.locate(imported.module or "", m.frame.scope.module.path, imported.level) is not None
    )
    return (
        is_own
        and not (m.effects and (_is_named_to_act(m, name) or _is_delivery(m, name)))
        and not is_result_needed(m, node)
        and not m.leads_to_target([node])
    )


def is_result_needed(m: Machine, node: Located) -> bool:
    """Whether a call feeds the send, or says what came of the fault."""
    frame, statement = m.frame, m.frame.statement
    if isinstance(node, ast.Call) and m.vocabulary.has("display_words", dotted(node).rpartition(".")[2]):
        return False
    if frame.relevant is not None and statement in frame.relevant:
        return True
    if m.state.faulted or (m.effects and frame.relevant is None):
        # What is returned, raised, assigned or tested; not what is only passed on to something else.
        value = getattr(statement, "value", None) or getattr(statement, "exc", None)
        is_whole = node is value or node is getattr(value, "value", None)
        is_tested = isinstance(statement, ast.If | ast.While) or isinstance(node, ast.Attribute)
        return (is_whole and not isinstance(statement, ast.Expr)) or (
            is_tested and frame.side < 2 and not m.is_baseline
        )
    return frame.relevant is None and not isinstance(statement, ast.Expr)


def follow_aside(m: Machine, callee: Callable, arguments: Arguments, node: Located) -> Value:
    """Run a function off the path. One that only works out a value, as a settings getter does, is run once."""
    key = _memo_key(m, callee, arguments)
    if key is not None and (known := m.world.cache.get(key)):
        assert isinstance(known, Value)
        return known
    logged, heap, start = len(m.log), m.state.heap, len(m.exits)
    value = invoke(m, callee, arguments, node, main=False)
    if key is not None and len(m.log) == logged and not m.state.faulted and m.steps <= m.side_limit:
        origins = m.deep_origins([value])
        if not isinstance(value, Table) and not any(isinstance(origin, Origin) for origin in origins):
            made = {ident: slots for ident, slots in m.state.heap.items() if ident not in heap and m.made_here(ident)}
            m.world.static.update(made)
            m.world.cache[key] = value
            del m.exits[start:]
    return value


def _memo_key(m: Machine, callee: Callable, arguments: Arguments) -> Hashable:
    receiver = callee.receiver
    if callee.closure or arguments.rest or m.frame.side > 1:
        return None
    if isinstance(receiver, Thing) and (receiver.exact or receiver.origins or receiver.ident in m.state.heap):
        return None
    if not all(isinstance(value, Const) and not value.origins for value in arguments.values()):
        return None
    constants = tuple((value.value, value.label) for value in arguments.values() if isinstance(value, Const))
    owner = receiver.ident if isinstance(receiver, Thing) else getattr(receiver, "cls", None)
    return callee.function, owner, constants, tuple(arguments.keywords), m.effects


def record_known_sends(m: Machine, function: Function, node: Located) -> Origins:
    """Make, without following it, the sends that a function is known to make. Returns the origins of its result."""
    frames = m.frame.stack()[1:]
    here = tuple(frame.link for frame in frames if frame.link)
    on_stack = {frame.scope for frame in frames}
    tries = tuple(Site(frame.scope, each) for frame in frames[::-1] for each in frame.tries[::-1])
    answers = set()
    for known in m.world.sends.get(function, ()):
        if on_stack.isdisjoint(
            link.site.scope for link in known.path[1:] if not isinstance(link.site.scope.parent, Function)
        ):
            path = (*here, Link(m.site(node), known.path[0].callee), *known.path[1:])
            send = replace(known, path=path, tries=known.tries + tries)
            note_handlers(m, send)
            m.record(Kind.SEND, node, send=send)
            answers.add(Answer(m.next_serial(), send))
    return frozenset(answers)
