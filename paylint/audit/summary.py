"""The audit in a terminal."""

from collections.abc import Iterator
from itertools import groupby

from paylint.audit.model import Audit, Rating, Status
from paylint.reports.screen import Screen

_COLOURS: dict[Rating | Status, str | None] = {
    "unsafe": "red",
    "not met": "red",
    "safe": "green",
    "met": "green",
    "unknown": "yellow",
    "not visible": "yellow",
    "neutral": None,
}
# How the money calls are listed: by the worst that an ambiguous fault leads to.
CALL_RATINGS: dict[Rating, str] = {"unsafe": "unsafe", "unknown": "undecided", "neutral": "no outcome", "safe": "safe"}


def render_summary(audit: Audit, screen: Screen) -> str:
    verdict = audit.verdict
    lines = [screen.paint("Can this integration charge someone twice?", bold=True)]
    lines += screen.labelled(" ", verdict.answer, 2)
    lines[1:] = [screen.paint(line, fg=_COLOURS[verdict.rating], bold=True) for line in lines[1:]]
    for sentence in verdict.sentences:
        lines += screen.labelled(" ", sentence, 2)
    for title, rows in _sections(audit, screen):
        if rows:
            lines += ["", screen.paint(title, bold=True), *rows]
    return "\n".join(lines) + "\n"


def _sections(audit: Audit, screen: Screen) -> Iterator[tuple[str, list[str]]]:
    def row(label: str, text: str, colour: str | None = None, width: int = 11) -> list[str]:
        return list(screen.labelled(f"  {label:<{width}}", text, width + 3, fg=colour))

    for consequence, problems in groupby(audit.problems, lambda problem: problem.consequence):
        rows = []
        for problem in problems:
            lead = problem.lead
            colour = "red" if lead.severity == "error" else "yellow"
            rows += row(f"{problem.number}.", f"{lead.severity}[{lead.rule}] {lead.message}", colour, 3)
            rows += row("", f"at {lead.at}", width=3)
            rows += [line for fix in problem.fixes[:1] for line in row("", f"fix: {fix}", width=3)]
        yield consequence, rows
    calls = [
        row(CALL_RATINGS[call.rating], f"{call.operation}: {call.request} at {call.at}", _COLOURS[call.rating])
        for call in audit.money_calls
    ]
    yield "Money calls, when the reply is lost", _joined(calls)
    chains = [
        row(_routes(chain.routes), chain.summary, _COLOURS[chain.rating], 3) for chain in audit.chains if chain.hops
    ]
    yield "Chains", _joined(chains)
    tally = ", ".join(f"{audit.count(status)} {status}" for status in ("met", "not met", "not visible"))
    checks = [row(check.status, check.title, _COLOURS[check.status]) for check in audit.checklist]
    yield f"Checklist: {tally}", _joined(checks)
    gaps = [row("-", f"{gap.title}: {len(gap.cases)}" if gap.cases else gap.advice, width=1) for gap in audit.unseen]
    yield "What paylint could not see", _joined(gaps)


def _routes(routes: list[str]) -> str:
    return f"{routes[0]}{f' and {len(routes) - 1} more' if routes[1:] else ''}:"


def _joined(rows: list[list[str]]) -> list[str]:
    return [line for row in rows for line in row]
