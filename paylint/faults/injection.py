"""What each fault looks like at a send, and what happens when a run reaches one."""

from enum import Enum
from itertools import zip_longest

from paylint.faults.classes import error_label
from paylint.faults.events import Answer, Body, ErrorClass, Kind, Reply, Send
from paylint.faults.machine import Injection, Machine, World
from paylint.faults.replies import any_success, error_with_reply, library_root, qualified, transport_error
from paylint.faults.values import FAULT, Const, Thing, Value, constant, number
from paylint.knowledge.library import Knowledge
from paylint.knowledge.profile import Faults
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Located, Site


class Fault(Enum):
    NOT_SENT = "not sent"
    READ_TIMEOUT = "read timeout"
    RESET = "reset"
    GARBLED = "garbled reply"
    DEADLINE = "enclosing deadline"
    SERVER_ERROR = "5xx"
    DUPLICATE = "duplicate"
    DECLINE = "decline"
    NOT_FOUND = "not found"
    SUCCESS = "success"
    LATER_ERROR = "error after success"


TRANSPORT_FAULTS = (Fault.READ_TIMEOUT, Fault.RESET, Fault.GARBLED, Fault.DEADLINE)
AMBIGUOUS_FAULTS = (*TRANSPORT_FAULTS, Fault.SERVER_ERROR)
_EVENTS = {
    Fault.NOT_SENT: "a failure to connect",
    Fault.READ_TIMEOUT: "a read timeout",
    Fault.RESET: "a connection reset",
    Fault.GARBLED: "a truncated reply",
    Fault.DEADLINE: "the enclosing deadline",
}
_STATUSES = {Fault.SERVER_ERROR: (500, 502), Fault.DUPLICATE: (409,), Fault.DECLINE: (402,), Fault.NOT_FOUND: (404,)}


def injections(world: World, send: Send, fault: Fault) -> list[Injection]:
    """Each way in which a fault can show at a send; none where it cannot, or nothing is known of how."""
    is_unknown = send.profile is world.knowledge.unknown_provider
    if fault in (Fault.SUCCESS, Fault.LATER_ERROR):
        return [Injection("success", later_error=fault is Fault.LATER_ERROR)]
    if fault is Fault.DEADLINE:
        return [Injection(_EVENTS[fault], "asyncio.CancelledError")] if send.deadlines else []
    classes = _classes(world, send, fault)
    if fault in _EVENTS:
        return [Injection(_EVENTS[fault], each) for each in classes]
    if fault is Fault.NOT_FOUND and (send.role != "lookup" or is_unknown):
        raised = [Injection("not found", each) for each in classes if send.role == "lookup"]
        return raised or [Injection("an empty result", body="empty")]
    statuses = _STATUSES[fault]
    if classes:
        pairs = zip_longest(classes, statuses)
        return [
            Injection(f"an HTTP {status or statuses[-1]}", each or classes[-1], status or statuses[-1], "error")
            for each, status in pairs
        ]
    if is_unknown or (fault is Fault.DECLINE and not send.profile.http):
        return []
    answers = [_answer(send, status) for status in statuses]
    is_listing = fault is Fault.NOT_FOUND and _asks_a_collection(send)
    return [*answers, Injection("an empty result", None, 200, "empty")] if is_listing else answers


def _asks_a_collection(send: Send) -> bool:
    """A collection that is asked for a payment answers with an empty list."""
    is_plural = send.description.endswith("s") and not send.description.endswith(("status", "details"))
    return is_plural and send.method == "GET" and send.profile.http


def _answer(send: Send, status: int) -> Injection:
    """An error status from a client that returns it, unless it is set up to raise."""
    words, profile, retry = f"an HTTP {status}", send.profile, send.resent_by
    raised = ""
    if retry and retry.raises_on_status and status in retry.statuses:
        raised = profile.reply.retry_error
    elif constant(send.arguments.get("raise_for_status") or dict(send.configuration).get("raise_for_status")):
        raised = profile.reply.status_error
    if raised:
        return Injection(words, qualified(profile, raised, library_root(send)), status, "error")
    return Injection(words, None, status, "html" if status == 502 and profile.http else "error")


def _classes(world: World, send: Send, fault: Fault) -> list[ErrorClass]:
    knowledge, profile = world.knowledge, send.profile
    if profile is knowledge.unknown_provider or profile is knowledge.unknown_client:
        handled = [each for site in send.tries for each in world.handled.get(site, ())]
        named = [each for each in handled if _fault_named(knowledge, each) is fault]
        if named or any(_fault_named(knowledge, each) is Fault.READ_TIMEOUT for each in handled):
            return named
        profile = knowledge.unknown_provider
    # Once urllib3 retries a POST, requests reports its read timeout as a connection error.
    if fault is Fault.READ_TIMEOUT and send.resent_by and profile.reply.retry_error:
        fault = Fault.RESET
    configuration = dict(send.configuration)
    wrapped = constant(configuration.get(profile.wrapped.option))
    listed = (_listed(profile.wrapped, fault) if wrapped else ()) or _listed(profile.faults, fault)
    limits = send.arguments.get("timeout") or configuration.get("timeout")
    if fault is Fault.READ_TIMEOUT and isinstance(limits, Thing) and limits.arguments:
        given = [name for keyword, name in profile.timeout.raises.items() if number(limits.arguments.get(keyword))]
        listed = tuple(given[:1]) or listed
    if not listed and fault in _EVENTS and (profile.uses or not profile.imports):
        profile = knowledge.by_name.get(profile.uses, knowledge.unknown_provider)
        listed = _listed(profile.faults, fault)
    return [qualified(profile, name, library_root(send)) for name in listed]


