"""Where a command runs: its variables, its working folder, and which project files lie at which paths there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from paylint.chain.configs import Configs, is_under, join
from paylint.chain.hops import HOLE, App, Node, Word
from paylint.findings import Place

# Pairs of a deployed path and the project file or folder that is put there. Later ones cover earlier ones.
Layout = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Site:
    configs: Configs
    # The file that starts the command.
    origin: str
    environment: Mapping[str, Word] = field(default_factory=dict)
    workdir: str = "/"
    layout: Layout = ()
    # The project folder that is deployed, where it is known.
    folder: str | None = None

    @classmethod
    def in_folder(cls, configs: Configs, origin: str, folder: str) -> Site:
        """For a command that runs in a checkout of the project, as a Procfile's does."""
        return cls(configs, origin, workdir="/app", layout=(("/app", folder),), folder=folder)

    def variable(self, name: str) -> str | None:
        return self.environment[name].text if name in self.environment else None

    def entering(self, folder: str) -> Site:
        return replace(self, workdir=join(self.workdir, folder))

    def placed_at(self, deployed: str) -> str | None:
        """The project file or folder that the layout puts at a path."""
        whole = join(self.workdir, deployed)
        for destination, source in reversed(self.layout):
            if is_under(whole, destination.rstrip("/")):
                path = join(source, whole[len(destination) :].lstrip("/"))
                if self.configs.exists(path) or self.configs.is_folder(path):
                    return path
        return None

    def locate(self, deployed: str) -> str | None:
        """The project file that a command names: by the layout, or else by its name."""
        placed = self.placed_at(deployed)
        if placed is not None and self.configs.exists(placed):
            return placed
        if HOLE in posixpath.basename(deployed):
            return None
        whole = join(self.workdir, deployed)
        found = (self.configs.ending_with(whole + ending, self.origin) for ending in ("", ".j2", ".template"))
        return next((path for path in found if path and is_under(path, self.folder or "")), None)

    @property
    def code_folder(self) -> str | None:
        placed = self.placed_at(".")
        return self.folder if placed is None else placed


def unseen_variables(configs: Configs) -> dict[str, Word]:
    """What an environment file that is not in the project may set: the names in its samples, with unknown values.

    Any other variable is taken to be unset, so that its fallback applies. Pass this to `Configs.shared`.
    """
    return {
        name[1]: Word(HOLE, Place(path, number))
        for path in configs.find(".env*", "*.env", "env", "env[._-]*")
        if re.search("example|sample|dist|template", path) and not path.endswith((".js", ".ts", ".md"))
        for number, line in enumerate(configs.lines(path), 1)
        if (name := re.match(r"\s*(?:export )?(\w+)=", line))
    }


@dataclass
class Launches:
    """What the auditors that ran so far have seen deployed."""

    # The containers that run a proxy.
    proxies: list[Site] = field(default_factory=list)
    # The app servers that are started outside development, and their apps as `apps_of` names them.
    servers: set[str] = field(default_factory=set)
    apps: set[str] = field(default_factory=set)
    apps_in_containers: set[str] = field(default_factory=set)


def apps_of(configs: Configs, servers: Iterable[Node]) -> set[str]:
    """The file of each server's app where there is one, since many services call their module `main`."""
    return {
        configs.ending_with(app.module.replace(".", "/") + ".py", f"{app.folder}/" if app.folder else node.place.path)
        or app.module
        for node in servers
        for app in node.upstreams
        if isinstance(app, App) and app.module
    }


def launches(configs: Configs) -> Launches:
    """Pass this to `Configs.shared`."""
    return Launches()
