"""Terraform's operators, and the functions that need nothing but their arguments."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace

from paylint.findings import Place

from ..values import Value, hole, interpolated, joined
from ..yaml_nodes import embedded_document

_ARITHMETIC: dict[str, Callable[[float, float], float | bool]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
# Encoding is undone by whatever reads the value, so the structure and its places are simply kept.
_UNCHANGED = ("jsonencode", "yamlencode", "tostring", "tonumber", "tolist", "tomap", "sensitive", "nonsensitive")
_VERB = re.compile(r"%[sdv]")


def scalar(result: float | bool, place: Place) -> Value:
    return Value(str(result).lower() if isinstance(result, bool) else f"{result:.15g}", place)


def opaque(name: str, arguments: list[Value], place: Place) -> Value:
    """An unknown result that still refers to whatever its arguments refer to."""
    names = dict.fromkeys(each for argument in arguments for each in (argument.tag, *argument.holes) if each)
    return joined([hole(each, place) for each in names or [name]], place)


def operate(symbol: str, left: Value, right: Value, place: Place) -> Value:
    if symbol in ("&&", "||"):
        decisive = symbol == "||"
        if decisive in (left.flag, right.flag):
            return scalar(decisive, place)
        if None not in (left.flag, right.flag):
            return scalar(not decisive, place)
    elif symbol in ("==", "!="):
        if not any(side.unknown or side.is_list or side.is_mapping for side in (left, right)):
            return scalar((left.data == right.data) == (symbol == "=="), place)
    elif left.number is not None and right.number is not None and (right.number or symbol not in "/%"):
        # `var.seconds * 1000` is decided where the variable is given its value.
        source = next((side.place for side in (left, right) if side.place[:2] != place[:2]), place)
        return scalar(_ARITHMETIC[symbol](left.number, right.number), source)
    return opaque(symbol, [left, right], place)


def call(name: str, arguments: list[Value], place: Place) -> Value:
    known = not any(argument.unknown for argument in arguments)
    match name, arguments:
        case _, [only] if name in _UNCHANGED:
            return only
        case "jsondecode" | "yamldecode", [text]:
            return embedded_document(text)
        case "try" | "coalesce", _:
            return next((each for each in arguments if each and (name == "try" or each.data != "")), Value(None, place))
        case "lookup", [mapping, key, *default] if key.text:
            return mapping[key.text] or (default[0] if default else Value(None, place))
        case "merge", _:
            members = {key: value for argument in arguments for key, value in argument.items()}
            return Value(members, place, partial=not known or any(argument.partial for argument in arguments))
        case "concat", _:
            return Value([member for argument in arguments for member in argument], place)
        case "toset", [members] if known and not any(member.unknown for member in members):
            return replace(members, data=list({member.text: member for member in members}.values()))
        case "one", [members]:
            return members.first
        case "length", [members] if known and not members.spelling:
            return scalar(len(members.items() if members.is_mapping else list(members)), place)
        case "min" | "max", [_, *_] if all(argument.number is not None for argument in arguments):
            return (min if name == "min" else max)(arguments, key=lambda argument: argument.number or 0)
        case "join", [separator, members]:
            return joined(list(members), place, separator.text)
        case "split", [separator, text] if known and separator.text:
            return Value([Value(part, text.place) for part in text.text.split(separator.text)], place)
        case "format", [text, *values] if len(_VERB.findall(text.text)) == len(values) == text.text.count("%"):
            return interpolated(text.text, _VERB, lambda _: values.pop(0), place)
        case "lower" | "upper", [text] if known:
            return replace(text, data=text.text.lower() if name == "lower" else text.text.upper())
    return opaque(f"{name}()", arguments, place)
