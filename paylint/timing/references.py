"""Where a function, class, variable or module is used. Only files that a search by name leads to are parsed."""

import ast
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from paylint.program.program import Program
from paylint.program.scopes import Class, Function, Module, Scope, Site, dotted

_MAX_IMPORT_STEPS = 8
_DEFINED = re.compile(rb"\n(?:(?:async )?def |class )?(\w+) *[(:=]")
_BASES = re.compile(rb"class \w+\(([^()]*)")
_ALIAS = re.compile(rb" +(\w+)")
# Fragments of text, of which a file must hold one to be worth parsing.
Markers = tuple[str, ...]


class Name(NamedTuple):
    """What a scope binds. With no name it is the module or package itself."""

    # A path without `.py` or `/__init__.py`.
    location: str
    name: str = ""
    # The function or class that binds it; None for a module's own.
    inner: Scope | None = None

    @classmethod
    def in_scope(cls, scope: Scope, name: str) -> "Name":
        return cls(location_of(scope.module.path), name, None if isinstance(scope, Module) else scope)

    @classmethod
    def of(cls, definition: Function | Class) -> "Name":
        return cls.in_scope(definition.parent or definition, definition.name)


def location_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("__init__").rstrip("/")


class References:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._parents: dict[ast.AST, ast.AST] = {}
        self._marked: dict[tuple[str, Markers], bool] = {}
        self._defined: dict[str | None, set[bytes]] = {}
        self._near: dict[tuple[Module, str], list[ast.AST]] = {}
        self._uses: dict[tuple[Name, Markers], list[Site]] = {}

    def parent(self, node: ast.AST) -> ast.AST | None:
        """For a node in a module where a use was found. A keyword's value belongs to the call."""
        parent = self._parents.get(node)
        return self._parents.get(parent) if isinstance(parent, ast.keyword) else parent

    def scope_of(self, name: Name) -> Scope | None:
        path = self._program.imports.file_at(name.location)
        return name.inner or (self._program.module(path) if path else None)

    def uses(self, target: Name, markers: Markers) -> list[Site]:
        """The expressions that mean the target, in the files that hold one of the markers."""
        if (target, markers) not in self._uses:
            self._uses[target, markers] = [
                site
                for word, path in self._candidates(target)
                if self._holds(path, markers)
                for module in self._program.modules([path])
                for node in self._nodes_near(module, word)
                if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
                if word == (node.id if isinstance(node, ast.Name) else node.attr)
                if self.meaning(site := Site(module.scope_at(node.lineno), node)) == target
            ]
        return self._uses[target, markers]

    def mentions(self, location: str, markers: Markers) -> Iterator[Site]:
        """The strings that are a module's dotted name, in the files that hold one of the markers."""
        program, word = self._program, posixpath.basename(location)
        quoted = re.compile(rf"""["']((?:\w+\.)*{re.escape(word)})["']""".encode())
        for path in program.files_naming(word):
            if not self._holds(path, markers):
                continue
            texts = {text.decode() for text in quoted.findall(program.contents[path])}
            for text in sorted(text for text in texts if program.imports.locate(text, path) == location):
                for module in program.modules([path]):
                    near = self._nodes_near(module, text)
                    nodes = [node for node in near if isinstance(node, ast.Constant) and node.value == text]
                    yield from (Site(module.scope_at(node.lineno), node) for node in nodes)

    def subclasses(self, cls: Class) -> Iterator[Class]:
        program = self._program
        heirs = (
            path
            for path in program.files_naming(cls.name)
            if any(cls.name.encode() in bases for bases in _BASES.findall(program.contents[path]))
        )
        for scope in (each for module in program.modules(heirs) for each in module.definitions):
            if isinstance(scope, Class) and scope.parent:
                named = (base for base in scope.node.bases if dotted(base).endswith(cls.name))
                meanings = (self.meaning(Site(scope.parent, base)) for base in named)
                if Name.of(cls) in meanings:
                    yield scope

    def meaning(self, site: Site) -> Name | None:
        """What a name or a dotted name refers to; None outside the project."""
        scope, node = site
        if isinstance(node, ast.Attribute):
            owner = self.meaning(Site(scope, node.value))
            return self._member(owner.location, node.attr, _MAX_IMPORT_STEPS) if owner and not owner.name else None
        if not isinstance(node, ast.Name):
            return None
        while scope.parent and node.id not in scope.bindings and not _is_local(scope, node.id):
            scope = scope.parent
        return self._bound(scope, node.id, _MAX_IMPORT_STEPS)

    def _bound(self, scope: Scope, name: str, steps: int) -> Name | None:
        locate, importer = self._program.imports.locate, scope.module.path
        statements = scope.bindings.get(name) or ([] if _is_local(scope, name) else scope.bindings.get("*", []))
        for statement in reversed(statements):
            if isinstance(statement, ast.Import):
                alias = next(each for each in statement.names if name in (each.asname, each.name.partition(".")[0]))
                location = locate(alias.name, importer)
                below = "" if alias.asname else alias.name[len(name) :].replace(".", "/")
                return None if location is None else Name(location.removesuffix(below))
            if not isinstance(statement, ast.ImportFrom):
                break
            original = next((each.name for each in statement.names if (each.asname or each.name) == name), name)
            location = locate(statement.module or "", importer, statement.level)
            found = None if location is None else self._member(location, original, steps - 1)
            if found or name in scope.bindings:
                return found
        return Name.in_scope(scope, name) if name in scope.bindings or _is_local(scope, name) else None

    def _member(self, location: str, name: str, steps: int) -> Name | None:
        program = self._program
        path, below = program.imports.file_at(location), program.imports.below(location, name)
        content = program.contents[path] if path else b""
        if path not in self._defined:
            self._defined[path] = set(_DEFINED.findall(b"\n" + content))
        if name.encode() in self._defined[path]:
            return Name(location, name)
        if path and steps and (name.encode() in content or (below is None and b"import *" in content)):
            module = program.module(path)
            if module and (found := self._bound(module, name, steps)):
                return found
        return None if below is None else Name(below)

    def _candidates(self, target: Name) -> Iterator[tuple[str, str]]:
        """Each name that the target goes by, with the files that hold it and can have imported it."""
        program = self._program
        home = program.imports.file_at(target.location)
        word = target.name or posixpath.basename(target.location)
        if target.inner:
            yield word, target.inner.module.path
            return
        package = posixpath.dirname(target.location)
        hints = [posixpath.basename(package), *([posixpath.basename(target.location)] if target.name else [word])]
        near = {
            path
            for hint in filter(None, hints if target.name or not package else hints[:1])
            for path in program.files_naming(hint)
        }
        paths = [
            path
            for path in program.files_naming(word)
            if path == home or path in near or (package and path.startswith(f"{package}/"))
        ]
        for path in paths:
            yield word, path
        aliases = {
            (alias[1].decode(), user)
            for path in paths
            for rest in program.contents[path].split(f"{word} as".encode())[1:]
            if (alias := _ALIAS.match(rest))
            for user in (program.files_naming(alias[1].decode()) if path.endswith("__init__.py") else [path])
        }
        yield from sorted(each for each in aliases if each[0] != word)

    def _holds(self, path: str, markers: Markers) -> bool:
        if (path, markers) not in self._marked:
            self._marked[path, markers] = any(marker.encode() in self._program.contents[path] for marker in markers)
        return self._marked[path, markers]

    def _nodes_near(self, module: Module, word: str) -> list[ast.AST]:
        if (module, word) not in self._near:
            self._near[module, word] = list(nodes_near(module, word, self._parents))
        return self._near[module, word]


