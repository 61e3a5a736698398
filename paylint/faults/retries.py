"""Decorators, task queues and transports that send a call again."""

import math
from collections.abc import Callable as Action
from dataclasses import dataclass
from functools import partial

from paylint.faults.classes import bases, class_variable, is_instance
from paylint.faults.conditions import truth
from paylint.faults.events import Kind, Retry
from paylint.faults.handlers import merged
from paylint.faults.machine import Attempt, DeadEnd, Machine
from paylint.faults.names import library
from paylint.faults.replies import new_error
from paylint.faults.state import Exit, State
from paylint.faults.values import (
    CAUSED,
    NONE,
    Arguments,
    Callable,
    ClassRef,
    Const,
    Fresh,
    Seq,
    Table,
    Thing,
    Value,
    constant,
    number,
    unknown,
)
from paylint.knowledge.library import Retrier
from paylint.knowledge.profile import Names, Profile
from paylint.program.scopes import Function, Located, Site

RETRY_SIGNAL = "celery.Retry"
_RESENT_BY_DEFAULT = ("GET", "HEAD", "PUT", "DELETE")


@dataclass(eq=False)
class Policy:
    retrier: Retrier
    site: Site
    options: dict[str, Value]

    def option(self, names: Names) -> Value | None:
        return next((self.options[name] for name in names if name in self.options), None)

    @property
    def result_test(self) -> Value | None:
        """What asks for another attempt by looking at a result, not at an error."""
        return self.option(("retry_if_result", "predicate"))

    @property
    def attempts(self) -> int | None:
        """In all. 0 is no limit, and None a limit that is not known."""
        given = self.option(self.retrier.attempts) or self.option(self.retrier.retries)
        if given is None or (isinstance(given, Const) and given.value is None):
            bounded_otherwise = self.option(self.retrier.deadline) or ("stop" in self.options and given is None)
            return None if bounded_otherwise else 0 if given else self.retrier.default_attempts
        count = number(given)
        return None if count is None else 0 if count < 0 else int(count) + bool(self.option(self.retrier.retries))


@dataclass(eq=False)
class Retried(Value):
    inner: Value
    policy: Policy
    function: Function | None


def _retrier_of(m: Machine, decorator: Thing, keywords: set[str]) -> Retrier | None:
    """By its import, or, for a queue whose application object is out of sight, by its keywords."""
    root = decorator.path.partition(".")[0]
    known = [retrier for retrier in m.world.knowledge.retriers if decorator.name in retrier.calls]
    if not known:
        return None
    queues = [retrier for retrier in known if retrier.is_task]
    imported = [retrier for retrier in known if root in retrier.imports]
    by_keyword = [retrier for retrier in queues if not keywords.isdisjoint(retrier.on)]
    by_keyword += [retrier for retrier in queues if not keywords.isdisjoint(retrier.retries)]
    return next(iter(imported or by_keyword or queues[-1:]), None)


def retry_policy(m: Machine, decorator: Thing, site: Site) -> Policy | None:
    arguments = decorator.arguments or Arguments()
    retrier = _retrier_of(m, decorator, set(arguments.keywords))
    if retrier is None:
        return None
    options: dict[str, Value] = {}
    if isinstance(base := arguments.get("base"), ClassRef):
        for ancestor in reversed(bases(m, base.cls)[0]):
            options |= {name: class_variable(m, ancestor, name) for name in ancestor.bindings}
    if 0 <= retrier.on_position < len(arguments.positional):
        options[retrier.on[0]] = arguments.positional[retrier.on_position]
    options |= arguments.keywords
    for value in list(options.values()):
        _add_nested(m, value, options)
    return Policy(retrier, site, options)


def _add_nested(m: Machine, value: Value, options: dict[str, Value]) -> None:
    """`stop=stop_after_attempt(3)` and `retry_kwargs={"max_retries": 3}` as options of their own."""
    if isinstance(value, Table):
        options |= m.entries(value)
    elif isinstance(value, Seq) and not value.exact:
        for part in value.items:
            _add_nested(m, part, options)
    elif isinstance(value, Thing) and value.library and value.arguments and value.arguments.values():
        given, earlier = value.arguments.values()[0], options.get(value.name)
        options[value.name] = Seq((earlier, given)) if earlier else given


