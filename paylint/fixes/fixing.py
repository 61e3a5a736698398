"""Tries each fix in memory and keeps it only if the finding is gone and no other has appeared."""

import difflib
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from paylint.catalogue import default_codes
from paylint.checking.identity import Identity, identify
from paylint.checking.running import run_rules
from paylint.checking.sorting import Examined, Item, Sorting
from paylint.errors import PaylintError
from paylint.findings import Finding
from paylint.fixes.document import Document
from paylint.fixes.hoist_key import hoist_key
from paylint.fixes.reorder_handlers import reorder_handlers
from paylint.loading import Service
from paylint.writing import write_atomically

_FIXERS: dict[str, Callable[[Document, Finding], cst.CSTNode | None]] = {
    "PAY103": reorder_handlers,
    "PAY301": hoist_key,
}


class Edit(NamedTuple):
    before: bytes
    after: bytes


@dataclass
class Fixes:
    edits: dict[Path, Edit] = field(default_factory=dict)
    mended: int = 0

    def as_patch(self) -> bytes:
        """A unified diff in the files' own encodings, which `git apply` takes."""
        patch = []
        for file, edit in sorted(self.edits.items()):
            name = os.fsencode(os.path.relpath(file).replace(os.sep, "/"))
            before, after = (content.splitlines(keepends=True) for content in edit)
            for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name):
                patch.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        return b"".join(patch)

    def write(self) -> None:
        for file, edit in self.edits.items():
            if not os.access(file, os.W_OK):
                raise PaylintError(f"{os.path.relpath(file)} is read-only, so nothing was fixed")
            if file.read_bytes() != edit.before:
                raise PaylintError(f"{os.path.relpath(file)} changed during the run, so nothing was fixed")
        for file, edit in self.edits.items():
            write_atomically(file, edit.after)


def find_fixes(sorting: Sorting) -> Fixes:
    """For the findings that are shown, in the files that were named."""
    fixes = Fixes()
    for examined in sorting.examined:
        service = examined.service
        wanted = [
            item
            for item in sorting.shown
            if item.service is service and item.finding.rule in _FIXERS and service.was_named(item.finding.place.path)
        ]
        if wanted:
            _fix_service(examined, wanted, fixes)
    return fixes


class _State(NamedTuple):
    """A service with the fixes so far, and its findings by identity, in order of place."""

    service: Service
    findings: dict[Identity, list[Finding]]

    @classmethod
    def of(cls, service: Service, contents: dict[str, bytes], codes: frozenset[str]) -> "_State":
        service = replace(service, sources=service.sources.with_contents(contents))
        findings: dict[Identity, list[Finding]] = {}
        for finding in run_rules(service.project(), codes):
            findings.setdefault(identify(finding, service.sources), []).append(finding)
        return cls(service, findings)

    def improves_on(self, earlier: "_State", mended: Identity) -> bool:
        now, then = self._counts(), earlier._counts()
        readable = self.service.sources.skipped.keys() <= earlier.service.sources.skipped.keys()
        return readable and now[mended] < then[mended] and not now - then

    def _counts(self) -> Counter[Identity]:
        return Counter({identity: len(findings) for identity, findings in self.findings.items()})


def _fix_service(examined: Examined, wanted: list[Item], fixes: Fixes) -> None:
    root = examined.service.sources.root
    # A fix must not cause a finding of a rule that this run happens to leave out.
    codes = examined.codes | default_codes()
    earlier = {
        file.relative_to(root).as_posix(): edit.after for file, edit in fixes.edits.items() if file.is_relative_to(root)
    }
    state = _State.of(examined.service, earlier, codes)
    # Last first, so that a finding keeps its index among those with the same identity.
    pending = [(item.identity, _index(item, examined)) for item in reversed(wanted)]
    # One fix can make another possible, and a second run must find nothing left to do.
    while pending:
        declined = []
        for identity, index in pending:
            twins = state.findings.get(identity, [])
            if index >= len(twins):
                continue
            path = twins[index].place.path
            before = state.service.sources.peek(path) or b""
            after = edited(before, twins[index])
            trial = after and _State.of(state.service, {path: after}, codes)
            if after and trial and trial.improves_on(state, identity):
                state = trial
                fixes.edits[root / path] = fixes.edits.get(root / path, Edit(before, after))._replace(after=after)
                fixes.mended += 1
            else:
                declined.append((identity, index))
        pending = declined if len(declined) < len(pending) else []


def _index(item: Item, examined: Examined) -> int:
    """Suppressed findings with the same identity count too."""
    place, sources = item.finding.place, examined.service.sources
    return sum(
        other.place.path == place.path and other.place < place and identify(other, sources) == item.identity
        for other in examined.examination.findings
    )


def edited(content: bytes, finding: Finding) -> bytes | None:
    """The file with the finding's fix made, unverified; None where there is no certain fix."""
    try:
        module = cst.parse_module(content)
        # What libcst cannot give back byte for byte, it must not rewrite.
        if module.bytes != content:
            return None
        fixed = _FIXERS[finding.rule](Document(module), finding)
    except (cst.ParserSyntaxError, RecursionError, UnicodeError):
        return None
    return fixed.bytes if isinstance(fixed, cst.Module) else None
