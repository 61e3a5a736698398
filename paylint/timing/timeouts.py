"""The connect and read timeouts of a money call, set or by default."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.tables import Flow
from paylint.faults.classes import bases
from paylint.faults.events import Send
from paylint.faults.machine import Machine
from paylint.faults.values import CONFIG, PARAMETER, Arguments, Thing, Value, options, unknown
from paylint.knowledge.profile import Profile
from paylint.program.scopes import Class, Function, Site, dotted
from paylint.timing.clients import (
    call_option,
    client_option,
    clients_of,
    is_injected,
    module_options,
    options_of,
    uses_module_settings,
)
from paylint.timing.limits import Limit, Timeouts, any_of, is_none, limit_of, shortest, timeouts_in
from paylint.timing.settings import Setting, calls_named, in_force
from paylint.timing.wrappers import Wrapper, mounted_adapters, overrides, patches_of_requests, through

# The options through which an SDK is handed its HTTP client, or the object that holds its settings.
_HANDED_IN = ("session", "http_client", "httpx_client", "http_client_instance", "config", "request_options")
_FOLLOW_SOCKET_DEFAULT = ("urllib", "urllib3", "http.client")
_URLLIB3_REQUEST_SECONDS = 3


def timeouts_of(flow: Flow) -> Timeouts:
    """What ends one attempt's wait: the client's own limits, or an enclosing deadline."""
    own, deadlines = client_timeouts(flow), deadlines_of(flow)
    return Timeouts(shortest(own.connect, *deadlines), shortest(own.read, *deadlines))


def deadlines_of(flow: Flow) -> list[Limit]:
    return [limit_of(seconds, site) for site, seconds in flow.send.deadlines if not is_none(seconds)]


def client_timeouts(flow: Flow) -> Timeouts:
    key = ("<timeouts>", flow)
    if key not in flow.world.cache:
        flow.world.cache[key] = _work_out(flow.success.run.machine, flow)
    found: Timeouts = flow.world.cache[key]
    return found


def _work_out(m: Machine, flow: Flow) -> Timeouts:
    send = flow.send
    given = _on_call(m, send) or _on_client(m, send)
    if _is_sent_by_requests(send.profile) and (given or not send.profile.timeout.read):
        for wrapper in _wrappers(m, send):
            if getattr(wrapper.function, "function", None) not in flow.functions:
                given = through(m, wrapper, given)
    if given is None:
        return _by_default(m, send)
    if is_none(given.value) and not send.profile.http and send.profile.timeout.read:
        # To some SDKs this means their default, and to others no limit.
        return Timeouts.unknown(given.site)
    if _is_replaced_default(m, flow, given.value):
        return Timeouts.unknown(given.site)
    return timeouts_in(given.value, given.site)


def _is_sent_by_requests(profile: Profile) -> bool:
    return "requests" in (profile.name, profile.uses) or not (profile.http or profile.timeout.read)


def _on_call(m: Machine, send: Send) -> Setting | None:
    names, arguments = send.profile.timeout.call, send.arguments
    if send.profile.name == "urllib" and (positional := arguments.get("timeout", 2)):
        return Setting(send.site, positional)
    found = call_option(m, send, names)
    # The entry point's own `**kwargs` hold only what its callers pass, and the project has none.
    rest = arguments.rest
    if found is None and names and rest and not (PARAMETER in rest.origins and not getattr(rest, "path", "")):
        return Setting(send.site, unknown())
    return Setting(send.site, unknown()) if found is None and names and _options_are_lent_out(send.site) else found


def _options_are_lent_out(site: Site) -> bool:
    """The call's `**options` were first given to a helper, and it is called for nothing but its effect."""
    unpacked = {dotted(keyword.value) for keyword in getattr(site.node, "keywords", ()) if keyword.arg is None}
    return any(
        isinstance(statement, ast.Expr)
        and isinstance(call := statement.value, ast.Call)
        and statement.lineno < site.node.lineno
        and not re.search("log|print|debug", dotted(call).lower())
        and any(isinstance(each, ast.Name) and each.id in unpacked for each in call.args)
        for statement in site.scope.statements
    )


def _on_client(m: Machine, send: Send) -> Setting | None:
    names, clients = send.profile.timeout.client, clients_of(m, send)
    for client in clients:
        if client.cls and names:
            initialiser = next(overrides(m, client, "__init__"), None)
            if initialiser and (made := through(m, initialiser, None, client.arguments or Arguments())):
                return made
            if client.made_at is None:
                return Setting(send.site, unknown())
    found = client_option(m, send, clients, names)
    # An aiohttp session takes None for its default.
    return None if found and is_none(found.value) and send.profile.name == "aiohttp" else found


