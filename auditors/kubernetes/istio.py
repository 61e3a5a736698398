"""Istio's VirtualService."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.configs import Configs
from paylint.chain.hops import Hop, Node, Resend, least

from .. import route_table as table
from ..envoy_retries import resending_conditions
from ..route_table import PathRule, Rewrite, Route
from ..timers import Timer, go_duration
from ..values import Value
from ..yaml_nodes import embedded_document
from .manifests import Cluster, Manifest, deployed_together
from .services import Services

_TIMEOUT = Timer("timeout", "timeout: <s>s", go_duration, zero_disables=True)
_PER_TRY = Timer("retries.perTryTimeout", "perTryTimeout: <s>s", go_duration, zero_disables=True)
_MESH_POLICY = "defaultHttpRetryPolicy"
_CONDITIONS = ("headers", "queryParams", "sourceLabels", "sourceNamespace", "authority")


def istio_nodes(configs: Configs, cluster: Cluster, services: Services) -> Iterator[Node]:
    gateways: dict[str, list[Manifest]] = defaultdict(list)
    for manifest in cluster.of_kind("VirtualService"):
        # One without hosts is a delegate, reached through another.
        if manifest.spec["hosts"]:
            names = [name.spelling.rpartition("/")[2] for name in manifest.spec["gateways"]]
            for name in dict.fromkeys(name for name in names if name != "mesh") or ["mesh"]:
                gateways[name].append(manifest)
    if not gateways:
        return
    reader = _Reader(cluster, services, _mesh_policy(configs, cluster))
    has_entrance = bool(gateways.keys() - {"mesh"} or cluster.of_kind("Ingress", "HTTPRoute"))
    for gateway, members in gateways.items():
        for manifests in deployed_together(members):
            routes = [route for manifest in manifests for route in reader.routes(manifest)]
            node = table.table_node("Istio", manifests[0].place, routes, host_first=True, stage=manifests[0].stage)
            yield _only_by_name(node) if gateway == "mesh" and has_entrance else node


def _only_by_name(node: Node) -> Node:
    """Routes between services are no way in for a customer, but can be asked about by their host."""
    return replace(node, forward=lambda request: node.forward(request) if request.host else (), examples=())


def _mesh_policy(configs: Configs, cluster: Cluster) -> Value | None:
    meshes = [operator.spec["meshConfig"] for operator in cluster.of_kind("IstioOperator")]
    for config_map in cluster.of_kind("ConfigMap"):
        if _MESH_POLICY in (mesh := config_map.body.at("data", "mesh")).spelling:
            with configs.reading(config_map.place.path):
                meshes.append(embedded_document(mesh))
    return next((mesh[_MESH_POLICY] for mesh in meshes if _MESH_POLICY in mesh), None)


class _Reader:
    def __init__(self, cluster: Cluster, services: Services, mesh_policy: Value | None) -> None:
        self._cluster = cluster
        self._services = services
        self._mesh_policy = mesh_policy

    def routes(self, manifest: Manifest) -> Iterator[Route]:
        hosts = [host.pattern for host in manifest.spec["hosts"]]
        for entry in manifest.spec["http"]:
            name, namespace = entry.at("delegate", "name").spelling, entry.at("delegate", "namespace").text
            delegate = self._cluster.named("VirtualService", name, manifest, namespace) if name else None
            for own in delegate.spec["http"] if delegate else [entry]:
                for match in list(own["match"]) or list(entry["match"]) or [own["match"]]:
                    yield self._route(delegate or manifest, own, match, hosts)

    def _route(self, manifest: Manifest, entry: Value, match: Value, hosts: list[str]) -> Route:
        destinations = [each["destination"] for each in entry["route"] if each["weight"].number != 0]
        path = _string_rule(match["uri"], caseless=bool(match["ignoreUriCase"].flag))
        return Route(
            path,
            None
            if entry["redirect"] or entry["directResponse"]
            else self._hop(f"{manifest.name} {path.example}", entry),
            tuple(
                target
                for each in destinations
                for target in self._services.targets(each["host"], each.at("port", "number"), manifest)
            ),
            hosts,
            rewrites=_rewrites(entry["rewrite"], match["uri"]),
            conditional=any(key in match for key in _CONDITIONS),
            takes_post=_string_rule(match["method"]).matches("POST"),
        )

    def _hop(self, name: str, entry: Value) -> Hop:
        timeout = _TIMEOUT.read(entry["timeout"], entry.place)
        policy = entry["retries"] or self._mesh_policy
        # Without attempts the whole policy is dropped, its per-try timeout too.
        if not policy or not policy["attempts"] or policy["attempts"].number == 0:
            return Hop("Istio", name, timeout)
        resend = None
        if conditions := resending_conditions(policy["retryOn"].text):
            fix = "use `retryOn: connect-failure,refused-stream`, or `attempts: 0`, for this route"
            resend = Resend(policy["retryOn"].place, f"on `{','.join(conditions)}`, whatever the method", fix)
        return Hop(
            "Istio", name, least(timeout, _PER_TRY.read(entry.at("retries", "perTryTimeout"), entry.place)), resend
        )


def _string_rule(match: Value, *, caseless: bool = False) -> PathRule:
    if "regex" in match:
        return table.regex(match["regex"].pattern, match.place, whole=True)
    rule, text = (table.exact, match["exact"].pattern) if "exact" in match else (table.prefix, match["prefix"].pattern)
    return table.caseless(rule(text.lower())) if caseless else rule(text)


def _rewrites(rewrite: Value, uri: Value) -> list[Rewrite]:
    if new := rewrite["uri"].pattern:
        return [
            table.replace_path(new)
            if uri and "prefix" not in uri
            else table.replace_prefix(uri["prefix"].text or "/", new)
        ]
    if expression := rewrite.at("uriRegexRewrite", "match").text:
        return [table.substitute(expression, rewrite.at("uriRegexRewrite", "rewrite").pattern, rewrite.place)]
    return []
