"""Recognises the calls that leave the process: by SDK, by raw HTTP, or through an injected provider."""

import ast
import re
from collections.abc import Iterator

from paylint.faults.classes import bases, error_classes, evaluate_in
from paylint.faults.events import Answer, Link, Send
from paylint.faults.keys import Field, fields_of, find_key, is_blank, may_hide_key
from paylint.faults.machine import Machine
from paylint.faults.purposes import OTHER, Evidence, Purpose, may_be_provider_method, of_method, of_request
from paylint.faults.retries import transport_retry
from paylint.faults.values import (
    CONFIG,
    PARAMETER,
    Arguments,
    Const,
    Seq,
    Table,
    Text,
    Thing,
    Value,
    among,
    constant,
    options,
    text_of,
)
from paylint.knowledge.profile import OPERATIONS, Profile, segments
from paylint.knowledge.vocabulary import squash, words
from paylint.program.scopes import Function, Located, Site, dotted

_VERBS = ("get", "post", "put", "patch", "delete", "head")
# What is sent in these says nothing of what the request does.
_INCIDENTAL = {"headers", "auth", "meta", "metadata", "notes"}
# A script that exercises the project's own server.
_OWN_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1)[:/]")
_REQUEST_PARTS = ("json", "data", "headers", "timeout", "auth", "content")


