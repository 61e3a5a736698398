"""Just enough of JavaScript and TypeScript to read the arguments of a call: tokens, brackets and declarations."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from paylint.findings import Place

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|"(?:\\.|[^"\\\n])*"?|(?<![\w])'(?:\\.|[^'\\\n])*'?"""
    r"""|`(?:\\.|\$\{(?:[^{}`]|`[^`]*`|\{[^{}]*\})*\}|[^`\\])*`?"""
    r"""|\d[\w.]*|[\w$]+|\.\.\.|=>|\?\?|\?\.|\|\||&&|[=!]==?|.""",
    re.S,
)
_REGEX = re.compile(r"/(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n\[]){1,400}/")
_BEFORE_REGEX = frozenset(("(", ",", "=", ":", "[", "!", "&&", "||", "?", "=>", "return", ";", "{"))
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_CONTINUES = frozenset((".", "?.", "+", "-", "*", "/", "?", ":", "||", "??", "&&", "=", "=>"))
_DECLARERS = ("const", "let", "var")


class Span(NamedTuple):
    """The tokens from `start` up to, not including, `end`."""

    start: int
    end: int


class Script:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.tokens: list[str] = []
        self._lines: list[int] = []
        # For each opening bracket its closer, and for each token the bracket that it is directly in.
        self._closers: dict[int, int] = {}
        self._parents: list[int] = []
        self._positions: dict[str, list[int]] = defaultdict(list)
        self._scan(text)
        self._assignments: dict[str, dict[int, list[int]]] = {}

    def _scan(self, text: str) -> None:
        opened = [-1]
        position, line = 0, 1
        while found := _TOKEN.match(text, position):
            if found[0] == "/" and self.token(len(self.tokens) - 1) in _BEFORE_REGEX:
                found = _REGEX.match(text, position) or found
            token, index, position = found[0], len(self.tokens), found.end()
            if not found.lastgroup:
                if token == _CLOSERS.get(self.token(opened[-1])):
                    self._closers[opened.pop()] = index
                self.tokens.append(token)
                self._lines.append(line)
                self._parents.append(opened[-1])
                self._positions[token].append(index)
                if token in _CLOSERS:
                    opened.append(index)
            line += token.count("\n")

    def token(self, index: int) -> str:
        return self.tokens[index] if 0 <= index < len(self.tokens) else ""

    def words(self, span: Span) -> list[str]:
        return self.tokens[span.start : span.end]

    def place(self, index: int) -> Place:
        return Place(self.path, self._lines[min(index, len(self._lines) - 1)] if self._lines else 1)

    def occurrences(self, token: str) -> list[int]:
        return self._positions.get(token, [])

    def after(self, index: int) -> int:
        """The token after this one, or after all that it opens."""
        return self._closers.get(index, index) + 1

    def enclosing(self, index: int) -> Iterator[int]:
        """The brackets around a token from the inside out, then -1 for the file."""
        while index >= 0:
            index = self._parents[index]
            yield index

    def outer(self, span: Span) -> Iterator[int]:
        """The tokens of a span that are in none of its brackets."""
        index = span.start
        while index < span.end:
            yield index
            index = self.after(index)

    def split(self, span: Span, *separators: str) -> list[Span]:
        cuts = [index for index in self.outer(span) if self.tokens[index] in separators]
        parts = map(Span, [span.start, *(cut + 1 for cut in cuts)], [*cuts, span.end])
        return [part for part in parts if part.start < part.end]

    def members(self, bracket: int) -> list[Span]:
        """What stands between the commas inside a bracket."""
        return self.split(Span(bracket + 1, self.after(bracket) - 1), ",")

    def arguments(self, name: int) -> list[Span] | None:
        """Those of the call whose name ends at this token, past any type arguments; None if it is no call."""
        index = self.past_type_arguments(name + 1)
        return self.members(index) if self.token(index) == "(" else None

    def past_type_arguments(self, start: int) -> int:
        index, depth = start, 0
        while self.token(start) == "<" and index < min(start + 200, len(self.tokens)):
            depth += {"<": 1, ">": -1}.get(self.tokens[index], 0)
            index = self.after(index)
            if not depth:
                return index
        return start

    def expression(self, start: int) -> Span:
        """From a token to the end of its expression, with or without a semicolon."""
        index = start
        while self.token(index) not in ("", ";", ",", ")", "]", "}"):
            starts_line = index > start and self._lines[index] > self._lines[index - 1]
            if starts_line and self.tokens[index] not in _CONTINUES and self.tokens[index - 1] not in _CONTINUES:
                break
            index = self.after(self.past_type_arguments(index))
        return Span(start, index)

    def definition(self, name: str, use: int) -> Span | None:
        """What a name was given: in the innermost block around the use, and last before it if it can be."""
        blocks = self._assigned(name)
        for bracket in self.enclosing(use):
            if starts := blocks.get(bracket):
                return self.expression(starts[max(bisect_left(starts, use) - 1, 0)])
            if self._is_parameter(name, bracket):
                return None
        return None

    def _assigned(self, name: str) -> dict[int, list[int]]:
        if name not in self._assignments:
            blocks = self._assignments[name] = defaultdict(list)
            for index in self.occurrences(name):
                is_field = self.tokens[max(index - 2, 0) : index] == ["this", "."]
                equals = self._past_annotation(index)
                is_default = self.token(self._parents[index]) == "("
                if self.token(equals) == "=" and not is_default and (is_field or self.token(index - 1) != "."):
                    # A field that one method sets is there for the whole class.
                    around = list(self.enclosing(index))
                    blocks[around[-2] if is_field and len(around) > 1 else around[0]].append(equals + 1)
        return self._assignments[name]

    def _past_annotation(self, name: int) -> int:
        index = name + 1
        if self.token(index) == ":" and self.token(name - 1) in (*_DECLARERS, "private", "readonly", "public"):
            while index < name + 40 and self.token(index) not in ("=", ";", ""):
                index = self.after(index)
        return index

    def _is_parameter(self, name: str, brace: int) -> bool:
        closer = brace - 1 - (self.token(brace - 1) == "=>")
        if self.token(brace) != "{" or self.token(closer) != ")":
            return False
        opener = self._parents[closer - 1] if self.token(closer - 1) != "(" else closer
        is_function = self.token(opener - 1) not in ("if", "for", "while", "switch")
        return is_function and name in self.tokens[opener:closer]
