"""Reads the module-level values of a Python config file without running it."""

import ast
import operator
import warnings
from collections.abc import Callable
from typing import Any

from paylint.chain.hops import HOLE, ConfigError, Word
from paylint.findings import Place

from .sites import Site

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "str": str, "bool": bool}
_ENVIRONMENT_READERS = ("getenv", "environ.get", "env", "env.int", "env.str", "config")
_LONGEST = 10_000
# The name under which a `from x import *` is reported.
STAR = "*"


class _Unknown(Exception):
    pass


def read_settings(path: str, site: Site) -> dict[str, list[Word]]:
    """Each name's value as text, a word for each element of a list. A name set to None is left out."""
    reader = _Reader(site)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = site.configs.text(path)
            reader.follow(ast.parse(text).body)
    except SyntaxError as error:
        raise ConfigError(f"not valid Python: {error.msg}", error.lineno or 0, path) from None
    except (ValueError, RecursionError, MemoryError):
        raise ConfigError("not valid Python, or nested too deeply", path=path) from None
    return {
        name: [Word(_text(each), Place(path, line)) for each in (value if isinstance(value, list) else [value])]
        for name, (value, line) in reader.names.items()
        if value is not None
    }


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


class _Reader:
    def __init__(self, site: Site) -> None:
        self.names: dict[str, tuple[Any, int]] = {}
        self._site = site

    def follow(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                self._forget(statement, keep=True)
                value = self._value_or_hole(statement.value)
                for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                    if isinstance(target, ast.Name):
                        self.names[target.id] = (value, statement.lineno)
            elif isinstance(statement, ast.If) and (test := self._value_or_hole(statement.test)) != HOLE:
                self.follow(statement.body if test else statement.orelse)
            elif not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self._forget(statement)

    def _forget(self, statement: ast.stmt, keep: bool = False) -> None:
        """Mark what the statement may bind as unknown. With `keep`, only what it binds by unpacking."""
        for node in ast.walk(statement):
            if isinstance(node, ast.alias):
                self.names[node.asname or node.name] = (HOLE, statement.lineno)
            elif (
                isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not (keep and node.id in self.names)
            ):
                self.names[node.id] = (HOLE, node.lineno)

    def _value_or_hole(self, node: ast.expr) -> Any:
        try:
            return self._value(node)
        except (_Unknown, TypeError, ValueError, ArithmeticError):
            return HOLE

    def _value(self, node: ast.expr) -> Any:
        value = self._evaluate(node)
        is_huge = isinstance(value, int | float) and abs(value) > 1e12
        if value == HOLE or is_huge or (isinstance(value, str) and len(value) > _LONGEST):
            raise _Unknown
        return value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name) if name in self.names:
                return self.names[name][0]
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                values = map(self._value_or_hole, elements)
                return [HOLE if isinstance(value, list) else value for value in values]
            case ast.JoinedStr(values=parts):
                return "".join(_text(self._value_or_hole(part)) for part in parts)
            case ast.FormattedValue(value=inner):
                return self._value(inner)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._value(body if self._value(test) else otherwise)
            case ast.BoolOp(op=ast.Or(), values=choices):
                return next((value for value in map(self._value, choices[:-1]) if value), None) or self._value(
                    choices[-1]
                )
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                return self._operation(op, self._value(left), self._value(right))
            case ast.Subscript(value=owner, slice=key) if ast.unparse(owner).endswith("environ"):
                return self._site.variable(self._value(key)) or HOLE
            case ast.Call():
                return self._call(node)
        raise _Unknown

    def _operation(self, op: ast.AST, left: Any, right: Any) -> Any:
        repeats = isinstance(op, ast.Mult) and not all(isinstance(each, int | float) for each in (left, right))
        if type(op) not in _OPERATORS or repeats or isinstance(left, list):
            raise _Unknown
        return _OPERATORS[type(op)](left, right)

    def _call(self, call: ast.Call) -> Any:
        name = ast.unparse(call.func).removeprefix("os.")
        if name in _CONVERSIONS and len(call.args) == 1:
            return _CONVERSIONS[name](self._value(call.args[0]))
        if name not in _ENVIRONMENT_READERS or not call.args:
            raise _Unknown
        value = self._site.variable(self._value(call.args[0]))
        if value is not None:
            return value
        fallbacks = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "default")]
        return self._value(fallbacks[0]) if fallbacks else None
