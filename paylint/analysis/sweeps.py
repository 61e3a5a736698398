"""Jobs that change payments because of their age."""

import re

from paylint.faults.events import Event, Kind
from paylint.faults.interpreter import survey
from paylint.faults.machine import World
from paylint.program.scopes import Function

_MEASURES_TIME = (
    r"timedelta\(|total_seconds|interval '|INTERVAL|cutoff|_TIMEOUT\b|_AGE\b|_AFTER\b|_TTL\b|older_than"
    r"|expires_at(?:__lt| *<)"
)
_NAMES_STATE = re.compile(r"(?i)stat(?:us|e)|pending|unknown")
MAY_FAIL = re.compile(r"(?i)fail|expire|cancel|declin|reject|['\"._]error")


def writes_by_age(world: World, files: list[str]) -> list[tuple[Event, list[Event]]]:
    """Each failure written under a test that a record is old, with the sends made before it."""
    found = []
    for function in world.program.scopes_matching(_MEASURES_TIME, files):
        if isinstance(function, Function) and MAY_FAIL.search(function.source) and _NAMES_STATE.search(function.source):
            log = survey(world, function).log
            sends = [event for event in log if event.kind is Kind.SEND]
            for write in filter(_fails_by_age, log):
                found.append((write, [send for send in sends if send.serial < write.serial]))
    return found


def _fails_by_age(event: Event) -> bool:
    fails = event.kind is Kind.WRITE and event.outcome is not None and event.outcome.is_failure
    return fails and any(each.relation == "older" for each in event.conditions)
