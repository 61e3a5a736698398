"""Which project a file or folder belongs to."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_CHECKOUT_MARKERS = (".git", ".hg")
_MARKERS = (*_CHECKOUT_MARKERS, "paylint.toml", "pyproject.toml")
# Inside a package these are ordinary modules and data.
_MARKERS_OUTSIDE_PACKAGES = ("setup.py", "setup.cfg", "manage.py", "requirements.txt", "Pipfile")


class Root(NamedTuple):
    folder: Path
    # A package that stands among strangers: its parent is the root so that its imports resolve, and only it is read.
    only: str = ""


def find_root(path: Path, working_folder: Path, has_settings: Callable[[Path], bool]) -> Root:
    """Both paths are absolute, with no links in them."""
    folder = path if path.is_dir() else path.parent
    root = _root_by_layout(path, folder, working_folder)
    # The nearest settings apply, so the project reaches at least as far up as they stand.
    governed = next(filter(has_settings, _upwards(folder)), None)
    return Root(governed) if governed and root.folder.is_relative_to(governed) else root


def _root_by_layout(path: Path, folder: Path, working_folder: Path) -> Root:
    marked = [parent for parent in _upwards(folder) if _is_marked(parent)]
    if path in marked:
        return Root(path)
    if in_sight := [parent for parent in marked if parent.is_relative_to(working_folder)]:
        return Root(in_sight[-1])
    if path == folder and not _is_package(folder):
        return Root(folder)

    package = None
    while _is_package(folder) and folder not in marked and folder != folder.parent:
        package, folder = folder, folder.parent
    # A marker further up claims a package only if that is where packages are kept.
    if marked and (not path.is_dir() or marked[0] == folder or (marked[0] / "src") == folder):
        return Root(marked[0])
    if folder.is_relative_to(working_folder) and not _is_common_ground(working_folder):
        return Root(working_folder)
    if package:
        return Root(folder, package.name)
    return Root(folder, path.name if _is_common_ground(folder) else "")


def _upwards(folder: Path) -> list[Path]:
    """The folder and those of its parents that could be the same project."""
    folders = [folder]
    for parent in folder.parents:
        if _has(folders[-1], _CHECKOUT_MARKERS) or _is_common_ground(parent):
            break
        folders.append(parent)
    return folders


def _is_common_ground(folder: Path) -> bool:
    """Home, the top of the file system and folders such as /tmp hold unrelated things side by side."""
    return folder in (folder.parent, Path(os.path.expanduser("~"))) or bool(folder.stat().st_mode & 0o1000)


def _is_marked(folder: Path) -> bool:
    return _has(folder, _MARKERS) or (_has(folder, _MARKERS_OUTSIDE_PACKAGES) and not _is_package(folder))


def _is_package(folder: Path) -> bool:
    return _has(folder, ("__init__.py",))


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)
