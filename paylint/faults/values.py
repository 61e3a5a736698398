"""What the interpreter knows about a value, and where the value came from."""

from collections.abc import Hashable, Iterable, Iterator
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, TypeVar

from paylint.program.scopes import Class, Function, Site

if TYPE_CHECKING:
    from paylint.faults.state import Frame

# Marks: origins that need no detail.
FAULT: Final = "is, or is read from, the injected error or reply"
CAUSED: Final = "was chosen by a branch that the fault decided"
DOUBT: Final = "was chosen by a test of the fault that could not be decided"
CONFIG: Final = "is a default that a deployment or a caller can change"
ASSUMED: Final = "stands in for a retry limit that is not known"
PARAMETER: Final = "comes from a caller that was not seen"
REQUEST: Final = "comes from an incoming request"
SIGNATURE: Final = "takes part in a check of who sent the request"
VERIFIED: Final = "came out of a check of who sent the request"
STORED: Final = "was read from the project's own records"


@dataclass(eq=False, slots=True)
class Origin:
    serial: int


Origins = frozenset[str | Origin]
NO_ORIGINS: Origins = frozenset()
SomeOrigin = TypeVar("SomeOrigin", bound=Origin)


def among(origins: Origins, kind: type[SomeOrigin]) -> list[SomeOrigin]:
    """The origins of one kind, oldest first."""
    return sorted((origin for origin in origins if isinstance(origin, kind)), key=lambda origin: origin.serial)


@dataclass(eq=False, slots=True)
class Fresh(Origin):
    """Something that is different each time that its code runs."""

    kind: Literal["random", "clock", "counter", "row", "item", "provider"]
    site: Site
    name: str

    @property
    def identity(self) -> Hashable:
        return self.serial, self.site.node


@dataclass(eq=False, slots=True)
class Span(Origin):
    seconds: float


@dataclass(eq=False, slots=True)
class Stamp(Origin):
    """A field of a record that holds a time."""

    name: str


class Condition(NamedTuple):
    """What a test or a query says about one field of a record."""

    name: str
    relation: Literal["is", "is not", "older", "newer"]
    site: Site
    states: "tuple[Const, ...]" = ()
    seconds: float | None = None

    def negated(self) -> "Condition":
        return self._replace(relation=_OPPOSITE[self.relation])


_OPPOSITE: Final[dict[str, Literal["is", "is not", "older", "newer"]]] = {
    "is": "is not",
    "is not": "is",
    "older": "newer",
    "newer": "older",
}


@dataclass(eq=False, slots=True)
class Filter(Origin):
    """A condition of the query that a record came from."""

    condition: Condition


Self = TypeVar("Self", bound="Value")


class Value:
    origins: Origins = NO_ORIGINS
    # For a string: the expression that formatted it.
    built_at: Site | None = None

    def changed(self: Self, **fields: object) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | fields
        return copy

    def tagged(self: Self, origins: AbstractSet[str | Origin]) -> Self:
        return self if origins <= self.origins else self.changed(origins=self.origins | origins)


@dataclass(frozen=True)
class Symbol:
    """A constant whose name is known and whose value is not."""

    name: str


@dataclass(eq=False)
class Const(Value):
    value: object
    origins: Origins = NO_ORIGINS
    # The name that it was reached by, such as `Status.FAILED`, and the class that defines it.
    label: str = ""
    owner: Class | None = None

    @property
    def spelling(self) -> str:
        return self.label or (f'"{self.value}"' if isinstance(self.value, str) else str(self.value))


@dataclass(eq=False)
class Text(Value):
    """A string of which parts are known. An unknown part is its name in braces."""

    pattern: str
    origins: Origins = NO_ORIGINS


@dataclass(eq=False)
class Seq(Value):
    """A tuple, list or set. When it is not exact, the items are samples."""

    items: tuple[Value, ...]
    exact: bool = True
    origins: Origins = NO_ORIGINS


@dataclass(eq=False)
class Table(Value):
    """A dictionary. Its entries are on the heap, with `OPEN` among them when there may be others."""

    ident: Hashable
    origins: Origins = NO_ORIGINS


OPEN: Final = Symbol("other keys")


@dataclass
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    # What `*args` or `**kwargs` of unknown content was unpacked.
    rest: Value | None = None

    def get(self, name: str, position: int = -1) -> Value | None:
        if name in self.keywords:
            return self.keywords[name]
        return self.positional[position] if 0 <= position < len(self.positional) else None

    def values(self) -> list[Value]:
        given = [*self.positional, *self.keywords.values()]
        return [*given, self.rest] if self.rest else given


