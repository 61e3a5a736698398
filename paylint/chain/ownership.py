"""Whether the code at the end of a chain is the code that holds a view.

It reads import lines as text: asking the program model would parse the whole application to learn one bit.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from paylint.chain.configs import is_under, nearness
from paylint.chain.hops import HOLE, App
from paylint.sources.tree import SourceTree

Certainty = Literal["shown", "assumed"]

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:.*\\\r?\n)*.*)", re.M)
_DJANGO = re.compile(rb"DJANGO_SETTINGS_MODULE|get_[aw]sgi_application|[AW]SGIHandler")
_LOADS_BY_NAME = re.compile(rb"import_module|__import__|import_string|iter_modules|entry_points|\.scan\(|add_api\(")


class _Reach(NamedTuple):
    files: frozenset[str]
    # Django finds views through its settings, and other code can load modules by name.
    is_django: bool
    is_dynamic: bool


class Ownership:
    def __init__(self, sources: SourceTree, apps: Iterable[App]) -> None:
        self._sources = sources
        self._entries = {app: self._entry_of(app) for app in dict.fromkeys(apps)}
        self._packages = {_package(*entry) for entry in self._entries.values() if entry}
        self._reaches: dict[str, _Reach] = {}

    def serves(self, app: App, view: str) -> Certainty | None:
        if app.foreign:
            return None
        if not app.module or HOLE in app.module:
            if app.folder is None:
                return "assumed"
            return "shown" if is_under(view, app.folder) else None
        entry = self._entries[app]
        if entry is None:
            return self._without_its_module(app, view)
        root, path = entry
        reach = self._reach(path)
        if view in reach.files:
            return "shown"
        if not is_under(view, root) or self._belongs_to_another(view, _package(root, path)):
            return None
        if reach.is_django or not self._sources.read(path):
            return "shown"
        return "assumed" if reach.is_dynamic else None

    def _without_its_module(self, app: App, view: str) -> Certainty | None:
        """An app that is not in the project is another service, unless it can only be the host of this code."""
        package, _, name = app.module.rpartition(".")
        if name not in ("wsgi", "asgi") or self._packages or not is_under(view, app.folder or ""):
            return None
        if package and f"/{package.replace('.', '/')}/" in f"/{view}":
            return "shown"
        return None if "wsgi" in self._modules or "asgi" in self._modules else "assumed"

    def _belongs_to_another(self, view: str, own_package: str) -> bool:
        folder = view.removesuffix(".py")
        while folder and folder not in self._packages:
            folder = posixpath.dirname(folder)
        return bool(folder) and folder != own_package

    def _entry_of(self, app: App) -> tuple[str, str] | None:
        """The folder that the app's module is imported from, and its file."""
        module = app.module.replace("/", ".").strip(".")
        folder = app.folder or ""
        paths = self._modules.get(module, ())
        inside = [each for each in paths if each.startswith(folder + "/")] if folder else paths
        path = max(inside or paths, key=lambda each: nearness(each, folder + "/"), default=None)
        if path is None:
            return None
        return "/".join(_parts(path)[: -len(module.split("."))]), path

    def _reach(self, start: str) -> _Reach:
        if start not in self._reaches:
            seen, waiting = {start}, [start]
            is_django = is_dynamic = False
            while waiting and not is_django:
                path = waiting.pop()
                content = self._sources.read(path) or b""
                is_django = bool(_DJANGO.search(content))
                is_dynamic |= bool(_LOADS_BY_NAME.search(content))
                found = set(self._imported_by(path, content.decode("utf-8-sig", "replace"))) - seen
                seen |= found
                waiting.extend(sorted(found))
            self._reaches[start] = _Reach(frozenset(seen), is_django, is_dynamic)
        return self._reaches[start]

    def _imported_by(self, path: str, text: str) -> Iterator[str]:
        yield from self._modules.get(".".join(path.split("/")[:-1]), ())
        for origin, names in _IMPORT.findall(text):
            dots = len(origin) - len(origin.lstrip("."))
            base = [*(path.split("/")[:-dots] if dots else ()), *filter(None, origin.split("."))]
            for name in ("", *re.findall(r"[\w.]+", re.sub(r"#.*", "", names))):
                candidates = self._modules.get(".".join(filter(None, (*base, name))), ())
                if candidates:
                    yield max(candidates, key=lambda each: nearness(each, path))

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Each file under every dotted name that it could be imported by."""
        modules = defaultdict(list)
        for path in self._sources.python_files:
            parts = _parts(path)
            for start in range(len(parts)):
                modules[".".join(parts[start:])].append(path)
        return modules


def _parts(path: str) -> list[str]:
    return path.removesuffix(".py").removesuffix("/__init__").split("/")


def _package(root: str, path: str) -> str:
    """The top-level package or module of a file that is imported from `root`."""
    return posixpath.join(root, _parts(path.removeprefix(root).lstrip("/"))[0])
