"""Recognises the calls that leave the process: by a profile where there is one, and else by their words."""

import ast
from typing import cast

from paylint.faults.classes import bases
from paylint.faults.events import Answer, Role, Send
from paylint.faults.injected import injected_send, is_on_client
from paylint.faults.keys import Field, is_blank, may_hide_key
from paylint.faults.machine import Machine
from paylint.faults.outgoing import Outgoing, as_written
from paylint.faults.purposes import OTHER, Purpose
from paylint.faults.raw_http import http_send, looks_like_request
from paylint.faults.values import PARAMETER, Arguments, Table, Thing, among, constant, options
from paylint.knowledge.profile import OPERATIONS, Profile, segments
from paylint.knowledge.vocabulary import squash, words
from paylint.program.scopes import Located


def recognise(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """A call into a library that has a profile."""
    knowledge = m.world.knowledge
    for taught in knowledge.taught:
        if found := by_profile(m, taught, callee, arguments, node):
            return found
    if found := by_request_object(m, callee, arguments, node):
        return found
    profile = knowledge.profile_of(callee.path) if callee.library else None
    if profile and profile.http:
        return http_send(Outgoing(m, callee, arguments, node), profile)
    return by_profile(m, profile, callee, arguments, node) if profile else None


def by_request_object(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """`client.execute(OrdersCaptureRequest(...))`, whatever the client is."""
    request = options(arguments.positional[0])[0] if arguments.positional else None
    if not (isinstance(request, Thing) and request.library):
        return None
    profile = m.world.knowledge.profile_of(request.path)
    sends_it = profile is not None and profile.sent_by == callee.name
    return _sdk_send(Outgoing(m, callee, arguments, node), profile, request.path) if profile and sends_it else None


def by_profile(m: Machine, profile: Profile, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    # `get` on what a call returned reads a field.
    if profile.sent_by or (callee.name == "get" and among(callee.origins, Answer)):
        return None
    return _sdk_send(Outgoing(m, callee, arguments, node), profile, callee.path)


def guess(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Send | None:
    """A call on an object of unknown type, or into a library with no profile."""
    is_candidate = m.world.may_send(f"{as_written(callee, node)}(") or m.world.may_send(f"{callee.path}(")
    if not is_candidate or ("." not in callee.path and not callee.library):
        return None
    call = Outgoing(m, callee, arguments, node)
    imported = _imported_profiles(m)
    named = m.world.knowledge.provider_named_in(f"{call.written} {callee.path}")
    for profile in filter(None, [named, *imported]):
        for path in (call.written, callee.path):
            if _is_spelt_as(call, profile, path):
                return by_profile(m, profile, callee.changed(path=path), arguments, node)
    if looks_like_request(call):
        if helper := next((each for each in m.world.knowledge.profiles if callee.name in each.helpers), None):
            return http_send(call, helper)
        # `urllib` and `http` are often imported for their helpers alone.
        clients = [each for each in imported if each.http and not each.name.startswith(("urllib", "http."))]
        return http_send(call, clients[0] if clients else m.world.knowledge.unknown_client)
    return injected_send(call)


def _imported_profiles(m: Machine) -> list[Profile]:
    module = m.frame.scope.module
    if (module, "<profiles>") not in m.world.cache:
        names = [alias.name for each in module.statements if isinstance(each, ast.Import) for alias in each.names]
        names += [
            each.module or "" for each in module.statements if isinstance(each, ast.ImportFrom) and not each.level
        ]
        m.world.cache[module, "<profiles>"] = list(
            dict.fromkeys(filter(None, map(m.world.knowledge.profile_of, names)))
        )
    return cast(list[Profile], m.world.cache[module, "<profiles>"])


def _is_spelt_as(call: Outgoing, profile: Profile, path: str) -> bool:
    """Whether a call on a client of unknown type is one that only this SDK has."""
    match = profile.match(path)
    if match is None or call.callee.cls or "objects" in call.written:
        return False
    is_distinctive = len(segments(match[1])) > 1 or len(words(match[1])) > 1
    return is_distinctive and (is_on_client(call) or any(host in call.written.lower() for host in profile.hosts))


def _sdk_send(call: Outgoing, profile: Profile, path: str) -> Send | None:
    match = profile.match(path)
    if match is None or match[0] in ("verify", "check"):
        return None
    role, pattern = match
    fields = _sdk_fields(call, profile)
    description = f"{profile.name} {pattern}" if profile.imports else pattern
    send = call.send(_purpose(profile, role, pattern, fields), description, profile, profile, fields)
    carriers = [field for field in fields if set(profile.key.not_in).isdisjoint(field.within)]
    is_hidden = may_hide_key(carriers, ("", "options", "headers", "request_options"))
    send.key_may_be_hidden = is_hidden or _has_own_client(call)
    return send


def _sdk_fields(call: Outgoing, profile: Profile) -> list[Field]:
    if profile in call.m.world.knowledge.taught:
        return call.fields_without_signature()
    given = call.arguments.positional
    fields = call.fields(call.arguments, "params" if "params" in profile.key.not_in else "")
    # In `Payout(request).create()` the object holds the request.
    for link in call.callee.chain():
        if link.arguments and link.name[:1].isupper() and "Client" not in link.name:
            fields += call.fields(link.arguments)
    if profile.key.position and len(given) > profile.key.position and not isinstance(given[-1], Table):
        fields.append(Field(profile.key.names[0], given[-1], ()))
    return fields


def _purpose(profile: Profile, role: str, pattern: str, fields: list[Field]) -> Purpose:
    if role not in OPERATIONS:
        return OTHER if role == "harmless" else Purpose(cast(Role, role))
    sent = [field for field in fields if not is_blank(field.value)]
    said = {squash(word) for field in sent for word in (field.name, str(constant(field.value)))}
    if (needed := profile.only_with.get(pattern)) and said.isdisjoint(map(squash, needed)):
        from_caller = any(PARAMETER in field.value.origins for field in fields if field.name in ("", "params"))
        return Purpose("undecided") if from_caller and may_hide_key(fields) else OTHER
    waivers = profile.not_with.get(pattern)
    if waivers and (may_hide_key(fields, ("",)) or not said.isdisjoint(map(squash, waivers))):
        return OTHER
    return Purpose("money", role)


def _has_own_client(call: Outgoing) -> bool:
    """A subclass of the SDK's client can add a key of its own."""
    classes = [link.cls for link in call.callee.chain() if link.cls and link.owner is None]
    return any(call.m.world.knowledge.profile_of(base) for cls in classes for base in bases(call.m, cls)[1])
