"""Weighs the evidence for each item of the checklist. An item is met only if all of it, and some, speaks for it."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from paylint.audit.model import Check, Evidence, Spot, Status, Symptom

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Observed(NamedTuple):
    """What one service shows."""

    name: str
    evidence: Iterable[tuple[str, Evidence]]
    # Including those of rules that the settings turn off.
    findings: list[Symptom]


@cache
def _items() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def rules_in_checklist() -> set[str]:
    return {rule for item in _items().values() for rule in item.get("rules", ())}


def weigh(services: Sequence[Observed], suppressed: Collection[Symptom]) -> list[Check]:
    items = _items()
    pooled: dict[str, list[Evidence]] = {name: [] for name in items}
    for service in services:
        own: dict[str, list[Evidence]] = {name: [] for name in items}
        for name, evidence in service.evidence:
            own[name].append(evidence)
        for name, item in items.items():
            against = [each for each in service.findings if each.rule in item.get("rules", ())]
            found = [Evidence(False, f"{each.message} ({each.rule})", each.at) for each in against] + own[name]
            # What one service does is no evidence for another.
            where = f"{service.name}: " if len(services) > 1 else ""
            pooled[name] += found or [Evidence(None, where + item["sought"])]
    disputed = {each.at for each in suppressed}
    return [
        _check(name, item["topic"], item["title"], pooled[name], disputed) for name, item in items.items() if services
    ]


def _check(name: str, topic: str, title: str, evidence: list[Evidence], disputed: Collection[Spot]) -> Check:
    # A suppression says that paylint is wrong there. That is no proof either way.
    evidence = [
        replace(each, holds=None, text=f"suppressed: {each.text}")
        if each.holds is False and each.at in disputed
        else each
        for each in evidence
    ]
    by_place: dict[object, Evidence] = {}
    for each in sorted(evidence, key=lambda each: (False, None, True).index(each.holds)):
        by_place.setdefault((each.at, each.holds is True) if each.at else each.text, each)
    faulted = {each.at for each in by_place.values() if each.holds is False}
    kept = [each for each in by_place.values() if each.holds is False or each.at not in faulted]
    verdicts = {each.holds for each in kept}
    status: Status = "not met" if False in verdicts else "met" if verdicts == {True} else "not visible"
    return Check(name, topic, title, status, kept)
