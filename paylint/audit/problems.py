"""Ranks root causes by what they cost, and answers the audit's question from them."""

from collections.abc import Sequence
from dataclasses import replace

from paylint.audit.model import MoneyCall, Problem, Rating, Remark, Symptom, Verdict
from paylint.audit.subject import Subject
from paylint.catalogue import all_rules
from paylint.findings import Finding
from paylint.reports.causes import group_by_cause
from paylint.reports.text import counted

TWICE = "Pays twice"
UNPAID = "Gives money or goods away"
SHOWN_FAILED = "Charged but shown as failed"
STUCK = "Stuck for ever"
# The costliest first. The last takes every rule that is not listed.
_RULES = {
    TWICE: "PAY108 PAY110 PAY301 PAY302 PAY303 PAY305 PAY306 PAY307 PAY405 PAY406 PAY702 PAY703",
    UNPAID: "PAY107 PAY111 PAY304 PAY501 PAY502",
    SHOWN_FAILED: "PAY101 PAY102 PAY103 PAY106 PAY109 PAY201 PAY401 PAY402 PAY403 PAY404 PAY407 PAY503 PAY602 PAY701",
    STUCK: "",
}
_HARMS = {
    TWICE: "make one payment twice",
    UNPAID: "give money or goods away",
    SHOWN_FAILED: "show a payment that went through as failed",
    STUCK: "leave a payment unsettled for ever",
}


def symptom(subject: Subject, finding: Finding) -> Symptom:
    name = all_rules()[finding.rule].name
    return Symptom(finding.rule, name, finding.severity or "warning", finding.message, subject.at(finding.place))


def ranked_problems(shown: dict[Subject, list[Finding]]) -> list[Problem]:
    problems = []
    for subject, findings in shown.items():
        for lead, folded in group_by_cause(findings):
            problems.append(
                Problem(
                    number=0,
                    consequence=next((name for name, rules in _RULES.items() if lead.rule in rules), STUCK),
                    lead=symptom(subject, lead),
                    also=[symptom(subject, each) for each in folded],
                    trace=[Remark(step.message, subject.at(step.place)) for step in lead.trace],
                    fixes=list(dict.fromkeys(each.help for each in (lead, *folded) if each.help)),
                )
            )
    problems.sort(key=lambda problem: (list(_RULES).index(problem.consequence), problem.lead.severity != "error"))
    return [replace(problem, number=number) for number, problem in enumerate(problems, 1)]


def reach_verdict(
    problems: Sequence[Problem], calls: Sequence[MoneyCall], files: int, unread: int, held_back: int
) -> Verdict:
    """`unread` counts the Python files that could not be read, and `held_back` the findings that are not shown."""
    errors = [problem for problem in problems if problem.lead.severity == "error"]
    undecided = sum(call.rating == "unknown" for call in calls)
    rating, answer = _answer(problems, errors, calls, is_partial=bool(unread or held_back or undecided))
    if calls:
        examined = f"paylint followed {counted(len(calls), 'money call')} in {counted(files, 'Python file')}"
        found = counted(len(problems), "root cause") if problems else "nothing to report"
        sentences = [f"{examined} through timeouts, resets and server errors, and found {found}."]
    else:
        sentences = [f"paylint searched {counted(files, 'Python file')} and recognised no charge, refund or payout."]
    counts = {name: sum(problem.consequence == name for problem in problems) for name in _RULES}
    if harms := [f"{count} can {_HARMS[name]}" for name, count in counts.items() if count]:
        sentences.append(f"Of the causes, {'; '.join(harms)}." if len(problems) > 1 else f"It {harms[0][2:]}.")
    for first in (errors or problems)[:1]:
        sentences.append(f"Start with finding {first.number}, at {first.lead.at}: {first.lead.message}.")
    limits = [
        unread and f"{counted(unread, 'Python file')} that could not be read",
        undecided and f"{counted(undecided, 'money call')} whose handling could not be decided",
        held_back and f"{counted(held_back, 'finding')} held back by suppressions, a baseline or the settings",
    ]
    if any(limits):
        sentences.append(f"This leaves out {' and '.join(each for each in limits if each)}.")
    return Verdict(rating, answer, sentences)


def _answer(
    problems: Sequence[Problem], errors: Sequence[Problem], calls: Sequence[MoneyCall], is_partial: bool
) -> tuple[Rating, str]:
    certain = {problem.consequence for problem in errors}
    if TWICE in certain:
        return "unsafe", "Yes. It can make one payment twice."
    if SHOWN_FAILED in certain:
        return "unsafe", "Yes, if they pay again. A payment that went through can be shown as failed."
    if errors:
        return "unsafe", f"No double charge was traced, but it can {_HARMS[errors[0].consequence]}."
    ratings = {call.rating for call in calls}
    if problems or ("unsafe" in ratings and not is_partial):
        return "unknown", "Possibly. No double charge was traced, but safeguards against one are missing."
    if is_partial:
        return "unknown", "Not known. Part of the picture is missing."
    if not calls:
        return "neutral", "No money calls were found."
    if "neutral" in ratings:
        return "neutral", "No way was found, but a lost reply is not always recorded. Much rests on the callers."
    return "safe", "paylint found no way for it to do so."
