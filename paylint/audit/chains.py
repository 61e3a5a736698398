"""The chains of the payment routes, and what they show about the checklist."""

from collections.abc import Iterator

from paylint.audit.model import Chain, Evidence, Rating, Rung
from paylint.audit.subject import Subject
from paylint.chain.advice import duration
from paylint.chain.payments import PaymentChain, patience
from paylint.chain.stages import takes_real_payments


def describe_chains(subject: Subject) -> list[Chain]:
    """A route is drawn against its slowest call, and routes whose drawings are the same share one."""
    slowest: dict[object, PaymentChain] = {}
    for payment in subject.chains:
        way = (payment.route.path, payment.route.view, payment.chain)
        slowest[way] = max(slowest.get(way, payment), payment, key=patience)
    drawn: dict[object, Chain] = {}
    for payment in slowest.values():
        chain = _chain(subject, payment)
        routes = drawn.setdefault((chain.stage, *chain.hops, chain.call), chain).routes
        name = payment.route.path or f"the view at {subject.at(payment.route.view)}"
        if name not in routes:
            routes.append(name)
    return sorted(drawn.values(), key=lambda chain: (not takes_real_payments(chain.stage), chain.rating != "unsafe"))


def _chain(subject: Subject, payment: PaymentChain) -> Chain:
    budget = payment.route.budget
    hops = [
        Rung(
            hop.kind,
            hop.timeout.limit,
            hop.timeout.seconds,
            "; ".join(filter(None, (hop.timeout.setting, hop.timeout.note))),
            subject.at(hop.timeout.place),
            gives_up_early=hop in payment.outlived or (budget.limit == "none" and hop.timeout.seconds is not None),
            resends_post=hop.resend is not None,
            assumed=hop in payment.chain.assumed,
            may_be_shorter=hop.timeout.may_be_shorter,
        )
        for hop in payment.chain.hops
    ]
    working = f"{payment.route.description}: {budget.working}"
    call = Rung("Money call", budget.limit, budget.seconds, working, subject.at(payment.route.call))
    return Chain([], payment.chain.stage, hops, call, *_judge(hops, call))


def _judge(hops: list[Rung], call: Rung) -> tuple[Rating, str]:
    wait = "for ever" if call.seconds is None else duration(call.seconds)
    resent = "".join(f" {hop.name} may send the POST again." for hop in hops if hop.resends_post)
    if early := [hop for hop in hops if hop.gives_up_early]:
        first = min(early, key=lambda hop: hop.seconds or 0)
        gives_up = f"{first.name} gives up after {wait_in_words(first)}"
        return "unsafe", f"{gives_up}, while the money call may wait {wait}.{resent}"
    if not hops:
        return "unknown", "No config in the repository serves this route, so its hops are not known."
    if unknown := [rung for rung in (*hops, call) if not rung.is_known]:
        name = "the money call" if unknown[0] is call else unknown[0].name
        return "unsafe" if resent else "unknown", f"How long {name} waits is not known.{resent}"
    if call.seconds is None:
        return "unsafe", f"Nothing limits the wait.{resent}"
    return "unsafe" if resent else "safe", f"Every hop outlasts the money call, which gives up after {wait}.{resent}"


def chain_evidence(chains: list[Chain]) -> Iterator[tuple[str, Evidence]]:
    for chain in (each for each in chains if takes_real_payments(each.stage)):
        if not chain.hops:
            for item in ("hops-outlast", "no-hop-resends"):
                yield item, Evidence(None, "a payment route is served by no config in the repository")
        for hop in chain.hops:
            yield "hops-outlast", _outlasts(hop, chain.call)
            if hop.resends_post:
                yield "no-hop-resends", Evidence(False, f"{hop.name} may send a POST again", hop.at)
            elif hop.assumed or not hop.is_known:
                yield "no-hop-resends", Evidence(None, f"the files do not show all that {hop.name} does here", hop.at)
            else:
                yield "no-hop-resends", Evidence(True, f"{hop.name} sends a POST once", hop.at)


def _outlasts(hop: Rung, call: Rung) -> Evidence:
    if hop.gives_up_early:
        return Evidence(False, f"{hop.name} gives up after {wait_in_words(hop)}, before the call does", hop.at)
    if hop.assumed:
        return Evidence(None, f"{hop.name} is only assumed to serve the route", hop.at)
    if not hop.is_known or call.seconds is None:
        return Evidence(None, f"{hop.name}: {wait_in_words(hop)}; the call: {wait_in_words(call)}", hop.at)
    return Evidence(True, f"{hop.name} ({wait_in_words(hop)}) outlasts the call ({wait_in_words(call)})", hop.at)


def wait_in_words(rung: Rung) -> str:
    if rung.seconds is None:
        return "no limit" if rung.limit == "none" else "not known"
    return duration(rung.seconds) + (" at most" if rung.may_be_shorter else "")
