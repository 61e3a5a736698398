"""The statements of a function that some of its statements depend on, found from the words in them."""

import ast
import re
from collections.abc import Callable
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


class _Line(NamedTuple):
    """A simple statement, or the head of a compound one."""

    node: ast.stmt
    parent: "_Line | None"
    text: str
    # The variables that it assigns or may change.
    changes: tuple[str, ...]


class Slicer:
    def __init__(self, function: Function) -> None:
        self.function = function

    @cached_property
    def _lines(self) -> list[_Line]:
        source = self.function.module.lines
        found: list[_Line] = []
        enclosing: list[_Line] = []
        statements = self.function.statements
        for node, following in zip(statements, [*statements[1:], None], strict=False):
            while enclosing and (enclosing[-1].node.end_lineno or 0) < node.lineno:
                enclosing.pop()
            is_compound = (
                following is not None
                and following.lineno <= (node.end_lineno or 0)
                and not isinstance(node, ast.Expr | ast.Assign)
            )
            last = max(following.lineno - 1, node.lineno) if following and is_compound else node.end_lineno
            line = _Line(
                node, enclosing[-1] if enclosing else None, "\n".join(source[node.lineno - 1 : last]), _changed_by(node)
            )
            found.append(line)
            if is_compound:
                enclosing.append(line)
        return found

    def slice(self, is_wanted: Wanted, outputs: tuple[str, ...] = ()) -> frozenset[ast.stmt]:
        """The wanted statements, those that change `outputs`, and all that feeds or encloses them."""
        kept: set[ast.stmt] = set()
        needed = set(outputs)
        # Backwards, so that one pass sees every use before the assignments that reach it. Loops take a second.
        for _ in range(2):
            for line in reversed(self._lines):
                feeds = not needed.isdisjoint(line.changes) or any(
                    name.partition(".")[0] in outputs for name in line.changes
                )
                if line.node not in kept and (feeds or is_wanted(line.node, line.text)):
                    each: _Line | None = line
                    while each and each.node not in kept:
                        kept.add(each.node)
                        needed.update(_VARIABLE.findall(each.text))
                        each = each.parent
        return frozenset(kept)


def _changed_by(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return (node.name,)
    changed: list[ast.expr] = assigned_by(node)
    if isinstance(node, ast.For | ast.AsyncFor):
        changed = getattr(node.target, "elts", [node.target])
    elif isinstance(node, ast.With | ast.AsyncWith):
        changed = [item.optional_vars for item in node.items if item.optional_vars]
    elif isinstance(node, ast.If) and isinstance(node.test, ast.NamedExpr):
        changed = [node.test.target]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        # `body.update(...)` changes its receiver, and `self._sign(body)` may change its argument.
        *owners, name = dotted(node.value.func).split(".")
        receiver = [node.value.func.value] if owners and isinstance(node.value.func, ast.Attribute) else []
        changed = (
            node.value.args
            if name.startswith(_FILLING_HELPERS)
            else receiver
            if name.startswith(_CHANGING_METHODS)
            else []
        )
        if owners == ["self"] and name.lstrip("_").startswith(("init", "setup", "config")):
            return ("self",)
    names = (dotted(each).split(".") for each in changed)
    return tuple(".".join(parts[:2]) if parts[0] == "self" else parts[0] for parts in names)
