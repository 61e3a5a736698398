"""Which variables a piece of code mentions and sets."""

from collections.abc import Iterator

import libcst as cst

from paylint.fixes.document import descendants


def bindings(scope: cst.CSTNode) -> dict[str, list[cst.CSTNode]]:
    """What sets each variable, or an item or attribute of it."""
    found: dict[str, list[cst.CSTNode]] = {}
    for node in descendants(scope, cst.CSTNode):  # type: ignore[type-abstract]
        for target in targets(node):
            for name in names_in(target):
                found.setdefault(name, []).append(node)
    return found


def targets(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    if isinstance(node, cst.Assign):
        yield from (each.target for each in node.targets)
    elif isinstance(node, cst.AnnAssign | cst.AugAssign | cst.For | cst.NamedExpr | cst.Del):
        yield node.target
    elif isinstance(node, cst.AsName | cst.Param | cst.NameItem):
        yield node.name


def mentions(root: cst.CSTNode) -> list[cst.Name]:
    """The variables that are mentioned, which attributes and keywords are not."""
    labels: set[cst.CSTNode | None] = {node.attr for node in descendants(root, cst.Attribute)}
    labels.update(node.keyword for node in descendants(root, cst.Arg))
    return [node for node in descendants(root, cst.Name) if node not in labels]


def names_in(root: cst.CSTNode) -> set[str]:
    return {node.value for node in mentions(root)}
