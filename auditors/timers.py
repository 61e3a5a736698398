"""Turns a config value into a `Timeout`, given what is known about its setting."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from paylint.chain.hops import Timeout
from paylint.findings import Place

from .values import Value

_ENTRY_FORMS = {"json": '"{}": {}', "toml": "{} = {}"}
_GO_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_GO_PART = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(ns|us|µs|ms|s|m|h)")


def seconds(value: Value) -> float | None:
    return value.number


def milliseconds(value: Value) -> float | None:
    return None if value.number is None else value.number / 1000


def go_duration(value: Value) -> float | None:
    """`45s`, `1m30s`, `500ms`."""
    if value.text == "0":
        return 0
    if not value.text or _GO_PART.sub("", value.text):
        return None
    return round(sum(float(amount) * _GO_UNITS[unit] for amount, unit in _GO_PART.findall(value.text)), 9)


def protobuf_duration(value: Value) -> float | None:
    """`1.5s` or `{seconds: 1, nanos: 500000000}`."""
    if not value.is_mapping:
        return go_duration(value) if re.fullmatch(r"[\d.]+s", value.text) else None
    whole, nanos = (value[key].number if value[key] else 0 for key in ("seconds", "nanos"))
    return None if whole is None or nanos is None else whole + nanos / 1e9


@dataclass(frozen=True)
class Timer:
    """One timeout setting of one product."""

    setting: str
    fix: str
    parse: Callable[[Value], float | None] = seconds
    # None is no limit.
    default: float | None = None
    ceiling: float | None = None
    zero_disables: bool = False

    def read(self, value: Value, declared: Place) -> Timeout:
        """`declared` is the place of the hop, to which a default is credited."""
        if not value:
            if self.default is None:
                return Timeout.none(declared, self.setting)
            return Timeout.default(self.default, declared, self.setting, self._fix(declared), ceiling=self.ceiling)
        amount = self.parse(value)
        if amount == 0 and self.zero_disables:
            return Timeout.none(value.place, self.setting)
        if amount is None or amount <= 0:
            return Timeout.unknown(value.place, self.setting, note=_why_unknown(value))
        note = ""
        if self.ceiling is not None and amount > self.ceiling:
            amount, note = self.ceiling, f"{value.text} is more than the most allowed"
        return Timeout.set(amount, value.place, self.setting, self._fix(value.place), ceiling=self.ceiling, note=note)

    def _fix(self, place: Place) -> str:
        """A fix that is written as YAML, in the syntax of a JSON or TOML file."""
        entry = re.fullmatch(r"([\w./-]+): (\S+)", self.fix)
        form = _ENTRY_FORMS.get(place.path.rpartition(".")[2])
        if not entry or not form:
            return self.fix
        return form.format(entry[1], f'"{entry[2]}"' if entry[2].endswith("s") else entry[2])


def _why_unknown(value: Value) -> str:
    if value.text:
        return f"`{value.text[:80]}` is not a valid value"
    return f"depends on `{value.holes[0][:80]}`" if value.holes else "the files do not show its value"
