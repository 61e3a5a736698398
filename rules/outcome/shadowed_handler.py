"""PAY103: round a provider call, an earlier handler takes a later one's exceptions."""

import ast
from collections.abc import Iterator

from paylint.analysis.advice import (
    finding,
)
from paylint.analysis.provider_calls import ProviderCall
from paylint.faults.classes import error_classes, error_label, evaluate_in, lineage
from paylint.faults.events import ErrorClass, Note
from paylint.faults.interpreter import Interpreter
from paylint.faults.machine import Machine
from paylint.findings import Finding
from paylint.program.scopes import Site
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    seen = set()
    for call in project.code.provider_calls:
        for flow in call.ways:
            for site in flow.surveyed.tries:
                if site not in seen and len(getattr(site.node, "handlers", ())) > 1:
                    seen.add(site)
                    yield from _dead_handlers(Interpreter(flow.world, site.scope), site, call)


def _dead_handlers(m: Machine, site: Site, call: ProviderCall) -> Iterator[Finding]:
    assert isinstance(site.node, ast.stmt)
    handlers: list[ast.ExceptHandler] = site.node.handlers  # type: ignore[attr-defined]
    named = {each: error_classes(m, evaluate_in(m, site.scope, each.type)) for each in handlers if each.type}
    for index, handler in enumerate(handlers):
        takers = {
            error: next(
                (each for each in handlers[:index] if not lineage(m, error).isdisjoint(named.get(each, ()))), None
            )
            for error in named.get(handler, ())
            if _is_known(m, error)
            or "Exception" in (each for earlier in handlers[:index] for each in named.get(earlier, ()))
        }
        dead = {error: taker for error, taker in takers.items() if taker}
        if len(dead) < len(takers):
            # A class listed again in a broader tuple was singled out on purpose by the earlier handler.
            dead = {error: taker for error, taker in dead.items() if error not in named[taker]}
        for error, taker in list(dead.items())[:1]:
            if _same_treatment(handler, taker) and len(dead) < len(takers):
                continue
            first, label = ast.unparse(taker.type) if taker.type else "", error_label(error)
            what = "this handler never runs" if len(dead) == len(takers) else f"{label} never gets here"
            trail = [
                Note(call.send.site, f"{call.send.description} is sent"),
                Note(Site(site.scope, taker), f"`except {first}` comes first, and takes {label} too"),
            ]
            yield finding(
                "PAY103",
                Site(site.scope, handler),
                f"{what}: `except {first}` above it takes {label}",
                f"move the handler for {label} above the one for {first}",
                trail,
                call,
            )


def _is_known(m: Machine, error: ErrorClass) -> bool:
    """Two classes out of sight can share a name, as each model's `DoesNotExist` does."""
    return not isinstance(error, str) or "." not in error or m.world.knowledge.profile_of(error) is not None


def _same_treatment(one: ast.ExceptHandler, other: ast.ExceptHandler) -> bool:
    return list(map(ast.dump, one.body)) == list(map(ast.dump, other.body))
