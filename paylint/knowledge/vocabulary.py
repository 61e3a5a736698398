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


@cache
def _ends(name: str) -> tuple[list[str], list[str]]:
    """The phrases that a name starts with, and those that it ends with."""
    parts = words(name)
    starts, ends = ["".join(parts[:size]) for size in (1, 2, 3)], ["".join(parts[-size:]) for size in (1, 2, 3)]
    return [*starts, *map(singular, starts)], [*ends, *map(singular, ends)]


class Vocabulary:
    """Named lists of words, from `words/*.toml` and the settings.

    An entry of several words matches them in a row, however they are joined.
    """

    def __init__(self, lists: Mapping[str, Iterable[str]]) -> None:
        self.lists = {kind: tuple(entries) for kind, entries in lists.items()}
        self._squashed = {kind: frozenset(map(squash, entries)) for kind, entries in self.lists.items()}
        # The same few names are asked about many thousands of times.
        self.has = cache(self._has)
        self.is_one = cache(self._is_one)
        self.ends_with = cache(self._ends_with)
        self.any_part_ends_with = cache(self._any_part_ends_with)
        self.starts_with = cache(self._starts_with)
        self.quotes = cache(self._quotes)
        self.first_of = cache(self._first_of)
        self.outcome = cache(self._outcome)

    def _has(self, kind: str, name: str) -> bool:
        """Whether a name holds an entry of a list."""
        return not self._squashed[kind].isdisjoint(_phrases(name))

    def _is_one(self, kind: str, name: str) -> bool:
        """Whether the whole name is an entry of a list."""
        whole = squash(name)
        return whole in self._squashed[kind] or singular(whole) in self._squashed[kind]

    def _ends_with(self, kind: str, name: str) -> bool:
        return not self._squashed[kind].isdisjoint(_ends(name)[1])

    def _any_part_ends_with(self, kind: str, path: str) -> bool:
        return any(self.ends_with(kind, part) for part in path.split("."))

    def _starts_with(self, kind: str, name: str) -> bool:
        return not self._squashed[kind].isdisjoint(_ends(name)[0])

    def _quotes(self, kind: str, text: str) -> bool:
        """Whether a sentence holds an entry letter for letter, which also works for scripts that have no spaces."""
        return any(map(text.lower().__contains__, self.lists[kind]))

    def _first_of(self, kinds: tuple[str, ...], name: str) -> str | None:
        return next((kind for kind in kinds if self.has(kind, name)), None)

    def _outcome(self, state: str) -> Outcome | None:
        if len(words(state)) > 6:
            return None
        for outcome in Outcome:
            if self.is_one(f"{outcome.value}_states", state):
                return outcome
        return next((outcome for outcome in Outcome if self.has(f"{outcome.value}_states", state)), None)
