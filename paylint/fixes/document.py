"""A Python file as the fixers see it: nodes with their places and parents."""

from collections.abc import Iterator
from typing import TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from paylint.findings import Place

Node = TypeVar("Node", bound=cst.CSTNode)


class Document:
    def __init__(self, module: cst.Module) -> None:
        self.module = module
        wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
        self._ranges = wrapper.resolve(PositionProvider)
        self._parents = wrapper.resolve(ParentNodeProvider)

    def line(self, node: cst.CSTNode) -> int:
        return self._ranges[node].start.line

    def starting_at(self, place: Place, kind: type[Node]) -> list[Node]:
        """Outermost first."""
        return [
            node
            for node in descendants(self.module, kind)
            if (self.line(node), self._ranges[node].start.column + 1) == (place.line, place.column)
        ]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode, below: cst.CSTNode | None = None) -> Iterator[cst.CSTNode]:
        """Innermost first, up to but not including `below`."""
        while node in self._parents and (node := self._parents[node]) is not below:
            yield node


def descendants(root: cst.CSTNode, kind: type[Node]) -> Iterator[Node]:
    """In source order, the root included."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, kind):
            yield node
        pending += reversed(node.children)


def callee(node: cst.CSTNode) -> str:
    """The last name of what a call calls; empty for anything else."""
    if not isinstance(node, cst.Call):
        return ""
    name = node.func.attr if isinstance(node.func, cst.Attribute) else node.func
    return name.value if isinstance(name, cst.Name) else ""
