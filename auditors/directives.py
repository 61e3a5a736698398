"""The tree that the nginx, Apache and Caddy formats are all read into."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from paylint.chain.hops import ConfigError
from paylint.findings import Place

from .holes import with_holes

MAX_DEPTH = 20


@dataclass(eq=False)
class Directive:
    name: str
    arguments: Sequence[str]
    place: Place
    children: list[Directive] = field(default_factory=list)

    def all(self, name: str) -> Sequence[Directive]:
        return self._by_name.get(name, ())

    def last(self, name: str) -> Directive | None:
        return next(reversed(self.all(name)), None)

    def argument(self, index: int = 0) -> str:
        return self.arguments[index] if -len(self.arguments) <= index < len(self.arguments) else ""

    def descendants(self) -> list[Directive]:
        found, waiting = [], self.children[::-1]
        while waiting:
            found.append(waiting.pop())
            waiting += found[-1].children[::-1]
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Directive]]:
        by_name = defaultdict(list)
        for child in self.children:
            by_name[child.name].append(child)
        return by_name


class TreeBuilder:
    def __init__(self, path: str) -> None:
        self._open = [Directive("", (), Place(path, 1))]

    def add(self, words: Sequence[str], line: int, *, opens: bool = False) -> None:
        directive = Directive(words[0] if words else "", words[1:], Place(self._open[0].place.path, line))
        self._open[-1].children.append(directive)
        if opens:
            self._open.append(directive)
            check_depth(len(self._open), directive.place)

    def close(self, line: int) -> None:
        if len(self._open) == 1:
            raise ConfigError("this closes a block that was never opened", line, self._open[0].place.path)
        self._open.pop()

    def finish(self) -> Directive:
        if len(self._open) > 1:
            raise ConfigError("this block is never closed", self._open[-1].place.line, self._open[0].place.path)
        return self._open[0]


def check_depth(depth: int, place: Place) -> None:
    if depth > MAX_DEPTH:
        raise ConfigError(f"blocks nest deeper than the limit of {MAX_DEPTH} levels", place.line, place.path)


def parse_template(parse: Callable[[str, str], Directive], path: str, text: str) -> Directive:
    """With both branches of each template condition if their blocks balance, else with the first ones."""
    try:
        return parse(path, with_holes(text))
    except ConfigError:
        return parse(path, with_holes(text, with_alternatives=False))
