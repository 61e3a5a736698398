"""Stored examinations, each with what it depends on.

They are JSON in the user's cache folder, so a checked repository cannot plant one. Whatever goes wrong with the
cache, the cost is one fresh analysis.
"""

import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paylint import __version__
from paylint.checking.examining import Examination
from paylint.checking.identity import digest
from paylint.checking.suppressions import Suppression, has_mark
from paylint.errors import PaylintError
from paylint.findings import Finding, Place, Step
from paylint.loading import Service
from paylint.program.searches import Search
from paylint.sources.tree import SourceTree, Unreadable, read_regular_file
from paylint.writing import write_atomically

if TYPE_CHECKING:
    from paylint.analysis.sieve import Sieve
    from paylint.project import Project

_KEPT_SECONDS = 30 * 24 * 3600
_MAX_BYTES = 100_000_000
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}\.jsonl")


class CacheEntry:
    """The one stored result for a service, a set of rules and a slot. Make it before the analysis."""

    def __init__(self, service: Service, codes: Collection[str], slot: str = "") -> None:
        self._settings = service.settings
        self._sources = sources = service.sources
        self._file = _folder() / f"{digest(str(sources.root), service.settings.path, slot, *sorted(codes))}.jsonl"
        files = (sources.python_files, sources.other_files, sources.skipped)
        self._key = digest(__version__, sys.version, *_own_files(), repr(service.settings), repr(files))

    def load(self) -> Examination | None:
        try:
            checksum, _, body = read_regular_file(self._file, _MAX_BYTES).partition(b"\n")
        except Unreadable:
            return None
        # The checksum covers the key, so what passes it was written whole, by this very paylint, for these inputs.
        if checksum != self._checksum(body):
            return None
        stored = json.loads(body)
        now = _digests(self._sources, stored["digests"])
        changed = [path for path, then in stored["digests"].items() if now[path] != then]
        if changed:
            if not all(self._is_beside_the_point(path, stored) for path in changed):
                return None
            # Or every later run would search the changed files again.
            self._write({**stored, "digests": now})
        return _examination(*stored["examination"])

    def store(self, project: "Project", examination: Examination) -> None:
        program, sources = project.code.program, self._sources
        searches = program.searcher.made
        digests = _digests(sources, sorted({*sources.python_files, *sources.paths_read}))
        with_comments = [each.place.path for each in examination.suppressions]
        with_comments += [each.place.path for each in examination.faulty_comments]
        needed = {*program.parsed_paths, *sources.paths_read_closely, *examination.skipped, *with_comments}
        self._write(
            {
                "digests": digests,
                "needed": sorted(needed),
                "searches": searches,
                "lacking": _by_markers(sources.lacking),
                "sifted": sorted(program.sifted_in_vain),
                "examination": [[astuple(finding) for finding in examination.findings], *examination[1:]],
            }
        )
        _remove_old_entries(self._file.parent)

    def _is_beside_the_point(self, path: str, stored: dict[str, Any]) -> bool:
        """Whether a changed file is one that the analysis only searched, and every search would end as it did."""
        content = self._sources.peek(path)
        if path in stored["needed"] or content is None or b"\0" in content or has_mark(self._sources, path):
            return False
        lacked = (marker for markers, paths in stored["lacking"] if path in paths for marker in markers)
        if any(marker.encode("latin-1") in content for marker in lacked):
            return False
        if path not in self._sources.python_files:
            return True
        if not all(Search(*search).is_unchanged_by(path, content) for search in stored["searches"]):
            return False
        return path not in stored["sifted"] or not self._sieve.lines_in(content)

    @cached_property
    def _sieve(self) -> "Sieve":
        # Slow to import, and needed only for a file that speaks of money.
        from paylint.analysis.sieve import Sieve
        from paylint.knowledge.library import Knowledge

        return Sieve(Knowledge(self._settings))

    def _checksum(self, body: bytes) -> bytes:
        return b'"%s"' % hashlib.sha256(self._key.encode() + body).hexdigest().encode()

    def _write(self, stored: dict[str, Any]) -> None:
        body = json.dumps(stored).encode()
        with suppress(OSError, PaylintError):
            # It quotes the user's code, so it is for the user alone.
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._file, self._checksum(body) + b"\n" + body)


def _folder() -> Path:
    if chosen := os.environ.get("PAYLINT_CACHE_DIR"):
        return Path(chosen)
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return Path(caches, "paylint")


def _own_files() -> list[str]:
    """paylint's own code, which changes under one version number when it is installed from a checkout."""
    pending = [
        folder for name in ("paylint", "paylint.rules", "paylint.auditors") for folder in import_module(name).__path__
    ]
    stamps = set()
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir():
                    stamps.add(f"{entry.path} {entry.stat().st_size} {entry.stat().st_mtime_ns}")
                elif entry.name != "__pycache__":
                    pending.append(entry.path)
    return sorted(stamps)


def _digests(sources: SourceTree, paths: Iterable[str]) -> dict[str, str]:
    """By content: a modification time can stay the same across an edit."""
    contents = ((path, sources.peek(path)) for path in paths)
    return {path: "" if content is None else hashlib.sha256(content).hexdigest()[:32] for path, content in contents}


def _by_markers(lacking: Mapping[str, set[bytes]]) -> list[tuple[list[str], list[str]]]:
    """Thousands of files lack the same few sets of markers."""
    paths: dict[frozenset[bytes], list[str]] = {}
    for path, markers in lacking.items():
        paths.setdefault(frozenset(markers), []).append(path)
    return [(sorted(marker.decode("latin-1") for marker in markers), group) for markers, group in paths.items()]


def _remove_old_entries(folder: Path) -> None:
    with suppress(OSError):
        for file in folder.iterdir():
            if _ENTRY_NAME.fullmatch(file.name) and file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def _examination(findings: list[Any], suppressions: list[Any], faulty_comments: list[Any], *rest: Any) -> Examination:
    return Examination(
        [
            Finding(rule, message, advice, Place(*place), tuple(_steps(trace)), severity, symbol, call and Place(*call))
            for rule, message, advice, place, trace, severity, symbol, call in findings
        ],
        [Suppression(Place(*place), *others) for place, *others in suppressions],
        _steps(faulty_comments),
        *rest,
    )


def _steps(steps: list[Any]) -> list[Step]:
    return [Step(Place(*place), message) for place, message in steps]
