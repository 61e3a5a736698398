"""Follows a start-up script on paper, to find the commands that it may run and their variables."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from paylint.chain.hops import HOLE, ConfigError, Word
from paylint.findings import Place

from .holes import with_holes
from .shell_syntax import Case, Choice, Command, Function, Statement, Token, parse_script
from .shell_words import MAX_WORDS, Variables
from .sites import Site, unseen_variables

MAX_STEPS = 100_000
MAX_CALL_DEPTH = 5

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.S)
_DECLARATIONS = {"export", "declare", "local", "readonly", "typeset"}


class Shell:
    """A test that cannot be decided goes both ways, and a variable that the two ways set differently is unknown."""

    def __init__(self, site: Site, arguments: Sequence[Word], run: Callable[[Sequence[Word], Site], None]) -> None:
        self._site = site
        self._run = run
        self._variables = Variables(dict(site.environment), arguments)
        self._exported = set(site.environment)
        self._exports_all = False
        self._functions: dict[str, tuple[str, list[Statement]]] = {}
        self._has_ended = False
        self._tests_for_fallback = False
        self._path = ""
        self._depth = self._steps = 0

    def follow(self, text: str, place: Place) -> None:
        try:
            self._call(place.path, parse_script(text, place.line))
        except ConfigError as error:
            error.path = error.path or place.path
            raise

    def follow_file(self, path: str) -> None:
        self._site.configs.claimed.add(path)
        self.follow(with_holes(self._site.configs.text(path)), Place(path, 1))

    def _call(self, path: str, body: list[Statement]) -> None:
        if self._depth < MAX_CALL_DEPTH:
            caller, self._path = self._path, path
            self._depth += 1
            self._block(body)
            self._depth -= 1
            self._path = caller

    def _block(self, statements: list[Statement]) -> bool | None:
        """Whether the last statement succeeds; None if that cannot be told."""
        status: bool | None = True
        for statement in statements:
            if self._has_ended:
                break
            self._spend(1)
            if isinstance(statement, Command):
                status = self._command(statement.words)
            elif isinstance(statement, Choice):
                status = self._choice(statement)
            elif isinstance(statement, Case):
                self._case(statement)
            elif isinstance(statement, Function):
                self._functions[statement.name] = (self._path, statement.body)
        return status

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ConfigError(f"the script takes more than the limit of {MAX_STEPS:,} steps to follow")

    def _choice(self, choice: Choice) -> bool | None:
        # `if [ -z "$T" ]; then T=60; fi` is the long way to write a fallback, so `T` is taken to be unset.
        self._tests_for_fallback = all(map(_only_assigns, (*choice.then, *choice.otherwise)))
        test = None if choice.test is None else self._block(choice.test)
        # In `migrate && serve`, the first command is meant to succeed.
        if test is None and choice.is_operator and choice.test and not _is_test(choice.test[-1]):
            return None if not choice.then else self._block(choice.then)
        if test is None:
            self._either([choice.then, choice.otherwise])
            return None
        branch = choice.then if test else choice.otherwise
        return self._block(branch) if branch else test

    def _case(self, case: Case) -> None:
        subject = self._text(case.subject)
        if HOLE in subject:
            self._either([*(body for _, body in case.arms), []])
            return
        fitting = (body for patterns, body in case.arms if any(fnmatchcase(subject, self._text(p)) for p in patterns))
        self._block(next(fitting, []))

    def _either(self, branches: list[list[Statement]]) -> None:
        before, arguments = self._variables.values, self._variables.arguments
        outcomes = []
        for branch in branches:
            self._spend(len(before) // 100)
            self._variables.values, self._variables.arguments, self._has_ended = dict(before), arguments, False
            self._block(branch)
            if not self._has_ended:
                outcomes.append(self._variables.values)
        self._has_ended = not outcomes
        self._variables.arguments = arguments
        self._variables.values = merged = {}
        for outcome in outcomes:
            for name, word in outcome.items():
                agreed = all(name in other and other[name].text == word.text for other in outcomes)
                merged[name] = word if agreed else Word(HOLE, word.place)

    def _text(self, token: Token) -> str:
        return self._variables.value(token.text, Place(self._path, token.line)).text

    def _command(self, written: list[Token]) -> bool | None:
        if written and written[0].text in _DECLARATIONS:
            for token in written[1:]:
                self._variables.values.update(self._assignment(token))
                if written[0].text == "export":
                    self._exported.add(token.text.partition("=")[0])
            return True
        count = next((index for index, token in enumerate(written) if not _ASSIGNMENT.match(token.text)), len(written))
        assigned = {name: word for token in written[:count] for name, word in self._assignment(token).items()}
        if _is_test(Command(written)):
            return self._test(written[1:])
        words = [
            word
            for token in written[count:]
            for word in self._variables.expand(token.text, Place(self._path, token.line))
        ][:MAX_WORDS]
        if not words:
            self._variables.values.update(assigned)
            return True
        if not self._builtin(words):
            values = self._variables.values
            self._spend(len(values) // 100)
            exported = {name: word for name, word in values.items() if self._exports_all or name in self._exported}
            site = replace(self._site, environment=exported | assigned)
            self._run(words, site)
            self._has_ended = words[0].text == "exec" and len(words) > 1
        return None

    def _assignment(self, token: Token) -> dict[str, Word]:
        found = _ASSIGNMENT.match(token.text)
        if not found:
            return {}
        name, appends, written = found.groups()
        place = Place(self._path, token.line)
        if written.startswith("("):
            written = '"' + " ".join(word.text for word in self._variables.split(written[1:-1], place)) + '"'
            written = " " + written if appends else written
        return {name: self._variables.value(f"${{{name}-}}{written}" if appends else written, place)}

    def _builtin(self, words: list[Word]) -> bool:
        name, *rest = (word.text for word in words)
        variables = self._variables
        if name in self._functions:
            arguments, variables.arguments = variables.arguments, words[1:]
            self._call(*self._functions[name])
            variables.arguments = arguments
        elif name in (".", "source") and rest:
            if path := self._site.locate(rest[0]):
                self.follow_file(path)
            elif not rest[0].endswith("activate"):
                variables.values = self._site.configs.shared(unseen_variables) | variables.values
        elif name == "set" and rest:
            self._exports_all |= rest[0] == "-a" or "allexport" in rest
            if not rest[0].startswith(("-", "+")) or rest[0] == "--":
                variables.arguments = words[2:] if rest[0] == "--" else words[1:]
        elif name == "cd" and rest:
            self._site = self._site if HOLE in rest[0] else self._site.entering(rest[0])
        elif name == "shift":
            variables.arguments = variables.arguments[1:]
        elif name == "exit":
            self._has_ended = True
        else:
            return False
        return True

    def _test(self, written: list[Token]) -> bool | None:
        words = [self._text(token) for token in written if token.text not in ("]", "]]")]
        if words[:1] == ["!"]:
            inner = self._test(written[1:]) if words[1:2] != ["!"] else None
            return None if inner is None else not inner
        if len(words) == 2 and words[0] in ("-z", "-n"):
            lone = re.fullmatch(r'"?\$\{?([A-Za-z_]\w*)\}?"?', written[1].text)
            if lone and lone[1] not in self._variables.values and self._tests_for_fallback:
                words[1] = ""
            return None if HOLE in words[1] else bool(words[1]) == (words[0] == "-n")
        if len(words) == 3 and words[1] in ("=", "==", "!=", "-eq", "-ne") and HOLE not in words[0] + words[2]:
            return fnmatchcase(words[0], words[2]) == (words[1] not in ("!=", "-ne"))
        return None


def _only_assigns(statement: Statement) -> bool:
    words = statement.words if isinstance(statement, Command) else None
    return words is not None and all(_ASSIGNMENT.match(word.text) or word.text in _DECLARATIONS for word in words)


def _is_test(statement: Statement) -> bool:
    if isinstance(statement, Choice):
        last = statement.then or statement.otherwise
        return statement.is_operator and bool(last) and _is_test(last[-1])
    return isinstance(statement, Command) and bool(statement.words) and statement.words[0].text in ("[", "[[", "test")
