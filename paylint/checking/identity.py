"""What makes a finding the same one after its file has been edited."""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from paylint.findings import Finding, Place
from paylint.sources.discovery import is_python
from paylint.sources.text import lines_of
from paylint.sources.tree import SourceTree

# Stored baselines depend on these patterns and on `_words`: changing either needs a new baseline version.
_PIECE = re.compile(
    r"""(?P<comment>\#.*)|[rRbBuUfF]{0,2}(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<word>\w+)"""
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])"
)
_WORD = re.compile(r"\w+")
_HEADING = re.compile(r"\s*(?:@|(?:async|class|def|except|try|finally|if|elif|else|for|while|with|match|case)\b)")
_MOST_LINES = 200


class Identity(NamedTuple):
    # Absolute, so that it does not matter where a run or a baseline stands.
    file: str
    rule: str
    symbol: str
    # A digest of the words of the code, which formatters leave alone.
    code: str


def identify(finding: Finding, sources: SourceTree) -> Identity:
    file = os.path.normpath(sources.root / finding.place.path)
    return Identity(file, finding.rule, finding.symbol.strip(), digest(*_words(finding.place, sources))[:16])


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()


def _words(place: Place, sources: SourceTree) -> Iterator[str]:
    """The words of the span, but of a block only those of its heading, so that its body may change."""
    lines = lines_of(sources, place.path)[place.line - 1 : place.line - 1 + _MOST_LINES]
    python = is_python(place.path)
    is_block = bool(lines and _HEADING.match(lines[0], place.column - 1))
    depth = 0
    for number, line in enumerate(lines, place.line):
        start = place.column - 1 if number == place.line else 0
        end = place.end_column - 1 if number == place.end_line and place.end_column else len(line)
        for piece in _PIECE.finditer(line, start, end):
            depth += bool(piece["open"]) - bool(piece["close"])
            yield from _WORD.findall(piece["string"] or piece["word"] or "")
        unfinished = depth > 0 or line.endswith("\\") or (number < place.end_line and not is_block)
        if not python or not unfinished:
            return
