"""A node made from a list of routes, for the formats that choose one by host, path and rank."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from paylint.chain.addresses import host_matches
from paylint.chain.hops import HOLE, Address, Hop, Node, Passage, Request, Target
from paylint.chain.patterns import example_of, search
from paylint.findings import Place

Rewrite = Callable[[str], str]

_PARAMETER = re.compile(rf"\{{[^/{{}}]*\}}|{HOLE}")
_GROUP_REFERENCE = re.compile(r"\$\{?(\d)\}?|\\(\d)")
_LITERAL_START = re.compile(r"\^?((?:[\w/-](?![?*{]))*)")


@dataclass(frozen=True)
class PathRule:
    matches: Callable[[str], bool]
    example: str
    # Every matching path begins with this, in lower case, so that a table need not try every rule.
    start: str = ""
    # Likewise its last segment, where that is fixed.
    ending: str = ""


def prefix(text: str) -> PathRule:
    """A plain string prefix. A hole ends it, since anything may follow."""
    known = text.partition(HOLE)[0]
    return PathRule(lambda path: path.startswith(known), known or "/", known.lower())


def segments(text: str) -> PathRule:
    """A prefix of whole segments."""
    if HOLE in text:
        return prefix(text)
    stem = text.rstrip("/")
    return PathRule(lambda path: f"{path}/".startswith(f"{stem}/"), text or "/", stem.lower())


def exact(text: str) -> PathRule:
    return prefix(text) if HOLE in text else PathRule(lambda path: path == text, text, text.lower())


def wildcard(text: str) -> PathRule:
    """`*` is any text, slashes included, and `?` one character."""
    pattern = text.replace(HOLE, "*")
    example = pattern.replace("*", "").replace("?", "a") or "/"
    return PathRule(lambda path: fnmatchcase(path, pattern), example, re.split(r"[*?\[]", pattern)[0].lower())


def regex(pattern: str, place: Place, *, whole: bool = False, anchored: bool = True) -> PathRule:
    """A regular expression that matches from the start of the path and, if `whole`, to its end."""
    if HOLE in pattern:
        return prefix("")
    full = f"{'^' if anchored else ''}(?:{pattern}){'$' if whole else ''}"
    literal = _LITERAL_START.match(pattern) if anchored and "|" not in re.sub(r"\([^()]*\)", "", pattern) else None
    return PathRule(
        lambda path: search(full, path, line=place.line, path=place.path) is not None,
        example_of(pattern),
        literal[1].lower() if literal else "",
    )


def caseless(rule: PathRule) -> PathRule:
    """For a rule that was made from lower-case text."""
    return PathRule(lambda path: rule.matches(path.lower()), rule.example, rule.start, rule.ending)


def template(text: str) -> PathRule:
    """`{name}` is one segment; a last `{name+}` is one or more, and a last `{*name}` or `*` any number."""
    return PathRule(
        lambda path: template_arguments(text, path) is not None,
        re.sub(r"/?\*$", "/", _PARAMETER.sub("1", text)),
        re.split(f"[{{*{HOLE}]", text)[0].rstrip("/").lower(),
        "" if re.search(f"[{{*?\\[{HOLE}]", _ending(text)) or "+}" in text else _ending(text),
    )


def glob_template(text: str) -> PathRule:
    """Envoy's and Google's form, in which `*` and `{name}` are one segment, and `**` and `{name=**}` the rest."""
    parts = ("{*rest}" if "**" in part else "{part}" if "*" in part else part for part in text.split("/"))
    return template("/".join(parts))


def template_arguments(text: str, path: str) -> dict[str, str] | None:
    """What each parameter of a template stands for in a path; None if the path does not fit."""
    wanted, given = text.strip("/").split("/"), path.strip("/").split("/")
    arguments: dict[str, str] = {}
    for index, part in enumerate(wanted):
        rest = "/".join(given[index:])
        if _is_greedy(part):
            return {**arguments, part.strip("{}+*"): rest} if rest or "*" in part else None
        if index >= len(given):
            return None
        if part != given[index] and not (given[index] and fnmatchcase(given[index], _PARAMETER.sub("*", part))):
            return None
        arguments[part.strip("{}")] = given[index]
    return arguments if len(wanted) == len(given) else None


def template_rank(text: str) -> tuple[int, ...]:
    """A full match beats a greedy one; then, segment by segment, plain text beats a parameter."""
    parts = text.strip("/").split("/")
    return (not _is_greedy(parts[-1]), *(0 if _is_greedy(part) else 1 if "{" in part else 2 for part in parts), 0)


def _ending(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].lower()


def _is_greedy(segment: str) -> bool:
    return segment == "*" or segment.endswith("+}") or segment.startswith("{*")


def replace_prefix(old: str, new: str) -> Rewrite:
    def rewrite(path: str) -> str:
        if not path.startswith(old):
            return path
        rest = path[len(old) :]
        return "/" + (new + (rest.removeprefix("/") if new.endswith("/") else rest)).removeprefix("/")

    return rewrite


def replace_path(new: str) -> Rewrite:
    return lambda path: new


def substitute(pattern: str, replacement: str, place: Place, *, whole: bool = False) -> Rewrite:
    """Replace what a regular expression matches or, if `whole`, the path in which it matches."""

    def rewrite(path: str) -> str:
        found = search(pattern, path, line=place.line, path=place.path)
        if found is None:
            return path
        groups = dict(enumerate((found[0], *found.groups())))
        text = _GROUP_REFERENCE.sub(lambda group: groups.get(int(group[1] or group[2])) or "", replacement)
        return text if whole else path[: found.start()] + text + path[found.end() :]

    return rewrite


@dataclass(frozen=True, eq=False)
class Route:
    path: PathRule
    # None where a POST does not get through: a redirect, a fixed reply, a route for other methods.
    hop: Hop | None
    targets: tuple[Target, ...] = ()
    # Names or patterns; none is every host.
    hosts: Sequence[str] = ()
    # The greatest wins, and among equals the first.
    rank: tuple[float, ...] = ()
    rewrites: Sequence[Rewrite] = ()
    # It also asks for a header, a query or the like, so it is taken only if no plain route serves the request.
    conditional: bool = False
    # False for a route that only other methods take. Its hosts and targets still count.
    takes_post: bool = True


def table_node(
    kind: str,
    place: Place,
    routes: Iterable[Route],
    *,
    host_first: bool = False,
    listens: tuple[Address, ...] = (),
    stage: str = "",
) -> Node:
    """With `host_first`, only the routes of the most specific matching host are tried."""
    table = _Table(list(routes), host_first)
    upstreams = dict.fromkeys(target for route in table.routes for target in route.targets)
    examples = dict.fromkeys(
        Request(route.path.example, _named(host))
        for route in table.routes
        if route.hop and route.takes_post
        for host in route.hosts or ["*"]
    )
    return Node(kind, place, table.forward, tuple(upstreams), tuple(examples), listens, stage=stage)


def inline_node(hop: Hop, place: Place, targets: Sequence[Target], stage: str = "") -> Node:
    """A node that treats every request alike."""
    onward = tuple(targets)
    return Node(hop.kind, place, lambda request: [Passage((hop,), request, onward)], onward, stage=stage)


def union_node(kind: str, place: Place, parts: Sequence[Node]) -> Node:
    """One node for several tables that each choose a route by themselves, such as the listeners of a balancer."""
    return Node(
        kind,
        place,
        lambda request: dict.fromkeys(passage for part in parts for passage in part.forward(request)),
        tuple(dict.fromkeys(target for part in parts for target in part.upstreams)),
        tuple(dict.fromkeys(example for part in parts for example in part.examples)),
        tuple(dict.fromkeys(address for part in parts for address in part.listens)),
    )


def host_rank(pattern: str) -> tuple[int, int]:
    """An exact name, then `*.x`, then `x.*`, then `*`; the longer first."""
    return (3 if _named(pattern) else 0 if pattern == "*" else 1 if pattern.endswith("*") else 2), len(pattern)


def _named(pattern: str) -> str | None:
    return None if "*" in pattern or HOLE in pattern else pattern.lower()


class _Table:
    def __init__(self, routes: list[Route], host_first: bool) -> None:
        self.routes = routes
        self._host_first = host_first
        # From a host pattern to the start and ending of a path to the numbers of the routes.
        self._index: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, route in enumerate(routes):
            for host in route.hosts or ["*"]:
                self._index[host.lower()][route.path.start, route.path.ending].append(number)
        self._patterns = sorted((host for host in self._index if not _named(host)), key=host_rank, reverse=True)

    def forward(self, request: Request) -> Iterator[Passage]:
        taken: set[Route] = set()
        # Patterns first, so that a route for every host is not shown under one name.
        for host in [request.host] if request.host else dict.fromkeys((*self._patterns[::-1], *self._index)):
            route = self._choose(host, request.path)
            if route is None or route.hop is None or route in taken:
                continue
            taken.add(route)
            path = request.path
            for rewrite in route.rewrites:
                rewritten = rewrite(path).partition("?")[0]
                path = path if HOLE in rewritten else rewritten
            yield Passage((route.hop,), Request(path, _named(host)), route.targets)

    def _choose(self, host: str, path: str) -> Route | None:
        hosts = [host] if host in self._index else []
        hosts += [pattern for pattern in self._patterns if pattern != host and host_matches(pattern, host)]
        keys = [(path[:length].lower(), ending) for length in range(len(path) + 1) for ending in ("", _ending(path))]
        numbers = {
            number
            for name in (hosts[:1] if self._host_first else hosts)
            for key in keys
            for number in self._index[name].get(key, ())
        }
        candidates = (self.routes[number] for number in sorted(numbers))
        matching = (route for route in candidates if route.takes_post and route.path.matches(path))
        return max(matching, key=lambda route: (not route.conditional, route.rank), default=None)
