"""CloudFormation's intrinsic functions, with each parameter at its default."""

import re
from dataclasses import replace

from paylint.chain.configs import Configs
from paylint.chain.hops import ConfigError

from ..values import Value, hole, interpolated, joined, mapped
from ..yaml_nodes import load_documents

_SUBSTITUTION = re.compile(r"\$\{([^!{}][^{}]*)\}")
_MAX_DEPTH = 120


class Intrinsics:
    def __init__(self, configs: Configs, template: Value) -> None:
        self._configs = configs
        self._template = template
        self._resolved: dict[Value, Value] = {}
        self._depth = 0

    def resolve(self, value: Value) -> Value:
        """The value with every function worked out. A reference to a resource becomes a hole that names it."""
        if value not in self._resolved:
            # Stands meanwhile, so that a condition or an include that refers to itself is unknown.
            self._resolved[value] = hole("a circular reference", value.place)
            self._depth += 1
            if self._depth > _MAX_DEPTH:
                raise ConfigError(f"functions are nested deeper than {_MAX_DEPTH} levels", value.place.line)
            self._resolved[value] = self._evaluate(value)
            self._depth -= 1
        return self._resolved[value]

    def included(self, location: Value) -> Value:
        """A document of the project that the template names."""
        path = self._configs.beside(self._template.place.path, location.text)
        documents = load_documents(self._configs, path) if path else []
        if not documents:
            return hole(location.spelling, location.place)
        self._configs.claimed.add(documents[0].place.path)
        return self.resolve(documents[0])

    def holds(self, condition: Value) -> bool | None:
        return self.resolve(self._template.at("Conditions", condition.text)).flag

    def _evaluate(self, value: Value) -> Value:
        if value.tag.startswith("!"):
            return self._call(value.tag[1:], mapped(replace(value, tag=""), self.resolve))
        if len(value.items()) == 1:
            [(key, argument)] = value.items()
            if key == "Ref" or key.startswith("Fn::") or (key == "Condition" and argument.text):
                return self._call(key.removeprefix("Fn::"), self.resolve(argument))
        return mapped(value, self.resolve)

    def _call(self, name: str, argument: Value) -> Value:
        place, parts = argument.place, list(argument)
        match name, parts:
            case "Ref" | "GetAtt", [target, *_]:
                return self._reference(target.text, argument)
            case "Sub", [text, *bindings]:
                given = dict(bindings[0].items()) if bindings else {}
                return interpolated(
                    text.spelling,
                    _SUBSTITUTION,
                    lambda found: given.get(found[1]) or self._reference(found[1], argument),
                    place,
                )
            case "Join", [separator, pieces]:
                return joined(list(pieces), place, separator.text)
            case "FindInMap", [table, row, column, *rest] if table.text and row.text and column.text:
                found = self._template.at("Mappings", table.text, row.text, column.text)
                return found or (rest[0]["DefaultValue"] if rest else hole(table.text, place))
            case "If", [condition, then, otherwise] if (verdict := self.holds(condition)) is not None:
                return then if verdict else otherwise
            case "Condition", [condition] if (verdict := self.holds(condition)) is not None:
                return Value(str(verdict), place)
            case "Equals", [left, right] if not left.unknown and not right.unknown:
                return Value(str(left.text == right.text), place)
            case "Not" | "And" | "Or", _ if all(part.flag is not None for part in parts):
                flags = [part.flag for part in parts]
                return Value(str({"Not": not any(flags), "And": all(flags), "Or": any(flags)}[name]), place)
            case "Transform", _ if argument["Name"].text == "AWS::Include":
                return self.included(argument.at("Parameters", "Location"))
            case "Split" | "Select", [_, source] if source.holes:
                # A part of a resource's URL still leads to that resource.
                return hole(source.holes[0], place)
        return hole(f"Fn::{name}", place)

    def _reference(self, name: str, at: Value) -> Value:
        if name == "AWS::NoValue":
            return Value(None, at.place)
        parameter = self._template.at("Parameters", name)
        # The default of an SSM parameter is the name of its value.
        if parameter["Default"] and not parameter["Type"].text.startswith("AWS::SSM::Parameter::Value"):
            return parameter["Default"]
        return hole(name.partition(".")[0], at.place)
