"""Which files below a root are the project's own. Everything is judged on the path below the root."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from paylint.sources.ignores import Ignores

_FOREIGN_FOLDER = re.compile(
    r"(?:^|/)(?:\.(?:git|hg|svn|tox|nox|eggs|venv|direnv|cache|terraform|serverless|aws-sam|next|\w+_cache)"
    r"|\.ipynb_checkpoints|__pycache__|__pypackages__|site-packages|dist-packages|node_modules|bower_components"
    r"|cdk\.out|[^/]+\.(?:egg|egg-info|dist-info)|build/(?:lib|lib\.[^/]+|bdist\.[^/]+)"
    r"|_vendor|_?vendored|third[_-]?party|3rd[_-]?party|migrations|alembic/versions)/$",
    re.IGNORECASE,
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|(?:unit|integration|functional|e2e)[_-]?tests?)/", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)(?:tests?_[^/]*|[^/]*_tests?|tests|conftest)\.py$", re.IGNORECASE)
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
# In a marketplace, `vendor` is the app that pays the sellers.
_APP_MODULES = frozenset(
    name + ending
    for name in ("apps", "models", "views", "urls", "routes", "router", "services", "service", "tasks", "payouts")
    for ending in (".py", "")
)


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")


def is_test(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path) or _TEST_FILE.search(path))


def is_in_foreign_folder(path: str) -> bool:
    return any(_FOREIGN_FOLDER.search(path[: slash.end()]) for slash in re.finditer("/", path))


@dataclass
class Listing:
    """The files found so far. Paths are relative to the root, with `/`."""

    root: Path
    files: set[str] = field(default_factory=set)
    tests: set[str] = field(default_factory=set)
    # Folders that were not entered although they may hold the project's code, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    _walked: set[str] = field(default_factory=set)

    def add(self, path: str) -> None:
        """Take in a file or folder, even one that a walk from above would leave out. The root is ``."""
        if not os.path.isdir(self.root / path):
            self.files.add(path)
            return
        folder = f"{path}/" if path else ""
        tests_wanted = is_test(folder)
        if tests_wanted or folder not in self._walked:
            self._walk(folder, tests_wanted)

    def _walk(self, start: str, tests_wanted: bool) -> None:
        pending = [(start, Ignores())]
        while pending:
            folder, ignores = pending.pop()
            entries = self._entries(folder)
            if folder != start and _holds_foreign_code(folder, entries):
                continue
            self._walked.add(folder)
            ignores = ignores.entering(self.root, folder, entries, first=folder == start)
            in_tests = bool(_TEST_FOLDER.search(folder))
            for name, entry in entries.items():
                path = folder + name
                if entry.is_dir(follow_symlinks=False):
                    if not _FOREIGN_FOLDER.search(f"{path}/") and not ignores.covers(f"{path}/"):
                        pending.append((f"{path}/", ignores))
                elif name == ".git" or ignores.covers(path):
                    continue
                elif not tests_wanted and (in_tests or _TEST_FILE.match(name)):
                    if is_python(name):
                        self.tests.add(path)
                elif entry.is_symlink():
                    self._add_link(path)
                elif entry.is_file() or is_python(name):
                    self.files.add(path)

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            self.skipped[folder or "./"] = f"cannot be listed: {error.strerror}"
            return {}

    def _add_link(self, path: str) -> None:
        target = Path(os.path.realpath(self.root / path))
        inside = target.is_relative_to(self.root)
        if os.path.isdir(target):
            if not inside and not _FOREIGN_FOLDER.search(f"{path}/") and not os.path.exists(target / "pyvenv.cfg"):
                self.skipped[path] = "a link to a folder outside the project, so it is not followed"
        # Python that is in the project under its own name would be reported twice. An editor's lock is no code.
        elif not is_python(path) or not (
            (inside and is_python(target.name) and os.path.isfile(target)) or Path(path).name.startswith(".#")
        ):
            self.files.add(path)


def _holds_foreign_code(folder: str, entries: Collection[str]) -> bool:
    """What the folder's name alone does not tell: an environment, or other people's code."""
    if not _ENVIRONMENT_MARKERS.isdisjoint(entries):
        return True
    return f"/{folder}".lower().endswith("/vendor/") and _APP_MODULES.isdisjoint(entries)
