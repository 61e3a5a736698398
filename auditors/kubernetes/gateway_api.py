"""The Gateway API's HTTPRoute."""

from collections import defaultdict
from collections.abc import Iterator

from paylint.chain.hops import Hop, Node, Resend, Timeout, least

from .. import route_table as table
from ..route_table import PathRule, Rewrite, Route
from ..timers import Timer, go_duration
from ..values import Value
from .manifests import Cluster, Manifest, deployed_together
from .services import Services

_REQUEST = Timer("timeouts.request", "request: <s>s", go_duration, zero_disables=True)
_BACKEND_REQUEST = Timer("timeouts.backendRequest", "backendRequest: <s>s", go_duration, zero_disables=True)


def gateway_nodes(cluster: Cluster, services: Services) -> Iterator[Node]:
    gateways: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
    for manifest in cluster.of_kind("HTTPRoute"):
        parents = manifest.spec["parentRefs"]
        listeners = [(parent["name"].spelling, parent["sectionName"].spelling) for parent in parents] or [("", "")]
        for listener in dict.fromkeys(listeners):
            gateways[listener].append(manifest)
    for (gateway, section), members in gateways.items():
        # A route that names no listener is attached to all of them.
        shared = gateways.get((gateway, ""), []) if section else []
        if not section and any(other == gateway and named for other, named in gateways):
            continue
        for manifests in deployed_together(dict.fromkeys((*members, *shared))):
            routes = [route for manifest in manifests for route in _routes(manifest, services)]
            yield table.table_node("HTTPRoute", manifests[0].place, routes, stage=manifests[0].stage)


def _routes(manifest: Manifest, services: Services) -> Iterator[Route]:
    hosts = [host.pattern for host in manifest.spec["hostnames"]] or ["*"]
    for rule in manifest.spec["rules"]:
        backends = [backend for backend in rule["backendRefs"] if backend["weight"].number != 0]
        targets = tuple(
            target
            for backend in backends
            for target in services.targets(backend["name"], backend["port"], manifest, backend["namespace"].text)
        )
        redirects = any(each["type"].text == "RequestRedirect" for each in rule["filters"])
        for match in list(rule["matches"]) or [rule["matches"]]:
            text, method = match.at("path", "value").pattern or "/", match["method"].text
            path, order = _path_rule(match["path"], text)
            hop = Hop("HTTPRoute", f"{manifest.name} {text}", _timeout(rule), _resend(rule["retry"]))
            for host in hosts:
                yield Route(
                    path,
                    None if redirects else hop,
                    targets,
                    [host],
                    (*table.host_rank(host), order, len(text.rstrip("/")), bool(method)),
                    _rewrites(rule, text),
                    conditional=bool(match["headers"] or match["queryParams"]),
                    takes_post=method in ("", "POST"),
                )


def _path_rule(path: Value, text: str) -> tuple[PathRule, int]:
    if path["type"].text == "Exact":
        return table.exact(text), 2
    if path["type"].text == "RegularExpression":
        return table.regex(text, path.place, whole=True), 1
    return table.segments(text), 0


def _timeout(rule: Value) -> Timeout:
    timeouts = rule["timeouts"]
    unset = Timeout.unknown(rule.place, _REQUEST.setting, note="it is not set, and the default is the gateway's own")
    request = _REQUEST.read(timeouts["request"], rule.place) if timeouts["request"] else unset
    return least(request, _BACKEND_REQUEST.read(timeouts["backendRequest"], rule.place))


def _resend(retry: Value) -> Resend | None:
    if not retry.is_mapping or retry["attempts"].number == 0:
        return None
    return Resend(retry.place, "after a reset, a timeout or a listed status", "remove `retry` from this rule")


def _rewrites(rule: Value, matched: str) -> list[Rewrite]:
    rewrites = []
    for path in (each.at("urlRewrite", "path") for each in rule["filters"]):
        if "replacePrefixMatch" in path:
            rewrites.append(table.replace_prefix(matched.rstrip("/"), path["replacePrefixMatch"].pattern.rstrip("/")))
        elif "replaceFullPath" in path:
            rewrites.append(table.replace_path(path["replaceFullPath"].pattern))
    return rewrites
