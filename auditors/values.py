"""A config value that remembers where it was written, whatever the format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from paylint.findings import Place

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
    # An explicit YAML tag, such as "!Ref" or "!reset".
    tag: str = ""
    # Not known until deployment. A string `data` then spells the expression.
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
    def texts(self) -> list[str]:
        return [element.text for element in self if element.text]

    @property
    def number(self) -> float | None:
        return float(self.text) if _NUMBER.fullmatch(self.text) else None

    @property
    def flag(self) -> bool | None:
        return _FLAGS.get(self.text.lower())
