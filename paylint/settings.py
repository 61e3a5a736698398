"""What a team can set in `paylint.toml` or `[tool.paylint]`."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paylint.catalogue import expand
from paylint.errors import PaylintError
from paylint.findings import Severity
from paylint.sources.tree import Unreadable, read_regular_file
from paylint.suggestions import did_you_mean, reject_unknown_keys

SETTINGS_FILES = ("paylint.toml", "pyproject.toml")


@dataclass(frozen=True)
class Settings:
    # The settings file, relative to the project's root; empty when there is none.
    path: str = ""
    max_retries: int = 5
    min_read_timeout: float = 30.0
    max_connect_timeout: float = 10.0
    # `[[hops]]`, `[[profiles]]` and `[vocabulary]` as written; their readers check them.
    hops: tuple[Mapping[str, Any], ...] = ()
    profiles: tuple[Mapping[str, Any], ...] = ()
    vocabulary: Mapping[str, Any] = field(default_factory=dict)
    # Rule codes. None selects the rules that are on by default.
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict)
    fail_on: Severity = "warning"
    # Paths and patterns are relative to `folder`.
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    per_path_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    baseline: str = ""

    @property
    def folder(self) -> str:
        """The folder that these settings govern, as a prefix of paths: empty, or ending in `/`."""
        return self.path[: self.path.rfind("/") + 1]


def find_settings(root: Path, folder: str = "") -> Settings | None:
    """The settings in one folder below the root, if it has any. `paylint.toml` wins over `pyproject.toml`."""
    found = settings_table(root / folder)
    if found is None:
        return None
    name, table = found
    path = folder + name
    reject_unknown_keys(table, _READERS, path)
    values = {}
    for key, value in table.items():
        try:
            values[key.replace("-", "_")] = _READERS[key](value)
        except PaylintError as error:
            raise PaylintError(f"{path}: `{key}`: {error}") from None
    return Settings(path=path, **values)


def settings_table(folder: Path) -> tuple[str, dict[str, Any]] | None:
    """The name of the folder's settings file and paylint's table in it, unchecked."""
    for name in SETTINGS_FILES:
        file = folder / name
        if not file.is_symlink() and not file.exists():
            continue
        try:
            content = read_regular_file(file)
        except Unreadable as error:
            raise PaylintError(f"{file}: {error}") from None
        # Other tools' files are none of our business, even where they are templates that do not parse.
        if name == "pyproject.toml" and b"paylint" not in content.replace(b"\0", b""):
            continue
        document = _parse(file, content)
        tool = document.get("tool")
        table = tool.get("paylint") if isinstance(tool, dict) else None
        if name == "paylint.toml" and (table is None or len(document) > 1):
            table = document
        if isinstance(table, dict):
            return name, table
        if table is not None:
            raise PaylintError(f"{file}: `tool.paylint` must be a table")
    return None


def _parse(file: Path, content: bytes) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise PaylintError(f"{file}: not UTF-8, which TOML requires; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise PaylintError(f"{file}: not valid TOML: {error}") from None


def _count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise PaylintError(f"expected a whole number, 0 or more, not {value!r}")
    return value


def _seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise PaylintError(f"expected a number of seconds, such as 30, not {value!r}")
    return float(value)


def _path(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise PaylintError(f"expected a path in quotes, not {value!r}")
    return value.replace("\\", "/")


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise PaylintError(f'expected a list of strings, such as ["a", "b"], not {value!r}')
    return tuple(value)


def _paths(value: object) -> tuple[str, ...]:
    return tuple(_path(item) for item in _strings(value))


def _codes(value: object) -> tuple[str, ...]:
    return tuple(sorted(expand(_strings(value))))


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PaylintError(f"expected a table, not {value!r}")
    return value


def _tables(value: object) -> tuple[dict[str, Any], ...]:
    if not isinstance(value, list):
        raise PaylintError("expected a list of tables; write its heading in double brackets")
    return tuple(_table(item) for item in value)


def _severity(value: object) -> Severity:
    word = str(value).strip().lower()
    if word not in ("error", "warning"):
        raise PaylintError(f'expected "error" or "warning", not {value!r}{did_you_mean(word, ("error", "warning"))}')
    return "error" if word == "error" else "warning"


def _severities(value: object) -> dict[str, Severity]:
    # Widest first, so that a rule's own entry wins over its family's.
    entries = sorted(_table(value).items(), key=lambda entry: -len(expand([entry[0]])))
    return {code: _severity(word) for selector, word in entries for code in sorted(expand([selector]))}


_READERS: dict[str, Callable[[object], Any]] = {
    "select": _codes,
    "extend-select": _codes,
    "ignore": _codes,
    "severity": _severities,
    "fail-on": _severity,
    "exclude": _paths,
    "include": _paths,
    "per-path-ignores": lambda value: {_path(pattern): _codes(codes) for pattern, codes in _table(value).items()},
    "baseline": _path,
    "max-retries": _count,
    "min-read-timeout": _seconds,
    "max-connect-timeout": _seconds,
    "hops": _tables,
    "profiles": _tables,
    "vocabulary": _table,
}
