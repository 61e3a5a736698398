"""Docker Compose: each service is a container that answers to its name and its published ports."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from paylint.chain.addresses import parse_port
from paylint.chain.configs import Configs, join
from paylint.chain.hops import HOLE, Address, ConfigError, Container, Node, Word
from paylint.chain.stages import DEVELOPMENT, PRODUCTION, stage_of
from paylint.findings import Place

from .containers import container_node
from .shell_words import Variables, plain_words, read_env_file
from .values import Value
from .yaml_nodes import load_documents

MAX_EXTENDS = 20

_SERVICES = re.compile(r"""^["']?services["']?[ \t]*:""", re.M)
_BASE_NAME = re.compile(r"(docker-)?compose(\.base)?\.ya?ml")
_DEVELOPMENT_SIGN = re.compile(r"runserver|--reload|debugpy|DEBUG\W{1,4}(1|true)|\s\./?:/", re.I)

# A service's definitions, from the first file to the one that overrides it last.
Layers = list[Value]


@dataclass(frozen=True)
class Stack:
    """What one `docker compose up` starts."""

    path: str
    services: dict[str, Layers]
    # Where its relative paths start: the folder of its first file.
    folder: str
    stage: str = ""


def audit(configs: Configs) -> Iterator[Node]:
    for stack in _stacks(configs):
        env_file = configs.beside(stack.path, ".env")
        variables = Variables(read_env_file(env_file, configs.text(env_file)) if env_file else {})
        for name, layers in stack.services.items():
            with configs.reading(stack.path):
                service = _Service(configs, _with_extended(configs, layers), variables, stack)
                profiles = {stage_of(profile) for profile in service.last("profiles").texts}
                stage = profiles.pop() if len(profiles) == 1 else ""
                place = layers[-1].place if layers[-1].place.path == stack.path else Place(stack.path, 1)
                yield container_node(configs, service.container(name, place), stage or stack.stage)


def _stacks(configs: Configs) -> Iterator[Stack]:
    files = {
        path: services
        for path in configs.find("*.yml", "*.yaml", containing=(b"services",))
        if _is_compose(path, configs.text(path)) and (services := _services(configs, path))
    }
    bases = {posixpath.dirname(path): path for path in files if _BASE_NAME.fullmatch(posixpath.basename(path))}
    extended = {
        configs.beside(path, service.at("extends", "file").text)
        for path, services in files.items()
        for service in services.values()
    }
    stacks = {}
    for path, services in files.items():
        base = _base_of(path, bases)
        is_override = ".override." in path
        is_overlay = base != path and (is_override or any(_is_partial(each) for each in services.values()))
        layered = {name: [service] for name, service in files[base].items()} if is_overlay else {}
        for name, service in services.items():
            layered[name] = [*layered.get(name, ()), service]
        is_development = is_override and _DEVELOPMENT_SIGN.search(configs.text(path))
        stacks[path] = Stack(
            path, layered, posixpath.dirname(base if is_overlay else path), DEVELOPMENT if is_development else ""
        )
    for path, stack in list(stacks.items()):
        base = bases.get(posixpath.dirname(path), path)
        if base == path or base not in stacks or stack.stage:
            continue
        if ".override." in path and not stage_of(posixpath.basename(path)) and not path.endswith(("dist", "template")):
            # Compose applies it without being asked, so the base never runs alone.
            del stacks[base]
        elif stage_of(posixpath.basename(path)) == PRODUCTION:
            stacks[base] = replace(stacks[base], stage=DEVELOPMENT)
    yield from (stack for path, stack in stacks.items() if path not in extended or path in bases.values())


def _base_of(path: str, bases: dict[str, str]) -> str:
    folder = posixpath.dirname(path)
    return bases.get(folder) or bases.get(posixpath.dirname(folder), path)


def _is_compose(path: str, text: str) -> bool:
    is_named = "compose" in posixpath.basename(path).lower()
    return bool(_SERVICES.search(text) and (is_named or re.search(r"^[ \t]+(image|build):", text, re.M)))


def _services(configs: Configs, path: str) -> dict[str, Value]:
    documents = load_documents(configs, path)
    return {name: service for each in documents for name, service in each["services"].items() if service.is_mapping}


def _is_partial(service: Value) -> bool:
    return not any(key in service for key in ("image", "build", "extends"))


def _with_extended(configs: Configs, layers: Layers) -> Layers:
    whole: Layers = []
    for layer in layers:
        line = [layer]
        while extends := line[-1]["extends"]:
            if len(line) > MAX_EXTENDS:
                raise ConfigError("`extends` goes round in a circle", extends.place.line, extends.place.path)
            own = line[-1].place.path
            path = configs.beside(own, extends["file"].text) if extends["file"] else own
            parent = _services(configs, path).get(extends["service"].text or extends.text) if path else None
            if parent is None:
                break
            line.append(parent)
        whole += reversed(line)
    return whole


class _Service:
    def __init__(self, configs: Configs, layers: Layers, variables: Variables, stack: Stack) -> None:
        self._stack = stack
        self._configs = configs
        self._layers = layers
        self._variables = variables

    def last(self, *keys: str) -> Value:
        values = (layer.at(*keys) for layer in reversed(self._layers))
        return next((value for value in values if value or value.tag == "!reset"), Value(None, self._layers[0].place))

    def container(self, name: str, place: Place) -> Container:
        environment, is_open = self._environment()
        build = self.last("build", "context") or next((each for each in self._all("build")[::-1] if each.text), None)
        context = self._path(build) if build else self._stack.folder if self.last("build") else None
        dockerfile = self._word(self.last("build", "dockerfile")).text or "Dockerfile"
        return Container(
            name,
            place,
            image=self._word(self.last("image")).text,
            entrypoint=self._command(self.last("entrypoint")),
            command=self._command(self.last("command")),
            environment=environment,
            open_environment=is_open,
            workdir=self._word(self.last("working_dir")).text,
            dockerfile="" if context is None else join(context, dockerfile),
            context=context,
            target=self._word(self.last("build", "target")).text,
            mounts=dict(self._mounts()),
            listens=tuple(self._addresses(name)),
        )

    def _all(self, key: str) -> list[Value]:
        """The entries of a key that later files add to."""
        entries: list[Value] = []
        for layer in self._layers:
            entries = [*(() if layer[key].tag in ("!reset", "!override") else entries), *layer[key]]
        return entries

    def _word(self, value: Value) -> Word:
        return self._variables.interpolate(value.pattern, value.place)

    def _path(self, value: Value) -> str:
        written = re.sub(r"^\$\{?PWD\}?", ".", value.pattern)
        folder = self._stack.folder if value.place.path == self._stack.path else posixpath.dirname(value.place.path)
        return join(folder, self._variables.interpolate(written, value.place).text)

    def _command(self, value: Value) -> list[Word] | None:
        if not value:
            return None
        if value.is_list:
            return [self._word(each) for each in value]
        words = plain_words(*self._word(value))
        path, first = value.place.path, value.place.line
        lines = self._configs.lines(path)[first - 1 : first + len(words)]
        if not lines or not re.search(r">-?\s*$", lines[0]):
            return words
        # Folded text has lost its line ends, so look for each word in the lines that it was folded from.
        found = {text: number for number, line in reversed(list(enumerate(lines, first))) for text in line.split()}
        return [
            Word(word.text, Place(path, found.get(word.text, first))) if word.place.path == path else word
            for word in words
        ]

    def _environment(self) -> tuple[dict[str, Word], bool]:
        environment: dict[str, Word] = {}
        is_open = False
        for entry in self._all("env_file"):
            path = self._path(entry["path"] if entry.is_mapping else entry)
            if self._configs.exists(path):
                environment |= read_env_file(path, self._configs.text(path))
            else:
                is_open = True
        for entry in self._all("environment"):
            is_open |= entry.partial
            pairs = entry.items()
            if not entry.is_mapping:
                name, equals, text = entry.pattern.partition("=")
                pairs = [(name, Value(text if equals else None, entry.place))]
            for name, value in pairs:
                passed_on = self._variables.values.get(name, Word(HOLE, value.place))
                environment[name] = self._word(value) if value else passed_on
        return environment, is_open

    def _mounts(self) -> Iterator[tuple[str, str]]:
        for volume in self._all("volumes"):
            source, destination = volume["source"], volume["target"].text
            if not volume.is_mapping and (
                parts := re.match(r"((?:\$\{[^}]*\}|[^:$]|\$(?!\{))*):([^:]*)", volume.pattern)
            ):
                source, destination = Value(parts[1], volume.place), parts[2]
            if source.pattern.startswith((".", "$")) and destination:
                path = self._path(source)
                if self._configs.exists(path) or self._configs.is_folder(path):
                    yield join("/", destination), path

    def _addresses(self, name: str) -> Iterator[Address]:
        aliases = [alias for each in self._all("networks") for network in each.values() for alias in network["aliases"]]
        others = (self._word(value).text for value in (self.last("container_name"), self.last("hostname"), *aliases))
        yield from (Address(host.lower()) for host in (name, *others) if host and HOLE not in host)
        for port in self._all("ports"):
            written = [port["published"].text] if port.is_mapping else self._word(port).text.split(":")[-2:-1]
            yield from (Address(port=number) for number in map(parse_port, written) if number)
