"""The `${source:address, fallback}` variables of serverless.yml, with nothing given on the command line."""

import re

from paylint.chain.configs import Configs
from paylint.chain.hops import ConfigError

from .values import Value, hole, joined, mapped
from .yaml_nodes import load_documents

_FILE = re.compile(r"file\((.*)\)(?::(.*))?", re.S)
_TOKEN = re.compile(r"\$\{|\}")
_ALTERNATIVE = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")
_LITERAL = re.compile(r"""(["'])(.*)\1|(-?[\d.]+|true|false)""", re.S)
_MAX_DEPTH = 40


class Variables:
    def __init__(self, configs: Configs, document: Value) -> None:
        self._configs = configs
        self._document = document
        self._shallow: dict[Value, Value] = {}
        self._deep: dict[Value, Value] = {}
        self._depth = 0

    def at(self, root: Value, *keys: str) -> Value:
        """A value that is no variable itself, though its members may be."""
        value = self._filled(root)
        for key in keys:
            value = self._filled(value[key])
        return value

    def whole(self, value: Value, levels: int = 5) -> Value:
        """A value with the variables of its first levels filled in."""
        if value not in self._deep:
            filled = self._filled(value)
            self._deep[value] = mapped(filled, lambda member: self.whole(member, levels - 1)) if levels else filled
        return self._deep[value]

    def _filled(self, value: Value) -> Value:
        if "${" not in value.spelling:
            return value
        if value not in self._shallow:
            # Stands while the value is worked out, so that one that refers to itself is unknown.
            self._shallow[value] = hole(value.spelling, value.place)
            self._depth += 1
            if self._depth > _MAX_DEPTH:
                raise ConfigError(f"variables refer to each other more than {_MAX_DEPTH} deep", value.place.line)
            self._shallow[value] = self._interpolated(value)
            self._depth -= 1
        return self._shallow[value]

    def _interpolated(self, value: Value) -> Value:
        # The parts of the string, then those of each variable that is still open.
        levels: list[list[Value]] = [[]]
        text, position = value.spelling, 0
        for token in _TOKEN.finditer(text):
            if token[0] == "}" and len(levels) == 1:
                continue
            if token.start() > position:
                levels[-1].append(Value(text[position : token.start()], value.place))
            position = token.end()
            if token[0] == "${":
                levels.append([])
            else:
                expression = joined(levels.pop(), value.place)
                levels[-1].append(self._first_given(Value(expression.data, value.place, unknown=expression.unknown)))
        if position < len(text):
            levels[0].append(Value(text[position:], value.place))
        return joined(levels[0], value.place) if len(levels) == 1 else hole(text, value.place)

    def _first_given(self, expression: Value) -> Value:
        for alternative in _ALTERNATIVE.findall(expression.text):
            if found := self._source(alternative.strip(), expression):
                return found
        return hole(expression.spelling, expression.place)

    def _source(self, text: str, expression: Value) -> Value | None:
        """None where the source has no such value, so that the fallback applies."""
        source, _, address = text.partition(":")
        if literal := _LITERAL.fullmatch(text):
            return Value(literal[3] or literal[2], expression.place)
        if file := _FILE.fullmatch(text):
            path = self._configs.beside(self._document.place.path, file[1].strip("'\" "))
            if path is None or not path.endswith((".yml", ".yaml", ".json")):
                return hole(text, expression.place)
            documents = load_documents(self._configs, path)
            return self.at(documents[0], *(file[2].split(".") if file[2] else ())) if documents else None
        if text in ("sls:stage", "self:provider.stage"):
            return self._stage()
        if source == "self":
            return self.at(self._document, *address.split("."))
        if source == "param":
            paths = [(("stages", stage, "params"), ("params", stage)) for stage in (self._stage().text, "default")]
            return next(
                filter(None, (self.at(self._document, *keys, address) for pair in paths for keys in pair)), None
            )
        return None if source in ("opt", "env") else hole(text, expression.place)

    def _stage(self) -> Value:
        return self.at(self._document, "provider", "stage") or Value("dev", self._document.place)
