"""From a Service, through its selector, to the containers that answer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.addresses import parse_address, parse_port
from paylint.chain.configs import Configs
from paylint.chain.hops import Address, Node, Passage, Target

from ..containers import container_node
from ..values import Value
from ..workloads import declared_ports, pod_container, serving
from .manifests import ROUTERS, WORKLOADS, Cluster, Manifest, nearest


class Services:
    def __init__(self, configs: Configs, cluster: Cluster) -> None:
        self._configs = configs
        self._cluster = cluster
        self._by_label: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        self._containers: dict[tuple[Manifest, Value], Node] = {}
        for workload in cluster.of_kind(*WORKLOADS):
            for key, value in _labels(workload).items():
                self._by_label[key, value.spelling].append(workload)
            for container in _pod(workload).at("spec", "containers"):
                self._containers[workload, container] = self._container(workload, container)
        self._selected: set[Manifest] = set()
        # Where the files show how requests enter the cluster, what they do not lead to is out of a customer's reach.
        self._shows_entrances = bool(cluster.of_kind(*ROUTERS))
        self._ports = {
            (service, port): self._port_node(service, port)
            for service in cluster.of_kind("Service")
            for port in _ports(service)
        }

    def nodes(self) -> Iterator[Node]:
        yield from self._ports.values()
        for (workload, _), node in self._containers.items():
            if workload in self._selected or self._shows_entrances:
                # It is found by its port when a sidecar sends to it.
                yield replace(node, position="inner")
            else:
                yield node

    def find(self, name: Value, port: Value, asker: Manifest, namespace: str = "") -> tuple[Manifest, Value] | None:
        """The Service that a name, short or qualified, stands for, and its port of that name or number."""
        short, _, domain = (name.spelling, "", "") if name.unknown else name.text.partition(".")
        service = self._cluster.named("Service", short, asker, domain.partition(".")[0] or namespace)
        if service is None:
            return None
        ports = _ports(service)
        fitting = (each for each in ports if port and port.spelling in (each["port"].spelling, each["name"].spelling))
        return service, next(fitting, ports[0])

    def targets(self, name: Value, port: Value, asker: Manifest, namespace: str = "") -> tuple[Target, ...]:
        if found := self.find(name, port, asker, namespace):
            return (self._ports[found],)
        return (Address(name.text.lower(), parse_port(port.text)),) if name.text else ()

    def _container(self, workload: Manifest, spec: Value) -> Node:
        def config_map(name: Value) -> Value:
            found = self._cluster.named("ConfigMap", name.spelling, workload)
            return found.body["data"] if found else Value(None, name.place, unknown=True)

        container = pod_container(spec, config_map)
        if len(list(_pod(workload).at("spec", "containers"))) > 1:
            ports = filter(None, map(parse_port, declared_ports(spec)))
            container = replace(container, listens=tuple(Address("", port) for port in ports))
        return container_node(self._configs, container, workload.stage)

    def _port_node(self, service: Manifest, port: Value) -> Node:
        wanted = (port["targetPort"] or port["port"]).spelling
        workloads = self._workloads(service)
        self._selected.update(workloads)
        targets: tuple[Target, ...] = tuple(
            self._containers[workload, container]
            for workload in workloads
            for container in serving(list(_pod(workload).at("spec", "containers")), declared_ports, wanted)
        )
        if external := service.spec["externalName"].text:
            targets = (parse_address(external),)
        qualified = f"{service.name}.{service.namespace or 'default'}"
        names = (service.name, qualified, f"{qualified}.svc", f"{qualified}.svc.cluster.local")
        is_public = service.spec["type"].text in ("LoadBalancer", "NodePort") or not self._shows_entrances
        return Node(
            "Service",
            service.place,
            lambda request: [Passage((), request, targets)],
            targets,
            listens=tuple(Address(name.lower(), parse_port(port["port"].text)) for name in names),
            position="any" if is_public else "inner",
            stage=service.stage,
        )

    def _workloads(self, service: Manifest) -> list[Manifest]:
        selector = service.spec["selector"]
        wanted = [(key, value.spelling) for key, value in selector.items()]
        if selector.unknown or selector.partial or any(value.unknown for value in selector.values()):
            # A chart's labels come from a helper, so its Service goes with the workload of its name, or the only one.
            beside = [
                each
                for each in self._cluster.beside(service, *WORKLOADS)
                if all(_labels(each)[key].spelling == text or _labels(each)[key].unknown for key, text in wanted)
            ]
            return beside if len(beside) == 1 else [each for each in beside if each.name == service.name]
        fewest = min((self._by_label.get(label, []) for label in wanted), key=len, default=[])
        fitting = [each for each in fewest if all(_labels(each)[key].spelling == text for key, text in wanted)]
        return nearest(fitting, service, service.namespace)


def _pod(workload: Manifest) -> Value:
    return workload.body if workload.kind == "Pod" else workload.spec["template"]


def _labels(workload: Manifest) -> Value:
    return _pod(workload).at("metadata", "labels")


def _ports(service: Manifest) -> list[Value]:
    """A Service that lists no port still leads somewhere."""
    return [port for port in service.spec["ports"] if port.is_mapping] or [service.body]
