"""The values of JavaScript expressions, followed through constants and imports."""

from __future__ import annotations

import math
import posixpath
import re
from dataclasses import dataclass
from typing import NamedTuple

from paylint.chain.configs import Configs, join

from ..values import Value, hole, interpolated, joined
from .script import Script, Span

ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".vue", ".svelte")

_MAX_DEPTH = 25
_PLACEHOLDER = re.compile(r"\$\{((?:[^{}]|\{[^{}]*\})*)\}")
_NAME = re.compile(r"[A-Za-z_$][\w$]*")
_SCRIPT_ELEMENT = re.compile(r"<script\b[^<>]*>(.*?)(?:</script>|\Z)", re.S)
_NUMBER_WRAPPERS = ("Number", "parseInt")


class Code(NamedTuple):
    script: Script
    span: Span

    @property
    def words(self) -> list[str]:
        return self.script.words(self.span)


@dataclass(frozen=True)
class Package:
    """What an import of something outside the project stands for."""

    name: str


class Program:
    """The project's scripts, each scanned when it is first asked for."""

    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._scripts: dict[str, Script] = {}
        self._values: dict[Code, Value] = {}
        self._imports: dict[Script, dict[str, tuple[str, str]]] = {}
        self._depth = 0

    def script(self, path: str) -> Script:
        if path not in self._scripts:
            text = self._configs.text(path)
            self._scripts[path] = Script(
                path, _scripts_only(text) if path.endswith((".vue", ".svelte", ".html")) else text
            )
        return self._scripts[path]

    def meaning(self, script: Script, name: str, use: int, hops: int = 0) -> Code | Package | None:
        """The expression that a name was given, in this file or in the one that it is imported from."""
        if span := script.definition(name, use):
            return Code(script, span)
        if name not in self._imported(script) or hops > _MAX_DEPTH:
            return None
        source, exported = self._imported(script)[name]
        path = self._module_file(source, script.path)
        if path is None:
            return Package(source)
        other = self.script(path)
        for index in other.occurrences("default") if exported == "default" else ():
            if other.token(index - 1) == "export":
                return Code(other, other.expression(index + 1))
        return self.meaning(other, exported, 0, hops + 1) if other.tokens else None

    def value(self, code: Code) -> Value:
        """A string, a number or an object. `AbortSignal.timeout(n)` and a timed controller's signal are their delay."""
        if code not in self._values:
            # Stands meanwhile, so that a constant that refers to itself is unknown.
            self._values[code] = _unknown(code)
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                self._values[code] = self._compute(code)
                self._depth -= 1
        return self._values[code]

    def _compute(self, code: Code) -> Value:
        script, span = code
        outer = [script.tokens[index] for index in script.outer(span)]
        if not outer or "?" in outer or "=>" in outer:
            return _unknown(code)
        for operators in (("as", "satisfies"), ("||", "??"), ("+",), ("*",)):
            if len(parts := script.split(span, *operators)) > 1:
                return self._operation(operators[0], [Code(script, part) for part in parts], code)
        first, place = outer[0], script.place(span.start)
        if outer == ["("] and (inner := script.members(span.start)):
            return self.value(Code(script, inner[0]))
        if outer == ["["]:
            return Value([self.value(Code(script, member)) for member in script.members(span.start)], place)
        if outer == ["{"]:
            return self._object(code)
        if first[0] in "'\"`" and len(outer) == 1:
            return self._string(code)
        if first[0].isdigit() and len(outer) == 1:
            return _number(first, code)
        if outer[-1] == "(":
            return self._call(outer[:-1], code)
        return self._reference([word for word in outer if word not in (".", "?.", "!", "this")], code)

    def _operation(self, operator: str, parts: list[Code], code: Code) -> Value:
        if operator == "as":
            return self.value(parts[0])
        if operator == "||":
            # What the environment may override is taken at its fallback.
            return self.value(next((part for part in parts if "env" not in part.words), parts[-1]))
        values = [self.value(part) for part in parts]
        numbers = [value.number for value in values if value.number is not None]
        if len(numbers) < len(values):
            return joined(values, values[0].place) if operator == "+" else _unknown(code)
        return Value(f"{sum(numbers) if operator == '+' else math.prod(numbers):.15g}", values[0].place)

    def _object(self, code: Code) -> Value:
        script = code.script
        members: dict[str, Value] = {}
        partial = False
        for start, end in script.members(code.span.start):
            if script.tokens[start] == "...":
                spread = self.value(Code(script, Span(start + 1, end)))
                members.update(spread.items())
                partial |= spread.unknown or spread.partial
            else:
                written = Span(start + 2 if script.token(start + 1) == ":" else start, end)
                members[script.tokens[start].strip("'\"")] = self.value(Code(script, written))
        return Value(members, script.place(code.span.start), partial=partial)

    def _string(self, code: Code) -> Value:
        token, place = code.words[0], code.script.place(code.span.start)
        if token[0] != "`":
            return Value(token[1:-1], place)

        def fill(found: re.Match[str]) -> Value:
            names = found[1].strip().removeprefix("this.").split(".")
            return self._reference(names, code) if all(map(_NAME.fullmatch, names)) else hole("expression", place)

        return interpolated(token[1:-1], _PLACEHOLDER, fill, place)

    def _call(self, callee: list[str], code: Code) -> Value:
        spans = code.script.members(code.span.start + len(callee))
        argument = self.value(Code(code.script, spans[0])) if spans else _unknown(code)
        name = "".join(callee)
        if name in ("AbortSignal.timeout", "Object.freeze", *_NUMBER_WRAPPERS):
            return argument
        if name == "AbortSignal.any":
            return min(argument, key=lambda each: each.number or math.inf, default=_unknown(code))
        return _unknown(code)

    def _reference(self, names: list[str], code: Code) -> Value:
        place = code.script.place(code.span.start)
        if names in (["true"], ["false"], ["undefined"], ["null"]):
            return Value(names[0] if names[0] in ("true", "false") else None, place)
        meaning = self.meaning(code.script, names[0], code.span.start) if names else None
        if not isinstance(meaning, Code) or not all(map(_NAME.fullmatch, names)):
            return _unknown(code)
        if names[1:] == ["signal"] and meaning.words[:2] == ["new", "AbortController"]:
            return self._abort_delay(names[0], meaning) or Value(None, place)
        return self.value(meaning).at(*names[1:])

    def _abort_delay(self, controller: str, made: Code) -> Value | None:
        """The delay of the `setTimeout` that aborts a controller; None if only the user or the page aborts it."""
        script = made.script
        block = next(script.enclosing(made.span.start))
        for index in range(block + 1, script.after(block) if block >= 0 else len(script.tokens)):
            if script.tokens[index] != "setTimeout" or len(arguments := script.arguments(index) or []) < 2:
                continue
            action = script.words(arguments[0])
            if controller in action and "abort" in action and script.definition(controller, index) == made.span:
                return self.value(Code(script, arguments[1]))
        return None

    def _imported(self, script: Script) -> dict[str, tuple[str, str]]:
        """From each imported name to its module and the name that it has there."""
        if script not in self._imports:
            names = self._imports[script] = {}
            for start in script.occurrences("import"):
                clause = list(script.outer(Span(start + 1, min(start + 300, len(script.tokens)))))[:6]
                end = next((index for index in clause if script.tokens[index] == "from"), start)
                source = script.token(end + 1)[1:-1]
                for index in (index for index in clause if index < end):
                    if script.tokens[index] == "{":
                        members = map(script.words, script.members(index))
                        names.update((words[-1], (source, words[0])) for words in members)
                    else:
                        names[script.tokens[index]] = (source, "default")
        return self._imports[script]

    def _module_file(self, source: str, importer: str) -> str | None:
        is_relative = source.startswith(".")
        if not is_relative and "/" not in source:
            return None
        stem = join(posixpath.dirname(importer), source) if is_relative else re.sub(r"^[@~$#]\w*/", "", source)
        stem = stem.removesuffix(".js")
        for path in (stem + tail + ending for tail in ("", "/index") for ending in ENDINGS):
            # An alias such as `@/api` is set in the bundler, so the nearest file with that ending is taken.
            found = path if is_relative else self._configs.ending_with(path, importer)
            if found and self._configs.exists(found) and f"/{found}".endswith(f"/{path}"):
                return found
        return None


def _unknown(code: Code) -> Value:
    script, span = code
    return hole("".join(script.words(Span(span.start, min(span.end, span.start + 8)))), script.place(span.start))


def _number(token: str, code: Code) -> Value:
    try:
        return Value(f"{float(token):.15g}", code.script.place(code.span.start))
    except ValueError:
        return _unknown(code)


def _scripts_only(page: str) -> str:
    """The script elements of a page or a component, on their own lines."""
    pieces = []
    position = 0
    for element in _SCRIPT_ELEMENT.finditer(page):
        pieces += ["\n" * page.count("\n", position, element.start(1)), element[1]]
        position = element.end(1)
    return "".join(pieces)
