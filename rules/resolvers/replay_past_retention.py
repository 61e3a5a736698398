"""PAY406: a same-key replay has no age bound inside the provider's key retention."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.keys import happens_once
from paylint.analysis.repeats import remade_each_run, repeats, selection
from paylint.analysis.resolvers import replays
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
        hours = (send.provider.key.retention_hours if send.provider else 0) or _ASSUMED_HOURS
        bounds = [each.seconds for each in selection(flow) if each.relation == "newer"]
        if not any(seconds is None or seconds <= hours * 3600 for seconds in bounds):
            message = (
                f"this replay has no age limit inside the {hours:g} hours for which the provider keeps a key, "
                f"after which it is a new {send.operation}"
            )
            help = (
                f"replay only within {hours:g} hours of the first attempt, and only while the order still stands; "
                "hand older ones to a person"
            )
            yield finding("PAY406", call.site, message, help, way_to(flow), call)


def _has_expiring_key(flow: Flow) -> bool:
    """A stable idempotency key. A payment's reference stays on the provider's record of it."""
    key = flow.send.key
    if key is None or remade_each_run(key):
        return False
    return key.certain and flow.world.knowledge.vocabulary.has("key_fields", key.name)


def _is_left_for_next_run(flow: Flow) -> bool:
    if happens_once(flow.send):
        return False
    return any(each.by_schedule and each.by_schedule.by_state and each.cell.after(Kind.CATCH) for each in repeats(flow))
