"""Regular expressions written in config files, run so that a bad one cannot hang the check."""

import re
from functools import cache
from typing import Any

from paylint.chain.hops import ConfigError

MATCH_SECONDS = 0.25

_GROUP = re.compile(r"\((?:\?(?:P?<\w+>|:))?([^()|]*)(?:\|[^()]*)?\)(\?|\*)?")
_CLASS = re.compile(r"(\[\^?(?:\\.|[^\]\\])+\]|\\[dwS]|(?<!\\)\.)(\*|\?|\+|\{[0-9,]+\})?\??")


def search(pattern: str, text: str, *, ignore_case: bool = False, line: int = 0, path: str = "") -> Any:
    """The first match of a PCRE or RE2 pattern, or None. Anchor the pattern for a full match.

    Raises `ConfigError` at `path` and `line` for a pattern that is invalid or backtracks without end. The linker
    reports one that comes out of `Node.forward`.
    """
    compiled = _compile(pattern, ignore_case)
    if compiled is None:
        raise ConfigError(f"the regular expression `{pattern}` cannot be read", line, path)
    try:
        return compiled.search(text, timeout=MATCH_SECONDS)
    except TimeoutError:
        raise ConfigError(f"the regular expression `{pattern}` backtracks without end", line, path) from None


def example_of(pattern: str) -> str:
    """A path that a simple pattern matches. For an intricate pattern it is only a guess."""
    text = _CLASS.sub(_example_of_class, re.sub(r"\(\?i\)", "", pattern[:500]))
    replaced = 1
    while replaced:
        text, replaced = _GROUP.subn(lambda group: "" if group[2] else group[1], text)
    text = re.sub(r"[\\^$?*+]", "", text.partition("|")[0])
    return text if text.startswith("/") else "/" + text


def _example_of_class(found: re.Match[str]) -> str:
    if found[2] in ("*", "?"):
        return ""
    if found[1] == "." and not found[2]:
        return "."
    count = re.match(r"\{([0-9]{1,2})", found[2] or "")
    character = "1" if found[1] == r"\d" or "0-9" in found[1] or r"\d" in found[1] else "a"
    return character * (int(count[1]) if count else 1)


@cache
def _compile(pattern: str, ignore_case: bool) -> Any:
    # Unlike `re`, `regex` reads PCRE's syntax and takes a time limit.
    import regex

    # It unrolls counted repeats, so a huge count costs memory before any time limit applies.
    repeats = 1
    for count in re.findall(r"\)\{([0-9]{1,9})|\{([0-9]{5,9})", pattern):
        repeats *= max(int(count[0] or count[1]), 1)
    if repeats > 10_000:
        return None
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError, ValueError):
        return None
