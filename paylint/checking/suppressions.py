"""`# paylint: ignore[PAY101] reason`, in Python and in config files."""

import re
import tokenize
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from paylint.catalogue import find_rule
from paylint.errors import PaylintError
from paylint.findings import Finding, Place, Step
from paylint.masking import mask_secrets
from paylint.sources.discovery import is_python
from paylint.sources.text import lines_of
from paylint.sources.tree import SourceTree

# A file without this, in any letter case, has no suppression.
MARK = b"paylint"

_CONFIG_COMMENT = re.compile(r"#|//|;|<!--|/\*")
_ADDRESSED = re.compile(r"(?:#|//|;|<!--|/\*)\s*paylint\s*(?::|(?=ignore|disable))\s*", re.IGNORECASE)
_DIRECTIVE = re.compile(r"ignore\s*\[(?P<rules>[^\]]*)\](?P<reason>.*)", re.IGNORECASE)
# Another tool's directive, or the end of the comment, is not a reason.
_AFTER_REASON = re.compile(r"#\s*(?:noqa|type:|pylint:|pragma:|nosec|fmt:).*|-->.*|\*/.*")
_FORM = "`# paylint: ignore[PAY101] reason`"


class Suppression(NamedTuple):
    place: Place
    rule: str
    reason: str
    # The lines of the statement that the comment stands in or above.
    first_line: int
    last_line: int

    def covers(self, finding: Finding) -> bool:
        return finding.rule == self.rule and any(
            place.path == self.place.path and self.first_line <= place.line <= self.last_line
            for place in places_of(finding)
        )


class _Comment(NamedTuple):
    line: int
    offset: int
    first_line: int
    last_line: int


def places_of(finding: Finding) -> list[Place]:
    return [finding.place, *(step.place for step in finding.trace)]


def has_mark(sources: SourceTree, path: str) -> bool:
    return MARK in (sources.peek(path) or b"").lower()


def read_suppressions(sources: SourceTree, path: str) -> tuple[list[Suppression], list[Step]]:
    """The file's suppressions, and what is wrong with the comments that were meant as one."""
    lines = lines_of(sources, path)
    suppressions: list[Suppression] = []
    faults: list[Step] = []
    for comment in _python_comments(lines) if is_python(path) else _config_comments(lines):
        text = lines[comment.line - 1]
        addressed = _ADDRESSED.search(text, comment.offset)
        if not addressed:
            continue
        place = Place(path, comment.line, addressed.start() + 1)
        directive = _DIRECTIVE.match(text, addressed.end())
        if not directive or not directive["rules"].strip(", "):
            faults.append(Step(place, f"this comment suppresses nothing; write {_FORM}"))
            continue
        reason = mask_secrets(_AFTER_REASON.sub("", directive["reason"]).strip(" \t:-#"))
        if not reason:
            faults.append(Step(place, f"a suppression counts only with a reason; write {_FORM}"))
            continue
        for name in directive["rules"].replace(",", " ").split():
            try:
                rule = find_rule(name).code
            except PaylintError as error:
                faults.append(Step(place, f"this suppression names an {error}"))
            else:
                suppressions.append(Suppression(place, rule, reason, comment.first_line, comment.last_line))
    return suppressions, faults


def _python_comments(lines: Sequence[str]) -> Iterator[_Comment]:
    waiting: list[tuple[int, int]] = []
    first_line = 0
    opening = ""
    source = (f"{line}\n" for line in lines)
    try:
        for token in tokenize.generate_tokens(lambda: next(source, "")):
            if token.type == tokenize.COMMENT:
                waiting.append(token.start)
            elif token.type == tokenize.NEWLINE:
                # Decorators are one statement with the first line of their definition.
                if opening != "@":
                    yield from (_Comment(line, offset, first_line, token.start[0]) for line, offset in waiting)
                    waiting, first_line = [], 0
                opening = ""
            elif not opening and token.type not in (tokenize.NL, tokenize.INDENT, tokenize.DEDENT):
                first_line, opening = first_line or token.start[0], token.string
    except (tokenize.TokenError, SyntaxError):
        # A file that does not parse has no findings to suppress.
        return
    yield from (_Comment(line, offset, line, line) for line, offset in waiting)


def _config_comments(lines: Sequence[str]) -> Iterator[_Comment]:
    next_setting = len(lines)
    for number in range(len(lines), 0, -1):
        text = lines[number - 1].strip()
        if text and not _CONFIG_COMMENT.match(text):
            next_setting = number
        yield _Comment(number, 0, number, next_setting)
