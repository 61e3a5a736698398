"""The Serverless Framework on AWS: functions and their HTTP events."""

import posixpath
from collections.abc import Iterator

from paylint.chain.configs import Configs, join
from paylint.chain.hops import App, Hop, Node, Timeout

from . import aws
from .route_table import Route, table_node
from .serverless_variables import Variables
from .timers import Timer
from .values import Value
from .yaml_nodes import find_documents

_TIMEOUT = Timer("timeout", "timeout: <s>", default=6)
_ALB_CONDITIONS = {"path": "path-pattern", "host": "host-header", "method": "http-request-method"}


def audit(configs: Configs) -> Iterator[Node]:
    for document in find_documents(configs, "functions", "provider", "service"):
        if "service" in document and "provider" in document:
            with configs.reading(document.place.path):
                yield from _ways_in(document, Variables(configs, document))


def _ways_in(document: Value, variables: Variables) -> Iterator[Node]:
    if variables.at(document, "provider", "name").text not in ("aws", ""):
        return
    shared_limit = variables.at(document, "provider", "apiGateway", "timeoutInMillis")
    rest: list[Route] = []
    http: list[Route] = []
    balanced: list[Route] = []
    for group in variables.at(document, "functions"):
        for name, written in variables.at(group).items():
            function = variables.whole(written)
            node = _function_node(name, function, document, variables)
            if function["url"] and function["url"].flag is not False:
                yield node
            for event in function["events"]:
                if event["http"] and not event.unknown:
                    rest += _rest_routes(event["http"], shared_limit, node)
                elif "httpApi" in event:
                    limit = aws.HTTP_API_SECONDS
                    timeout = Timeout.default(limit, event.place, "integration timeout", ceiling=limit)
                    http.append(aws.api_route(*_method_and_path(event["httpApi"]), timeout, [node]))
                elif "alb" in event:
                    balanced += _balancer_routes(name, event["alb"], node)
    yield from (aws.api_node(document.place, routes) for routes in (rest, http) if routes)
    if balanced:
        yield table_node("ALB", document.place, balanced)


def _function_node(name: str, function: Value, document: Value, variables: Variables) -> Node:
    def setting(key: str) -> Value:
        return function[key] or variables.at(document, "provider", key)

    folder = join(posixpath.dirname(document.place.path), function["module"].text)
    app = aws.handler_app(function["handler"], setting("runtime"), folder)
    if app.module == "wsgi_handler":
        app = App(variables.at(document, "custom", "wsgi", "app").text.rpartition(".")[0].replace("/", "."), folder)
    return aws.lambda_node(name, function.place, _TIMEOUT.read(setting("timeout"), function.place), app)


def _method_and_path(event: Value) -> tuple[str, str]:
    if not event.is_mapping:
        return aws.split_route_key(event.pattern)
    path = event["path"].pattern
    return event["method"].text or "ANY", "$default" if path == "*" else path


def _rest_routes(event: Value, shared_limit: Value, function: Node) -> list[Route]:
    # The gateway does not wait for a function that it calls asynchronously.
    if event["async"].flag:
        return []
    written = event["timeoutInMillis"] or shared_limit
    timeout = aws.api_timeout(written, event.place, "timeoutInMillis", "timeoutInMillis: <ms>", rest=True)
    return [aws.api_route(*_method_and_path(event), timeout, [function])]


def _balancer_routes(name: str, event: Value, function: Node) -> list[Route]:
    timeout = Timeout.unknown(event.place, "idle timeout", note="the balancer is declared elsewhere")
    conditions = {_ALB_CONDITIONS.get(key, key): list(value) for key, value in event["conditions"].items()}
    return aws.listener_route(Hop("ALB", name, timeout), [function], event["priority"], conditions)
