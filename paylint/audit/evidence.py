"""What the engine's runs show about each item of the checklist. The rules' findings add what speaks against one."""

import ast
import math
import re
from collections.abc import Iterator

from paylint.analysis.advice import proves_not_sent
from paylint.analysis.consequences import messages
from paylint.analysis.deliveries import can_overwrite_success, is_deduplicated
from paylint.analysis.entries import is_entry_point, is_task, is_view
from paylint.analysis.records import is_durable, unrecorded
from paylint.analysis.repeats import is_resolver, remade_each_run, replays, selection
from paylint.analysis.resolvers import decided_by_answer
from paylint.analysis.tables import Cell, Flow, varying
from paylint.analysis.webhooks import Webhook
from paylint.audit.calls import NOT_TRIED, describe_key, limit_in_words, react, retriers, was_tried
from paylint.audit.model import Evidence
from paylint.audit.subject import Subject
from paylint.faults.events import Event, Kind
from paylint.faults.injection import AMBIGUOUS_FAULTS, Fault
from paylint.faults.keys import fields_of
from paylint.faults.values import SIGNATURE, Const, options
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function, Site, dotted
from paylint.timing.timeouts import timeouts_of

Found = Iterator[tuple[str, Evidence]]

_CONFIRMING = re.compile(
    r"(?i)confirming|being (?:confirmed|verified|processed|checked)|(?:is|still) (?:pending|processing)"
)
_CALLS_A_PERSON = re.compile(
    r"(?i)escalat|mail_(?:admins|managers)|pager_?duty|opsgenie|(?:create|open)_(?:ticket|incident)"
    r"|(?:notify|alert|page)_(?:ops|staff|finance|on_?call|admins?|team|support)|(?:manual|needs|for)_review"
)
_FRESHNESS = re.compile(r"(?i)tolerance|max_age|(?:time\(\)|now\b).*timestamp|timestamp.*(?:time\(\)|now\b)")
# The library checks that also refuse an old delivery unless told otherwise.
_CHECKS_AGE = ("construct_event", "parse_event_notification")
_RESTING_ON_RUNS = (
    *("timeout-not-failed", "connect-told-apart", "errors-unknown", "stored-first", "key-per-mutation"),
    *("retries-capped", "one-retrier", "told-confirming", "nothing-while-unknown"),
)


def code_evidence(subject: Subject) -> Found:
    for flow in subject.money_flows:
        yield from _timeouts(subject, flow)
        if was_tried(flow):
            for judge in (_outcomes, _told_apart, _keys, _retries, _customer):
                yield from judge(subject, flow)
        else:
            yield from ((item, Evidence(None, NOT_TRIED, subject.call_of(flow))) for item in _RESTING_ON_RUNS)
    yield from _states(subject)
    yield from _resolution(subject)
    for webhook in subject.webhooks:
        yield from (("webhooks", each) for each in _webhook(subject, webhook))


def _outcomes(subject: Subject, flow: Flow) -> Found:
    for cell in flow.cells(*AMBIGUOUS_FAULTS):
        reaction = react(subject, cell)
        stays_open = reaction.result == "open"
        # An error that leaves a plain function may still be mistaken by a caller that was not seen.
        ends_here = reaction.result == "raised" and is_entry_point(flow.entry)
        text = f"{cell.fault.value}: {reaction.text}"
        if cell.fault is Fault.READ_TIMEOUT:
            holds = False if reaction.result == "failed" else stays_open or ends_here or None
            yield "timeout-not-failed", Evidence(holds, text, reaction.at)
        else:
            holds = False if reaction.result in ("failed", "succeeded") else stays_open or None
            yield "errors-unknown", Evidence(holds, text, reaction.at)
        acts = cell.effects(Kind.UNDO, Kind.CREDIT, Kind.FULFIL, Kind.SEND)
        moves = [event for event in acts if event.send is None or event.send.role == "money"]
        if moves:
            evidence = Evidence(None, "money or goods may move after an error", subject.at(moves[0].site))
        elif stays_open or ends_here:
            evidence = Evidence(
                True, "nothing is refunded, credited or fulfilled after an error", subject.call_of(flow)
            )
        else:
            evidence = Evidence(None, "the payment is not seen to stay open after an error", subject.call_of(flow))
        yield "nothing-while-unknown", evidence
        for write in cell.final_writes:
            if write.outcome is Outcome.UNKNOWN and write.state and not isinstance(write.state.value, bool):
                yield "unknown-state", Evidence(True, f"{write.spelling} is written", subject.at(write.site))


