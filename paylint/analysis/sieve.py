"""Tells from source text alone where a call to a provider may be, so that the rest need not be parsed."""

import re
from collections.abc import Iterator
from functools import cache

from paylint.faults.purposes import may_be_provider_method
from paylint.knowledge.library import Knowledge
from paylint.program.searches import line_numbers, plainly_saved

# Calls are sought in reversed text, where they start with a bracket, which a regular expression finds quickly.
# A comma in its place is a function that is passed on, to be called by another.
_NAME_BACKWARDS = re.compile(r"[(,]\w+\.?")
_CALL_BACKWARDS = re.compile(r"[(,]\w+(?:\.\s*(?:\)[^()\n]{0,60}\(|\][^\[\n]{0,40}\[)?\w*){0,5}")
_DEF_BACKWARDS = "def "[::-1]
_BRACKETS_AND_SPACE = re.compile(r"\([^()]*\)|\[[^\]]*\]|\s")

_HTTP_VERBS = frozenset({"post", "put", "patch", "request", "stream", "urlopen"})
_VERBS_OF_HTTP_OBJECTS = _HTTP_VERBS | {"get", "send"}
_HTTP_HELPER = re.compile(
    r"make_\w*request|request_json|\w*(?:api|http|send|json)_request|_?(?:post|get)_request|\w*_make_request"
)
_NOT_CLIENTS = frozenset({"objects", "router", "app", "bp", "blueprint", "super", "settings", "cleaned_data"})
_RECORDS = (
    *("payment_records", "maybe_payment_records", "payable_records"),
    *("session_words", "delivery_records", "billed_records"),
)
_PROVIDERS = ("provider_objects", "maybe_provider_objects", "provider_names")

_VERB_BY_NAME = re.compile(r"getattr\((?:requests|httpx|\S*(?:ession|lient)),")
_POST_OF_CLIENT = re.compile(r"\.post\b(?:(?<=requests\.post)|(?<=(?:httpx|lient)\.post)|(?<=ession\.post))")
_ASSIGNED_BACKWARDS = re.compile(r"\S* *=")

# Regular expressions, of which a file's lower-case text must match one for a call in it to be a send.
Hints = tuple[str, ...]
_NEVER: Hints = ()
_ALWAYS: Hints = ("",)
_RENAMES_A_CLIENT: Hints = (r"import (?:requests|httpx) as ",)
_IMPORTS_A_VERB: Hints = (r"from (?:requests|httpx|urllib\.request|\S*\.?http\w*) import",)


