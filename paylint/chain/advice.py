"""The words for a hop, and for what would make it outlast a money call."""

import math
from collections.abc import Iterable

from paylint.chain.hops import Hop
from paylint.chain.routes import PaymentRoute

MARGIN_SECONDS = 5
START_ASYNCHRONOUSLY = "start the payment in a background job and let the client poll for its outcome"


def duration(seconds: float) -> str:
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + " s"


def routes_in_words(shown: PaymentRoute, affected: Iterable[PaymentRoute]) -> str:
    name = shown.path or f"the view in {shown.view.path}"
    others = len({(route.path, route.view) for route in affected}) - 1
    return f"{name} (and {others} more route{'s' * (others > 1)})" if others else name


def consistent_seconds(hops: tuple[Hop, ...], hop: Hop, budget: float) -> int:
    """Each hop outlasts the one inside it, so that the innermost failure is the one that gets reported."""
    inside = [each for each in hops[hops.index(hop) + 1 :] if each.timeout.limit != "none"]
    return math.ceil(budget / MARGIN_SECONDS + 1 + len(inside)) * MARGIN_SECONDS


def remedy(hop: Hop, wanted: int, budget: float) -> str:
    timeout = hop.timeout
    if timeout.ceiling is not None and timeout.ceiling <= budget:
        return (
            f"{hop.kind} cannot wait longer than {duration(timeout.ceiling)}: {START_ASYNCHRONOUSLY}, "
            "or fit the call's timeout and retries inside that"
        )
    seconds = wanted if timeout.ceiling is None else min(wanted, int(timeout.ceiling))
    setting = timeout.fix.replace("<s>", str(seconds)).replace("<ms>", str(seconds * 1000))
    return f"give {hop.kind} " + (f"`{setting}`" if setting else f"a {timeout.setting or 'timeout'} of {seconds} s")
