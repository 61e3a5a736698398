"""What is known about one HTTP client, SDK or provider. Built-in files and users' settings share this form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import GenericAlias
from typing import Any, TypeVar, get_args, get_origin

from paylint.errors import PaylintError
from paylint.knowledge.vocabulary import singular, squash
from paylint.suggestions import reject_unknown_keys

OPERATIONS = ("charge", "authorize", "capture", "void", "refund", "payout")
# `verify` raises on a bad webhook signature; `check` returns False, so protects nothing unless it is tested.
ROLES = (*OPERATIONS, "lookup", "list", "search", "verify", "check", "harmless")
Names = tuple[str, ...]
Section = TypeVar("Section")


@dataclass(frozen=True)
class Faults:
    """The classes that each fault raises. A status with none comes back as a reply."""

    not_sent: Names = ()
    read_timeout: Names = ()
    reset: Names = ()
    garbled: Names = ()
    server_error: Names = ()
    duplicate: Names = ()
    decline: Names = ()
    not_found: Names = ()
    # Both of `read_timeout` and `reset`, for a gateway that does not tell them apart.
    ambiguous: Names = ()
    # In `wrapped`: the client option that turns these on.
    option: str = ""


@dataclass(frozen=True)
class Reply:
    # The attributes of a reply or an error that hold the HTTP status.
    status: Names = ("status_code",)
    status_error: str = ""
    # Raised when a transport has retried a status for the last time.
    retry_error: str = ""
    json_error: str = "json.JSONDecodeError"
    # Attributes of an error that are None when no reply came.
    blank: Names = ()
    # `if response:` is a test of the status.
    falsy_on_error: bool = False


@dataclass(frozen=True)
class Key:
    # The keyword, header or body field that carries it.
    names: Names = ()
    # A call without one is not reported for that alone.
    optional: bool = False
    # A key may also be the positional argument at this index, counting from 0, or after it.
    position: int = 0
    # Arguments in which a field of that name is not a key.
    not_in: Names = ()
    # The operations that take one; all of them when empty.
    operations: Names = ()
    retention_hours: float = 0
    # How to pass one, for help lines.
    example: str = ""


@dataclass(frozen=True)
class Timeout:
    # Defaults in seconds; 0 is no limit.
    read: float = 0
    connect: float = 0
    # Keywords that set it on a call, and on a client.
    call: Names = ()
    client: Names = ()
    # Attributes of the library's module that configure every call.
    globals: Names = ()
    # Keywords of a timeout object whose expiry raises another class than `faults.read_timeout`.
    raises: Mapping[str, str] = field(default_factory=dict)
    example: str = ""


@dataclass(frozen=True)
class Resends:
    """The library's own retries of a call that got no reply."""

    retries: int = 0
    # What sets their number, on the module or a client.
    setting: str = ""
    # Clients that start from 0, not from `retries`.
    none_on: Names = ()
    backoff: float = 0
    max_backoff: float = 0
    # A method of the client that turns on retries which carry no key, and how many.
    keyless_switch: str = ""
    keyless_retries: int = 0


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    # Top-level modules of the library.
    imports: Names = ()
    # Words of a URL, class or file name that show raw HTTP going to this provider.
    hosts: Names = ()
    # A general HTTP client, whose calls are judged by their URL.
    http: bool = False
    # A framework's functions that make a request, known by their names alone.
    helpers: Names = ()
    # The client whose transport errors pass through unwrapped.
    uses: str = ""
    # Each exception class with its bases, and other names for the same class.
    errors: Mapping[str, Names] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Role, then patterns: `Charge.create` matches however the `Charge` was reached.
    calls: Mapping[str, Names] = field(default_factory=dict)
    # Calls that move money only when one of these arguments is there and not false.
    only_with: Mapping[str, Names] = field(default_factory=dict)
    # Calls that move money unless one of these arguments, or values, is there.
    not_with: Mapping[str, Names] = field(default_factory=dict)
    # The method that sends a request object, where `calls` lists request classes.
    sent_by: str = ""
    faults: Faults = Faults()
    wrapped: Faults = Faults()
    reply: Reply = Reply()
    key: Key = Key()
    timeout: Timeout = Timeout()
    resends: Resends = Resends()

    @property
    def methods(self) -> list[str]:
        return [pattern.rpartition(".")[2] for patterns in self.calls.values() for pattern in patterns]

    @cached_property
    def _patterns(self) -> dict[str, list[tuple[Names, str, str]]]:
        by_method: dict[str, list[tuple[Names, str, str]]] = {}
        for role, patterns in self.calls.items():
            for pattern in patterns:
                parts = segments(pattern)
                by_method.setdefault(parts[-1], []).append((parts, role, pattern))
        for candidates in by_method.values():
            candidates.sort(key=lambda candidate: -len(candidate[0]))
        return by_method

    def match(self, path: str) -> tuple[str, str] | None:
        """The role and pattern of a dotted call path; the longest pattern wins."""
        parts = segments(path)
        for pattern, role, written in self._patterns.get(parts[-1], ()):
            if parts[-len(pattern) :] == pattern:
                return role, written
        return None


# Steps from a resource to one of its objects, on which the resource's methods still work.
_ACCESSORS = {
    "retrieve",
    "create",
    "modify",
    "update",
    "list",
    "data",
    "get",
    "find",
    "fetch",
    "autopagingiter",
    "search",
}


def segments(path: str) -> Names:
    """One spelling for `PaymentIntent.retrieve().confirm` and `payment_intents.confirm_async`."""
    *owners, method = (singular(squash(part.removesuffix("_async"))) for part in path.split("."))
    return (*(owner for owner in owners if owner not in _ACCESSORS), method)


def read_section(kind: type[Section], table: object, where: str) -> Section:
    """A TOML table as one of the classes above, with a clear error for a wrong key or type."""
    if not isinstance(table, Mapping):
        raise PaylintError(f"{where} must be a table")
    types = {each.name: each.type for each in fields(kind)}  # type: ignore[arg-type]
    reject_unknown_keys(table, types, where)
    if "name" in types and "name" not in table:
        raise PaylintError(f"{where} needs a `name`")
    return kind(**{key: read_value(types[key], value, f"{where}.{key}") for key, value in table.items()})


def read_value(kind: Any, value: object, where: str) -> object:
    if not isinstance(kind, GenericAlias) and hasattr(kind, "__dataclass_fields__"):
        return read_section(kind, value, where)
    if get_origin(kind) is Mapping and isinstance(value, Mapping):
        return {key: read_value(get_args(kind)[1], inner, f"{where}.{key}") for key, inner in value.items()}
    if kind == Names:
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list) and all(isinstance(name, str) and squash(name) for name in names):
            return tuple(names)
    elif type(value) is kind or (kind is float and type(value) is int):
        return value
    wanted = {
        Names: "a list of names",
        str: "a string",
        bool: "true or false",
        int: "a whole number",
        float: "a number",
    }
    raise PaylintError(f"{where} must be {wanted.get(kind, 'a table')}")
