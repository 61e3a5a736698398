"""Kong: services and routes in a declarative configuration."""

import re
from collections import defaultdict
from collections.abc import Iterator

from paylint.chain.addresses import parse_address, url_path
from paylint.chain.configs import Configs
from paylint.chain.hops import Address, Hop, Node

from . import route_table as table
from .route_table import Rewrite, Route
from .timers import Timer, milliseconds
from .values import Value
from .yaml_nodes import find_documents

_READ_TIMEOUT = Timer("read_timeout", "read_timeout: <ms>", milliseconds, default=60)
# Its port is set elsewhere, and the usual 8000 is that of most app servers too.
_NAMES = (Address("kong"),)
_CONDITIONS = ("hosts", "methods", "paths", "headers", "snis")
# Before format 3.0 a path with any other character was a regular expression.
_PLAIN_PATH = re.compile(r"[\w.~/%-]*")


def audit(configs: Configs) -> Iterator[Node]:
    for document in find_documents(configs, "_format_version"):
        if "_format_version" in document and (routes := list(_routes(document))):
            yield table.table_node("Kong", document.place, routes, listens=_NAMES)


def _routes(document: Value) -> Iterator[Route]:
    detached = defaultdict(list)
    for route in document["routes"]:
        owner = route["service"]
        detached[(owner["name"] or owner["id"] or owner).spelling].append(route)
    upstreams = {upstream["name"].pattern.lower(): upstream for upstream in document["upstreams"]}
    defaults = document.at("_info", "defaults")
    old_format = document["_format_version"].text.startswith(("1", "2"))
    for service in document["services"]:
        written = service["read_timeout"] or defaults.at("service", "read_timeout")
        hop = Hop("Kong", f"service {service['name'].spelling}", _READ_TIMEOUT.read(written, service.place))
        url = service["url"].pattern or f"{service['host'].pattern}:{service['port'].pattern}{service['path'].pattern}"
        address = parse_address(url)
        peers = list(upstreams[address.host]["targets"]) if address.host in upstreams else []
        targets = tuple(parse_address(peer["target"].pattern) for peer in peers) or (address,)
        names = [name.spelling for name in (service["name"], service["id"]) if name]
        for route in (*service["routes"], *(route for name in names for route in detached[name])):
            if service["enabled"].flag is False:
                continue
            strips = (route["strip_path"] or defaults.at("route", "strip_path")).flag is not False
            for path in [each.pattern for each in route["paths"]] or [""]:
                marked = f"~{path}" if old_format and not _PLAIN_PATH.fullmatch(path) else path
                yield _route(route, marked, hop, targets, strips, url_path(url))


def _route(route: Value, path: str, hop: Hop, targets: tuple[Address, ...], strips: bool, base: str) -> Route:
    is_regex = path.startswith("~")
    hosts = [host.pattern.partition(":")[0] for host in route["hosts"]]
    methods = [method.upper() for method in route["methods"].texts]
    rewrites: list[Rewrite] = []
    if strips:
        rewrites.append(
            table.substitute(f"^(?:{path[1:]})", "", route.place) if is_regex else table.replace_prefix(path, "")
        )
    rewrites.append(lambda rest: f"{base.rstrip('/')}/{rest.lstrip('/')}" if rest.strip("/") else base or "/")
    rank = (
        sum(route[condition].first.data is not None for condition in _CONDITIONS),
        bool(hosts) and not any("*" in host for host in hosts),
        is_regex,
        (route["regex_priority"].number or 0) if is_regex else len(path),
    )
    return Route(
        table.regex(path[1:], route["paths"].place) if is_regex else table.prefix(path),
        hop,
        targets,
        hosts,
        rank,
        rewrites,
        conditional=bool(route["headers"].items() or route["expression"]),
        takes_post=not methods or "POST" in methods,
    )
