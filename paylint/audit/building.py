"""Runs the analysis once and gathers its results into an audit."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from paylint import __version__
from paylint.audit.calls import describe_call
from paylint.audit.chains import chain_evidence, describe_chains
from paylint.audit.checklist import Observed, rules_in_checklist, weigh
from paylint.audit.evidence import code_evidence
from paylint.audit.gaps import chain_gaps, code_gaps, held_back_gaps, no_calls_gap, reading_gaps
from paylint.audit.model import Audit, Chain, Gap, MoneyCall, Symptom
from paylint.audit.problems import ranked_problems, reach_verdict, symptom
from paylint.audit.quoting import Quoter, without_secrets
from paylint.audit.searches import searched_evidence
from paylint.audit.subject import Subject
from paylint.catalogue import default_codes
from paylint.checking.examining import examine
from paylint.checking.running import Selection
from paylint.checking.sorting import Examined, Item, Sorting
from paylint.checking.suppressions import places_of
from paylint.findings import Finding
from paylint.loading import load_services
from paylint.reports.report import Report
from paylint.sources.discovery import is_python


def build_audit(
    path: Path, progress: Callable[[int, int], None], *, with_source: bool = True, with_baseline: bool = True
) -> tuple[Audit, Report]:
    """The audit, and what `check` would report, which decides the exit status."""
    quoter = Quoter()
    subjects = {
        each: Subject(each, replace(each.project(), progress=progress), quoter) for each in load_services([path])
    }
    examinations = {subject: _examine(subject) for subject in subjects.values()}
    sorting = Sorting([examined for examined, _ in examinations.values()])
    if with_baseline:
        sorting.apply_baselines_in_settings()
    report = Report.of(sorting)

    calls: list[MoneyCall] = []
    chains: list[Chain] = []
    gaps: list[Gap] = []
    observed: list[Observed] = []
    turned_off: list[Symptom] = []
    for subject, (examined, findings) in examinations.items():
        own_calls = [describe_call(subject, call, flows) for call, flows in subject.money_calls.items()]
        own_chains = describe_chains(subject)
        calls += own_calls
        chains += own_chains
        gaps += [*code_gaps(subject, own_calls), *chain_gaps(subject, own_chains), *reading_gaps(subject, examined)]
        symptoms = [symptom(subject, finding) for finding in findings]
        turned_off += [each for each in symptoms if each.rule in default_codes() - examined.codes]
        if own_calls or subject.webhooks or symptoms:
            evidence = chain(code_evidence(subject), chain_evidence(own_chains), searched_evidence(subject))
            observed.append(Observed(subject.service.settings.folder or "the top folder", evidence, symptoms))

    def told(item: Item) -> Symptom:
        return symptom(subjects[item.service], item.finding)

    suppressed = [(told(item), reason) for item, reason in sorting.suppressed if item.was_asked_for]
    baselined = [told(item) for item in sorting.known if item.was_asked_for]
    gaps += held_back_gaps(suppressed, baselined, turned_off)
    if not calls:
        gaps.insert(0, no_calls_gap(next(iter(subjects.values()))))
    shown = [item for item in sorting.shown if item.was_asked_for]
    problems = ranked_problems(
        {subject: [item.finding for item in shown if item.service is service] for service, subject in subjects.items()}
    )
    unread = sum(map(is_python, report.skipped))
    held_back = len(suppressed) + len(baselined) + len(turned_off)
    audit: Audit = without_secrets(
        Audit(
            version=__version__,
            project=path.resolve().name,
            python_files=report.python_file_count,
            verdict=reach_verdict(problems, calls, report.python_file_count, unread, held_back),
            problems=problems,
            money_calls=calls,
            chains=chains,
            checklist=weigh(observed, [finding for finding, _ in suppressed]),
            unseen=gaps,
            source={},
        )
    )
    return replace(audit, source=quoter.source_for(audit)) if with_source else audit, report


def _examine(subject: Subject) -> tuple[Examined, list[Finding]]:
    """The examination under the service's settings, and its findings with those of the rules that they turn off."""
    codes = Selection().codes(subject.service.settings)
    examination = examine(subject.project, codes | default_codes() | rules_in_checklist())
    selected = examination._replace(findings=[each for each in examination.findings if each.rule in codes])
    own = [each for each in examination.findings if subject.covers(*(place.path for place in places_of(each)))]
    return Examined(subject.service, codes, selected), own
