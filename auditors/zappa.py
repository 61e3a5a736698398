"""Zappa: each stage is a function behind an API that takes every path."""

import posixpath
from collections.abc import Iterator

from paylint.chain.configs import Configs
from paylint.chain.hops import App, ConfigError, Hop, Node, Timeout
from paylint.chain.stages import stage_of

from . import aws
from .route_table import inline_node
from .timers import Timer
from .toml_nodes import load_settings
from .values import Value

_TIMEOUT = Timer("timeout_seconds", "timeout_seconds: <s>", default=30)


def audit(configs: Configs) -> Iterator[Node]:
    for path in configs.find(*(f"zappa_settings.{ending}" for ending in ("json", "yml", "yaml", "toml"))):
        stages = load_settings(configs, path)
        bases = {stage["extends"].text for stage in stages.values()}
        for name, stage in stages.items():
            # A base that is not named like a stage is there only to be extended.
            if stage.is_mapping and (name not in bases or stage_of(name)):
                with configs.reading(path):
                    yield from _ways_in(name, _extended(stages, name))


def _extended(stages: Value, name: str) -> Value:
    settings: dict[str, Value] = {}
    seen = set()
    place = stages[name].place
    while name:
        if name in seen or name not in stages:
            raise ConfigError(f"`extends` leads to `{name}`, which is missing or extends itself", place.line)
        seen.add(name)
        settings = {**dict(stages[name].items()), **settings}
        name = stages.at(name, "extends").text
    return Value(settings, place)


def _ways_in(name: str, settings: Value) -> Iterator[Node]:
    place, stage = settings.place, stage_of(name)
    app = App(settings["app_function"].text.rpartition(".")[0], posixpath.dirname(place.path))
    function = aws.lambda_node(name, place, _TIMEOUT.read(settings["timeout_seconds"], place), app, stage)
    if settings["apigateway_enabled"].flag is not False and settings["use_apigateway"].flag is not False:
        limit = aws.HTTP_API_SECONDS if settings["apigateway_version"].text == "v2" else aws.REST_API_SECONDS
        timeout = Timeout.default(
            limit, place, "integration timeout", ceiling=limit, note="Zappa has no setting for it"
        )
        yield inline_node(Hop("API Gateway", name, timeout), place, [function], stage)
    elif settings["alb_enabled"].flag:
        timeout = Timeout.unknown(place, "idle timeout", note="the files do not show the balancer's")
        yield inline_node(Hop("ALB", name, timeout), place, [function], stage)
    else:
        yield function
