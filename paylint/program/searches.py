"""Searches through the bytes of a project's Python files, and the record of them that a stored result is checked by."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

_ONLY_WORDS = bytes(byte if chr(byte).isalnum() or byte > 127 or byte == ord("_") else ord(" ") for byte in range(256))


class Search(NamedTuple):
    """One question that was put to files, and those that said yes."""

    kind: Literal["fragments", "word", "pattern"]
    # A pattern is followed by its clues.
    terms: Sequence[str]
    # None is every file.
    among: Sequence[str] | None
    found: Sequence[str]

    def is_unchanged_by(self, path: str, content: bytes) -> bool:
        """Whether the answer would be the same if a file held these bytes."""
        if self.among is not None and path not in self.among:
            return True
        if self.kind == "fragments":
            matches = _has_fragment(_encoded(self.terms), path, content)
        elif self.kind == "word":
            matches = _encoded(self.terms)[0] in _words_in(content)
        else:
            matches = _has_match(self.terms[0], self.terms[1:], content)
        return matches == (path in self.found)


class Searcher:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = contents
        self._files_naming: dict[str, list[str]] = {}
        self.made: list[Search] = []

    def containing(self, fragments: Sequence[str], among: Sequence[str] | None) -> list[str]:
        sought, paths = _encoded(fragments), self._contents if among is None else among
        found = [path for path in paths if _has_fragment(sought, path, self._contents[path])]
        self.made.append(Search("fragments", fragments, among, found))
        return found

    def naming(self, word: str) -> list[str]:
        if word not in self._files_naming:
            [sought] = _encoded([word])
            self._files_naming[word] = found = self._files_by_word.get(sought, [])
            self.made.append(Search("word", [word], None, found))
        return self._files_naming[word]

    def matching(self, pattern: str, clues: Sequence[str], among: Sequence[str]) -> list[str]:
        found = [path for path in among if _has_match(pattern, clues, self._contents[path])]
        self.made.append(Search("pattern", [pattern, *clues], among, found))
        return found

    @cached_property
    def _files_by_word(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for path, content in self._contents.items():
            for word in _words_in(content):
                index[word].append(path)
        return index


def plainly_saved(content: bytes) -> bytes:
    """Without a byte order mark, and with the line ends that the parser sees."""
    content = content.removeprefix(BOM_UTF8)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def match_offsets(pattern: str, clues: Sequence[str], content: bytes) -> Iterator[int]:
    """Where the matches start. With clues, only the lines that hold one are tried, each by itself."""
    compiled = re.compile(pattern.encode(), re.MULTILINE)
    for start, end in _lines_holding(_encoded(clues), content) if clues else [(0, len(content))]:
        for match in compiled.finditer(content, start, end):
            yield match.start()


def line_numbers(text: bytes, offsets: Iterable[int]) -> Iterator[int]:
    """For offsets in rising order."""
    line, position = 1, 0
    for offset in offsets:
        line, position = line + text.count(b"\n", position, offset), offset
        yield line


def _lines_holding(clues: Sequence[bytes], content: bytes) -> list[tuple[int, int]]:
    lowered, lines = content.lower(), set()
    for clue in clues:
        end = 0
        while (found := lowered.find(clue, end)) >= 0:
            end = lowered.find(b"\n", found) + 1 or len(lowered)
            lines.add((lowered.rfind(b"\n", 0, found) + 1, end))
    return sorted(lines)


def _has_fragment(fragments: Sequence[bytes], path: str, content: bytes) -> bool:
    return any(map((path.encode(errors="replace") + content).lower().__contains__, fragments))


@lru_cache(maxsize=1)
def _words_in(content: bytes) -> set[bytes]:
    return set(content.translate(_ONLY_WORDS).split())


def _has_match(pattern: str, clues: Sequence[str], content: bytes) -> bool:
    return next(match_offsets(pattern, clues, plainly_saved(content)), None) is not None


def _encoded(terms: Iterable[str]) -> list[bytes]:
    return [term.encode(errors="replace") for term in terms]
