"""Ingress objects: their rules, and the controller whose annotations count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from paylint.chain.configs import Configs
from paylint.chain.hops import Hop, Node, Timeout

from .. import route_table as table
from ..aws import balancer_timer
from ..timers import Timer
from ..values import Value
from ..yaml_nodes import embedded_document
from .ingress_nginx import NGINX_PREFIX, controller_settings, nginx_routes
from .ingress_rules import Rule, rules_of
from .manifests import Cluster, Manifest, deployed_together, nearest
from .services import Services

_ALB_PREFIX = "alb.ingress.kubernetes.io/"
_ALB_IDLE = balancer_timer("idle_timeout.timeout_seconds", "idle_timeout.timeout_seconds=<s>")
_GKE_TIMEOUT = Timer("timeoutSec", "timeoutSec: <s>", default=30)
_BACKEND_CONFIG = ("cloud.google.com/backend-config", "beta.cloud.google.com/backend-config")
_CONTROLLERS = {"k8s.io/ingress-nginx": "nginx", "ingress.k8s.aws/alb": "alb", "eks.amazonaws.com/alb": "alb"}
_ANNOTATION_PREFIXES = {
    "nginx": (NGINX_PREFIX,),
    "alb": (_ALB_PREFIX,),
    "gce": ("networking.gke.io/", "ingress.gcp.kubernetes.io/", "kubernetes.io/ingress.global-static-ip-name"),
}


def ingress_nodes(configs: Configs, cluster: Cluster, services: Services) -> Iterator[Node]:
    balancers: dict[tuple[str, object], list[Manifest]] = defaultdict(list)
    for ingress in cluster.of_kind("Ingress"):
        controller = _controller(ingress, cluster, services)
        # These two make a balancer for each Ingress, or group of them; the others serve a whole class.
        group = ingress.annotations[f"{_ALB_PREFIX}group.name"].text if controller == "alb" else ""
        balancers[controller, group or ingress if controller in ("alb", "gce") else _class(ingress).text].append(
            ingress
        )
    settings = controller_settings(configs, cluster) if any(key[0] == "nginx" for key in balancers) else []
    for (controller, _), members in balancers.items():
        for ingresses in deployed_together(members):
            first = ingresses[0]
            with configs.reading(first.place.path):
                rules = [rule for ingress in ingresses for rule in rules_of(ingress, services)]
                if controller == "nginx":
                    own = nearest(settings, first, None)
                    routes = nginx_routes(rules, own[0].body["data"] if own else Value(None, first.place))
                elif controller == "alb":
                    timeout = _alb_timeout(ingresses)
                    routes = [rule.route(Hop("ALB", f"Ingress {first.name}", timeout)) for rule in rules]
                elif controller == "gce":
                    routes = [rule.route(_gke_hop(rule, cluster)) for rule in rules]
                else:
                    routes = [rule.route(_unknown_hop(rule, controller)) for rule in rules]
                yield table.table_node(
                    "Ingress", first.place, routes, host_first=controller != "alb", stage=first.stage
                )


def _class(ingress: Manifest) -> Value:
    return ingress.spec["ingressClassName"] or ingress.annotations["kubernetes.io/ingress.class"]


def _controller(ingress: Manifest, cluster: Cluster, services: Services) -> str:
    """`nginx`, `alb` or `gce`; for any other its name, and "" where the files do not say."""
    name = _class(ingress)
    declared = [
        each
        for each in cluster.of_kind("IngressClass")
        if each.name == name.spelling
        or (not name and each.annotations["ingressclass.kubernetes.io/is-default-class"].flag)
    ]
    if declared and (controller := declared[0].spec["controller"].text):
        return _CONTROLLERS.get(controller, controller)
    if name.text:
        words = name.text.split("-")
        return next((known for known in _ANNOTATION_PREFIXES if known in words), name.text)
    keys = [key for key, _ in ingress.annotations.items()]
    hinted = [
        known for known, prefixes in _ANNOTATION_PREFIXES.items() if any(key.startswith(prefixes) for key in keys)
    ]
    backends = (rule.service[0] for rule in rules_of(ingress, services) if rule.service)
    if not hinted and any(key in service.annotations for service in backends for key in _BACKEND_CONFIG):
        return "gce"
    return hinted[0] if len(hinted) == 1 else ""


def _alb_timeout(ingresses: Sequence[Manifest]) -> Timeout:
    for ingress in ingresses:
        attributes = ingress.annotations[f"{_ALB_PREFIX}load-balancer-attributes"]
        for attribute in attributes.spelling.split(","):
            key, _, written = (part.strip() for part in attribute.partition("="))
            if key == _ALB_IDLE.setting:
                return _ALB_IDLE.read(Value(written, attributes.place, unknown="{{" in written), ingress.place)
        if attributes.unknown:
            return _ALB_IDLE.read(attributes, ingress.place)
    return _ALB_IDLE.read(Value(None, ingresses[0].place), ingresses[0].place)


def _backend_config(rule: Rule) -> Value | None:
    if rule.service is None:
        return None
    return next(filter(None, (rule.service[0].annotations[key] for key in _BACKEND_CONFIG)), None)


def _gke_hop(rule: Rule, cluster: Cluster) -> Hop:
    written = Value(None, rule.place)
    if rule.service and (annotation := _backend_config(rule)):
        service, port = rule.service
        names = embedded_document(annotation)
        name = names.at("ports", port["name"].text) or names.at("ports", port["port"].text) or names["default"]
        if name:
            config = cluster.named("BackendConfig", name.spelling, service)
            written = config.spec["timeoutSec"] if config else Value(None, annotation.place, unknown=True)
    return Hop("GKE Ingress", rule.name, _GKE_TIMEOUT.read(written, rule.place))


def _unknown_hop(rule: Rule, controller: str) -> Hop:
    note = f"the limits of the controller `{controller}` are not read" if controller else "the files name no controller"
    return Hop("Ingress", rule.name, Timeout.unknown(rule.place, note=note))
