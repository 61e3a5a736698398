"""Modules, classes and functions: what each binds, and what it holds."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from paylint.findings import Place

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Located = ast.stmt | ast.expr | ast.ExceptHandler
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = {
    ast.If: ("body", "orelse"),
    ast.For: ("body", "orelse"),
    ast.AsyncFor: ("body", "orelse"),
    ast.While: ("body", "orelse"),
    ast.With: ("body",),
    ast.AsyncWith: ("body",),
    ast.Try: ("body", "handlers", "orelse", "finalbody"),
    ast.ExceptHandler: ("body",),
    ast.Match: ("cases",),
    ast.match_case: ("body",),
}
if hasattr(ast, "TryStar"):
    _BLOCKS[ast.TryStar] = _BLOCKS[ast.Try]
_AFTER_A_TARGET = re.compile(r"\s*(?:[-+*/%&|^@<>]*=(?!=)|[,:)\]\\#])")
_STARTS_A_DEFINITION = re.compile(r"\n[ \t\f]*(?:async\b|def\b|class\b)")


def statements_in(body: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """Every statement of one scope, in order, through `if`, `try` and the like but not into definitions."""
    pending = list(reversed(body))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            yield node
        for field in reversed(_BLOCKS.get(type(node), ())):
            pending.extend(reversed(getattr(node, field)))


@lru_cache(maxsize=1 << 15)
def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for a name, seen through calls and subscripts; what is not a name is left out."""
    parts = []
    while True:
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        elif isinstance(node, ast.Call):
            node = node.func
        elif isinstance(node, (ast.Subscript, ast.Await)):
            node = node.value
        else:
            if isinstance(node, ast.Name):
                parts.append(node.id)
            return ".".join(reversed(parts))


def contains(outer: Located, inner: Located) -> bool:
    starts_first = (outer.lineno, outer.col_offset) <= (inner.lineno, inner.col_offset)
    return starts_first and (inner.end_lineno, inner.end_col_offset) <= (outer.end_lineno, outer.end_col_offset)


class Scope:
    def __init__(self, name: str, node: ast.Module | ast.ClassDef | FunctionNode, parent: "Scope | None") -> None:
        self.name = name
        self._node = node
        self.parent = parent
        self.module: Module = parent.module if parent else self  # type: ignore[assignment]
        self.qualname: str = f"{parent.qualname}.{name}".lstrip(".") if parent else ""
        self._children: dict[ast.AST, Class | Function] = {}

    def __repr__(self) -> str:
        return f"<{self.module.path}:{self.qualname}>"

    @cached_property
    def body(self) -> Sequence[ast.stmt]:
        """Reading a function's may be what has it parsed."""
        body = self._node.body
        return [ast.copy_location(ast.Return(body), body)] if isinstance(body, ast.expr) else body

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(statements_in(self.body))

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt]]:
        """The statements that give each name its value. Star imports are under `*`."""
        found: dict[str, list[ast.stmt]] = {}
        for statement in self.statements:
            for name in _names_bound_by(statement):
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def mutations(self) -> dict[str, list[ast.stmt]]:
        """The statements that change what a name refers to: `x.mount(...)`, `x.y = ...`, `x[k] = ...`."""
        found: dict[str, list[ast.stmt]] = {}
        for statement in self.statements:
            changed = statement.value if isinstance(statement, ast.Expr) else None
            if isinstance(statement, ast.Assign) and not isinstance(statement.targets[0], ast.Name):
                changed = statement.targets[0]
            if changed is not None:
                found.setdefault(dotted(changed).partition(".")[0], []).append(statement)
        return found

    @cached_property
    def definitions(self) -> "list[Class | Function]":
        return self._definitions()

    def _definitions(self) -> "list[Class | Function]":
        return [self.child(node) for node in self.statements if isinstance(node, _DEFINITIONS)]

    def child(self, node: FunctionNode | ast.ClassDef) -> "Class | Function":
        if node not in self._children:
            self._children[node] = Class(node, self) if isinstance(node, ast.ClassDef) else Function(node, self)
        return self._children[node]

    def descendants(self) -> "Iterator[Class | Function]":
        for definition in self.definitions:
            yield definition
            yield from definition.descendants()

    def scope_at(self, line: int) -> "Scope":
        """The innermost scope that holds a line."""
        index = bisect_right(self.definitions, line, key=lambda definition: definition.node.lineno)
        if index and line <= (self.definitions[index - 1].node.end_lineno or 0):
            return self.definitions[index - 1].scope_at(line)
        return self


def _names_bound_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
    elif isinstance(statement, (ast.Import, ast.ImportFrom)):
        yield from (alias.asname or alias.name.partition(".")[0] for alias in statement.names)
    elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            names = target.elts if isinstance(target, ast.Tuple) else [target]
            yield from (name.id for name in names if isinstance(name, ast.Name))