def _told_apart(subject: Subject, flow: Flow) -> Found:
    if is_resolver(flow):
        # That a replay was not sent says nothing about the first attempt.
        return
    unsent = {react(subject, cell) for cell in flow.cells(Fault.NOT_SENT)}
    silent = {react(subject, cell) for cell in flow.cells(Fault.READ_TIMEOUT)}
    fates = {(each.result, each.at) for each in unsent | silent}
    failed = [each for each in unsent if each.result == "failed"]
    at = subject.call_of(flow)
    if failed and {each.result for each in silent} == {"open"}:
        evidence = Evidence(True, f"a failure to connect is {failed[0].text}; a read timeout stays open", failed[0].at)
    elif not proves_not_sent(subject.project.code, flow.send):
        evidence = Evidence(None, "no error of this client proves that nothing was sent", at)
    elif len(fates) == 1 and next(iter(fates))[0] in ("failed", "open"):
        evidence = Evidence(False, "a failure to connect and a read timeout end in the same state", fates.pop()[1])
    else:
        evidence = Evidence(None, "neither is seen to get an outcome of its own", at)
    yield "connect-told-apart", evidence


def _timeouts(subject: Subject, flow: Flow) -> Found:
    connect, read = timeouts_of(flow)
    settings = subject.project.settings
    is_long = read.seconds is not None and read.seconds >= settings.min_read_timeout
    is_short = connect.seconds is not None and connect.seconds <= settings.max_connect_timeout
    if (is_long and is_short) or "unknown" in (connect.kind, read.kind):
        text = f"connect {limit_in_words(connect)}, read {limit_in_words(read)}"
        yield "timeouts", Evidence((is_long and is_short) or None, text, subject.at(read.site))


def _keys(subject: Subject, flow: Flow) -> Found:
    key, described = flow.send.key, describe_key(subject, flow)
    at = described.at or subject.call_of(flow)
    is_keyed = key is not None and key.certain
    lasts = is_keyed and all(is_durable(flow, each) for each in varying(key) if each.kind != "row")
    yield "key-per-mutation", Evidence(lasts or None, f"key: {described.text}", at)

    saved = [event for event in flow.success.before(Kind.CREATE, Kind.SAVE) if _is_payment_record(subject, event)]
    committed = [event for event in saved if not event.in_transaction and not event.deferred]
    committed += flow.success.before(Kind.COMMIT) if saved else []
    if not lasts:
        yield "stored-first", Evidence(None, f"key: {described.text}", at)
    elif committed and unrecorded(flow) is None:
        yield "stored-first", Evidence(True, "the payment is stored before the call", subject.at(committed[0].at))
    elif not is_resolver(flow):
        yield "stored-first", Evidence(None, "no record of the payment is seen to be committed before the call", at)


def _is_payment_record(subject: Subject, event: Event) -> bool:
    names = f"{event.subject} {event.model.name if event.model else ''}"
    return bool(subject.project.code.vocabulary.first_of(("payment_records", "maybe_payment_records"), names))


def _retries(subject: Subject, flow: Flow) -> Found:
    found, at = retriers(flow), subject.call_of(flow)
    for each in found:
        holds = None if each.attempts is None else each.attempts < math.inf
        yield "retries-capped", Evidence(holds, each.words, subject.at(each.site))
    if not found:
        # Nothing is known of how often a client with no profile sends.
        is_known = flow.send.profile is not subject.project.code.knowledge.unknown_provider
        text = "the call is sent once" if is_known else "the code sends it once; its client has no profile"
        for item in ("retries-capped", "one-retrier"):
            yield item, Evidence(is_known or None, text, at)
        return
    in_front = [each.chain for each in subject.chains if each.route.view == flow.entry.site.place]
    names = [each.name for each in found] + sorted({hop.kind for each in in_front for hop in each.hops if hop.resend})
    yield "one-retrier", Evidence(len(names) == 1, f"retried by {' and by '.join(names)}", subject.at(found[0].site))


def _customer(subject: Subject, flow: Flow) -> Found:
    for cell in flow.cells(Fault.READ_TIMEOUT) if is_view(flow.entry) else ():
        said = next(filter(_CONFIRMING.search, _replied(cell)), None)
        if said is None:
            text = f"what {flow.entry.qualname}() shows after a read timeout is not seen"
            if not messages(cell):
                yield "told-confirming", Evidence(None, text, subject.at(flow.entry.site))
            continue
        written = (site for site in _nodes(flow.functions) if getattr(site.node, "value", None) == said)
        text = "after a read timeout the reply says that the payment is being confirmed"
        yield "told-confirming", Evidence(True, text, subject.at(next(written, flow.entry.site)))


def _replied(cell: Cell) -> Iterator[str]:
    machine = cell.run.machine
    for ending in (each for each in cell.run.endings if each.kind == "return"):
        machine.state = ending.state
        values = [option for field in fields_of(machine, "", ending.value) for option in options(field.value)]
        yield from (value.value for value in values if isinstance(value, Const) and isinstance(value.value, str))


def _nodes(functions: list[Function]) -> Iterator[Site]:
    for function in functions:
        yield from (Site(function, node) for node in ast.walk(function.node) if isinstance(node, ast.expr))


def _states(subject: Subject) -> Found:
    for states in subject.project.code.state_sets:
        if subject.covers(states.scope.module.path):
            named = states.named(Outcome.UNKNOWN)
            text = f"{states.name} has {named[0]}" if named else f"no member of {states.name} is named as unknown"
            yield "unknown-state", Evidence(bool(named) or None, text, subject.at(states.site))


