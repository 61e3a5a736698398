"""Small programs whose fault tables the interpreter once got wrong."""

import textwrap

import pytest

from paylint.checking.running import run_rules
from paylint.faults.events import Kind
from paylint.faults.injection import Fault
from paylint.loading import load_project

POST = 'requests.post("https://psp.example/v1/charges", json={"amount": payment.amount}, timeout=30)'
RETRY_DECORATOR = """
    import requests

    def with_retries(function):
        def wrapper(*args):
            for remaining in reversed(range(3)):
                try:
                    return function(*args)
                except requests.Timeout:
                    if remaining == 0:
                        raise
        return wrapper

    @with_retries
    def submit_charge(payment):
        return POST
"""


@pytest.fixture
def flow_of(tmp_path):
    """The one flow from `checkout`, in a project of these modules."""

    def load(**modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text).replace("POST", POST), encoding="utf-8")
        [flow] = [flow for _, flow in load_project(tmp_path).code.money_flows() if flow.entry.name == "checkout"]
        return flow

    return load


def stored(flow, fault):
    return {write.state.value for cell in flow.cells(fault) for write in cell.final_writes}


def test_a_loop_that_counts_down_makes_every_attempt(flow_of):
    flow = flow_of(gateway=RETRY_DECORATOR + "\n    def checkout(payment):\n        submit_charge(payment)\n")
    assert [retry.attempts for retry in next(flow.cells(Fault.READ_TIMEOUT)).retries] == [3]


def test_the_way_through_a_decorator_is_kept_when_a_caller_is_read_first(flow_of):
    flow = flow_of(
        billing="import gateway\ndef collect(payment):\n    return gateway.submit_charge(payment)\n",
        gateway=RETRY_DECORATOR,
        views="import billing\ndef checkout(payment):\n    billing.collect(payment)\n",
    )
    assert [function.name for function in flow.functions] == ["checkout", "collect", "wrapper", "submit_charge"]
    assert next(flow.cells(Fault.READ_TIMEOUT)).resends


def test_the_parsed_text_of_a_good_reply_is_not_none(flow_of):
    flow = flow_of(
        shop="""
        import json, requests

        def checkout(payment):
            response = POST
            charge = json.loads(response.text)
            payment.status = "failed" if charge is None else "paid"
        """
    )
    assert stored(flow, Fault.SUCCESS) == {"paid"}


CLIENT = """
    import requests

    class ProviderError(Exception):
        def __init__(self, status=None):
            self.status = status

        @property
        def is_final(self):
            return self.status is not None and self.status < 500

    def send_charge(payment, attempts):
        attempt = 0
        while True:
            attempt += 1
            try:
                return POST
            except requests.RequestException:
                if attempt < attempts:
                    continue
                raise ProviderError(STATUS)

    def checkout(payment, attempts):
        try:
            send_charge(payment, attempts)
        except ProviderError as error:
            if error.is_final:
                payment.status = "failed"
            else:
                payment.status = "unknown"
"""


def test_errors_raised_on_different_paths_keep_their_attributes(flow_of):
    assert stored(flow_of(shop=CLIENT.replace("STATUS", "")), Fault.READ_TIMEOUT) == {"unknown"}


def test_an_attribute_of_the_error_that_cannot_be_told_is_a_doubt(flow_of):
    cell = next(flow_of(shop=CLIENT.replace("STATUS", "payment.last_code")).cells(Fault.READ_TIMEOUT))
    assert cell.is_unresolved
    assert not cell.failures


def test_a_general_helper_is_told_by_arguments_that_a_glance_leaves_out(flow_of):
    flow = flow_of(
        payments="""
        import requests

        def call_api(path, body):
            return requests.post("https://psp.example" + path, json=body, timeout=30)

        def checkout(payment):
            path = "/v1/refunds"
            body = {"amount": payment.amount}
            reply = call_api(path, body)
            return reply
        """
    )
    assert flow.send.operation == "refund"


