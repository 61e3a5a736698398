"""What the readers of each task queue share: a job, and a limit on one run of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from paylint.faults.classes import bases, class_variable, evaluate_in
from paylint.faults.machine import Machine
from paylint.faults.retries import retry_policy
from paylint.faults.values import ClassRef, Thing, number, unknown
from paylint.findings import Place
from paylint.program.scopes import Class, Function, Site
from paylint.timing.references import Name, References, called_name
from paylint.timing.settings import Setting


class JobLimit(NamedTuple):
    system: str
    # As it is spelt where it is set.
    setting: str
    seconds: float
    place: Place
    symbol: str = ""
    is_default: bool = False
    # The job is handed to a second worker, not stopped.
    redelivers: bool = False
    # How many of the setting's units make a second.
    scale: int = 1


def job_limit(system: str, name: str, setting: Setting | None, scale: int = 1) -> list[JobLimit]:
    """Empty where the setting is absent, turned off or not known."""
    amount = number(setting.value) if setting else None
    if setting is None or amount is None or amount <= 0:
        return []
    return [JobLimit(system, name, amount / scale, setting.site.place, setting.site.scope.qualname, scale=scale)]


@dataclass
class Job:
    """A function that a queue may run."""

    m: Machine
    references: References
    function: Function

    @cached_property
    def decorators(self) -> dict[str, Site]:
        """By the task queue that each belongs to."""
        found = {}
        for node, name in zip(self.function.decorators, self.function.decorator_names, strict=True):
            site = Site(self.function.parent or self.function, node)
            made = evaluate_in(self.m, site.scope, node)
            policy = retry_policy(self.m, made, site) if isinstance(made, Thing) else None
            if policy and policy.retrier.is_task:
                found[policy.retrier.name] = site
            elif name == "job" and getattr(made, "path", "").startswith(("rq.", "django_rq.")):
                found["RQ"] = site
        return found

    def keyword(self, call: Site | None, *names: str) -> Setting | None:
        """An argument of a call. It is unknown where `**options` may hold it."""
        if call is None or not isinstance(call.node, ast.Call):
            return None
        for keyword in call.node.keywords:
            if keyword.arg in names:
                return Setting(Site(call.scope, keyword.value), evaluate_in(self.m, call.scope, keyword.value))
        for keyword in call.node.keywords:
            if keyword.arg is None:
                table = evaluate_in(self.m, call.scope, keyword.value)
                given = (
                    unknown()
                    if isinstance(table, Thing)
                    else next(filter(None, map(self.m.entries(table).get, names)), None)
                )
                if given:
                    return Setting(Site(call.scope, keyword.value), given)
        return None

    def class_attribute(self, cls: Class | None, name: str) -> Setting | None:
        owners = (each for each in (bases(self.m, cls)[0] if cls else ()) if name in each.bindings)
        owner = next(owners, None)
        return Setting(Site(owner, owner.bindings[name][-1]), class_variable(self.m, owner, name)) if owner else None

    def base_class(self, decorator: Site | None) -> Class | None:
        base = self.keyword(decorator, "base")
        return base.value.cls if base and isinstance(base.value, ClassRef) else self.function.owner

    def calls_naming_it(self, *names: str) -> Iterator[Site]:
        """The calls of these names that the job is an argument of, or whose receiver it is."""
        for scope, node in self.references.uses(Name.of(self.function), tuple(f"{name}(" for name in names)):
            parent = self.references.parent(node)
            call = self.references.parent(parent) if isinstance(parent, ast.Attribute) else parent
            if isinstance(call, ast.Call) and called_name(call) in names:
                yield Site(scope, call)
