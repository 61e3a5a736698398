"""Reads the ini dialects of uWSGI, systemd and supervisord, which repeat keys and which `configparser` refuses."""

import re
from typing import Literal, NamedTuple

from paylint.chain.hops import Word
from paylint.findings import Place

from .holes import with_holes


class Section(NamedTuple):
    name: str
    place: Place
    # A continued value keeps its line ends, so that each word's line can be told.
    entries: list[tuple[str, Word]]

    def last(self, key: str) -> Word | None:
        return next((word for name, word in reversed(self.entries) if name == key), None)


def read_sections(path: str, text: str, continued_by: Literal["backslash", "indent", None] = None) -> list[Section]:
    sections: list[Section] = []
    pieces: list[tuple[Section, str, int, list[str]]] = []
    # The lines of the entry that may go on, and its indentation.
    open_lines: list[str] = []
    indent = 0
    continues = False
    for number, line in enumerate(with_holes(text).split("\n"), 1):
        stripped = line.strip()
        is_comment = stripped.startswith(("#", ";"))
        own_indent = len(line) - len(line.lstrip())
        if continued_by == "indent":
            continues = bool(open_lines) and own_indent > indent
            stripped = re.split(r"\s;", stripped)[0]
        if is_comment or not stripped:
            open_lines.append("")
            continue
        content = stripped.removesuffix("\\") if continued_by else stripped
        if continues:
            open_lines.append(content)
        elif header := re.match(r"\[([^\]]*)\]", stripped):
            sections.append(Section(header[1].strip(), Place(path, number), []))
            open_lines, indent = [], len(line)
        elif sections:
            key, _, value = content.partition("=")
            open_lines, indent = [value.strip()], own_indent
            pieces.append((sections[-1], key.strip(), number, open_lines))
        continues = continued_by == "backslash" and stripped.endswith("\\")
    for section, key, number, lines in pieces:
        section.entries.append((key, Word("\n".join(lines).rstrip(), Place(path, number))))
    return sections
