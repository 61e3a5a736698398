"""Reads a Dockerfile into what its image runs, and guesses which Dockerfile an image's name stands for."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from paylint.chain.configs import Configs, is_under, join, nearness
from paylint.chain.hops import HOLE, Container, Word
from paylint.chain.stages import PRODUCTION, stage_of
from paylint.findings import Place

from .commands import through_shell
from .holes import with_holes
from .shell_words import Variables
from .sites import Layout

MAX_LAYOUT = 1_000

PROXY_IMAGE = re.compile("nginx|openresty|haproxy|caddy|httpd|apache2|traefik|envoy|^kong")
OTHER_IMAGE = re.compile(
    r"(postgres\w*|postgis|pgbouncer|pgadmin4?|mysql|mariadb|mongo\w*|redis|valkey|memcached|rabbitmq|kafka|zookeeper"
    r"|elasticsearch|opensearch|kibana|grafana|prometheus|minio|mailhog|mailpit|adminer|keycloak|certbot|flower|ghost"
    r"|wordpress|localstack|busybox|node|bun|deno|golang|ruby|php|rust|openjdk|eclipse-temurin|maven|gradle|aspnet"
    r"|cloud-?sql-proxy|gce-proxy|fluent-?bit|fluentd|metabase)(-(alpine|server|exporter|oss|stack))?"
)
_PYTHON = re.compile(r"python|\bpip3?\b|poetry|\buv\b|gunicorn|uvicorn|uwsgi|daphne|django", re.I)
_HEREDOC = re.compile(r"""<<-?["']?([A-Za-z_]\w*)""")
_COMMON_WORDS = {"dockerfile", "containerfile", "docker", "service", "services", "src", "deploy", "image"}


@dataclass(frozen=True)
class Image:
    path: str = ""
    context: str | None = None
    base: str = ""
    entrypoint: Sequence[Word] = ()
    command: Sequence[Word] = ()
    # A CMD from an earlier stage is dropped when a later one sets ENTRYPOINT.
    command_is_inherited: bool = False
    environment: dict[str, Word] = field(default_factory=dict)
    workdir: str = "/"
    layout: Layout = ()
    line: int = 1


def dockerfiles(configs: Configs) -> list[str]:
    names = ("dockerfile", "dockerfile[._-]*", "*[._-]dockerfile", "containerfile", "containerfile.*")
    return [path for path in configs.find(*names) if not path.endswith((".md", ".dockerignore", ".txt"))]


def image_name(reference: str) -> str:
    """`shop` from `registry.example/team/shop:1.2`."""
    return re.split("[:@]", reference.rpartition("/")[2])[0].lower()


def read_image(configs: Configs, path: str, context: str | None = None, target: str = "") -> Image:
    instructions = list(_instructions(path, configs.text(path)))
    context = _likely_context(configs, path, instructions) if context is None else context
    stages: dict[str, Image] = {}
    arguments: dict[str, Word] = {}
    image, stage = Image(path, context), ""
    for keyword, rest in instructions:
        variables = Variables(arguments | image.environment)
        if keyword == "FROM":
            if target and stage == target.lower():
                break
            stages[stage] = image
            words = [word.text.lower() for word in variables.split(*rest) if not word.text.startswith("--")] or [HOLE]
            parent = stages.get(words[0]) or Image(path, context, words[0])
            image = replace(parent, command_is_inherited=True, line=rest.place.line)
            stage = words[2] if len(words) > 2 else str(len(stages) - 1)
        elif keyword == "ARG":
            arguments |= _pairs(variables.split(*rest))
        elif keyword in ("COPY", "ADD"):
            copied = _copied(configs, _json_form(rest) or variables.split(*rest), image, stages)
            image = replace(image, layout=(*image.layout, *copied)[-MAX_LAYOUT:])
        else:
            image = _changed(image, keyword, rest, variables)
    return image


def dockerfile_for(configs: Configs, container: Container) -> str | None:
    """The project's Dockerfile that a container's image is most likely built from."""
    name = image_name(container.image)
    if PROXY_IMAGE.match(name) or OTHER_IMAGE.fullmatch(name) or name == "python":
        return None
    stage = stage_of(container.place.path)
    candidates = [path for path in configs.shared(dockerfiles) if stage_of(path) in ("", PRODUCTION, stage)]

    def rank(path: str) -> tuple[int, bool, tuple[int, int]]:
        own = _words(posixpath.basename(path)) or _words(posixpath.basename(posixpath.dirname(path)))
        return len(own & _words(name)), stage_of(path) == stage, nearness(path, container.place.path)

    best = max(candidates, key=rank, default=None)
    if best is None or rank(best)[0]:
        return best
    python = [path for path in candidates if is_python_image(configs, path)]
    if len({posixpath.dirname(path) for path in python}) != 1:
        return None
    best = max(python, key=rank)
    started = " ".join((*container.environment, *(word.text for word in container.command or ())))
    is_named_inside = _words(name) & _words(configs.text(best))
    return best if is_named_inside or _PYTHON.search(started) or configs.shared(_own_images) <= {name} else None


def is_python_image(configs: Configs, path: str) -> bool:
    return bool(_PYTHON.search(configs.text(path)))


def _own_images(configs: Configs) -> set[str]:
    """The names of the images in the project's manifests that are not stock software."""
    paths = configs.find("*.yml", "*.yaml", "*.tf", containing=(b"image",))
    references = (
        each for path in paths for each in re.findall(r"""\bimage"? *[:=] *["']?([\w./:@-]+)""", configs.text(path))
    )
    return {
        name for name in map(image_name, references) if not PROXY_IMAGE.match(name) and not OTHER_IMAGE.fullmatch(name)
    }


