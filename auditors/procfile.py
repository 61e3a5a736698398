"""Procfiles, and the Heroku router that stands before the `web` process where the files show that platform."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from paylint.chain.configs import Configs, join
from paylint.chain.hops import HOLE, App, Container, DeclaredIn, Hop, Node, Target, Timeout, Word
from paylint.findings import Place

from .commands import started_by_line, through_shell
from .containers import container_node
from .holes import with_holes
from .route_table import inline_node
from .sites import Site
from .values import Value
from .yaml_nodes import load_documents

ROUTER_SECONDS = 30

# Expo, Dokku and Scalingo have an `app.json` too.
_OTHER_PLATFORM = re.compile(r'"(expo|displayName|pages|healthchecks|cron)"\s*:|dokku|scalingo', re.I)


def audit(configs: Configs) -> Iterator[Node]:
    in_containers = set()
    for path in configs.find("heroku.yml"):
        for document in load_documents(configs, path):
            if web := document.at("build", "docker", "web"):
                in_containers.add(posixpath.dirname(path))
                yield _router(web.place, [container_node(configs, _container(document, web))])
    for path in configs.find("procfile", "procfile.*"):
        folder = posixpath.dirname(path)
        is_deployed = posixpath.basename(path).lower() == "procfile"
        if not (is_deployed and folder in in_containers) and not path.endswith(".windows"):
            yield from _procfile(configs, path, _heroku_manifest(configs, path) if is_deployed else None)


def _procfile(configs: Configs, path: str, manifest: str | None) -> Iterator[Node]:
    folder = posixpath.dirname(path)
    site = Site.in_folder(configs, path, folder)
    environment = {"PORT": Word(HOLE, Place(path, 1))}
    for document in load_documents(configs, manifest) if manifest else ():
        for name, entry in document["env"].items():
            value = entry["value"] if entry.is_mapping else entry
            if value:
                environment[name] = Word(value.pattern, value.place)
    for number, line in enumerate(with_holes(configs.text(path)).split("\n"), 1):
        if web := re.match(r"\s*web\s*:(.*)", line):
            servers = started_by_line(Word(web[1], Place(path, number)), replace(site, environment=environment))
            yield from servers
            if manifest:
                yield _router(Place(manifest, 1), _behind_router(configs, web[1], servers, folder))


def _behind_router(configs: Configs, command: str, servers: list[Node], folder: str) -> Sequence[Target]:
    # The nginx buildpack always reads this file.
    nginx = join(folder, "config/nginx.conf.erb")
    if "start-nginx" in command and configs.exists(nginx):
        return [DeclaredIn(nginx)]
    outermost = [node for node in servers if not any(node in other.upstreams for other in servers)]
    return outermost or [App("", folder, foreign=bool(re.match(r"\s*(node|npm|yarn|bundle|java)\b", command)))]


def _heroku_manifest(configs: Configs, procfile: str) -> str | None:
    path = configs.beside(procfile, "app.json")
    if path and ("heroku" in configs.text(path).lower() or not _OTHER_PLATFORM.search(configs.text(path))):
        return path
    return configs.beside(procfile, "heroku.yml")


def _container(document: Value, build: Value) -> Container:
    dockerfile = join(posixpath.dirname(build.place.path), (build["dockerfile"] or build).text)
    run = document.at("run", "web")
    lines = list(run["command"] if run.is_mapping else run)
    command = through_shell(Word(" ".join(line.pattern for line in lines), lines[0].place)) if lines else None
    environment = {name: Word(value.pattern, value.place) for name, value in document.at("setup", "config").items()}
    return Container(
        "web",
        build.place,
        command=command,
        environment=environment,
        dockerfile=dockerfile,
        context=posixpath.dirname(dockerfile),
        target=build["target"].text,
    )


def _router(place: Place, targets: Sequence[Target]) -> Node:
    timeout = Timeout.default(ROUTER_SECONDS, place, "", ceiling=ROUTER_SECONDS, note="fixed by the platform")
    return inline_node(Hop("Heroku router", "web", timeout), place, targets)
