"""The client for our payment service provider."""

import logging
import os
import uuid

import requests

ATTEMPTS = 2
TIMEOUT = (5, 60)

logger = logging.getLogger(__name__)


class ProviderError(Exception):
    pass


class CardDeclined(ProviderError):
    pass


class ConnectionLost(ProviderError):
    pass


class ProviderUnreachable(ProviderError):
    pass


def charge(payment):
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return _post_charge(payment)
        except ConnectionLost:
            logger.warning("Attempt %s lost its connection", attempt)
    raise ProviderError(payment.order_id)


def _post_charge(payment):
    try:
        response = requests.post(
            f"{os.environ['PSP_URL']}/v1/charges",
            json={"amount": payment.amount, "source": payment.card_token, "reference": payment.order_id},
            headers={"Idempotency-Key": str(uuid.uuid4())},
            auth=(os.environ["PSP_API_KEY"], ""),
            timeout=TIMEOUT,
        )
        if response.status_code == 402:
            raise CardDeclined(payment.order_id)
        response.raise_for_status()
        return response.json()
    except requests.ConnectionError as error:
        raise ConnectionLost(payment.order_id) from error
    except requests.ConnectTimeout as error:
        raise ProviderUnreachable(payment.order_id) from error
    except requests.RequestException as error:
        raise ProviderError(payment.order_id) from error


def search_charges(reference):
    response = requests.get(
        f"{os.environ['PSP_URL']}/v1/charges/search",
        params={"reference": reference, "status": "succeeded"},
        auth=(os.environ["PSP_API_KEY"], ""),
        timeout=TIMEOUT,
    )
    response.raise_for_status()
    return response.json()["data"]
