"""The hop model: what an auditor says about a deployment.

An auditor is a module in `auditors/` with one function, found by its name::

    def audit(configs: Configs) -> Iterator[Node]:
        for path in configs.find("*.yml", "*.yaml", containing=(b"_format_version",)):
            yield Node("Kong", Place(path, 1), forward=..., upstreams=..., examples=...)

A `Node` is something that takes requests. Asked about one POST, it answers with a `Passage`: the `Hop` (timeout and
re-send) that this request meets there, and where the request goes next. The linker does the rest. Auditors give no
verdicts, and a value that cannot be worked out is `Timeout.unknown`, never the default.

Every auditor is imported in every run that reads configs, so import a heavy parser only once `find` has found a file.
A module without `audit` is a helper. One that sets `ORDER` above 0 runs later, to see what the others claimed.
To refuse a broken file, raise `ConfigError` inside `with configs.reading(path):`, and the other files are still read.

Whatever starts a container (Kubernetes, ECS, Cloud Run) builds a `Container` and passes it to
`auditors.containers.container_node`. The node that comes back is a `Target`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from paylint.findings import Place

# Stands in text for what cannot be known: a template hole, or a variable with no value in the files.
HOLE = "\ufffc"

Limit = Literal["set", "default", "none", "unknown"]


class ConfigError(Exception):
    """A file of the auditor's format that cannot be understood. `path` is for a fault in an included file."""

    def __init__(self, reason: str, line: int = 0, path: str = "") -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)
        self.path = path


class Request(NamedTuple):
    """A POST. The host is in lower case, without a port; None asks for every host that the node serves."""

    path: str
    host: str | None = None


@dataclass(frozen=True)
class Timeout:
    """How long a hop waits for a silent upstream on its first attempt. Build one with the class methods."""

    limit: Limit
    seconds: float | None
    # What sets the value, or what declares the hop whose default applies.
    place: Place
    # The setting's name in the file's own words: "proxy_read_timeout".
    setting: str = ""
    # The setting in the file's own syntax, with `<s>` or `<ms>` for the value: "proxy_read_timeout <s>s;".
    fix: str = ""
    # The most that the hop allows, in seconds. Equal to `seconds` for a limit that cannot be changed.
    ceiling: float | None = None
    # A few words on anything surprising: '"180s" is not a whole number, so it is ignored'.
    note: str = ""
    # Another timer on the same hop has a value that is not known, so `seconds` is only the most that it waits.
    may_be_shorter: bool = False

    @property
    def is_known(self) -> bool:
        return self.limit != "unknown" and not self.may_be_shorter

    @classmethod
    def set(
        cls, seconds: float, place: Place, setting: str, fix: str = "", *, ceiling: float | None = None, note: str = ""
    ) -> Timeout:
        return cls("set", float(seconds), place, setting, fix, ceiling, note)

    @classmethod
    def default(
        cls, seconds: float, place: Place, setting: str, fix: str = "", *, ceiling: float | None = None, note: str = ""
    ) -> Timeout:
        return cls("default", float(seconds), place, setting, fix, ceiling, note)

    @classmethod
    def none(cls, place: Place, setting: str = "", *, note: str = "") -> Timeout:
        return cls("none", None, place, setting, note=note)

    @classmethod
    def unknown(cls, place: Place, setting: str = "", *, note: str = "") -> Timeout:
        return cls("unknown", None, place, setting, note=note)


def least(first: Timeout, *others: Timeout) -> Timeout:
    """Of several timers on one hop, the one that fires first; failing that an unknown one; failing that `first`."""
    timers = (first, *others)
    bounded = [timer for timer in timers if timer.seconds is not None]
    unknown = [timer for timer in timers if timer.limit == "unknown"]
    if not bounded:
        return unknown[0] if unknown else first
    shortest = min(bounded, key=lambda timer: timer.seconds or 0.0)
    if all(timer.is_known for timer in timers):
        return shortest
    doubts = (f"`{timer.setting}` is not known and may be shorter" for timer in unknown[:1])
    return replace(shortest, may_be_shorter=True, note="; ".join(filter(None, (shortest.note, *doubts))))


class Resend(NamedTuple):
    """A hop can deliver a POST again after it was delivered once."""

    place: Place
    # Finishes "nginx sends the POST again ...": "to the next peer after a timeout (`non_idempotent`)".
    when: str
    # An instruction in the file's own words: "remove `non_idempotent` from `proxy_next_upstream`".
    fix: str


