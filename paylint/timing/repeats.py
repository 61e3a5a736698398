"""What sends a call again, within one request or one run of a task, when the provider stays silent."""

import ast
import math
import re
from collections.abc import Callable as Action
from dataclasses import dataclass

from paylint.analysis.tables import Flow
from paylint.faults.classes import evaluate_in
from paylint.faults.events import Retry, Send
from paylint.faults.injection import Fault
from paylint.faults.machine import Machine
from paylint.faults.retries import Policy, retry_policy
from paylint.faults.values import Arguments, Const, Thing, Value, number
from paylint.program.scopes import Site, dotted
from paylint.timing.clients import call_option, client_option, clients_of, module_options, uses_module_settings

# The major version from which an SDK retries by default, where older ones are still in use.
_RETRIES_SINCE = {"stripe": 11}
_DEPENDENCY_FILE = re.compile(
    r"(^|/)(requirements[^/]*(/[^/]+)?\.(txt|in)|pyproject\.toml|setup\.cfg|Pipfile|(poetry|uv|pdm)\.lock)$"
)
_URLLIB3_MAX_BACKOFF = 120
_STAMINA_SECONDS = 45


@dataclass(frozen=True)
class Repeat:
    site: Site
    # In all. Infinite is no limit, and None a limit that is not known.
    attempts: float | None
    # The seconds slept after an attempt, which counts from 0. Random pauses count as none.
    pause: Action[[int], float] = lambda attempt: 0
    # No attempt starts once this many seconds have passed.
    stop_after: float = math.inf


def _doubling(first: float, most: float = math.inf, factor: float = 2, least: float = 0) -> Action[[int], float]:
    return lambda attempt: max(least, min(first * factor ** min(attempt, 30), most))


def library_repeat(flow: Flow) -> Repeat:
    """The retries of the SDK or of the transport under the call."""
    m, send = flow.success.run.machine, flow.send
    resends = send.profile.resends
    pause = _doubling(resends.backoff, resends.max_backoff or math.inf)
    if send.resent_by:
        configuration = dict(send.configuration)
        policy = configuration.get("max_retries") or configuration.get("retries")
        if isinstance(policy, Thing) and policy.arguments:
            return _urllib3_repeat(send.resent_by, policy.arguments)
        return Repeat(send.resent_by.site, send.resent_by.attempts, pause)
    retries = _sdk_retries(m, send)
    return Repeat(send.site, None if retries is None else retries + 1, pause)


def _urllib3_repeat(retry: Retry, given: Arguments) -> Repeat:
    attempts: float | None = retry.attempts
    if isinstance(reads := given.get("read", 2), Const) and isinstance(reads.value, int):
        attempts = min(attempts or math.inf, reads.value + 1)
    pause = _doubling(
        number(given.get("backoff_factor")) or 0, number(given.get("backoff_max")) or _URLLIB3_MAX_BACKOFF
    )
    # The first retry is immediate.
    return Repeat(retry.site, attempts, lambda attempt: pause(attempt) if attempt else 0)


def _sdk_retries(m: Machine, send: Send) -> float | None:
    resends = send.profile.resends
    if not resends.setting:
        # With no setting of their own, SDKs repeat only the calls to which they add a key.
        return resends.retries if send.callee.name == "create" or send.profile in m.world.knowledge.taught else 0
    names = (resends.setting,)
    if given := call_option(m, send, names) or client_option(m, send, clients_of(m, send), names):
        return number(given.value)
    if not uses_module_settings(send):
        return 0
    if counts := [number(setting.value) for setting in module_options(m, send, names)]:
        return None if None in counts else max(count or 0 for count in counts)
    package = send.profile.imports[0] if send.profile.imports else ""
    return 0 if package in _RETRIES_SINCE and _is_held_below(m, package, _RETRIES_SINCE[package]) else resends.retries


