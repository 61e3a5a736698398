"""Takes the payment for an order."""

from . import psp
from .models import Payment, Status


def pay_for_order(order_id, amount, card_token):
    payment = Payment.create(order_id, amount, card_token)
    if payment is None:
        return Payment.latest(order_id)
    try:
        charge = psp.charge(payment)
    except (psp.CardDeclined, psp.ProviderUnreachable):
        payment.status = Status.FAILED
    except psp.OutcomeUnknown:
        payment.status = Status.UNKNOWN
    else:
        payment.status = Status.SUCCEEDED
        payment.charge_id = charge["id"]
    payment.save()
    return payment
