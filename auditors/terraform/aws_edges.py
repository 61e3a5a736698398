"""Load balancers, ECS and CloudFront in Terraform."""

from collections.abc import Iterator

from paylint.chain.hops import Hop, Node, Target, least

from .. import aws
from ..route_table import Route, table_node
from ..stack import Builder, Resource, Stack, standing_for
from ..timers import Timer
from ..workloads import task_nodes
from ..yaml_nodes import embedded_document

_IDLE = aws.balancer_timer("idle_timeout", "idle_timeout = <s>")
_READ = aws.origin_timer("origin_read_timeout", "origin_read_timeout = <s>")
_COMPLETION = Timer("response_completion_timeout", "response_completion_timeout = <s>", zero_disables=True)


def _balancer(stack: Stack, balancer: Resource) -> Node | None:
    if balancer["load_balancer_type"].text not in ("", "application"):
        return None
    hop = Hop("ALB", balancer.address, _IDLE.read(balancer["idle_timeout"], balancer.place))
    listeners = stack.referring(balancer, "aws_lb_listener", "load_balancer_arn")
    return aws.balancer_node(balancer.place, hop, [list(_listener_routes(stack, each, hop)) for each in listeners])


def _listener_routes(stack: Stack, listener: Resource, hop: Hop) -> Iterator[Route]:
    for rule in (*stack.referring(listener, "aws_lb_listener_rule", "listener_arn"), listener):
        conditions = {
            field.replace("_", "-"): list(test["values"])
            for condition in rule["condition"]
            for field, test in condition.items()
        }
        forwards = [action for action in rule["action"] or rule["default_action"] if action["type"].text == "forward"]
        arns = [action["target_group_arn"] for action in forwards]
        arns += [group["arn"] for action in forwards for group in action.at("forward", "target_group")]
        targets = [target for arn in arns for group in stack.referenced(arn) for target in _group_targets(stack, group)]
        yield from aws.listener_route(hop if forwards else None, targets, rule["priority"], conditions)


def _group_targets(stack: Stack, group: Resource) -> Iterator[Target]:
    for member in stack.referring(group, "aws_lb_target_group_attachment", "target_group_arn"):
        yield from stack.targets(member["target_id"])
    for service in stack.referring(group, "aws_ecs_service", "load_balancer", "target_group_arn"):
        for attachment in service["load_balancer"]:
            if group in stack.referenced(attachment["target_group_arn"]):
                for task in stack.referenced(service["task_definition"]):
                    definitions = embedded_document(task["container_definitions"])
                    yield from task_nodes(stack.configs, definitions, attachment["container_name"])


def _distribution(stack: Stack, distribution: Resource) -> Node:
    origins = {origin["origin_id"].spelling: origin for origin in distribution["origin"]}
    routes = []
    for behaviour in (*distribution["ordered_cache_behavior"], *distribution["default_cache_behavior"]):
        if origin := origins.get(behaviour["target_origin_id"].spelling):
            settings = origin["custom_origin_config"] or origin["vpc_origin_config"]
            timeout = least(
                _READ.read(settings["origin_read_timeout"], origin.place),
                _COMPLETION.read(origin["response_completion_timeout"], origin.place),
            )
            routes.append(
                aws.behaviour_route(
                    behaviour["path_pattern"],
                    behaviour["allowed_methods"].texts,
                    Hop("CloudFront", f"origin {origin['origin_id'].spelling}", timeout),
                    stack.targets(origin["domain_name"]),
                    origin["origin_path"],
                    distribution["aliases"],
                )
            )
    return table_node("CloudFront", distribution.place, routes)


def _record(stack: Stack, record: Resource) -> Node | None:
    """A DNS name stands for what it points at."""
    return next(stack.nodes(stack.referenced(record.body.at("alias", "name") or record["records"])), None)


ENTRANCES = ("aws_lb", "aws_cloudfront_distribution")
BUILDERS: dict[str, Builder] = {
    "aws_lb": _balancer,
    "aws_lb_listener": standing_for("load_balancer_arn"),
    "aws_cloudfront_distribution": _distribution,
    "aws_route53_record": _record,
}
PARTS = (
    "aws_lb_listener_rule",
    "aws_lb_target_group",
    "aws_lb_target_group_attachment",
    "aws_ecs_service",
    "aws_ecs_task_definition",
)
