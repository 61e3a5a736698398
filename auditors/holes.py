"""Template holes in the formats that are read as plain text."""

import re

from paylint.chain.hops import HOLE

from .templates import mask_template

_MARK = re.compile(r"__hole\d+__")
_ERB = re.compile(r"<%(=?)(?:[^%<]|%(?!>)|<(?!%))*%>")


def with_holes(text: str, *, with_alternatives: bool = True) -> str:
    """`HOLE` for each Jinja, Go or ERB expression, and nothing for a statement. Lines keep their numbers."""
    if "<%" in text:
        text = _ERB.sub(lambda action: (HOLE if action[1] else "") + "\n" * action[0].count("\n"), text)
    if "{{" not in text and "{%" not in text and "{#" not in text:
        return text
    template = mask_template(text, with_alternatives=with_alternatives)
    lines = _MARK.sub(HOLE, template.text).split("\n")
    for number, _ in template.insertions:
        lines[number] = HOLE
    return "\n".join(lines)


def why_unknown(text: str) -> str:
    return "the files do not show its value" if HOLE in text or "$" in text else f"`{text[:80]}` is not a valid value"


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else None