def _handed_in(m: Machine, send: Send) -> list[Value]:
    named = [options_of(m, client) for client in clients_of(m, send) if not send.profile.http]
    found = [option for each in named for name in _HANDED_IN if name in each for option in options(each[name])]
    return [each for each in found if not is_none(each)]


def _wrappers(m: Machine, send: Send) -> Iterator[Wrapper]:
    """In the order in which a request passes through them."""
    sessions = [each for each in (*clients_of(m, send), *_handed_in(m, send)) if isinstance(each, Thing)]
    patches = patches_of_requests(m)
    if not sessions:
        yield from (patch for target, patch in patches if target in (send.callee.path, "api.request"))
    for session in sessions:
        yield from overrides(m, session, "request", "send")
    yield from (patch for target, patch in patches if target.startswith("Session."))
    for adapter in (each for session in sessions for each in mounted_adapters(m, session)):
        if isinstance(adapter, Thing) and adapter.cls:
            yield from overrides(m, adapter, "send")
        elif not (isinstance(adapter, Thing) and adapter.path.startswith("requests.")):
            yield Wrapper(send.site, adapter)
    yield from (patch for target, patch in patches if target.startswith("HTTPAdapter."))


def _by_default(m: Machine, send: Send) -> Timeouts:
    profile, site = send.profile, send.site
    if not profile.imports or is_injected(m, send) or _has_unseen_part(m, send):
        return Timeouts.unknown(site)
    if profile in m.world.knowledge.taught and not profile.timeout.read:
        return Timeouts.unknown(site)
    if process_wide := _process_wide(m, send):
        return any_of(process_wide)
    if send.callee.path == "urllib3.request":
        return _defaults(_URLLIB3_REQUEST_SECONDS, _URLLIB3_REQUEST_SECONDS, site)
    if profile.uses == "httpx" and any(getattr(each, "path", "").startswith("httpx") for each in _handed_in(m, send)):
        profile = m.world.knowledge.by_name["httpx"]
    return _defaults(profile.timeout.connect, profile.timeout.read, site)


def _defaults(connect: float, read: float, site: Site) -> Timeouts:
    return Timeouts(*(Limit("default", each, site) if each else Limit("none", None, site) for each in (connect, read)))


def _has_unseen_part(m: Machine, send: Send) -> bool:
    """An SDK that was given a transport or a configuration from somewhere else, or whose class the project extends."""
    if any(link.name == "http_client_builder" for link in send.callee.chain()):
        return True
    positional = [
        each
        for client in clients_of(m, send)
        if client.arguments and client.name.endswith("Gateway")
        for each in client.arguments.positional[:1]
    ]
    return any(
        not (isinstance(each, Thing) and (each.made_at or each.cls) and (each.library or _extends_session(m, each)))
        for each in (*_handed_in(m, send), *positional)
    )


def _extends_session(m: Machine, thing: Thing) -> bool:
    return thing.cls is not None and any(base.startswith("requests.") for base in bases(m, thing.cls)[1])


def _process_wide(m: Machine, send: Send) -> list[Timeouts]:
    if send.profile.name in _FOLLOW_SOCKET_DEFAULT:
        calls = in_force(calls_named(m, "setdefaulttimeout"))
        given = [(getattr(call.value, "arguments", None) or Arguments(), call.site) for call in calls]
        return [timeouts_in(arguments.get("", 0) or unknown(), site) for arguments, site in given]
    found = []
    for site, value in module_options(m, send, send.profile.timeout.globals) if uses_module_settings(send) else ():
        if isinstance(value, Thing) and value.library and value.arguments:
            option = client_option(m, send, [value], send.profile.timeout.client)
            found += [timeouts_in(option.value, site)] if option else []
        elif not is_none(value):
            found.append(timeouts_in(value, site))
    return found


def _is_replaced_default(m: Machine, flow: Flow, value: Value) -> bool:
    """The value is a constructor's default, and somewhere the project constructs the class with another."""
    is_default = CONFIG in value.origins or len(options(value)) > 1
    owners = dict.fromkeys(function.owner for function in flow.functions if function.owner)
    return is_default and any(_is_given_a_timeout(m, owner) for owner in owners)


def _is_given_a_timeout(m: Machine, cls: Class) -> bool:
    initialisers = [each for each in cls.definitions if isinstance(each, Function) and each.name == "__init__"]
    parameters = [name for each in initialisers for name in each.parameters[1:]]
    if not any("timeout" in each.source for each in initialisers):
        return False
    position = next((index for index, name in enumerate(parameters) if "timeout" in name), len(parameters))
    return any(
        isinstance(node, ast.Call)
        and dotted(node).rpartition(".")[2] == cls.name
        and (len(node.args) > position or any("timeout" in (keyword.arg or "") for keyword in node.keywords))
        for scope in m.world.program.scopes_naming(cls.name, called=True)
        for statement in scope.body
        for node in ast.walk(statement)
    )
