"""Traefik: from a router, through its middlewares and service, to the servers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from paylint.chain.addresses import parse_address, parse_port
from paylint.chain.configs import Configs, nearness
from paylint.chain.hops import Address, Hop, Node, Resend, Timeout, least
from paylint.chain.stages import stage_of
from paylint.findings import Place

from .. import route_table as table
from ..route_table import Rewrite, Route
from ..timers import Timer, go_duration
from ..values import Value
from .rules import rule_routes
from .sources import read_sources


def _duration(value: Value) -> float | None:
    return value.number if value.number is not None else go_duration(value)


_HEADER = Timer("responseHeaderTimeout", "responseHeaderTimeout: <s>s", _duration, zero_disables=True)
_WRITE = Timer("writeTimeout", "writeTimeout: <s>s", _duration, zero_disables=True)


def _read(timer: Timer, written: Value, declared: Place) -> Timeout:
    """A flag, a variable or a label is fixed in its own spelling."""
    return (replace(timer, fix=f"{written.tag}=<s>s") if written.tag else timer).read(written, declared)


def audit(configs: Configs) -> Iterator[Node]:
    sources = read_sources(configs)
    instances: dict[tuple[Value | None, str], list[Value]] = defaultdict(list)
    for http in sources.dynamic:
        instances[_static_for(http, list(sources.static)), stage_of(http.place.path)].append(http)
    for (static, stage), trees in instances.items():
        # Files of no stage, such as shared transports, are there in every stage.
        instance = _Instance(configs, static, [*(instances.get((static, ""), ()) if stage else ()), *trees])
        place = static.place if static and stage_of(static.place.path) == stage else trees[0].place
        parts = [table.table_node("Traefik", place, routes) for routes in instance.routes_by_entry_point()]
        if parts:
            names = sources.static[static] if static else ()
            yield replace(table.union_node("Traefik", place, parts), listens=(*names, *instance.ports()))


def _static_for(http: Value, statics: Sequence[Value]) -> Value | None:
    path = http.place.path

    def rank(static: Value) -> tuple[bool, bool, tuple[int, int]]:
        own = static.place.path
        return own == path, stage_of(own) == stage_of(path), nearness(own, path)

    fitting = (each for each in statics if stage_of(each.place.path) in ("", stage_of(path) or "production"))
    return max(fitting, key=rank, default=None)


def _names(value: Value) -> list[str]:
    """A list of names, or labels' comma-separated text, without `@provider`."""
    return [name.strip().partition("@")[0].lower() for name in _texts(value)]


def _texts(value: Value) -> list[str]:
    return [text.strip() for each in value for text in each.pattern.split(",") if text]


class _Instance:
    def __init__(self, configs: Configs, static: Value | None, trees: Sequence[Value]) -> None:
        self._configs = configs
        self._static = static or Value(None, trees[0].place)
        self._sections: dict[str, dict[str, Value]] = defaultdict(dict)
        for tree in trees:
            for section, members in tree.items():
                self._sections[section].update(members.items())

    def ports(self) -> list[Address]:
        written = (point["address"].text.rpartition(":")[2] for point in self._static["entrypoints"].values())
        return [Address("", port) for port in map(parse_port, written) if port]

    def routes_by_entry_point(self) -> list[list[Route]]:
        routers = self._sections["routers"]
        points = [name for name, _ in self._static["entrypoints"].items()]
        points = points or sorted({name for router in routers.values() for name in _names(router["entrypoints"])})
        routes: dict[str, list[Route]] = defaultdict(list)
        for name, router in routers.items():
            with self._configs.reading(router.place.path):
                for point in _names(router["entrypoints"]) or points or [""]:
                    routes[point] += self._routes(name, router, self._static.at("entrypoints", point))
        return [each for each in routes.values() if each]

    def _routes(self, name: str, router: Value, point: Value) -> Iterator[Route]:
        middlewares = self._middlewares([*_names(point.at("http", "middlewares")), *_names(router["middlewares"])])
        balancers = self._balancers(_names(router["service"]))
        limits = [self._forwarding(balancer) for balancer in balancers] or [self._forwarding(router["service"])]
        write = _read(_WRITE, point.at("transport", "respondingtimeouts", "writetimeout"), router.place)
        hop = Hop("Traefik", f"router {name}", least(*limits, write), _resend(middlewares))
        for route in rule_routes(router["rule"]) if router["rule"] else ():
            yield replace(
                route,
                hop=None if router["service"].text.endswith("@internal") else hop,
                targets=tuple(parse_address(server["url"].pattern) for each in balancers for server in each["servers"]),
                rank=(router["priority"].number or len(router["rule"].pattern),),
                rewrites=[rewrite for middleware in middlewares for rewrite in _rewrites(middleware)],
                # It mostly only sends plain HTTP on to its twin.
                conditional=route.conditional or any("redirectscheme" in each for each in middlewares),
            )

    def _middlewares(self, names: list[str]) -> list[Value]:
        found: dict[str, Value] = {}
        waiting = names[::-1]
        while waiting:
            if (name := waiting.pop()) not in found and name in self._sections["middlewares"]:
                found[name] = self._sections["middlewares"][name]
                waiting += _names(found[name].at("chain", "middlewares"))[::-1]
        return list(found.values())

    def _balancers(self, names: list[str]) -> list[Value]:
        found: dict[str, Value] = {}
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in found and name in self._sections["services"]:
                service = found[name] = self._sections["services"][name]
                weighted = [each["name"] for each in service.at("weighted", "services") if each["weight"].number != 0]
                for inner in (*weighted, service.at("mirroring", "service"), service.at("failover", "service")):
                    waiting += _names(inner)
        return [service["loadbalancer"] for service in found.values() if service["loadbalancer"]]

    def _forwarding(self, balancer: Value) -> Timeout:
        """A named transport replaces the static one, even if it sets no timeout."""
        written = balancer["serverstransport"]
        transport = self._static["serverstransport"]
        if written and written.text != "default@internal":
            missing = Value(None, written.place, unknown=True)
            transport = self._sections["serverstransports"].get("".join(_names(written)), missing)
        return _read(_HEADER, transport.at("forwardingtimeouts", "responseheadertimeout"), balancer.place)


def _resend(middlewares: list[Value]) -> Resend | None:
    for retry in (middleware["retry"] for middleware in middlewares):
        allowed = retry["retrynonidempotentmethod"]
        if allowed.flag and (statuses := _texts(retry["status"])) and retry["attempts"].number not in (0, 1):
            return Resend(allowed.place, f"on status {', '.join(statuses)}", "remove `retryNonIdempotentMethod`")
    return None


def _rewrites(middleware: Value) -> Iterator[Rewrite]:
    if prefixes := _texts(middleware.at("stripprefix", "prefixes")):
        yield lambda path: table.replace_prefix(next(filter(path.startswith, prefixes), ""), "")(path)
    for expression in middleware.at("stripprefixregex", "regex"):
        yield table.substitute(f"^(?:{expression.text})/?", "/", expression.place)
    if added := middleware.at("addprefix", "prefix").pattern:
        yield table.replace_prefix("", added)
    if path := middleware.at("replacepath", "path").pattern:
        yield table.replace_path(path)
    if (replacing := middleware["replacepathregex"])["regex"].text:
        yield table.substitute(replacing["regex"].text, replacing["replacement"].pattern, replacing.place)