def _is_held_below(m: Machine, package: str, major: int) -> bool:
    """Whether the project's dependency files allow only versions before this one."""
    key = ("<held below>", package)
    if key not in m.world.cache:
        sources = m.world.program.sources
        pin = re.compile(
            rf"""(?im)(?:^|["'\s]){package}(?:\[\w+\])?(?:"\s*version)?"""
            r"""[\s(]*(?:=\s*"[~^=]*|[=~]=|(?:>=?[\d. ]+,\s*)?(<=?))\s*(\d+)([.\d]*)"""
        )
        texts = [sources.read(path) or b"" for path in sources.other_files if _DEPENDENCY_FILE.search(path)]
        newest = [
            int(version) - (bound == "<" and not rest.strip(".0"))
            for text in texts
            for bound, version, rest in pin.findall(text.decode("utf-8-sig", "replace"))
        ]
        m.world.cache[key] = bool(newest) and max(newest) < major
    return bool(m.world.cache[key])


def code_repeats(flow: Flow) -> list[Repeat]:
    """Loops and decorators. A task's own retries are left out: each is a new run."""
    cell = next(flow.cells(Fault.READ_TIMEOUT), None)
    if cell is None:
        return []
    if cell.resends and not cell.retries:
        # Recursion, or a second call in a handler.
        return [Repeat(flow.send.site, 1 + len(cell.resends))]
    queues = {retrier.name for retrier in flow.world.knowledge.retriers if retrier.is_task}
    retries = [each for each in cell.retries if each is not flow.send.resent_by and each.mechanism not in queues]
    by_site = {retry.site.node: retry for retry in sorted(retries, key=lambda retry: retry.attempts or math.inf)}
    return [_repeat(flow.success.run.machine, retry) for retry in by_site.values()]


def _repeat(m: Machine, retry: Retry) -> Repeat:
    scope, node = retry.site
    attempts = math.inf if retry.attempts == 0 else retry.attempts
    source = node.iter if isinstance(node, ast.For | ast.AsyncFor) else node
    if retry.mechanism != "the loop" and isinstance(source, ast.expr):
        made = evaluate_in(m, scope, source)
        if isinstance(made, Thing) and (policy := retry_policy(m, made, retry.site)):
            stop_after = _stop_after(policy)
            by_time_alone = stop_after < math.inf and not policy.option(policy.retrier.attempts) and attempts is None
            return Repeat(retry.site, math.inf if by_time_alone else attempts, _policy_pause(policy), stop_after)
    return Repeat(retry.site, attempts, lambda attempt: _loop_pause(m, retry.site, attempt))


def _stop_after(policy: Policy) -> float:
    if policy.retrier.name == "stamina":
        return number(policy.options.get("timeout", Const(_STAMINA_SECONDS))) or math.inf
    seconds = number(policy.option(policy.retrier.deadline)) or math.inf
    return seconds / 1000 if policy.retrier.name == "retrying" else seconds


def _policy_pause(policy: Policy) -> Action[[int], float]:
    options, wait = policy.options, policy.options.get("wait")
    if isinstance(wait, Thing) and wait.name == "wait_exponential" and wait.arguments:
        names = ("multiplier", "max", "exp_base", "min")
        first, most, factor, least = (number(wait.arguments.get(name, index)) for index, name in enumerate(names))
        return _doubling(first or 1, most or math.inf, factor or 2, least or 0)
    if fixed := number(options.get("wait_fixed")):
        return _doubling(fixed / 1000 if policy.retrier.name == "retrying" else fixed, factor=1)
    first, most, factor = (number(options.get(name)) for name in ("delay", "max_delay", "backoff"))
    return _doubling(first or 0, most or math.inf, factor or 1)


def _loop_pause(m: Machine, site: Site, attempt: int) -> float:
    """The shortest of the loop's sleeps, since it is not known which one follows a timeout."""
    loop = site.node
    sleeps = [
        node.args[0]
        for node in ast.walk(loop)
        if isinstance(node, ast.Call) and node.args and dotted(node).rpartition(".")[2] == "sleep"
    ]

    def in_this_round(side: Machine, seconds: ast.expr) -> Value:
        if isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call) and dotted(loop.iter) == "range":
            start = number(side.eval(loop.iter.args[0])) if len(loop.iter.args) > 1 else 0
            side.assign(loop.target, Const((start or 0) + attempt))
        return side.eval(seconds)

    def seconds_of(sleep: ast.expr) -> float:
        return number(m.aside(site.scope, lambda side: in_this_round(side, sleep))) or 0

    return min(map(seconds_of, sleeps), default=0)
