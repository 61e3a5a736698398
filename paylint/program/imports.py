"""Which file or folder of the project an import names."""

import posixpath
import sys
from collections.abc import Collection, Iterable
from functools import cache


class ImportMap:
    """Modules are told apart by location: a path without `.py` or `/__init__.py`."""

    def __init__(self, paths: Iterable[str], root_name: str, libraries: Collection[str]) -> None:
        self._libraries = {*libraries, *sys.stdlib_module_names}
        self._root_name = root_name
        self._files = {path.removesuffix(".py").removesuffix("__init__").rstrip("/"): path for path in paths}
        self._locations = set(self._files)
        for location in self._files:
            while (location := posixpath.dirname(location)) and location not in self._locations:
                self._locations.add(location)
        self._by_ending: dict[str, list[str]] = {}
        for location in sorted(self._locations):
            parts = location.split("/")
            for start in range(len(parts)):
                self._by_ending.setdefault(".".join(parts[start:]), []).append(location)
        self.locate = cache(self._locate)

    def file_at(self, location: str) -> str | None:
        return self._files.get(location)

    def below(self, location: str, name: str) -> str | None:
        inner = posixpath.join(location, name)
        return inner if inner in self._locations else None

    def _locate(self, name: str, importer: str, level: int = 0) -> str | None:
        """The location of a module, or None for one outside the project."""
        if level:
            location = posixpath.normpath(posixpath.join(importer, *[".."] * level, *name.split(".")))
            return "" if location == "." else location if location in self._locations else None
        first, _, rest = name.partition(".")
        if first in self._libraries and not (rest and name in self._by_ending and first in sys.stdlib_module_names):
            return None
        found = [place for place in self._by_ending.get(name, ()) if self._is_importable(place, name, importer)]
        if found:
            # In a monorepo each service has its own `app.payments`: the nearest is meant.
            return max(found, key=lambda place: len(posixpath.commonpath([place, importer])))
        if first == self._root_name:
            return self.locate(rest, "_", 1)
        return None

    def _is_importable(self, location: str, name: str, importer: str) -> bool:
        """A lone name inside a package is no top-level module: `import celery` does not mean `shop/celery.py`."""
        above = location[: -len(name)].rstrip("/")
        if "." in name or not above:
            return True
        if above not in self._files:
            return importer.startswith(above + "/") or location + "/__init__.py" == self._files.get(location)
        return importer.startswith(above + "/") and self._files.get(location) != importer
