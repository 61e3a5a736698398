"""Settles the payments whose outcome is unknown, by replaying them under their stored keys."""

import logging

from . import psp
from .models import Payment, Status

GRACE_SECONDS = 120
MAX_REPLAYS = 3
# The provider keeps a key for 24 hours. After that a replay is a second charge.
REPLAY_WINDOW_SECONDS = 20 * 60 * 60

logger = logging.getLogger(__name__)


def reconcile_payments(now):
    for payment in Payment.with_status(Status.UNKNOWN):
        if now - payment.last_attempt_at < GRACE_SECONDS:
            continue
        if payment.replays >= MAX_REPLAYS or now - payment.created_at > REPLAY_WINDOW_SECONDS:
            logger.warning("Payment %s needs a person to look it up at the provider", payment.id)
            continue
        _replay(payment, now)


def _replay(payment, now):
    payment.replays += 1
    payment.last_attempt_at = now
    payment.save()
    try:
        charge = psp.charge(payment)
    except psp.CardDeclined:
        payment.status = Status.FAILED
    except psp.ProviderError:
        # A replay that cannot connect says nothing about the first attempt.
        logger.info("Payment %s is still unknown", payment.id)
        return
    else:
        payment.status = Status.SUCCEEDED
        payment.charge_id = charge["id"]
    payment.save()
