"""All the Python of a project. Files are searched as bytes, and parsed only when a search leads to them."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from paylint.program.imports import ImportMap
from paylint.program.parsing import Unparsable, parse
from paylint.program.scopes import Class, Function, Module, Scope
from paylint.sources.tree import SourceTree

_ONLY_WORDS = bytes(byte if chr(byte).isalnum() or byte > 127 or byte == ord("_") else ord(" ") for byte in range(256))


class Program:
    def __init__(self, sources: SourceTree, libraries: Collection[str]) -> None:
        self.sources = sources
        self.imports = ImportMap(sources.python_files, sources.root.resolve().name, libraries)
        # What the result depends on besides the parsed files, so that a stored one can be checked cheaply.
        self.fragments_sought: set[bytes] = set()
        self.words_sought: set[str] = set()
        self._modules: dict[str, Module | None] = {}
        self._methods: dict[str, list[Function]] = {}

    @property
    def parsed_paths(self) -> frozenset[str]:
        return frozenset(self._modules)

    def module(self, path: str) -> Module | None:
        """The parsed file, or None after noting in the sources why not."""
        if path not in self._modules:
            self._modules[path] = None
            content = self.sources.read(path)
            try:
                if content is not None:
                    self._modules[path] = Module(path, *parse(content))
            except Unparsable as error:
                self.sources.skip(path, str(error))
        return self._modules[path]

    def modules(self, paths: Iterable[str]) -> Iterator[Module]:
        return filter(None, map(self.module, paths))

    @cached_property
    def contents(self) -> dict[str, bytes]:
        found = {path: self.sources.read(path) or b"" for path in self.sources.python_files}
        for path, content in found.items():
            # No search can see into such a file, so nobody knows whether it matters.
            if b"\0" in content:
                self.module(path)
        return found

    def files_containing(self, fragments: Iterable[str], among: Iterable[str] | None = None) -> list[str]:
        """The files whose path or text holds one of these lower-case fragments, in any letter case."""
        sought = [fragment.encode() for fragment in fragments]
        if among is None:
            self.fragments_sought.update(sought)
        paths = self.contents if among is None else among
        return [
            path
            for path in paths
            if any(map((path.encode(errors="replace") + self.contents[path]).lower().__contains__, sought))
        ]

    @cached_property
    def _files_by_word(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for path, content in self.contents.items():
            for word in set(content.translate(_ONLY_WORDS).split()):
                if word in index:
                    index[word].append(path)
                else:
                    index[word] = [path]
        return index

    def files_naming(self, word: str) -> list[str]:
        self.words_sought.add(word)
        return self._files_by_word.get(word.encode(errors="replace"), [])

    def modules_matching(self, pattern: str, paths: Iterable[str]) -> Iterator[Module]:
        return self.modules(path for path in paths if re.search(pattern.encode(), self.contents[path], re.MULTILINE))

    def scopes_matching(self, pattern: str, paths: Iterable[str]) -> list[Scope]:
        """The innermost scope round each match of a regular expression. Files with none are not parsed."""
        found: dict[Scope, None] = {}
        for module in self.modules_matching(pattern, paths):
            line, position = 1, 0
            for match in re.finditer(pattern, module.text, re.MULTILINE):
                line += module.text.count("\n", position, match.start())
                position = match.start()
                found[module.scope_at(line)] = None
        return list(found)

    def scopes_naming(self, word: str, paths: Iterable[str] | None = None, called: bool = False) -> list[Scope]:
        """The scopes that use a name, or that call it, other than to define or import it."""
        name, ending = re.escape(word), r"\(" if called else r"\b"
        pattern = rf"{name}(?<!\w{name})(?<!def {name})(?<!import {name}){ending}"
        return self.scopes_matching(pattern, self.files_naming(word) if paths is None else paths)

    def functions_named(self, name: str) -> list[Function]:
        if name not in self._methods:
            scopes = self.scopes_matching(rf"def[ \t]+{re.escape(name)}\b", self.files_naming(name))
            self._methods[name] = [scope for scope in scopes if isinstance(scope, Function) and scope.name == name]
        return self._methods[name]

    def class_named(self, name: str) -> Class | None:
        scopes = self.scopes_matching(rf"class[ \t]+{re.escape(name)}\b", self.files_naming(name))
        return next((scope for scope in scopes if isinstance(scope, Class) and scope.name == name), None)
