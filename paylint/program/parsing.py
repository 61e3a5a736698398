"""Bytes in, syntax tree out."""

import ast
import warnings
from importlib.util import decode_source

from paylint.program.older_syntax import in_older_syntax

MAX_LINE_LENGTH = 200_000


class Unparsable(Exception):
    """Why a file is not Python that can be analysed."""


def parse(content: bytes) -> tuple[ast.Module, str]:
    """The tree and the text."""
    text = decode(content)
    return parse_text(text), text


def decode(content: bytes) -> str:
    if b"\0" in content:
        raise Unparsable("holds a NUL byte: a binary file, or text saved as UTF-16")
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise Unparsable(f"cannot be decoded: {error}") from None
    # Before 3.11 the interpreter can crash on a very long expression instead of raising.
    if len(text) > MAX_LINE_LENGTH and max(map(len, text.split("\n"))) > MAX_LINE_LENGTH:
        raise Unparsable(f"has a line longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return text


def parse_text(text: str) -> ast.Module:
    """Syntax newer than this interpreter is rewritten first, line for line."""
    try:
        return parse_as_written(text)
    except SyntaxError as error:
        refusal = Unparsable(f"syntax error on line {error.lineno}: {error.msg}")
    try:
        return parse_as_written(in_older_syntax(text))
    except (SyntaxError, RecursionError):
        raise refusal from None


def parse_as_written(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (RecursionError, MemoryError):
            raise Unparsable("nested more deeply than Python itself can parse") from None
