"""Joins chains to the routes that reach money calls. The rules, the ladder and the audit report all read this."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from paylint.chain.guesses import likeliest
from paylint.chain.hops import Hop, Node, Request
from paylint.chain.linker import Chain, Linker, distinct
from paylint.chain.ownership import Ownership
from paylint.chain.routes import PaymentRoute
from paylint.chain.stages import takes_real_payments
from paylint.sources.tree import SourceTree

_PARAMETER = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True)
class PaymentChain:
    """One way from a customer to one money call. The chain has no hops where no config serves the route."""

    route: PaymentRoute
    chain: Chain

    @property
    def outlived(self) -> list[Hop]:
        """The hops that give up no later than the call does. A hop's timer starts first, so it loses a tie."""
        budget = self.route.budget.seconds
        hops = self.chain.hops
        return [hop for hop in hops if budget and hop.timeout.seconds is not None and hop.timeout.seconds <= budget]


class Joiner:
    def __init__(self, sources: SourceTree, routes: Sequence[PaymentRoute], linker: Linker) -> None:
        self._routes = routes
        self._linker = linker
        self._apps = {way_in: linker.apps_behind(way_in) for way_in in linker.ways_in}
        self._loose = {way_in for way_in in linker.ways_in if linker.has_loose_ends(way_in)}
        self._ownership = Ownership(sources, (app for apps in self._apps.values() for app in apps))

    def of_every_route(self, host: str | None = None) -> Iterator[PaymentChain]:
        by_view: dict[tuple[str | None, str], list[PaymentRoute]] = defaultdict(list)
        for route in self._routes:
            by_view[route.path, route.view.path].append(route)
        for (path, view), routes in by_view.items():
            request = Request(_PARAMETER.sub("1", path or ""), host)
            inner = self._on_any_path(view, host) if path is None else self._on_path(view, request)
            unserved = [Chain(request, inner_path=request.path)]
            is_served = any(takes_real_payments(chain.stage) for chain in inner)
            chains = self._linker.with_outer_hops(inner if is_served else [*inner, *unserved]) or unserved
            yield from (_joined(route, chain) for route in routes for chain in chains)

    def of_request(self, request: Request) -> list[Chain | PaymentChain]:
        """Every chain that serves the request, with the slowest money call that it reaches."""
        chains = self._linker.chains(request)
        joined: list[Chain | PaymentChain] = []
        for chain in chains or [Chain(request, inner_path=request.path)]:
            reached = [
                _joined(route, linked)
                for route in self._routes
                if route.path is not None and _is_instance(chain.inner_path, route.path)
                for linked in (self._leading_to(route.view.path, chains) if chain.hops else [chain])
                if linked.hops == chain.hops and linked.app == chain.app
            ]
            if reached or chain.hops:
                joined.append(max(reached, key=patience, default=chain))
        return joined

    def _on_path(self, view: str, request: Request) -> list[Chain]:
        ways_in = (each for each in self._apps if each in self._loose or self._may_serve(each, view))
        return self._leading_to(view, [chain for each in ways_in for chain in self._linker.arriving_at(each, request)])

    def _may_serve(self, way_in: Node, view: str) -> bool:
        return any(self._ownership.serves(app, view) for app in self._apps[way_in])

    def _on_any_path(self, view: str, host: str | None) -> list[Chain]:
        """For a view whose URL is not known: the hops that every route to its code passes."""
        found = []
        for way_in in self._linker.ways_in:
            if not self._may_serve(way_in, view):
                continue
            chains = self._traced_to(view, list(self._linker.routes_of(way_in, host)))
            common = {hop for chain in chains[:1] for hop in chain.hops}.intersection(*(each.hops for each in chains))
            for chain in chains:
                hops = tuple(hop for hop in chain.hops if hop in common or hop.kills)
                found.append(replace(chain, request=Request("/", host), hops=hops))
        return distinct(chain for chain in found if chain.hops)

    def _leading_to(self, view: str, chains: Sequence[Chain]) -> list[Chain]:
        traced = self._traced_to(view, chains)
        loose: dict[str, list[Chain]] = defaultdict(list)
        for chain in chains:
            if chain.app is None:
                loose[chain.stage].append(chain)
        known = [chain for chain in traced if takes_real_payments(chain.stage)]
        guessed = [chain for rivals in loose.values() for chain in likeliest(rivals, view, known)]
        return distinct([*traced, *map(_all_assumed, guessed)])

    def _traced_to(self, view: str, chains: Sequence[Chain]) -> list[Chain]:
        certainties = [(chain, self._ownership.serves(chain.app, view)) for chain in chains if chain.app]
        return [chain if certainty == "shown" else _all_assumed(chain) for chain, certainty in certainties if certainty]


def patience(payment: PaymentChain) -> float:
    """Orders calls by how long they may wait."""
    budget = payment.route.budget
    return float("inf") if budget.limit == "none" else budget.seconds or 0.0


def _joined(route: PaymentRoute, chain: Chain) -> PaymentChain:
    if not route.blocks_event_loop:
        return PaymentChain(route, chain)
    blocked = {hop: replace(hop, timeout=hop.when_blocked, kills=True) for hop in chain.hops if hop.when_blocked}
    hops = tuple(blocked.get(hop, hop) for hop in chain.hops)
    assumed = frozenset(blocked.get(hop, hop) for hop in chain.assumed)
    return PaymentChain(route, replace(chain, hops=hops, assumed=assumed))


def _all_assumed(chain: Chain) -> Chain:
    return replace(chain, assumed=frozenset(chain.hops))


def _is_instance(path: str, template: str) -> bool:
    segments, patterns = path.strip("/").split("/"), template.strip("/").split("/")
    return len(segments) == len(patterns) and all(
        segment == pattern or _PARAMETER.search(pattern) for segment, pattern in zip(segments, patterns, strict=True)
    )
