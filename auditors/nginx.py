"""nginx: the read timeout that a POST meets, and whether it is sent again."""

import re
from collections.abc import Iterator
from functools import partial

from paylint.chain.addresses import parse_address, url_path
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, App, Hop, Node, Passage, Request, Resend, Target, Timeout

from .directives import Directive
from .holes import why_unknown
from .nginx_files import Server, find_servers
from .nginx_routing import PASSES, Arrival, Router, example_path, passing_in, selector
from .virtual_hosts import VirtualHost, host_nodes

ORDER = 3
DEFAULT_SECONDS = 60

_DURATION = re.compile(
    r"(?:(\d+)w *)?(?:(\d+)d *)?(?:(\d+)h *)?(?:(\d+)m(?!s) *)?(?:(\d+)s *)?(?:(\d+)ms *)?(\d+)?", re.A
)
_UNIT_SECONDS = (604800, 86400, 3600, 60, 1, 0.001, 1)
# After these the request may have been acted on. `http_403`, `http_404` and `http_429` say that it was not.
_TRIGGERS = ("timeout", "error", "invalid_header", "http_500", "http_502", "http_503", "http_504")


def audit(configs: Configs) -> Iterator[Node]:
    servers = [(path, [_virtual_host(server) for server in found]) for path, found in find_servers(configs)]
    return host_nodes("nginx", servers, falls_back=True)


def _virtual_host(server: Server) -> VirtualHost:
    block = server.block
    written = [name for each in block.all("server_name") for names in each.arguments for name in names.split()]
    names = [name if name.startswith("~") else name.lower() for name in written]
    # `.a.b` is both `a.b` and `*.a.b`.
    names = [each for name in names for each in ((name[1:], f"*{name}") if name.startswith(".") else (name,))]
    listens = {
        _listening(each.argument()): bool({"default_server", "default"} & {*each.arguments})
        for each in block.all("listen")
    }
    directives = block.descendants()
    values = {each.argument(): each.argument(1) for each in directives if each.name == "set"}
    destinations = (
        (each, re.sub(r"\$\w+", lambda name: values.get(name[0], HOLE), each.argument()))
        for each in directives
        if each.name in PASSES
    )
    return VirtualHost(
        block.place,
        tuple(names),
        listens or {Address(port=80): False},
        partial(_serve, Router(server)),
        tuple(target for each, destination in destinations for target in _targets(server, each, destination)),
        tuple(example_path(each) for each in directives if each.name == "location"),
    )


def _listening(written: str) -> Address:
    address = parse_address(written)
    return address if address.socket else Address(port=address.port or (None if HOLE in written else 80))


def _serve(router: Router, request: Request) -> Passage | None:
    arrival = router.route(request)
    if arrival is None:
        return None
    family = arrival.passing.name.removesuffix("_pass")
    resend = _next_upstream(router, arrival, family) or _second_pass(router, arrival, family)
    hop = Hop("nginx", " ".join(("location", *arrival.trail[0].arguments)), _timeout(router, arrival, family), resend)
    targets = _targets(router.server, arrival.passing, arrival.destination)
    return Passage((hop,), Request(_onward_path(arrival), request.host), targets)


def _upstream(server: Server, destination: str) -> Directive | None:
    return server.upstreams.get(destination.rpartition("://")[2].partition("/")[0].lower().rstrip(HOLE) or HOLE)


def _peers(upstream: Directive) -> list[Directive]:
    return [peer for peer in upstream.all("server") if "down" not in peer.arguments]


def _targets(server: Server, passing: Directive, destination: str) -> tuple[Target, ...]:
    if passing.name == "fastcgi_pass":
        return (App(foreign=True),)
    upstream = _upstream(server, destination)
    written = [peer.argument() for peer in _peers(upstream)] if upstream else [destination]
    return tuple(dict.fromkeys(map(parse_address, written)))