def _resolution(subject: Subject) -> Found:
    replaying = [
        flow
        for flow in subject.money_flows
        if (key := flow.send.key) and key.certain and not remade_each_run(key) and replays(flow)
    ]
    asking = [flow for flow in subject.lookup_flows if _settles(subject, flow)]
    layers = {
        "a webhook": [each.handler.site for each in subject.webhooks if each.writes and each.is_routed],
        "a same-key replay": [flow.entry.site for flow in replaying],
        "a consistent lookup": [flow.send.site for flow in asking if flow.send.role != "search"],
    }
    for layer, sites in layers.items():
        at = subject.at(sites[0]) if sites else None
        yield "layers", Evidence(bool(sites) or None, f"{layer} {'settles payments' if sites else 'was not found'}", at)
    for flow in asking:
        cells = list(flow.cells(Fault.NOT_FOUND))
        if flow.send.role != "search" and cells and not any(cell.failures for cell in cells):
            is_sure = all(cell.run.finished and not cell.is_unresolved for cell in cells)
            text = "finding nothing " + ("fails no payment" if is_sure else "may fail the payment")
            yield "not-found", Evidence(is_sure or None, f"{flow.send.description}: {text}", subject.at(flow.send.site))
    for flow in replaying:
        yield from (("replay-bounded", each) for each in _replay(subject, flow))
    resolvers = list(dict.fromkeys(function for flow in (*replaying, *asking) for function in flow.functions))
    for site in _nodes(resolvers):
        name = dotted(site.node)
        is_set = isinstance(site.node, ast.Attribute) and isinstance(site.node.ctx, ast.Store)
        if (is_set or isinstance(site.node, ast.Call)) and _CALLS_A_PERSON.search(name.rpartition(".")[2]):
            yield "escalation", Evidence(True, f"a resolver hands payments on with `{name}`", subject.at(site))


def _settles(subject: Subject, flow: Flow) -> bool:
    vocabulary = subject.project.code.vocabulary
    # The names come first, since they spare most lookups a run.
    is_job = is_task(flow.entry) or any(vocabulary.has("resolver_words", each.name) for each in flow.functions)
    return is_job and decided_by_answer(flow) is not None


def _replay(subject: Subject, flow: Flow) -> Iterator[Evidence]:
    conditions = selection(flow)
    for bound in (each for each in conditions if each.relation == "newer"):
        extent = "an age that is not known" if bound.seconds is None else f"{bound.seconds / 3600:g} hours"
        yield Evidence(bound.seconds is not None or None, f"replays stop at {extent}", subject.at(bound.site))
    vocabulary = subject.project.code.vocabulary
    tests = (
        [guard.site for guard in flow.sending.guards if isinstance(guard.site.node, ast.expr)] if flow.sending else []
    )
    named = [(site, ast.unparse(site.node)) for site in tests] + [(each.site, each.name) for each in conditions]
    for site, words in named:
        if vocabulary.has("payable_records", words) and vocabulary.first_of(
            ("standing_words", "cancelled_states"), words
        ):
            yield Evidence(True, "the order's state is tested before a replay", subject.at(site))
            return
    yield Evidence(None, "no test that the order still stands is seen before the replay", subject.at(flow.entry.site))


def _webhook(subject: Subject, webhook: Webhook) -> Iterator[Evidence]:
    effects = [*webhook.writes, *webhook.events(Kind.CREDIT, Kind.FULFIL)]
    name, at = f"{webhook.handler.qualname}()", subject.at(webhook.handler.site)
    if not effects:
        yield Evidence(None, f"what {name} does with an event is not seen", at)
        return

    def checks_before(event: Event) -> list[Event]:
        return [each for each in webhook.events(Kind.VERIFY) if each.serial < event.serial]

    def is_signed(event: Event) -> bool:
        return bool(checks_before(event)) or any(SIGNATURE in guard.origins for guard in event.guards)

    def is_fresh(event: Event) -> bool:
        tests = (ast.unparse(guard.site.node) for guard in event.guards if isinstance(guard.site.node, ast.expr))
        return any(each.subject in _CHECKS_AGE for each in checks_before(event)) or any(map(_FRESHNESS.search, tests))

    # What is read back from the provider is genuine and current, whoever sent the event and whenever.
    trusting = [event for event in effects if not webhook.asks_provider_before(event)]
    qualities = {
        "verified": all(map(is_signed, trusting)),
        "fresh": all(map(is_fresh, trusting)),
        "deduplicated": all(is_deduplicated(webhook, each) for each in effects),
        "conditional": all(not can_overwrite_success(webhook, each) for each in webhook.writes if each in trusting),
    }
    seen = ", ".join(quality for quality, holds in qualities.items() if holds)
    unseen = ", ".join(quality for quality, holds in qualities.items() if not holds)
    parts = [seen and f"is {seen}", unseen and f"is not seen to be {unseen}"]
    yield Evidence(not unseen or None, f"{name} {'; it '.join(filter(None, parts))}", at)
