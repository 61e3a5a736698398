"""Kubernetes objects, and how one finds another by name."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from paylint.chain.configs import Configs, nearness
from paylint.chain.stages import stage_of, takes_real_payments
from paylint.findings import Place

from ..values import Value
from ..yaml_nodes import load_documents

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Rollout", "DeploymentConfig", "Pod")
ROUTERS = ("Ingress", "HTTPRoute", "VirtualService")
_KINDS = (*WORKLOADS, *ROUTERS, "Service", "ConfigMap", "IngressClass", "BackendConfig", "IstioOperator", "List")
# At the start of a line, or as a JSON key. A pattern that begins with plain text is searched for far faster.
_KIND = re.compile(rf"""kind(?:"|(?<![^\r\n]kind))[ \t]*:[ \t]*["']?(?:{"|".join(_KINDS)})\b""")


@dataclass(frozen=True, eq=False)
class Manifest:
    body: Value
    # The file that deploys it: its own, or a kustomization.
    origin: str

    @property
    def kind(self) -> str:
        is_knative = self.body["apiVersion"].text.startswith("serving.knative.dev")
        return ("Knative" if is_knative else "") + self.body["kind"].text

    @property
    def name(self) -> str:
        return self.body.at("metadata", "name").spelling

    @property
    def namespace(self) -> str:
        return self.body.at("metadata", "namespace").text

    @property
    def annotations(self) -> Value:
        return self.body.at("metadata", "annotations")

    @property
    def spec(self) -> Value:
        return self.body["spec"]

    @property
    def place(self) -> Place:
        return self.body.place

    @property
    def stage(self) -> str:
        """The stage that an overlay gives it, which the path of its own file would not show."""
        stage = stage_of(self.origin)
        return stage if stage != stage_of(self.place.path) else ""


def manifest_files(configs: Configs) -> list[str]:
    paths = configs.find("*.yaml", "*.yml", "*.json", containing=(b"apiVersion",))
    return [path for path in paths if _KIND.search(configs.text(path))]


def read_manifests(configs: Configs, path: str) -> Iterator[Value]:
    for document in load_documents(configs, path):
        members = document["items"] if document["kind"].text == "List" else document
        yield from (member for member in members if member["kind"].text and "apiVersion" in member)


class Cluster:
    """Every object of the project. Where several have one name, the one deployed nearest to the asker is meant."""

    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._by_kind: dict[str, list[Manifest]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        self._by_folder: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        for manifest in manifests:
            self._by_kind[manifest.kind].append(manifest)
            self._by_name[manifest.kind, manifest.name].append(manifest)
            self._by_folder[manifest.kind, posixpath.dirname(manifest.origin)].append(manifest)

    def of_kind(self, *kinds: str) -> list[Manifest]:
        return [manifest for kind in kinds for manifest in self._by_kind.get(kind, ())]

    def beside(self, asker: Manifest, *kinds: str) -> list[Manifest]:
        folder = posixpath.dirname(asker.origin)
        return [manifest for kind in kinds for manifest in self._by_folder.get((kind, folder), ())]

    def named(self, kind: str, name: str, asker: Manifest, namespace: str = "") -> Manifest | None:
        candidates = self._by_name.get((kind, name), [])
        if not candidates and "{{" in name and len(alone := self.beside(asker, kind)) == 1:
            # A chart spells one name in several ways.
            candidates = alone
        return next(iter(nearest(candidates, asker, namespace or asker.namespace)), None)


def nearest(candidates: Iterable[Manifest], asker: Manifest, namespace: str | None) -> list[Manifest]:
    """The best candidates of the asker's stage and of a namespace. An object with no namespace may go into any."""
    stage = stage_of(asker.origin)

    def fits(each: Manifest) -> bool:
        own = stage_of(each.origin)
        same_stage = own in ("", stage) or (not stage and takes_real_payments(own))
        return same_stage and (not namespace or each.namespace in ("", namespace))

    def rank(each: Manifest) -> tuple[bool, bool, int]:
        same_namespace = namespace is None or (each.namespace or "default") == (namespace or "default")
        return same_namespace, stage_of(each.origin) == stage, nearness(each.origin, asker.origin)[0]

    fitting = list(filter(fits, candidates))
    best = max(map(rank, fitting), default=None)
    return [each for each in fitting if rank(each) == best]


def deployed_together(manifests: Iterable[Manifest]) -> list[list[Manifest]]:
    """Split by stage, and so that no group holds one object twice, as two overlays of one base would."""
    groups: dict[tuple[str, int], list[Manifest]] = defaultdict(list)
    copies: Counter[tuple[str, str, str]] = Counter()
    for manifest in manifests:
        stage = stage_of(manifest.origin)
        identity = ("" if takes_real_payments(stage) else stage, manifest.namespace, manifest.name)
        groups[identity[0], copies[identity]].append(manifest)
        copies[identity] += 1
    return list(groups.values())
