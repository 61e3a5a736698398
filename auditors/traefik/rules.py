"""Traefik's rule language, turned into one route for each way that a rule can hold."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from paylint.chain.hops import HOLE, ConfigError
from paylint.findings import Place

from .. import route_table as table
from ..route_table import PathRule, Route
from ..values import Value

MAX_ALTERNATIVES = 1_000
MAX_NESTING = 50

_TOKEN = re.compile(r"""`[^`]*`|"[^"]*"|&&|\|\||\w+|\S""")
_HOST_VARIABLE = re.compile(r"\{.*\}|\(.*\)\??|(\[.*\]|\\w|(?<!\\)\.)[*+]")
_PATH_VARIABLE = re.compile(r"\{(\w+):[^/]*\}")


class _Test(NamedTuple):
    name: str
    arguments: list[str]
    negated: bool


# Alternatives, each of tests that must all hold.
_Alternatives = list[list[_Test]]


def rule_routes(rule: Value) -> Iterator[Route]:
    """Routes with their hosts, path and method, but no hop yet."""
    if rule.pattern == HOLE:
        yield Route(table.prefix(""), None, conditional=True)
        return
    for tests in _Parser(rule).whole():
        yield _route(tests, rule.place)


def _route(tests: list[_Test], place: Place) -> Route:
    route = Route(table.prefix(""), None)
    for name, arguments, negated in tests:
        if name in ("path", "pathprefix", "pathregexp"):
            route = replace(route, path=_both(route.path, _path_rule(name, arguments[0], place), negated))
        elif name == "method":
            route = replace(route, takes_post=route.takes_post and (arguments[0].upper() == "POST") != negated)
        elif name == "host" and not negated:
            route = replace(route, hosts=arguments)
        elif name == "hostregexp" and not negated:
            route = replace(route, hosts=[re.sub(r"[\\^$]", "", _HOST_VARIABLE.sub("*", arguments[0][:300]))])
        elif not negated:
            route = replace(route, conditional=True)
    return route


def _path_rule(name: str, text: str, place: Place) -> PathRule:
    if name == "pathregexp":
        return table.regex(text, place, anchored=False)
    if "{" in text:
        # Version 2 has parameters in paths.
        return table.template(_PATH_VARIABLE.sub(r"{\1}", text).rstrip("/") + ("/*" if name == "pathprefix" else ""))
    return table.prefix(text) if name == "pathprefix" else table.exact(text)


def _both(first: PathRule, second: PathRule, negated: bool) -> PathRule:
    shown = first if negated or len(first.example) > len(second.example) else second
    return replace(shown, matches=lambda path: first.matches(path) and second.matches(path) != negated)


class _Parser:
    def __init__(self, rule: Value) -> None:
        self._tokens: list[str] = _TOKEN.findall(rule.pattern)[::-1]
        self._place = rule.place

    def whole(self) -> _Alternatives:
        alternatives = self._either(False, 0)
        if self._tokens:
            raise self._error(f"has a stray `{self._tokens[-1]}`")
        return alternatives

    def _either(self, negated: bool, depth: int) -> _Alternatives:
        result = self._all(negated, depth)
        while self._take("||"):
            result = self._combined(result, self._all(negated, depth), both=negated)
        return result

    def _all(self, negated: bool, depth: int) -> _Alternatives:
        result = self._one(negated, depth)
        while self._take("&&"):
            result = self._combined(result, self._one(negated, depth), both=not negated)
        return result

    def _one(self, negated: bool, depth: int) -> _Alternatives:
        if depth > MAX_NESTING:
            raise self._error(f"is nested deeper than the limit of {MAX_NESTING} levels")
        if self._take("!"):
            return self._one(not negated, depth + 1)
        if self._take(HOLE):
            return [[]]
        if self._take("("):
            result = self._either(negated, depth + 1)
        else:
            name = self._tokens.pop().lower() if self._tokens else ""
            if not self._take("("):
                raise self._error("is not a matcher such as Host(`example.com`)")
            arguments = []
            while self._tokens and self._tokens[-1] != ")":
                arguments.append(self._tokens.pop().strip('`"'))
            # Version 2 takes several values, of which one must hold.
            tests = [_Test(name, [argument], negated) for argument in arguments if argument != ","]
            result = [tests] if negated else [[test] for test in tests]
        if not self._take(")"):
            raise self._error("lacks a `)`")
        return result

    def _combined(self, left: _Alternatives, right: _Alternatives, *, both: bool) -> _Alternatives:
        count = len(left) * len(right) if both else len(left) + len(right)
        if count > MAX_ALTERNATIVES or (both and left and len(left[0]) > MAX_NESTING):
            raise self._error(f"has more than {MAX_ALTERNATIVES:,} alternatives, or {MAX_NESTING} tests in one")
        return [one + other for one in left for other in right] if both else left + right

    def _take(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _error(self, problem: str) -> ConfigError:
        return ConfigError(f"the rule {problem}", self._place.line, self._place.path)
