"""Kubernetes manifests: Ingress, the Gateway API, Istio and Cloud Run's Knative form, down to the containers."""

from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.configs import Configs
from paylint.chain.hops import Node

from ..workloads import CLOUD_RUN_TIMER, cloud_run_node
from .gateway_api import gateway_nodes
from .ingress import ingress_nodes
from .istio import istio_nodes
from .kustomize import deployed_manifests
from .manifests import Cluster
from .services import Services


def audit(configs: Configs) -> Iterator[Node]:
    cluster = Cluster(deployed_manifests(configs))
    services = Services(configs, cluster)
    yield from ingress_nodes(configs, cluster, services)
    yield from gateway_nodes(cluster, services)
    yield from istio_nodes(configs, cluster, services)
    yield from services.nodes()
    for service in cluster.of_kind("KnativeService"):
        revision = service.spec.at("template", "spec")
        node = cloud_run_node(
            configs, service.name, service.place, revision, revision["timeoutSeconds"], CLOUD_RUN_TIMER
        )
        yield replace(node, stage=service.stage)
