"""CloudFormation and SAM templates."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.configs import Configs, join
from paylint.chain.hops import Node

from ..stack import Resource, Stack
from ..values import Value
from ..yaml_nodes import load_documents
from . import edges, gateways
from .intrinsics import Intrinsics

_MARKERS = (
    b"AWS::Serverless::",
    b"AWS::ApiGateway",
    b"AWS::ElasticLoadBalancingV2::LoadBalancer",
    b"AWS::CloudFront::Distribution",
    b"AWS::Lambda::Url",
)
_SERVICES = ("Serverless", "ApiGateway", "ApiGatewayV2", "Lambda", "ElasticLoadBalancingV2", "CloudFront", "ECS")
_SAM_APIS = {"Api": "ServerlessRestApi", "HttpApi": "ServerlessHttpApi"}


def audit(configs: Configs) -> Iterator[Node]:
    # A `.template` file has no other ending to be found by.
    named = configs.find("*.yaml", "*.yml", "*.json", containing=_MARKERS)
    plain = [path for path in configs.find_plain(containing=_MARKERS) if path.endswith(".template")]
    for path in (*named, *plain):
        if "Resources" not in configs.text(path):
            continue
        for template in load_documents(configs, path):
            with configs.reading(path):
                stack = Stack(configs, _resources(configs, template), {**gateways.BUILDERS, **edges.BUILDERS})
                yield from stack.nodes(stack.of_type(*gateways.API_TYPES, "AWS::Lambda::Url", *edges.BUILDERS))


def _resources(configs: Configs, template: Value) -> Iterator[Resource]:
    intrinsics = Intrinsics(configs, template)
    shared = intrinsics.resolve(template["Globals"])
    for name, declared in template["Resources"].items():
        kind = declared["Type"].text
        service, _, short = kind.removeprefix("AWS::").partition("::")
        if service not in _SERVICES or intrinsics.holds(declared["Condition"]) is False:
            continue
        properties = dict(shared[short].items() if service == "Serverless" else ())
        properties.update(item for item in intrinsics.resolve(declared["Properties"]).items() if item[1])
        if location := properties.get("DefinitionUri") or properties.get("BodyS3Location"):
            properties["Body"] = intrinsics.included(location)
        if code := properties.get("CodeUri") or properties.get("Code"):
            folder = join(posixpath.dirname(template.place.path), code.text)
            properties["CodeUri"] = replace(code, data=folder if code.text and configs.is_folder(folder) else None)
        yield Resource(kind, name, Value(properties, declared.place, partial=declared["Properties"].partial))
        if "FunctionUrlConfig" in properties:
            # SAM declares this resource by itself, under this name.
            link = {"TargetFunctionArn": Value("", declared.place, tag=name)}
            yield Resource("AWS::Lambda::Url", f"{name}Url", Value(link, declared.place))
        yield from _events(name, properties.get("Events"))


def _events(function: str, events: Value | None) -> Iterator[Resource]:
    """SAM's events as resources of their own, and the APIs that they imply."""
    for name, event in events.items() if events else ():
        kind = event["Type"].text
        if kind in _SAM_APIS:
            properties = event["Properties"]
            api = properties["RestApiId"] or properties["ApiId"]
            if not api:
                yield Resource(f"AWS::Serverless::{kind}", _SAM_APIS[kind], Value({}, event.place))
            links = {
                "Api": api if api.unknown else Value("", event.place, tag=api.text or _SAM_APIS[kind]),
                "Function": Value("", event.place, tag=function),
            }
            body = Value({**dict(properties.items()), **links}, event.place)
            yield Resource(gateways.SAM_EVENT, f"{function}.{name}", body)
