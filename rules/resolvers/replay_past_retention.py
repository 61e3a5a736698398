"""PAY406: a same-key replay has no age bound inside the provider's key retention."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.keys import happens_once
from paylint.analysis.repeats import remade_each_run, repeats, replays, selection
from paylint.analysis.tables import Flow
from paylint.faults.events import Kind
from paylint.findings import Finding
from paylint.project import Project

_ASSUMED_HOURS = 24


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send = flow.send
        if (
            send.operation == "void"
            or not _has_expiring_key(flow)
            or not (replays(flow) or _is_left_for_next_run(flow))
        ):
            continue
        if _was_held_for_review(flow):
            continue
        hours = _retention_hours(flow)
        bounds = [each.seconds for each in selection(flow) if each.relation == "newer"]
        if not any(seconds is None or seconds <= hours * 3600 for seconds in bounds):
            message = (
                f"this replay has no age limit inside the {hours:g} hours for which the provider keeps a key, "
                f"after which it is a new {send.noun}"
            )
            help = (
                f"replay only within {hours:g} hours of the first attempt, and only while the order still stands; "
                "hand older ones to a person"
            )
            yield finding("PAY406", call.site, message, help, way_to(flow), call)


def _retention_hours(flow: Flow) -> float:
    """A provider may keep one kind of key for longer; the profile of the SDK that has that key alone says so."""
    send = flow.send
    alone = [each for each in flow.world.knowledge.profiles if send.key and each.key.names == (send.key.name,)]
    is_same = [each for each in alone if send.provider and each.name.split()[0] == send.provider.name.split()[0]]
    known = (each.key.retention_hours for each in (*is_same, send.provider) if each)
    return next(filter(None, known), _ASSUMED_HOURS)


def _was_held_for_review(flow: Flow) -> bool:
    """A review can come before the first sending too, so outside a resolver it does not show a replay."""
    vocabulary = flow.world.knowledge.vocabulary
    states = [state.spelling for each in selection(flow) if each.relation == "is" for state in each.states]
    is_held = any(vocabulary.has("review_words", state) for state in states)
    return is_held and not any(vocabulary.has("resolver_words", function.name) for function in flow.functions)


def _has_expiring_key(flow: Flow) -> bool:
    """A stable idempotency key. A payment's reference stays on the provider's record of it."""
    key = flow.send.key
    if key is None or remade_each_run(key):
        return False
    return key.certain and flow.world.knowledge.vocabulary.has("key_fields", key.name)


def _is_left_for_next_run(flow: Flow) -> bool:
    """A job replays it on every run, and does not count how often."""
    cells = [each.cell for each in repeats(flow) if each.by_schedule and each.by_schedule.by_state]
    assigned = (event.field for cell in cells for event in cell.before(Kind.ASSIGN) + cell.after(Kind.ASSIGN))
    is_counted = any(flow.world.knowledge.vocabulary.has("attempt_counts", field) for field in assigned)
    return any(cell.after(Kind.CATCH) for cell in cells) and not is_counted and not happens_once(flow.send)
