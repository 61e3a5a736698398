"""Caddy: which `reverse_proxy` takes a POST, its transport's timeouts and its retries."""

import re
from collections.abc import Iterator

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, Hop, Node, Passage, Request, Resend, Timeout, least

from .caddy_matchers import Step, all_hold, steps_of, tests_in
from .caddy_syntax import Loader
from .directives import Directive
from .first_match import FirstMatch
from .route_table import substitute
from .timers import Timer, go_duration
from .values import Value
from .virtual_hosts import VirtualHost, host_nodes

ORDER = 3

_PROXYING = re.compile(r"^[ \t]*reverse_proxy[ \t]+[^\n;=]+$", re.M)


def audit(configs: Configs) -> Iterator[Node]:
    named = configs.find("caddyfile", "caddyfile[._-]*", "*.caddyfile", "*.caddy", containing=(b"import",))
    found = [
        path
        for path in configs.find_plain(containing=(b"reverse_proxy",))
        if _PROXYING.search(text := configs.text(path)) and not text.startswith("#!") and "ockerfile" not in path
    ]
    trees = {}
    for path in dict.fromkeys((*named, *found)):
        if path not in configs.claimed and not path.endswith(".md"):
            with configs.reading(path):
                trees[path] = Loader(configs, path).load()
    servers = [(path, list(_sites(tree))) for path, tree in trees.items() if path not in configs.claimed]
    return host_nodes("Caddy", servers, falls_back=False)


def _sites(tree: Directive) -> Iterator[VirtualHost]:
    options = tree.last("")
    blocks = [block for block in tree.children if block.name and (block.children or block.name != HOLE)]
    if len(blocks) > 1 and not blocks[0].children:
        # A file of one site needs no braces.
        blocks = [Directive(blocks[0].name, blocks[0].arguments, blocks[0].place, blocks[1:])]
    for block in blocks:
        if not block.name.startswith("&("):
            yield _Site(block, options).virtual_host()


class _Site:
    def __init__(self, block: Directive, options: Directive | None) -> None:
        self._block = block
        self._options = options
        self._steps: dict[Directive, list[Step]] = {}
        self._plan(block, {})
        self._indexes = {each: FirstMatch(steps, lambda step: step.starts) for each, steps in self._steps.items()}
        self._hosts = [
            name
            for steps in self._steps.values()
            for step in steps
            for test in step.tests
            if test.name == "host"
            for name in test.arguments
        ]

    def _plan(self, block: Directive, outer: dict[str, Directive]) -> None:
        own = {each.name: each for each in block.children if each.name.startswith("@")}
        named = outer | own if own else outer
        self._steps[block] = steps_of(block, named)
        for step in self._steps[block]:
            if step.directive.name in ("handle", "handle_path", "route"):
                self._plan(step.directive, named)

    def virtual_host(self) -> VirtualHost:
        written = " ".join((self._block.name, *self._block.arguments)).replace(",", " ").split()
        addresses = [parse_address(each) for each in written]
        steps = [step for each in self._steps.values() for step in each]
        is_catch_all = any(not address.host for address in addresses)
        return VirtualHost(
            self._block.place,
            tuple(address.host for address in addresses),
            {Address(port=address.port or 443): is_catch_all for address in addresses},
            self._serve,
            tuple(address for step in steps if step.directive.name == "reverse_proxy" for address in _upstreams(step)),
            ("/", *(path for step in steps for path in step.examples)),
        )

    def _serve(self, request: Request) -> Passage | None:
        for host in [request.host] if request.host else [None, *self._hosts]:
            step, onward, name = self._run(self._block, Request(request.path, host), "")
            if step and step.directive.name == "reverse_proxy":
                timeout = least(*_transport_timers(step.directive), *self._write_timers())
                return Passage(
                    (Hop("Caddy", name, timeout, _resend(step.directive, onward)),), onward, _upstreams(step)
                )
        return None

    def _run(self, block: Directive, request: Request, name: str) -> tuple[Step | None, Request, str]:
        """The step that answers, the request as it has become, and the name of the innermost block that chose it."""
        exclusive: set[str] = set()
        # A rewrite changes the path that the later steps see.
        rewrites = block.all("rewrite") or block.all("uri") or block.all("route") or block.name == "route"
        for step in self._steps[block] if rewrites else self._indexes[block].candidates(request.path):
            directive = step.directive
            family = directive.name.removesuffix("_path")
            if family in exclusive or not all_hold(step.tests, request):
                continue
            if family == "handle" or (family == "rewrite" and block.name != "route"):
                exclusive.add(family)
            own_name = f"{directive.name} {directive.argument()}" if step.tests else name or directive.name
            if family in ("rewrite", "uri"):
                request = request._replace(path=_rewritten(step, request.path))
            elif directive not in self._steps:
                return step, request, own_name
            else:
                if directive.name == "handle_path" and step.paths:
                    request = request._replace(path=_stripped(request.path, step.paths[0].rstrip("*").rstrip("/")))
                answer, request, inner_name = self._run(directive, request, own_name)
                if answer:
                    return answer, request, inner_name
        return None, request, name

    def _write_timers(self) -> Iterator[Timeout]:
        """The server's `write` does not fire on time, but a reply that is ready later is lost."""
        for servers in self._options.all("servers") if self._options else ():
            port = parse_address(servers.argument()).port
            if port is None or f":{port}" in " ".join((self._block.name, *self._block.arguments)) or port == 443:
                yield from (_read(write) for timeouts in servers.all("timeouts") for write in timeouts.all("write"))


