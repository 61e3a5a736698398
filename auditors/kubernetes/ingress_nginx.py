"""ingress-nginx: annotations, else the controller's ConfigMap."""

import re
from collections.abc import Sequence
from dataclasses import replace

from paylint.chain.configs import Configs
from paylint.chain.hops import Hop, Resend, Timeout

from .. import route_table as table
from ..route_table import Route
from ..timers import Timer
from ..values import Value
from ..yaml_nodes import find_documents
from .ingress_rules import Rule
from .manifests import WORKLOADS, Cluster, Manifest

NGINX_PREFIX = "nginx.ingress.kubernetes.io/"

_READ = "proxy-read-timeout"
_NEXT = "proxy-next-upstream"
_RETRY_ALL = "retry-non-idempotent"
_ANNOTATED = Timer(_READ, f'{NGINX_PREFIX}{_READ}: "<s>"', default=60)
_CONFIGURED = Timer(_READ, f'{_READ}: "<s>"')
_TRIGGER = re.compile(r"\b(error|timeout|invalid_header|http_5\d\d)\b")
_WHOLE_NUMBER = re.compile(r"\s*\d{1,9}\s*")


def controller_settings(configs: Configs, cluster: Cluster) -> list[Manifest]:
    """The ConfigMaps that configure the controller, and the `controller.config` of its Helm chart's values."""
    stated = {
        argument.rpartition("/")[2]
        for workload in cluster.of_kind(*WORKLOADS)
        for container in workload.spec.at("template", "spec", "containers")
        for argument in container["args"].texts
        if argument.startswith("--configmap=")
    }
    found = [each for each in cluster.of_kind("ConfigMap") if _configures_controller(each, stated)]
    charts = (each for key in (_READ, _NEXT, _RETRY_ALL) for each in find_documents(configs, key, "controller"))
    for document in dict.fromkeys(charts):
        for values in (document, document["ingress-nginx"], document.at("spec", "values")):
            if (settings := values.at("controller", "config")).is_mapping:
                found.append(Manifest(Value({"data": settings}, settings.place), settings.place.path))
    return found


def _configures_controller(config_map: Manifest, stated: set[str]) -> bool:
    if stated:
        return config_map.name in stated
    labels = " ".join(label.text for label in config_map.body.at("metadata", "labels").values())
    identity = f"{config_map.name} {config_map.namespace} {labels}"
    has_setting = any(key.startswith((_READ, _NEXT, _RETRY_ALL)) for key, _ in config_map.body["data"].items())
    return has_setting and ("nginx" in identity or "ingress" in identity)


def nginx_routes(rules: Sequence[Rule], settings: Value) -> list[Route]:
    # A canary takes a share of another Ingress's path, under that one's annotations.
    rules = [rule for rule in rules if not _annotation(rule, "canary").flag] or rules
    regex_hosts = {
        rule.host for rule in rules if _annotation(rule, "use-regex").flag or _annotation(rule, "rewrite-target").text
    }
    routes = []
    for rule in rules:
        route = rule.route(Hop("ingress-nginx", rule.name, _timeout(rule, settings), _resend(rule, settings)))
        if rule.host in regex_hosts and not rule.is_default:
            pattern, target = f"(?i:{rule.path})", _annotation(rule, "rewrite-target").text
            rewrites = (
                [table.substitute(pattern, target, rule.place, whole=True)] if target not in ("", rule.path) else []
            )
            path = replace(table.regex(rule.path, rule.place), matches=table.regex(pattern, rule.place).matches)
            route = replace(route, path=path, rank=(True, len(rule.path)), rewrites=rewrites)
        elif rule.path_type not in ("Exact", "Prefix"):
            route = replace(route, path=table.prefix(rule.path))
        routes.append(route)
    return routes


def _annotation(rule: Rule, name: str) -> Value:
    return rule.ingress.annotations[NGINX_PREFIX + name]


def _timeout(rule: Rule, settings: Value) -> Timeout:
    note = ""
    for timer, written in ((_ANNOTATED, _annotation(rule, _READ)), (_CONFIGURED, settings[_READ])):
        if written.unknown:
            return timer.read(written, rule.place)
        if _WHOLE_NUMBER.fullmatch(written.text):
            # Unlike most, nginx takes 0 to mean "fail at once".
            return Timeout.set(int(written.text), written.place, _READ, timer.fix, note=note)
        if written:
            note = f'"{written.text[:40]}" is not a whole number, so it is ignored'
    return replace(_ANNOTATED.read(Value(None, rule.place), rule.place), note=note)


def _resend(rule: Rule, settings: Value) -> Resend | None:
    def setting(name: str) -> Value:
        return _annotation(rule, name) or settings[name]

    conditions = setting(_NEXT)
    words = conditions.text.split() if conditions else ["error", "timeout"]
    triggers = _TRIGGER.findall(" ".join(words))
    if not triggers or "off" in words or setting(f"{_NEXT}-tries").number == 1:
        return None
    when = f"to the next pod on `{' '.join(triggers)}`"
    if "non_idempotent" in words:
        return Resend(conditions.place, when, f"remove `non_idempotent` from `{_NEXT}`")
    if settings[_RETRY_ALL].flag:
        return Resend(settings[_RETRY_ALL].place, when, f"remove `{_RETRY_ALL}` from the controller's ConfigMap")
    return None
