"""Requests made with a general HTTP client."""

import re
from typing import NamedTuple

from paylint.faults.events import Send
from paylint.faults.keys import Field, fields_of, may_hide_key
from paylint.faults.outgoing import Outgoing
from paylint.faults.purposes import OTHER, Purpose, of_request
from paylint.faults.values import (
    CONFIG,
    PARAMETER,
    Arguments,
    Const,
    Table,
    Text,
    Thing,
    Value,
    constant,
    options,
    text_of,
)
from paylint.knowledge.profile import Profile
from paylint.knowledge.vocabulary import words

_VERBS = ("get", "post", "put", "patch", "delete", "head")
_REQUEST_PARTS = ("json", "data", "headers", "timeout", "auth", "content")
_OWN_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1)[:/]")
_NAMED_AS_ADDRESS = ("url}", "endpoint}", "path}", "uri}", "url()}")


class Request(NamedTuple):
    method: Value
    url: Value
    parts: Arguments


def looks_like_request(call: Outgoing) -> bool:
    """For a callee of unknown type: by its name, its receiver's, and its arguments."""
    callee, arguments = call.callee, call.arguments
    request = _request(call)
    if request is None or not arguments.values():
        return False
    if callee.name.startswith("_") and call.m.world.program.functions_named(callee.name):
        return False
    address = text_of(request.url)
    has_address = "/" in address or address.lower().endswith(_NAMED_AS_ADDRESS)
    has_parts = any(part in arguments.keywords for part in _REQUEST_PARTS)
    if any(call.m.vocabulary.ends_with("http_objects", owner) for owner in call.written.split(".")[:-1]):
        return has_address or (has_parts and constant(request.method) != "GET")
    return has_address and (has_parts or "request" in callee.name)


def http_send(call: Outgoing, profile: Profile) -> Send | None:
    m, request = call.m, _request(call)
    if request is None:
        return None
    url = text_of(request.url)
    if "base_url" in call.configuration and "://" not in url:
        url = f"{text_of(call.configuration['base_url'])}/{url}"
    if _exercises_own_server(call, url, request):
        return None
    fields = _fields(call, request)
    methods = [str(constant(option)).upper() for option in options(request.method) if constant(option)]
    method = "POST" if "POST" in methods or not methods else methods[0]
    provider = m.world.knowledge.provider_named_in(url)
    evidence = call.evidence(fields, url, provider)
    from_caller = (request.url.origins | request.method.origins) & {PARAMETER}
    is_verb_known = methods or evidence.has_amount or PARAMETER not in request.method.origins
    purpose = of_request(evidence, method) if is_verb_known else None
    # A caller may still say what it is for: by the address that it passes or, if none is in sight, by its name.
    if purpose is None or (purpose == OTHER and from_caller and url.endswith("}")):
        purpose = Purpose("undecided") if from_caller or method != "GET" or "/" not in url else OTHER
    if purpose.role == "undecided" and m.plan and m.frame.on_path and m.plan.path[-1].site.node is call.node:
        # A run that also looks for effects may see less of the request than the survey did.
        purpose = Purpose(*m.plan.purpose) if not m.target or m.frame.depth + 2 == len(m.plan.path) else purpose
    if provider is None and "://" not in url:
        names = (f"{function.qualname} {function.module.path}" for function in evidence.stack[:2])
        provider = m.world.knowledge.provider_named_in(" ".join(names))
    send = call.send(purpose, f"{method} {_shown(url)}", profile, provider, fields, method)
    send.request |= from_caller
    send.has_amount = purpose.role != "money" or evidence.has_amount
    in_header = provider is not None and bool(provider.imports) and not provider.key.optional
    send.key_may_be_hidden = may_hide_key(fields, ("", "headers")) if in_header else may_hide_key(fields)
    return send


def _exercises_own_server(call: Outgoing, url: str, request: Request) -> bool:
    path = call.m.frame.scope.module.path
    is_local = path.count("/") < 2 and bool(_OWN_MACHINE.match(url))
    return call.m.vocabulary.has("exercise_scripts", path) or (
        is_local and (CONFIG not in request.url.origins or path.startswith("scripts/"))
    )


def _fields(call: Outgoing, request: Request) -> list[Field]:
    """The request's own, and the headers set on its client or request object."""
    m, parts = call.m, request.parts
    keywords = {name: value for name, value in parts.keywords.items() if name != "url"}
    fields = call.fields(Arguments([], keywords, parts.rest))
    fields += [
        each for value in parts.positional[1:] if value is not request.url for each in fields_of(m, "data", value)
    ]
    for holder in (*call.callee.chain(), *call.arguments.positional):
        headers = m.entries(Table((holder.ident, "headers"))) if isinstance(holder, Thing) else {}
        fields += [Field(name, value, ("headers",)) for name, value in headers.items()]
    return fields


def _request(call: Outgoing) -> Request | None:
    callee, arguments = call.callee, call.arguments
    name = callee.name.lstrip("_")
    if any(link.name in ("json", "headers", "cookies", "params") for link in callee.chain()):
        return None
    rest = arguments.rest.origins if arguments.rest else frozenset()
    any_url = Text("{url}", rest)
    first = options(arguments.positional[0])[0] if arguments.positional else None
    if isinstance(first, Thing) and first.arguments and "request" in first.name.lower():
        made = first.arguments
        if name == "send":
            return Request(made.get("method", 0) or Const("POST"), made.get("url", 1) or any_url, made)
        if name in ("urlopen", "open"):
            method = Const("POST" if made.get("data", 1) or arguments.get("data", 1) else "GET")
            return Request(made.get("method") or method, made.get("url", 0) or any_url, made)
    if name == "urlopen" and callee.path.startswith("urllib.request"):
        return Request(
            Const("POST" if arguments.get("data", 1) else "GET"), arguments.get("url", 0) or any_url, arguments
        )
    verb = next((word for word in words(name) if word in _VERBS), None)
    if verb and (name == verb or "request" in name):
        return Request(Const(verb.upper()), arguments.get("url", 0) or any_url, arguments)
    takes_verb = "request" in words(name) and str(constant(first)).lower() in _VERBS
    if name in ("request", "urlopen", "stream") or takes_verb or name.endswith("api_request"):
        return Request(
            arguments.get("method", 0) or Text("{method}", rest), arguments.get("url", 1) or any_url, arguments
        )
    return None


def _shown(url: str) -> str:
    """The path of a URL, with short names for its unknown parts, and no host or query that could hold a secret."""
    path = url.partition("?")[0]
    path = path.partition("://")[2].partition("/")[2] if "://" in path else path
    parts = [re.sub(r"^\{(?:[^{}]*\.)?(\w*)(?:\(\))?\}$", r"{\1}", part) for part in path.split("/") if part]
    literal = next((index for index, part in enumerate(parts) if not part.startswith("{")), None)
    return (parts or ["{url}"])[-1] if literal is None else "/" + "/".join(parts[literal:])
