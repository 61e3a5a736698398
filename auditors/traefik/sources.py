"""Traefik's settings from files, flags, variables and labels, all as one tree with lower-case keys."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from paylint.chain.configs import Configs, is_under, join
from paylint.chain.hops import HOLE, Address
from paylint.findings import Place

from ..shell_words import Variables, read_env_file
from ..toml_nodes import load_settings
from ..values import Value, mapped
from ..yaml_nodes import MAX_DEPTH, load_documents

_FILE_MARKERS = (
    b"routers",
    b"entryPoints",
    b"entrypoints",
    b"erversTransport",
    b"erverstransport",
    b"loadBalancer:",
    b".loadBalancer",
    b"middlewares",
)
_TOP_LEVEL_KEY = re.compile(
    r"^(?:(?:http|entrypoints|serverstransport)[ \t]*:|[ \t]*\[+(?:http|entrypoints|serverstransport)\b)", re.I | re.M
)
_IMAGE = re.compile(r"(^|/)traefik(:|@|$)")


@dataclass
class Sources:
    # What each Traefik is started with, and the names that its container answers to.
    static: dict[Value, tuple[Address, ...]] = field(default_factory=dict)
    # The `http` trees of files and of containers' labels.
    dynamic: list[Value] = field(default_factory=list)


def read_sources(configs: Configs) -> Sources:
    sources = Sources()
    for path in configs.find("*.yml", "*.yaml", "*.toml", containing=_FILE_MARKERS):
        if _TOP_LEVEL_KEY.search(configs.text(path)):
            tree = _lower_keys(load_settings(configs, path))
            if tree["entrypoints"].is_mapping or "serverstransport" in tree:
                sources.static[tree] = ()
            if any(key in tree["http"] for key in ("routers", "services", "middlewares", "serverstransports")):
                sources.dynamic.append(tree["http"])
    files = [tree.place.path for tree in sources.static]
    for path in configs.find("*.yml", "*.yaml", containing=(b"traefik",)):
        if re.search(r"^services:", configs.text(path), re.M):
            _read_compose(configs, path, files, sources)
    return sources


def _read_compose(configs: Configs, path: str, static_files: list[str], sources: Sources) -> None:
    env_file = configs.beside(path, ".env")
    variables = Variables(read_env_file(env_file, configs.text(env_file)) if env_file else {})
    for name, service in (item for document in load_documents(configs, path) for item in document["services"].items()):
        labels = _tree(
            [*_pairs(service["labels"], variables), *_pairs(service.at("deploy", "labels"), variables)], service.place
        )["traefik"]
        if labels["http"] and labels["enable"].flag is not False:
            sources.dynamic.append(_with_container(labels["http"], name))
        # A static file, where there is one, is the only source: flags and variables are then ignored.
        if _IMAGE.search(service["image"].pattern) and not _mounts_one(service, static_files):
            command = service["command"]
            words = (
                command
                if command.is_list
                else Value([Value(word, command.place) for word in command.pattern.split()], command.place)
            )
            flags = [(key.lstrip("-"), value) for key, value in _pairs(_with_values_joined(words), variables)]
            environment = [
                (key.removeprefix("TRAEFIK_").replace("_", "."), value)
                for key, value in _pairs(service["environment"], variables)
                if key.startswith("TRAEFIK_")
            ]
            sources.static[_tree(flags or environment, service.place)] = (Address(name.lower()),)


def _mounts_one(service: Value, files: list[str]) -> bool:
    folder = posixpath.dirname(service.place.path)
    mounted = [(volume["source"].text or volume.text).partition(":")[0] for volume in service["volumes"]]
    return any(is_under(file, join(folder, source)) for source in mounted if source.startswith(".") for file in files)


def _with_values_joined(words: Value) -> Value:
    """`--flag value` as `--flag=value`."""
    flags: list[Value] = []
    for word in words:
        if flags and not word.pattern.startswith("-") and "=" not in flags[-1].pattern:
            word = Value(f"{flags.pop().pattern}={word.pattern}", word.place)
        flags.append(word)
    return Value(flags, words.place)


def _pairs(entries: Value, variables: Variables) -> Iterator[tuple[str, Value]]:
    """A mapping, or a list of `key=value`, with compose's variables filled in. Each value is tagged with its key."""
    written = [(f"{key}={value.pattern}", value.place) for key, value in entries.items()]
    written += [(entry.pattern, entry.place) for entry in entries if entries.is_list]
    for text, place in written:
        key, _, value = variables.interpolate(text, place).text.partition("=")
        yield key.strip(), Value(value.replace(HOLE, "{{ a variable }}"), place, key.strip(), HOLE in value)


def _tree(pairs: Iterable[tuple[str, Value]], place: Place) -> Value:
    root = Value({}, place)
    for key, value in pairs:
        *branches, leaf = key.lower().split(".")[:MAX_DEPTH]
        members = root.data
        for branch in branches:
            if isinstance(members, dict):
                if branch not in members or not members[branch].is_mapping:
                    members[branch] = Value({}, value.place)
                members = members[branch].data
        if isinstance(members, dict) and not members.get(leaf, value).is_mapping:
            members[leaf] = value
    return root


def _with_container(http: Value, container: str) -> Value:
    """Labels leave out what Docker knows: the server is the container, and a router's service is its only one."""
    services = {}
    for name, service in http["services"].items() or [(container.lower(), Value({}, http.place))]:
        balancer = service["loadbalancer"]
        url = Value(f"{container}:{balancer.at('server', 'port').text}", balancer.place)
        services[name] = _plus(service, "loadbalancer", _plus(balancer, "servers", Value({"url": url}, url.place)))
    only = Value(next(iter(services)), http.place)
    routers = mapped(http["routers"], lambda router: router if router["service"] else _plus(router, "service", only))
    return _plus(_plus(http, "services", Value(services, http.place)), "routers", routers)


def _plus(mapping: Value, key: str, value: Value) -> Value:
    return Value({**dict(mapping.items()), key: value}, mapping.place)


def _lower_keys(value: Value) -> Value:
    value = mapped(value, _lower_keys)
    if not value.is_mapping:
        return value
    return Value({key.lower(): member for key, member in value.items()}, value.place, partial=value.partial)
