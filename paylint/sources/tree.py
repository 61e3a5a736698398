"""The files of one project. Everything that paylint reads goes through here."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

MAX_FILE_BYTES = 5_000_000


class Unreadable(Exception):
    """Why a file's bytes cannot be had."""


def read_regular_file(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Never opens a FIFO or a device, where a read could wait for ever."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("not a regular file")
        if status.st_size > limit:
            raise Unreadable(f"larger than the limit of {limit // 1_000_000} MB")
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None


@dataclass
class SourceTree:
    """Paths are sorted, relative to `root`, with `/`."""

    root: Path
    python_files: tuple[str, ...]
    other_files: tuple[str, ...] = ()
    # Left out of the analysis; the audit looks in them for a test that loses the reply.
    test_files: tuple[str, ...] = ()
    # Files that mattered and could not be read, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    # Bytes that stand in for what is on disk: a fix under trial, or a file as it was at a revision.
    overlay: Mapping[str, bytes] = field(default_factory=dict)
    # For each file that `holds` passed over, the markers that it lacks.
    lacking: dict[str, set[bytes]] = field(default_factory=dict)
    _contents: dict[str, bytes | Unreadable] = field(default_factory=dict)
    _reads: Counter[str] = field(default_factory=Counter)
    _real_folders: dict[str, str] = field(default_factory=dict)

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None after noting in `skipped` why not."""
        self._reads[path] += 1
        content = self._content(path)
        if isinstance(content, Unreadable):
            self.skip(path, str(content))
            return None
        return content

    def peek(self, path: str) -> bytes | None:
        """As `read`, for what is no part of the analysis: it leaves no mark in `skipped` or `paths_read`."""
        content = self._content(path)
        return None if isinstance(content, Unreadable) else content

    def holds(self, path: str, markers: Collection[bytes]) -> bool:
        """Whether a file has one of the markers. A stored result outlives an edit to a file that still has none."""
        content = self.peek(path)
        if content is not None and not any(map(content.__contains__, markers)):
            self.lacking.setdefault(path, set()).update(markers)
            return False
        return self.read(path) is not None

    def skip(self, path: str, reason: str) -> None:
        self.skipped.setdefault(path, reason)

    @property
    def paths_read(self) -> frozenset[str]:
        return frozenset((*self._reads, *self.lacking))

    @property
    def paths_read_closely(self) -> frozenset[str]:
        """Those read for their own sake, beyond the one search that passes over every Python file."""
        searched = frozenset(self.python_files) if all(self._reads[path] for path in self.python_files) else ()
        return frozenset(path for path, count in self._reads.items() if count > (path in searched))

    def with_contents(self, contents: Mapping[str, bytes]) -> "SourceTree":
        """The same tree, not yet analysed, with other bytes in some of its files."""
        return replace(self, skipped={}, lacking={}, overlay={**self.overlay, **contents}, _reads=Counter())

    def _content(self, path: str) -> bytes | Unreadable:
        if path in self.overlay:
            return self.overlay[path]
        if path not in self._contents:
            try:
                self._contents[path] = read_regular_file(self._locate(path))
            except Unreadable as error:
                self._contents[path] = error
        return self._contents[path]

    def _locate(self, path: str) -> str:
        if "\0" in path:
            raise Unreadable("not a file name")
        folder, name = os.path.split(path)
        real = os.path.join(self._real_folder(folder), name)
        if os.path.islink(real):
            real = os.path.realpath(real)
        if not real.startswith(self._real_folder("")):
            raise Unreadable("leads outside the project, so it is not followed")
        return real

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(self.root / folder), "")
        return self._real_folders[folder]
