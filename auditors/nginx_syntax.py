"""Parses nginx's syntax. Any directive is taken in any block, since repositories hold fragments."""

import re

from paylint.chain.hops import HOLE, ConfigError

from .directives import Directive, TreeBuilder

_TOKEN = re.compile(
    r"""(?P<skip>\s+|\#[^\n]*)
    |(?P<mark>[;{}])
    |"(?P<double>(?:\\.|[^"\\])*)"
    |'(?P<single>(?:\\.|[^'\\])*)'
    |(?P<word>(?:\$\{[^\s{};]*\}|\\.|[^\s;{}"'])(?:\$\{[^\s{};]*\}|\\.|[^\s;{])*)""",
    re.S | re.X,
)
_LUA_TOKEN = re.compile(r"""\[\[[^\]]*\]\]|--[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[{}]""")
# A line that a template fills with whole directives.
_INSERTION = re.compile(rf"{HOLE}+|\$\{{\w+\}}|\$[A-Z_]+")
_REST_OF_LINE = re.compile(r"[ \t]*(#[^\n]*)?(\n|$)")


def parse_nginx(path: str, text: str) -> Directive:
    """A template's insertion is a directive named `HOLE`."""
    tree = TreeBuilder(path)
    words: list[str] = []
    position, line, first_line = 0, 1, 1
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None:
            raise ConfigError("this quote is never closed", line, path)
        end = token.end()
        first_line = first_line if words else line
        if token["mark"] == "{" and words and words[0].endswith("_by_lua_block"):
            end, words = _end_of_lua(text, end), []
        elif token["mark"] == "}":
            _expect_no_words(words, first_line, path)
            tree.close(line)
            words = []
        elif token["mark"]:
            tree.add(words, first_line, opens=token["mark"] == "{")
            words = []
        elif token["word"] and not words and _INSERTION.fullmatch(token[0]) and _REST_OF_LINE.match(text, end):
            tree.add([HOLE], line)
        elif token["word"] and token[0].startswith(HOLE) and not words:
            # `{{ '#' if off }}proxy_buffering on;` and a name that is a hole.
            words.append(token[0].lstrip(HOLE) or HOLE)
        elif token.lastgroup and not token["skip"]:
            words.append(re.sub(r"""\\(["'\\])""", r"\1", token[token.lastgroup]))
        line += text.count("\n", position, end)
        position = end
    _expect_no_words(words, first_line, path)
    return tree.finish()


def _expect_no_words(words: list[str], line: int, path: str) -> None:
    if words and HOLE not in "".join(words):
        raise ConfigError(f"`{words[0][:40]}` has no closing `;`", line, path)


def _end_of_lua(text: str, position: int) -> int:
    depth = 1
    for token in _LUA_TOKEN.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)