def _retries_on(m: Machine, policy: Policy, error: Value, node: Located) -> bool:
    retrier = policy.retrier
    if not is_instance(m, error, library("builtins.Exception")):
        return False
    if (excluded := policy.option(retrier.never_on)) and is_instance(m, error, excluded):
        return False
    if (give_up := policy.option(retrier.give_up)) and truth(m, m.call(give_up, Arguments([error]), node)) is not False:
        return False
    wanted = policy.option(retrier.predicate) or policy.option(retrier.on)
    if wanted and wanted is policy.result_test:
        return False
    if isinstance(wanted, Const):
        return wanted.value is True
    if isinstance(wanted, Callable):
        return truth(m, m.call(wanted, Arguments([error]), node)) is True
    if wanted:
        return is_instance(m, error, wanted)
    has_other_test = "retry" in policy.options and not (excluded or retrier.is_task)
    return retrier.on_any_by_default and not has_other_test


def with_retries(
    m: Machine, policy: Policy, work: Action[[], Value], node: Located, function: Function | None = None
) -> Value:
    """Run the first attempt, the second and the last, for as long as they end in a retry."""
    attempts, outer = policy.attempts, m.attempt
    limit = None if attempts is None else attempts - 1 if attempts else math.inf
    current = Attempt(function, 0, limit) if function and policy.retrier.is_task else None
    m.attempt = current or outer
    results: list[tuple[State | None, Value]] = []
    state: State | None = m.state
    for index in range(3):
        if state is None:
            break
        m.state = state
        limit = current.limit if current else limit
        last = index == 2 or index == limit
        if current:
            current.number = int(limit) if last and limit and limit != math.inf else index
        if index == 1:
            site = current.asked_at if current and current.asked_at else policy.site
            count = None if limit is None else 0 if limit == math.inf else int(limit) + 1
            m.record(Kind.RETRY, node, retry=Retry(site, policy.retrier.name, count, policy.retrier.cap_example))
            m.note_at(site, f"{policy.retrier.name} runs it again")
        state = _attempt(m, policy, work, node, results, last, endless=limit == math.inf)
    m.attempt = outer
    return m.alternatives((state, partial(_same, value)) for state, value in results)


def _same(value: Value) -> Value:
    return value


def _attempt(
    m: Machine,
    policy: Policy,
    work: Action[[], Value],
    node: Located,
    results: list[tuple[State | None, Value]],
    last: bool,
    endless: bool,
) -> State | None:
    """One attempt. Returns the state in which the next starts, if there is one."""
    start = len(m.exits)
    again: list[State] = []
    try:
        value = work()
        test = policy.result_test
        if test and m.state.faulted and not last and truth(m, m.call(test, Arguments([value]), node)):
            again.append(m.state)
            raise DeadEnd
        if m.state.retry_requested and m.state.faulted and not last:
            again.append(m.state.copy())
        results.append((m.state, value))
    except DeadEnd:
        pass
    for exit in merged(m, m.take_exits(start, "raise")):
        m.state = exit.state
        if not (m.state.faulted and (m.state.retry_requested or _retries_on(m, policy, exit.value, node))):
            m.exits.append(exit)
        elif not last:
            again.append(m.state)
        elif not endless:
            _give_up(m, policy, exit, node, results)
    following = m.joined(again)
    if following:
        following.retry_requested = False
        following.guards = tuple(guard for guard in following.guards if not (guard.after_fault and guard.decided))
    return following


def _give_up(m: Machine, policy: Policy, exit: Exit, node: Located, results: list[tuple[State | None, Value]]) -> None:
    options = policy.options
    try:
        if callback := options.get("retry_error_callback"):
            m.state.guards += (m.guard(node, frozenset({CAUSED})),)
            value = m.call(callback, Arguments([unknown()]), node)
            results.append((m.state, value))
        elif constant(options.get("raise_on_giveup")) is False:
            results.append((m.state, NONE.tagged({CAUSED})))
        elif policy.retrier.exhausted and not constant(options.get("reraise")):
            m.note_at(policy.site, f"after the last attempt it raises {policy.retrier.exhausted}")
            m.leave("raise", new_error(m, node, policy.retrier.exhausted, exit.value.origins, {}))
        else:
            m.leave("raise", exit.value)
    except DeadEnd:
        pass


def call_retried(m: Machine, callee: Retried, arguments: Arguments, node: Located) -> Value:
    def work() -> Value:
        given = _as_passed_on(m, callee.function, arguments)
        if constant(callee.policy.options.get("bind")):
            given = Arguments([_task_object(m, node), *given.positional], given.keywords, given.rest)
        return m.call(callee.inner, given, node)

    return with_retries(m, callee.policy, work, node, callee.function)


