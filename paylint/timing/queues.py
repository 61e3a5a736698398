"""The limits that task queues put on one run of a job."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.tables import Flow
from paylint.faults.interpreter import Interpreter
from paylint.faults.values import Const, constant, number
from paylint.program.scopes import Function, Site
from paylint.timing.celery_limits import celery_limits
from paylint.timing.jobs import Job, JobLimit, job_limit
from paylint.timing.limits import is_none
from paylint.timing.references import Name, References, called_name, nodes_near
from paylint.timing.settings import Setting, calls_named, in_force, settings_named

_DRAMATIQ_SECONDS = 600
_RQ_SECONDS = 180
_ARQ_SECONDS = 300
_RQ_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def job_limits(flow: Flow) -> list[JobLimit]:
    """The limits on the job that the flow starts in. Empty where it starts in none."""
    cache, key = flow.world.cache, ("<job limits>", flow.entry)
    if key not in cache:
        job = _job(flow, flow.entry)
        readers = (celery_limits, _dramatiq, _huey, _rq, _arq)
        cache[key] = [limit for reader in readers for limit in reader(job)]
    return list(dict.fromkeys([*cache[key], *_sqs(flow)]))


def _job(flow: Flow, function: Function) -> Job:
    references = flow.world.cache.setdefault(References, References(flow.world.program))
    return Job(Interpreter(flow.world, function, effects=False), references, function)


def _by_default(system: str, name: str, seconds: float, site: Site, scale: int = 1) -> list[JobLimit]:
    return [JobLimit(system, name, seconds, site.place, site.scope.qualname, is_default=True, scale=scale)]


def _most_generous(settings: list[Setting]) -> Setting | None:
    """Where it is not known which applies. One whose value is not known may be the longest."""
    return max(settings, key=lambda setting: number(setting.value) or float("inf"), default=None)


def _dramatiq(job: Job) -> list[JobLimit]:
    if not (decorator := job.decorators.get("Dramatiq")):
        return []
    middleware = [job.keyword(call.site, "time_limit") for call in calls_named(job.m, "TimeLimit")]
    general = job.keyword(decorator, "time_limit") or _most_generous([each for each in middleware if each])
    found = []
    for caller in [*job.calls_naming_it("send", "send_with_options")] or [decorator]:
        given = job.keyword(caller, "time_limit") if called_name(caller.node) == "send_with_options" else None
        if setting := given or general:
            found += job_limit("Dramatiq", "time_limit", setting, scale=1000)
        else:
            found += _by_default("Dramatiq", "time_limit", _DRAMATIQ_SECONDS, decorator, scale=1000)
    return found


def _huey(job: Job) -> list[JobLimit]:
    return job_limit("Huey", "timeout", job.keyword(job.decorators.get("Huey"), "timeout"))


def _rq(job: Job) -> Iterator[JobLimit]:
    program = job.m.world.program
    if not (program.files_naming("rq") or program.files_naming("django_rq")):
        return
    calls = [*job.calls_naming_it("enqueue", "enqueue_in", "enqueue_at", "enqueue_call")]
    decorator = job.decorators.get("RQ")
    for call in [*([decorator] if decorator and not calls else []), *calls]:
        name = "timeout" if call is decorator or called_name(call.node) == "enqueue_call" else "job_timeout"
        if (given := job.keyword(call, name)) and not is_none(given.value):
            yield from job_limit("RQ", name, _in_seconds(given))
        elif general := _rq_queue_defaults(job):
            yield from job_limit("RQ", "default_timeout", _most_generous(general))
        else:
            yield from _by_default("RQ", name, _RQ_SECONDS, call)


def _rq_queue_defaults(job: Job) -> list[Setting]:
    of_queues = [
        job.keyword(call.site, "default_timeout")
        for name in ("Queue", "get_queue")
        for call in calls_named(job.m, name, "default_timeout")
    ]
    of_django = [
        each
        for each in settings_named(job.m, "DEFAULT_TIMEOUT", beside="rq_queues")
        if isinstance(each.site.node, ast.expr)
    ]
    return [_in_seconds(each) for each in (*of_queues, *of_django) if each]


def _in_seconds(setting: Setting) -> Setting:
    """RQ also takes "90s", "5m" and "1h"."""
    written = re.fullmatch(r"(\d{1,9})([smhd]?)", str(constant(setting.value)).lower())
    return setting._replace(value=Const(int(written[1]) * _RQ_UNITS[written[2]])) if written else setting


def _arq(job: Job) -> Iterator[JobLimit]:
    if not (isinstance(job.function.node, ast.AsyncFunctionDef) and job.m.world.program.files_naming("arq")):
        return
    for scope, node in job.references.uses(Name.of(job.function), ("functions", "cron_jobs")):
        parent = job.references.parent(node)
        wrapped = (
            Site(scope, parent) if isinstance(parent, ast.Call) and called_name(parent) in ("func", "cron") else None
        )
        if not (wrapped or isinstance(parent, ast.List | ast.Tuple)):
            continue
        if own := job.keyword(wrapped, "timeout"):
            yield from job_limit("arq", "timeout", own)
        elif general := in_force(settings_named(job.m, "job_timeout")):
            of_worker = [each for each in general if each.site.scope is scope]
            yield from job_limit("arq", "job_timeout", _most_generous(of_worker or general))
        else:
            yield from _by_default("arq", "job_timeout", _ARQ_SECONDS, Site(scope, node))


def _sqs(flow: Flow) -> Iterator[JobLimit]:
    """A consumer that hides a message for a fixed time, and deletes it only after the call."""
    for link in flow.surveyed.path[1:]:
        function = link.site.scope
        if not isinstance(function, Function) or "VisibilityTimeout" not in function.source:
            continue
        before = "\n".join(function.module.lines[function.node.lineno - 1 : link.site.node.lineno - 1])
        if re.search("change_(message_)?visibility", function.module.text) or re.search(
            r"\.delete(_message)?\(", before
        ):
            continue
        job = _job(flow, function)
        for node in nodes_near(function.module, "VisibilityTimeout"):
            if (
                isinstance(node, ast.Call)
                and called_name(node).startswith("receive_message")
                and function.node.lineno <= node.lineno < link.site.node.lineno
            ):
                limits = job_limit("SQS", "VisibilityTimeout", job.keyword(Site(function, node), "VisibilityTimeout"))
                yield from (limit._replace(redelivers=True) for limit in limits)
