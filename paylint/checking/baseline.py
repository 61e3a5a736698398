"""The baseline: a reviewable list of the findings that a team has decided to live with for now."""

import json
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paylint.checking.identity import Identity
from paylint.errors import PaylintError
from paylint.sources.tree import Unreadable, read_regular_file
from paylint.writing import write_atomically

VERSION = 1
_MAX_BYTES = 100_000_000
_FIELDS = ("path", "rule", "symbol", "code")


class Entry(NamedTuple):
    identity: Identity
    # As it stands in the file, with anything that the team has added, such as a note.
    written: dict[str, Any]


def new_entry(baseline: Path, identity: Identity, message: str) -> Entry:
    path = Path(os.path.relpath(identity.file, _folder_of(baseline))).as_posix()
    return Entry(identity, {**dict(zip(_FIELDS, (path, *identity[1:]), strict=True)), "message": message})


def read_baseline(baseline: Path) -> list[Entry]:
    try:
        document = json.loads(read_regular_file(baseline, _MAX_BYTES))
    except Unreadable as error:
        hint = "" if os.path.exists(baseline) else f"; `paylint check --write-baseline {baseline}` makes it"
        raise PaylintError(f"baseline {baseline}: {error}{hint}") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(baseline, str(error)) from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise PaylintError(f"{baseline}: written by a newer paylint (baseline version {version}); upgrade paylint")
    if version != VERSION or not isinstance(document.get("findings"), list):
        raise _damaged(baseline, "it needs a `version` and a list of `findings`")
    folder = _folder_of(baseline)
    entries = []
    for number, written in enumerate(document["findings"], 1):
        if not isinstance(written, dict) or not all(isinstance(written.get(name), str) for name in _FIELDS):
            raise _damaged(baseline, f"entry {number} needs {', '.join(_FIELDS)} as strings")
        path, rule, symbol, code = (written[name].strip() for name in _FIELDS)
        file = os.path.normpath(os.path.join(folder, path))
        entries.append(Entry(Identity(file, rule.upper(), symbol, code.lower()), written))
    return entries


def write_baseline(baseline: Path, entries: Iterable[Entry]) -> None:
    findings = [entry.written for entry in sorted(entries, key=lambda entry: entry.identity)]
    write_atomically(baseline, f"{json.dumps({'version': VERSION, 'findings': findings}, indent=2)}\n".encode())


def pair_up(found: Sequence[Identity], known: Sequence[Identity], is_gone: Callable[[str], bool]) -> dict[int, int]:
    """For each finding that is already known, by index, the index of what knows it.

    Each known one answers for one finding, so a second identical fault is new. Where its file is gone, it answers
    for the same fault in another file: the file was renamed.
    """
    by_identity: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for index, identity in enumerate(known):
        by_identity[identity[1:] if is_gone(identity.file) else identity].append(index)
    pairs = {}
    for index, identity in enumerate(found):
        if candidates := by_identity.get(identity) or by_identity.get(identity[1:]):
            pairs[index] = candidates.popleft()
    return pairs


def _folder_of(baseline: Path) -> str:
    return os.path.realpath(baseline.parent)


def _damaged(baseline: Path, why: str) -> PaylintError:
    return PaylintError(
        f"{baseline}: not a paylint baseline, or damaged ({why}); restore it, or delete it and write anew"
    )
