"""Examines services, from the cache where it can, and compares them with their past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paylint.checking.baseline import new_entry, read_baseline, write_baseline
from paylint.checking.cache import CacheEntry
from paylint.checking.examining import examine, why_unparsable
from paylint.checking.running import Selection
from paylint.checking.sorting import Examined, Sorting
from paylint.loading import Service


@dataclass(frozen=True)
class Checker:
    selection: Selection
    use_cache: bool = True
    progress: Callable[[int, int], None] | None = None

    def sort(self, services: Sequence[Service]) -> Sorting:
        return Sorting([self._examine(service) for service in services])

    def set_aside_older(self, sorting: Sorting, revision: str) -> None:
        """Leave only the findings that were not there when this branch left the revision."""
        from paylint.sources.revision import branching_point, sources_at

        for service in [examined.service for examined in sorting.examined]:
            commit = branching_point(service.sources.root, revision)
            if not any(item.service is service for item in sorting.shown):
                continue
            sources = sources_at(service.sources, commit, service.others)
            then = Sorting([self._examine(replace(service, sources=sources), slot="since")])
            known = [item.identity for item in then.shown]
            # What a baseline has already answered for must not excuse a second fault like it.
            for item in sorting.known:
                if item.service is service and item.identity in known:
                    known.remove(item.identity)
            sorting.set_aside(known, [service])

    def _examine(self, service: Service, slot: str = "") -> Examined:
        codes = self.selection.codes(service.settings)
        entry = CacheEntry(service, codes, slot) if self.use_cache else None
        examination = entry.load() if entry else None
        if examination is None:
            project = service.project()
            if self.progress:
                project.progress = self.progress
            examination = examine(project, codes)
            if entry:
                entry.store(project, examination)
        # The analysis parses only what can matter to it, but a file that was named matters to the person.
        for path in service.named.intersection(service.sources.python_files).difference(examination.skipped):
            if reason := why_unparsable(service.sources.peek(path) or b""):
                examination.skipped[path] = reason
        return Examined(service, codes, examination)


def record_baseline(sorting: Sorting, baseline: Path) -> int:
    """Write what is shown to the baseline, keeping the entries that this run did not look for. Returns its size."""
    old = read_baseline(baseline) if baseline.exists() else []
    matched = sorting.set_aside([entry.identity for entry in old])
    entries = []
    for index, entry in enumerate(old):
        if item := matched.get(index):
            fresh = new_entry(baseline, item.identity, item.finding.message)
            entries.append(fresh._replace(written={**entry.written, **fresh.written}))
        elif not sorting.would_find(entry.identity):
            entries.append(entry)
    added = [item for item in sorting.shown if item.was_asked_for]
    entries += [new_entry(baseline, item.identity, item.finding.message) for item in added]
    write_baseline(baseline, entries)
    sorting.known += added
    sorting.shown = []
    return len(entries)


def prune_baseline(sorting: Sorting, baseline: Path) -> int:
    """Take the fixed entries out, adding nothing. Returns how many went."""
    fixed = sorting.fixed.pop(baseline)
    if fixed:
        entries = read_baseline(baseline)
        for entry in fixed:
            entries.remove(entry)
        write_baseline(baseline, entries)
    return len(fixed)
