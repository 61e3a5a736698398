"""Finds the project files that a proxy's `include` means, although it names them by their deployed paths."""

import posixpath
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache

from paylint.chain.configs import Configs, is_under, join, nearness
from paylint.chain.hops import HOLE, ConfigError
from paylint.chain.stages import PRODUCTION, stage_of, takes_real_payments
from paylint.findings import Place

from .directives import Directive
from .sites import Site, launches

MAX_DEPTH = 30
MAX_INCLUDES = 20_000
MAX_DIRECTIVES = 300_000

_TEMPLATE_ENDINGS = ("", ".template", ".j2", ".tmpl", ".erb")


def site_of(configs: Configs, path: str) -> Site | None:
    """The container that a proxy's file is put into, a production one if there are several."""
    by_source = configs.shared(_sites_by_source)
    while path and path not in by_source:
        path = posixpath.dirname(path)
    sites = by_source.get(path, ()) if path else ()
    # An orchestrator's container is seen before the bare Dockerfile, and has its variables.
    return max(sites, key=lambda site: takes_real_payments(stage_of(site.origin)), default=None)


def _sites_by_source(configs: Configs) -> dict[str, list[Site]]:
    by_source = defaultdict(list)
    for site in configs.shared(launches).proxies:
        for _, source in site.layout:
            by_source[source].append(site)
    return by_source


def _folders_by_name(configs: Configs) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for folder in configs.folders:
        by_name[posixpath.basename(folder)].append(folder)
    return by_name


class Includes:
    """For one main file. It also guards against cycles, and against includes that multiply."""

    def __init__(self, configs: Configs, main: str) -> None:
        self.site = site_of(configs, main)
        self._configs = configs
        self._main = main
        self._open = [main]
        self._count = self._entered = 0
        self._found: dict[tuple[str, str], list[str]] = {}

    def variable(self, name: str) -> str | None:
        return self.site.variable(name) if self.site else None

    def count(self, place: Place) -> None:
        self._count += 1
        if self._count > MAX_DIRECTIVES:
            raise ConfigError(f"it grows past the limit of {MAX_DIRECTIVES:,} directives", place.line, place.path)

    @contextmanager
    def entering(self, name: str, place: Place) -> Iterator[None]:
        if name in self._open:
            cycle = " -> ".join((*self._open[self._open.index(name) :], name))
            raise ConfigError(f"the includes form a cycle: {cycle}", place.line, place.path)
        if len(self._open) > MAX_DEPTH:
            raise ConfigError(f"includes nest deeper than the limit of {MAX_DEPTH}", place.line, place.path)
        self._entered += 1
        if self._entered > MAX_INCLUDES:
            raise ConfigError(f"it grows past the limit of {MAX_INCLUDES:,} includes", place.line, place.path)
        self._open.append(name)
        self._configs.claimed.add(name)
        yield
        self._open.pop()

    def files(self, pattern: str, folder: str) -> list[str]:
        """The files that a path or glob names, in order. A relative one starts at the project's `folder`."""
        if (pattern, folder) not in self._found:
            is_placed = self.site and HOLE not in pattern
            found = (self._placed(pattern) if is_placed else []) or self._by_ending(pattern, folder)
            self._found[pattern, folder] = found
        return self._found[pattern, folder]

    def _placed(self, pattern: str) -> list[str]:
        deployed: dict[str, str] = {}
        for destination, source in self.site.layout if self.site else ():
            for path in self._configs.files_under(source) if source else ():
                name = destination + path[len(source) :]
                if name.startswith("/etc/nginx/templates/") or name.endswith(".template"):
                    name = name.replace("/etc/nginx/templates/", "/etc/nginx/conf.d/").removesuffix(".template")
                # A file that was copied to a folder whose name had no `/` after it.
                deployed[name] = deployed[f"{name}/{posixpath.basename(path)}"] = path
        home = next((name for name, path in deployed.items() if path == self._main), "/")
        whole = join(posixpath.dirname(home), pattern)
        return list(dict.fromkeys(path for name, path in sorted(deployed.items()) if _fits(name, whole)))

    def _by_ending(self, pattern: str, start: str) -> list[str]:
        folder, name = posixpath.split(pattern)
        if HOLE in name:
            return []
        if not pattern.startswith("/") and (exact := self._in(join(start, folder), name)):
            return exact
        if pattern.startswith(".."):
            return []
        # Only the proxy's own corner of the project: another service's `conf.d` is not this one's.
        corner = posixpath.dirname(posixpath.dirname(self._main))
        last = posixpath.basename(folder)
        for guess in (last, last.replace("-enabled", "-available")):
            folders = [each for each in self._configs.shared(_folders_by_name).get(guess, ()) if is_under(each, corner)]
            nearest = max(folders, key=lambda each: nearness(f"{each}/", self._main), default=None)
            if nearest and (found := self._of_this_stage(self._in(nearest, name))):
                return found
        if "*" in name:
            return []
        candidates = (self._configs.ending_with(pattern + ending, self._main) for ending in _TEMPLATE_ENDINGS)
        return [path for path in candidates if path and is_under(path, corner) and path not in self._open][:1]

    def _in(self, folder: str, name: str) -> list[str]:
        if not any(character in name for character in "*?["):
            paths = (join(folder, name + ending) for ending in _TEMPLATE_ENDINGS)
            return [path for path in paths if self._configs.exists(path)][:1]
        files = (
            self._configs.files_in(folder)
            if "*" not in folder
            else self._configs.files_under(folder.split("*")[0].rstrip("/"))
        )
        patterns = [join(folder, name + ending) for ending in _TEMPLATE_ENDINGS]
        return [path for path in files if any(_fits(path, each) for each in patterns) and not path.endswith(".md")]

    def _of_this_stage(self, paths: list[str]) -> list[str]:
        stages = ("", stage_of(self._main) or PRODUCTION)
        return [path for path in paths if stage_of(path) in stages and path != self._main]


class TreeLoader(ABC):
    """Loads a main file with its includes in place."""

    def __init__(self, configs: Configs, main: str) -> None:
        self._configs = configs
        self._main = main
        self._includes = Includes(configs, main)
        self._tree = cache(self._parse)

    def load(self) -> Directive:
        tree = self._tree(self._main)
        return Directive("", (), tree.place, self._expanded(tree, 0))

    @abstractmethod
    def _parse(self, path: str) -> Directive: ...

    @abstractmethod
    def _expanded(self, block: Directive, depth: int) -> list[Directive]: ...


def _fits(path: str, pattern: str) -> bool:
    is_hidden = posixpath.basename(path).startswith(".")
    return path.count("/") == pattern.count("/") and not is_hidden and fnmatchcase(path, pattern)
