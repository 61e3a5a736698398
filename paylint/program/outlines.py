"""Parses a long file without the bodies of its functions, each of which is parsed when it is first read.

The tree is the one that `ast.parse` gives. Where the text leaves any doubt about that, the whole file is parsed.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from paylint.program.parsing import Unparsable, parse_as_written, parse_text
from paylint.program.scopes import statements_in

MIN_OUTLINED_LENGTH = 8_000
# Each body is parsed behind enough empty lines to keep its numbers, which at some point costs more than the file.
_MAX_SINGLE_BODIES = 200
# Stands for a line end inside a string. No source file holds one.
_HIDDEN_BREAK = "\0"
# One that is never closed runs to the end, or each later quote would be tried in turn.
_LONG_STRING = re.compile(
    "|".join(rf"{q * 3}[^{q}\\]*(?:(?:\\.?|{q}(?!{q * 2}))[^{q}\\]*)*(?:{q * 3}|\Z)" for q in "\"'"), re.DOTALL
)
_OUTSIDE_STRINGS = re.compile(r"""(?:[^"'#]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*""")
_HEADER = re.compile(r"\n([ \t]*)(?:async )?def (?:.*\n(?=\1[ \t)\]]|\n))*?.*:[ \t]*(?:#.*)?(?=\n)")
_QUOTES = '"""'


class _Doubt(Exception):
    """The outline may differ from the file."""


class _Body(NamedTuple):
    # The line of the colon that it follows.
    after_line: int
    last_line: int
    text: str


class _Deferred:
    read_body: Callable[[], list[ast.stmt]]

    @cached_property
    def body(self) -> list[ast.stmt]:
        return self.read_body()


# Named as their bases are, because visitors such as `ast.unparse` go by the name of a node's class.
class FunctionDef(ast.FunctionDef, _Deferred):
    pass


class AsyncFunctionDef(ast.AsyncFunctionDef, _Deferred):
    pass


def parse_lazily(text: str, refuse: Callable[[str], None]) -> ast.Module:
    """`refuse` is told why, if a body that is read later shows that the file cannot be parsed."""
    if len(text) >= MIN_OUTLINED_LENGTH:
        try:
            return _Outliner(text, refuse).tree()
        except (_Doubt, SyntaxError):
            pass
    return parse_text(text)


class _Outliner:
    def __init__(self, text: str, refuse: Callable[[str], None]) -> None:
        self._text = text
        self._refuse = refuse
        self._bodies_read = 0

    def tree(self) -> ast.Module:
        outline, bodies = _without_bodies(self._text)
        tree = parse_as_written(outline)
        for function, is_conditional in _outer_functions(tree):
            body = bodies.pop(function.lineno, None)
            if body is None:
                continue
            if (function.body[0].lineno, function.end_lineno) != (body.after_line + 1, body.last_line):
                raise _Doubt
            # Such a definition is run as a statement, and statements are told apart by their exact class.
            if is_conditional:
                function.body = _parse_body(body)
            else:
                del function.body
                vars(function)["read_body"] = partial(self._read, function.lineno, body)
                function.__class__ = FunctionDef if isinstance(function, ast.FunctionDef) else AsyncFunctionDef
        if bodies:
            raise _Doubt
        return tree

    def _read(self, line: int, body: _Body) -> list[ast.stmt]:
        self._bodies_read += 1
        if self._bodies_read <= _MAX_SINGLE_BODIES:
            try:
                return _parse_body(body)
            except (SyntaxError, Unparsable):
                pass
        nothing = ast.Pass(lineno=line, col_offset=0, end_lineno=line, end_col_offset=0)
        return self._bodies_of_whole_file.get(line, [nothing])

    @cached_property
    def _bodies_of_whole_file(self) -> dict[int, list[ast.stmt]]:
        try:
            return {function.lineno: function.body for function, _ in _outer_functions(parse_text(self._text))}
        except Unparsable as error:
            self._refuse(str(error))
            return {}


def _without_bodies(text: str) -> tuple[str, dict[int, _Body]]:
    """The text with a string of the same extent in each body's place, and the bodies by the line of their `def`."""
    if "\f" in text:
        raise _Doubt
    pieces, bodies = [], {}
    line, counted, copied = 1, 0, 0
    code = _with_strings_on_one_line(text)
    end = 0
    while header := _HEADER.search(code, end):
        start, indent = header.end(), header[1]
        end = _end_of_block(code, start, len(indent))
        end_column = len(text[text.rfind("\n", 0, end) + 1 : end].rstrip(" \t").encode())
        length = text.count("\n", start, end)
        last = code[code.rfind("\n", 0, end) + 1 : end].rstrip()
        # Where such a body ends cannot be told without parsing it.
        if length < 2 or end_column < len(_QUOTES) or "#" in last or last.endswith((";", "\\")):
            continue
        line, counted = line + text.count("\n", counted, header.end(1)), header.end(1)
        after_line = line + text.count("\n", counted, start)
        bodies[line] = _Body(after_line, after_line + length, text[start:end])
        pieces += [text[copied:start], f"\n{indent} {_QUOTES}", "\n" * (length - 1), _QUOTES.rjust(end_column)]
        copied = end
    return "".join([*pieces, text[copied:]]), bodies


def _end_of_block(code: str, start: int, indent: int) -> int:
    """The end of the last line of code that is indented further."""
    following = re.compile(rf"\n(?![ \t]{{{indent + 1}}})[ \t]*[^#\s]").search(code, start)
    end = following.start() if following else len(code)
    while end > start and code[(line_start := code.rfind("\n", 0, end)) : end].lstrip()[:1] in ("", "#"):
        end = line_start
    return end


def _with_strings_on_one_line(text: str) -> str:
    """Of the same length, and such that no line of a string can be taken for code."""
    pieces, copied = [], 0
    for string in _LONG_STRING.finditer(text):
        before = text[copied : string.start()]
        if not _OUTSIDE_STRINGS.fullmatch(before, before.rfind("\n") + 1):
            raise _Doubt
        pieces += [before, string[0].replace("\n", _HIDDEN_BREAK)]
        copied = string.end()
    return "".join([*pieces, text[copied:]])


def _outer_functions(tree: ast.Module) -> Iterator[tuple[ast.FunctionDef | ast.AsyncFunctionDef, bool]]:
    """Those in no other function, and whether each stands under an `if` or the like."""
    pending: list[ast.Module | ast.ClassDef] = [tree]
    while pending:
        body = pending.pop().body
        unconditional = set(body)
        for node in statements_in(body):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                yield node, node not in unconditional
            elif isinstance(node, ast.ClassDef):
                pending.append(node)


def _parse_body(body: _Body) -> list[ast.stmt]:
    block = parse_as_written("\n" * (body.after_line - 1) + f"if 1:{body.text}\n").body[0]
    assert isinstance(block, ast.If)
    return block.body
