"""Turns a Helm or Jinja template into parsable text with the same lines, keeping each hole."""

import re
from dataclasses import dataclass, field

_OPENING = re.compile(r"\{\{|\{%|^[ \t]*\{#", re.MULTILINE)
_CLOSINGS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_COMMENT = re.compile(r"\{\{-?\s*/\*")
_COMMENT_END = re.compile(r"\*/\s*-?\}\}")
_FIRST_WORD = re.compile(r"..[-+]?\s*(\$[\w.]*\s*:?=|\w*)")
_INDENT = re.compile(r"\bn?indent\s+(\d{1,3})")
_MARK = re.compile(r"__hole(\d{1,9})__")
_TRAILING_MARK = re.compile(r"__hole\d{1,9}__\s*$")
_NINDENT = re.compile(r"\bnindent\s+(\d{1,3})")
_OPENERS = {"if", "range", "with", "define", "block", "for", "macro"}
_ALTERNATIVES = {"else", "elif"}
_CLOSERS = {"end", "endif", "endfor", "endblock", "endmacro", "endwith"}
_SILENT = {"fail", "break", "continue"}


@dataclass
class Template:
    text: str = ""
    expressions: list[str] = field(default_factory=list)
    # Holes that stand for whole lines, as (line from 0, indentation of what they print).
    insertions: list[tuple[int, int]] = field(default_factory=list)
    # Both branches of some condition are in the text.
    has_alternatives: bool = False

    def restore(self, scalar: str) -> str:
        """The scalar with its holes spelled as they were written."""
        if not self.expressions:
            return scalar
        return _MARK.sub(self._expression, scalar)

    def _expression(self, mark: re.Match[str]) -> str:
        index = int(mark[1])
        return self.expressions[index] if index < len(self.expressions) else mark[0]

    def mark(self, expression: str) -> str:
        self.expressions.append(expression)
        return f"__hole{len(self.expressions) - 1}__"


def mask_template(text: str, *, with_alternatives: bool = True) -> Template:
    """Replace expressions by marks and drop control actions. `else` branches are kept only on request."""
    template = Template()
    pieces: list[str] = []
    # For each open block, whether its current branch is dropped.
    dropped: list[bool] = []
    for piece, is_action in _split(text):
        word = _first_word(piece) if is_action else ""
        hidden = bool(dropped) and dropped[-1]
        if word in _OPENERS:
            dropped.append(hidden or word in ("define", "macro"))
        elif word in _ALTERNATIVES and dropped:
            dropped[-1] = hidden or not with_alternatives
            template.has_alternatives = with_alternatives
            if not dropped[-1] and pieces and pieces[-1].rpartition("\n")[2].strip():
                # Within one line, the two branches make one value that is either of them.
                pieces.append(template.mark(piece))
        elif word in _CLOSERS:
            del dropped[-1:]
        elif not is_action and not hidden:
            pieces.append(piece)
            continue
        elif not hidden and _prints(piece, word):
            pieces.append(template.mark("{{ " + " ".join(piece[2:-2].strip("-").split()) + " }}"))
        pieces.append("\n" * piece.count("\n"))
    lines = "".join(pieces).split("\n")
    if template.expressions:
        _lift_insertions(lines, template)
    template.text = "\n".join(lines)
    return template


def _split(text: str) -> list[tuple[str, bool]]:
    """Plain text and actions in turn."""
    pieces = []
    position = 0
    unclosed: set[str] = set()
    search_from = 0
    while opening := _OPENING.search(text, search_from):
        start = opening.end() - 2
        search_from = opening.end()
        kind = "comment" if _COMMENT.match(text, start) else opening[0][-2:]
        end = -1 if kind in unclosed else _end_of_action(text, start, kind)
        if end < 0:
            unclosed.add(kind)
            continue
        pieces += [(text[position:start], False), (text[start:end], True)]
        position = search_from = end
    return [*pieces, (text[position:], False)]


def _end_of_action(text: str, start: int, kind: str) -> int:
    if kind == "comment":
        closing = _COMMENT_END.search(text, start)
        return closing.end() if closing else -1
    end = text.find(_CLOSINGS[kind], start + 2)
    return end + 2 if end >= 0 else -1


def _first_word(action: str) -> str:
    word = _FIRST_WORD.match(action)
    return word[1] if word and not action.startswith("{#") else ""


def _prints(action: str, word: str) -> bool:
    return action.startswith("{{") and not (_COMMENT.match(action) or word.endswith("=") or word in _SILENT)


def _lift_insertions(lines: list[str], template: Template) -> None:
    for number, line in enumerate(lines):
        if _MARK.search(line) and not _MARK.sub("", line).partition("#")[0].strip():
            stated = _INDENT.search(template.restore(line))
            template.insertions.append((number, int(stated[1]) if stated else len(line) - len(line.lstrip())))
            lines[number] = ""
        elif (trailing := _TRAILING_MARK.search(line)) and (stated := _NINDENT.search(template.restore(trailing[0]))):
            # `labels: {{ ... | nindent 4 }}` prints from the next line on.
            template.insertions.append((number + 1, int(stated[1])))
            lines[number] = line[: trailing.start()]
