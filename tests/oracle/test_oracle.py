import sys
import textwrap

import pytest

from oracle.clients import CLIENTS
from oracle.conventions import WRAPPERS
from oracle.grammar import KEYS, Program, generate
from oracle.layers import DECORATED_RETRIES, FLOWS, INLINE_RETRIES
from oracle.runner import FAULTS, observe, observe_all

SAMPLE = range(100)
STABLE_KEYS = ("stored", "derived", "formatted", "uuid5", "stored on first use", "constant")


@pytest.fixture(scope="module")
def sample():
    return list(observe_all(map(generate, SAMPLE)))


def test_the_sample_covers_the_grammar():
    traits = [generate(seed).traits for seed in SAMPLE]
    assert {each["client"] for each in traits} == {client.name for client in CLIENTS}
    assert {name for each in traits for name in each["wrappers"]} == {wrapper.name for wrapper in WRAPPERS}
    assert {each["retry"] for each in traits} == {"none", *INLINE_RETRIES, *DECORATED_RETRIES}
    assert {each["flow"] for each in traits} == set(FLOWS)
    assert {each["key"] for each in traits} == set(KEYS)
    assert {each["files"] for each in traits} == {1, 2, 3}


def test_every_program_succeeds_with_one_request_when_nothing_goes_wrong(sample):
    for program, observed in sample:
        seen = observed["success"]
        assert (seen.status, seen.escaped, seen.requests) == ("succeeded", None, 1), program.listing()


def test_only_a_refusal_keeps_the_request_from_the_provider(sample):
    for program, observed in sample:
        assert [fault for fault in FAULTS if observed[fault].keys == "not sent"] == ["refused"], program.listing()


def test_a_stable_key_never_charges_twice(sample):
    stable = [(program, observed) for program, observed in sample if program.traits["key"] in STABLE_KEYS]
    assert any(seen.keys == "same key" for _, observed in stable for seen in observed.values())
    for program, observed in stable:
        assert all(seen.charges <= 1 for seen in observed.values()), program.listing()


def test_a_seed_gives_the_same_program_and_observations_again(sample):
    for program, observed in sample[:20]:
        assert generate(program.seed) == program
        assert observe(program) == observed, program.listing()


def test_no_program_trips_over_a_mistake_of_its_own():
    # A broad handler would hide these from the observations, so watch them being raised.
    mistakes = (NameError, AttributeError, TypeError, KeyError)
    raised = []

    def watch(frame, event, argument):
        if event == "exception" and issubclass(argument[0], mistakes):
            raised.append(argument[1])
        return watch if frame.f_globals.get("__name__") in ("checkout", "billing", "gateway") else None

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        for seed in SAMPLE[:40]:
            observe(generate(seed))
            assert not raised, generate(seed).listing()
    finally:
        sys.settrace(previous)


def written(source):
    files = {"checkout.py": textwrap.dedent(source)}
    outcomes = {word: word for word in ("succeeded", "failed", "unknown")}
    return Program(0, files, "checkout", "pay", outcomes, {"client": "by hand"})


def test_observations_of_a_program_whose_behaviour_is_known():
    observed = observe(
        written("""
        import os, time, uuid, requests

        def pay(payment):
            for attempt in range(3):
                try:
                    headers = {"Idempotency-Key": str(uuid.uuid4())}
                    response = requests.post(os.environ["PSP_BASE_URL"] + "/v1/charges", headers=headers, timeout=900)
                except requests.Timeout:
                    payment.status = "unknown"
                    time.sleep(900)
                    continue
                except requests.ConnectionError:
                    payment.status = "failed"
                else:
                    payment.status = "succeeded" if response.ok else "failed"
                break
            payment.save()
        """)
    )
    assert {fault: (seen.status, seen.keys, seen.charges, seen.escaped) for fault, seen in observed.items()} == {
        "refused": ("failed", "not sent", 0, None),
        "read_timeout": ("unknown", "different keys", 3, None),
        "reset": ("failed", "one request", 1, None),
        "truncated": ("untouched", "one request", 1, "requests.exceptions.ChunkedEncodingError"),
        "500_json": ("failed", "one request", 1, None),
        "502_html": ("failed", "one request", 1, None),
        "decline": ("failed", "one request", 0, None),
        "success": ("succeeded", "one request", 1, None),
    }


def test_an_async_stall_ends_in_a_read_timeout_and_never_a_connect_timeout():
    program = written("""
        import os, httpx

        async def pay(payment):
            async with httpx.AsyncClient(timeout=httpx.Timeout(900, connect=0.000001)) as client:
                await client.post(os.environ["PSP_BASE_URL"] + "/v1/charges")
        """)
    seen = observe(program)["read_timeout"]
    assert (seen.escaped, seen.keys) == ("httpx.ReadTimeout", "one request")
