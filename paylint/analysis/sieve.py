"""Tells from source text alone where a call to a provider may be, so that the rest need not be parsed."""

import re
from functools import cache

from paylint.faults.purposes import may_be_provider_method
from paylint.knowledge.library import Knowledge

# Searched for in reversed text, where a call starts with its bracket, which a regular expression finds quickly.
_CALL_BACKWARDS = re.compile(r"([(,]\w+(?:\.\s*(?:\)[^()\n]{0,60}\(|\][^\[\n]{0,40}\[)?\w*){0,5})")
_HTTP_VERBS = {"post", "put", "patch", "request", "stream", "urlopen"}
_IMPORTED_VERBS = ("from requests import", "from httpx import", "from urllib.request import")
_NOT_CLIENTS = {"objects", "router", "app", "bp", "blueprint", "super", "settings", "cleaned_data"}
_ALWAYS = ("",)
_HTTP_HELPERS = re.compile(r"make_\w*request|_?(?:post|get)_request|\w*_make_request")
_VARIABLE_VERB = re.compile(
    r"getattr\((?:requests|httpx|\S*(?:ession|lient)),|= *\S*(?:requests|httpx|ession|lient)\.post\b"
)


class Sieve:
    def __init__(self, knowledge: Knowledge) -> None:
        self._vocabulary = knowledge.vocabulary
        self._sdks: dict[str, list[str]] = {}
        for profile in knowledge.profiles:
            hints = [name.partition(".")[0].lower() for name in profile.imports] or [""]
            for method in profile.methods:
                self._sdks.setdefault(method, []).extend(hints)
        unprofiled = [
            name
            for name in self._vocabulary.lists["provider_names"]
            if name not in " ".join(knowledge.by_import).lower()
        ]
        self._unprofiled_sdks = [f"{keyword} {name}" for name in unprofiled for keyword in ("import", "from")]
        self._judge = cache(self._hints_for)
        self.may_send = cache(self._may_send)

    def _may_send(self, text: str) -> bool:
        calls = _CALL_BACKWARDS.findall(text[::-1])
        return any(self._judge(call) for call in calls) or bool(_VARIABLE_VERB.search(text))

    def lines_in(self, content: bytes) -> list[int]:
        """The lines of a file that may hold a send."""
        text = content.decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")
        lowered, backwards = text.lower(), text[::-1]
        mentions = cache(lowered.__contains__)
        calls = {call for call in set(_CALL_BACKWARDS.findall(backwards)) if any(map(mentions, self._judge(call)))}
        offsets = (
            [
                len(text) - match.start()
                for match in _CALL_BACKWARDS.finditer(backwards)
                if match[1] in calls and not backwards.startswith(" fed", match.end())
            ]
            if calls
            else []
        )
        if "getattr(" in text or ".post" in text:
            offsets += [match.start() for match in _VARIABLE_VERB.finditer(text)]
        lines, line, position = [], 1, 0
        for offset in sorted(offsets):
            line, position = line + text.count("\n", position, offset), offset
            lines.append(line)
        return lines

    def _hints_for(self, backwards: str) -> tuple[str, ...]:
        """What a file must mention for this call to be a send. Nothing where it cannot be; "" where it always may."""
        *owners, name = re.sub(r"\([^()]*\)|\[[^\]]*\]|\s", "", backwards[:0:-1]).split(".")
        is_called = backwards[0] == "("
        if _HTTP_HELPERS.fullmatch(name):
            return _ALWAYS
        if not owners:
            plain = _IMPORTED_VERBS if name in (*_HTTP_VERBS, "get") else self._sdks.get(name, ())
            is_taught = "" in plain
            return tuple(plain) if is_called and (plain is _IMPORTED_VERBS or is_taught or name[:1].isupper()) else ()
        if not _NOT_CLIENTS.isdisjoint(owners) or owners[-2:] == ["request", "session"] or "sentry" in owners[0]:
            return ()
        vocabulary = self._vocabulary
        on_http = vocabulary.ends_with("http_objects", owners[-1]) and "cart" not in owners[-1]
        if (name in _HTTP_VERBS and (on_http or (is_called and name != "request"))) or (
            on_http and name in ("get", "send")
        ):
            return _ALWAYS
        is_general = vocabulary.is_one("common_methods", name) or name == "all"
        records = ("payment_records", "maybe_payment_records", "payable_records", "session_words", "delivery_records")
        if (
            is_general
            and name not in ("execute", "search", "retrieve")
            and not vocabulary.first_of(records, " ".join(owners[-2:]))
        ):
            return ()
        sdks = self._sdks.get(name.removesuffix("_async"), ())
        kinds = ("provider_objects", "maybe_provider_objects", "provider_names")
        on_provider = any(
            (vocabulary.ends_with(kind, owner) and not owner.endswith("s")) or owner.endswith("pay")
            for kind in kinds
            for owner in owners[-3:]
        )
        if on_provider and (sdks or may_be_provider_method(vocabulary, name)):
            return _ALWAYS
        return (*sdks, *self._unprofiled_sdks) if may_be_provider_method(vocabulary, name) else tuple(sdks)
