"""API Gateway and Lambda in CloudFormation and SAM."""

from paylint.chain.hops import Node, Timeout

from .. import aws
from ..openapi import api_routes
from ..route_table import Route
from ..stack import Builder, Resource, Stack, standing_for
from ..timers import Timer
from ..values import Value
from ..yaml_nodes import embedded_document

SAM_EVENT = "SAM event"
_REST_TYPES = ("AWS::ApiGateway::RestApi", "AWS::Serverless::Api")
API_TYPES = (*_REST_TYPES, "AWS::ApiGatewayV2::Api", "AWS::Serverless::HttpApi")

_FUNCTION_TIMEOUT = Timer("Timeout", "Timeout: <s>", default=3)


def _function(stack: Stack, function: Resource) -> Node:
    folder = function["CodeUri"].data
    app = aws.handler_app(function["Handler"], function["Runtime"], folder if isinstance(folder, str) else None)
    timeout = _FUNCTION_TIMEOUT.read(function["Timeout"], function.place)
    return aws.lambda_node(function.address, function.place, timeout, app)


def _api(stack: Stack, api: Resource) -> Node | None:
    if api["ProtocolType"].text == "WEBSOCKET":
        return None
    rest = api.type in _REST_TYPES
    # An operation's own integration comes first, and so wins over the event for the same route.
    routes = api_routes(embedded_document(api["DefinitionBody"] or api["Body"]), stack.targets, rest=rest)
    for event in stack.referring(api, SAM_EVENT, "Api"):
        method, path = event["Method"].text or "ANY", event["Path"].pattern or "$default"
        method = "ANY" if method.startswith("x-amazon") else method
        routes.append(aws.api_route(method, path, _timeout(event.body, rest), stack.targets(event["Function"])))
    for resource in stack.referring(api, "AWS::ApiGateway::Method", "RestApiId"):
        integration = resource["Integration"]
        if integration["Type"].text != "MOCK":
            path = aws.resource_path(stack, resource["ResourceId"], "ParentId", "PathPart")
            routes.append(_route(stack, resource["HttpMethod"].text, path, integration, integration["Uri"], rest))
    for route in stack.referring(api, "AWS::ApiGatewayV2::Route", "ApiId"):
        method, path = aws.split_route_key(route["RouteKey"].pattern)
        for target in stack.referenced(route["Target"]):
            routes.append(_route(stack, method, path, target.body, target["IntegrationUri"], rest))
    if api["Target"]:
        method, path = aws.split_route_key(api["RouteKey"].pattern or "$default")
        routes.append(_route(stack, method, path, api.body, api["Target"], rest))
    return aws.api_node(api.place, routes)


def _route(stack: Stack, method: str, path: str, integration: Value, uri: Value, rest: bool) -> Route:
    return aws.api_route(method, path, _timeout(integration, rest), stack.targets(uri), uri.pattern)


def _timeout(integration: Value, rest: bool) -> Timeout:
    written = integration["TimeoutInMillis"]
    return aws.api_timeout(written, integration.place, "TimeoutInMillis", "TimeoutInMillis: <ms>", rest=rest)


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(API_TYPES, _api),
    "AWS::Lambda::Function": _function,
    "AWS::Serverless::Function": _function,
    "AWS::Lambda::Alias": standing_for("FunctionName"),
    "AWS::Lambda::Version": standing_for("FunctionName"),
    "AWS::Lambda::Url": standing_for("TargetFunctionArn"),
    "AWS::ElasticLoadBalancingV2::Listener": standing_for("LoadBalancerArn"),
}
