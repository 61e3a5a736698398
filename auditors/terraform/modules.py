"""Instantiates a root module and the local modules that it calls: variables, locals, counts and references."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from paylint.chain.configs import Configs, join
from paylint.chain.hops import ConfigError
from paylint.chain.stages import stage_of
from paylint.findings import Place

from ..stack import Resource
from ..values import Value, hole
from .expressions import Scope, entries
from .syntax import Block, Expression, parse_file

# Expressions and the members of their results, for one root module.
MAX_STEPS = 5_000_000

# Registry modules whose inputs have the names and defaults of the one resource that they declare.
_WRAPPER_MODULES = {"terraform-aws-modules/lambda/aws": "aws_lambda_function"}


class Folders:
    """The declarations of each folder, parsed once. Files that declare nothing of interest are not parsed."""

    def __init__(self, configs: Configs, types: Collection[str]) -> None:
        self.configs = configs
        self.types = types
        self._wanted = re.compile(rf'^\s*(variable|locals|module|output|resource\s+"?({"|".join(types)}))\b', re.M)
        self._declarations: dict[str, dict[tuple[str, str], Block]] = {}

    def declarations(self, folder: str) -> dict[tuple[str, str], Block]:
        """By the two names that refer to each: `var.x`, `local.x`, `module.x`, `output.x`, `aws_lb.x`."""
        if folder not in self._declarations:
            found = self._declarations[folder] = {}
            paths = [path for path in self.configs.files_in(folder) if path.endswith(".tf")]
            for path in sorted(paths, key=lambda path: path.endswith("override.tf")):
                for block in self.parsed(path).blocks if self._wanted.search(self.configs.text(path)) else ():
                    for key, declaration in _declared(block):
                        found[key] = _overridden(found[key], declaration) if key in found else declaration
        return self._declarations[folder]

    def parsed(self, path: str) -> Block:
        with self.configs.reading(path):
            return parse_file(path, self.configs.text(path))
        return Block("", [], Place(path, 1))

    def variable_files(self, folder: str) -> list[str]:
        """Those that Terraform loads by itself, in its order, then the one for production, if there is one."""
        files = [path for path in self.configs.files_in(folder) if path.endswith(".tfvars")]
        automatic = [path for path in files if path == join(folder, "terraform.tfvars")]
        automatic += [path for path in files if path.endswith(".auto.tfvars")]
        for name in ("env", "envs", "environments", "vars", "tfvars"):
            files += [path for path in self.configs.files_in(join(folder, name)) if path.endswith(".tfvars")]
        named = [path for path in files if path not in automatic and stage_of(path[len(folder) :]) == "production"]
        return automatic + named[:1]


def _declared(block: Block) -> Iterator[tuple[tuple[str, str], Block]]:
    if block.type == "locals":
        for name, expression in block.attributes.items():
            yield ("local", name), Block("local", [name], block.place, {"value": expression})
    elif block.type == "resource" and len(block.labels) == 2:
        yield (block.labels[0], block.labels[1]), block
    elif block.type in ("variable", "module", "output") and block.labels:
        yield ("var" if block.type == "variable" else block.type, block.labels[0]), block


def _overridden(block: Block, override: Block) -> Block:
    kept = [child for child in block.blocks if all(child.type != each.type for each in override.blocks)]
    return replace(block, attributes={**block.attributes, **override.attributes}, blocks=kept + override.blocks)


@dataclass
class _Plan:
    """What all the modules of one root share."""

    folders: Folders
    root: str
    instances: dict[str, tuple[Block, Scope]] = field(default_factory=dict)
    modules: dict[str, _Module] = field(default_factory=dict)
    steps: int = 0


def root_resources(folders: Folders, root: str) -> list[Resource]:
    plan = _Plan(folders, root)
    inputs: dict[str, Expression] = {}
    for path in folders.variable_files(root):
        inputs.update(folders.parsed(path).attributes)
    return list(_Module(plan, (root,), "", inputs, None).resources())


class _Module:
    def __init__(
        self, plan: _Plan, trail: tuple[str, ...], prefix: str, inputs: Mapping[str, Expression], caller: Scope | None
    ) -> None:
        self._plan = plan
        # The folders of the calling modules, then this one's.
        self._trail = trail
        self._prefix = prefix
        self._inputs = inputs
        self._scope = Scope(self)
        self._caller = caller or self._scope
        self._declarations = plan.folders.declarations(trail[-1])
        self._known: dict[tuple[str, str], Value] = {}

    def resources(self) -> Iterator[Resource]:
        for (kind, name), block in self._declarations.items():
            if kind == "module" or kind in self._plan.folders.types:
                instances = self.lookup(kind, name, block.place)
                for address in (each.tag for each in instances.values() or instances):
                    if address in self._plan.modules:
                        yield from self._plan.modules[address].resources()
                    elif address in self._plan.instances and (type := self._type_of(kind, block)):
                        yield Resource(type, address, self._plan.instances[address][1].body(block))

    def _type_of(self, kind: str, block: Block) -> str:
        if kind != "module":
            return kind
        source = block.attributes.get("source")
        return _WRAPPER_MODULES.get(self._scope.evaluate(source).text, "") if source else ""

    def lookup(self, kind: str, name: str, place: Place) -> Value:
        if kind == "path":
            return Value(f"/{self._trail[-1] if name == 'module' else self._plan.root}", place)
        block = self._declarations.get((kind, name))
        if block is None:
            return hole(f"{kind}.{name}", place)
        return self._once((kind, name), block.place, lambda: self._declared_value(kind, name, block))

    def member(self, owner: Value, name: str, place: Place) -> Value:
        """An attribute. One that is read from a resource is tagged with it, which is how resources are linked."""
        address = owner.tag
        if address in self._plan.modules:
            return self._plan.modules[address].lookup("output", name, place)
        if not owner.unknown or address not in self._plan.instances:
            return owner[name]
        block, scope = self._plan.instances[address]
        if name in block.attributes:
            value = self._once((address, name), place, lambda: scope.evaluate(block.attributes[name]))
            return value if value.unknown and name.endswith(("_id", "_arn")) else replace(value, tag=address)
        return hole(address, place)

    def file(self, path: Value) -> Value:
        configs = self._plan.folders.configs
        # `path.module` is spelled from the project's root, with a leading slash.
        name = join("", path.text.lstrip("/")) if path.text.startswith("/") else join(self._plan.root, path.text)
        if not configs.exists(name):
            return hole(path.spelling, path.place)
        configs.claimed.add(name)
        return Value(configs.text(name), Place(name, 1))

    def spend(self, value: Value) -> None:
        size = len(value.data or "")
        self._plan.steps += 1 + size // (1000 if value.spelling else 10)
        if self._plan.steps > MAX_STEPS:
            reason = f"expressions take more than the limit of {MAX_STEPS:,} steps"
            raise ConfigError(reason, value.place.line, value.place.path)

    def _once(self, key: tuple[str, str], place: Place, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            # Stands meanwhile, so that a value that refers to itself is unknown.
            self._known[key] = hole(".".join(key), place)
            self._known[key] = compute()
        return self._known[key]

    def _declared_value(self, kind: str, name: str, block: Block) -> Value:
        if kind == "var" and name in self._inputs:
            return self._caller.evaluate(self._inputs[name])
        if kind in ("var", "local", "output"):
            expression = block.attributes.get("default" if kind == "var" else "value")
            return self._scope.evaluate(expression) if expression else hole(f"{kind}.{name}", block.place)
        return self._instances(f"{self._prefix}{kind}.{name}", block)

    def _instances(self, address: str, block: Block) -> Value:
        """One instance, or those of `count` or `for_each`. An unknown number of them is taken as one."""
        place = block.place
        if "for_each" in block.attributes:
            collection = self._scope.evaluate(block.attributes["for_each"])
            pairs = [(value if collection.is_list else key, value) for key, value in entries(collection)]
            instances = {
                key.spelling: self._instance(
                    f"{address}[{key.text}]", block, {"each": Value({"key": key, "value": value}, place)}
                )
                for key, value in pairs
            }
            return next(iter(instances.values())) if collection.unknown else Value(instances, place)
        if "count" in block.attributes:
            count = self._scope.evaluate(block.attributes["count"]).number
            indexes = (str(index) for index in range(1 if count is None else int(count)))
            counters = ((index, Value({"index": Value(index, place)}, place)) for index in indexes)
            return Value([self._instance(f"{address}[{i}]", block, {"count": each}) for i, each in counters], place)
        return self._instance(address, block, {})

    def _instance(self, address: str, block: Block, bound: dict[str, Value]) -> Value:
        # A key such as `POST /{id}` must survive being spelled inside a hole.
        address = address.replace("{", "(").replace("}", ")")
        scope = self._scope.binding(bound)
        self._plan.instances[address] = (block, scope)
        if block.type == "module" and "source" in block.attributes:
            source = scope.evaluate(block.attributes["source"]).text
            folder = join(self._trail[-1], source)
            if source.startswith(".") and self._plan.folders.configs.is_folder(folder) and folder not in self._trail:
                trail = (*self._trail, folder)
                self._plan.modules[address] = _Module(self._plan, trail, f"{address}.", block.attributes, scope)
        handle = replace(hole(address, block.place), tag=address)
        self._plan.steps += 100
        self.spend(handle)
        return handle
