"""Reads YAML and JSON, templated or not, into nodes that keep their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, ConfigError
from paylint.findings import Place

from .templates import Template, mask_template
from .values import Value, hole

MAX_DEPTH = 100
# Values that aliases may add to one file when written out.
MAX_ALIASED_VALUES = 1_000_000

_NULLS = {"", "~", "null", "Null", "NULL"}
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
# Legal in JSON and refused by YAML parsers: escaped surrogates and some unprintable characters.
_JSON_ONLY = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def find_documents(configs: Configs, *keys: str) -> Iterator[Value]:
    """The documents of the YAML and JSON files in which all these keys are written. No other file is parsed."""
    patterns = [re.compile(re.escape(key) + r"""["']?[ \t]*:""") for key in keys]
    for path in configs.find("*.yaml", "*.yml", "*.json", containing=(keys[0].encode(),)):
        if all(pattern.search(configs.text(path)) for pattern in patterns):
            yield from load_documents(configs, path)


def load_documents(configs: Configs, path: str) -> list[Value]:
    """The documents of a project file, parsed once a run. A broken file is reported, and has none."""
    parsed = configs.shared(_parsed_files)
    if path not in parsed:
        parsed[path] = []
        with configs.reading(path):
            parsed[path] = read_documents(path, configs.text(path))
    return parsed[path]


def embedded_document(value: Value) -> Value:
    """The YAML or JSON that a string holds, such as an annotation or a heredoc; any other value as it is."""
    if not value.spelling or value.pattern == HOLE:
        return value
    documents = read_documents(value.place.path, value.spelling, first_line=value.place.line)
    return documents[0] if documents else Value(None, value.place)


def _parsed_files(configs: Configs) -> dict[str, list[Value]]:
    return {}


def read_documents(path: str, text: str, first_line: int = 1) -> list[Value]:
    """Every document of the text. Raises `ConfigError` for a broken one or one past the limits."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if _JSON_START.match(text):
        text = _JSON_ONLY.sub(lambda found: "\\u003f" if len(found[0]) > 1 else "?", text.replace("\t", " "))
    template = mask_template(text)
    try:
        return _compose(path, template, first_line)
    except ConfigError:
        # Both branches of a condition together need not be YAML.
        first_branches = mask_template(text, with_alternatives=False)
        if first_branches.text == template.text:
            raise
        return _compose(path, first_branches, first_line)


def _compose(path: str, template: Template, first_line: int) -> list[Value]:
    import yaml

    # Events rather than `compose`, whose C version overflows the stack on deep nesting.
    composer = _Composer(path, template, first_line)
    try:
        for event in yaml.parse(template.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            composer.take(event)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise ConfigError(f"not valid YAML or JSON: {error.problem}", line, path) from None
    except yaml.reader.ReaderError as error:
        line = template.text.count("\n", 0, error.position) + first_line
        raise ConfigError(f"not valid YAML or JSON: {error.reason}", line, path) from None
    return composer.documents


@dataclass
class _Collection:
    """A mapping or list that is still being read."""

    node: Value
    anchor: str | None
    indentation: int
    # How many values the file held, aliases written out, when this began.
    size_before: int
    # The levels of nesting below it, aliases written out.
    height: int = 0
    key: Value | None = None
    last: Value | None = None
    merges: list[Value] = field(default_factory=list)


class _Composer:
    def __init__(self, path: str, template: Template, first_line: int) -> None:
        self.documents: list[Value] = []
        self._path = path
        self._first_line = first_line
        self._template = template
        self._insertions = template.insertions[::-1]
        self._open: list[_Collection] = []
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        self._hole_before_value = False
        self._size = 0
        self._aliased = 0

    def take(self, event: Any) -> None:
        while self._insertions and self._insertions[-1][0] <= event.start_mark.line:
            self._insert_hole(self._insertions.pop()[1])
        kind = type(event).__name__
        if kind == "ScalarEvent":
            self._scalar(event)
        elif kind == "MappingStartEvent":
            self._begin(event, {})
        elif kind == "SequenceStartEvent":
            self._begin(event, [])
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            self._end()
        elif kind == "AliasEvent":
            self._alias(event)

    def _node(self, event: Any, value: dict[str, Value] | list[Value] | str | None) -> Value:
        """A new node. The value of a mapping entry is placed at its key, where a reader looks for it."""
        self._size += 1
        key = self._open[-1].key if self._open else None
        start = event.start_mark
        place = key.place if key is not None else Place(self._path, start.line + self._first_line, start.column + 1)
        partial, self._hole_before_value = self._hole_before_value, False
        return Value(value, place, event.tag or "", partial=partial)

    def _scalar(self, event: Any) -> None:
        spelling = self._template.restore(event.value)
        node = self._node(event, None if not event.style and spelling in _NULLS else spelling)
        node.unknown = spelling != event.value or node.partial
        if event.anchor:
            self._anchors[event.anchor] = (node, 1, 0)
        self._attach(node)

    def _begin(self, event: Any, value: dict[str, Value] | list[Value]) -> None:
        self._check_depth(event, 1)
        self._open.append(_Collection(self._node(event, value), event.anchor, event.start_mark.column, self._size))

    def _end(self) -> None:
        done = self._open.pop()
        if isinstance(done.node.data, dict):
            for merged in done.merges:
                done.node.partial |= merged.unknown or merged.partial
                for key, value in merged.items():
                    done.node.data.setdefault(key, value)
        if done.anchor:
            self._anchors[done.anchor] = (done.node, self._size - done.size_before + 1, done.height + 1)
        self._attach(done.node, done.height + 1)

    def _alias(self, event: Any) -> None:
        line = event.start_mark.line + self._first_line
        if event.anchor not in self._anchors:
            raise ConfigError(f"the alias *{event.anchor} names no finished anchor", line)
        node, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise ConfigError(f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values", line)
        self._check_depth(event, height)
        self._attach(node, height)

    def _check_depth(self, event: Any, height: int) -> None:
        if len(self._open) + height > MAX_DEPTH:
            line = event.start_mark.line + self._first_line
            raise ConfigError(f"nested deeper than the limit of {MAX_DEPTH} levels", line, self._path)

    def _attach(self, node: Value, height: int = 0) -> None:
        if not self._open:
            if node:
                self.documents.append(node)
            return
        parent = self._open[-1]
        parent.height = max(parent.height, height)
        if isinstance(parent.node.data, list):
            parent.node.data.append(node)
        elif parent.key is None:
            parent.key = node
            parent.node.partial |= node.unknown
        elif isinstance(parent.node.data, dict):
            key, parent.key = parent.key.spelling, None
            if key == "<<":
                parent.merges.extend(node)
            else:
                parent.node.data[key] = self._either(parent.node.data.get(key), node)
        parent.last = node

    def _either(self, earlier: Value | None, node: Value) -> Value:
        """A repeated key: in a template the two are branches of a condition, otherwise the last wins."""
        if earlier is None or not self._template.has_alternatives or earlier.spelling == node.spelling:
            return node
        return hole("a condition", earlier.place)

    def _insert_hole(self, indentation: int) -> None:
        owner = next((each for each in reversed(self._open) if each.indentation <= indentation), None)
        if owner is None:
            return
        if owner.indentation == indentation or owner.last is None:
            owner.node.partial = True
        elif owner.key is not None:
            self._hole_before_value = True
        elif owner.last.is_mapping or owner.last.is_list:
            owner.last.partial = True
        else:
            owner.last.unknown = True
