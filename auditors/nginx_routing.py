"""Takes a POST through one nginx server: its rewrites, its choice of location and its internal jumps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from paylint.chain.hops import HOLE, Request
from paylint.chain.patterns import example_of, search

from .directives import Directive
from .first_match import FirstMatch, regex_start
from .nginx_files import Server

PASSES = ("proxy_pass", "uwsgi_pass", "fastcgi_pass", "grpc_pass", "scgi_pass")
# nginx answers 500 after this many.
MAX_JUMPS = 10

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([0-9]|\w+)")

# The blocks that a request is in, innermost first, up to and without the server.
Trail = tuple[Directive, ...]


class Arrival(NamedTuple):
    trail: Trail
    passing: Directive
    # The argument of `passing`, with its variables filled in.
    destination: str
    path: str
    # A `rewrite ... break` changed the path, so a URI in `proxy_pass` no longer applies.
    is_rewritten: bool


def selector(location: Directive) -> tuple[str, str]:
    """A location's modifier and its path or pattern."""
    if len(location.arguments) > 1:
        return location.arguments[0], location.arguments[1]
    written = location.argument()
    modifier = next((each for each in ("~*", "~", "=", "^~") if written.startswith(each)), "")
    return modifier, written[len(modifier) :]


def example_path(location: Directive) -> str:
    modifier, text = selector(location)
    return example_of(text) if modifier.startswith("~") else "/" if text.startswith("@") else _plain(text)


def passing_in(block: Directive) -> Directive | None:
    return next(filter(None, map(block.last, PASSES)), None)


def _plain(path: str) -> str:
    """A hole at the start is a prefix that is most often empty."""
    return "/" + path.lstrip(HOLE).removeprefix("/")


class _Locations:
    """The locations directly in one block."""

    def __init__(self, block: Directive) -> None:
        self.exact: dict[str, Directive] = {}
        self.prefixes: dict[str, Directive] = {}
        self.named: dict[str, Directive] = {}
        regexes = []
        for location in block.all("location"):
            modifier, text = selector(location)
            if modifier.startswith("~"):
                regexes.append(location)
            elif text.startswith("@"):
                self.named.setdefault(text, location)
            else:
                # One that is all hole must not shadow `location /`.
                key = _plain(text) if text.strip(HOLE + "/") or HOLE not in text else "/" + HOLE
                (self.exact if modifier == "=" else self.prefixes).setdefault(key, location)
        self.regexes = FirstMatch(regexes, lambda location: [regex_start(selector(location)[1])])
        if "/" + HOLE in self.prefixes:
            self.prefixes.setdefault("/", self.prefixes["/" + HOLE])


class Router:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._locations: dict[Directive, _Locations] = {}
        self.script = [
            each for each in server.block.children if each.name in ("rewrite", "return", "if", "set", "break")
        ]

    def route(self, request: Request, *, internal: bool = False) -> Arrival | None:
        """Where the request is passed on; None if nginx answers it."""
        return _Visit(self, request, internal).run()

    def locations(self, block: Directive) -> _Locations:
        if block not in self._locations:
            self._locations[block] = _Locations(block)
        return self._locations[block]

    def named(self, name: str) -> Directive | None:
        return self.locations(self.server.block).named.get(name)

    def inherited(self, name: str, trail: Trail) -> Sequence[Directive]:
        """The directives of that name in the innermost block that has any."""
        return next(filter(None, (block.all(name) for block in self.scopes(trail))), ())

    def scopes(self, trail: Trail) -> Trail:
        return (*trail, self.server.block, *self.server.outer)


