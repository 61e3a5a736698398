"""Chooses among the virtual hosts of nginx, Apache and Caddy, and makes a node of those on each port."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from paylint.chain.addresses import host_matches
from paylint.chain.hops import HOLE, Address, Node, Passage, Request, Target
from paylint.chain.patterns import search
from paylint.findings import Place

from .route_table import host_rank

# Names that people write when they mean "whatever comes".
_PLACEHOLDERS = ("", "_", "localhost", "127.0.0.1", "0.0.0.0", "default", "*")


@dataclass(frozen=True, eq=False)
class VirtualHost:
    place: Place
    # In lower case; a regular expression starts with `~`.
    names: tuple[str, ...]
    # Each address, and whether this is its default host.
    listens: dict[Address, bool]
    serve: Callable[[Request], Passage | None]
    upstreams: tuple[Target, ...]
    paths: tuple[str, ...]

    @cached_property
    def name(self) -> str | None:
        """A name that leads here: a plain one if there is one, else a wildcard as it is written."""
        names = (name for name in self.names if name not in _PLACEHOLDERS and not set(name) & {"~", "$", HOLE})
        return min(names, key=lambda name: "*" in name, default=None)

    @property
    def is_named(self) -> bool:
        return any(name not in _PLACEHOLDERS for name in self.names)


def host_nodes(kind: str, servers: Sequence[tuple[str, Sequence[VirtualHost]]], *, falls_back: bool) -> Iterator[Node]:
    """Each server is its main file and its hosts. With `falls_back`, a host that no name fits gets the default one."""
    everywhere = _Names([host for _, hosts in servers for host in hosts if host.is_named])
    for path, hosts in servers:
        by_address = defaultdict(list)
        for host in hosts:
            for address in host.listens:
                by_address[address].append(host)
        for address, rivals in by_address.items():
            defaults = [host for host in rivals if host.listens[address]] or rivals[: 1 if falls_back else 0]
            yield Node(
                kind,
                rivals[0].place if rivals[0].place.path == path else Place(path, 1),
                _Listener(rivals, defaults, everywhere).forward,
                tuple(dict.fromkeys(target for host in rivals for target in host.upstreams)),
                tuple(dict.fromkeys(Request(each, host.name) for host in rivals for each in host.paths)),
                (address,),
            )


class _Names:
    def __init__(self, hosts: Sequence[VirtualHost]) -> None:
        self._exact: dict[str, list[VirtualHost]] = defaultdict(list)
        patterns = []
        self._regexes = []
        for host in hosts:
            for name in host.names:
                if name.startswith("~"):
                    self._regexes.append((name[1:], host))
                    continue
                self._exact[name].append(host)
                if "*" in name or HOLE in name:
                    patterns.append((name, host))
        self._patterns = sorted(patterns, key=lambda each: host_rank(each[0].replace(HOLE, "*")), reverse=True)

    def matching(self, name: str) -> list[VirtualHost]:
        """An exact name, else the best wildcard, else the first regex. Files that share a name are alternatives."""
        if name in self._exact:
            return list({host.place.path: host for host in reversed(self._exact[name])}.values())[::-1]
        for pattern, host in self._patterns:
            if host_matches(pattern, name):
                return [host]
        for pattern, host in self._regexes:
            if search(pattern, name, ignore_case=True, line=host.place.line, path=host.place.path):
                return [host]
        return []


class _Listener:
    def __init__(self, hosts: list[VirtualHost], defaults: list[VirtualHost], everywhere: _Names) -> None:
        self._hosts = hosts
        self._names = _Names(hosts)
        self._defaults = defaults
        self._everywhere = everywhere

    def forward(self, request: Request) -> Iterator[Passage]:
        for host in self._chosen(request.host) if request.host else self._hosts:
            if passage := host.serve(Request(request.path, request.host or host.name)):
                yield passage

    def _chosen(self, name: str) -> list[VirtualHost]:
        if named := self._names.matching(name):
            return named
        # Another site would answer by default, but a name that some other config claims is not pointed at it.
        is_claimed = bool(self._everywhere.matching(name))
        return [host for host in self._defaults if not (is_claimed and host.is_named)]