def recognise(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """A call into a library that has a profile."""
    knowledge = m.world.knowledge
    for profile in knowledge.taught:
        if found := by_profile(m, profile, callee, arguments, node):
            return found
    if found := by_request_object(m, callee, arguments, node):
        return found
    profile_found = knowledge.profile_of(callee.path) if callee.library else None
    if profile_found and profile_found.http:
        return _http(m, profile_found, callee, arguments, node)
    return by_profile(m, profile_found, callee, arguments, node) if profile_found else None


def by_request_object(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """`client.execute(OrdersCaptureRequest(...))`, whatever the client is."""
    request = options(arguments.positional[0])[0] if arguments.positional else None
    profile = m.world.knowledge.profile_of(request.path) if isinstance(request, Thing) and request.library else None
    return by_profile(m, profile, callee, arguments, node) if profile and profile.sent_by == callee.name else None


def guess(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """A call on an object of unknown type, or into a library with no profile."""
    if "." not in callee.path and not callee.library:
        return None
    written = dotted(node.func) if isinstance(node, ast.Call) else callee.path
    if not (m.world.may_send(f"{written}(") or m.world.may_send(f"{callee.path}(")):
        return None
    for profile in _profiles_in_reach(m, f"{written} {callee.path}"):
        for path in (written, callee.path):
            match = profile.match(path)
            if (
                match
                and (len(segments(match[1])) > 1 or len(words(match[1])) > 1)
                and "objects" not in written
                and not callee.cls
            ):
                if _is_client(m, written, callee) or profile.hosts and profile.hosts[0] in written.lower():
                    return by_profile(m, profile, callee.changed(path=path), arguments, node)
    if _looks_like_request(m, written, callee, arguments):
        imported = [profile for profile in _profiles_in_reach(m, "") if profile.http]
        imported.sort(key=lambda profile: profile.name.startswith(("urllib", "http.")))
        return _http(m, imported[0] if imported else m.world.knowledge.unknown_client, callee, arguments, node)
    return _injected(m, written, callee, arguments, node)


def _profiles_in_reach(m: Machine, names: str) -> list[Profile]:
    """The libraries that this file imports, and the provider that the call names."""
    knowledge, module = m.world.knowledge, m.frame.scope.module
    key = (module, "<profiles>")
    if key not in m.world.cache:
        statements = [each for each in module.statements if isinstance(each, ast.Import | ast.ImportFrom)]
        roots = [
            alias.name if isinstance(each, ast.Import) else "" if each.level else each.module or ""
            for each in statements
            for alias in each.names
        ]
        m.world.cache[key] = list(dict.fromkeys(filter(None, map(knowledge.profile_of, roots))))
    named = knowledge.provider_named_in(names) if names else None
    found: list[Profile] = m.world.cache[key]
    return [named, *found] if named and named.calls else found


def _is_client(m: Machine, written: str, callee: Thing) -> bool:
    owners = written.split(".")[:-1] + callee.path.split(".")[:-1]
    return any(
        m.vocabulary.ends_with(kind, owner)
        for owner in owners
        for kind in ("provider_objects", "maybe_provider_objects")
    )


def by_profile(m: Machine, profile: Profile, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    path = callee.path
    if profile.sent_by:
        request = (
            options(arguments.positional[0])[0] if callee.name == profile.sent_by and arguments.positional else None
        )
        path = request.path if isinstance(request, Thing) else ""
    match = profile.match(path) if path else None
    if match is None or match[0] in ("verify", "check"):
        return None
    role, pattern = match
    if callee.name == "get" and among(callee.origins, Answer):
        return None
    fields = _fields(m, arguments, "params" if "params" in profile.key.not_in else "")
    fields += [
        field
        for link in callee.chain()
        if link.arguments and link.name[:1].isupper() and "Client" not in link.name
        for field in _fields(m, link.arguments)
    ]
    fields += [
        field
        for link in callee.chain()
        if link.arguments and link.name in ("payment", "refund")
        for field in _fields(m, link.arguments)
    ]
    if (
        profile.key.position
        and len(arguments.positional) > profile.key.position
        and not isinstance(arguments.positional[-1], Table)
    ):
        fields.append(Field(profile.key.names[0], arguments.positional[-1], ()))
    purpose = Purpose("money", role) if role in OPERATIONS else OTHER if role == "harmless" else Purpose(role)  # type: ignore[arg-type]
    said = {
        squash(name)
        for field in fields
        if not is_blank(field.value)
        for name in (field.name, str(constant(field.value)))
    }
    if (needed := profile.only_with.get(pattern)) and said.isdisjoint(map(squash, needed)):
        purpose = Purpose("undecided") if may_hide_key(fields) and _from_caller(fields) else OTHER
    if (waivers := profile.not_with.get(pattern)) and (
        may_hide_key(fields, ("",)) or not said.isdisjoint(map(squash, waivers))
    ):
        purpose = OTHER
    description = f"{profile.name} {pattern}" if profile.imports else pattern
    send = _send(m, purpose, description, profile, profile, callee, arguments, node, fields)
    fields = [field for field in fields if set(profile.key.not_in).isdisjoint(field.within)]
    send.key_may_be_hidden = may_hide_key(fields, ("", "options", "headers", "request_options")) or _has_hook(m, callee)
    return send


def _has_hook(m: Machine, callee: Thing) -> bool:
    """A subclass of the SDK's client can add a key of its own."""
    made_here = [link for link in callee.chain() if link.cls and link.owner is None]
    return any(m.world.knowledge.profile_of(base) for link in made_here if link.cls for base in bases(m, link.cls)[1])


def _from_caller(fields: list[Field]) -> bool:
    return any(PARAMETER in field.value.origins for field in fields if field.name in ("", "params"))


def _fields(m: Machine, arguments: Arguments, first_table: str = "") -> list[Field]:
    named = list(arguments.keywords.items())
    for value in arguments.positional:
        is_table = any(isinstance(option, Table) for option in options(value))
        is_request = isinstance(value, Thing) and m.vocabulary.ends_with("request_objects", value.name)
        named.append((first_table if is_table or is_request else "[]", value))
        first_table = "" if is_table or is_request else first_table
    named += [("", arguments.rest)] if arguments.rest else []
    return sorted(
        (field for name, value in named for field in fields_of(m, name, value)), key=lambda field: len(field.within)
    )


def _looks_like_request(m: Machine, written: str, callee: Thing, arguments: Arguments) -> bool:
    name = callee.name.lstrip("_")
    verb = next((word for word in words(name) if word in (*_VERBS, "request")), None)
    if verb is None or (name != verb and "request" not in name) or not arguments.values():
        return False
    if callee.name.startswith("_") and m.world.program.functions_named(callee.name):
        return False
    address = text_of(arguments.get("url", 1 if name == "request" else 0))
    has_address = "/" in address or address.lower().endswith(("url}", "endpoint}", "path}", "uri}", "url()}"))
    on_client = any(m.vocabulary.ends_with("http_objects", owner) for owner in written.split(".")[:-1])
    has_parts = any(part in arguments.keywords for part in _REQUEST_PARTS)
    return (on_client and (has_address or (has_parts and verb != "get"))) or (has_address and has_parts)


def _http(m: Machine, profile: Profile, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    request = _request(m, callee, arguments)
    if request is None:
        return None
    method_value, url_value, given = request
    configuration = dict(_configuration(m, callee))
    url = text_of(url_value)
    if "base_url" in configuration and "://" not in url:
        url = f"{text_of(configuration['base_url'])}/{url}"
    fields = _fields(
        m, Arguments([], {name: value for name, value in given.keywords.items() if name != "url"}, given.rest)
    )
    fields += [
        field for value in given.positional[1:] if value is not url_value for field in fields_of(m, "data", value)
    ]
    for link in (*callee.chain(), *(each for each in arguments.positional if isinstance(each, Thing))):
        fields += [
            Field(name, value, ("headers",)) for name, value in m.entries(Table((link.ident, "headers"))).items()
        ]
    methods = [str(constant(option)).upper() for option in options(method_value) if constant(option)]
    method = "POST" if "POST" in methods or not methods else methods[0]
    if _OWN_MACHINE.match(url) and CONFIG not in url_value.origins and m.frame.scope.module.path.count("/") < 2:
        return None
    host = m.world.knowledge.provider_named_in(url)
    evidence = _evidence(m, fields, url, {"payment"} if host else set())
    purpose = (
        of_request(evidence, method)
        if methods or evidence.has_amount or PARAMETER not in method_value.origins
        else None
    )
    # A caller may still say what it is for: by the address that it passes or, if none is in sight, by its name.
    from_caller = PARAMETER in url_value.origins | method_value.origins
    if purpose is None or (purpose == OTHER and from_caller and url.endswith("}")):
        purpose = Purpose("undecided") if from_caller or method != "GET" or "/" not in url else OTHER
    knowledge = m.world.knowledge
    names = " ".join(f"{function.qualname} {function.module.path}" for function in evidence.stack[:2])
    provider = host or (None if "://" in url else knowledge.provider_named_in(names))
    send = _send(m, purpose, f"{method} {_shown(url)}", profile, provider, callee, arguments, node, fields, method)
    send.request |= (url_value.origins | method_value.origins) & {PARAMETER}
    send.key_may_be_hidden = (
        may_hide_key(fields)
        if not provider or provider.key.optional or not provider.imports
        else may_hide_key(fields, ("", "headers"))
    )
    return send


def _shown(url: str) -> str:
    """The path of a URL, with short names for its unknown parts, and no host or query that could hold a secret."""
    path = url.partition("?")[0]
    path = path.partition("://")[2].partition("/")[2] if "://" in path else path
    parts = [
        f"{{{part.strip('{}').replace('()', '').rpartition('.')[2]}}}"
        if part.startswith("{") and part.endswith("}")
        else part
        for part in path.split("/")
        if part
    ]
    literal = next((index for index, part in enumerate(parts) if not part.startswith("{")), None)
    return "/" + "/".join(parts[literal:]) if literal is not None else (parts or ["{url}"])[-1]


def _request(m: Machine, callee: Thing, arguments: Arguments) -> tuple[Value, Value, Arguments] | None:
    """The method, the URL and the other parts of a request."""
    name = callee.name
    if any(link.name in ("json", "headers", "cookies", "params") for link in callee.chain()):
        return None
    first = options(arguments.positional[0])[0] if arguments.positional else None
    if (
        name in ("urlopen", "send", "open")
        and isinstance(first, Thing)
        and first.arguments
        and "request" in first.name.lower()
    ):
        made = first.arguments
        is_urllib = name != "send"
        default = Const("POST" if made.get("data", 1) or arguments.get("data", 1) else "GET")
        return (
            made.get("method", -1 if is_urllib else 0) or default,
            made.get("url", 0 if is_urllib else 1) or Text("{url}"),
            made,
        )
    if name == "urlopen" and callee.path.startswith("urllib.request"):
        return Const("POST" if arguments.get("data", 1) else "GET"), arguments.get("url", 0) or Text("{url}"), arguments
    rest = arguments.rest.origins if arguments.rest else frozenset()
    if name in ("request", "urlopen", "stream"):
        return (
            arguments.get("method", 0) or Text("{method}", rest),
            arguments.get("url", 1) or Text("{url}", rest),
            arguments,
        )
    verb = next((word for word in words(name) if word in _VERBS), None)
    if verb and (name.lstrip("_") == verb or "request" in name):
        return Const(verb.upper()), arguments.get("url", 0) or Text("{url}", rest), arguments
    return None


def _injected(m: Machine, written: str, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    vocabulary, name = m.vocabulary, callee.name
    owners = [*written.split(".")[:-1], *callee.path.replace("()", "").split(".")[:-1]]
    if (
        name[:1].isupper()
        or {"objects", "query", "models"} & set(owners[-1:] + written.split("."))
        or (callee.library and m.world.knowledge.profile_of(callee.path))
    ):
        return None
    if name.startswith("_") or among(callee.origins, Answer):
        return None
    root = callee.path.partition(".")[0].lower()
    is_sdk = callee.library and (vocabulary.has("provider_names", root) or root.endswith("pay"))
    named = [owner for owner in written.split(".")[:-1] if vocabulary.is_one("provider_names", owner.lstrip("_"))]
    owners = [owner for owner in owners if not owner.lower().endswith(("providers", "gateways"))] or [""]
    sure = (
        is_sdk
        or bool(named)
        or any(vocabulary.ends_with("provider_objects", owner) for owner in owners[-2:] + written.split(".")[-3:-1])
    )
    if not sure and not _is_client(m, written, callee):
        return None
    if not may_be_provider_method(vocabulary, name) or (not callee.library and _is_implemented_here(m, name)):
        return None
    fields = _fields(m, arguments)
    given = node.args if isinstance(node, ast.Call) and len(node.args) == len(arguments.positional) else []
    fields += [
        Field(dotted(each).rpartition(".")[2], value, ())
        for each, value in zip(given, arguments.positional, strict=False)
    ]
    fields = [
        field._replace(name="idempotency_key")
        if field.name == "key" or field.name.endswith("_key") and "api" not in field.name and not field.within
        else field
        for field in fields
    ]
    resource = written.split(".")[-2] if "." in written else ""
    resource = (
        ""
        if any(vocabulary.ends_with(kind, resource) for kind in ("provider_objects", "maybe_provider_objects"))
        else resource
    )
    purpose = of_method(_evidence(m, fields, " ".join(owners), set()), name, resource, sure)
    if purpose == OTHER:
        return None
    send = _send(
        m,
        purpose,
        f"{'.'.join(written.removeprefix('self.').split('.')[-3:])}()",
        m.world.knowledge.unknown_provider,
        None,
        callee,
        arguments,
        node,
        fields,
    )
    records = ("payment_records", "maybe_payment_records", "payable_records", "request_objects")
    send.key_may_be_hidden = may_hide_key(fields) or any(
        isinstance(field.value, Thing) and vocabulary.is_one(kind, field.name) for field in fields for kind in records
    )
    return send


def _is_implemented_here(m: Machine, name: str) -> bool:
    """The project's own method of this name is known, and makes no call. A plain `charge` may be a stand-in's."""
    if len(words(name)) == 1:
        return False
    found = [each for each in m.world.program.functions_named(name) if each.owner and not each.is_stub]
    return any(not m.vocabulary.has("stand_ins", each.qualname) and "Timeout" not in each.source for each in found)


def _evidence(m: Machine, fields: list[Field], address: str, hints: set[str]) -> Evidence:
    stack = [frame.scope for frame in m.frame.stack()[:0:-1] if isinstance(frame.scope, Function)]
    sent = [field for field in fields if not is_blank(field.value) and _INCIDENTAL.isdisjoint(field.within)]
    names = {field.name for field in sent} | {
        field.value.path for field in sent if isinstance(field.value, Thing) and field.name == "[]"
    }
    names |= {
        f"={text}"
        for field in sent
        if isinstance(text := constant(field.value), str) and m.vocabulary.ends_with("operation_fields", field.name)
    }
    return Evidence(m.vocabulary, stack, names | hints, address)


def _configuration(m: Machine, callee: Thing) -> Iterator[tuple[str, Value]]:
    """Outermost last, so that in a dictionary the setting nearest to the call wins."""
    for link in list(callee.chain())[:0:-1]:
        made = link.arguments if link.arguments and not link.cls and link.name[:1].isupper() else Arguments()
        yield from _settings(
            m, [*(("", value) for value in made.positional), *made.keywords.items(), *m.entries(link).items()], 3
        )


def _settings(m: Machine, pairs: list[tuple[str, Value]], depth: int) -> Iterator[tuple[str, Value]]:
    for name, value in pairs:
        for option in options(value.items[-1] if isinstance(value, Seq) and value.items and name == "mount" else value):
            if depth and isinstance(option, Thing) and option.arguments and name != "timeout":
                yield from _settings(m, [*option.arguments.keywords.items(), *m.entries(option).items()], depth - 1)
        if name:
            yield name, value


def note_handlers(m: Machine, send: Send) -> None:
    """What an unknown provider raises is judged by the classes that the handlers round it name."""
    if send.profile in (m.world.knowledge.unknown_provider, m.world.knowledge.unknown_client):
        for site in send.tries:
            named = [handler.type for handler in getattr(site.node, "handlers", ()) if handler.type]
            m.world.handled[site] = [
                each for node in named for each in error_classes(m, evaluate_in(m, site.scope, node))
            ]


def _send(
    m: Machine,
    purpose: Purpose,
    description: str,
    profile: Profile,
    provider: Profile | None,
    callee: Thing,
    arguments: Arguments,
    node: Located,
    fields: list[Field],
    method: str = "POST",
) -> Send:
    frames = m.frame.stack()[1:]
    path = (*(frame.link for frame in frames if frame.link), Link(m.site(node), None))
    send = Send(path, purpose.role, purpose.operation, description, profile, provider, callee, arguments, method)
    if purpose.role in ("other", "undecided"):
        send.request = frozenset({PARAMETER} if not profile.http else ())
        return send
    send.tries = tuple(Site(frame.scope, each) for frame in frames[::-1] for each in frame.tries[::-1])
    send.deadlines = tuple(deadline for frame in frames for deadline in frame.deadlines)
    note_handlers(m, send)
    send.configuration = tuple(_configuration(m, callee))
    if purpose.role == "money":
        send.key = find_key(m, fields, provider, provider is profile, send.operation, send.site)
        send.request = m.deep_origins(
            field.value for field in fields if not field.within and field.name not in ("headers", "auth", "timeout")
        )
        send.resent_by = transport_retry(m, profile, method, dict(send.configuration), node)
    return send