class _Visit:
    """One request's way through the phases. A step returns what comes next: a path, an `@name`, or "" for nothing."""

    def __init__(self, router: Router, request: Request, internal: bool) -> None:
        self._router = router
        self._path = request.path
        self._internal = internal
        self._variables = {"request_method": "POST", "request_uri": request.path, "args": "", "is_args": ""}
        self._variables |= {"query_string": "", "host": request.host or HOLE, "http_host": request.host or HOLE}
        self._is_rewritten = False
        self._branch: Trail = ()

    def run(self) -> Arrival | None:
        if self._script(self._router.script).startswith("return"):
            return None
        following = self._path
        trail: Trail | None
        for _ in range(MAX_JUMPS + 1):
            if following.startswith("@"):
                named = self._router.named(following)
                trail = (named,) if named else None
            else:
                self._path = following
                trail = self._find(self._router.server.block)[0]
            if not trail or self._is_closed(trail):
                return None
            outcome = self._enter(trail)
            if not isinstance(outcome, str) or not outcome:
                return outcome or None
            following, self._internal = outcome, True
        return None

    def _find(self, block: Directive) -> tuple[Trail | None, bool]:
        """The locations that serve the path, None for a redirect; and whether the search is over."""
        locations, path = self._router.locations(block), self._path
        if path in locations.exact:
            return (locations.exact[path],), True
        with_slash = locations.exact.get(f"{path}/") or locations.prefixes.get(f"{path}/")
        if with_slash and path not in locations.prefixes and passing_in(with_slash):
            return None, True
        trail: Trail | None = ()
        lengths = range(len(path), 0, -1) if locations.prefixes else ()
        if prefix := next(filter(None, (locations.prefixes.get(path[:length]) for length in lengths)), None):
            inner, is_over = self._find(prefix)
            trail = None if inner is None else (*inner, prefix)
            if is_over or selector(prefix)[0] == "^~":
                return trail, is_over
        for location in locations.regexes.candidates(path):
            modifier, pattern = selector(location)
            if self._match(pattern, path, modifier == "~*", location):
                inner = self._find(location)[0]
                return None if inner is None else (*inner, location), True
        return trail, False

    def _is_closed(self, trail: Trail) -> bool:
        if not self._internal and any(block.all("internal") for block in trail):
            return True
        limits = [each for each in trail[0].all("limit_except") if "POST" not in each.arguments]
        rules = next(
            (block for block in (*limits, *self._router.scopes(trail)) if block.all("deny") or block.all("allow")), None
        )
        return (
            rules is not None and not rules.all("allow") and any(each.argument() == "all" for each in rules.all("deny"))
        )

    def _enter(self, trail: Trail) -> Arrival | str:
        location = trail[0]
        self._is_rewritten, self._branch = False, ()
        ending = self._script(location.children)
        if ending.startswith("return"):
            return self._error_page(ending.removeprefix("return "), trail)
        if self._is_rewritten and ending != "break":
            return self._path
        fallback = location.last("try_files")
        if fallback and not self._branch:
            last = self._filled(fallback.argument(-1)).partition("?")[0]
            return self._error_page(last[1:], trail) if last.startswith("=") else last
        limits = [each for each in location.all("limit_except") if "POST" not in each.arguments]
        passing = next(filter(None, map(passing_in, (*self._branch, *limits, location))), None)
        if passing is None:
            return self._error_page("404", trail) or self._error_page("405", trail)
        return Arrival(trail, passing, self._filled(passing.argument()), self._path, self._is_rewritten)

    def _error_page(self, status: str, trail: Trail) -> str:
        """Only a named location keeps the method."""
        pages = (page.argument(-1) for page in self._router.inherited("error_page", trail) if status in page.arguments)
        return next((page for page in pages if page.startswith("@")), "")

    def _script(self, directives: Sequence[Directive]) -> str:
        """Run the rewrite module's directives, and say what stopped them: "last", "break", "return N" or ""."""
        for directive in directives:
            ending = ""
            if directive.name == "set":
                self._variables[directive.argument().lstrip("$")] = self._filled(directive.argument(1))
            elif directive.name == "return":
                ending = f"return {directive.argument()}"
            elif directive.name == "break":
                ending = "break"
            elif directive.name == "rewrite":
                ending = self._rewrite(directive)
            elif directive.name == "if" and self._holds(directive):
                self._branch = (directive,)
                ending = self._script(directive.children)
            if ending:
                return ending
        return ""

    def _rewrite(self, rewrite: Directive) -> str:
        if not self._match(rewrite.argument(), self._path, False, rewrite):
            return ""
        target, flag = rewrite.argument(1), rewrite.argument(2)
        if flag in ("redirect", "permanent") or target.startswith(("http://", "https://", "$scheme")):
            return "return 302"
        self._path, self._is_rewritten = self._filled(target).partition("?")[0], True
        return flag

    def _holds(self, condition: Directive) -> bool:
        """What depends on a header or the like is taken not to hold for an ordinary payment."""
        words = " ".join(condition.arguments).removeprefix("(").removesuffix(")").strip().split(" ", 2)
        if words[0] in ("!-f", "!-e", "!-d"):
            return "$request_filename" in words[-1] or "uri" in words[-1]
        left = self._filled(words[0])
        if len(words) < 3 or HOLE in left + words[2] or not words[0].startswith("$"):
            return False
        _, operator, right = words
        if operator in ("=", "!="):
            return HOLE not in self._filled(right) and (left == self._filled(right)) == (operator == "=")
        return bool(self._match(right, left, operator.endswith("*"), condition)) != operator.startswith("!")

    def _match(self, pattern: str, text: str, ignore_case: bool, directive: Directive) -> Any:
        if HOLE in pattern:
            pattern = pattern.replace("^" + HOLE, "^")
        found = search(pattern, text, ignore_case=ignore_case, line=directive.place.line, path=directive.place.path)
        if found:
            groups = {str(number): group for number, group in enumerate(found.groups(), 1)} | found.groupdict()
            self._variables |= {name: group or "" for name, group in groups.items()}
        return found

    def _filled(self, text: str) -> str:
        self._variables["uri"] = self._variables["document_uri"] = self._path
        filled = _VARIABLE.sub(lambda name: self._variables.get(name[1] or name[2], HOLE), text)
        return filled if len(filled) < 10_000 else HOLE
