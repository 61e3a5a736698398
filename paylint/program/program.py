"""All the Python of a project. Files are searched as bytes, and parsed only when a search leads to them."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from paylint.program.imports import ImportMap
from paylint.program.outlines import parse_lazily
from paylint.program.parsing import Unparsable, decode, parse_text
from paylint.program.scopes import Class, Function, Module, Scope
from paylint.program.searches import Searcher, line_numbers, match_offsets
from paylint.sources.tree import SourceTree

# Patterns run on bytes, where `\w` and `\b` know only ASCII.
_LETTER = r"[\w\x80-\xff]"


class Program:
    def __init__(self, sources: SourceTree, libraries: Collection[str]) -> None:
        self.sources = sources
        self.imports = ImportMap(sources.python_files, sources.root.resolve().name, libraries)
        self.contents: Mapping[str, bytes] = _Contents(sources)
        # The files in which `scopes_sifted` found nothing.
        self.sifted_in_vain: set[str] = set()
        self._modules: dict[str, Module | None] = {}
        self._methods: dict[str, list[Function]] = {}

    @property
    def parsed_paths(self) -> frozenset[str]:
        return frozenset(self._modules)

    def module(self, path: str) -> Module | None:
        """The parsed file, or None after noting in the sources why not.

        An error in the body of a long file's function is noted when that body is read.
        """
        if path not in self._modules:
            self._load(path, partial(parse_lazily, refuse=partial(self._refuse, path)))
        return self._modules[path]

    def _load(self, path: str, parse: Callable[[str], ast.Module]) -> None:
        self._modules[path] = None
        content = self.sources.read(path)
        try:
            if content is not None:
                text = decode(content)
                self._modules[path] = Module(path, parse(text), text)
        except Unparsable as error:
            self._refuse(path, str(error))

    def _refuse(self, path: str, reason: str) -> None:
        self._modules[path] = None
        self.sources.skip(path, reason)

    def modules(self, paths: Iterable[str]) -> Iterator[Module]:
        return filter(None, map(self.module, paths))

    @cached_property
    def searcher(self) -> Searcher:
        contents = {path: self.sources.read(path) or b"" for path in self.sources.python_files}
        for path, content in contents.items():
            # No search can see into such a file, so nobody knows whether it matters.
            if b"\0" in content:
                self.module(path)
        return Searcher(contents)

    def files_containing(self, fragments: Iterable[str], among: Iterable[str] | None = None) -> list[str]:
        """The files whose path or text holds one of these lower-case fragments, in any letter case."""
        return self.searcher.containing(list(fragments), None if among is None else list(among))

    def files_naming(self, word: str) -> list[str]:
        return self.searcher.naming(word)

    def modules_matching(self, pattern: str, paths: Iterable[str], clues: Sequence[str] = ()) -> Iterator[Module]:
        """A pattern that starts with no fixed text is slow without `clues`.

        They are lower-case fragments, and the pattern is then tried only within the lines that hold one.
        """
        return self.modules(self.searcher.matching(pattern, clues, list(paths)))

    def scopes_matching(self, pattern: str, paths: Iterable[str], clues: Sequence[str] = ()) -> list[Scope]:
        """The innermost scope round each match of a regular expression. Files with none are not parsed."""
        found: dict[Scope, None] = {}
        for module in self.modules_matching(pattern, paths, clues):
            content = module.text.encode()
            offsets = match_offsets(pattern, clues, content)
            found.update(dict.fromkeys(map(module.scope_at, line_numbers(content, offsets))))
        return list(found)

    def scopes_sifted(self, path: str, find_lines: Callable[[bytes], list[int]]) -> list[Scope]:
        """The scopes round the lines that the sieve lets through. Any syntax error in such a file is noted."""
        lines = find_lines(self.sources.peek(path) or b"")
        if not lines:
            self.sifted_in_vain.add(path)
            return []
        if path not in self._modules:
            self._load(path, parse_text)
        elif outlined := self._modules[path]:
            outlined.read_every_body()
        module = self._modules[path]
        return [module.scope_at(line) for line in lines] if module else []

    def scopes_naming(self, word: str, paths: Iterable[str] | None = None, called: bool = False) -> list[Scope]:
        """The scopes that use a name, or that call it, other than to define or import it."""
        name, ending = re.escape(word), r"\(" if called else f"(?!{_LETTER})"
        pattern = rf"{name}(?<!{_LETTER}{name})(?<!def {name})(?<!import {name}){ending}"
        return self.scopes_matching(pattern, self.files_naming(word) if paths is None else paths)

    def functions_named(self, name: str) -> list[Function]:
        if name not in self._methods:
            self._methods[name] = [scope for scope in self._defined("def", name) if isinstance(scope, Function)]
        return self._methods[name]

    def class_named(self, name: str) -> Class | None:
        return next((scope for scope in self._defined("class", name) if isinstance(scope, Class)), None)

    def _defined(self, keyword: str, name: str) -> list[Scope]:
        scopes = self.scopes_matching(rf"{keyword}[ \t]+{re.escape(name)}(?!{_LETTER})", self.files_naming(name))
        return [scope for scope in scopes if scope.name == name]


class _Contents(Mapping[str, bytes]):
    """The Python files' bytes. A stored result does not outlive any edit to a file that was looked up here."""

    def __init__(self, sources: SourceTree) -> None:
        self._sources = sources

    def __getitem__(self, path: str) -> bytes:
        return self._sources.read(path) or b""

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources.python_files)

    def __len__(self) -> int:
        return len(self._sources.python_files)
