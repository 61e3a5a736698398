"""Celery's limits on a task: from its caller, its options, its worker's flags, then the app's settings."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from paylint.chain.configs import nearness
from paylint.faults.conditions import truth
from paylint.faults.values import Table, number, text_of
from paylint.program.scopes import Site
from paylint.timing.jobs import Job, JobLimit, job_limit
from paylint.timing.limits import is_none
from paylint.timing.settings import Setting, in_force, settings_named
from paylint.timing.workers import Worker, celery_workers

# The limits that a pool does not enforce.
_IGNORED_BY_POOL = {
    "solo": ("time_limit", "soft_time_limit"),
    "threads": ("time_limit", "soft_time_limit"),
    "gevent": ("soft_time_limit",),
}
_OLD_NAMES = {
    "task_time_limit": "CELERYD_TASK_TIME_LIMIT",
    "task_soft_time_limit": "CELERYD_TASK_SOFT_TIME_LIMIT",
    "task_acks_late": "CELERY_ACKS_LATE",
    "task_routes": "CELERY_ROUTES",
    "task_default_queue": "CELERY_DEFAULT_QUEUE",
    "task_annotations": "CELERY_ANNOTATIONS",
    "broker_transport_options": "BROKER_TRANSPORT_OPTIONS",
}


def celery_limits(job: Job) -> list[JobLimit]:
    owner = job.function.owner
    is_task_class = (
        owner and job.function.name == "run" and any(ast.unparse(base).endswith("Task") for base in owner.node.bases)
    )
    if not ("Celery" in job.decorators or is_task_class) or not job.m.world.program.files_naming("celery"):
        return []
    task = _Task(job)
    return [*task.time_limits("time_limit"), *task.time_limits("soft_time_limit"), *task.redelivery()]


class _Task:
    def __init__(self, job: Job) -> None:
        self._job, self._m = job, job.m
        self._decorator = job.decorators.get("Celery")
        # None stands for `delay()` and the scheduler, which give no options.
        self._callers: list[Site | None] = [*job.calls_naming_it("apply_async", "delay")] or [None]

    def time_limits(self, name: str) -> Iterator[JobLimit]:
        for caller in self._callers:
            workers = self._workers_for(caller)
            enforcing = [each for each in workers if name not in _IGNORED_BY_POOL.get(each.text("pool"), ())]
            if workers and not enforcing:
                continue
            if own := self._option(name, caller):
                yield from job_limit("Celery", name, own)
                continue
            flag = name.replace("_", "-")
            for word in (each.options[flag] for each in enforcing if flag in each.options):
                if word.text.replace(".", "", 1).isdecimal() and float(word.text):
                    yield JobLimit("Celery", f"--{flag}", float(word.text), word.place)
            rivals = enforcing or self._workers
            if not rivals or any(flag not in each.options for each in rivals):
                yield from job_limit("Celery", f"task_{name}", self._setting(f"task_{name}"))

    def redelivery(self) -> Iterator[JobLimit]:
        """A message that is acknowledged before the task starts is never delivered again."""
        late = self._option("acks_late", None) or self._setting("task_acks_late")
        options, broker = self._setting("broker_transport_options"), self._setting("broker_url")
        if not (late and truth(self._m, late.value) and options):
            return
        if "amqp" in text_of(broker.value if broker else None) or "amqp" in self._broker_argument():
            return
        if seconds := self._m.entries(options.value).get("visibility_timeout"):
            scope, node = options.site
            written = (
                value
                for table in ast.walk(node)
                if isinstance(table, ast.Dict)
                for key, value in zip(table.keys, table.values, strict=True)
                if getattr(key, "value", None) == "visibility_timeout"
            )
            limits = job_limit("Celery", "visibility_timeout", Setting(Site(scope, next(written, node)), seconds))
            yield from (limit._replace(redelivers=True) for limit in limits)

    def _broker_argument(self) -> str:
        given = (
            each
            for each in settings_named(self._m, "broker", beside="celery(")
            if self._shares_app(each.site.scope.module.path)
        )
        return " ".join(text_of(each.value) for each in given)

    def _option(self, name: str, caller: Site | None) -> Setting | None:
        job = self._job
        given = (
            job.keyword(caller, name)
            if caller and "apply_async" in ast.unparse(getattr(caller.node, "func", caller.node))
            else None
        )
        found = given or self._annotation(name) or job.keyword(self._decorator, name)
        found = found or job.class_attribute(job.base_class(self._decorator), name)
        # None leaves the choice to the worker.
        return None if found and is_none(found.value) else found

    def _annotation(self, name: str) -> Setting | None:
        setting = self._setting("task_annotations")
        tables = self._m.entries(setting.value) if setting else {}
        matching = [table for task, table in tables.items() if task == "*" or self._is_named(task)]
        given = next(filter(None, (self._m.entries(table).get(name) for table in reversed(matching))), None)
        return Setting(setting.site, given) if setting and given else None

    def _is_named(self, pattern: str) -> bool:
        """The folder that modules are imported from is not known, so any ending of the path may be the name."""
        if given := self._job.keyword(self._decorator, "name"):
            return fnmatchcase(text_of(given.value), pattern)
        parts = [*self._job.function.module.name.split("."), self._job.function.name]
        return any(fnmatchcase(".".join(parts[start:]), pattern) for start in range(len(parts) - 1))

    def _setting(self, name: str) -> Setting | None:
        """Where files disagree, the one that allows most, so that a finding holds under all of them."""
        names = (name, f"CELERY_{name.upper()}", _OLD_NAMES.get(name, name.upper()))
        found = [each for each in settings_named(self._m, *names) if self._shares_app(each.site.scope.module.path)]
        return max(in_force(found), key=lambda each: number(each.value) or float("inf"), default=None)

    def _workers_for(self, caller: Site | None) -> list[Worker]:
        if not self._workers:
            return []
        default = self._setting("task_default_queue")
        default_queue = text_of(default.value) if default else "celery"
        queue = self._queue(caller) or default_queue
        return [each for each in self._workers if each.serves(queue, default_queue)]

    def _queue(self, caller: Site | None) -> str | None:
        if given := self._option("queue", caller):
            return text_of(given.value)
        routes = self._setting("task_routes")
        if routes and not isinstance(routes.value, Table):
            return "{a router's choice}"
        for pattern, route in self._m.entries(routes.value).items() if routes else ():
            if self._is_named(pattern):
                return text_of(self._m.entries(route).get("queue", route))
        return None

    @cached_property
    def _workers(self) -> list[Worker]:
        cache, program = self._m.world.cache, self._m.world.program
        if celery_workers not in cache:
            cache[celery_workers] = celery_workers(program.sources)
        return [worker for worker in cache[celery_workers] if self._is_for_this_app(worker)]

    def _is_for_this_app(self, worker: Worker) -> bool:
        if "app" not in worker.options:
            return True
        imports, app = self._m.world.program.imports, worker.options["app"]
        module = app.text.partition(":")[0]
        located = (imports.locate(name, app.place.path) for name in (module, module.rpartition(".")[0]) if name)
        location = next(filter(None, located), None)
        if location is None:
            return len(self._apps) < 2
        return self._shares_app(imports.file_at(location) or f"{location}/__init__.py")

    def _shares_app(self, path: str) -> bool:
        """In a project with several Celery apps, a file belongs to the nearest."""
        return len(self._apps) < 2 or not self._nearest_apps(path).isdisjoint(self._nearest_apps(self._home))

    def _nearest_apps(self, path: str) -> set[str]:
        ranks = {app: (app == path, nearness(app, path)[0]) for app in self._apps}
        return {app for app, rank in ranks.items() if rank == max(ranks.values())}

    @cached_property
    def _apps(self) -> list[str]:
        program = self._m.world.program
        return [path for path in program.files_naming("Celery") if b"Celery(" in program.contents[path]]

    @cached_property
    def _home(self) -> str:
        """The file that makes the task's app or, for a shared task, its own."""
        references, own = self._job.references, self._job.function.module.path
        node = getattr(self._decorator.node, "func", self._decorator.node) if self._decorator else None
        app = (
            references.meaning(self._decorator._replace(node=node.value))
            if self._decorator and isinstance(node, ast.Attribute)
            else None
        )
        return (app and self._m.world.program.imports.file_at(app.location)) or own