def _words(text: str) -> set[str]:
    return {word for word in re.findall("[a-z]{2,}", text.lower()) if word not in _COMMON_WORDS and not stage_of(word)}


def _instructions(path: str, text: str) -> Iterator[tuple[str, Word]]:
    """A continued instruction keeps its line ends, so that each word's line can be told."""
    lines = enumerate(with_holes(text).split("\n"), 1)
    for number, line in lines:
        first = re.match(r"\s*([A-Za-z]+)\s+(.*)", line)
        if not first:
            continue
        parts = [first[2].rstrip()]
        while parts[-1].endswith("\\") and (following := next(lines, None)):
            stripped = following[1].strip()
            parts.append("\\" if not stripped or stripped.startswith("#") else following[1].rstrip())
        rest = "\n".join(parts)
        for terminator in _HEREDOC.findall(rest) if first[1].upper() in ("RUN", "COPY", "ADD") else ():
            next((body for _, body in lines if body.strip() == terminator), None)
        yield first[1].upper(), Word(rest, Place(path, number))


def _changed(image: Image, keyword: str, rest: Word, variables: Variables) -> Image:
    if keyword == "CMD":
        return replace(image, command=_command(rest), command_is_inherited=False)
    if keyword == "ENTRYPOINT":
        return replace(image, entrypoint=_command(rest), command=() if image.command_is_inherited else image.command)
    if keyword == "WORKDIR":
        return replace(image, workdir=join(image.workdir, variables.value(*rest).text))
    if keyword == "ENV" and (words := variables.split(*rest)):
        spaced = {words[0].text: Word(" ".join(word.text for word in words[1:]), rest.place)}
        return replace(image, environment=image.environment | (_pairs(words) if "=" in words[0].text else spaced))
    return image


def _pairs(words: list[Word]) -> dict[str, Word]:
    pairs = ((word.text.partition("="), word.place) for word in words)
    return {name: Word(value, place) for (name, equals, value), place in pairs if equals}


def _command(rest: Word) -> list[Word]:
    words = _json_form(rest)
    return through_shell(rest) if words is None else words


def _json_form(rest: Word) -> list[Word] | None:
    if not re.fullmatch(r'\[\s*("(\\.|[^"\\])*"\s*(,\s*)?)*\]', rest.text.replace("\\\n", "")):
        return None
    words = []
    position, line = 0, rest.place.line
    for string in re.finditer(r'"(\\.|[^"\\])*"', rest.text, re.S):
        line += rest.text.count("\n", position, string.start())
        position = string.start()
        try:
            words.append(Word(json.loads(string[0].replace("\\\n", ""), strict=False), Place(rest.place.path, line)))
        except ValueError:
            return None
    return words


def _copied(configs: Configs, words: list[Word], image: Image, stages: dict[str, Image]) -> Iterator[tuple[str, str]]:
    paths = [word.text for word in words if not word.text.startswith("--")]
    origin = next((word.text[7:].lower() for word in words if word.text.startswith("--from=")), None)
    for source in paths[:-1]:
        destination = join(image.workdir, paths[-1])
        if origin is not None:
            yield from _copied_from(stages.get(origin, Image()), join("/", source), destination, paths[-1])
            continue
        into_folder = len(paths) > 2 or paths[-1].endswith(("/", ".")) or paths[-1].endswith((".d", "/bin"))
        for path in _sources(configs, join(image.context or "", source.lstrip("/"))):
            is_file_in_folder = configs.exists(path) and (into_folder or destination == image.workdir)
            yield join(destination, posixpath.basename(path)) if is_file_in_folder else destination, path


def _copied_from(stage: Image, source: str, destination: str, written: str) -> Iterator[tuple[str, str]]:
    for deployed, path in stage.layout:
        if is_under(deployed, source.rstrip("/")):
            is_file_in_folder = deployed == source and "." in posixpath.basename(path) and written.endswith(("/", "."))
            inside = posixpath.basename(source) if is_file_in_folder else deployed[len(source) :].lstrip("/")
            yield join(destination, inside), path
        elif is_under(source, deployed.rstrip("/")):
            yield destination, join(path, source[len(deployed) :].lstrip("/"))


def _sources(configs: Configs, pattern: str) -> list[str]:
    if configs.exists(pattern) or configs.is_folder(pattern):
        return [pattern]
    if "*" not in pattern:
        return []
    return [path for path in configs.files_in(posixpath.dirname(pattern)) if fnmatchcase(path, pattern)]


def _likely_context(configs: Configs, path: str, instructions: list[tuple[str, Word]]) -> str:
    """The folder, from the Dockerfile's upwards, in which most of what it copies exists; then one that holds code."""
    copies = [rest.text.split() for keyword, rest in instructions if keyword in ("COPY", "ADD")]
    sources = [source.strip('[",/') for words in copies for source in words[:-1]]
    parts = path.split("/")[:-1]
    with_code = configs.shared(_folders_with_code)

    def rank(folder: str) -> tuple[int, bool]:
        return sum(bool(_sources(configs, join(folder, source))) for source in sources), folder in with_code

    return max(("/".join(parts[:length]) for length in range(len(parts), -1, -1)), key=rank)


def _folders_with_code(configs: Configs) -> set[str]:
    folders = {""}
    for path in (*configs.sources.python_files, *configs.find("package.json", "go.mod")):
        if "gunicorn" not in posixpath.basename(path):
            while (path := posixpath.dirname(path)) not in folders:
                folders.add(path)
    return folders
