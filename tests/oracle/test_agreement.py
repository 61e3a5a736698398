"""The fault tables are true: what they predict is what generated programs really do."""

import re
import sys
from dataclasses import replace

import pytest

from oracle.grammar import generate
from oracle.prediction import ROWS, disagreements
from oracle.runner import FAULTS, observe
from paylint.knowledge import library

SAMPLE = range(100)


def test_every_fault_of_the_drill_has_a_row():
    assert ROWS.keys() == FAULTS.keys()


@pytest.mark.parametrize("seed", SAMPLE)
def test_the_table_agrees_with_the_run(seed):
    program = generate(seed)
    if sys.version_info < (3, 11) and re.search("aiohttp|wait_for", program.listing()):
        pytest.skip("the tables take asyncio.TimeoutError for TimeoutError, which it is from Python 3.11")
    found = disagreements(program, observe(program))
    assert not found, "\n".join([*map(str, found), program.listing()])


SABOTAGE = {
    "a reset is never sent": ("requests", "faults", {"not_sent": ("ConnectionError",), "reset": ()}),
    "a read timeout is a connect timeout": ("httpx", "faults", {"read_timeout": ("ConnectTimeout",)}),
    "a decline is an API error": ("Stripe", "faults", {"decline": ("APIError",)}),
    "the SDK never retries": ("Stripe", "resends", {"retries": 0}),
}


@pytest.mark.parametrize(("name", "section", "changes"), SABOTAGE.values(), ids=SABOTAGE)
def test_a_sabotaged_profile_makes_the_oracle_fail(name, section, changes, monkeypatch):
    profiles, *rest = library._built_in()
    sabotaged = [
        replace(profile, **{section: replace(getattr(profile, section), **changes)})
        if profile.name == name
        else profile
        for profile in profiles
    ]
    for program in map(generate, range(300)):
        if program.traits["client"] != name.lower():
            continue
        observed = observe(program)
        if disagreements(program, observed):
            continue
        with monkeypatch.context() as patch:
            patch.setattr(library, "_built_in", lambda: (sabotaged, *rest))
            if disagreements(program, observed):
                return
    pytest.fail("no program that agreed before the sabotage disagrees after it")
