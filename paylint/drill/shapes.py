"""The JSON that the provider answers with: a generic form, and one that the Stripe SDK accepts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .ledger import Charge

Body = Callable[[Charge], Mapping[str, Any]]


def error_body(kind: str, code: str, message: str) -> dict[str, Any]:
    """The Stripe SDK picks its exception from the status and `type`; other clients lose nothing by it."""
    return {"error": {"type": kind, "code": code, "message": message}}


def _generic_success(charge: Charge) -> dict[str, Any]:
    return {**charge.request.params, "id": charge.id, "status": "succeeded"}


def _generic_decline(charge: Charge) -> dict[str, Any]:
    return {
        "id": charge.id,
        "status": "declined",
        **error_body("card_error", "card_declined", "The card was declined."),
    }


def _stripe_success(charge: Charge) -> dict[str, Any]:
    params = charge.request.params
    # The SDK picks the class of its result from `object`: /v1/payment_intents/pi_1/confirm is a payment_intent.
    resource = charge.request.path.removeprefix("/v1").strip("/").partition("/")[0].removesuffix("s")
    amount = str(params.get("amount", ""))
    return {
        "id": charge.id,
        "object": resource,
        "status": _stripe_status(resource, params),
        "amount": int(amount) if amount.isdecimal() else None,
        "currency": params.get("currency"),
        "metadata": {
            name.removeprefix("metadata[").removesuffix("]"): value
            for name, value in params.items()
            if name.startswith("metadata[")
        },
        **({"paid": True} if resource == "charge" else {}),
    }


def _stripe_status(resource: str, params: Mapping[str, Any]) -> str:
    if resource in ("invoice", "payout"):
        return "paid"
    return "requires_capture" if params.get("capture_method") == "manual" else "succeeded"


@dataclass(frozen=True)
class Shape:
    success: Body = _generic_success
    decline: Body = _generic_decline
    decline_status: int = 402
    # What a search's `data` comes wrapped in.
    search_fields: tuple[tuple[str, Any], ...] = ()


PRESETS = {
    "generic": Shape(),
    "stripe": Shape(success=_stripe_success, search_fields=(("object", "search_result"), ("has_more", False))),
}
