"""A limit on a wait, and how each form of a `timeout` argument is read."""

from typing import Literal, NamedTuple

from paylint.faults.values import Const, Seq, Thing, Value, number, options
from paylint.program.scopes import Function, Site


class Limit(NamedTuple):
    kind: Literal["set", "default", "none", "unknown"]
    # None for the kinds "none" and "unknown".
    seconds: float | None
    # What sets it, or the call where nothing does.
    site: Site


class Timeouts(NamedTuple):
    connect: Limit
    # The longest silence after the request is sent: a read timeout, or a total one where that is shorter.
    read: Limit

    @classmethod
    def unknown(cls, site: Site) -> "Timeouts":
        return cls(Limit("unknown", None, site), Limit("unknown", None, site))


def shortest(*limits: Limit) -> Limit:
    """The limit that ends a wait. A known one is the most that the wait can take, whatever the others are."""
    return min(limits, key=lambda limit: (limit.seconds is None, limit.seconds or 0, limit.kind == "none"))


def longest(*limits: Limit) -> Limit:
    """Of alternatives. It is unknown unless all of them end the wait, or none does."""
    if len({limit.kind if limit.seconds is None else "" for limit in limits}) > 1:
        return Limit("unknown", None, limits[0].site)
    return max(limits, key=lambda limit: limit.seconds or 0)


def any_of(alternatives: list[Timeouts]) -> Timeouts:
    return Timeouts(longest(*(each.connect for each in alternatives)), longest(*(each.read for each in alternatives)))


def is_none(value: Value | None) -> bool:
    return isinstance(value, Const) and value.value is None


def limit_of(value: Value | None, site: Site) -> Limit:
    """A number of seconds. None and 0 turn a limit off."""
    if value is None:
        return Limit("none", None, site)
    return longest(*(_one_limit(option, site) for option in _likely(value)))


def _one_limit(value: Value, site: Site) -> Limit:
    seconds = number(value)
    if seconds is None:
        return Limit("none" if is_none(value) else "unknown", None, site)
    return Limit("set", seconds, site) if seconds > 0 else Limit("none", None, site)


def _likely(value: Value) -> list[Value]:
    """In `timeout or 30` with no caller in sight, the 30."""
    known = [option for option in options(value) if not _is_unseen_argument(option) and not is_none(option)]
    return known if known and any(map(_is_unseen_argument, options(value))) else list(options(value))


def _is_unseen_argument(value: Value) -> bool:
    return isinstance(value, Thing) and isinstance(value.ident, tuple) and isinstance(value.ident[0], Function)


def timeouts_in(value: Value, site: Site) -> Timeouts:
    """One number, a (connect, read) pair, or the timeout object of httpx, aiohttp or urllib3."""
    return any_of([_one_form(option, site) for option in _likely(value)])


def _one_form(value: Value, site: Site) -> Timeouts:
    if isinstance(value, Seq) and value.exact and len(value.items) > 1:
        return Timeouts(limit_of(value.items[0], site), limit_of(value.items[1], site))
    if not (isinstance(value, Thing) and value.library and value.name in ("Timeout", "ClientTimeout")):
        return Timeouts(limit_of(value, site), limit_of(value, site))
    given, site = value.arguments, value.made_at or site
    if given is None or given.rest:
        return Timeouts.unknown(site)
    if value.path.startswith("httpx"):
        general = timeouts_in(given.get("timeout", 0) or Const(None), site)
        connect, read = given.get("connect"), given.get("read")
        return Timeouts(
            limit_of(connect, site) if connect else general.connect, limit_of(read, site) if read else general.read
        )
    total = limit_of(given.get("total", 0), site)
    connects = (limit_of(each, site) for each in (given.get("connect", 1), given.get("sock_connect", 3)))
    return Timeouts(
        shortest(total, *connects), shortest(total, limit_of(given.get("read", 2) or given.get("sock_read"), site))
    )
