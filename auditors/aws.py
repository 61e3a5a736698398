"""How API Gateway, Lambda, load balancers and CloudFront treat a request, whichever tool declares them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from paylint.chain.addresses import url_path
from paylint.chain.hops import App, Hop, Node, Target, Timeout
from paylint.findings import Place

from . import route_table as table
from .route_table import Rewrite, Route
from .stack import Resource, Stack
from .timers import Timer, milliseconds
from .values import Value

REST_API_SECONDS = 29
HTTP_API_SECONDS = 30


def api_timeout(written: Value, declared: Place, setting: str, fix: str, *, rest: bool) -> Timeout:
    """The limit of a REST or HTTP API's integration."""
    if not rest:
        return Timer(setting, fix, milliseconds, HTTP_API_SECONDS, HTTP_API_SECONDS).read(written, declared)
    timeout = Timer(setting, fix, milliseconds, REST_API_SECONDS).read(written, declared)
    if timeout.seconds is None:
        return timeout
    return replace(timeout, note="more than 29 s needs a raised quota and a Regional or private API")


def api_route(method: str, path: str, timeout: Timeout, targets: Sequence[Target], url: str = "") -> Route:
    """A route of an API. `url` is that of an HTTP integration, whose path replaces the request's."""
    method = method.upper()
    catch_all = path.strip("/") == "$default"
    path = "/" + path.strip("/")
    return Route(
        table.prefix("") if catch_all else table.template(path),
        Hop("API Gateway", "$default" if catch_all else f"{method} {path}", timeout),
        tuple(targets),
        rank=(-1,) if catch_all else (*table.template_rank(path), method == "POST"),
        rewrites=[_integration_path(path, url_path(url))] if url.startswith("http") and not catch_all else [],
        takes_post=method in ("POST", "ANY", "*"),
    )


def split_route_key(key: str) -> tuple[str, str]:
    """`POST /pay` as a method and a path; `$default` and `*` take everything."""
    method, _, path = key.strip().partition(" ")
    return (method, path.strip()) if path else ("ANY", "$default" if key in ("$default", "*") else key)


def resource_path(stack: Stack, reference: Value, parent_key: str, part_key: str) -> str:
    """The path of a REST API's resource, from its part and those of its parents."""
    parts: dict[Resource, str] = {}
    while (found := stack.referenced(reference)) and found[0][part_key] and found[0] not in parts:
        parts[found[0]] = found[0][part_key].pattern
        reference = found[0][parent_key]
    return "/".join(reversed(parts.values()))


def _integration_path(template: str, onward: str) -> Rewrite:
    def rewrite(path: str) -> str:
        result = onward or "/"
        for name, argument in (table.template_arguments(template, path) or {}).items():
            result = result.replace(f"{{{name}}}", argument)
        return result

    return rewrite


def api_node(place: Place, routes: Iterable[Route], stage: str = "") -> Node:
    return table.table_node("API Gateway", place, routes, stage=stage)


def handler_app(handler: Value, runtime: Value, folder: str | None = None) -> App:
    if runtime.text and not runtime.text.startswith("python"):
        return App(foreign=True)
    return App(handler.text.rpartition(".")[0].replace("/", ".").lstrip("."), folder)


def lambda_node(name: str, place: Place, timeout: Timeout, app: App, stage: str = "") -> Node:
    return table.inline_node(Hop("Lambda", name, timeout, kills=True), place, [app], stage)


def balancer_timer(setting: str, fix: str) -> Timer:
    return Timer(setting, fix, default=60, ceiling=4000)


def listener_route(
    hop: Hop | None,
    targets: Sequence[Target],
    priority: Value,
    conditions: dict[str, list[Value]],
) -> list[Route]:
    """A listener rule, with its conditions by their AWS field names. With no condition it is the default action."""
    methods = [method.text for method in conditions.get("http-request-method", ())]
    return [
        Route(
            table.wildcard(path),
            hop,
            tuple(targets),
            [host.pattern for host in conditions.get("host-header", ())],
            (bool(conditions), -(priority.number or 50_001)),
            conditional=bool(conditions.keys() - {"path-pattern", "host-header", "http-request-method"}),
            takes_post=not methods or "POST" in methods,
        )
        for path in [path.pattern for path in conditions.get("path-pattern", ())] or ["*"]
    ]


def balancer_node(place: Place, hop: Hop, listeners: Sequence[Sequence[Route]]) -> Node:
    """Each listener has its own rules: one that only redirects to HTTPS must not hide the next."""
    if not listeners:
        return table.inline_node(hop, place, ())
    return table.union_node("ALB", place, [table.table_node("ALB", place, routes) for routes in listeners])


def origin_timer(setting: str, fix: str) -> Timer:
    return Timer(setting, fix, default=30)


def behaviour_route(
    pattern: Value, methods: list[str], hop: Hop, targets: Sequence[Target], origin_path: Value, aliases: Value
) -> Route:
    """A CloudFront cache behaviour. One that does not allow POST answers it with 403."""
    # The origin path of an API is its stage, which is no part of its routes.
    to_api = any(isinstance(target, Node) and target.kind == "API Gateway" for target in targets)
    path = pattern.pattern or "*"
    return Route(
        table.wildcard(path if path.startswith(("/", "*")) else f"/{path}"),
        hop if "POST" in methods or not methods else None,
        tuple(targets),
        [alias.pattern for alias in aliases],
        rewrites=[table.replace_prefix("", origin_path.text)] if origin_path.text and not to_api else [],
    )
