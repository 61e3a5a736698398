"""What names and phrases mean in payment code."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache

_WORD = re.compile(r"[A-Z]+\d[A-Z]+(?![a-z])|[a-z]\d[a-z](?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Outcome(Enum):
    """What a state says about a payment. Where a name holds words of several, the first here wins."""

    UNKNOWN = "unknown"
    FAILURE = "failure"
    CANCELLED = "cancelled"
    # Sent and not yet settled.
    PROCESSING = "processing"
    # Not sent yet, or sent: the name does not say.
    PENDING = "pending"
    INITIAL = "initial"
    UNDONE = "undone"
    SUCCESS = "success"

    @property
    def is_open(self) -> bool:
        return self in (Outcome.UNKNOWN, Outcome.PROCESSING, Outcome.PENDING)

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.FAILURE, Outcome.CANCELLED)


@cache
def words(name: str) -> tuple[str, ...]:
    """`captureOrder_v2` is capture, order, v, 2."""
    return tuple(word.lower() for word in _WORD.findall(name))


@cache
def squash(name: str) -> str:
    """One spelling for `Idempotency-Key`, `idempotency_key` and `idempotencyKey`."""
    return "".join(words(name))


def singular(word: str) -> str:
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


@cache
def _phrases(name: str) -> frozenset[str]:
    parts = words(name)
    runs = {"".join(parts[start : start + size]) for start in range(len(parts)) for size in (1, 2, 3, 4)}
    return frozenset(runs | set(map(singular, runs)))


class Vocabulary:
    """Named lists of words. An entry of several words matches them in a row, however they are joined."""

    def __init__(self, lists: Mapping[str, Iterable[str]]) -> None:
        self.lists = {kind: tuple(entries) for kind, entries in lists.items()}
        self._squashed = {kind: frozenset(map(squash, entries)) for kind, entries in self.lists.items()}
        self._outcomes: dict[str, Outcome | None] = {}

    def has(self, kind: str, name: str) -> bool:
        """Whether a name holds an entry of a list."""
        return not self._squashed[kind].isdisjoint(_phrases(name))

    def is_one(self, kind: str, name: str) -> bool:
        """Whether the whole name is an entry of a list."""
        whole = squash(name)
        return whole in self._squashed[kind] or singular(whole) in self._squashed[kind]

    def ends_with(self, kind: str, name: str) -> bool:
        parts = words(name)
        return any(self.is_one(kind, "".join(parts[-size:])) for size in (1, 2, 3))

    def starts_with(self, kind: str, name: str) -> bool:
        parts = words(name)
        return any(self.is_one(kind, "".join(parts[:size])) for size in (1, 2, 3))

    def first_of(self, kinds: Iterable[str], name: str) -> str | None:
        return next((kind for kind in kinds if self.has(kind, name)), None)

    def outcome(self, state: str) -> Outcome | None:
        if state not in self._outcomes:
            self._outcomes[state] = self._read_outcome(state)
        return self._outcomes[state]

    def _read_outcome(self, state: str) -> Outcome | None:
        if len(words(state)) > 6:
            return None
        for outcome in Outcome:
            if self.is_one(f"{outcome.value}_states", state):
                return outcome
        return next((outcome for outcome in Outcome if self.has(f"{outcome.value}_states", state)), None)
