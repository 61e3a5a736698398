"""Parses HCL into blocks whose expressions are left as python-hcl2's trees."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from paylint.chain.hops import ConfigError
from paylint.findings import Place

# A tree of lark, the parser under python-hcl2. Naming its class would import it.
Tree = Any


@dataclass(frozen=True)
class Expression:
    tree: Tree
    path: str


@dataclass
class Block:
    type: str
    labels: list[str]
    place: Place
    attributes: dict[str, Expression] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)


def parse_file(path: str, text: str) -> Block:
    import hcl2
    from lark.exceptions import LarkError

    try:
        return _block("", [], Place(path, 1), hcl2.parses_to_tree(text).children[0])
    except LarkError as error:
        raise ConfigError("not valid HCL", max(getattr(error, "line", 0), 0), path) from None
    except RecursionError:
        raise ConfigError("blocks are nested too deeply", path=path) from None


def parse_expression(text: str, path: str) -> Tree | None:
    """An expression that was cut out of a template; None if it is not one."""
    try:
        attribute = parse_file(path, f"value = {text}").attributes.get("value")
    except ConfigError:
        return None
    return attribute.tree if attribute else None


def subtrees(tree: Tree) -> list[Tree]:
    """The children, without punctuation and comments."""
    return [child for child in tree.children if getattr(child, "data", "new_line_or_comment") != "new_line_or_comment"]


def spelling(tree: Tree) -> str:
    """A name, a label or a number as it is written, without quotes."""
    return "".join(tree.scan_values(lambda token: token != '"'))


def _block(type: str, labels: list[str], place: Place, body: Tree) -> Block:
    block = Block(type, labels, place)
    for item in subtrees(body):
        name, *middle, last = subtrees(item)
        if item.data == "attribute":
            block.attributes[spelling(name)] = Expression(last, place.path)
        else:
            start = Place(place.path, item.meta.line, item.meta.column)
            block.blocks.append(_block(spelling(name), [spelling(label) for label in middle], start, last))
    return block
