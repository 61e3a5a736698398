"""Which node a target leads to, and which nodes are ways in."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from paylint.chain.configs import nearness
from paylint.chain.hops import Address, DeclaredIn, Node, Target
from paylint.chain.stages import stage_of, takes_real_payments

# Too common to tie a sender to a listener when nothing else does.
_WEB_PORTS = (80, 443)
_PUBLIC_HOST = re.compile(r"\.(com|net|org|io|dev|app|co|cloud)$")


class Context(NamedTuple):
    """What the way so far says about where an address leads."""

    stage: str = ""
    # The file that describes the container which the request is in, and that container's processes.
    home: str = ""
    neighbours: tuple[Node, ...] = ()


class Link(NamedTuple):
    node: Node
    context: Context
    # Only a port or a socket's name ties the two together.
    assumed: bool = False
    # The address that the request was sent to, which picks one of a container's processes.
    address: Address | None = None


class Network:
    def __init__(self, nodes: Sequence[Node], shared_folder: str = "") -> None:
        """Words in `shared_folder` name no stage: a whole shop kept under `examples/` is still one deployment."""
        self._shared_folder = shared_folder
        self._nodes = [node for node in nodes if node.position != "outer"]
        self._listeners: dict[tuple[str, int | None], list[tuple[Node, Address]]] = defaultdict(list)
        self._declared: dict[str, list[Node]] = defaultdict(list)
        self._stages: dict[Node, str] = {}
        self._answers: dict[tuple[Address, Node, str, str], list[tuple[Node, bool]]] = {}
        for node in self._nodes:
            for address in node.listens:
                self._listeners[_index_key(address)].append((node, address))
            # A compose file inside a mounted folder is not what the container runs.
            if node.kind != "container":
                for path in _with_folders(node.place.path):
                    self._declared[path].append(node)
        self._hosted_kinds = {
            (node.place.path, hosted.kind)
            for node in self._nodes
            for target in node.upstreams
            if isinstance(target, DeclaredIn)
            for hosted in self._declared.get(target.path, ())
        }

    def stage(self, node: Node) -> str:
        if node not in self._stages:
            path = node.place.path
            shared = nearness(path, self._shared_folder + "/")[0]
            self._stages[node] = stage_of(node.stage or path.split("/", shared)[-1])
        return self._stages[node]

    def start(self, node: Node) -> Link:
        return Link(node, Context(self.stage(node)))

    def ways_in(self) -> list[Node]:
        """The nodes that nothing forwards to. What only a development proxy forwards to is still a way in."""
        hosted = {
            hosted
            for link in self.reach(self._nodes)
            for target in link.node.upstreams
            if isinstance(target, DeclaredIn)
            for hosted in self._declared.get(target.path, ())
        }
        roots = [node for node in self._nodes if node not in hosted and node.position == "any"]
        behind = {
            onward.node
            for link in self.reach(roots)
            for onward in self.links(link, link.node.upstreams, every=True)
            if takes_real_payments(link.context.stage) or self.stage(onward.node) == link.context.stage
        }
        ways_in = [node for node in roots if node not in behind]
        # Nodes that forward to each other in a ring are behind one another, and must not vanish for it.
        reached = {link.node for link in self.reach(ways_in)}
        return ways_in + [node for node in roots if node not in reached]

    def reach(self, nodes: Iterable[Node]) -> Iterator[Link]:
        """The nodes themselves, and all that they forward to on any route."""
        waiting = [self.start(node) for node in nodes][::-1]
        seen = set()
        while waiting:
            link = waiting.pop()
            key = (link.node, link.context.stage, link.context.home)
            if key not in seen:
                seen.add(key)
                yield link
                waiting.extend(self.links(link, link.node.upstreams, every=True))

    def links(self, sender: Link, targets: Iterable[Target], *, every: bool = False) -> list[Link]:
        """Where the targets lead. Of a container's processes, only the outermost unless `every` is asked for."""
        targets = dict.fromkeys(targets)
        context = sender.context
        direct = [target for target in targets if isinstance(target, Node)]
        hosted = [
            node for each in targets if isinstance(each, DeclaredIn) for node in self._declared.get(each.path, ())
        ]
        if sender.node.kind == "container":
            # A sidecar's neighbours include the other containers of its pod.
            pod = context.neighbours if sender.node in context.neighbours else ()
            context = Context(context.stage, sender.node.place.path, (*direct, *hosted, *pod))
        elif direct and all(node.kind == "container" for node in direct):
            context = context._replace(neighbours=tuple(direct))
        inside = [*direct, *(node for node in hosted if self._fits(node, context))]
        if not every and sender.node.kind == "container":
            called = sender.address and sender.address._replace(host="")
            inside = [node for node in inside if called and _hears(node, called)] or _outermost(inside)
        found: dict[Node, tuple[bool, Address | None]] = dict.fromkeys(inside, (False, None))
        for address in (target for target in targets if isinstance(target, Address)):
            for node, assumed in self._listening(address, sender):
                found.setdefault(node, (assumed, address))
        return [
            Link(node, context._replace(stage=self._stage_after(context.stage, node)), *how)
            for node, how in found.items()
            if node is not sender.node
        ]

    def _stage_after(self, stage: str, node: Node) -> str:
        own = self.stage(node)
        return own if own and takes_real_payments(stage) and (node.stage or not stage) else stage

    def _fits(self, node: Node, context: Context) -> bool:
        return not context.stage or self.stage(node) in ("", context.stage) or node.place.path == context.home

    def _listening(self, address: Address, sender: Link) -> list[tuple[Node, bool]]:
        neighbours = [node for node in sender.context.neighbours if node is not sender.node and _hears(node, address)]
        if neighbours:
            return [(node, False) for node in neighbours]
        key = (address, sender.node, sender.context.stage, sender.context.home)
        if key not in self._answers:
            self._answers[key] = self._best_listeners(address, sender)
        return self._answers[key]

    def _best_listeners(self, address: Address, sender: Link) -> list[tuple[Node, bool]]:
        for candidates, assumed in self._candidates(address):
            fitting = [node for node in candidates if node is not sender.node and self._fits(node, sender.context)]
            if fitting:
                nearest = self._nearest(fitting, sender)
                return [(node, assumed or self._is_unmounted(sender, address, node)) for node in nearest]
        return []

    def _is_unmounted(self, sender: Link, address: Address, listener: Node) -> bool:
        """A config that names a stack's service, while the stack's proxy runs another one, may be a leftover."""
        is_outside = address.host and not sender.context.home
        return bool(is_outside) and (listener.place.path, sender.node.kind) in self._hosted_kinds

    def _candidates(self, address: Address) -> Iterator[tuple[list[Node], bool]]:
        """The listeners that an address may mean, surest first."""

        def on(host: str, port: int | None) -> list[Node]:
            return [node for node, _ in self._listeners.get((host, port), ())]

        if address.socket:
            same_name = self._listeners.get(_index_key(address), ())
            yield [node for node, heard in same_name if heard.socket == address.socket], False
            yield [node for node, heard in same_name if not heard.socket.startswith("/")], False
            yield [node for node, _ in same_name], True
        elif address.host:
            named = self._listeners.get(_index_key(address), ())
            yield [node for node, heard in named if _same_port(heard, address)], False
            is_public = _PUBLIC_HOST.search(address.host)
            if not named and not is_public and address.port and address.port not in _WEB_PORTS:
                yield on("", address.port), True
        elif address.port:
            yield on("", address.port), False
            yield on("", None), True

    def _nearest(self, nodes: list[Node], sender: Link) -> list[Node]:
        context = sender.context

        if same_file := [node for node in nodes if node.place.path in (context.home, sender.node.place.path)]:
            return same_file

        def rank(node: Node) -> tuple[bool, int]:
            stage = self.stage(node)
            shared_folders = nearness(node.place.path, context.home or sender.node.place.path)[0]
            return stage == context.stage if context.stage else takes_real_payments(stage), shared_folders

        ranks = {node: rank(node) for node in nodes}
        best = max(ranks.values())
        return [node for node in nodes if ranks[node] == best]


def _index_key(address: Address) -> tuple[str, int | None]:
    if address.socket:
        return "/" + posixpath.basename(address.socket), None
    return address.host, None if address.host else address.port


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _same_port(heard: Address, address: Address) -> bool:
    return heard.port is None or address.port is None or heard.port == address.port


def _hears(node: Node, address: Address) -> bool:
    return not address.host and any(_index_key(heard) == _index_key(address) for heard in node.listens)


def _outermost(processes: list[Node]) -> list[Node]:
    """Without the app server that a proxy in the same container stands before."""
    senders = {
        _index_key(target): node
        for node in processes
        for target in node.upstreams
        if isinstance(target, Address) and not target.host
    }
    behind = {target for node in processes for target in node.upstreams if isinstance(target, Node)}
    behind.update(node for node in processes for heard in node.listens if senders.get(_index_key(heard), node) != node)
    return [node for node in processes if node not in behind] or processes
