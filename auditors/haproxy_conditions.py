"""Decides HAProxy's `if` and `unless` for a POST. None is the answer where that takes more than its host and path."""

import re
from collections.abc import Iterable, Iterator, Sequence

from paylint.chain.hops import HOLE, Request
from paylint.chain.patterns import example_of, search
from paylint.findings import Place

from .directives import Directive

_CRITERION = re.compile(
    r"(?:req\.)?(path|url|base|method|hdr|ssl_fc_sni|ssl_sni)(?:_(\w+))?(?:\((\w+)\))?((?:,[^ ]+)?)"
)
_CONSTANTS = {"TRUE": True, "HTTP": True, "FALSE": False}


class Test:
    """One ACL line, or the inside of `{ }`."""

    def __init__(self, words: Sequence[str], place: Place) -> None:
        criterion = _CRITERION.fullmatch(words[0]) if words else None
        self.subject = ""
        self.values: list[str] = []
        self._place = place
        self._method = (criterion and criterion[2]) or "str"
        self._ignores_case = bool(criterion and "lower" in criterion[4])
        if criterion is None or (criterion[1] == "hdr" and (criterion[3] or "").lower() != "host"):
            return
        self.subject = {"url": "path", "hdr": "host", "ssl_fc_sni": "host", "ssl_sni": "host"}.get(
            criterion[1], criterion[1]
        )
        rest = iter(words[1:])
        for word in rest:
            if word == "-m":
                self._method = next(rest, "")
            elif word == "-f":
                self.subject = ""
            elif word in ("-i", "--"):
                self._ignores_case |= word == "-i"
            else:
                self.values.append(word)
        self._ignores_case |= self.subject == "host"

    def holds(self, request: Request) -> bool | None:
        host = request.host or ""
        text = {"path": request.path, "host": host, "base": host + request.path, "method": "POST"}.get(self.subject)
        if text is None:
            return None
        return _any(None if HOLE in value else self._fits(text, value) for value in self.values)

    def _fits(self, text: str, value: str) -> bool | None:
        if self._method == "reg":
            return bool(
                search(value, text, ignore_case=self._ignores_case, line=self._place.line, path=self._place.path)
            )
        if self._ignores_case:
            text, value = text.lower(), value.lower()
        if self.subject == "host":
            value = value.partition(":")[0]
        return {
            "str": text == value,
            "beg": text.startswith(value),
            "end": text.endswith(value),
            "sub": value in text,
            "dir": f"/{value.strip('/')}/" in f"{text}/",
            "dom": f".{value.strip('.')}." in f".{text}.",
        }.get(self._method)

    def starts(self) -> list[str]:
        """How the path, or `@` and the host, must start for this to hold."""
        if self.subject not in ("path", "host") or self._method not in ("str", "beg"):
            return [""]
        return [f"@{value.partition(':')[0]}" if self.subject == "host" else value for value in self.values]

    def examples(self) -> Iterator[str]:
        for value in self.values:
            if self.subject == "host":
                # A name that fits `api.` as a beginning, or `.shop.test` as an end.
                yield re.sub(r"^(?=\.)|(?<=\.)$", "any", value.lower().partition(":")[0])
            else:
                yield example_of(value) if self._method == "reg" else "/" + value.removeprefix("/")


class Conditions:
    """The conditions of one section."""

    def __init__(self, section: Directive) -> None:
        self._named: dict[str, list[Test]] = {}
        for acl in section.all("acl"):
            self._named.setdefault(acl.argument(), []).append(Test(acl.arguments[1:], acl.place))
        self._parsed: dict[Directive, list[list[tuple[bool, str | list[Test]]]]] = {}

    def hold(self, rule: Directive, request: Request) -> bool | None:
        """True for a rule with no condition."""
        alternatives = self._alternatives(rule)
        outcome = _any(
            _all(_negated(self._term(term, request), negates) for negates, term in each) for each in alternatives
        )
        return _negated(outcome, "unless" in rule.arguments)

    def starts(self, rule: Directive) -> Iterator[str]:
        """For each way in which the condition can hold, the starts of its most telling term."""
        for terms in [] if "unless" in rule.arguments else self._alternatives(rule):
            tests = (term for negates, term in terms if not negates and not isinstance(term, str))
            options = [[start for test in term for start in test.starts()] for term in tests]
            yield from max(options, key=lambda starts: min(map(len, starts), default=0), default=[""])

    def examples(self, rules: Iterable[Directive], subject: str) -> list[str]:
        terms = (term for rule in rules for each in self._alternatives(rule) for _, term in each)
        tests = dict.fromkeys(test for term in terms if not isinstance(term, str) for test in term)
        return list(dict.fromkeys(each for test in tests if test.subject == subject for each in test.examples()))

    def _alternatives(self, rule: Directive) -> list[list[tuple[bool, str | list[Test]]]]:
        """Terms that must all hold, for each way in which the condition can."""
        if rule not in self._parsed:
            words = iter(rule.arguments)
            next((word for word in words if word in ("if", "unless")), None)
            alternatives = self._parsed[rule] = [[]]
            negates = False
            for word in words:
                negates ^= word.startswith("!")
                name = word.lstrip("!")
                if name.lower() in ("||", "or"):
                    alternatives.append([])
                elif name:
                    inline = [Test(list(iter(lambda: next(words, "}"), "}")), rule.place)] if name == "{" else None
                    alternatives[-1].append((negates, inline or self._named.get(name, name)))
                    negates = False
        return self._parsed[rule]

    @staticmethod
    def _term(term: str | list[Test], request: Request) -> bool | None:
        if not isinstance(term, str):
            return _any(test.holds(request) for test in term)
        return term == "METH_POST" if term.startswith("METH_") else _CONSTANTS.get(term)


def _negated(outcome: bool | None, negates: bool) -> bool | None:
    return None if outcome is None else outcome != negates


def _any(outcomes: Iterable[bool | None]) -> bool | None:
    seen = set(outcomes)
    return True if True in seen else None if None in seen else False


def _all(outcomes: Iterable[bool | None]) -> bool | None:
    seen = set(outcomes)
    return False if False in seen else None if None in seen else True
