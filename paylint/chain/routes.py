"""What the code contributes to a chain: the routes that reach money calls, and how long those wait."""

from dataclasses import dataclass
from typing import Literal

from paylint.findings import Place, Step


@dataclass(frozen=True)
class Budget:
    """How long a money call waits on a provider that accepts it and stays silent."""

    limit: Literal["set", "default", "none", "unknown"]
    # None for the limits "none" and "unknown".
    seconds: float | None
    # What sets the timeout, or the call where a default applies.
    place: Place
    # The sum in words: "3 attempts x 80 s + 1.5 s backoff".
    working: str


@dataclass(frozen=True)
class PaymentRoute:
    """One framework route joined to one money call that it reaches."""

    # The whole path, with `{name}` for a parameter; None for a view whose URL the files do not show.
    path: str | None
    view: Place
    call: Place
    # "POST /v2/charges" or "stripe.PaymentIntent.create".
    description: str
    budget: Budget
    # From the view to the call.
    trace: tuple[Step, ...]
    # A second delivery of one request sends the same idempotency key.
    same_key_when_resent: bool
    # A blocking call inside `async def`, which stops a worker's heartbeat.
    blocks_event_loop: bool = False
