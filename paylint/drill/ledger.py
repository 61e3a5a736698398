"""What the provider has executed and what it was sent, and the invariant over them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .messages import Request


@dataclass
class Charge:
    """One executed mutation. Refunds, captures and payouts are kept the same way."""

    id: str
    request: Request
    key: str | None
    declined: bool
    in_flight: bool
    searchable: bool = False


@dataclass(frozen=True)
class Attempt:
    """One mutation as it was received, whether it was executed, replayed or rejected."""

    request: Request
    key: str | None
    # The script's step for this request.
    step: str
    # What the provider did, in words.
    result: str


def describe_double_charges(charges: Sequence[Charge], attempts: Sequence[Attempt], per: str | None) -> str:
    """The report of each intent that was charged more than once; empty when there is none."""
    by_intent = defaultdict(list)
    for charge in charges:
        by_intent[_intent(charge.request, per)].append(charge.id)
    lines = []
    for intent, ids in by_intent.items():
        if len(ids) > 1:
            lines.append(f"{len(ids)} charges for one intent ({intent}): {', '.join(ids)}")
            lines += _describe_attempts([each for each in attempts if _intent(each.request, per) == intent])
    return "\n".join(lines)


def _intent(request: Request, per: str | None) -> str:
    # The path is part of it, so that an authorization and its capture are two intents.
    endpoint = f"{request.method} {request.path}"
    value = request.field(per) if per else None
    return endpoint if value is None else f"{endpoint}, {per}={value}"


def _describe_attempts(attempts: Sequence[Attempt]) -> list[str]:
    return [
        f"  {number}. {f'key {attempt.key}' if attempt.key else 'no key'}: {attempt.result} [{attempt.step}]"
        for number, attempt in enumerate(attempts, 1)
    ]
