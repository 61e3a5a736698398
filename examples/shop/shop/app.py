"""The shop's HTTP API, and the command that cron runs."""

import time

from flask import Flask, abort, request

from .checkout import pay_for_order
from .models import Status
from .reconcile import reconcile_payments

PRICES = {"teapot": 2400, "kettle": 5900}

app = Flask(__name__)


@app.post("/api/pay")
def pay():
    order = request.get_json()
    if order["item"] not in PRICES:
        abort(404)
    payment = pay_for_order(order["order_id"], PRICES[order["item"]], order["card_token"])
    if payment.status is Status.SUCCEEDED:
        return {"message": "Thank you for your order."}
    if payment.status is Status.FAILED:
        return {"message": "Your payment failed. Please try again."}, 402
    return {"message": "We are confirming your payment."}, 202


@app.cli.command()
def reconcile():
    reconcile_payments(time.time())
