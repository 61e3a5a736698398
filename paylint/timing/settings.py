"""Finds where the project sets something for the whole process, by searching for its name."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from paylint.chain.stages import PRODUCTION, stage_of, takes_real_payments
from paylint.faults.classes import evaluate_in
from paylint.faults.machine import Machine
from paylint.faults.values import Value
from paylint.program.scopes import Module, Site, dotted
from paylint.timing.references import called_name, nodes_near


class Setting(NamedTuple):
    site: Site
    value: Value


def settings_named(m: Machine, *names: str, beside: str = "") -> list[Setting]:
    """Each `name = v`, `x.name = v`, `x["name"] = v`, `f(name=v)` and `{"name": v}` that production may run.

    With `beside`, only in the files that hold that lower-case fragment.
    """
    key = ("<settings>", names, beside)
    if key not in m.world.cache:
        sites = [
            (Site(module.scope_at(holder.lineno), holder), value)
            for name in names
            for module in _modules(m, name, r"""["']?\]?\s*(?:=(?!=)|:)""", beside)
            for holder, value in _assignments(module, name)
        ]
        sites.sort(key=lambda each: each[0].order)
        m.world.cache[key] = [Setting(site, evaluate_in(m, site.scope, value)) for site, value in sites]
    found: list[Setting] = m.world.cache[key]
    return found


def calls_named(m: Machine, name: str, beside: str = "") -> list[Setting]:
    """Each call of a library's function, with its result, which holds the arguments."""
    key = ("<calls>", name, beside)
    if key not in m.world.cache:
        m.world.cache[key] = [
            Setting(Site(scope := module.scope_at(node.lineno), node), evaluate_in(m, scope, node))
            for module in _modules(m, name, r"\(", beside)
            for node in nodes_near(module, name)
            if isinstance(node, ast.Call) and called_name(node) == name
        ]
    found: list[Setting] = m.world.cache[key]
    return found


def in_force(settings: list[Setting]) -> list[Setting]:
    """The last of each file and, where production has files of its own, only theirs."""
    last = {setting.site.scope.module.path: setting for setting in settings}
    return [setting for path, setting in last.items() if stage_of(path) == PRODUCTION] or list(last.values())


def _modules(m: Machine, name: str, followed_by: str, beside: str) -> Iterator[Module]:
    program = m.world.program
    paths = [path for path in program.files_naming(name) if not _is_for_another_stage(path)]
    return program.modules_matching(name + followed_by, program.files_containing([beside], paths) if beside else paths)


def _is_for_another_stage(path: str) -> bool:
    return ("settings" in path or "conf" in path) and not takes_real_payments(stage_of(path))


def _assignments(module: Module, name: str) -> Iterator[tuple[ast.stmt | ast.expr, ast.expr]]:
    for node in nodes_near(module, name):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(_last_name(target) == name for target in targets):
                yield node, node.value
        elif isinstance(node, ast.keyword) and node.arg == name:
            yield node.value, node.value
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((value, value) for key, value in pairs if getattr(key, "value", None) == name)


def _last_name(target: ast.expr) -> object:
    if isinstance(target, ast.Subscript):
        return getattr(target.slice, "value", None)
    return dotted(target).rpartition(".")[2]
