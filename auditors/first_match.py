"""Keeps a long first-match list quick to search, by how the paths that each entry takes must start."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

_LITERAL_START = re.compile(r"\^((?:[\w/-](?![?*{]))*)")


class FirstMatch(Generic[T]):
    def __init__(self, entries: Sequence[T], starts: Callable[[T], Iterable[str]]) -> None:
        """An entry with no starts may match anything."""
        self._entries = entries
        self._numbers: dict[str, list[int]] = defaultdict(list)
        for number, entry in enumerate(entries):
            for start in list(starts(entry)) or [""]:
                self._numbers[start.lower()].append(number)
        self._lengths = {len(start) for start in self._numbers}

    def candidates(self, *texts: str) -> list[T]:
        """In their order, the entries that may match one of the texts."""
        starts = {text[:length].lower() for text in texts for length in self._lengths}
        return [self._entries[number] for number in sorted({n for each in starts for n in self._numbers.get(each, ())})]


def regex_start(pattern: str) -> str:
    """What every text that the pattern is found in starts with."""
    has_alternatives = "|" in re.sub(r"(?<!\\)\([^()]*\)", "", pattern)
    literal = _LITERAL_START.match(pattern)
    return literal[1] if literal and not has_alternatives else ""
