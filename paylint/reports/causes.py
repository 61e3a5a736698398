"""One cause is one diagnostic: groups findings for a person to read, the costliest first."""

from collections.abc import Iterable
from typing import NamedTuple

from paylint.findings import Finding, Place

# Money sent twice or given away, then an outcome recorded wrongly. Other rules follow in order of code.
_COSTLIEST_FIRST = (
    *("PAY301", "PAY302", "PAY405", "PAY108", "PAY702", "PAY107", "PAY111", "PAY501"),
    *("PAY101", "PAY102", "PAY402", "PAY403", "PAY404", "PAY401"),
)
# The warnings about a money call that mending an error about the same call also mends.
_EXPLAINS = {
    "PAY101": ("PAY104", "PAY105", "PAY106", "PAY109", "PAY110", "PAY201"),
    "PAY102": ("PAY105", "PAY106", "PAY110", "PAY201"),
    "PAY103": ("PAY104", "PAY105", "PAY106"),
    "PAY107": ("PAY105", "PAY106", "PAY308"),
    "PAY108": ("PAY105", "PAY106"),
    "PAY111": ("PAY105",),
    "PAY301": ("PAY303", "PAY305", "PAY307"),
    "PAY302": ("PAY303", "PAY307"),
    "PAY405": ("PAY303", "PAY307", "PAY406"),
    "PAY702": ("PAY303", "PAY307"),
}


class Diagnostic(NamedTuple):
    lead: Finding
    # Other findings with the same cause.
    folded: list[Finding]


def group_by_cause(findings: Iterable[Finding]) -> list[Diagnostic]:
    """Every finding is in exactly one diagnostic."""
    diagnostics: list[Diagnostic] = []
    by_place: dict[tuple[str, int, int, str], Diagnostic] = {}
    by_explained: dict[tuple[Place | None, str], Diagnostic] = {}
    for finding in sorted(findings, key=_by_cost):
        # A family (`PAY1`) is one kind of cause: a missing key and a missing timeout at one call are two.
        spot = (finding.place.path, finding.place.line, finding.place.column, finding.rule[:4])
        diagnostic = by_place.get(spot)
        if diagnostic is None and finding.severity == "warning":
            diagnostic = by_explained.get((finding.call, finding.rule))
        if diagnostic is None:
            diagnostic = by_place[spot] = Diagnostic(finding, [])
            diagnostics.append(diagnostic)
        else:
            diagnostic.folded.append(finding)
        if finding.severity == "error" and finding.call:
            for rule in _EXPLAINS.get(finding.rule, ()):
                by_explained.setdefault((finding.call, rule), diagnostic)
    return diagnostics


def _by_cost(finding: Finding) -> tuple[bool, int, str, Place]:
    rank = _COSTLIEST_FIRST.index(finding.rule) if finding.rule in _COSTLIEST_FIRST else len(_COSTLIEST_FIRST)
    return finding.severity != "error", rank, finding.rule, finding.place
