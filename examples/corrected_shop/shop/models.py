"""The shop's record of a payment."""

import time
import uuid
from dataclasses import dataclass
from enum import Enum

from . import db


class Status(str, Enum):
    UNKNOWN = "unknown"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


@dataclass
class Payment:
    id: int
    order_id: str
    amount: int
    card_token: str
    status: Status
    idempotency_key: str
    created_at: float
    last_attempt_at: float
    replays: int
    charge_id: str | None

    def __post_init__(self):
        self.status = Status(self.status)

    @classmethod
    def create(cls, order_id, amount, card_token):
        """Store a new payment, or return None if the order has one that did not fail."""
        now = time.time()
        # Unknown from the start, so that the record is right even if the worker dies during the charge.
        rows = db.execute(
            "INSERT OR IGNORE INTO payments"
            " (order_id, amount, card_token, status, idempotency_key, created_at, last_attempt_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING *",
            (order_id, amount, card_token, Status.UNKNOWN.value, str(uuid.uuid4()), now, now),
        )
        return cls(**rows[0]) if rows else None

    @classmethod
    def latest(cls, order_id):
        return cls(**db.execute("SELECT * FROM payments WHERE order_id = ? ORDER BY id DESC", (order_id,))[0])

    @classmethod
    def with_status(cls, status):
        return [cls(**row) for row in db.execute("SELECT * FROM payments WHERE status = ?", (status.value,))]

    def save(self):
        db.execute(
            "UPDATE payments SET status = ?, charge_id = ?, last_attempt_at = ?, replays = ? WHERE id = ?",
            (self.status.value, self.charge_id, self.last_attempt_at, self.replays, self.id),
        )