class Sieve:
    def __init__(self, knowledge: Knowledge) -> None:
        self._vocabulary = knowledge.vocabulary
        self._sdks_by_method: dict[str, Hints] = {}
        for profile in knowledge.profiles:
            packages = tuple(re.escape(name.partition(".")[0].lower()) for name in profile.imports) or _ALWAYS
            for method in profile.methods:
                self._sdks_by_method[method] = self._sdks_by_method.get(method, _NEVER) + packages
        profiled = " ".join(knowledge.by_import).lower()
        others = "|".join(re.escape(name) for name in self._vocabulary.lists["provider_names"] if name not in profiled)
        self._imports_unprofiled_sdk: Hints = (f"import (?:{others})", f"from (?:{others})") if others else _NEVER
        # The same names and calls come up in file after file.
        self._is_promising = cache(self._judge_name)
        self._hints_for = cache(self._judge_call)
        self.may_send = cache(self._may_send)

    def lines_in(self, content: bytes) -> list[int]:
        """The lines of a file that may hold a send."""
        content = plainly_saved(content)
        text = content.decode("latin-1")
        lowered, backwards = text.lower(), text[::-1]
        mentions = cache(lambda hint: re.search(hint, lowered))
        offsets = [
            len(text) - call.start()
            for call in self._promising_calls(backwards)
            if any(map(mentions, self._hints_for(call[0]))) and not backwards.startswith(_DEF_BACKWARDS, call.end())
        ]
        return list(line_numbers(content, sorted([*offsets, *_verbs_in_variables(text, backwards)])))

    def _may_send(self, text: str) -> bool:
        """Whether a piece of code could hold a send, whatever the rest of its file says."""
        backwards = text[::-1]
        calls = self._promising_calls(backwards)
        return any(self._hints_for(call[0]) for call in calls) or bool(_verbs_in_variables(text, backwards))

    def _promising_calls(self, backwards: str) -> Iterator[re.Match[str]]:
        """Most calls are ruled out by their last name, which is far cheaper than reading what they are called on."""
        for name in _NAME_BACKWARDS.finditer(backwards):
            if self._is_promising(name[0]) and (call := _CALL_BACKWARDS.match(backwards, name.start())):
                yield call

    def _judge_name(self, backwards: str) -> bool:
        if not backwards.endswith("."):
            return bool(self._judge_call(backwards))
        name = backwards[-2:0:-1]
        return (
            name in _VERBS_OF_HTTP_OBJECTS
            or name.removesuffix("_async") in self._sdks_by_method
            or bool(_HTTP_HELPER.fullmatch(name))
            or may_be_provider_method(self._vocabulary, name)
        )

    def _judge_call(self, backwards: str) -> Hints:
        written, is_called = backwards[:0:-1], backwards[0] == "("
        *owners, name = _BRACKETS_AND_SPACE.sub("", written).split(".") if "." in written else [written]
        if _HTTP_HELPER.fullmatch(name):
            return _ALWAYS
        if owners:
            return self._judge_method(owners, name, is_called)
        return self._judge_function(name) if is_called else _NEVER

    def _judge_function(self, name: str) -> Hints:
        if name in _HTTP_VERBS or name == "get":
            return _IMPORTS_A_VERB
        sdks = self._sdks_by_method.get(name, _NEVER)
        is_taught, is_class = "" in sdks, name[:1].isupper()
        return sdks if is_taught or is_class else _NEVER

    def _judge_method(self, owners: list[str], name: str, is_called: bool) -> Hints:
        if not _NOT_CLIENTS.isdisjoint(owners) or owners[-2:] == ["request", "session"] or "sentry" in owners[0]:
            return _NEVER
        if name in _HTTP_VERBS and is_called and name != "request":
            return _ALWAYS
        if name in _VERBS_OF_HTTP_OBJECTS and self._is_http_object(owners[-1]):
            return _ALWAYS
        if name == "request" and is_called:
            return _RENAMES_A_CLIENT
        if self._is_general(name) and not self._vocabulary.first_of(_RECORDS, " ".join(owners[-2:])):
            return _NEVER
        sdks = self._sdks_by_method.get(name.removesuffix("_async"), _NEVER)
        fits_any_provider = may_be_provider_method(self._vocabulary, name)
        if (sdks or fits_any_provider) and any(map(self._is_provider, owners[-3:])):
            return _ALWAYS
        return sdks + self._imports_unprofiled_sdk if fits_any_provider else sdks

    def _is_general(self, method: str) -> bool:
        """A name such as `create`, which says nothing unless it is a payment that is created."""
        is_common = self._vocabulary.is_one("common_methods", method) or method == "all"
        return is_common and method not in ("execute", "search", "retrieve")

    def _is_http_object(self, name: str) -> bool:
        return self._vocabulary.ends_with("http_objects", name) and "cart" not in name

    def _is_provider(self, name: str) -> bool:
        is_one_object = not name.endswith("s")
        return name.endswith("pay") or (
            is_one_object and any(self._vocabulary.ends_with(kind, name) for kind in _PROVIDERS)
        )


def _verbs_in_variables(text: str, backwards: str) -> list[int]:
    """The offsets of `getattr(requests, verb)` and `send = session.post`."""
    posts = (match.start() for match in _POST_OF_CLIENT.finditer(text))
    assigned = [offset for offset in posts if _ASSIGNED_BACKWARDS.match(backwards, len(text) - offset)]
    return assigned + [match.start() for match in _VERB_BY_NAME.finditer(text)]
