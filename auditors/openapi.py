"""OpenAPI documents with API Gateway's extensions."""

from collections.abc import Callable, Iterator

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import Node, Target

from . import aws
from .route_table import Route
from .values import Value
from .yaml_nodes import find_documents

# A template that deploys the document knows which functions it names.
ORDER = 1

_INTEGRATION = "x-amazon-apigateway-integration"
_METHODS = {"post": "POST", "x-amazon-apigateway-any-method": "ANY"}
_OTHER_METHODS = ("get", "put", "patch", "delete")


def audit(configs: Configs) -> Iterator[Node]:
    for document in find_documents(configs, _INTEGRATION, "paths"):
        if document.place.path not in configs.claimed and ("openapi" in document or "swagger" in document):
            # Only an HTTP API's integrations have a payload format.
            rest = not any(integration["payloadFormatVersion"] for _, _, integration in _integrations(document))
            yield aws.api_node(document.place, api_routes(document, _url_targets, rest=rest))


def api_routes(document: Value, targets: Callable[[Value], tuple[Target, ...]], *, rest: bool) -> list[Route]:
    """The operations that have an integration. `targets` says where an integration's `uri` leads."""
    routes = []
    for method, path, integration in _integrations(document):
        if integration["type"].text.lower() != "mock":
            written, uri = integration["timeoutInMillis"], integration["uri"]
            timeout = aws.api_timeout(written, integration.place, "timeoutInMillis", "timeoutInMillis: <ms>", rest=rest)
            routes.append(aws.api_route(method, path, timeout, targets(uri), uri.pattern))
    return routes


def _integrations(document: Value) -> Iterator[tuple[str, str, Value]]:
    for path, item in document["paths"].items():
        for key, operation in item.items():
            integration = operation[_INTEGRATION]
            if pointer := integration["$ref"].text:
                integration = document.at(*pointer.split("/")[1:])
            if integration.is_mapping and (key in _METHODS or key in _OTHER_METHODS):
                yield _METHODS.get(key, key), path, integration


def _url_targets(uri: Value) -> tuple[Target, ...]:
    return (parse_address(uri.pattern),) if uri.pattern.startswith("http") else ()