def nodes_near(module: Module, word: str, parents: dict[ast.AST, ast.AST] | None = None) -> Iterator[ast.AST]:
    """The nodes whose lines hold a word, so that the rest of a long file is not walked. It fills in their parents."""
    lines = [number for number, line in enumerate(module.lines, 1) if word in line]

    def holds_word(node: ast.AST) -> bool:
        first = getattr(node, "lineno", 0)
        index = bisect_left(lines, first)
        return not first or (index < len(lines) and lines[index] <= getattr(node, "end_lineno", first))

    pending: list[ast.AST] = [node for node in module.body if holds_word(node)]
    while pending:
        node = pending.pop()
        yield node
        children = list(filter(holds_word, ast.iter_child_nodes(node)))
        pending += children
        if parents is not None:
            parents.update(dict.fromkeys(children, node))


def _is_local(scope: Scope, name: str) -> bool:
    """A parameter or a loop's variable."""
    return name in getattr(scope, "parameters", ()) or any(
        isinstance(statement, ast.For) and getattr(statement.target, "id", "") == name for statement in scope.statements
    )


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    named = next((keyword.value for keyword in call.keywords if keyword.arg in names), None)
    return named or (call.args[position] if 0 <= position < len(call.args) else None)


def called_name(call: ast.AST | None) -> str:
    function = getattr(call, "func", None)
    return str(getattr(function, "attr", getattr(function, "id", "")))