def test_a_remembered_dictionary_is_not_shared_between_callers(flow_of):
    flow = flow_of(
        shop="""
        import requests

        def base_headers():
            return {"Accept": "application/json"}

        def checkout(payment):
            keyed = base_headers()
            keyed["Idempotency-Key"] = payment.key
            headers = base_headers()
            body = {"amount": payment.amount, "note": keyed["Accept"]}
            requests.post("https://psp.example/v1/charges", json=body, headers=headers, timeout=30)
        """
    )
    assert flow.success.before(Kind.SEND)
    assert flow.send.key is None


def test_a_job_that_starts_over_is_not_a_retry_of_this_payment(flow_of):
    flow = flow_of(
        shop="""
        import requests, queues

        def checkout():
            payment = queues.next_due()
            try:
                POST
            except requests.Timeout:
                payment.status = "unknown"
            if queues.has_more():
                checkout()
        """
    )
    assert not next(flow.cells(Fault.READ_TIMEOUT)).resends


def test_a_client_that_a_longer_method_sets_up_is_known(flow_of):
    flow = flow_of(
        shop="""
        import httpx

        class Shop:
            def connect(self, token):
                headers = {"Authorization": token}
                limit = 30
                self.link = httpx.Client(headers=headers, timeout=limit)
                self.ready = True

            def checkout(self, payment):
                self.link.post("https://psp.example/v1/charges", json={"amount": payment.amount})
        """
    )
    assert flow.send.profile.name == "httpx"
    assert "timeout" in dict(flow.send.configuration)


def test_a_request_through_a_renamed_library_is_found(flow_of):
    flow = flow_of(
        shop="""
        import requests as rq

        def checkout(payment):
            rq.request("PUT", "https://psp.example/v1/charges", json={"amount": payment.amount})
        """
    )
    assert flow.send.operation == "charge"


def test_a_loop_over_rows_that_hold_a_card_is_not_one_over_cards(flow_of):
    flow = flow_of(
        shop="""
        import requests

        def checkout(rows):
            for payment, payer, card in rows:
                try:
                    POST
                except requests.Timeout:
                    payment.status = "unknown"
        """
    )
    assert not next(flow.cells(Fault.READ_TIMEOUT)).after(Kind.SEND, Kind.RESEND)


def test_a_class_that_inherits_from_a_protocol_stands_for_no_other(tmp_path):
    source = """
        from typing import Protocol
        import requests

        class Store(Protocol):
            def submit(self, payment): ...

        class Drafts(Store):
            def submit(self, payment):
                return payment

        class Gateway:
            def submit(self, payment):
                return POST

        def checkout(drafts: Drafts, payment):
            drafts.submit(payment)
    """
    (tmp_path / "shop.py").write_text(textwrap.dedent(source).replace("POST", POST), encoding="utf-8")
    assert [flow.entry.qualname for _, flow in load_project(tmp_path).code.money_flows()] == ["Gateway.submit"]


def test_ways_that_begin_alike_keep_their_own_keys(tmp_path):
    source = """
        import stripe

        def take(payment):
            stripe.Charge.create(amount=payment.amount, idempotency_key="take")

        def give(payment):
            stripe.Refund.create(amount=payment.amount, idempotency_key="give")

        def settle(payment):
            take(payment) if payment.is_due else give(payment)

        def checkout(payment):
            settle(payment)
    """
    (tmp_path / "shop.py").write_text(textwrap.dedent(source), encoding="utf-8")
    flows = [flow for _, flow in load_project(tmp_path).code.money_flows()]
    assert {flow.send.operation: flow.send.key.value.value for flow in flows} == {"charge": "take", "refund": "give"}


def test_one_handler_for_two_calls_names_both_in_its_trace(tmp_path):
    source = """
        import stripe

        def checkout(payment):
            try:
                stripe.Charge.create(amount=payment.amount)
                stripe.Transfer.create(amount=payment.share)
            except stripe.StripeError:
                payment.status = "failed"
    """
    (tmp_path / "shop.py").write_text(textwrap.dedent(source), encoding="utf-8")
    [finding] = run_rules(load_project(tmp_path), ["PAY101"])
    assert {6, 7} <= {step.place.line for step in finding.trace}
