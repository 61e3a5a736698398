"""A config value that remembers where it was written, whatever the format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from paylint.chain.hops import HOLE, ConfigError
from paylint.findings import Place

MAX_TEXT_LENGTH = 5_000_000

_SPELLED_HOLE = re.compile(r"\{\{ ([^{}]*) \}\}")
_NUMBER = re.compile(r"[-+]?\d{1,18}(\.\d+)?")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True, eq=False)
class Value:
    """A mapping, a list, a scalar as it was spelled, or nothing.

    Looking up never fails: what is absent is a false node at the place of its parent,
    and what a template may fill in is an `unknown` one.
    """

    data: dict[str, Value] | list[Value] | str | None
    place: Place
    # An explicit YAML tag, such as "!Ref" or "!reset". Other readers keep the value's source here: a resource, a flag.
    tag: str = ""
    # Not known until deployment. A string `data` then spells it, with `{{ expression }}` for each hole.
    unknown: bool = False
    # A mapping or list to which a template may add.
    partial: bool = False

    def __bool__(self) -> bool:
        return self.unknown or self.data is not None

    def __getitem__(self, key: str) -> Value:
        if isinstance(self.data, dict) and key in self.data:
            return self.data[key]
        if self.unknown:
            return self
        return Value(None, self.place, unknown=self.partial)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.data, dict) and key in self.data

    def __iter__(self) -> Iterator[Value]:
        """A list's elements. Any other value counts as a list of one, as many formats allow."""
        if isinstance(self.data, list):
            return iter(self.data)
        return iter([self] if self else [])

    def at(self, *keys: str) -> Value:
        node = self
        for key in keys:
            node = node[key]
        return node

    def items(self) -> list[tuple[str, Value]]:
        return list(self.data.items()) if isinstance(self.data, dict) else []

    def values(self) -> list[Value]:
        return list(self.data.values()) if isinstance(self.data, dict) else []

    @property
    def first(self) -> Value:
        return next(iter(self), Value(None, self.place, unknown=self.partial))

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.data, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.data, list)

    @property
    def spelling(self) -> str:
        """A scalar with its template holes left in, which still tells equal names from different ones."""
        return self.data if isinstance(self.data, str) else ""

    @property
    def text(self) -> str:
        """A known scalar; empty for anything else."""
        return "" if self.unknown else self.spelling

    @property
    def pattern(self) -> str:
        """A scalar with `HOLE` for each part that is not known."""
        if not self.unknown:
            return self.spelling
        holed = _SPELLED_HOLE.sub(HOLE, self.spelling)
        return holed if HOLE in holed else HOLE

    @property
    def holes(self) -> list[str]:
        """The expressions that are not known."""
        return _SPELLED_HOLE.findall(self.spelling) if self.unknown else []

    @property
    def texts(self) -> list[str]:
        return [element.text for element in self if element.text]

    @property
    def number(self) -> float | None:
        return float(self.text) if _NUMBER.fullmatch(self.text) else None

    @property
    def flag(self) -> bool | None:
        return _FLAGS.get(self.text.lower())


def hole(expression: str, place: Place) -> Value:
    return Value("{{ " + re.sub("[{}]", "", expression) + " }}", place, unknown=True)


def joined(parts: Sequence[Value], place: Place, separator: str = "") -> Value:
    """Scalars as one string. A lone part is returned itself, and so keeps the place where it is written."""
    if len(parts) == 1:
        return parts[0]
    parts = [
        part if part.holes or (isinstance(part.data, str) and not part.unknown) else hole("?", place) for part in parts
    ]
    if sum(len(part.spelling) for part in parts) > MAX_TEXT_LENGTH:
        raise ConfigError(f"a string grows past the limit of {MAX_TEXT_LENGTH:,} characters", place.line, place.path)
    return Value(separator.join(part.spelling for part in parts), place, unknown=any(part.unknown for part in parts))


def interpolated(text: str, marker: re.Pattern[str], fill: Callable[[re.Match[str]], Value], place: Place) -> Value:
    """The text with each match of `marker` filled in."""
    parts = []
    position = 0
    for found in marker.finditer(text):
        if found.start() > position:
            parts.append(Value(text[position : found.start()], place))
        parts.append(fill(found))
        position = found.end()
    if position < len(text):
        parts.append(Value(text[position:], place))
    return joined(parts, place)


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    """A mapping or list with each of its members changed; anything else as it is."""
    if value.is_mapping:
        return replace(value, data={key: change(member) for key, member in value.items()})
    return replace(value, data=[change(member) for member in value]) if value.is_list else value