@dataclass(frozen=True)
class Hop:
    """One rung of the ladder."""

    # The product, as people write it: "nginx", "HAProxy", "API Gateway".
    kind: str
    # The block that serves the request: "location /api/". Findings are known by it, so it holds no line number.
    name: str
    timeout: Timeout
    resend: Resend | None = None
    # The code is stopped at the timeout (gunicorn, Lambda), where a proxy only stops waiting for it.
    kills: bool = False
    # What applies instead of `timeout` to a call that blocks the event loop, and so the worker's heartbeat.
    when_blocked: Timeout | None = None


class Address(NamedTuple):
    """Where a node listens, or where it sends. The linker matches the two, preferring files that are near each other.

    The host is in lower case, and "" for this machine (loopback, or every interface). It may be any name that two
    auditors agree on, such as a Kubernetes Service's; a node lists each name that it answers to. A port of None
    matches every port. `paylint.chain.addresses.parse_address` reads the usual spellings.
    """

    host: str = ""
    port: int | None = None
    socket: str = ""


class App(NamedTuple):
    """The end of a chain: the code that handles the request. It ties the chain to the payment routes of that code."""

    # The dotted module of the WSGI or ASGI app or the Lambda handler, without the attribute; "" if not known.
    module: str = ""
    # The project folder that the code is built or run from; "" for the root, None if not known.
    folder: str | None = None
    # Known to be something other than this project's Python: a Node function, a bucket, a stock image.
    foreign: bool = False


class DeclaredIn(NamedTuple):
    """The nodes declared in a project file or under a folder: what a container runs when that is mounted into it."""

    path: str


class Passage(NamedTuple):
    """One way through a node."""

    # Outermost first. Empty for a node that only passes requests on, such as a Kubernetes Service.
    hops: tuple[Hop, ...]
    # As the next node sees it: the path after any rewrite, and the host that was matched if the question had none.
    request: Request
    # Alternatives, each continuing its own chain. Empty, or matching no node, where the files do not show the rest.
    targets: tuple[Target, ...] = ()


@dataclass(frozen=True, eq=False)
class Node:
    """A proxy, gateway, service, container or app server. A node that nothing forwards to is a way in.

    Yield every node that may be a way in or is found by address. One that is only ever a direct target of
    another need not be yielded.
    """

    kind: str
    # Where it is declared. The file's path decides which stage it belongs to and which nodes are near it.
    place: Place
    # The passage of a request: none if it is not served or is answered on the spot, one a host if it names no host.
    forward: Callable[[Request], Iterable[Passage]]
    # Every target of every route, so that the linker can tell what is not a way in.
    upstreams: tuple[Target, ...] = ()
    # One request for each route, such as its path prefix (`paylint.chain.patterns.example_of` makes one from a
    # regex). They are shown when no route is asked for, and reveal which prefixes are rewritten.
    examples: tuple[Request, ...] = (Request("/"),)
    listens: tuple[Address, ...] = ()
    # An "outer" node (a browser call, a CDN) has no targets: it stands before every chain whose request it forwards.
    # An "inner" node is never a way in.
    position: Literal["any", "outer", "inner"] = "any"
    # A stage named by the file's content ("dev", "production"); "" leaves it to the file's path.
    stage: str = ""


Target = Address | App | DeclaredIn | Node


class Word(NamedTuple):
    """An argument or a variable's value, and where it is written. It may contain `HOLE`."""

    text: str
    place: Place


@dataclass(frozen=True)
class Container:
    """A container as its orchestrator describes it. What is left out comes from its Dockerfile, if one is found."""

    name: str
    place: Place
    image: str = ""
    # Replaces ENTRYPOINT and drops the image's CMD. Kubernetes `command`, ECS `entryPoint`. One word an argument.
    entrypoint: Sequence[Word] | None = None
    # Replaces CMD. Kubernetes `args`, ECS and compose `command`. Expand the orchestrator's own `$(VAR)` first.
    command: Sequence[Word] | None = None
    # A value that comes from a secret is `HOLE`.
    environment: Mapping[str, Word] = field(default_factory=dict)
    # More variables come from somewhere that the files do not show, such as an `envFrom` that is not found.
    # Those that a sample `.env` names are then unknown.
    open_environment: bool = False
    workdir: str = ""
    # The project's Dockerfile, build context and stage, where stated. Otherwise the image's name suggests one.
    dockerfile: str = ""
    context: str | None = None
    target: str = ""
    # From a path in the container to a project file or folder.
    mounts: Mapping[str, str] = field(default_factory=dict)
    # The names that it is reached by, for a node that is found by address.
    listens: tuple[Address, ...] = ()
