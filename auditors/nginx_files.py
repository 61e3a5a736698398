"""Finds nginx's files and puts them together as nginx would load them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE
from paylint.chain.stages import stage_of

from .directives import Directive, check_depth, parse_template
from .includes import Includes, site_of
from .nginx_syntax import parse_nginx

_MARKERS = (b"server", b"location", b"upstream", b"_read_timeout", b"include")
_LOOKS_LIKE_NGINX = re.compile(
    r"^[ \t]*(?:(?:http|server|upstream[ \t]+\S+|location[ \t][^\n{]{1,300})\s{0,50}\{"
    r"|(?:proxy|uwsgi)_(?:read_timeout|next_upstream)\s[^\n;]{1,200};)",
    re.M,
)
_PROGRAMS = re.compile(r"(docker|container|make|jenkins|vagrant|caddy)file|readme|changelog|\.(pp|vcl|gradle|exs?)$")
# Absent from most repositories, and with nothing in them that sets a timeout.
_STOCK = re.compile(r"mime\.types|_params$|fastcgi|ssl|tls|cert|letsencrypt|gzip|cors|header|secur|real.?ip|modules|\*")


class Server(NamedTuple):
    block: Directive
    # What it inherits from, innermost first.
    outer: tuple[Directive, ...]
    upstreams: dict[str, Directive]


def find_servers(configs: Configs) -> Iterator[tuple[str, list[Server]]]:
    """The `server` blocks of each nginx, with the file that stands for it."""
    files = _Files(configs)
    for path in files.holding("http"):
        if tree := files.loaded(path):
            yield path, [server for http in tree.all("http") for server in _servers(http, (http,), _upstreams([http]))]
    # Hosts first: a file of locations is most often included by one of them.
    fragments = {path: tree for path in files.holding("server") if (tree := files.loaded(path))}
    others = {path: tree for path in files.holding("") if path not in fragments and (tree := files.loaded(path))}
    groups: dict[object, dict[str, Directive]] = defaultdict(dict)
    for path, tree in sorted((fragments | others).items()):
        if path not in configs.claimed and not tree.all("http"):
            site = site_of(configs, path)
            groups[id(site) if site else (posixpath.dirname(path), stage_of(path))][path] = tree
    for trees in groups.values():
        if servers := list(_of_fragments(list(trees.values()))):
            yield next(path for path, tree in trees.items() if tree.all("server") or tree.all("location")), servers


def _of_fragments(trees: list[Directive]) -> Iterator[Server]:
    """Files of one folder share their upstreams, and the settings of those that hold nothing else."""
    shared = [tree for tree in trees if not tree.all("server") and not tree.all("location")]
    upstreams = _upstreams(trees)
    for tree in trees:
        own = _upstreams([tree])
        visible = upstreams if all(upstreams[name] is block for name, block in own.items()) else upstreams | own
        yield from _servers(tree, (tree, *shared), visible)
        if tree.all("location") and not tree.all("server"):
            # Locations of a server that is not in the project, and that may set anything.
            yield Server(tree, (*shared, Directive("", (), tree.place, [Directive(HOLE, (), tree.place)])), visible)


def _servers(parent: Directive, outer: tuple[Directive, ...], upstreams: dict[str, Directive]) -> list[Server]:
    return [Server(block, outer, upstreams) for block in parent.all("server") if block.children]


def _upstreams(parents: list[Directive]) -> dict[str, Directive]:
    return {block.argument().lower(): block for parent in parents for block in parent.all("upstream")}


class _Files:
    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._trees: dict[str, Directive] = {}
        self._found = []
        for path in configs.find_plain(containing=_MARKERS):
            text = configs.text(path)
            is_program = text.startswith("#!") or _PROGRAMS.search(posixpath.basename(path).lower())
            if not is_program and ";" in text and _LOOKS_LIKE_NGINX.search(text):
                with configs.reading(path):
                    self._tree(path)
                    self._found.append(path)

    def holding(self, name: str) -> Iterator[str]:
        """The files, not yet included by another, with such a block at their top; all for ""."""
        for path in self._found:
            if path not in self._configs.claimed and (not name or self._trees[path].all(name)):
                yield path

    def loaded(self, path: str) -> Directive | None:
        with self._configs.reading(path):
            tree = self._tree(path)
            return Directive("", (), tree.place, self._expanded(tree, Includes(self._configs, path), path, 0))
        return None

    def _tree(self, path: str) -> Directive:
        if path not in self._trees:
            self._trees[path] = parse_template(parse_nginx, path, self._configs.text(path))
        return self._trees[path]

    def _expanded(self, block: Directive, includes: Includes, main: str, depth: int) -> list[Directive]:
        check_depth(depth, block.place)
        children = []
        for child in block.children:
            includes.count(child.place)
            arguments = [_rendered(each, includes) if "$" in each else each for each in child.arguments]
            if child.name != "include" or not arguments or block.name in ("map", "geo", "types"):
                inner = self._expanded(child, includes, main, depth + 1) if child.children else []
                children.append(Directive(child.name, arguments, child.place, inner))
                continue
            paths = includes.files(arguments[0], posixpath.dirname(main))
            if not paths and block.name == "http" and re.search(r"(conf\.d|sites-enabled)/\*", arguments[0]):
                paths = self._sites_beside(main)
            if not paths and not _STOCK.search(arguments[0]):
                children.append(Directive(HOLE, arguments, child.place))
            for path in paths:
                with includes.entering(path, child.place):
                    children += self._expanded(self._tree(path), includes, main, depth)
        return children

    def _sites_beside(self, main: str) -> list[str]:
        """What a deployment that the files do not show would copy into the folder that `main` includes."""
        return [
            path
            for path in self._configs.files_in(posixpath.dirname(main))
            if path in self._trees and self._trees[path].all("server") and not site_of(self._configs, path)
            if stage_of(path) == stage_of(main)
        ]


def _rendered(argument: str, includes: Includes) -> str:
    """As `envsubst` leaves it. nginx's own variables are in lower case."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        known = includes.variable(name)
        return known if known is not None else HOLE if name[0].isupper() else found[0]

    return re.sub(r"\$\{([A-Za-z_]\w*)[^}]{0,100}\}|\$([A-Za-z_]\w*)", value, argument)