def _listed(faults: Faults, fault: Fault) -> tuple[str, ...]:
    own: tuple[str, ...] = getattr(faults, fault.name.lower())
    return own or (faults.ambiguous if fault in (Fault.READ_TIMEOUT, Fault.RESET) else ())


def _fault_named(knowledge: Knowledge, error: ErrorClass) -> Fault | None:
    """Which fault of an unknown provider a handler's class stands for."""
    name = error_label(error).rpartition(".")[2]
    for fault in (
        Fault.NOT_SENT,
        Fault.SERVER_ERROR,
        Fault.READ_TIMEOUT,
        Fault.DUPLICATE,
        Fault.NOT_FOUND,
        Fault.DECLINE,
        Fault.RESET,
    ):
        if knowledge.vocabulary.has(f"{fault.name.lower()}_errors", name):
            return fault
    return None


def perform(m: Machine, send: Send, node: Located) -> Value:
    """Make a send: the planned one and its repeats get the fault, and any other succeeds."""
    m.insist_on_arguments()
    first = m.plan is not None and m.target is None and m.frame.on_path and send.path == m.plan.path
    again = m.target is not None and _repeats(m, send, m.target)
    m.record(Kind.RESEND if again else Kind.SEND, node, send=send)
    if m.injection is None or not (first or again):
        may_fail_later(m, node, send)
        return _succeed(m, send)
    if first:
        m.target, m.state.faulted, m.faulted_at_step = send, True, m.steps
    m.resends += again
    injection = m.injection
    if first:
        _begin_trail(m, send, injection)
    origins = frozenset({FAULT})
    if injection.body == "empty" and not injection.status:
        return Body(empty=True, origins=origins)
    if injection.status:
        reply = Reply(send, Const(injection.status), injection.body, origins)
        if injection.raises:
            raise m.leave("raise", error_with_reply(m, node, _project_class(m, injection.raises), reply))
        return reply
    if again and injection.then_raises:
        m.note(node, f"the next attempt cannot connect, which raises {error_label(injection.then_raises)}")
        raise m.leave("raise", transport_error(m, node, _project_class(m, injection.then_raises), send))
    if injection.raises:
        raise m.leave("raise", transport_error(m, node, _project_class(m, injection.raises), send))
    return _succeed(m, send)


def _project_class(m: Machine, error: ErrorClass) -> ErrorClass:
    """A class that a project's own profile names may be one of the project's."""
    if isinstance(error, str) and m.target and m.target.profile in m.world.knowledge.taught:
        return m.world.program.class_named(error.rpartition(".")[2]) or error
    return error


def _begin_trail(m: Machine, send: Send, injection: Injection) -> None:
    raised = error_label(injection.raises) if injection.raises else ""
    how = f"{injection.words} raises {raised}" if raised else f"the answer is {injection.words}"
    # The call in which a shared helper was told what to send.
    callers = [link.site for link in send.path[1:-1] if link.callee]
    for site in callers[-2:]:
        m.note_at(site, f"calls {_called(site, send)}()")
    m.note_at(send.site, f"{send.description} is sent; {how}")


def _called(site: Site, send: Send) -> str:
    return next(link.callee.name for link in send.path if link.site is site and link.callee)


def _repeats(m: Machine, send: Send, target: Send) -> bool:
    if send.description != target.description or send.role != target.role:
        return False
    if send.site.node is target.site.node and (send.path == target.path or len(send.path) > len(target.path)):
        return True
    return any(guard.by_fault for guard in m.state.guards)


def _succeed(m: Machine, send: Send) -> Value:
    origins = frozenset({Answer(m.next_serial(), send)})
    if send.profile.http:
        return Reply(send, any_success(), "ok", origins)
    callee = send.callee
    return Thing(
        f"{callee.path}()",
        m.new_ident(send.site.node),
        origins,
        callee,
        send.arguments,
        library=callee.library,
        truthy=None if send.role != "money" else True,
    )


def may_fail_later(m: Machine, node: Located, send: Send | None = None, name: str = "") -> None:
    """After a successful money call, let work that can fail for reasons of its own do so."""
    if not (m.injection and m.injection.later_error and m.target):
        return
    may_fail = send.role != "money" if send else _is_risky(m, name)
    if not may_fail:
        return
    faults = (Fault.READ_TIMEOUT, Fault.SERVER_ERROR, Fault.NOT_FOUND)
    kinds = [kind for fault in faults for kind in _classes(m.world, send, fault)[:1]] if send else ["OSError"]
    going = m.state
    for kind in kinds:
        m.state = going.copy()
        m.note(node, f"{send.description if send else name + '()'} fails after the money has moved")
        m.leave("raise", transport_error(m, node, kind, m.target))
    m.state = going


def _is_risky(m: Machine, call: str) -> bool:
    """A mail, a queue or a new row, which a constraint can refuse. Not the saving of the payment's own state."""
    return m.vocabulary.has("risky_calls", "_".join(words(call))) or call.endswith((".objects.create", ".flush"))
