"""Parses as much of a shell script as start-up scripts use. What it does not understand, it passes over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from paylint.chain.hops import ConfigError

MAX_DEPTH = 50

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&?|&&|\|\||[;&|()\n]")
_REDIRECTION = re.compile(r"<<<|(<<)-?|&>>?|[0-9]?(?:>>|[<>][&|]?)")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+|\\.|\$(?![({])""", re.S)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")", "{": "}"}
_ENDERS = {"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;"}


class Token(NamedTuple):
    """A word as it is written, quotes included, or an operator."""

    text: str
    line: int
    is_operator: bool = False


@dataclass
class Command:
    words: list[Token]


@dataclass
class Choice:
    """`if`, `&&`, `||` or a loop. A test of None cannot be decided."""

    test: list[Statement] | None
    then: list[Statement]
    otherwise: list[Statement] = field(default_factory=list)
    # `a && b` and `a || b` have the status of `a` where `b` does not run.
    is_operator: bool = False


@dataclass
class Case:
    subject: Token
    arms: list[tuple[list[Token], list[Statement]]]


@dataclass
class Function:
    name: str
    body: list[Statement]


Statement = Command | Choice | Case | Function


def parse_script(text: str, first_line: int = 1) -> list[Statement]:
    return _Parser(list(tokens(text, first_line))).script()


def tokens(text: str, line: int = 1) -> Iterator[Token]:
    """Without comments, redirections and here-documents."""
    position = 0
    heredocs: list[str] = []
    while position < len(text):
        blank = _BLANK.match(text, position)
        start = end = blank.end() if blank else position
        line += text.count("\n", position, start)
        if redirection := _REDIRECTION.match(text, start):
            target = _BLANK.match(text, redirection.end())
            target_start = target.end() if target else redirection.end()
            end = _end_of_word(text, target_start)
            if redirection[1]:
                heredocs.append(text[target_start:end].strip("'\"\\"))
        elif operator := _OPERATOR.match(text, start):
            end = operator.end()
            yield Token(operator[0][:2], line, is_operator=True)
            while operator[0] == "\n" and heredocs and end < len(text):
                closing = re.compile(rf"^[ \t]*{re.escape(heredocs.pop(0))}[ \t]*$", re.M).search(text, end)
                end = closing.end() if closing else len(text)
        elif (end := _end_of_word(text, start)) > start:
            yield Token(text[start:end], line)
        position = max(end, start + 1)
        line += text.count("\n", start, position)


def end_of_group(text: str, start: int) -> int:
    """The index after the quote or bracket that closes the one at `start`."""
    closers = [_CLOSERS[text[start]]]
    position = start + 1
    while closers and position < len(text):
        character, closer = text[position], closers[-1]
        if character == closer:
            closers.pop()
        elif closer != "'":
            if character == "\\":
                position += 1
            elif (character in "({" and text[position - 1] == "$") or (closer in ")}" and character in "'\"`("):
                closers.append(_CLOSERS[character])
        position += 1
    return min(position, len(text))


def _end_of_word(text: str, position: int) -> int:
    start = position
    while position < len(text):
        character = text[position]
        if plain := _PLAIN.match(text, position):
            position = plain.end()
        elif character == "$":
            position = end_of_group(text, position + 1)
        elif character in "'\"`" or (character == "(" and position > start and text[position - 1] == "="):
            position = end_of_group(text, position)
        else:
            break
    return position


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens[::-1]
        self._depth = 0

    def script(self) -> list[Statement]:
        statements = []
        while self._tokens:
            statements += self._block()
            del self._tokens[-1:]
        return statements

    def _take(self, *texts: str) -> bool:
        if self._tokens and self._tokens[-1].text in texts:
            self._tokens.pop()
            return True
        return False

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            line = self._tokens[-1].line if self._tokens else 0
            raise ConfigError(f"nested deeper than the limit of {MAX_DEPTH} levels", line)

    def _block(self, closer: str = "") -> list[Statement]:
        self._deeper()
        statements = []
        while self._tokens and self._tokens[-1].text not in _ENDERS:
            if not self._take(";", "\n", "&", "|", "&&", "||"):
                statements += self._and_or()
        self._take(closer)
        self._depth -= 1
        return statements

    def _and_or(self) -> list[Statement]:
        statements = self._statement()
        for _ in range(MAX_DEPTH):
            if not self._tokens or self._tokens[-1].text not in ("&&", "||"):
                break
            is_and = self._tokens.pop().text == "&&"
            while self._take("\n"):
                pass
            right = self._statement()
            statements = [Choice(statements, right if is_and else [], [] if is_and else right, is_operator=True)]
        return statements

    def _statement(self) -> list[Statement]:
        if self._take("if"):
            return [self._if()]
        if self._take("while", "until", "for", "select"):
            self._block("do")
            return [Choice(None, self._block("done"))]
        if self._take("case"):
            return self._case()
        if self._take("{"):
            return self._block("}")
        if self._take("("):
            return self._block(")")
        is_function = self._take("function")
        words = self._words(most=1 if is_function else len(self._tokens))
        if len(words) == 1 and [token.text for token in self._tokens[-2:]] == [")", "("]:
            del self._tokens[-2:]
            is_function = True
        if not (is_function and words):
            return [Command(words)]
        while self._take("\n"):
            pass
        return [Function(words[0].text, self._block("}") if self._take("{") else [])]

    def _words(self, most: int) -> list[Token]:
        words: list[Token] = []
        in_test = False
        while self._tokens and len(words) < most:
            token = self._tokens[-1]
            if token.is_operator and (not in_test or token.text == "\n"):
                break
            in_test = token.text == "[[" or (in_test and token.text != "]]")
            words.append(self._tokens.pop())
        return words

    def _if(self) -> Choice:
        first = last = Choice(self._block("then"), self._block())
        depth = self._depth
        while self._take("elif"):
            self._deeper()
            following = Choice(self._block("then"), self._block())
            last.otherwise, last = [following], following
        if self._take("else"):
            last.otherwise = self._block()
        self._take("fi")
        self._depth = depth
        return first

    def _case(self) -> list[Statement]:
        subject = self._words(most=1)
        self._take("in")
        arms = []
        while self._tokens and not self._take("esac"):
            if self._take("\n", ";;", "("):
                continue
            patterns = []
            while self._tokens and not self._take(")"):
                patterns.append(self._tokens.pop())
            arms.append(([pattern for pattern in patterns if not pattern.is_operator], self._block()))
        return [Case(subject[0], arms)] if subject else []
