"""PAY702: a hop sends a payment's POST again after it was delivered."""

from collections import defaultdict
from collections.abc import Iterator

from paylint.chain.advice import routes_in_words
from paylint.chain.hops import Hop, Resend
from paylint.chain.payments import PaymentChain
from paylint.findings import Finding, Place, Step
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    by_setting: dict[Place, list[tuple[Hop, Resend, PaymentChain]]] = defaultdict(list)
    for payment in project.live_payment_chains:
        for hop in payment.chain.hops:
            if hop.resend:
                by_setting[hop.resend.place].append((hop, hop.resend, payment))
    for cases in by_setting.values():
        hop, resend, payment = min(cases, key=lambda case: case[2].route.same_key_when_resent)
        route = payment.route
        routes = routes_in_words(route, [each.route for _, _, each in cases])
        if route.same_key_when_resent:
            risk = "only the idempotency key keeps the money from moving twice"
        else:
            risk = "the money can move twice"
        link = "is assumed to serve" if hop in payment.chain.assumed else "serves"
        yield Finding(
            rule="PAY702",
            message=f"{hop.kind} sends a POST to {routes} again {resend.when}, so {risk}",
            help=resend.fix,
            place=resend.place,
            trace=(
                Step(resend.place, f"{hop.kind} ({hop.name}) {link} this route"),
                *route.trace,
                Step(route.call, f"{route.description} runs once for each delivery"),
            ),
            severity="warning" if route.same_key_when_resent or hop in payment.chain.assumed else None,
            symbol=hop.kind,
        )
