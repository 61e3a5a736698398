"""The paths of an Ingress, as every controller sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

from paylint.chain.hops import Hop, Target
from paylint.findings import Place

from .. import route_table as table
from ..route_table import Route
from ..values import Value
from .manifests import Manifest
from .services import Services


@dataclass(frozen=True)
class Rule:
    ingress: Manifest
    place: Place
    host: str
    path: str
    path_type: str
    # The Service and its port, if the files have it.
    service: tuple[Manifest, Value] | None
    targets: tuple[Target, ...]
    is_default: bool

    @property
    def name(self) -> str:
        return f"Ingress {self.ingress.name} {self.path or '/'}"

    def route(self, hop: Hop) -> Route:
        """Exact, then the longest path. Where the type leaves it to the controller, a cloud balancer's wildcards."""
        if self.path_type == "Prefix" or not self.path:
            rule = table.segments(self.path)
        elif self.path_type == "Exact":
            rule = table.exact(self.path)
        else:
            rule = table.wildcard(self.path) if "*" in self.path or hop.kind != "Ingress" else table.prefix(self.path)
        rank = (not self.is_default, self.path_type == "Exact", len(self.path.rstrip("/*")), self.host != "*")
        return Route(rule, hop, self.targets, [self.host], rank)


def rules_of(ingress: Manifest, services: Services) -> Iterator[Rule]:
    def rule(host: str, entry: Value, backend: Value, *, is_default: bool = False) -> Rule:
        name = backend.at("service", "name") or backend["serviceName"]
        port = (
            backend.at("service", "port", "number") or backend.at("service", "port", "name") or backend["servicePort"]
        )
        path = "" if is_default else entry["path"].pattern
        found, targets = services.find(name, port, ingress), services.targets(name, port, ingress)
        return Rule(ingress, entry.place, host, path, entry["pathType"].text, found, targets, is_default)

    hosts = {"*": None}
    for host_rule in ingress.spec["rules"]:
        host = host_rule["host"].pattern or "*"
        hosts[host] = None
        for entry in host_rule.at("http", "paths"):
            # An ALB action, which is mostly the redirect to HTTPS, stands beside the real backend of the path.
            backend = entry["backend"]
            if "use-annotation" not in (backend.at("service", "port", "name").text, backend["servicePort"].text):
                yield rule(host, entry, backend)
    if (default := ingress.spec["defaultBackend"] or ingress.spec["backend"]).is_mapping:
        yield from (rule(host, default, default, is_default=True) for host in hosts)