@dataclass(eq=False)
class Thing(Value):
    """Any other object, known by how it was reached. Attributes that were assigned are on the heap."""

    path: str
    ident: Hashable
    origins: Origins = NO_ORIGINS
    # What it is an attribute of or, with `arguments`, what was called to make it.
    owner: "Thing | None" = None
    arguments: Arguments | None = None
    made_at: Site | None = None
    # The path starts at an import from outside the project.
    library: bool = False
    cls: Class | None = None
    # Constructed in this run, so its class is certain and its attributes are all on the heap.
    exact: bool = False
    truthy: bool | None = None
    # For the result of a comparison: what it says when it is true.
    condition: Condition | None = None

    @property
    def name(self) -> str:
        return _last_name(self.path)

    def chain(self) -> "Iterator[Thing]":
        """This object, what it was reached from, and so on back to a name."""
        link: Thing | None = self
        while link:
            yield link
            link = link.owner


@lru_cache(maxsize=1 << 15)
def _last_name(path: str) -> str:
    return path.rpartition(".")[2].removesuffix("()")


@dataclass(eq=False)
class ClassRef(Value):
    cls: Class


@dataclass(eq=False)
class ModuleRef(Value):
    location: str


@dataclass(eq=False)
class Super(Value):
    after: Class
    instance: Value


@dataclass(eq=False)
class Callable(Value):
    function: Function
    receiver: Value | None = None
    closure: "Frame | None" = None
    # Its decorators are already round it.
    bare: bool = False
    # Wraps, or is wrapped as, a function that leads to a provider, so it is always followed.
    carries: bool = False


@dataclass(eq=False)
class Partial(Value):
    callee: Value
    arguments: Arguments


@dataclass(eq=False)
class Either(Value):
    options: tuple[Value, ...]
    origins: Origins = NO_ORIGINS

    def tagged(self, origins: AbstractSet[str | Origin]) -> "Either":
        if all(origins <= option.origins for option in self.options):
            return self
        return Either(tuple(option.tagged(origins) for option in self.options), self.origins | origins)


NONE: Final = Const(None)
MAX_OPTIONS = 8


def unknown(origins: Origins = NO_ORIGINS, name: str = "") -> Thing:
    return Thing(name, object(), origins)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Either) else (value,)


def origins_of(values: Iterable[Value]) -> Origins:
    return NO_ORIGINS.union(*[value.origins for value in values])


def either(values: Iterable[Value]) -> Value:
    """One value that stands for all of these."""
    given = list(values)
    if len(given) == 1:
        return given[0]
    distinct: dict[Hashable, Value] = {}
    for value in given:
        for option in value.options if type(value) is Either else (value,):
            key = option.ident if type(option) is Thing else _sameness(option)
            known = distinct.setdefault(key, option)
            if known is not option:
                if isinstance(known, Thing) and isinstance(option, Thing) and known.truthy != option.truthy:
                    known = known.changed(truthy=None)
                distinct[key] = known.tagged(option.origins)
    found = tuple(distinct.values())
    if len(found) == 1:
        return found[0]
    if not found or len(found) > MAX_OPTIONS:
        return unknown(origins_of(found))
    return Either(found, origins_of(found))


def _sameness(value: Value) -> Hashable:
    if isinstance(value, Const):
        return type(value.value), value.value, value.label
    if isinstance(value, Table):
        return value.ident
    if isinstance(value, Text):
        return Text, value.pattern
    if isinstance(value, ClassRef):
        return value.cls
    return id(value)


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def constant(value: Value | None) -> object:
    """The Python value, or None where it is not one known constant."""
    return value.value if isinstance(value, Const) else None


def number(value: Value | None) -> float | None:
    found = constant(value)
    return found if isinstance(found, (int, float)) and not isinstance(found, bool) else None


def text_of(value: Value | None) -> str:
    """The value as part of a string, with what is not known as a name in braces."""
    if isinstance(value, Const):
        return f"{{{value.label}}}" if isinstance(value.value, Symbol) else str(value.value)
    if isinstance(value, Text):
        return value.pattern
    if isinstance(value, Either):
        texts = [text_of(option) for option in value.options if constant(option) or not isinstance(option, Const)]
        return next((text for text in texts if not text.startswith("{")), texts[0] if texts else "{}")
    return f"{{{value.path}}}" if isinstance(value, Thing) else "{}"
