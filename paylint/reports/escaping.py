"""Keeps users' text from acting on a terminal or a CI runner."""

import re

# Control characters, line and direction marks, and the stand-ins for bytes that are not UTF-8.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub obeys `::name` at the start of a line; it, Azure Pipelines and TeamCity obey `##name[` anywhere.
_CI_COMMAND = re.compile(r"(?<=##)\w*(?=\[)|^\s*:(?=:)")


def printable(text: str) -> str:
    """One line of inert text."""
    text = _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _CI_COMMAND.sub(r"\g<0>\\", text)
