"""Takes places and lines from users' files into a report, without their secrets."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from paylint.audit.model import Spot
from paylint.chain.hops import HOLE
from paylint.findings import Place
from paylint.masking import mask_secrets
from paylint.sources.discovery import is_python
from paylint.sources.text import lines_of
from paylint.sources.tree import SourceTree

CONTEXT_LINES = 2
MAX_LINE_LENGTH = 200
# How much is read round what is shown, to tell whether it is part of a secret.
_LINES_BEFORE = 60
_CHARACTERS_READ = 4500
_STRING = r"""[bruf]{0,2}(?:\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)|"[^"\n]*"|'[^'\n]*')"""
# Looks ahead, because one name's value can be the next value's name.
_NAMED_STRINGS = re.compile(
    r"""(?<![\w-])(?=(?P<name>[\w-]{1,80})(?:['"],|['"]?\]?(?:: ?\w+)? ?[:=])"""
    rf"""[\s(\\]*(?P<value>(?:{_STRING}[\s\\]*)+))"""
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(?P<value>[\s\S]*?)(?:-----END|\Z)")


class Quoter:
    """Remembers which file each spot that it hands out is in."""

    def __init__(self) -> None:
        self._origins: dict[str, tuple[SourceTree, str]] = {}

    def spot(self, sources: SourceTree, place: Place) -> Spot:
        path = os.path.relpath(sources.root / place.path).replace(os.sep, "/")
        self._origins[path] = (sources, place.path)
        return Spot(path, place.line)

    def source_for(self, report: object) -> dict[str, dict[int, str]]:
        """The lines that a report cites. In a config file, where any neighbour may be a credential, only those."""
        wanted: dict[str, set[int]] = {}
        for spot in _spots_in(report):
            margin = CONTEXT_LINES if is_python(spot.path) else 0
            if spot.line:
                wanted.setdefault(spot.path, set()).update(range(spot.line - margin, spot.line + margin + 1))
        return {path: dict(self._quote(path, numbers)) for path, numbers in sorted(wanted.items())}

    def _quote(self, path: str, numbers: set[int]) -> Iterator[tuple[int, str]]:
        lines = lines_of(*self._origins[path])
        for run in runs(sorted(number for number in numbers if 0 < number <= len(lines))):
            window = [line[:_CHARACTERS_READ] for line in lines[max(run[0] - 1 - _LINES_BEFORE, 0) : run[-1]]]
            for number, line in zip(run, _mask_across_lines(window)[-len(run) :], strict=True):
                text = mask_secrets(line, config=not is_python(path)).expandtabs(4).rstrip()
                yield number, text if len(text) <= MAX_LINE_LENGTH else f"{text[:MAX_LINE_LENGTH]}…"


def runs(numbers: Iterable[int]) -> list[list[int]]:
    """Ascending numbers, split wherever one is skipped."""
    found: list[list[int]] = []
    for number in numbers:
        if found and found[-1][-1] == number - 1:
            found[-1].append(number)
        else:
            found.append([number])
    return found


def _mask_across_lines(lines: list[str]) -> list[str]:
    """Hides the secrets that no single line gives away: a wrapped assignment, a key block."""
    text = "\n".join(lines)
    wrapped = [
        match
        for match in _NAMED_STRINGS.finditer(text)
        if "\n" in text[match.start() : match.end("value")].rstrip() and _is_secret_name(match["name"])
    ]
    for match in (*wrapped, *_PRIVATE_KEY.finditer(text)):
        start, end = match.span("value")
        text = text[:start] + re.sub(r"""[^\s'"]""", "*", text[start:end]) + text[end:]
    return text.split("\n")


@cache
def _is_secret_name(name: str) -> bool:
    return mask_secrets(f'{name} = "x"').endswith('"*"')


def _spots_in(value: object) -> Iterator[Spot]:
    if isinstance(value, Spot):
        yield value
    elif is_dataclass(value):
        yield from _spots_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _spots_in(each)


def without_secrets(value: Any) -> Any:
    """A part of a report with all its wording masked, since wording quotes URLs, keys and settings."""
    if isinstance(value, str):
        return mask_secrets(value.replace(HOLE, "…"))
    if isinstance(value, list | tuple):
        return type(value)(map(without_secrets, value))
    if is_dataclass(value) and not isinstance(value, Spot | type):
        return replace(value, **{field.name: without_secrets(getattr(value, field.name)) for field in fields(value)})
    return value
