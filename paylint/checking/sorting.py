"""Sorts the findings of one or more services into those to show and those set aside."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from paylint.checking.baseline import Entry, pair_up, read_baseline
from paylint.checking.examining import Examination
from paylint.checking.identity import Identity, identify
from paylint.checking.suppressions import Suppression, places_of
from paylint.findings import Finding, Place, Step
from paylint.loading import Service
from paylint.sources.discovery import is_python
from paylint.sources.ignores import Patterns


@dataclass(frozen=True)
class Examined:
    service: Service
    codes: frozenset[str]
    examination: Examination

    @property
    def is_complete(self) -> bool:
        """Where code could not be read, a finding that is missing may not be gone."""
        return not any(is_python(path) for path in self.examination.skipped)

    def suppressions_of(self, finding: Finding) -> list[Suppression]:
        paths = {place.path for place in places_of(finding)}
        return [each for path in sorted(paths) for each in self._suppressions.get(path, ()) if each.covers(finding)]

    def is_ignored_by_path(self, finding: Finding) -> bool:
        return any(finding.rule in codes and paths.verdict(finding.place.path) for paths, codes in self._path_ignores)

    @cached_property
    def _suppressions(self) -> dict[str, list[Suppression]]:
        by_path: dict[str, list[Suppression]] = {}
        for suppression in self.examination.suppressions:
            by_path.setdefault(suppression.place.path, []).append(suppression)
        return by_path

    @cached_property
    def _path_ignores(self) -> list[tuple[Patterns, tuple[str, ...]]]:
        settings = self.service.settings
        return [(Patterns(settings.folder, [pattern]), codes) for pattern, codes in settings.per_path_ignores.items()]


class Item(NamedTuple):
    """A finding with the service that it came from."""

    finding: Finding
    service: Service
    identity: Identity
    # How many findings with the same identity come before it.
    repeat: int = 0

    @property
    def was_asked_for(self) -> bool:
        return any(self.service.was_named(place.path) for place in places_of(self.finding))


@dataclass
class Sorting:
    examined: Sequence[Examined]
    shown: list[Item] = field(default_factory=list)
    # With the reason given.
    suppressed: list[tuple[Item, str]] = field(default_factory=list)
    # In a baseline, or there before the revision.
    known: list[Item] = field(default_factory=list)
    # By baseline file, the entries whose findings are gone.
    fixed: dict[Path, list[Entry]] = field(default_factory=dict)
    _used_comments: set[tuple[Path, Place, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        seen: set[tuple[Path, Place, str]] = set()
        repeats: Counter[Identity] = Counter()
        for examined in self.examined:
            service, root = examined.service, examined.service.sources.root
            for finding in examined.examination.findings:
                suppressions = examined.suppressions_of(finding)
                self._used_comments.update((root, each.place, each.rule) for each in suppressions)
                # Shared files are analysed with each service; a finding is the innermost one's that it touches.
                key = (root, finding.place, finding.rule)
                if key in seen or not any(service.governs(place.path) for place in places_of(finding)):
                    continue
                seen.add(key)
                item = Item(finding, service, identify(finding, service.sources))
                if suppressions:
                    self.suppressed.append((item, suppressions[0].reason))
                elif examined.is_ignored_by_path(finding):
                    self.suppressed.append((item, f"`per-path-ignores` in {service.settings.path}"))
                else:
                    self.shown.append(item._replace(repeat=repeats[item.identity]))
                    repeats[item.identity] += 1

    def set_aside(self, known: Sequence[Identity], services: Collection[Service] | None = None) -> dict[int, Item]:
        """Move what is known out of `shown`. Returns the items moved, by the index of what knew them."""
        candidates = [item for item in self.shown if services is None or item.service in services]
        pairs = pair_up([item.identity for item in candidates], known, lambda file: not os.path.exists(file))
        moved = {index: candidates[candidate] for candidate, index in pairs.items()}
        moved_ids = {id(item) for item in moved.values()}
        self.shown = [item for item in self.shown if id(item) not in moved_ids]
        self.known += moved.values()
        return moved

    def apply_baseline(self, baseline: Path, services: Collection[Service] | None = None) -> None:
        entries = read_baseline(baseline)
        matched = self.set_aside([entry.identity for entry in entries], services)
        self.fixed[baseline] = [
            entry for index, entry in enumerate(entries) if index not in matched and self.would_find(entry.identity)
        ]

    def apply_baselines_in_settings(self) -> None:
        services: dict[Path, list[Service]] = {}
        for examined in self.examined:
            service = examined.service
            if service.settings.baseline:
                baseline = service.sources.root / service.settings.folder / service.settings.baseline
                services.setdefault(Path(os.path.relpath(baseline)), []).append(service)
        for baseline, users in services.items():
            self.apply_baseline(baseline, users)

    def would_find(self, identity: Identity) -> bool:
        """Whether this run looked for that finding, so that not finding it means that it is gone."""
        file = Path(identity.file)
        for examined in self.examined:
            service, root = examined.service, examined.service.sources.root
            if file.is_relative_to(root) and service.governs(path := file.relative_to(root).as_posix()):
                readable = examined.is_complete and path not in examined.examination.skipped
                return readable and service.was_named(path) and identity.rule in examined.codes
        return False

    def faulty_comments(self) -> Iterable[tuple[Service, Step]]:
        """Suppressions that are misspelt, have no reason or are not needed, in the files asked about."""
        for examined in self.examined:
            service = examined.service
            unused = [
                Step(each.place, f"unused suppression: there is no {each.rule} finding here")
                for each in examined.examination.suppressions
                if examined.is_complete
                and each.rule in examined.codes
                and (service.sources.root, each.place, each.rule) not in self._used_comments
            ]
            for fault in sorted([*examined.examination.faulty_comments, *unused]):
                if service.governs(fault.place.path) and service.was_named(fault.place.path):
                    yield service, fault
