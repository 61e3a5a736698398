"""The `<backend>` section of Azure API Management policies.

Policies hold C# with bare quotes and angle brackets, which no XML parser takes, so their tags are scanned instead.
"""

import re
from collections.abc import Sequence

from paylint.chain.hops import HOLE, Resend, Timeout
from paylint.findings import Place

from ..timers import Timer, milliseconds
from ..values import Value, hole

_TAG = re.compile(r"<(/?)(backend|retry|base|forward-request)(?=[\s/>])")
_ATTRIBUTE = re.compile(r"""\s(timeout|timeout-ms|buffer-request-body|count)\s*=\s*["']([^"']*)""")
_SECONDS = Timer("forward-request timeout", '<forward-request timeout="<s>" />', default=300)
_MILLISECONDS = Timer("forward-request timeout-ms", '<forward-request timeout-ms="<ms>" />', milliseconds)


def forwarding(policies: Sequence[Value], declared: Place) -> tuple[Timeout, Resend | None]:
    """The limit and the re-send under a request's policies, given from the narrowest scope to the widest."""
    retry = None
    for policy in policies:
        if policy.pattern == HOLE:
            return _SECONDS.read(policy, declared), None
        inherits, forward, own_retry = _backend(policy)
        retry = retry or own_retry
        if forward:
            resend = None
            if retry and forward["buffer-request-body"].flag:
                fix = "take `<forward-request>` out of `<retry>` for this operation"
                resend = Resend(retry.place, "inside `<retry>`, from the buffered body", fix)
            if forward["timeout-ms"]:
                return _MILLISECONDS.read(forward["timeout-ms"], forward.place), resend
            return _SECONDS.read(forward["timeout"], forward.place), resend
        if not inherits:
            return Timeout.none(policy.place, note="the policy forwards nothing"), None
    return _SECONDS.read(Value(None, declared), declared), None


def _backend(policy: Value) -> tuple[bool, Value | None, Value | None]:
    """Whether the wider scope applies, the first `<forward-request>`, and the `<retry>` around either."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), policy.spelling, flags=re.S)
    inside = False
    retry = None
    for tag in _TAG.finditer(text):
        closing, name = tag[1], tag[2]
        if name == "backend":
            if closing:
                return False, None, None
            inside = True
        elif inside and name == "retry":
            retry = None if closing else _element(text, tag, policy.place)
            retry = None if retry and retry["count"].number == 0 else retry
        elif inside and not closing:
            return name == "base", None if name == "base" else _element(text, tag, policy.place), retry
    return not inside, None, None


def _element(text: str, tag: re.Match[str], start: Place) -> Value:
    place = Place(start.path, start.line + text.count("\n", 0, tag.start()))
    following = _TAG.search(text, tag.end())
    attributes: dict[str, Value] = {}
    for name, written in _ATTRIBUTE.findall(text[tag.end() : following.start() if following else None]):
        is_expression = written.startswith("@") or "{{" in written
        attributes.setdefault(name, hole(written.strip("{} "), place) if is_expression else Value(written, place))
    return Value(attributes, place)
