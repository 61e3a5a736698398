"""Envoy's retry conditions, which Istio shares."""

from collections.abc import Iterable

_AFTER_SENDING = ("5xx", "gateway-error", "reset")


def resending_conditions(retry_on: str, status_codes: Iterable[str] = ()) -> list[str]:
    """The conditions that can hold after a request was delivered."""
    words = [word.strip() for word in retry_on.split(",")]
    if "retriable-status-codes" in words:
        words += status_codes
    return [word for word in words if word in _AFTER_SENDING or (word.isdigit() and word.startswith("5"))]
