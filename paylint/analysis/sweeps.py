"""Jobs that change payments because of their age."""

import re

from paylint.faults.events import Event, Kind
from paylint.faults.interpreter import survey
from paylint.faults.machine import World
from paylint.program.scopes import Function

_MEASURES_TIME = r"timedelta\(|total_seconds|interval '|INTERVAL|cutoff|_TIMEOUT\b|_AGE\b|_AFTER\b|_TTL\b|older_than"
MAY_FAIL = re.compile(r"(?i)fail|expire|cancel|declin|reject|['\"._]error")


def writes_by_age(world: World, files: list[str]) -> list[tuple[Event, list[Event]]]:
    """Each failure written under a test that a record is old, with the sends made before it."""
    scopes = world.program.scopes_matching(_MEASURES_TIME, files)
    found = []
    for function in scopes:
        if (
            isinstance(function, Function)
            and MAY_FAIL.search(function.source)
            and re.search(r"(?i)stat(?:us|e)|pending|unknown", function.source)
        ):
            log = survey(world, function).log
            for event in log:
                if (
                    event.kind is Kind.WRITE
                    and event.outcome
                    and event.outcome.is_failure
                    and any(each.relation == "older" for each in event.conditions)
                ):
                    found.append(
                        (event, [each for each in log if each.kind is Kind.SEND and each.serial < event.serial])
                    )
    return found
