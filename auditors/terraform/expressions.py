"""Works out HCL expressions as far as the files allow."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from paylint.findings import Place

from ..values import Value, hole, interpolated, joined
from . import functions
from .syntax import Block, Expression, Tree, parse_expression, spelling, subtrees

_INTERPOLATION = re.compile(r"(?<!\$)\$\{~?((?:[^{}]|\{[^{}]*\})*?)~?\}|%\{[^{}]*\}")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": ""}
_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider", "lifecycle")


class Names(Protocol):
    """What the names in a module's expressions stand for."""

    def lookup(self, kind: str, name: str, place: Place) -> Value: ...

    def member(self, owner: Value, name: str, place: Place) -> Value: ...

    def file(self, path: Value) -> Value: ...

    def spend(self, value: Value) -> None: ...


@dataclass(frozen=True)
class Scope:
    names: Names
    # `each`, `count`, and the variables of a `for`, a `dynamic` block or a template.
    bound: Mapping[str, Value] = field(default_factory=dict)

    def binding(self, variables: Mapping[str, Value]) -> Scope:
        return Scope(self.names, {**self.bound, **variables})

    def evaluate(self, expression: Expression) -> Value:
        return self._value(expression.tree, expression.path)

    def body(self, block: Block) -> Value:
        """A block's attributes and nested blocks. A block that is repeated becomes a list."""
        members = {name: self.evaluate(each) for name, each in block.attributes.items() if name not in _META_ARGUMENTS}
        nested: dict[str, list[Value]] = {}
        for child in block.blocks:
            if child.type == "dynamic" and child.labels:
                nested.setdefault(child.labels[0], []).extend(self._dynamic(child))
            elif child.type not in _META_ARGUMENTS:
                nested.setdefault(child.type, []).append(self.body(child))
        for name, blocks in nested.items():
            if blocks:
                members[name] = blocks[0] if len(blocks) == 1 else Value(blocks, blocks[0].place)
        return Value(members, block.place)

    def _dynamic(self, block: Block) -> Iterator[Value]:
        iterator = block.attributes.get("iterator")
        name = spelling(iterator.tree) if iterator else block.labels[0]
        collection = self.evaluate(block.attributes["for_each"]) if "for_each" in block.attributes else None
        for key, value in entries(collection) if collection else ():
            scope = self.binding({name: Value({"key": key, "value": value}, block.place)})
            yield from (scope.body(content) for content in block.blocks)

    def _value(self, tree: Tree, path: str) -> Value:
        value = self._compute(tree, Place(path, tree.meta.line, tree.meta.column))
        self.names.spend(value)
        return value

    def _compute(self, tree: Tree, place: Place) -> Value:
        parts, path = subtrees(tree), place.path
        match tree.data:
            case "expr_term" | "interpolation":
                return self._value(parts[0], path)
            case "int_lit" | "float_lit" | "literal_value":
                return Value(None if spelling(tree) == "null" else spelling(tree), place)
            case "identifier":
                return self.bound[name] if (name := spelling(tree)) in self.bound else hole(name, place)
            case "string":
                return joined([self._string_part(part, place) for part in parts], place)
            case "heredoc_template" | "heredoc_template_trim":
                text = "\n".join(tree.children[0].rstrip().split("\n")[1:-1])
                return self._template(Value(textwrap.dedent(text), Place(path, place.line + 1)))
            case "tuple":
                return Value([self._value(part, path) for part in parts], place)
            case "object":
                pairs = map(subtrees, parts)
                return Value({self._key(key, path): self._value(value, path) for key, value in pairs}, place)
            case "get_attr_expr_term" | "index_expr_term":
                return self._access(parts[0], parts[1], place)
            case "attr_splat_expr_term" | "full_splat_expr_term":
                members = list(self._value(parts[0], path))
                for step in subtrees(parts[1]):
                    members = [self._step(member, step, place) for member in members]
                return Value(members, place)
            case "conditional":
                return self._conditional(parts, place)
            case "binary_op":
                symbol, right = subtrees(parts[1])
                return functions.operate(
                    spelling(symbol).strip(), self._value(parts[0], path), self._value(right, path), place
                )
            case "unary_op":
                symbol, neutral = ("==", "false") if tree.children[0] == "!" else ("-", "0")
                return functions.operate(symbol, Value(neutral, place), self._value(parts[0], path), place)
            case "function_call":
                arguments = subtrees(parts[-1]) if parts[-1].data == "arguments" else []
                return self._call(spelling(parts[0]), [self._value(argument, path) for argument in arguments], place)
            case "for_tuple_expr" | "for_object_expr":
                return self._comprehension(parts, tree.data == "for_object_expr", place)
        return hole("a template directive", place)

    def _string_part(self, part: Tree, place: Place) -> Value:
        content = part.children[0]
        if isinstance(content, str):
            return Value(_ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), content), place)
        return self._value(content, place.path)

    def _template(self, text: Value) -> Value:
        def fill(found: re.Match[str]) -> Value:
            tree = parse_expression(found[1], text.place.path) if found[1] else None
            # The result is text again, and must not be taken for the whole template and its place.
            value = self._value(tree, text.place.path) if tree else hole("a template directive", text.place)
            return replace(value, place=text.place)

        return interpolated(text.spelling, _INTERPOLATION, fill, text.place) if not text.unknown else text

    def _key(self, key: Tree, path: str) -> str:
        inner = subtrees(key)[0]
        return spelling(key) if inner.data == "keyword" or _bare_name(inner) else self._value(inner, path).spelling

    def _access(self, owner: Tree, step: Tree, place: Place) -> Value:
        kind = _bare_name(owner)
        if kind and kind not in self.bound and step.data == "get_attr":
            return self.names.lookup(kind, spelling(subtrees(step)[0]), place)
        return self._step(self._value(owner, place.path), step, place)

    def _step(self, owner: Value, step: Tree, place: Place) -> Value:
        if step.data == "get_attr":
            return self.names.member(owner, spelling(subtrees(step)[0]), place)
        key = self._value(subtrees(step)[0], place.path) if subtrees(step) else Value(str(step.children[-1]), place)
        if owner.unknown:
            return owner
        if key.unknown:
            return key
        if owner.is_list and key.number is not None:
            return next(iter(list(owner)[int(key.number) :]), Value(None, place))
        return owner[key.text]

    def _conditional(self, parts: list[Tree], place: Place) -> Value:
        condition = self._value(parts[0], place.path)
        if condition.flag is not None:
            return self._value(parts[1 if condition.flag else 2], place.path)
        return functions.opaque(
            "a condition", [condition, *(self._value(part, place.path) for part in parts[1:])], place
        )

    def _call(self, name: str, arguments: list[Value], place: Place) -> Value:
        if name == "file" and arguments:
            return self.names.file(arguments[0])
        if name == "templatefile" and len(arguments) == 2:
            return Scope(self.names, dict(arguments[1].items()))._template(self.names.file(arguments[0]))
        return functions.call(name, arguments, place)

    def _comprehension(self, parts: list[Tree], is_object: bool, place: Place) -> Value:
        *variables, source = subtrees(parts[0])
        collection = self._value(source, place.path)
        if collection.unknown:
            return collection
        rows = []
        for key, value in entries(collection):
            scope = self.binding(dict(zip(map(spelling, reversed(variables)), (value, key), strict=False)))
            if parts[-1].data != "for_cond" or scope._value(subtrees(parts[-1])[0], place.path).flag is not False:
                rows.append([scope._value(part, place.path) for part in parts[1 : 3 if is_object else 2]])
        return Value({row[0].spelling: row[1] for row in rows} if is_object else [row[0] for row in rows], place)


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """Keys and values. An unknown collection has one entry, unknown too."""
    if collection.unknown:
        return [(collection, collection)]
    if collection.is_mapping:
        return [(Value(key, value.place), value) for key, value in collection.items()]
    return [(Value(str(index), value.place), value) for index, value in enumerate(collection)]


def _bare_name(tree: Tree) -> str:
    is_name = tree.data == "expr_term" and getattr(tree.children[0], "data", "") == "identifier"
    return spelling(tree) if is_name else ""
