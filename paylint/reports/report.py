"""The outcome of a check as every format reads it, with paths relative to the working directory."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from paylint.checking.identity import digest
from paylint.checking.sorting import Item, Sorting
from paylint.findings import Finding, Place, Severity, Step
from paylint.loading import Service
from paylint.sources.discovery import is_python
from paylint.sources.git import checkout_of
from paylint.sources.text import lines_of


@dataclass
class Report:
    # In order of place, each with its fingerprint.
    findings: dict[Finding, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    faulty_comments: list[Step] = field(default_factory=list)
    # Baseline entries whose findings are gone: the path, the rule and the symbol.
    fixed: list[tuple[str, str, str]] = field(default_factory=list)
    money_call_count: int = 0
    python_file_count: int = 0
    suppressed_count: int = 0
    known_count: int = 0
    fails: bool = False
    _origins: dict[str, tuple[Service, str]] = field(default_factory=dict)

    def lines(self, path: str) -> tuple[str, ...]:
        service, own_path = self._origins[path]
        return lines_of(service.sources, own_path)

    def whole(self, place: Place) -> Place:
        """The place with its end worked out."""
        end_line = place.end_line or place.line
        if place.end_column:
            return place._replace(end_line=end_line)
        text = "".join(self.lines(place.path)[end_line - 1 : end_line])
        start = place.column if end_line == place.line else 1
        return place._replace(end_line=end_line, end_column=max(len(text.rstrip()), start) + 1)

    def repository_path(self, path: str) -> str:
        """The path as a code host knows it, wherever in the checkout paylint was run."""
        service, own_path = self._origins[path]
        if checkout_of(service.sources.root) is None and not path.startswith("../"):
            return path
        return _path_in_checkout(service, own_path)

    def _path(self, service: Service, own_path: str) -> str:
        path = _from_working_folder(service.sources.root / own_path)
        self._origins[path] = (service, own_path)
        return path

    def _place(self, service: Service, place: Place) -> Place:
        return place._replace(path=self._path(service, place.path))

    def _finding(self, item: Item) -> Finding:
        finding, service = item.finding, item.service
        return replace(
            finding,
            place=self._place(service, finding.place),
            trace=tuple(Step(self._place(service, step.place), step.message) for step in finding.trace),
            call=finding.call and self._place(service, finding.call),
        )

    @classmethod
    def of(cls, sorting: Sorting, fail_on: Severity | None = None) -> "Report":
        report = cls()
        shown = [item for item in sorting.shown if item.was_asked_for]
        findings = [(report._finding(item), _fingerprint(item)) for item in shown]
        report.findings = dict(sorted(findings, key=lambda pair: (pair[0].place, pair[0].rule)))
        report.suppressed_count = sum(item.was_asked_for for item, _ in sorting.suppressed)
        report.known_count = sum(item.was_asked_for for item in sorting.known)
        report.faulty_comments = sorted(
            Step(report._place(service, fault.place), fault.message) for service, fault in sorting.faulty_comments()
        )
        report.fixed = sorted(
            (_from_working_folder(entry.identity.file), entry.identity.rule, entry.identity.symbol)
            for entries in sorting.fixed.values()
            for entry in entries
        )
        for examined in sorting.examined:
            service, examination = examined.service, examined.examination
            report.skipped.update({report._path(service, path): why for path, why in examination.skipped.items()})
            report.notices += [notice for notice in examination.notices if notice not in report.notices]
            report.money_call_count += examination.money_call_count
            report.python_file_count += sum(map(service.governs, service.sources.python_files))
        report.skipped = dict(sorted(report.skipped.items()))
        report.fails = any(is_python(path) for path in report.skipped) or any(
            item.finding.severity == "error" or (fail_on or item.service.settings.fail_on) == "warning"
            for item in shown
        )
        return report


def _from_working_folder(file: str | Path) -> str:
    return os.path.relpath(file).replace(os.sep, "/")


def _path_in_checkout(service: Service, own_path: str) -> str:
    root = service.sources.root
    return (root / own_path).relative_to(checkout_of(root) or root).as_posix()


def _fingerprint(item: Item) -> str:
    return digest(_path_in_checkout(item.service, item.finding.place.path), *item.identity[1:], str(item.repeat))[:32]
