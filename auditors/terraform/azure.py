"""API Management and Application Gateway in Terraform."""

from collections.abc import Iterator

from paylint.chain.addresses import parse_address, url_path
from paylint.chain.hops import Hop, Node

from .. import route_table as table
from ..route_table import Route
from ..stack import Builder, Resource, Stack
from ..timers import Timer
from ..values import Value, hole
from .apim_policy import forwarding

_API = "azurerm_api_management_api"
_OPERATION = f"{_API}_operation"
_GLOBAL_POLICY = "azurerm_api_management_policy"
# The provider's default, which it sends; Azure's own is 20.
_REQUEST_TIMEOUT = Timer("request_timeout", "request_timeout = <s>", default=30)


def _api(stack: Stack, api: Resource) -> Node:
    name, base = api["name"].spelling, "/" + api["path"].pattern.strip("/")
    wider = [*stack.referring(api, f"{_API}_policy", "api_name", name=name), *stack.of_type(_GLOBAL_POLICY)[:1]]
    own = {
        policy["operation_id"].tag or policy["operation_id"].spelling: policy
        for policy in stack.referring(api, f"{_OPERATION}_policy", "api_name", name=name)
    }
    url = api["service_url"]

    def route(method: str, template: str, policies: list[Resource], declared: Resource) -> Route:
        path = f"{base.rstrip('/')}/{template.partition('?')[0].lstrip('/')}"
        timeout, resend = forwarding([_policy_text(policy) for policy in policies], declared.place)
        return Route(
            table.caseless(table.template(path.lower())),
            Hop("Azure API Management", f"{method} {path}", timeout, resend),
            stack.targets(url),
            rank=table.template_rank(path),
            rewrites=[table.replace_prefix(base.rstrip("/"), url_path(url.pattern))],
            takes_post=method in ("POST", "*"),
        )

    routes = []
    for operation in stack.referring(api, _OPERATION, "api_name", name=name):
        policy = own.get(operation.address) or own.get(operation["operation_id"].spelling)
        method, template = operation["method"].text.upper(), operation["url_template"].pattern
        routes.append(route(method, template, [policy, *wider] if policy else wider, operation))
    if api["import"] or not routes:
        # The operations come from a specification, so any path may be one.
        routes.append(route("POST", "*", wider, api))
    return table.table_node("Azure API Management", api.place, routes)


def _policy_text(policy: Resource) -> Value:
    return policy["xml_content"] or hole("xml_link", policy.place)


def _application_gateway(stack: Stack, gateway: Resource) -> Node:
    rules = [
        table.table_node("", gateway.place, _rule_routes(gateway, rule)) for rule in gateway["request_routing_rule"]
    ]
    return table.union_node("Azure Application Gateway", gateway.place, rules)


def _rule_routes(gateway: Resource, rule: Value) -> Iterator[Route]:
    def named(block: str, name: Value) -> Value:
        found = (each for each in gateway[block] if each["name"].spelling == name.spelling)
        return next(found, Value(None, gateway.place))

    listener = named("http_listener", rule["http_listener_name"])
    hosts = [host.pattern for host in (*listener["host_name"], *listener["host_names"])]
    path_map = named("url_path_map", rule["url_path_map_name"])
    choices = [(path.pattern, entry, "") for entry in path_map["path_rule"] for path in entry["paths"]]
    choices.append(("*", path_map, "default_") if path_map else ("*", rule, ""))
    for path, entry, prefix in choices:
        settings = named("backend_http_settings", entry[f"{prefix}backend_http_settings_name"])
        pool = named("backend_address_pool", entry[f"{prefix}backend_address_pool_name"])
        timeout = _REQUEST_TIMEOUT.read(settings["request_timeout"], settings.place)
        yield Route(
            table.caseless(table.wildcard(path.lower())),
            Hop("Azure Application Gateway", f"settings {settings['name'].spelling}", timeout) if settings else None,
            tuple(parse_address(f"{name}:{settings['port'].text}") for name in pool["fqdns"].texts),
            hosts,
        )


BUILDERS: dict[str, Builder] = {_API: _api, "azurerm_application_gateway": _application_gateway}
ENTRANCES = tuple(BUILDERS)
PARTS = (f"{_API}_policy", _OPERATION, f"{_OPERATION}_policy", _GLOBAL_POLICY)
