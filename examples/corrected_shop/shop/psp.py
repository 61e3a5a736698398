"""The client for our payment service provider."""

import os

import requests

TIMEOUT = (5, 60)


class ProviderError(Exception):
    pass


class CardDeclined(ProviderError):
    pass


class OutcomeUnknown(ProviderError):
    pass


class ProviderUnreachable(ProviderError):
    pass


def charge(payment):
    try:
        response = requests.post(
            f"{os.environ['PSP_URL']}/v1/charges",
            json={"amount": payment.amount, "source": payment.card_token, "reference": payment.order_id},
            headers={"Idempotency-Key": payment.idempotency_key},
            auth=(os.environ["PSP_API_KEY"], ""),
            timeout=TIMEOUT,
        )
        if response.status_code == 402:
            raise CardDeclined(payment.order_id)
        response.raise_for_status()
        return response.json()
    except requests.ConnectTimeout as error:
        # The one error of requests that proves that nothing was sent.
        raise ProviderUnreachable(payment.order_id) from error
    except requests.RequestException as error:
        raise OutcomeUnknown(payment.order_id) from error