def _onward_path(arrival: Arrival) -> str:
    """A URI in `proxy_pass` replaces the part of the path that the location matched."""
    destination = arrival.destination
    uri = destination.partition("unix:")[2].partition(":")[2] if "unix:" in destination else url_path(destination)
    if arrival.passing.name != "proxy_pass" or not uri or HOLE in uri:
        return arrival.path
    if "$" in arrival.passing.argument():
        return uri.partition("?")[0]
    modifier, matched = selector(arrival.trail[0])
    if arrival.is_rewritten or modifier.startswith("~") or not arrival.path.startswith(matched):
        return arrival.path
    return re.sub("^/+", "/", uri + arrival.path[len(matched) :])


def _timeout(router: Router, arrival: Arrival, family: str) -> Timeout:
    setting = f"{family}_read_timeout"
    fix = f"{setting} <s>s;"
    for block in router.scopes(arrival.trail):
        if directives := block.all(setting):
            last = directives[-1]
            if len({each.argument() for each in directives}) > 1:
                return Timeout.unknown(last.place, setting, note="it is set twice in one block")
            seconds = _seconds(last.argument())
            if seconds is None:
                return Timeout.unknown(last.place, setting, note=why_unknown(last.argument()))
            return Timeout.set(seconds, last.place, setting, fix, note="" if seconds else "0 fails at once")
        if unseen := block.last(HOLE):
            source = f"`{unseen.argument()}`, which is" if unseen.arguments else "text that is"
            return Timeout.unknown(unseen.place, setting, note=f"it may be set in {source} not in the project")
    is_misplaced = family != "proxy" and router.inherited("proxy_read_timeout", arrival.trail)
    note = f"`proxy_read_timeout` does not apply to `{family}_pass`" if is_misplaced else ""
    return Timeout.default(DEFAULT_SECONDS, arrival.passing.place, setting, fix, note=note)


def _seconds(text: str) -> float | None:
    duration = _DURATION.fullmatch(text) if 0 < len(text) < 40 else None
    if duration is None:
        return None
    return round(sum(int(count or 0) * unit for count, unit in zip(duration.groups(), _UNIT_SECONDS, strict=True)), 3)


def _next_upstream(router: Router, arrival: Arrival, family: str) -> Resend | None:
    setting = f"{family}_next_upstream"
    lists = router.inherited(setting, arrival.trail)
    words = {word for each in lists for word in each.arguments}
    triggers = [trigger for trigger in _TRIGGERS if trigger in words]
    tries = router.inherited(f"{setting}_tries", arrival.trail)
    upstream = _upstream(router.server, arrival.destination)
    if "non_idempotent" not in words or "off" in words or not triggers or not upstream:
        return None
    if tries and tries[-1].argument() == "1":
        return None
    peers = _peers(upstream)
    if len(peers) > 1 or any("resolve" in peer.arguments for peer in peers):
        when = f"to the next server on {', '.join(f'`{trigger}`' for trigger in triggers)}"
    elif "error" in triggers and any(each.argument() != "0" for each in upstream.all("keepalive")):
        when = "when a kept-alive connection dies"
    else:
        return None
    place = next(each.place for each in lists if "non_idempotent" in each.arguments)
    return Resend(place, when, f"remove `non_idempotent` from `{setting}`")


def _second_pass(router: Router, arrival: Arrival, family: str) -> Resend | None:
    intercepts = any(each.argument() == "on" for each in router.inherited(f"{family}_intercept_errors", arrival.trail))
    statuses = {"502", "504", *(("500", "503") if intercepts else ())}
    for page in router.inherited("error_page", arrival.trail):
        fallback = router.named(page.argument(-1))
        if statuses & {*page.arguments} and fallback and _passes_post(fallback):
            when = f"through `error_page` into `{page.argument(-1)}`"
            return Resend(page.place, when, "point this `error_page` at a page, not at a location that proxies")
    for mirror in router.inherited("mirror", arrival.trail):
        if mirror.argument() != "off" and router.route(Request(mirror.argument()), internal=True):
            return Resend(mirror.place, f"to the mirror `{mirror.argument()}`", "set `mirror off;` in this location")
    return None


def _passes_post(location: Directive) -> bool:
    """A fallback that rewrites the path or the method fetches an error page."""
    return bool(passing_in(location)) and not any(map(location.all, ("rewrite", "return", "proxy_method")))
