"""A config value that remembers where it was written, whatever the format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from paylint.findings import Place

_NUMBER = re.compile(r"[-+]?\d{1,18}(\.\d+)?")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True, eq=False)
class Node:
    """A mapping, a list, a scalar as it was spelled, or nothing.

    Looking up never fails: what is absent is a false node at the place of its parent,
    and what a template may fill in is an `unknown` one.
    """

    value: dict[str, Node] | list[Node] | str | None
    place: Place
    # An explicit YAML tag, such as "!Ref" or "!reset".
    tag: str = ""
    # Not known until deployment. A string `value` then spells the expression.
    unknown: bool = False
    # A mapping or list to which a template may add.
    partial: bool = False

    def __bool__(self) -> bool:
        return self.unknown or self.value is not None

    def __getitem__(self, key: str) -> Node:
        if isinstance(self.value, dict) and key in self.value:
            return self.value[key]
        if self.unknown:
            return self
        return Node(None, self.place, unknown=self.partial)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __iter__(self) -> Iterator[Node]:
        """A list's elements. Any other value counts as a list of one, as many formats allow."""
        if isinstance(self.value, list):
            return iter(self.value)
        return iter([self] if self else [])

    def at(self, *keys: str) -> Node:
        node = self
        for key in keys:
            node = node[key]
        return node

    def items(self) -> list[tuple[str, Node]]:
        return list(self.value.items()) if isinstance(self.value, dict) else []

    def values(self) -> list[Node]:
        return list(self.value.values()) if isinstance(self.value, dict) else []

    @property
    def first(self) -> Node:
        return next(iter(self), Node(None, self.place, unknown=self.partial))

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def spelling(self) -> str:
        """A scalar with its template holes left in, which still tells equal names from different ones."""
        return self.value if isinstance(self.value, str) else ""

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
