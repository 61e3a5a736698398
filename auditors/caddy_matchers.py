"""Caddy's request matchers, and the order in which it tries directives."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cmp_to_key
from typing import NamedTuple

from paylint.chain.addresses import host_matches
from paylint.chain.hops import Request
from paylint.chain.patterns import example_of, search

from .directives import Directive

# The directives that decide where a request goes, in Caddy's order.
_ORDER = ("redir", "rewrite", "uri", "handle", "route", "error", "respond", "abort", "reverse_proxy", "file_server")


class Step(NamedTuple):
    directive: Directive
    # All must hold.
    tests: Sequence[Directive]
    # Without the matcher.
    arguments: Sequence[str]

    @property
    def paths(self) -> list[str]:
        return [path for test in self.tests if test.name == "path" for path in test.arguments]

    @property
    def starts(self) -> list[str]:
        return [re.split(r"[*?\[]", path)[0] for path in self.paths]

    @property
    def examples(self) -> list[str]:
        regexes = [example_of(test.argument(-1)) for test in self.tests if test.name == "path_regexp"]
        return [*("/" + path.replace("*", "").removeprefix("/") for path in self.paths), *regexes]


def tests_in(matcher: Directive) -> list[Directive]:
    """The tests of `@name` or `not`, written on its line or in its block."""
    if matcher.arguments:
        return [Directive(matcher.argument(), matcher.arguments[1:], matcher.place, matcher.children)]
    return matcher.children


def steps_of(block: Directive, named: dict[str, Directive]) -> list[Step]:
    """In the order in which they are tried. `named` holds the matchers in scope."""
    steps = []
    for directive in block.children:
        if _family(directive) not in _ORDER:
            continue
        first, rest = directive.argument(), directive.arguments[1:]
        if first.startswith("@"):
            tests = tests_in(named[first]) if first in named else [Directive("undefined", (), directive.place)]
            steps.append(Step(directive, tests, rest))
        elif first.startswith("/") and (rest or directive.name not in ("redir", "rewrite")):
            steps.append(Step(directive, [Directive("path", [first], directive.place)], rest))
        else:
            steps.append(Step(directive, (), rest if first == "*" else directive.arguments))
    return steps if block.name == "route" else sorted(steps, key=cmp_to_key(_compare))


def all_hold(tests: Sequence[Directive], request: Request, depth: int = 0) -> bool:
    """Lines that test the same thing are alternatives. An ordinary POST has no special header, query or file."""
    outcomes: dict[object, bool] = {}
    for test in tests:
        key = test if test.name == "not" else test.name
        outcomes[key] = outcomes.get(key, False) or _holds(test, request, depth)
    return all(outcomes.values())


def _holds(test: Directive, request: Request, depth: int) -> bool:
    if test.name == "path":
        return any(fnmatchcase(request.path.lower(), path.lower()) for path in test.arguments)
    if test.name == "path_regexp":
        return bool(search(test.argument(-1), request.path, line=test.place.line, path=test.place.path))
    if test.name == "method":
        return "POST" in map(str.upper, test.arguments)
    if test.name == "host":
        return any(host_matches(name, request.host or "") for name in test.arguments)
    return test.name == "not" and depth < 30 and not all_hold(tests_in(test), request, depth + 1)


def _family(directive: Directive) -> str:
    return "handle" if directive.name == "handle_path" else directive.name


def _compare(first: Step, second: Step) -> int:
    if by_name := _ORDER.index(_family(first.directive)) - _ORDER.index(_family(second.directive)):
        return by_name
    if len(first.paths) == 1 == len(second.paths):
        one, other = first.paths[0], second.paths[0]
        return len(other.removesuffix("*")) - len(one.removesuffix("*")) or len(one) - len(other)
    return bool(second.tests) - bool(first.tests)
