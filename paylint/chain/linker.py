"""Follows a request from each way in, through the nodes, to the code that handles it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from paylint.chain.configs import Configs
from paylint.chain.hops import Address, App, Hop, Node, Passage, Request
from paylint.chain.network import Link, Network
from paylint.chain.stages import takes_real_payments

MAX_NODES_IN_CHAIN = 20
MAX_STEPS_PER_REQUEST = 5_000

_PROBE = "paylint-probe"


@dataclass(frozen=True)
class Chain:
    """The hops that one POST passes, from the outside inwards."""

    # As the customer sends it.
    request: Request
    hops: tuple[Hop, ...] = ()
    # As the code sees it, after rewrites.
    inner_path: str = ""
    stage: str = ""
    # The hops that are only presumed to lead to the end.
    assumed: frozenset[Hop] = frozenset()
    # The code at the end. Where the files do not show it, the last addresses that they do show.
    app: App | None = None
    loose_ends: tuple[Address, ...] = ()

    @property
    def shortest(self) -> Hop | None:
        bounded = (hop for hop in self.hops if hop.timeout.seconds is not None)
        return min(bounded, key=lambda hop: hop.timeout.seconds or 0.0, default=None)

    @property
    def complete(self) -> bool:
        return all(hop.timeout.is_known for hop in self.hops)


class Linker:
    def __init__(self, configs: Configs, nodes: Sequence[Node], declared: Sequence[Node], shared_folder: str) -> None:
        self._configs = configs
        self._network = Network(nodes, shared_folder)
        self._clients = [node for node in nodes if node.position == "outer"]
        self._declared = declared
        self._examples: dict[Node, list[Request]] = {}
        self._rewrites: dict[Node, list[tuple[str, str]]] = {}
        self.ways_in = self._network.ways_in()

    def chains(self, request: Request) -> list[Chain]:
        """Every chain that serves a request from outside."""
        inner = [chain for way_in in self.ways_in for chain in self.follow(way_in, request)]
        return self.with_outer_hops(inner or [Chain(request, inner_path=request.path)])

    def every_chain(self, host: str | None) -> list[Chain]:
        """A chain for each route of each way in."""
        inner = [chain for way_in in self.ways_in for chain in self.routes_of(way_in, host)]
        lone = [example for node in (*self._clients, *self._declared) for example in node.examples]
        from_outer = [chain for example in lone for chain in self.chains(Request(example.path, host or example.host))]
        return distinct([*self.with_outer_hops(inner), *from_outer])

    def routes_of(self, way_in: Node, host: str | None) -> Iterator[Chain]:
        for example in self._examples_behind(way_in):
            yield from self.follow(way_in, Request(example.path, host or example.host))

    def arriving_at(self, way_in: Node, inner: Request) -> Iterator[Chain]:
        """The chains on which the code sees this path, whatever prefix the customer sends it under."""
        paths = [inner.path]
        paths += [
            outer + inner.path.removeprefix(prefix)
            for outer, prefix in self._rewritten_prefixes(way_in)
            if inner.path.startswith(prefix)
        ]
        for path in dict.fromkeys(paths):
            chains = self.follow(way_in, Request(path, inner.host))
            yield from (chain for chain in chains if chain.inner_path.rstrip("/") == inner.path.rstrip("/"))

    def apps_behind(self, way_in: Node) -> list[App]:
        links = self._network.reach([way_in])
        return [target for link in links for target in link.node.upstreams if isinstance(target, App)]

    def has_loose_ends(self, way_in: Node) -> bool:
        """Whether some route may lead out of what the files show."""
        return any(
            not isinstance(target, App) and not self._network.links(link, [target], every=True)
            for link in self._network.reach([way_in])
            for target in link.node.upstreams or [Address()]
        )

    def follow(self, way_in: Node, request: Request) -> Iterator[Chain]:
        """The chains from one way in, without outer hops."""
        waiting: list[tuple[Link, Chain, tuple[Node, ...]]]
        waiting = [(self._network.start(way_in), Chain(request, inner_path=request.path), ())]
        for _ in range(MAX_STEPS_PER_REQUEST):
            if not waiting:
                return
            link, before, passed = waiting.pop(0)
            passed = (*passed, link.node)
            for passage in self._passages(link.node, Request(before.inner_path, before.request.host)):
                chain = _extended(before, link, passage)
                onward = [each for each in self._network.links(link, passage.targets) if each.node not in passed]
                if len(passed) >= MAX_NODES_IN_CHAIN:
                    self._refuse(way_in, f"a chain is longer than the limit of {MAX_NODES_IN_CHAIN} hops")
                    return
                apps = [target for target in passage.targets if isinstance(target, App)]
                waiting.extend((each, chain, passed) for each in onward)
                yield from (replace(chain, app=app, loose_ends=()) for app in apps if chain.hops)
                if chain.hops and not onward and not apps:
                    yield chain
        self._refuse(way_in, f"one request branches past the limit of {MAX_STEPS_PER_REQUEST:,} steps")

    def with_outer_hops(self, chains: Iterable[Chain]) -> list[Chain]:
        """Put the declared hops, all of them, and each client that makes the request before the chains."""
        whole = []
        for chain in chains:
            declared = [
                hop for node in self._declared for each in self._passages(node, chain.request) for hop in each.hops
            ]
            clients = [
                passage.hops
                for node in self._clients
                if takes_real_payments(self._network.stage(node))
                for passage in self._passages(node, chain.request)
            ]
            for client in clients or [()]:
                assumed = chain.assumed.union(client) if chain.assumed else chain.assumed
                whole.append(replace(chain, hops=(*client, *declared, *chain.hops), assumed=assumed))
        return distinct(chain for chain in whole if chain.hops)

    def _passages(self, node: Node, request: Request) -> list[Passage]:
        with self._configs.reading(node.place.path):
            return list(node.forward(request))
        return []

    def _refuse(self, way_in: Node, reason: str) -> None:
        self._configs.sources.skip(way_in.place.path, f"line {way_in.place.line}: {reason}")

    def _examples_behind(self, way_in: Node) -> list[Request]:
        if way_in not in self._examples:
            links = self._network.reach([way_in])
            self._examples[way_in] = list(dict.fromkeys(each for link in links for each in link.node.examples))
        return self._examples[way_in]

    def _rewritten_prefixes(self, way_in: Node) -> list[tuple[str, str]]:
        """Pairs of an outer prefix and the inner one that it becomes, found by sending a probe down each route."""
        if way_in not in self._rewrites:
            pairs = []
            for example in self._examples_behind(way_in):
                for path in (example.path, f"{example.path.rstrip('/')}/{_PROBE}"):
                    for chain in self.follow(way_in, Request(path, example.host)):
                        if chain.inner_path != path:
                            pairs.append((path.removesuffix(_PROBE), chain.inner_path.removesuffix(_PROBE)))
            self._rewrites[way_in] = list(dict.fromkeys(pairs))
        return self._rewrites[way_in]


def distinct(chains: Iterable[Chain]) -> list[Chain]:
    """One of each: the same hops under another port, host name or example path are the same chain."""
    found: dict[object, Chain] = {}
    for chain in chains:
        found.setdefault((chain.hops, chain.app, chain.stage), chain)
    return list(found.values())


def _extended(chain: Chain, link: Link, passage: Passage) -> Chain:
    addresses = tuple(target for target in passage.targets if isinstance(target, Address))
    return Chain(
        Request(chain.request.path, chain.request.host or passage.request.host),
        (*chain.hops, *passage.hops),
        passage.request.path,
        link.context.stage,
        frozenset(chain.hops) if link.assumed else chain.assumed,
        loose_ends=addresses or chain.loose_ends,
    )
