"""Draws a chain as a ladder: a bar for each hop against the money call's budget."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import click

from paylint.chain.advice import consistent_seconds, duration, remedy
from paylint.chain.hops import HOLE, Hop
from paylint.chain.linker import Chain
from paylint.chain.listing import Entry, chain_of
from paylint.chain.payments import PaymentChain
from paylint.findings import Place
from paylint.reports.escaping import printable

BAR_WIDTH = 24


class _Rung(NamedTuple):
    label: str
    seconds: float | None
    limit: str
    colour: str | None
    flags: list[str]
    details: list[str]


def draw_ladder(entry: Entry, show: Callable[[str], str], width: int, alike: Sequence[str] = ()) -> str:
    """The ladder with colour codes. `show` turns a project's path into the one to print.

    `alike` are the paths of other routes with the same hops and money call.
    """

    def at(place: Place) -> str:
        return f"{show(place.path)}:{place.line}"

    chain = chain_of(entry)
    payment = entry if isinstance(entry, PaymentChain) else None
    rungs = [_hop_rung(hop, chain, payment, at) for hop in chain.hops]
    if payment:
        rungs.append(_call_rung(payment, at))
    lines = [click.style(printable(_title(chain, payment)), bold=True)]
    if alike:
        lines += [click.style(line, dim=True) for line in _wrap(f"also {', '.join(alike)}", width)]
    lines += ["", *_draw_rungs(rungs, width), ""]
    for label, colour, text in _verdicts(chain, payment, at):
        first, *rest = _wrap(text, width - len(label) - 2)
        lines += [f"  {click.style(label, fg=colour, bold=True)}{first}", *(" " * (len(label) + 2) + x for x in rest)]
    return "\n".join(lines).replace(HOLE, "…")


def _title(chain: Chain, payment: PaymentChain | None) -> str:
    title = f"POST {chain.request.host or ''}{chain.request.path}"
    if payment and payment.route.path is None:
        title = "POST to a view whose URL the files do not show"
    elif chain.inner_path != chain.request.path:
        title += f" → {payment.route.path if payment else chain.inner_path}"
    elif payment:
        title = f"POST {chain.request.host or ''}{payment.route.path}"
    return f"{title}  ({chain.stage})" if chain.stage else title


def _hop_rung(hop: Hop, chain: Chain, payment: PaymentChain | None, at: Callable[[Place], str]) -> _Rung:
    timeout = hop.timeout
    is_outlived = payment is not None and hop in payment.outlived
    has_budget = payment is not None and payment.route.budget.seconds is not None
    is_first = hop is chain.shortest and (is_outlived or not has_budget)
    flags = ["◀ gives up first"] if is_first else ["◀ too short"] if is_outlived else []
    details = [" · ".join(filter(None, (at(timeout.place), hop.name, timeout.setting))), timeout.note]
    if hop.resend:
        flags.append("↻ re-sends")
        details.append(f"{at(hop.resend.place)} · sends the POST again {hop.resend.when}")
    if hop in chain.assumed:
        details.append("assumed to lead on; the files do not show it")
    colour = "red" if is_outlived else "yellow" if is_first or not timeout.is_known else None
    colour = colour or ("green" if has_budget else None)
    return _Rung(hop.kind, timeout.seconds, timeout.limit, colour, flags, details)


def _call_rung(payment: PaymentChain, at: Callable[[Place], str]) -> _Rung:
    route, budget = payment.route, payment.route.budget
    is_first = budget.seconds is not None and payment.chain.hops and payment.chain.complete and not payment.outlived
    details = [f"{at(route.call)} · {route.description}", budget.working]
    return _Rung("money call", budget.seconds, budget.limit, "cyan", ["◀ gives up first"] if is_first else [], details)


def _draw_rungs(rungs: list[_Rung], width: int) -> Iterator[str]:
    label_width = max(len(printable(rung.label)) for rung in rungs)
    longest = max((rung.seconds or 0 for rung in rungs), default=0) or 1
    for rung in rungs:
        if rung.seconds is not None:
            bar = "█" * max(1, round(BAR_WIDTH * rung.seconds / longest))
            value = duration(rung.seconds) + (" default" if rung.limit == "default" else "")
        elif rung.limit == "none":
            bar, value = "─" * (BAR_WIDTH - 1) + "▶", "no limit"
        else:
            bar, value = "? " * (BAR_WIDTH // 2), "unknown"
        colour = "yellow" if rung.limit == "unknown" else rung.colour
        flags = click.style("  ".join(rung.flags), fg="red" if "↻ re-sends" in rung.flags else colour, bold=True)
        row = f"  {printable(rung.label):<{label_width}}  {click.style(bar.ljust(BAR_WIDTH), fg=colour)}  "
        yield row + (f"{value:<14} {flags}" if rung.flags else value)
        for detail in filter(None, rung.details):
            for line in _wrap(detail, width - label_width - 4):
                yield " " * (label_width + 4) + click.style(line, dim=True)


def _verdicts(chain: Chain, payment: PaymentChain | None, at: Callable[[Place], str]) -> Iterator[tuple[str, str, str]]:
    shortest = chain.shortest
    budget = payment.route.budget.seconds if payment else None
    first = f"{shortest.kind} gives up first, after {duration(shortest.timeout.seconds or 0)}" if shortest else ""
    if not chain.hops:
        yield "note: ", "yellow", "no config in the project serves this route; declare outside hops in the settings"
    elif payment and budget and payment.outlived:
        yield "problem: ", "red", f"{first}, while the money call may wait {duration(budget)}"
        for hop in payment.outlived:
            wanted = consistent_seconds(chain.hops, hop, budget)
            yield "fix: ", "cyan", f"{remedy(hop, wanted, budget)} ({at(hop.timeout.place)})"
    elif payment and payment.route.budget.limit == "none":
        yield "problem: ", "red", "; ".join(filter(None, (first, "the money call has no timeout")))
    elif budget and chain.complete:
        yield "ok: ", "green", f"the money call gives up first, after {duration(budget)}, and every hop outlasts it"
    elif shortest or chain.complete:
        yield "", "yellow", first + ("" if chain.complete else ", of the known hops") if first else "no hop has a limit"
    if not chain.complete:
        unknown = ", ".join(hop.kind for hop in chain.hops if not hop.timeout.is_known)
        yield "note: ", "yellow", f"the limit of {unknown} is unknown and may be shorter"
    for hop in chain.hops:
        if hop.resend:
            yield "fix: ", "cyan", f"{hop.resend.fix} ({at(hop.resend.place)})"


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), max(width, 30), break_long_words=False, break_on_hyphens=False) or [""]
