"""Load balancers and CloudFront in CloudFormation."""

from collections.abc import Iterator

from paylint.chain.hops import Hop, Node, Target, least

from .. import aws
from ..route_table import Route, table_node
from ..stack import Builder, Resource, Stack
from ..timers import Timer
from ..values import Value
from ..workloads import task_nodes

_BALANCING = "AWS::ElasticLoadBalancingV2::"
_IDLE = aws.balancer_timer("idle_timeout.timeout_seconds", '{Key: idle_timeout.timeout_seconds, Value: "<s>"}')
_READ = aws.origin_timer("OriginReadTimeout", "OriginReadTimeout: <s>")
_COMPLETION = Timer("ResponseCompletionTimeout", "ResponseCompletionTimeout: <s>", zero_disables=True)


def _balancer(stack: Stack, balancer: Resource) -> Node | None:
    if balancer["Type"].text not in ("", "application"):
        return None
    attributes = balancer["LoadBalancerAttributes"]
    written = Value(
        {each["Key"].text: each["Value"] for each in attributes}, attributes.place, unknown=attributes.unknown
    )
    hop = Hop("ALB", balancer.address, _IDLE.read(written[_IDLE.setting], balancer.place))
    listeners = stack.referring(balancer, f"{_BALANCING}Listener", "LoadBalancerArn")
    return aws.balancer_node(balancer.place, hop, [list(_listener_routes(stack, each, hop)) for each in listeners])


def _listener_routes(stack: Stack, listener: Resource, hop: Hop) -> Iterator[Route]:
    for rule in (*stack.referring(listener, f"{_BALANCING}ListenerRule", "ListenerArn"), listener):
        conditions = {
            condition["Field"].text: [
                *condition["Values"],
                *(each for config in condition.values() for each in config["Values"]),
            ]
            for condition in rule["Conditions"]
        }
        forwards = [action for action in rule["Actions"] or rule["DefaultActions"] if action["Type"].text == "forward"]
        choices = [each for action in forwards for each in (action, *action.at("ForwardConfig", "TargetGroups"))]
        groups = [group for each in choices for group in stack.referenced(each["TargetGroupArn"])]
        targets = [target for group in groups for target in _group_targets(stack, group)]
        yield from aws.listener_route(hop if forwards else None, targets, rule["Priority"], conditions)


def _group_targets(stack: Stack, group: Resource) -> Iterator[Target]:
    for target in group["Targets"]:
        yield from stack.targets(target["Id"])
    for service in stack.referring(group, "AWS::ECS::Service", "LoadBalancers", "TargetGroupArn"):
        for attachment in service["LoadBalancers"]:
            if group in stack.referenced(attachment["TargetGroupArn"]):
                for task in stack.referenced(service["TaskDefinition"]):
                    yield from task_nodes(stack.configs, task["ContainerDefinitions"], attachment["ContainerName"])


def _distribution(stack: Stack, distribution: Resource) -> Node:
    config = distribution["DistributionConfig"]
    origins = {origin["Id"].spelling: origin for origin in config["Origins"]}
    routes = []
    for behaviour in (*config["CacheBehaviors"], *config["DefaultCacheBehavior"]):
        if origin := origins.get(behaviour["TargetOriginId"].spelling):
            settings = origin["CustomOriginConfig"] or origin["VpcOriginConfig"]
            timeout = least(
                _READ.read(settings["OriginReadTimeout"], origin.place),
                _COMPLETION.read(origin["ResponseCompletionTimeout"], origin.place),
            )
            hop = Hop("CloudFront", f"origin {origin['Id'].spelling}", timeout)
            methods = behaviour["AllowedMethods"].texts if behaviour["AllowedMethods"] else ["GET", "HEAD"]
            targets = stack.targets(origin["DomainName"])
            routes.append(
                aws.behaviour_route(
                    behaviour["PathPattern"], methods, hop, targets, origin["OriginPath"], config["Aliases"]
                )
            )
    return table_node("CloudFront", distribution.place, routes)


BUILDERS: dict[str, Builder] = {f"{_BALANCING}LoadBalancer": _balancer, "AWS::CloudFront::Distribution": _distribution}
