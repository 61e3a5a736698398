"""Expands the variables and quotes of shell words, as far as the files show their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from paylint.chain.hops import HOLE, Word
from paylint.findings import Place

from .shell_syntax import end_of_group, tokens

MAX_WORD_LENGTH = 10_000
MAX_WORDS = 1_000
_MAX_NESTING = 10
# Stands between the words that one written word expands to.
_BREAK = "\0"

_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!]")
_BRACED = re.compile(r"(\w+|[@*])(\[[@*]\])?(?:(:?[-=+?])(.*))?", re.S)
_LITERAL = re.compile(r"""[^$'"`\\]+""")
_ASSIGNMENT = re.compile(r"^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(.*)$", re.M)


@dataclass
class Variables:
    values: dict[str, Word] = field(default_factory=dict)
    arguments: Sequence[Word] = ()
    # Of the word being expanded, for the variable that `${NAME:=value}` sets.
    _place: Place = field(default=Place("", 0), init=False)

    def expand(self, written: str, place: Place) -> list[Word]:
        """The words that one written word stands for. A lone variable's value keeps the place where it is set."""
        if written.strip('"') in ("$@", "${@}", "$*"):
            return list(self.arguments)
        self._place = place
        text = self._expanded(written, quoted=False, depth=0)
        place = self._origin(written) or place
        if _BREAK not in text:
            return [Word(text, place)] if text or "$" not in written or '"' in written else []
        return [Word(part, place) for part in text.split(_BREAK) if part][:MAX_WORDS]

    def value(self, written: str, place: Place) -> Word:
        """The right side of an assignment, which is not split into words."""
        self._place = place
        text = self._expanded(written, quoted=False, depth=0).replace(_BREAK, " ")
        return Word(text, self._origin(written) or place)

    def interpolate(self, text: str, place: Place) -> Word:
        """Variables only, as compose and systemd do it: quotes stay, and `$$` is a dollar sign."""
        self._place = place
        pieces = []
        position = 0
        while (dollar := text.find("$", position)) >= 0:
            pieces.append(text[position:dollar])
            if text.startswith(("$$", "$("), dollar):
                value, position = "$", dollar + (2 if text[dollar + 1] == "$" else 1)
            else:
                value, position = self._variable(text, dollar, depth=0)
            pieces.append(value[:MAX_WORD_LENGTH].replace(_BREAK, " "))
        return Word("".join(pieces) + text[position:], self._origin(text) or place)

    def split(self, text: str, place: Place) -> list[Word]:
        """The words of a command line that no shell runs, so that `;` and `&&` are ordinary words."""
        found = islice((token for token in tokens(text, place.line) if token.text != "\n"), MAX_WORDS)
        words = [word for token in found for word in self.expand(token.text, Place(place.path, token.line))]
        return words[:MAX_WORDS]

    def _origin(self, written: str) -> Place | None:
        lone = re.fullmatch(r'(?:-[\w-]+=)?"?\$\{?(\w+)(?::?[-=][^}]*)?\}?"?', written)
        word = self.values.get(lone[1]) if lone else None
        return word.place if word and word.text else None

    def _expanded(self, text: str, quoted: bool, depth: int) -> str:
        pieces = []
        position = length = 0
        while position < len(text):
            character = text[position]
            if literal := _LITERAL.match(text, position):
                piece, position = literal[0], literal.end()
            elif character == "\\":
                following = text[position + 1 : position + 2]
                kept = "\\" if quoted and following not in '$`"\\\n' else ""
                piece, position = kept + following.strip("\n"), position + 2
            elif character == "$":
                piece, position = self._variable(text, position, depth)
                piece = piece if quoted else re.sub(r"\s+", _BREAK, piece)
            elif character == '"':
                piece, position, quoted = "", position + 1, not quoted
            elif character == "'" and quoted:
                piece, position = character, position + 1
            else:
                end = end_of_group(text, position)
                piece, position = HOLE if character == "`" else text[position + 1 : end - 1], end
            pieces.append(piece)
            length += len(piece)
            if length > MAX_WORD_LENGTH:
                return HOLE
        return "".join(pieces)

    def _variable(self, text: str, dollar: int, depth: int) -> tuple[str, int]:
        """The value of the expansion that starts at `dollar`, and where it ends."""
        if name := _NAME.match(text, dollar + 1):
            value = self._lookup(name[0])
            return HOLE if value is None else value, name.end()
        if not text.startswith(("{", "("), dollar + 1):
            return "$", dollar + 1
        end = end_of_group(text, dollar + 1)
        inside = text[dollar + 2 : end - 1]
        if text[dollar + 1] == "(":
            located = re.fullmatch(r"(?:which|command -v) (\w+)", inside)
            return located[1] if located else HOLE, end
        braced = _BRACED.fullmatch(inside)
        return self._braced(braced, depth) if braced and depth < _MAX_NESTING else HOLE, end

    def _braced(self, braced: re.Match[str], depth: int) -> str:
        name, is_array, operator, operand = braced.groups()
        value = self._lookup(name)
        if not operator or operator.endswith("?") or value == HOLE:
            return HOLE if value is None else value.replace(" ", _BREAK) if is_array else value
        is_set = bool(value) if operator.startswith(":") else value is not None
        if is_set != operator.endswith("+"):
            return value or ""
        fallback = self._expanded(operand, quoted=False, depth=depth + 1).replace(_BREAK, " ")
        if operator.endswith("="):
            self.values[name] = Word(fallback, self._place)
        return fallback

    def _lookup(self, name: str) -> str | None:
        if name in ("@", "*"):
            return _BREAK.join(word.text for word in self.arguments)
        if name == "#":
            return str(len(self.arguments))
        if re.fullmatch("[1-9]", name):
            return self.arguments[int(name) - 1].text if int(name) <= len(self.arguments) else ""
        return self.values[name].text if name in self.values else None


def plain_words(text: str, place: Place) -> list[Word]:
    """Split at blanks and unquote, expanding nothing."""
    words = Variables().split(text.replace("$", "\ue000"), place)
    return [Word(word.text.replace("\ue000", "$"), word.place) for word in words]


def read_env_file(path: str, text: str) -> dict[str, Word]:
    """The `NAME=value` lines of a `.env` or an `EnvironmentFile`."""
    variables = Variables()
    for number, line in enumerate(text.split("\n"), 1):
        if assignment := _ASSIGNMENT.match(line):
            quoted = re.match(r"""(["'])(.*)\1""", assignment[2])
            value = quoted[2] if quoted else assignment[2].partition(" #")[0].strip()
            word = variables.interpolate(value, Place(path, number))
            variables.values[assignment[1]] = Word(word.text[:MAX_WORD_LENGTH], word.place)
    return variables.values
