"""Cloud Run, backend services and URL maps in Terraform."""

from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.hops import Address, Hop, Node, Target, Timeout

from .. import route_table as table
from ..route_table import PathRule, Route
from ..stack import Builder, Resource, Stack
from ..timers import Timer, protobuf_duration
from ..values import Value
from ..workloads import CLOUD_RUN_TIMER, cloud_run_address, cloud_run_node

_KIND = "Google Cloud load balancer"
_SERVICE_TIMEOUT = Timer("timeout_sec", "timeout_sec = <s>", default=30)
_ROUTE_TIMEOUT = Timer("route_action.timeout", "timeout { seconds = <s> }", protobuf_duration)
_RUN_V1 = replace(CLOUD_RUN_TIMER, setting="timeout_seconds", fix="timeout_seconds = <s>")
_RUN_V2 = replace(CLOUD_RUN_TIMER, setting="timeout", fix='timeout = "<s>s"', parse=protobuf_duration)
_BACKEND_SERVICES = ("google_compute_backend_service", "google_compute_region_backend_service")
_URL_MAPS = ("google_compute_url_map", "google_compute_region_url_map")
_ENDPOINT_GROUP = "google_compute_region_network_endpoint_group"


def _cloud_run(stack: Stack, service: Resource) -> Node:
    revision, timer = service["template"], _RUN_V2
    if service.type == "google_cloud_run_service":
        revision, timer = revision["spec"], _RUN_V1
    name = service["name"].text or service.address
    return cloud_run_node(stack.configs, name, service.place, revision, revision[timer.setting], timer)


def _service_passage(stack: Stack, service: Resource) -> tuple[Timeout, tuple[Target, ...]]:
    groups = [group for backend in service["backend"] for group in stack.referenced(backend["group"])]
    serverless = [group for group in groups if group["network_endpoint_type"].text in ("", "SERVERLESS")]
    if not serverless:
        return _SERVICE_TIMEOUT.read(service["timeout_sec"], service.place), ()
    targets: list[Target] = []
    for name in (group.body.at("cloud_run", "service") for group in serverless):
        by_name: list[Address] = [cloud_run_address(name.text)] if name.text else []
        targets += list(stack.nodes(stack.referenced(name))) or by_name
    return Timeout.none(service.place, "timeout_sec", note="it does not apply to a serverless backend"), tuple(targets)


def _backend_service(stack: Stack, service: Resource) -> Node | None:
    """A way in only where the files show no URL map to choose among the services."""
    if stack.of_type(*_URL_MAPS) or service["protocol"].text in ("TCP", "UDP", "SSL", "UNSPECIFIED"):
        return None
    timeout, targets = _service_passage(stack, service)
    return table.inline_node(Hop(_KIND, service.address, timeout), service.place, targets)


def _url_map(stack: Stack, url_map: Resource) -> Node:
    matchers = {matcher["name"].spelling: matcher for matcher in url_map["path_matcher"]}
    routes = list(_routes(stack, url_map.body, Route(table.prefix(""), None, rank=(0,)), "default_"))
    for rule in url_map["host_rule"]:
        if matcher := matchers.get(rule["path_matcher"].spelling):
            hosts = [host.pattern for host in rule["hosts"]]
            routes += _routes(stack, matcher, Route(table.prefix(""), None, (), hosts, (1,)), "default_")
            for entry, route in _matcher_rules(matcher):
                routes += _routes(stack, entry, replace(route, hosts=hosts), "")
    return table.table_node(_KIND, url_map.place, routes, host_first=True)


def _matcher_rules(matcher: Value) -> Iterator[tuple[Value, Route]]:
    for rule in matcher["path_rule"]:
        for path in (each.pattern for each in rule["paths"]):
            yield rule, Route(table.wildcard(path), None, rank=(2, len(path.rstrip("*")), "*" not in path))
    for rule in matcher["route_rules"]:
        for match in list(rule["match_rules"]) or [rule["match_rules"]]:
            conditional = bool(match["header_matches"] or match["query_parameter_matches"])
            yield (
                rule,
                Route(_path_rule(match), None, rank=(2, -(rule["priority"].number or 0)), conditional=conditional),
            )


def _path_rule(match: Value) -> PathRule:
    if match["regex_match"]:
        return table.regex(match["regex_match"].pattern, match.place, whole=True)
    if match["path_template_match"]:
        return table.glob_template(match["path_template_match"].pattern)
    if match["full_path_match"]:
        return table.exact(match["full_path_match"].pattern)
    return table.prefix(match["prefix_match"].pattern)


def _routes(stack: Stack, rule: Value, route: Route, key_prefix: str) -> Iterator[Route]:
    """`route` with the hop and targets of the service that a rule, or a default, names."""
    action = rule[f"{key_prefix}route_action"]
    names = [rule[f"{key_prefix}service"], *(each["backend_service"] for each in action["weighted_backend_services"])]
    services = [each for name in names for each in stack.referenced(name) if each.type in _BACKEND_SERVICES]
    if new := action.at("url_rewrite", "path_prefix_rewrite").text:
        route = replace(route, rewrites=[table.replace_prefix(route.path.example, new)])
    for service in services:
        timeout, targets = _service_passage(stack, service)
        if action["timeout"]:
            timeout = _ROUTE_TIMEOUT.read(action["timeout"], rule.place)
        yield replace(route, hop=Hop(_KIND, service.address, timeout), targets=targets)
    if not services:
        yield route


_CLOUD_RUN = ("google_cloud_run_service", "google_cloud_run_v2_service")
BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(_CLOUD_RUN, _cloud_run),
    **dict.fromkeys(_BACKEND_SERVICES, _backend_service),
    **dict.fromkeys(_URL_MAPS, _url_map),
}
ENTRANCES = tuple(BUILDERS)
PARTS = (_ENDPOINT_GROUP,)
