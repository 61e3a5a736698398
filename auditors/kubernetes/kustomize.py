"""Applies kustomizations: their resources, namespace and patches."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from paylint.chain.configs import Configs, join
from paylint.chain.hops import ConfigError
from paylint.chain.patterns import search

from ..values import Value
from ..yaml_nodes import load_documents, read_documents
from .manifests import Manifest, manifest_files, read_manifests

MAX_OVERLAY_DEPTH = 30


def deployed_manifests(configs: Configs) -> list[Manifest]:
    """What each outermost kustomization builds, and the objects of the files that none of them uses."""
    files = manifest_files(configs)
    builder = _Builder(configs, set(files))
    built = {}
    for folder, path in builder.kustomizations.items() if files else ():
        with configs.reading(path):
            built[path] = builder.build(folder, ())
    overlaid = [Manifest(body, path) for path, bodies in built.items() if path not in builder.used for body in bodies]
    loose = [
        Manifest(body, path) for path in files if path not in builder.used for body in read_manifests(configs, path)
    ]
    return [*overlaid, *loose]


class _Builder:
    def __init__(self, configs: Configs, files: set[str]) -> None:
        self._configs = configs
        self._files = files
        paths = configs.find("kustomization.yaml", "kustomization.yml")
        self.kustomizations = {posixpath.dirname(path): path for path in paths}
        self.used: set[str] = set()
        self._built: dict[str, list[Value]] = {}

    def build(self, folder: str, callers: tuple[str, ...]) -> list[Value]:
        if folder in callers or len(callers) > MAX_OVERLAY_DEPTH:
            reason = f"kustomizations include each other in a cycle, or more than {MAX_OVERLAY_DEPTH} deep"
            raise ConfigError(reason, path=self.kustomizations[folder])
        if folder not in self._built:
            self._built[folder] = self._applied(folder, [], (*callers, folder))
        return self._built[folder]

    def _settings(self, folder: str) -> list[Value]:
        return load_documents(self._configs, self.kustomizations[folder])[:1]

    def _applied(self, folder: str, inherited: list[Value], trail: tuple[str, ...]) -> list[Value]:
        objects = {_identity(body): body for body in inherited}
        for settings in self._settings(folder):
            for name in (*settings["resources"].texts, *settings["bases"].texts):
                objects.update((_identity(body), body) for body in self._resource(join(folder, name), trail))
            for component in (join(folder, name) for name in settings["components"].texts):
                if component in self.kustomizations and len(trail) <= MAX_OVERLAY_DEPTH and component not in trail:
                    self.used.add(self.kustomizations[component])
                    # A component's own components are not followed: each level could multiply the work.
                    if not self._is_component(folder):
                        applied = self._applied(component, list(objects.values()), (*trail, component))
                        objects = {_identity(body): body for body in applied}
            bodies = self._patched(folder, settings, list(objects.values()))
            if namespace := settings["namespace"]:
                return [_with(body, ["metadata", "namespace"], namespace, "add") for body in bodies]
            return bodies
        return inherited

    def _is_component(self, folder: str) -> bool:
        return any(settings["kind"].text == "Component" for settings in self._settings(folder))

    def _resource(self, path: str, trail: tuple[str, ...]) -> list[Value]:
        self.used.add(self.kustomizations.get(path, path))
        if path in self.kustomizations:
            return self.build(path, trail)
        return list(read_manifests(self._configs, path)) if path in self._files else []

    def _patched(self, folder: str, settings: Value, bodies: list[Value]) -> list[Value]:
        by_kind = defaultdict(list)
        for index, body in enumerate(bodies):
            by_kind[body["kind"].text].append(index)
        for entry in (*settings["patchesStrategicMerge"], *settings["patches"], *settings["patchesJson6902"]):
            for patch in self._patches(folder, entry):
                target = entry["target"] or patch
                name = target["name"] or target.at("metadata", "name")
                for index in by_kind[target["kind"].text] if target["kind"] else range(len(bodies)):
                    if _is_named(bodies[index], name):
                        bodies[index] = _patch(bodies[index], patch)
        return [body for body in bodies if body["$patch"].text != "delete"]

    def _patches(self, folder: str, entry: Value) -> list[Value]:
        source = entry["patch"] or entry["path"] or entry
        if self._configs.exists(path := join(folder, source.text)):
            self.used.add(path)
            return load_documents(self._configs, path)
        return read_documents(source.place.path, source.text, source.place.line + 1) if ":" in source.text else []


def _identity(body: Value) -> tuple[str, ...]:
    return body["kind"].text, body.at("metadata", "namespace").text, body.at("metadata", "name").spelling


def _is_named(body: Value, name: Value) -> bool:
    own = body.at("metadata", "name").text
    if not name.text or name.text == own:
        return True
    return (
        "*" in name.text and search(f"^(?:{name.text})$", own, line=name.place.line, path=name.place.path) is not None
    )


def _patch(body: Value, patch: Value) -> Value:
    if not patch.is_list:
        return _with(_merged(body, patch), ["metadata", "name"], body.at("metadata", "name"), "replace")
    for step in patch:
        keys = [key.replace("~1", "/").replace("~0", "~") for key in step["path"].text.split("/")[1:50]]
        if step["op"].text in ("add", "replace", "remove"):
            body = _with(body, keys, step["value"], step["op"].text)
    return body


def _merged(base: Value, patch: Value) -> Value:
    """A strategic merge. Of the lists, only those of containers and their variables are merged, by name."""
    if not (base.is_mapping and patch.is_mapping):
        return patch
    members = dict(base.items())
    for key, value in patch.items():
        merges_by_name = key in ("containers", "env") and value.is_list
        members[key] = (
            replace(value, data=list(_by_name(base[key], value))) if merges_by_name else _merged(base[key], value)
        )
    return replace(base, data=members)


def _by_name(base: Value, patch: Value) -> Iterator[Value]:
    changes = {member["name"].text: member for member in patch}
    for member in base:
        yield _merged(member, changes.pop(member["name"].text)) if member["name"].text in changes else member
    yield from changes.values()


def _with(value: Value, keys: Sequence[str], new: Value, operation: str) -> Value:
    """A copy with one step of a JSON patch applied."""
    if not keys:
        return new
    key, rest = keys[0], keys[1:]
    if not value.is_list:
        return replace(value, data={**dict(value.items()), key: _with(value[key], rest, new, operation)})
    members = list(value)
    index = int(key) if key.isdecimal() and len(key) < 9 else len(members)
    if not rest:
        members[index : index + (operation != "add")] = [] if operation == "remove" else [new]
    elif index < len(members):
        members[index] = _with(members[index], rest, new, operation)
    return replace(value, data=members)
