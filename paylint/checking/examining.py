"""All that one analysis of a project yields. It is plain data, so that it can be stored."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from paylint.checking.running import run_rules
from paylint.checking.suppressions import Suppression, has_mark, places_of, read_suppressions
from paylint.findings import Finding, Step
from paylint.masking import mask_secrets

if TYPE_CHECKING:
    from paylint.project import Project


class Examination(NamedTuple):
    # Suppressed ones included.
    findings: list[Finding]
    suppressions: list[Suppression]
    faulty_comments: list[Step]
    skipped: dict[str, str]
    notices: list[str]
    money_call_count: int


def examine(project: "Project", codes: Collection[str]) -> Examination:
    findings = [_masked(finding) for finding in run_rules(project, codes)]
    money_call_count = project.money_call_count
    sources = project.sources
    examined = {*sources.python_files, *sources.paths_read}
    examined.update(place.path for finding in findings for place in places_of(finding))
    comments = [read_suppressions(sources, path) for path in sorted(examined) if has_mark(sources, path)]
    return Examination(
        findings=findings,
        suppressions=[suppression for suppressions, _ in comments for suppression in suppressions],
        faulty_comments=[fault for _, faults in comments for fault in faults],
        notices=[mask_secrets(notice) for notice in project.notices],
        skipped={path: mask_secrets(reason) for path, reason in sorted(sources.skipped.items())},
        money_call_count=money_call_count,
    )


def why_unparsable(content: bytes) -> str | None:
    from paylint.program.parsing import Unparsable, parse

    try:
        parse(content)
    except Unparsable as error:
        return mask_secrets(str(error))
    return None


def _masked(finding: Finding) -> Finding:
    """Messages quote URLs and expressions from the code."""
    return replace(
        finding,
        message=mask_secrets(finding.message),
        help=mask_secrets(finding.help),
        trace=tuple(Step(step.place, mask_secrets(step.message)) for step in finding.trace),
    )
