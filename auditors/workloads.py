"""Containers as Kubernetes, Cloud Run and ECS describe them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, Container, Hop, Node, Word
from paylint.findings import Place

from .containers import container_node
from .route_table import inline_node
from .timers import Timer
from .values import Value

_VARIABLE = re.compile(r"\$\((\w+)\)")
CLOUD_RUN_TIMER = Timer("timeoutSeconds", "timeoutSeconds: <s>", default=300, ceiling=3600)


def pod_container(spec: Value, config_map: Callable[[Value], Value] | None = None) -> Container:
    """A container in the Kubernetes form. `config_map` gives the data of the ConfigMap with a name."""
    environment: dict[str, Word] = {}
    is_open = spec["env"].unknown or spec["env"].partial
    for source in spec["envFrom"]:
        data = config_map(source.at("configMapRef", "name")) if config_map and source["configMapRef"] else None
        is_open |= data is None or not data.is_mapping or data.partial
        for name, value in data.items() if data else ():
            environment[source["prefix"].text + name] = Word(value.pattern, value.place)
    for variable in spec["env"]:
        value = variable["value"]
        if (key := variable.at("valueFrom", "configMapKeyRef")) and config_map:
            value = config_map(key["name"])[key["key"].text]
        hidden = not value and (variable["valueFrom"] or variable["value_source"] or variable["value_from"])
        environment[variable["name"].text] = Word(HOLE, variable.place) if hidden else _word(value, environment)
    return Container(
        spec["name"].spelling,
        spec.place,
        spec["image"].pattern,
        _words(spec["command"], environment),
        _words(spec["args"], environment),
        environment,
        is_open,
        (spec["workingDir"] or spec["working_dir"]).text,
    )


def _word(value: Value, environment: Mapping[str, Word]) -> Word:
    """`$(NAME)` filled in. A word that is one variable is placed where that is set."""
    if (whole := _VARIABLE.fullmatch(value.pattern)) and whole[1] in environment:
        return environment[whole[1]]
    text = _VARIABLE.sub(lambda name: environment[name[1]].text if name[1] in environment else name[0], value.pattern)
    # Variables that double each other must not grow without end.
    return Word(text if len(text) < 100_000 else HOLE, value.place)


def _words(values: Value, environment: Mapping[str, Word]) -> list[Word] | None:
    words = [_word(value, environment) for value in values]
    return [*words, Word(HOLE, values.place)] if values.partial else words or None


def serving(containers: Sequence[Value], ports_of: Callable[[Value], list[str]], port: str) -> list[Value]:
    """The containers that may take the requests to a port: those that declare it, else those that declare no other."""
    declaring = [each for each in containers if port in ports_of(each) or (not port and ports_of(each))]
    mentioning = [each for each in containers if port and port in " ".join(each["command"].texts + each["args"].texts)]
    return declaring or mentioning or [each for each in containers if not ports_of(each)] or list(containers)


def declared_ports(container: Value) -> list[str]:
    return [port[key].spelling for port in container["ports"] for key in ("containerPort", "container_port", "name")]


def cloud_run_node(configs: Configs, name: str, place: Place, revision: Value, written: Value, timer: Timer) -> Node:
    containers = serving(list(revision["containers"]), declared_ports, "")
    targets = [container_node(configs, replace(pod_container(each), name=name)) for each in containers]
    node = inline_node(Hop("Cloud Run", name, timer.read(written, place)), place, targets)
    return replace(node, listens=(cloud_run_address(name),))


def cloud_run_address(name: str) -> Address:
    """By which a load balancer in one format finds a service in another."""
    return Address(f"{name}.run.app")


def task_nodes(configs: Configs, definitions: Value, name: Value) -> list[Node]:
    """The container of an ECS task that a load balancer names. CloudFormation capitalises the keys."""
    containers = [_ecs_container(definition) for definition in definitions if definition.is_mapping]
    named = [container for container in containers if container.name == name.spelling]
    return [container_node(configs, container) for container in named or containers]


def _ecs_container(definition: Value) -> Container:
    def field(value: Value, key: str) -> Value:
        return value[key] if key in value else value[key[0].upper() + key[1:]]

    environment = {field(each, "name").text: Word(HOLE, each.place) for each in field(definition, "secrets")}
    for variable in field(definition, "environment"):
        environment[field(variable, "name").text] = _word(field(variable, "value"), {})
    return Container(
        field(definition, "name").spelling,
        definition.place,
        field(definition, "image").pattern,
        _words(field(definition, "entryPoint"), {}),
        _words(field(definition, "command"), {}),
        environment,
        bool(field(definition, "environmentFiles")) or field(definition, "environment").unknown,
        field(definition, "workingDirectory").text,
    )
