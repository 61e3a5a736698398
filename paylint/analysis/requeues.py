"""Retries that a job's decorator does not show: its queue runs it again because of how it ends."""

import ast
from collections.abc import Iterator

from paylint.analysis.tables import Cell
from paylint.faults.events import Retry
from paylint.faults.machine import World
from paylint.faults.values import Thing, constant, options
from paylint.program.scopes import Function, Site, dotted

_ARQ_SIGNALS = ("arq.Retry()", "arq.worker.Retry()")


def requeued(cell: Cell) -> Retry | None:
    """The queue's retry that an exception sets off when it leaves the job."""
    job, world = cell.flow.entry, cell.flow.world
    if cell.resends or not cell.escapes or cell.flow.has_callers:
        return None
    endings = (ending.value for ending in cell.run.endings if ending.kind == "raise")
    errors = [each for value in endings for each in options(value) if isinstance(each, Thing)]
    for error in errors:
        if error.made_at and error.path in _ARQ_SIGNALS:
            return Retry(error.made_at, "arq", None)
        if error.made_at and error.name == "retry" and _is_celery_class(job):
            return Retry(error.made_at, "Celery", None)
    if "defn" in job.decorator_names and "temporalio" in job.module.text:
        return None if all(map(_forbids_retry, errors)) else _by_temporal(world, job)
    return _by_rq(world, job)


def _is_celery_class(job: Function) -> bool:
    return job.owner is not None and any(job.module.spelt_out(base).endswith("Task") for base in job.owner.node.bases)


def _forbids_retry(error: Thing) -> bool:
    return bool(error.arguments and constant(error.arguments.get("non_retryable")))


def _by_temporal(world: World, activity: Function) -> Retry | None:
    """An activity is retried without limit, unless the workflow that starts it gives a policy."""
    cap = "RetryPolicy(maximum_attempts=3)"
    starts = [start for start in _calls_given(world, activity) if "activity" in dotted(start[1])]
    for site, call in starts:
        policy = _keyword(call, "retry_policy")
        if policy is None:
            return Retry(site, "Temporal", None if _keyword(call, "schedule_to_close_timeout") else 0, cap)
        attempts = _count(_written_out(site, policy), "maximum_attempts")
        if attempts is not None and attempts != 1:
            return Retry(site, "Temporal", attempts, cap)
    return None if starts else Retry(activity.site, "Temporal", None, cap)


def _by_rq(world: World, job: Function) -> Retry | None:
    """`queue.enqueue(job, retry=Retry(max=3))`"""
    if not world.program.files_naming("rq"):
        return None
    for site, call in _calls_given(world, job):
        policy = _keyword(call, "retry")
        if policy and (retries := _count(_written_out(site, policy), "max")):
            return Retry(site, "RQ", retries + 1, "Retry(max=3)")
    return None


def _calls_given(world: World, job: Function) -> Iterator[tuple[Site, ast.Call]]:
    for scope in world.program.scopes_naming(job.name):
        for node in (each for statement in scope.body for each in ast.walk(statement)):
            if isinstance(node, ast.Call) and any(
                dotted(each).rpartition(".")[2] == job.name for each in node.args[:2]
            ):
                yield Site(scope, node), node


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _written_out(site: Site, value: ast.expr) -> ast.expr:
    """What a variable of the function or its module was given."""
    bound = site.scope.bindings.get(dotted(value)) or site.scope.module.bindings.get(dotted(value))
    return getattr(bound[-1], "value", value) if bound and isinstance(value, ast.Name) else value


def _count(policy: ast.expr, name: str) -> int | None:
    given = _keyword(policy, name) or next(iter(policy.args), None) if isinstance(policy, ast.Call) else None
    return given.value if isinstance(given, ast.Constant) and isinstance(given.value, int) else None
