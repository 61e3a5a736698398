"""What paylint could not see, each with the settings that would resolve it."""

import json
from collections.abc import Iterable, Iterator, Sequence

from paylint.audit.calls import distinct
from paylint.audit.model import Chain, Gap, MoneyCall, Remark, Symptom
from paylint.audit.subject import Subject
from paylint.chain.stages import takes_real_payments
from paylint.checking.sorting import Examined
from paylint.faults.events import Send
from paylint.findings import Place
from paylint.program.scopes import Function, Site
from paylint.timing.timeouts import timeouts_of

_FAULTS = 'faults = { not_sent = "NotSentError", ambiguous = "NoReplyError", decline = "DeclinedError" }'


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _gap(title: str, cases: Iterable[Remark], advice: str, settings: str = "") -> Iterator[Gap]:
    if listed := distinct(cases):
        yield Gap(title, listed, advice, settings)


def _table(subject: Subject, name: str) -> str:
    return f"[[tool.paylint.{name}]]" if subject.service.settings.path.endswith("pyproject.toml") else f"[[{name}]]"


def _profile(subject: Subject, role: str, function: str, *lines: str) -> str:
    return "\n".join(
        [_table(subject, "profiles"), 'name = "our gateway"', f"calls.{role} = {_toml([function])}", *lines]
    )


def no_calls_gap(subject: Subject) -> Gap:
    return Gap(
        "Payments that go through code paylint does not know",
        [],
        "If this project does move money, name the function that sends it, and run the audit again.",
        _profile(subject, "charge", "Gateway.charge"),
    )


def code_gaps(subject: Subject, calls: Sequence[MoneyCall]) -> Iterator[Gap]:
    knowledge = subject.project.code.knowledge
    flows = [flow for flow in subject.money_flows if not _is_described(subject, flow.send.site)]
    requests = _unexplained_requests(subject)
    yield from _gap(
        "Requests in payment code whose purpose could not be told",
        (Remark(f"in {site.scope.qualname}()", subject.at(site)) for site in requests),
        "Name the function that gives each its purpose, as a `charge`, `refund`, `payout`, `lookup` or `harmless`.",
        _profile(subject, "charge", requests[0].scope.qualname) if requests else "",
    )
    unprofiled = [flow.send for flow in flows if flow.send.profile is knowledge.unknown_provider]
    yield from _gap(
        "Money calls through a client with no profile",
        (Remark(send.description, subject.at(send.site)) for send in unprofiled),
        "Their errors were assumed. Say which classes the client raises.",
        "".join(_profile(subject, send.operation, _last_names(send), _FAULTS) for send in unprofiled[:1]),
    )
    undecided = [
        (call, reaction)
        for call in calls
        for row in call.faults
        for reaction in row.reactions
        if reaction.result == "undecided"
    ]
    yield from _gap(
        "Outcomes that could not be decided",
        (Remark(reaction.text, reaction.at) for _, reaction in undecided),
        "Test the error's class or status instead, or describe the function that wraps the call.",
        "".join(_profile(subject, call.operation, call.function, _FAULTS) for call, _ in undecided[:1]),
    )
    untimed = [flow.send for flow in flows if timeouts_of(flow).read.kind == "unknown"]
    yield from _gap(
        "Timeouts whose value is not in the repository",
        (Remark(send.description, subject.at(send.site)) for send in untimed),
        "Pass the timeout at the call, as a number or as a setting with a default in the code.",
    )


def _last_names(send: Send) -> str:
    """A pattern for the call: its method, with the owner where the method alone would match too much."""
    names = send.description.replace("()", "").split(".")
    return ".".join(names[-2:] if len(names) > 2 else names[-1:])


def _is_described(subject: Subject, site: Site) -> bool:
    """A profile of the project's own stands for the whole function, so what is inside it no longer matters."""
    path = f"{site.scope.module.name}.{site.scope.qualname}"
    return any(profile.match(path) for profile in subject.project.code.knowledge.taught)


def _unexplained_requests(subject: Subject) -> list[Site]:
    """Sends in payment files that neither their own arguments nor any caller gave a purpose."""
    code = subject.project.code
    sends = [send for each in code.world.sends.values() for send in each]
    explained = {send.site for send in sends if send.role != "undecided"}
    sites = {send.site for send in sends if send.method == "POST"} - explained
    kinds = ("payment_records", "provider_names", "money_words")
    return sorted(
        (
            site
            for site in sites
            if isinstance(site.scope, Function)
            and not _is_described(subject, site)
            and subject.covers(site.scope.module.path)
            and code.vocabulary.first_of(kinds, f"{site.scope.module.path} {site.scope.qualname}")
        ),
        key=lambda site: site.order,
    )


def chain_gaps(subject: Subject, chains: Sequence[Chain]) -> Iterator[Gap]:
    live = [chain for chain in chains if takes_real_payments(chain.stage)]
    hop = _table(subject, "hops") + "\nname = {}\ntimeout = 60"
    yield from _gap(
        "Routes that no config in the repository serves",
        (Remark(route) for chain in live if not chain.hops for route in chain.routes),
        "Declare each proxy, load balancer and app server in front of them, from the outside inwards.",
        hop.format(_toml("load balancer")),
    )
    unknown = [each for chain in live for each in chain.hops if not each.is_known]
    yield from _gap(
        "Config values that are not known",
        (Remark(f"{each.name}: {each.setting}" if each.setting else each.name, each.at) for each in unknown),
        "Declare the value that production uses, and it is checked against each call.",
        "".join(hop.format(_toml(each.name)) for each in unknown[:1]),
    )


def reading_gaps(subject: Subject, examined: Examined) -> Iterator[Gap]:
    settings, examination = subject.service.settings, examined.examination
    own = [path.removeprefix(settings.folder) for path in examination.skipped if subject.service.governs(path)]
    yield from _gap(
        "Files that could not be read",
        (Remark(reason, subject.at(Place(path, 0))) for path, reason in examination.skipped.items()),
        "Mend them or, if they have nothing to do with payments, exclude them.",
        f"exclude = {_toml([*settings.exclude, *own])}" if own else "",
    )
    yield from _gap(
        "Code that was not followed to its end",
        map(Remark, examination.notices),
        "Name the function that makes the payment, so that less has to be followed.",
        _profile(subject, "charge", "Gateway.charge"),
    )
    yield from _gap(
        "Files that the settings exclude",
        (Remark(f"`{pattern}`", subject.at(Place(settings.path, 0))) for pattern in settings.exclude),
        "To have them read, empty the list.",
        "exclude = []",
    )


def held_back_gaps(
    suppressed: Sequence[tuple[Symptom, str]], baselined: Sequence[Symptom], turned_off: Sequence[Symptom]
) -> Iterator[Gap]:
    def listed(finding: Symptom, more: str = "") -> Remark:
        return Remark(f"{finding.rule}: {finding.message}{more}", finding.at)

    yield from _gap(
        "Suppressed findings",
        (listed(finding, f". Reason given: {reason}") for finding, reason in suppressed),
        "To have one reported, remove its `# paylint: ignore[...]` comment or its entry in `per-path-ignores`.",
    )
    yield from _gap(
        "Findings in the baseline",
        map(listed, baselined),
        "They are known, not fixed. To have them reported, pass `--no-baseline` or unset `baseline`.",
    )
    yield from _gap(
        "Findings of rules that the settings turn off",
        map(listed, turned_off),
        "To have them reported, take their rules out of `ignore` and select them.",
        f"extend-select = {_toml(sorted({finding.rule for finding in turned_off}))}",
    )
