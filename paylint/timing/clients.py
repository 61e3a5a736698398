"""The client that makes a call, and the options that it and the call were given."""

from collections.abc import Iterable

from paylint.faults.classes import bases
from paylint.faults.events import Send
from paylint.faults.machine import Machine
from paylint.faults.values import Arguments, Table, Thing, Value, options, unknown
from paylint.knowledge.profile import Names
from paylint.timing.settings import Setting, calls_named, in_force, settings_named

# The arguments of an SDK's call that hold options, not fields of the request.
_OPTION_TABLES = ("options", "request_options")
# How far to look into the objects that a client is made from, as in `Gateway(Configuration(timeout=...))`.
_DEPTH = 2


def clients_of(m: Machine, send: Send) -> list[Thing]:
    """The objects that the call is made on and that were constructed, nearest first."""
    links = list(send.callee.chain())[1:]
    return [link for link in links if _extends_library(m, link) or _is_constructed(link)]


def _is_constructed(thing: Thing) -> bool:
    is_constructor = thing.name[:1].isupper() or thing.name in ("session", "from_environment")
    return is_constructor and thing.arguments is not None and thing.cls is None


def _extends_library(m: Machine, thing: Thing) -> bool:
    outside = bases(m, thing.cls)[1] if thing.cls else []
    return any(each.http or each.calls for each in filter(None, map(m.world.knowledge.profile_of, outside)))


def is_injected(m: Machine, send: Send) -> bool:
    """The client was made out of sight, so nothing can be said of how it is set up."""
    *_, root = send.callee.chain()
    return not _extends_library(m, root) and (not root.library or "()" in root.path)


def uses_module_settings(send: Send) -> bool:
    """False for a client that has settings of its own in place of the module's."""
    return not any(name in send.callee.path for name in send.profile.resends.none_on)


def call_option(m: Machine, send: Send, names: Names) -> Setting | None:
    given = send.arguments
    holders = [given.keywords[name] for name in _OPTION_TABLES if name in given.keywords]
    holders += [each for each in given.positional if isinstance(each, Thing) and each.library]
    if not send.profile.http:
        holders += [each for each in given.positional[1:] if isinstance(each, Table) and "timeout" not in names]
    for named in (given.keywords, *(options_of(m, holder) for holder in holders)):
        if found := next((named[name] for name in names if name in named), None):
            return Setting(send.site, found)
    return None


def options_of(m: Machine, value: Value) -> dict[str, Value]:
    """The keywords that an object was made with, and the attributes or entries that it was given since."""
    made_with = value.arguments.keywords if isinstance(value, Thing) and value.arguments else {}
    return {**made_with, **m.entries(value)}


def client_option(
    m: Machine, send: Send, clients: Iterable[Value], names: Names, depth: int = _DEPTH
) -> Setting | None:
    """An option of these clients or, for an SDK, of the objects that they were made from."""
    for client in (option for each in clients for option in options(each)):
        if not isinstance(client, Thing) or not names:
            continue
        site, named, given = client.made_at or send.site, options_of(m, client), client.arguments or Arguments()
        if found := next((named[name] for name in reversed(names) if name in named), None):
            return Setting(site, found)
        parts = [each for each in (*given.positional, *named.values()) if _is_library_object(m, each)]
        if depth and not send.profile.http and (inner := client_option(m, send, parts, names, depth - 1)):
            return inner
        if given.rest:
            return Setting(site, unknown())
    return None


def _is_library_object(m: Machine, value: Value) -> bool:
    return any(
        isinstance(each, Thing) and each.library and each.arguments and m.world.knowledge.profile_of(each.path)
        for each in options(value)
    )


def module_options(m: Machine, send: Send, names: Names) -> list[Setting]:
    """What any file sets for every call of this library, by assignment or by a call such as `configure()`."""
    library = send.profile.imports[0].partition(".")[0].lower() if send.profile.imports else ""
    assigned = [
        setting
        for setting in settings_named(m, *names, beside=library)
        if any(hasattr(target, "attr") for target in getattr(setting.site.node, "targets", ()))
    ]
    called = [
        setting
        for name in names
        for setting in calls_named(m, name, beside=library)
        if isinstance(setting.value, Thing) and m.world.knowledge.profile_of(setting.value.path) is send.profile
    ]
    found = in_force(assigned + called)
    return [each for each in found if each.site.scope.module is send.site.scope.module] or found