def _pass_on(m: Machine, task: Function, callee: Thing, arguments: Arguments) -> None:
    """Keep the arguments that a task gives its next run, by name."""
    listed = arguments.get("args", 0)
    if callee.name in ("retry", "apply_async"):
        positional = list(listed.items) if isinstance(listed, Seq) else []
        keywords = m.entries(arguments.get("kwargs", 1))
    else:
        positional, keywords = arguments.positional, arguments.keywords
    names = [name for name in task.parameters if name != "self"]
    m.store((task, "next run"), dict([*zip(names, positional, strict=False), *keywords.items()]))


def _as_passed_on(m: Machine, task: Function | None, first: Arguments) -> Arguments:
    passed = m.entries(Table((task, "next run")))
    return Arguments(first.positional, first.keywords | passed, first.rest)


def _task_object(m: Machine, node: Located) -> Thing:
    """The `self` of a bound Celery task."""
    task, request = Thing("self", "task", truthy=True), Thing("self.request", ("task", "request"))
    counter = frozenset({Fresh(m.next_serial(), "counter", m.site(node), "self.request.retries")})
    attempt = m.attempt
    known = attempt and m.plan and attempt.limit not in (None, math.inf)
    m.store(request.ident, {"retries": Const(attempt.number, counter) if attempt and known else unknown(counter)})
    m.store(
        task.ident,
        {
            "max_retries": Const(attempt.limit) if attempt and known else unknown(),
            "MaxRetriesExceededError": library("celery.MaxRetriesExceededError"),
        },
    )
    return task


def asks_for_retry(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> None:
    """`self.retry()`, or a task that puts itself on the queue again."""
    attempt = m.attempt
    if attempt is None:
        return
    if callee.name == "retry":
        attempt.asked_at = m.site(node)
        if (given := number(arguments.get("max_retries"))) is not None:
            attempt.limit = given
        if attempt.limit is not None and attempt.number >= attempt.limit and m.state.faulted:
            error = arguments.get("exc") or new_error(
                m, node, "celery.MaxRetriesExceededError", frozenset({CAUSED}), {}
            )
            raise m.leave("raise", error)
        m.state.retry_requested = True
        _pass_on(m, attempt.function, callee, arguments)
        m.record(Kind.SCHEDULE, node, subject="retry")
        raise m.leave("raise", new_error(m, node, RETRY_SIGNAL, frozenset({CAUSED}), {}))
    enqueues = m.vocabulary.is_one("enqueue_calls", callee.name) or callee.name == "send"
    if enqueues and callee.ident == (attempt.function, callee.name):
        attempt.asked_at, attempt.limit = m.site(node), None
        m.state.retry_requested = True
        _pass_on(m, attempt.function, callee, arguments)


def transport_retry(
    m: Machine, profile: Profile, method: str, configuration: dict[str, Value], node: Located
) -> Retry | None:
    """A urllib3 `Retry` that covers this method, or an SDK's own retries where they carry no key."""
    switch = configuration.get(profile.resends.keyless_switch)
    if switch and constant(switch) is not False:
        return Retry(m.site(node), f"{profile.resends.keyless_switch}()", profile.resends.keyless_retries + 1)
    policy = configuration.get("max_retries") or configuration.get("retries")
    if not isinstance(policy, Thing) or not policy.arguments or "Retry" not in policy.name or not policy.made_at:
        return None
    given = policy.arguments
    covers = _covers(given.get("allowed_methods") or given.get("method_whitelist"), method)
    total, reads, forced = given.get("total", 0), given.get("read"), given.get("status_forcelist")
    on_silence = not (isinstance(reads, Const) and reads.value in (0, False))
    statuses = tuple(map(constant, forced.items)) if isinstance(forced, Seq) else (500, 502) if forced else ()
    if not covers or number(total) == 0 or not (on_silence or statuses):
        return None
    count = 10 if total is None else number(total)
    attempts = None if count is None else int(count) + 1
    raises = constant(given.get("raise_on_status")) is not False
    return Retry(policy.made_at, "urllib3's Retry", attempts, "total=3", on_silence, statuses, raises)


def _covers(methods: Value | None, method: str) -> bool:
    """To urllib3, `None` and an empty list both mean every method."""
    if isinstance(methods, Seq):
        return not methods.items or method in map(constant, methods.items)
    return method in _RESENT_BY_DEFAULT if methods is None else isinstance(methods, Const)
