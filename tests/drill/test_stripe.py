import pytest
import stripe


@pytest.fixture
def api(drill, monkeypatch):
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    drill.shape("stripe")
    return stripe.StripeClient("sk_test_drill", base_addresses={"api": drill.url}, max_network_retries=0).v1


def confirm(api, key="k", amount=2400):
    params = {"amount": amount, "currency": "eur", "confirm": True, "metadata": {"order": "42"}}
    return api.payment_intents.create(params, {"idempotency_key": key})


def test_the_sdk_builds_its_own_objects(api):
    intent = confirm(api)
    assert isinstance(intent, stripe.PaymentIntent)
    assert (intent.status, intent.amount, intent.metadata["order"]) == ("succeeded", 2400, "42")
    assert api.payment_intents.retrieve(intent.id).id == intent.id
    assert isinstance(api.refunds.create({"payment_intent": intent.id}), stripe.Refund)


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("decline", stripe.CardError),
        ("refuse", stripe.APIConnectionError),
        ("reset", stripe.APIConnectionError),
        ("truncate", stripe.APIConnectionError),
        ("500", stripe.APIError),
        ("502", stripe.APIError),
    ],
)
def test_each_step_raises_the_sdks_error(drill, api, step, error):
    drill.script(step)
    with pytest.raises(error):
        confirm(api)


def test_a_reused_key_is_an_idempotency_error(api):
    confirm(api)
    with pytest.raises(stripe.IdempotencyError):
        confirm(api, amount=1)


def test_search_reads_stripes_query_language(drill, api):
    def search(order):
        result = api.payment_intents.search({"query": f"status:'succeeded' AND metadata['order']:'{order}'"})
        return [intent.id for intent in result.auto_paging_iter()]

    intent = confirm(api)
    assert search(42) == []
    drill.update_search()
    assert (search(42), search(43)) == ([intent.id], [])
