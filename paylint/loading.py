"""From the paths that a person names to projects, each with its files and settings."""

import os
import posixpath
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from paylint.errors import PaylintError
from paylint.settings import SETTINGS_FILES, Settings, find_settings, settings_table
from paylint.sources.discovery import Listing, is_python
from paylint.sources.ignores import Patterns
from paylint.sources.roots import Root, find_root
from paylint.sources.tree import SourceTree

if TYPE_CHECKING:
    from paylint.project import Project


@dataclass(frozen=True, eq=False)
class Service:
    """The part of a repository that one settings file governs. Most repositories are one service.

    Its sources also hold what the folders above it share, such as a common library or the proxy's config,
    but no other service's files.
    """

    sources: SourceTree
    settings: Settings
    # The files and folders that were asked about; `` is the root.
    named: frozenset[str] = frozenset({""})
    # The folders of the other services, whose files are not among the sources.
    others: tuple[str, ...] = ()

    def governs(self, path: str) -> bool:
        return path.startswith(self.settings.folder) and not path.startswith(self.others)

    def was_named(self, path: str) -> bool:
        return _is_within(path, self.named)

    def project(self) -> "Project":
        # The engine is slow to import, and a stored result does without it.
        from paylint.project import Project

        return Project(self.sources, self.settings)


def load_project(path: Path) -> "Project":
    """The whole project that holds `path`, services below it included, under the settings nearest to it."""
    [(root, named)] = _group_by_root([path]).items()
    repository = _Repository(root, named)
    settings = repository.settings_for(f"{named[0]}/")
    services = [folder for folder in repository.settings if _nested(folder, settings.folder)]
    return Service(repository.sources(services), settings).project()


def load_services(paths: Sequence[Path]) -> list[Service]:
    """The services that the paths touch, inner ones before those round them."""
    services = []
    for root, named in _group_by_root(paths).items():
        repository = _Repository(root, named)
        touched = {repository.settings_for(f"{path}/").folder for path in named}
        for folder, settings in sorted(repository.settings.items(), reverse=True):
            # Shared files matter to every service below them.
            if folder.startswith(tuple(touched)):
                above = [other for other in repository.settings if folder.startswith(other)]
                others = tuple(other for other in repository.settings if other not in above)
                services.append(Service(repository.sources(above), settings, frozenset(named), others))
    return services


def _nested(folder: str, other: str) -> bool:
    return folder.startswith(other) or other.startswith(folder)


def _is_within(path: str, places: Container[str]) -> bool:
    while path not in places and path:
        path = path.rpartition("/")[0]
    return path in places


def _group_by_root(paths: Sequence[Path]) -> dict[Root, list[str]]:
    working_folder = Path.cwd()
    has_settings = cache(lambda folder: settings_table(folder) is not None)
    roots: dict[Path, Root] = {}
    for path in paths:
        try:
            path.stat()
        except OSError as error:
            raise PaylintError(f"{path}: {error.strerror}") from None
        real = path.resolve()
        roots[real] = find_root(real, working_folder, has_settings)
    outermost_first = sorted(set(roots.values()))
    groups: dict[Root, list[str]] = {}
    for real, own in roots.items():
        root = next(root for root in outermost_first if root == own or own.folder.is_relative_to(Path(*root)))
        groups.setdefault(root, []).append("" if real == root.folder else real.relative_to(root.folder).as_posix())
    return dict(sorted(groups.items()))


class _Repository:
    """All the files below one root, and the settings files among them by folder."""

    def __init__(self, root: Root, named: Sequence[str]) -> None:
        self._listing = Listing(root.folder)
        for path in (root.only, *named):
            self._listing.add(path)
        self._named = named
        self.settings = {"": Settings()}
        holders = {path[: path.rfind("/") + 1] for path in self._listing.files if path.endswith(SETTINGS_FILES)}
        # The settings above a named path apply even where the walk did not come by them.
        holders.update(path[: end + 1] for path in named for end in range(len(path)) if path[end] == "/")
        for folder in sorted({"", *holders}):
            if self._was_excluded(folder):
                continue
            if settings := find_settings(root.folder, folder):
                self.settings[folder] = settings
                self._include(settings)
                self._exclude(settings)

    def settings_for(self, path: str) -> Settings:
        return self.settings[max((folder for folder in self.settings if path.startswith(folder)), key=len)]

    def sources(self, folders: Sequence[str]) -> SourceTree:
        """The files that the settings in these folders govern."""

        def chosen(paths: Iterable[str]) -> list[str]:
            if len(folders) == len(self.settings):
                return sorted(paths)
            return sorted(path for path in paths if self.settings_for(path).folder in folders)

        files = chosen(self._listing.files)
        return SourceTree(
            root=self._listing.root,
            python_files=tuple(path for path in files if is_python(path)),
            other_files=tuple(path for path in files if not is_python(path)),
            test_files=tuple(chosen(self._listing.tests - self._listing.files)),
            skipped={path: self._listing.skipped[path] for path in chosen(self._listing.skipped)},
        )

    def _was_excluded(self, folder: str) -> bool:
        if not folder or any(f"{path}/".startswith(folder) for path in self._named):
            return False
        return self._listing.files.isdisjoint(folder + name for name in SETTINGS_FILES)

    def _include(self, settings: Settings) -> None:
        for written in settings.include:
            path = posixpath.normpath(settings.folder + written)
            if path.split("/")[0] in ("", "..") or not os.path.exists(self._listing.root / path):
                raise PaylintError(f"{settings.path}: `include`: there is no `{written}` in the project")
            self._listing.add("" if path == "." else path)

    def _exclude(self, settings: Settings) -> None:
        if not settings.exclude:
            return
        patterns = Patterns(settings.folder, settings.exclude)
        insisted = {path for path in self._named if path and (patterns.verdict(path) or patterns.verdict(f"{path}/"))}

        def is_kept(path: str) -> bool:
            return not patterns.verdict(path) or _is_within(path, insisted)

        listing = self._listing
        listing.files = set(filter(is_kept, listing.files))
        listing.skipped = {path: reason for path, reason in listing.skipped.items() if is_kept(path)}
