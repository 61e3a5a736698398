"""Rewrites Python 3.11 to 3.14 syntax as 3.10, keeping every statement on its line.

It goes through the text once and parses nothing, so `ast` has the last word on whether the result is Python.
"""

import re
from collections.abc import Iterator
from keyword import iskeyword

_STRING_START = r"""(?:(?<!\w)(?P<prefix>[rRbBuUfFtT]{1,2}))?(?P<quote>\"\"\"|'''|"|')"""
_NAMES = r"[\w.]+(?:[ \t]*,[ \t]*[\w.]+)+"
_TOKEN = re.compile(
    rf"{_STRING_START}|(?P<comment>#.*)"
    r"|(?P<generic>\b(?:def|class)[ \t]+\w+[ \t]*)(?=\[)"
    r"|\btype[ \t]+(?!(?:in|if|is|or|and|not|else)\b)(?P<alias>\w+)[ \t]*(?=[\[=])"
    rf"|\bexcept\b(?P<star>[ \t]*\*)?(?:[ \t]*(?P<classes>{_NAMES}),?(?=[ \t]*:))?"
    r"|(?:(?<!\w)(?P<owner>\w+)|(?<=[\])])(?P<result>))\[|[\[\](){}]"
    r"|(?P<unpacked>(?<=[\[,:])\s*\*)(?!\*)"
)
_IN_BRACKETS = re.compile(rf"{_STRING_START}|#.*|[\[\](){{}}]|![rsa]\b|:")
_IN_TEXT = re.compile(r"""\\N\{[\w -]*\}|\\[^{}]|\{\{|\{|\}|["']""")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_SUBSCRIPT = "subscript"


def in_older_syntax(text: str) -> str:
    pieces: list[str] = []
    brackets: list[str] = []
    position = 0
    while token := _TOKEN.search(text, position):
        rewritten, end = _rewritten(text, token, brackets)
        pieces += [text[position : token.start()], rewritten]
        position = end
    return "".join([*pieces, text[position:]])


def _rewritten(text: str, token: re.Match[str], brackets: list[str]) -> tuple[str, int]:
    """What stands for a token and all that belongs to it, and where that ends. `brackets` are those that are open."""
    written, end = token[0], token.end()
    if token["quote"]:
        return _older_string(text, token)
    if token["generic"] or token["alias"]:
        end = _end_of_brackets(text, end + 1) if text[end] == "[" else end
        kept = token["generic"] or token["alias"].ljust(len(written))
        return kept + re.sub(r"[^\n]", " ", text[token.end() : end]).replace("\n", "\\\n"), end
    if token["classes"]:
        return f"except({token['classes']})", end
    if token["star"]:
        return written.replace("*", " "), end
    if token["unpacked"]:
        is_annotation = text[token.start() - 1] == ":" and brackets[-1:] == ["("]
        return written.replace("*", " ") if is_annotation or brackets[-1:] == [_SUBSCRIPT] else written, end
    if written in _CLOSING:
        del brackets[-1:]
    elif not token["comment"] and written.endswith(_OPENING):
        is_subscript = token["result"] is not None or (token["owner"] and not iskeyword(token["owner"]))
        brackets.append(_SUBSCRIPT if is_subscript else written[-1])
    return written, end


def _older_string(text: str, start: re.Match[str]) -> tuple[str, int]:
    """A formatted or template string has no conversions or formats, and nothing in its holes that 3.10 refuses."""
    quote, prefix = start["quote"], (start["prefix"] or "").lower().replace("t", "f")
    pieces, position = [], start.end()
    for opening, code_end, end in _holes(text, start):
        pieces += [text[position:opening], _older_hole(text[opening + 1 : code_end], quote[0]) if code_end else ""]
        position = end
    body = "".join(pieces)
    padding = "\\\n" * (text.count("\n", start.start(), position) - body.count("\n"))
    return f"{prefix}{quote}{body}{padding}{quote}", position


def _older_hole(code: str, quote: str) -> str:
    other = "'" if quote == '"' else '"'
    if set(code) & set("\\\n#{") or (quote in code and other in code):
        return "{_}"
    return "{" + code.replace(quote, other) + "}"


def _holes(text: str, start: re.Match[str]) -> Iterator[tuple[int, int, int]]:
    """Where each hole of a string opens, its code ends, and it ends. Last comes the closing quote, with no code."""
    quote, has_holes = start["quote"], not {"f", "t"}.isdisjoint((start["prefix"] or "").lower())
    position = start.end()
    while mark := _IN_TEXT.search(text, position):
        position = mark.end()
        if text.startswith(quote, mark.start()):
            yield mark.start(), 0, mark.start() + len(quote)
            return
        if has_holes and mark[0] == "{":
            code_end, position = _ends_of_hole(text, position)
            yield mark.start(), code_end, position
    raise SyntaxError("a string is never closed")


def _ends_of_hole(text: str, position: int) -> tuple[int, int]:
    """Where its code ends, and where it does."""
    code_end = position = _end_of_brackets(text, position, also_at=("!", ":")) - 1
    while mark := _IN_TEXT.search(text, position):
        if mark[0] == "}":
            return code_end, mark.end()
        position = _ends_of_hole(text, mark.start() + 1)[1] if mark[0][0] == "{" else mark.end()
    raise SyntaxError("a hole in a string is never closed")


def _end_of_brackets(text: str, position: int, also_at: tuple[str, ...] = ()) -> int:
    """From inside brackets, to just after the one that closes them."""
    depth = 0
    while token := _IN_BRACKETS.search(text, position):
        position = [*_holes(text, token)][-1][2] if token["quote"] else token.end()
        if not depth and token[0].startswith((*_CLOSING, *also_at)):
            return token.start() + 1
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
    raise SyntaxError("a bracket is never closed")