class Module(Scope):
    def __init__(self, path: str, tree: ast.Module, text: str) -> None:
        super().__init__(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."), tree, None)
        self.path = path
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _aliases(self) -> dict[str, str]:
        imports = (each for each in self.statements if isinstance(each, ast.Import | ast.ImportFrom))
        return {alias.asname: alias.name for each in imports for alias in each.names if alias.asname}

    def spelt_out(self, node: ast.AST | None) -> str:
        """The dotted name of an expression, with what an `import ... as` renamed under its own name."""
        first, dot, rest = dotted(node).partition(".")
        return self._aliases.get(first, first) + dot + rest

    def read_every_body(self) -> None:
        for definition in self.descendants():
            _ = definition.body

    @cached_property
    def script(self) -> "Function":
        """The top-level statements as a function, so that a script can be run like one."""
        no_parameters = ast.arguments([], [], None, [], [], None, [])
        body = [node for node in self.body if not isinstance(node, _DEFINITIONS)]
        node = ast.FunctionDef("<module>", no_parameters, body, [], lineno=1, col_offset=0)
        node.end_lineno, node.end_col_offset = len(self.lines), 0
        return Function(node, self)


class Class(Scope):
    def __init__(self, node: ast.ClassDef, parent: Scope) -> None:
        super().__init__(node.name, node, parent)
        self.node = node

    @cached_property
    def setters(self) -> "Setters":
        return Setters([each for each in self.definitions if isinstance(each, Function) and each.parameters])


class Setters:
    """The methods that assign each attribute of `self` or `cls`. Only those whose text may do so are parsed."""

    def __init__(self, methods: "Sequence[Function]") -> None:
        self._methods = methods
        self._found: dict[str, list[Function]] = {}

    def get(self, name: str, default: "Sequence[Function]" = ()) -> "Sequence[Function]":
        if name not in self._found:
            self._found[name] = [method for method in self._methods if _sets(method, name)]
        return self._found[name] or default


def _sets(method: "Function", name: str) -> bool:
    if not any(_AFTER_A_TARGET.match(rest) for rest in method.source.split(name or " ")[1:]):
        return False
    return any(
        isinstance(target, ast.Attribute)
        and (getattr(target.value, "id", ""), target.attr) == (method.parameters[0], name)
        for statement in method.statements
        for target in assigned_by(statement)
    )


def assigned_by(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.Assign):
        return [part for whole in statement.targets for part in getattr(whole, "elts", [whole])]
    return [statement.target] if isinstance(statement, (ast.AnnAssign, ast.AugAssign)) else []


class Function(Scope):
    def __init__(self, node: FunctionNode, parent: Scope) -> None:
        super().__init__("<lambda>" if isinstance(node, ast.Lambda) else node.name, node, parent)
        self.decorators: list[ast.expr] = [] if isinstance(node, ast.Lambda) else node.decorator_list
        self.node = node
        self.owner = parent if isinstance(parent, Class) else None
        self.parameters = [arg.arg for arg in (*node.args.posonlyargs, *node.args.args)]
        self.decorator_names = [self.module.spelt_out(each).rpartition(".")[2] for each in self.decorators]
        self.length = (node.end_lineno or node.lineno) - node.lineno + 1

    @cached_property
    def source(self) -> str:
        return "\n".join(self.module.lines[self.node.lineno - 1 : self.node.end_lineno])

    @cached_property
    def definitions(self) -> "list[Class | Function]":
        # Looking at the text first spares most functions from being parsed.
        return self._definitions() if _STARTS_A_DEFINITION.search(self.source) else []

    @cached_property
    def is_stub(self) -> bool:
        """Declares a method and leaves the doing to subclasses."""
        return all(
            isinstance(statement, ast.Pass)
            or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
            or (isinstance(statement, ast.Raise) and "NotImplemented" in dotted(statement.exc))
            for statement in self.body
        )

    @property
    def site(self) -> "Site":
        return Site(self, self.node)


class Site(NamedTuple):
    """A node and the scope that it is in."""

    scope: Scope
    node: Located

    @property
    def place(self) -> Place:
        node, module = self.node, self.scope.module
        end_line, end_column = node.end_lineno or node.lineno, node.end_col_offset or 0
        start = _column(module, node.lineno, node.col_offset)
        if type(node) in _BLOCKS or isinstance(node, _DEFINITIONS):
            return Place(module.path, node.lineno, start)
        return Place(module.path, node.lineno, start, end_line, _column(module, end_line, end_column))

    @property
    def order(self) -> tuple[str, int, int]:
        return self.scope.module.path, self.node.lineno, self.node.col_offset


def _column(module: Module, line: int, offset: int) -> int:
    """`ast` counts bytes from 0, and people count characters from 1."""
    return len(module.lines[line - 1].encode()[:offset].decode(errors="ignore")) + 1
