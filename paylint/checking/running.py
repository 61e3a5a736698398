"""Runs rules on a project."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from paylint.catalogue import all_rules, default_codes, expand
from paylint.findings import Finding, Place, Step
from paylint.settings import Settings

if TYPE_CHECKING:
    from paylint.project import Project

_MAX_STEPS = 12


class Selection(NamedTuple):
    """Rule codes from the command line."""

    select: frozenset[str] | None = None
    extend_select: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()

    def codes(self, settings: Settings) -> frozenset[str]:
        """The rules to run. `select` here replaces all that the settings say; the other two adjust it."""
        codes = self.select
        if codes is None:
            codes = default_codes() if settings.select is None else frozenset(settings.select)
            codes = codes.union(settings.extend_select).difference(settings.ignore)
        return (codes | self.extend_select) - self.ignore


def run_rules(project: "Project", select: Iterable[str] | None = None) -> list[Finding]:
    """The findings of the rules named by code, prefix or name, in order of place, each with its severity.

    Without `select`, the project's settings choose. Suppressions and baselines are not applied.
    """
    codes = Selection().codes(project.settings) if select is None else expand(select)
    findings: dict[tuple[Place, str], Finding] = {}
    for code in sorted(codes):
        rule = all_rules()[code]
        for finding in import_module(rule.module).check(project):
            severity = project.settings.severity.get(code) or finding.severity or rule.severity
            key = (finding.place, finding.rule)
            if key not in findings or (severity, findings[key].severity) == ("error", "warning"):
                findings[key] = replace(finding, severity=severity)
            else:
                findings[key] = _with_call_of(finding, findings[key])
    return [findings[key] for key in sorted(findings)]


def _with_call_of(other: Finding, kept: Finding) -> Finding:
    """One place can be at fault for several calls or callers, and its trace names them."""
    shown = {kept.place, kept.call, *(step.place for step in kept.trace)}
    if other.call is None or len(kept.trace) >= _MAX_STEPS:
        return kept
    if other.call not in shown:
        return replace(kept, trace=(*kept.trace, Step(other.call, "the same holds for this call")))
    callers = [step.place for step in other.trace if step.message.startswith("calls ") and step.place not in shown]
    return replace(kept, trace=(*kept.trace, *(Step(place, "it is also reached from here") for place in callers[:1])))
