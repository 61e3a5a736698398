"""The statements of a function that some of its statements depend on, found from the words in them."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from paylint.program.scopes import Function, assigned_by, dotted

# Variables and `self.attributes`, but not other attributes or keywords.
_VARIABLE = re.compile(r"(?<![\w.])(?:self\.\w+|[^\W\d]\w*(?![\w=])|[^\W\d]\w*(?===))")


_CHANGING_METHODS = (
    "update",
    "set",
    "add",
    "append",
    "extend",
    "mount",
    "request_body",
    "enable",
    "configure",
    "pay_pal",
)
_FILLING_HELPERS = ("_", "add_", "apply_", "sign", "set_", "with_", "attach_", "fill_", "prepare_", "inject_")
Wanted = Callable[[ast.stmt, str], bool]
Parts = Callable[[ast.stmt, str], list[ast.expr] | None]


class Slice(NamedTuple):
    # The statements to run.
    kept: frozenset[ast.stmt]
    # The statements, and the expressions of other kept ones, whose values matter.
    needed: frozenset[ast.AST]


class Line(NamedTuple):
    """A simple statement, or the head of a compound one."""

    node: ast.stmt
    parent: "Line | None"
    text: str
    # The variables that it assigns or may change.
    changes: tuple[str, ...]


class Slicer:
    def __init__(self, function: Function) -> None:
        self.function = function

    @cached_property
    def lines(self) -> list[Line]:
        source = self.function.module.lines
        found: list[Line] = []
        enclosing: list[Line] = []
        statements = self.function.statements
        for node, following in zip(statements, [*statements[1:], None], strict=False):
            while enclosing and (enclosing[-1].node.end_lineno or 0) < node.lineno:
                enclosing.pop()
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                continue
            last = node.end_lineno or node.lineno
            is_compound = False
            if following and following.lineno <= last and not isinstance(node, (ast.Expr, ast.Assign)):
                is_compound, last = True, max(following.lineno - 1, node.lineno)
            text = "\n".join(each for each in source[node.lineno - 1 : last] if not each.lstrip().startswith("#"))
            found.append(Line(node, enclosing[-1] if enclosing else None, text, _changed_by(node)))
            if is_compound:
                enclosing.append(found[-1])
        return found

    def slice(self, is_wanted: Wanted, outputs: tuple[str, ...] = (), parts: Parts | None = None) -> Slice:
        """The wanted statements, those that change `outputs`, and all that feeds or encloses them.

        `parts` narrows a statement that feeds nothing to some of its expressions, or gives None for all of it.
        """
        kept: set[ast.stmt] = set()
        needed: set[ast.AST] = set()
        variables = set(outputs)

        def keep(line: Line, feeds: bool) -> None:
            kept.add(line.node)
            narrowed = parts(line.node, line.text) if parts and not feeds else None
            if narrowed is None:
                needed.add(line.node)
                variables.update(_VARIABLE.findall(line.text))
                return
            for node in (inner for part in narrowed for inner in ast.walk(part)):
                needed.add(node)
                variables.add(_variable_of(node))

        # Backwards, so that one pass sees every use before the assignments that reach it. Loops take a second.
        for _ in range(2):
            for line in reversed(self.lines):
                if line.node in needed:
                    continue
                feeds = any(name in variables or name.partition(".")[0] in outputs for name in line.changes if name)
                if feeds or (line.node not in kept and is_wanted(line.node, line.text)):
                    keep(line, feeds)
                    outer = line.parent
                    while outer and outer.node not in kept:
                        keep(outer, feeds=False)
                        outer = outer.parent
        return Slice(frozenset(kept), frozenset(needed))


def calls_in_head(statement: ast.stmt) -> Iterator[ast.Call]:
    """The calls of a statement itself, without those of the statements in it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, (ast.expr, ast.withitem)):
            yield from (node for node in ast.walk(child) if isinstance(node, ast.Call))


def _variable_of(node: ast.AST) -> str:
    """`payment` for `payment.amount`, and `self.client` for `self.client.session`."""
    parts = dotted(node).split(".")
    return ".".join(parts[:2]) if parts[0] == "self" else parts[0]


def _changed_by(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return (node.name,)
    changed: list[ast.expr] = assigned_by(node)
    if isinstance(node, (ast.For, ast.AsyncFor)):
        changed = getattr(node.target, "elts", [node.target])
    elif isinstance(node, (ast.With, ast.AsyncWith)):
        changed = [item.optional_vars for item in node.items if item.optional_vars]
    elif isinstance(node, ast.If) and isinstance(node.test, ast.NamedExpr):
        changed = [node.test.target]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        # `body.update(...)` changes its receiver, and `self._sign(body)` may change its argument.
        *owners, name = dotted(node.value.func).split(".")
        receiver = [node.value.func.value] if owners and isinstance(node.value.func, ast.Attribute) else []
        if name.startswith(_FILLING_HELPERS):
            changed = node.value.args
        elif name.startswith(_CHANGING_METHODS):
            changed = receiver
        if owners == ["self"] and name.lstrip("_").startswith(("init", "setup", "config")):
            return ("self",)
    return tuple(map(_variable_of, changed))
