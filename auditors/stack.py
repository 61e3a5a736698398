"""Cloud resources that refer to each other, as Terraform and CloudFormation declare them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Node, Target
from paylint.findings import Place

from .values import Value


@dataclass(frozen=True, eq=False)
class Resource:
    type: str
    # How values refer to it: by a hole that spells this, or by their tag.
    address: str
    body: Value

    def __getitem__(self, key: str) -> Value:
        return self.body[key]

    @property
    def place(self) -> Place:
        return self.body.place


Builder = Callable[["Stack", Resource], Node | None]


def standing_for(key: str) -> Builder:
    """For a resource that is another name of the one at `key`: an alias, a stage, a listener."""
    return lambda stack, resource: next(stack.nodes(stack.referenced(resource[key])), None)


class Stack:
    """The resources that are deployed together. `builders` makes a node of each type that takes requests."""

    def __init__(self, configs: Configs, resources: Iterable[Resource], builders: Mapping[str, Builder]) -> None:
        self.configs = configs
        self._builders = builders
        self._by_address = {resource.address: resource for resource in resources}
        self._by_type: dict[str, list[Resource]] = defaultdict(list)
        for resource in self._by_address.values():
            self._by_type[resource.type].append(resource)
        self._nodes: dict[Resource, Node | None] = {}
        self._indexes: dict[tuple[str, tuple[str, ...]], dict[Resource | str, list[Resource]]] = {}

    def of_type(self, *types: str) -> list[Resource]:
        return [resource for each in types for resource in self._by_type.get(each, ())]

    def referenced(self, value: Value) -> list[Resource]:
        """The resources that a scalar, or a list of scalars, refers to."""
        addresses = dict.fromkeys(address for each in value for address in (each.tag, *each.holes))
        return [self._by_address[address] for address in addresses if address in self._by_address]

    def referring(self, target: Resource, type: str, *keys: str, name: str = "") -> list[Resource]:
        """The resources of a type whose value at `keys` refers to `target`, or is the literal `name`."""
        if (type, keys) not in self._indexes:
            self._indexes[type, keys] = self._index(type, keys)
        index = self._indexes[type, keys]
        return [*index.get(target, ()), *(index.get(name, ()) if name else ())]

    def _index(self, type: str, keys: tuple[str, ...]) -> dict[Resource | str, list[Resource]]:
        index: dict[Resource | str, list[Resource]] = defaultdict(list)
        for resource in self.of_type(type):
            values = [resource.body]
            for key in keys:
                values = [member for value in values for member in value[key]]
            for value in values:
                owners: Sequence[Resource | str] = self.referenced(value) or (value.spelling,)
                for owner in owners:
                    index[owner].append(resource)
        return index

    def node(self, resource: Resource) -> Node | None:
        if resource not in self._nodes and resource.type in self._builders:
            # Set first, so that resources that refer to each other come to an end.
            self._nodes[resource] = None
            with self.configs.reading(resource.place.path):
                self._nodes[resource] = self._builders[resource.type](self, resource)
        return self._nodes.get(resource)

    def nodes(self, resources: Iterable[Resource]) -> Iterator[Node]:
        return filter(None, map(self.node, resources))

    def targets(self, value: Value) -> tuple[Target, ...]:
        """Where a reference, a URL or a host name leads."""
        if nodes := tuple(self.nodes(self.referenced(value))):
            return nodes
        address = parse_address(value.pattern)
        return (address,) if address.host and HOLE not in address.host and "." in address.host else ()
