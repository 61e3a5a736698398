"""Envoy: the routes of each HTTP connection manager in a static configuration."""

from collections.abc import Iterator

from paylint.chain.addresses import parse_address, parse_port
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, Hop, Node, Resend, Timeout, least

from . import route_table as table
from .envoy_retries import resending_conditions
from .route_table import PathRule, Rewrite, Route
from .timers import Timer, protobuf_duration
from .values import Value
from .yaml_nodes import find_documents


def _timer(setting: str, default: float | None = None) -> Timer:
    return Timer(setting, f"{setting}: <s>s", protobuf_duration, default, zero_disables=True)


_ROUTE = _timer("timeout", 15)
_PER_TRY = _timer("per_try_timeout")
_PER_TRY_IDLE = _timer("per_try_idle_timeout")
_STREAM = _timer("max_stream_duration")
_IDLE = _timer("idle_timeout")
_STREAM_IDLE = _timer("stream_idle_timeout", 300)


def audit(configs: Configs) -> Iterator[Node]:
    for document in find_documents(configs, "static_resources", "virtual_hosts"):
        resources = document["static_resources"]
        clusters = {cluster["name"].spelling: _endpoints(cluster) for cluster in resources["clusters"]}
        for listener in resources["listeners"]:
            chains = [*listener["filter_chains"], *listener["default_filter_chain"]]
            managers = [each["typed_config"] or each["config"] for chain in chains for each in chain["filters"]]
            routes = [route for manager in managers for route in _routes(manager, clusters)]
            port = parse_port(listener.at("address", "socket_address", "port_value").text)
            if routes:
                yield table.table_node("Envoy", listener.place, routes, host_first=True, listens=(Address("", port),))


def _endpoints(cluster: Value) -> list[Address]:
    groups = cluster.at("load_assignment", "endpoints")
    written = [each.at("endpoint", "address") for group in groups for each in group["lb_endpoints"]]
    return [_address(address) for address in (*written, *cluster["hosts"])]


def _address(address: Value) -> Address:
    if address["pipe"]:
        return Address(socket=address.at("pipe", "path").pattern)
    socket = address["socket_address"]
    return parse_address(f"{socket['address'].pattern}:{socket['port_value'].pattern}")


def _routes(manager: Value, clusters: dict[str, list[Address]]) -> Iterator[Route]:
    for host in manager.at("route_config", "virtual_hosts"):
        domains = [domain.pattern.partition(":")[0] for domain in host["domains"]]
        for entry in host["routes"]:
            match, action = entry["match"], entry["route"]
            names = [action["cluster"], *(each["name"] for each in action.at("weighted_clusters", "clusters"))]
            path = _path_rule(match)
            policy = action["retry_policy"] or host["retry_policy"]
            name = f"route {path.example} of {host['name'].spelling}"
            verdicts = [_header_verdict(header) for header in match["headers"]]
            yield Route(
                path,
                Hop("Envoy", name, _timeout(action, policy, manager), _resend(policy)) if action else None,
                tuple(address for each in names for address in clusters.get(each.spelling, ())),
                domains,
                rewrites=_rewrites(match, action),
                conditional=None in verdicts or "query_parameters" in match or "grpc" in match,
                takes_post=False not in verdicts and "connect_matcher" not in match,
            )


def _path_rule(match: Value) -> PathRule:
    if expression := match.at("safe_regex", "regex") or match["regex"]:
        return table.regex(expression.pattern, expression.place, whole=True)
    if text := match.at("path_match_policy", "typed_config", "path_template").pattern:
        return table.glob_template(text)
    for key, rule in (("path", table.exact), ("path_separated_prefix", table.segments), ("prefix", table.prefix)):
        if key in match:
            text = match[key].pattern
            return table.caseless(rule(text.lower())) if match["case_sensitive"].flag is False else rule(text)
    return table.prefix("")


def _header_verdict(header: Value) -> bool | None:
    """Whether every POST passes a header matcher; None if that depends on the request."""
    inverted = bool(header["invert_match"].flag)
    if header["name"].text != ":method":
        return True if inverted else None
    expression = header.at("string_match", "safe_regex", "regex") or header.at("safe_regex_match", "regex")
    if expression.text:
        return table.regex(expression.text, expression.place, whole=True).matches("POST") != inverted
    method = (header.at("string_match", "exact") or header["exact_match"]).text
    return (method.upper() == "POST") != inverted if method else None


def _timeout(action: Value, policy: Value, manager: Value) -> Timeout:
    stream = action.at("max_stream_duration", "max_stream_duration") or manager.at(
        "common_http_protocol_options", "max_stream_duration"
    )
    total = _ROUTE.read(action["timeout"], action.place)
    first = least(
        total,
        _PER_TRY.read(policy["per_try_timeout"], action.place),
        _PER_TRY_IDLE.read(policy["per_try_idle_timeout"], action.place),
        _STREAM.read(stream, action.place),
        _IDLE.read(action["idle_timeout"], action.place)
        if action["idle_timeout"]
        else _STREAM_IDLE.read(manager["stream_idle_timeout"], manager.place),
    )
    # The long default of the idle timer must not pass for the limit of a route whose own is not known.
    return total if total.limit == "unknown" and first.limit == "default" else first


def _resend(policy: Value) -> Resend | None:
    conditions = resending_conditions(policy["retry_on"].text, policy["retriable_status_codes"].texts)
    only_for = [_header_verdict(header) for header in policy["retriable_request_headers"]]
    if not conditions or policy["num_retries"].number == 0 or (only_for and True not in only_for):
        return None
    return Resend(
        policy["retry_on"].place,
        f"on `{','.join(conditions)}`, whatever the method",
        "use `retry_on: connect-failure,refused-stream,reset-before-request` for this route",
    )


def _rewrites(match: Value, action: Value) -> list[Rewrite]:
    if new := action["prefix_rewrite"].pattern:
        return [table.replace_prefix((match["prefix"] or match["path"] or match["path_separated_prefix"]).text, new)]
    expression = action.at("regex_rewrite", "pattern", "regex")
    if expression and HOLE not in expression.pattern:
        return [table.substitute(expression.text, action.at("regex_rewrite", "substitution").pattern, expression.place)]
    return []
