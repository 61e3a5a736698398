"""PAY701: a hop on the way to a money call gives up before the call does."""

from collections import defaultdict
from collections.abc import Iterator

from paylint.chain.advice import consistent_seconds, duration, remedy, routes_in_words
from paylint.chain.hops import Hop
from paylint.chain.payments import PaymentChain, patience
from paylint.findings import Finding, Step
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    by_setting: dict[object, list[tuple[Hop, PaymentChain]]] = defaultdict(list)
    for payment in project.live_payment_chains:
        for hop in payment.outlived:
            by_setting[hop.kind, hop.timeout.place, hop.timeout.seconds].append((hop, payment))
    for cases in by_setting.values():
        hop, payment = max(cases, key=lambda case: (_is_certain(*case), patience(case[1])))
        yield _finding(hop, payment, routes_in_words(payment.route, [each.route for _, each in cases]))


def _is_certain(hop: Hop, payment: PaymentChain) -> bool:
    """The files show the link, and the two do not end at the same moment."""
    return hop not in payment.chain.assumed and hop.timeout.seconds != payment.route.budget.seconds


def _finding(hop: Hop, payment: PaymentChain, routes: str) -> Finding:
    timeout, route = hop.timeout, payment.route
    budget = route.budget.seconds or 0.0
    limit = duration(timeout.seconds or 0.0)
    if timeout.limit == "default" and timeout.seconds != timeout.ceiling:
        limit += " by default"
    action = "kills the request" if hop.kills else "gives up"
    link = "is assumed to serve" if hop in payment.chain.assumed else "serves"
    return Finding(
        rule="PAY701",
        message=f"{hop.kind} {action} after {limit}, but the money call behind {routes} may wait {duration(budget)}",
        help=remedy(hop, consistent_seconds(payment.chain.hops, hop, budget), budget),
        place=timeout.place,
        trace=(
            Step(timeout.place, "; ".join(filter(None, (f"{hop.kind} ({hop.name}) {link} this route", timeout.note)))),
            *route.trace,
            Step(route.budget.place, f"{route.description} may wait {duration(budget)}: {route.budget.working}"),
        ),
        severity=None if _is_certain(hop, payment) else "warning",
        symbol=f"{hop.kind} {timeout.setting}".strip(),
    )
