"""Which chains `paylint chain` shows, and in what order."""

from collections.abc import Sequence
from typing import NamedTuple

from paylint.chain.hops import Request
from paylint.chain.linker import Chain, Linker
from paylint.chain.payments import Joiner, PaymentChain, patience
from paylint.chain.routes import PaymentRoute
from paylint.chain.stages import is_deployed, takes_real_payments
from paylint.sources.tree import SourceTree

Entry = Chain | PaymentChain


class Listing(NamedTuple):
    # Production first.
    shown: list[Entry]
    # Development, test and sample chains of a route that has a production one.
    left_out: list[Entry]


def chain_of(entry: Entry) -> Chain:
    return entry.chain if isinstance(entry, PaymentChain) else entry


def list_chains(
    sources: SourceTree,
    routes: Sequence[PaymentRoute],
    linker: Linker,
    path: str | None,
    host: str | None,
    *,
    all_stages: bool,
) -> Listing:
    """The chains of one path or, without one, of every payment route or, without any, of every way in."""
    entries: Sequence[Entry]
    if path:
        entries = Joiner(sources, routes, linker).of_request(Request(path, host))
    elif routes:
        entries = _with_slowest_calls(Joiner(sources, routes, linker), host)
    else:
        entries = linker.every_chain(host)
    live = {each.request.path for each in map(chain_of, entries) if each.hops and takes_real_payments(each.stage)}
    listing = Listing([], [])
    for entry in sorted(entries, key=lambda entry: not takes_real_payments(chain_of(entry).stage)):
        chain = chain_of(entry)
        is_wanted = all_stages or is_deployed(chain.stage) or chain.request.path not in live
        (listing.shown if is_wanted else listing.left_out).append(entry)
    return listing


def _with_slowest_calls(joiner: Joiner, host: str | None) -> list[PaymentChain]:
    """A route with several money calls is listed once, against the slowest."""
    slowest: dict[Chain, PaymentChain] = {}
    for payment in joiner.of_every_route(host):
        slowest[payment.chain] = max(slowest.get(payment.chain, payment), payment, key=patience)
    return list(slowest.values())
