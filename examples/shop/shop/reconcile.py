"""Settles the payments that a killed worker left pending."""

from . import psp
from .models import Payment, Status

GRACE_SECONDS = 120


def reconcile_payments(now):
    for payment in Payment.with_status(Status.PENDING):
        if now - payment.created_at < GRACE_SECONDS:
            continue
        charges = psp.search_charges(payment.order_id)
        if charges:
            payment.status = Status.SUCCEEDED
            payment.charge_id = charges[0]["id"]
        else:
            payment.status = Status.FAILED
        payment.save()
