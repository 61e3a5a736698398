"""Ignore files, and the patterns in the settings, which have the same syntax."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from paylint.sources.git import GitError, checkout_of, git_records
from paylint.sources.tree import Unreadable, read_regular_file


class Patterns:
    """Lines of a `.gitignore` that stands in `folder`, a prefix that is empty or ends in `/`."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._folder = folder
        self._spec = GitIgnoreSpec([])
        for line in lines:
            # git passes over a malformed pattern too.
            with suppress(ValueError):
                self._spec += GitIgnoreSpec.from_lines([line[1:] if line.startswith("./") else line])

    def verdict(self, path: str) -> bool | None:
        """True if matched, False if taken back by a `!` line, None if no line speaks of it. Folders end in `/`."""
        return self._spec.check_file(path[len(self._folder) :]).include if path.startswith(self._folder) else None


class Ignores(NamedTuple):
    """What is ignored in one folder of a walk."""

    # git's own answer, which knows that a tracked file is never ignored. None outside a checkout.
    listed_by_git: frozenset[str] | None = None
    # Innermost first.
    files: tuple[Patterns, ...] = ()

    def entering(self, root: Path, folder: str, names: Iterable[str], *, first: bool) -> "Ignores":
        listed = self.listed_by_git
        if ".git" in names or (first and checkout_of(root / folder)):
            listed = _ignored_by_git(root, folder)
        files = self.files
        for name in (".gitignore", ".ignore") if listed is None else (".ignore",):
            if name in names:
                with suppress(Unreadable):
                    text = read_regular_file(root / folder / name).decode("utf-8-sig", errors="replace")
                    files = (Patterns(folder, text.splitlines()), *files)
        return Ignores(listed, files)

    def covers(self, path: str) -> bool:
        for patterns in self.files:
            if (verdict := patterns.verdict(path)) is not None:
                return verdict
        return self.listed_by_git is not None and path.rstrip("/") in self.listed_by_git


def _ignored_by_git(root: Path, folder: str) -> frozenset[str] | None:
    try:
        ignored = git_records(root / folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    except GitError:
        return None
    # A folder that the checkout ignores as a whole was asked for by name.
    return None if "./" in ignored else frozenset(folder + path.rstrip("/") for path in ignored)
