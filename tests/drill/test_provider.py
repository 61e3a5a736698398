import socket
import threading
from urllib.parse import urlsplit

import pytest
import requests

from paylint.drill.provider import Provider


def pay(drill, key=None, path="/v1/charges", timeout=10, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return requests.post(drill.url + path, json={"amount": 100, **fields}, headers=headers, timeout=(10, timeout))


def get(drill, path, **params):
    return requests.get(drill.url + path, params=params, timeout=10)


def test_a_charge_succeeds_and_echoes_its_fields(drill):
    assert pay(drill, reference="a").json() == {"id": "ch_1", "status": "succeeded", "amount": 100, "reference": "a"}


@pytest.mark.parametrize(
    ("step", "error", "timeout"),
    [
        ("stall", requests.ReadTimeout, 0.02),
        ("reset", requests.ConnectionError, 10),
        ("truncate", requests.exceptions.ChunkedEncodingError, 10),
        ("502", requests.HTTPError, 10),
    ],
)
def test_a_lost_reply_moves_money_and_a_replay_recovers_it(drill, step, error, timeout):
    drill.script(step, "succeed")
    with pytest.raises(error):
        pay(drill, "k", timeout=timeout).raise_for_status()
    assert len(drill.charges) == 1
    assert pay(drill, "k").json()["id"] == "ch_1"
    drill.assert_charged_at_most_once()


@pytest.mark.parametrize(("step", "status", "charges"), [("500", 500, 1), ("decline", 402, 0)])
def test_the_providers_own_errors_are_saved_under_the_key(drill, step, status, charges):
    drill.script(step, "succeed")
    assert [pay(drill, "k").status_code for _ in range(2)] == [status, status]
    assert len(drill.charges) == charges


def test_the_last_step_repeats(drill):
    drill.script("decline", "502")
    assert [pay(drill).status_code for _ in range(3)] == [402, 502, 502]


def test_refusal_starts_with_the_very_next_attempt_and_ends_with_a_new_script(drill):
    for _ in range(20):
        drill.script("502", "refuse")
        assert pay(drill, "k").status_code == 502
        with pytest.raises(requests.ConnectionError, match="refused"):
            pay(drill, "k")
    assert len(drill.attempts) == 20


@pytest.mark.parametrize("change", [{"amount": 200}, {"path": "/v1/refunds"}])
def test_a_key_is_rejected_with_another_request(drill, change):
    pay(drill, "k")
    reply = pay(drill, "k", **change)
    assert (reply.status_code, reply.json()["error"]["type"]) == (400, "idempotency_error")
    assert len(drill.charges) == 1


def test_an_expired_key_charges_again(drill):
    pay(drill, "k")
    drill.expire_keys()
    assert pay(drill, "k").json()["id"] == "ch_2"


def test_concurrent_requests_with_one_key_charge_once(drill):
    threads = [threading.Thread(target=pay, args=(drill, "k")) for _ in range(10)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(drill.attempts), len(drill.charges)) == (10, 1)


def test_a_charge_in_flight_is_invisible_until_it_finishes(drill):
    drill.script("in_flight", "succeed")
    with pytest.raises(requests.ReadTimeout):
        pay(drill, "k", timeout=0.02)
    assert len(drill.charges) == 1
    assert (pay(drill, "k").status_code, get(drill, "/v1/charges/ch_1").status_code) == (409, 404)
    drill.finish_in_flight()
    assert pay(drill, "k").json() == get(drill, "/v1/charges/ch_1").json()


def test_a_quick_retry_never_takes_the_step_of_the_request_before_it(drill):
    for number in range(30):
        drill.script("stall", "succeed")
        with pytest.raises(requests.ReadTimeout):
            pay(drill, f"k{number}", timeout=0.0001, padding="x" * 20_000)
        assert pay(drill, f"k{number}", padding="x" * 20_000).ok


@pytest.mark.parametrize(
    ("key_name", "sent"),
    [
        (None, {"headers": {"Cko-Idempotency-Key": "k"}}),
        (None, {"headers": {"Idempotence-Key": "k"}}),
        (None, {"headers": {"PayPal-Request-Id": "k"}}),
        (None, {"json": {"idempotency_key": "k"}}),
        (None, {"data": {"idempotency_key": "k"}}),
        (None, {"data": iter([b'{"idempotency_key"', b': "k"}'])}),
        ("X-Dedupe", {"headers": {"x-dedupe": "k"}}),
        ("batch.id", {"json": {"batch": {"id": "k"}}}),
    ],
)
def test_the_key_is_found_wherever_providers_take_it(drill, key_name, sent):
    drill.key_name = key_name
    requests.post(f"{drill.url}/pay", timeout=10, **sent)
    assert drill.charges[0].key == "k"


def test_lookup_is_immediate_and_search_lags(drill):
    pay(drill, "key 1", reference="a")
    pay(drill, reference="b")
    assert get(drill, "/v1/charges/ch_1").json() == get(drill, "/verify/key 1").json()
    assert get(drill, "/v1/charges/ch_9").status_code == 404
    assert get(drill, "/v1/charges/search", reference="a").json() == {"data": []}
    drill.update_search()
    assert [found["id"] for found in get(drill, "/v1/charges/search", reference="a").json()["data"]] == ["ch_1"]


def test_a_stub_takes_no_step_and_moves_no_money(drill):
    drill.stub("/oauth/token", {"access_token": "t"})
    drill.script("decline", "succeed")
    assert pay(drill, path="/oauth/token").json() == {"access_token": "t"}
    assert pay(drill).status_code == 402
    assert drill.charges == []


def test_replies_can_be_shaped(drill):
    drill.shape(success=lambda charge: {"ref": charge.id}, decline=lambda _: {"result": "Refused"}, decline_status=200)
    drill.script("succeed", "decline")
    replies = [pay(drill), pay(drill)]
    assert [(each.status_code, each.json()) for each in replies] == [
        (200, {"ref": "ch_1"}),
        (200, {"result": "Refused"}),
    ]


def test_an_error_in_a_shape_reaches_the_test_and_is_no_lost_reply(drill):
    drill.shape(success=lambda charge: {"total": charge.request.params["total"]})
    with pytest.raises(requests.ConnectionError):
        pay(drill)
    with pytest.raises(KeyError, match="total"):
        drill.assert_charged_at_most_once()


def test_a_double_charge_is_reported_with_its_requests_and_keys(drill):
    drill.script("502", "succeed")
    for key, order in (("k1", "a"), ("k1", "a"), ("k2", "b"), (None, "a")):
        pay(drill, key, metadata={"order": order})
    with pytest.raises(AssertionError) as failure:
        drill.assert_charged_at_most_once(per="metadata.order")
    assert str(failure.value).splitlines() == [
        "2 charges for one intent (POST /v1/charges, metadata.order=a): ch_1, ch_3",
        "  1. key k1: charged as ch_1 [502]",
        "  2. key k1: replayed ch_1 [succeed]",
        "  3. no key: charged as ch_3 [succeed]",
    ]


def test_other_endpoints_orders_and_declines_are_not_double_charges(drill):
    drill.script("decline", "succeed")
    pay(drill, order="a")
    pay(drill, order="a")
    pay(drill, order="b")
    pay(drill, order="a", path="/v1/charges/ch_2/capture")
    drill.assert_charged_at_most_once(per="order")


def test_a_misspelt_intent_field_hides_nothing(drill):
    pay(drill, order="a")
    pay(drill, order="a")
    with pytest.raises(AssertionError, match="2 charges"):
        drill.assert_charged_at_most_once(per="odrer")


def test_a_drill_that_nothing_called_does_not_pass(drill):
    with pytest.raises(AssertionError, match="no money call reached the drill"):
        drill.assert_charged_at_most_once()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ((), "at least one step"),
        (("timeout",), "unknown step 'timeout'.*'stall'"),
        (("refuse", "succeed"), "last step"),
    ],
)
def test_a_wrong_script_is_explained(drill, steps, message):
    with pytest.raises(ValueError, match=message):
        drill.script(*steps)


def test_an_unreadable_body_moves_no_money(drill):
    assert requests.post(f"{drill.url}/pay", data="{oops", timeout=10).status_code == 400
    assert drill.charges == []


def test_it_listens_on_loopback_and_closing_frees_a_stalled_client():
    with Provider() as provider:
        provider.script("stall")
        address = urlsplit(provider.url)
        assert address.hostname == "127.0.0.1"
        client = socket.create_connection((address.hostname, address.port), timeout=10)
        client.sendall(b"POST /pay HTTP/1.1\r\nContent-Length: 0\r\n\r\n")
        assert len(provider.charges) == 1
    with client:
        assert client.recv(1) == b""
