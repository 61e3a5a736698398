"""API Gateway and Lambda in Terraform."""

from collections.abc import Iterator

from paylint.chain.hops import Node

from .. import aws
from ..openapi import api_routes
from ..route_table import Route
from ..stack import Builder, Resource, Stack, standing_for
from ..timers import Timer
from ..values import Value
from ..yaml_nodes import embedded_document

_FUNCTION_TIMEOUT = Timer("timeout", "timeout = <s>", default=3)


def _function(stack: Stack, function: Resource) -> Node:
    timeout = _FUNCTION_TIMEOUT.read(function["timeout"], function.place)
    app = aws.handler_app(function["handler"], function["runtime"])
    return aws.lambda_node(function.address, function.place, timeout, app)


def _rest_api(stack: Stack, api: Resource) -> Node:
    routes = api_routes(embedded_document(api["body"]), stack.targets, rest=True)
    return aws.api_node(api.place, [*routes, *_rest_routes(stack, api)])


def _rest_routes(stack: Stack, api: Resource) -> Iterator[Route]:
    for integration in stack.referring(api, "aws_api_gateway_integration", "rest_api_id"):
        if integration["type"].text != "MOCK":
            path = aws.resource_path(stack, integration["resource_id"], "parent_id", "path_part")
            method = integration["http_method"].text or "ANY"
            yield _route(stack, method, path, integration, integration["uri"], rest=True)


def _http_api(stack: Stack, api: Resource) -> Node | None:
    if api["protocol_type"].text == "WEBSOCKET":
        return None
    routes = api_routes(embedded_document(api["body"]), stack.targets, rest=False)
    for route in stack.referring(api, "aws_apigatewayv2_route", "api_id"):
        method, path = aws.split_route_key(route["route_key"].pattern)
        for integration in stack.referenced(route["target"]):
            routes.append(_route(stack, method, path, integration, integration["integration_uri"], rest=False))
    if api["target"]:
        method, path = aws.split_route_key(api["route_key"].pattern or "$default")
        routes.append(_route(stack, method, path, api, api["target"], rest=False))
    return aws.api_node(api.place, routes)


def _route(stack: Stack, method: str, path: str, integration: Resource, uri: Value, *, rest: bool) -> Route:
    setting = "timeout_milliseconds"
    timeout = aws.api_timeout(integration[setting], integration.place, setting, f"{setting} = <ms>", rest=rest)
    return aws.api_route(method, path, timeout, stack.targets(uri), uri.pattern)


ENTRANCES = ("aws_api_gateway_rest_api", "aws_apigatewayv2_api", "aws_lambda_function_url")
BUILDERS: dict[str, Builder] = {
    "aws_api_gateway_rest_api": _rest_api,
    "aws_api_gateway_deployment": standing_for("rest_api_id"),
    "aws_api_gateway_stage": standing_for("rest_api_id"),
    "aws_apigatewayv2_api": _http_api,
    "aws_apigatewayv2_stage": standing_for("api_id"),
    "aws_lambda_function": _function,
    "aws_lambda_alias": standing_for("function_name"),
    "aws_lambda_function_url": standing_for("function_name"),
}
PARTS = (
    "aws_api_gateway_resource",
    "aws_api_gateway_method",
    "aws_api_gateway_integration",
    "aws_apigatewayv2_route",
    "aws_apigatewayv2_integration",
)