def _stripped(path: str, prefix: str) -> str:
    prefix = "/" + prefix.removeprefix("/")
    return "/" + path[len(prefix) :].removeprefix("/") if path.lower().startswith(prefix.lower()) else path


def _rewritten(step: Step, path: str) -> str:
    action, first, second, *_ = (*step.arguments, "", "", "")
    if step.directive.name == "rewrite":
        changed = re.sub(r"\{(http\.request\.)?(uri(\.path)?|path)\}", lambda _: path, action).partition("?")[0]
    elif action == "strip_prefix":
        changed = _stripped(path, first)
    elif action == "strip_suffix":
        changed = path.removesuffix(first)
    elif action == "path_regexp":
        changed = substitute(first, second, step.directive.place)(path)
    else:
        changed = path.replace(first, second) if action == "replace" and first else path
    return changed if changed and "{" not in changed and len(changed) < 10_000 else path


def _upstreams(step: Step) -> tuple[Address, ...]:
    written = [*step.arguments, *(word for each in step.directive.all("to") for word in each.arguments)]
    return tuple(map(parse_address, written))


def _transport_timers(proxy: Directive) -> list[Timeout]:
    settings = ("response_header_timeout", "read_timeout")
    found = [_read(each) for transport in proxy.all("transport") for name in settings for each in transport.all(name)]
    return found or [Timeout.none(proxy.place, settings[0])]


def _read(directive: Directive) -> Timeout:
    timer = Timer(directive.name, f"{directive.name} <s>s", go_duration, zero_disables=True)
    text = directive.argument()
    return timer.read(Value(text, directive.place, unknown=HOLE in text), directive.place)


def _resend(proxy: Directive, request: Request) -> Resend | None:
    tries = [
        each for each in (*proxy.all("lb_retries"), *proxy.all("lb_try_duration")) if each.argument() not in ("0", "0s")
    ]
    # Without a buffer the body is gone after the first attempt.
    is_buffered = proxy.all("request_buffers") or proxy.all("buffer_requests")
    match = next((each for each in proxy.all("lb_retry_match") if all_hold(tests_in(each), request)), None)
    if not (tries and is_buffered and match):
        return None
    return Resend(
        match.place, "after a failure, because `lb_retry_match` covers it", "limit `lb_retry_match` to `method GET`"
    )
