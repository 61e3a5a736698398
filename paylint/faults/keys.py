"""What a request carries: its fields, and the one that the provider deduplicates on."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from paylint.faults.events import Key
from paylint.faults.machine import Machine
from paylint.faults.values import OPEN, Const, Either, Fresh, Seq, Table, Thing, Value, among, constant, options
from paylint.knowledge.profile import Profile
from paylint.knowledge.vocabulary import squash
from paylint.program.scopes import Site, assigned_by, dotted

# Arguments that hold a request or a part of it, so may hold a key where their content is not known.
_CARRIERS = ("headers", "options", "request_options", "params", "json", "data", "body", "content", "payload", "")
# Lists of payments, each of which may have a key of its own.
_BATCHES = ("transfers", "payouts", "payments", "bulk_data")
# What follows a reading of the clock and keeps no more of it than the day.
_CUT_TO_DAYS = re.compile(
    r"\.(?:date\(\)|year|month|day|isocalendar)|(?:\.strftime\(['\"]|:)(?:%[YymdbBjWUV]|[^%'\"}])+['\"}]"
)


class Field(NamedTuple):
    name: str
    value: Value
    # The names of what it is inside.
    within: tuple[str, ...]


def fields_of(m: Machine, name: str, value: Value, within: tuple[str, ...] = ()) -> Iterator[Field]:
    """A value and all that it holds, outermost first."""
    yield Field(name, value, within)
    if len(within) > 4:
        return
    for option in options(value):
        inner: list[tuple[str, Value]] = []
        if isinstance(option, Table):
            rest = m.slots(option.ident).get(OPEN)
            inner = [*m.entries(option).items(), *([("", rest)] if rest else [])]
        elif isinstance(option, Seq):
            pair = len(option.items) == 2 and isinstance(constant(option.items[0]), str)
            inner = (
                [(str(constant(option.items[0])), option.items[1])]
                if pair
                else [("[]", item) for item in option.items[:8]]
            )
        elif isinstance(option, Thing):
            inner = [*m.entries(option).items(), *m.entries(Table((option.ident, "headers"))).items()]
            if option.arguments and (option.library or option.exact):
                inner += [*option.arguments.keywords.items(), *(("[]", part) for part in option.arguments.positional)]
        for key, entry in inner:
            yield from fields_of(m, key, entry, (*within, name))


def is_blank(value: Value) -> bool:
    return isinstance(value, Const) and not value.value


def _could_be_key(value: Value) -> bool:
    """Not nothing, a flag, or a member of an enum."""
    return not (isinstance(value, Const) and (not value.value or value.value is True or value.owner))


def find_key(
    m: Machine, fields: list[Field], provider: Profile | None, by_sdk: bool, operation: str, call: Site
) -> Key | None:
    vocabulary = m.vocabulary
    excluded = {"metadata", "notes", *(provider.key.not_in if provider and by_sdk else ())}
    usable = [field for field in fields if _could_be_key(field.value) and excluded.isdisjoint(field.within)]
    listed = [squash(name) for name in provider.key.names] if provider else []
    certain = [field for field in usable if vocabulary.has("key_fields", field.name)]
    certain += [field for name in listed for field in usable if squash(field.name) == name]
    if certain:
        return _most_stable([_key(m, field, call, certain=True) for field in certain])
    if provider and not provider.key.optional and listed:
        return None
    # In a refund or a capture, the id of the payment or order names what is acted on, not this request.
    kinds = ("reference_fields", *(("payment_id_fields",) if operation in ("charge", "authorize", "payout") else ()))
    likely = [field for field in usable if not by_sdk and any(vocabulary.is_one(kind, field.name) for kind in kinds)]
    return _most_stable([_key(m, field, call, certain=False) for field in likely])


def _most_stable(keys: list[Key]) -> Key | None:
    return min(keys, key=lambda key: bool(among(key.origins, Fresh)), default=None)


def _key(m: Machine, field: Field, call: Site, certain: bool) -> Key:
    present = tuple(option for option in options(field.value) if not is_blank(option))
    value = present[0] if len(present) == 1 else Either(present, field.value.origins)
    origins, site = m.deep_origins([field.value]), value.built_at or call
    periods = {each for each in among(origins, Fresh) if each.kind == "clock" and _names_period(each, site)}
    return Key(field.name, value, origins - periods, certain, site)


def _names_period(clock: Fresh, key: Site) -> bool:
    """The key holds only a day or a month, as a billing period does, so it is the same for the next attempt."""
    reading = ast.unparse(clock.site.node)
    if reading.endswith("date.today()"):
        return True
    holders = [each for each in clock.site.scope.statements if getattr(each, "value", None) is clock.site.node]
    variables = [dotted(target) for each in holders for target in assigned_by(each)]
    if variables:
        uses = re.split(rf"\b{re.escape(variables[0])}\b", ast.unparse(key.node))[1:]
    else:
        line = clock.site.scope.module.lines[clock.site.node.lineno - 1]
        uses = line.split(reading)[1:]
    return bool(uses) and all(map(_CUT_TO_DAYS.match, uses))


def may_hide_key(fields: list[Field], carriers: tuple[str, ...] = _CARRIERS) -> bool:
    holders = (field for field in fields if field.name in carriers or field.name in _BATCHES)
    return any(_is_opaque(option) for field in holders for option in options(field.value))


def _is_opaque(value: Value) -> bool:
    """Not an object that was made in sight, by the project's class or a library's."""
    if not isinstance(value, Thing) or value.exact:
        return False
    return not (value.library and value.arguments and value.name[:1].isupper())
