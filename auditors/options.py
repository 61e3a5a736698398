"""Reads a server's command line."""

import re
from collections.abc import Collection, Mapping, Sequence

from paylint.chain.hops import HOLE, Word

POSITIONAL = ""
# A word whose content is not known, and that may hold any options.
UNSEEN = HOLE


def read_options(words: Sequence[Word], short: Mapping[str, str], switches: Collection[str]) -> list[tuple[str, Word]]:
    """Each option's long name and value, in order. Any option but the `switches` is taken to have a value."""
    options = []
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        text = word.text
        if not re.match("--?[A-Za-z]", text):
            if text != "--":
                options.append((UNSEEN if not text.strip(HOLE) and text else POSITIONAL, word))
            continue
        if text.startswith("--"):
            name, has_value, value = text[2:].partition("=")
        else:
            name, has_value, value = short.get(text[1], text[1]), text[2:], text[2:].removeprefix("=")
        if has_value or name in switches or not waiting or waiting[-1].text.startswith("--"):
            options.append((name, Word(value, word.place)))
        else:
            options.append((name, waiting.pop()))
    return options


def module_of(application: str) -> str:
    """`shop.wsgi` from `shop.wsgi:application` or `shop/wsgi.py`."""
    return application.partition(":")[0].removesuffix(".py").removeprefix("./").replace("/", ".")
