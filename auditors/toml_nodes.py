"""Reads TOML into values that keep their lines."""

import re
import sys
from typing import Any

from paylint.chain.configs import Configs
from paylint.chain.hops import ConfigError
from paylint.findings import Place

from .templates import Template, mask_template
from .values import Value
from .yaml_nodes import MAX_DEPTH, load_documents

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_KEY = re.compile(r"""\s*(\[*)([\w.\-"' ]+)[=\]]""")
_BARE_HOLE = re.compile(r"(=[ \t]*)(__hole\d+__)")


def load_settings(configs: Configs, path: str) -> Value:
    """The one document of a TOML, YAML or JSON file. A broken file is reported, and is empty."""
    documents = []
    if ".toml" in path.rpartition("/")[2].lower():
        with configs.reading(path):
            documents = [_read_toml(path, configs.text(path))]
    else:
        documents = load_documents(configs, path)
    return documents[0] if documents else Value(None, Place(path, 1))


def _read_toml(path: str, text: str) -> Value:
    template = mask_template(text, with_alternatives=False)
    try:
        data = tomllib.loads(_BARE_HOLE.sub(r'\1"\2"', template.text))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid TOML: {error}") from None
    return _value(data, (), Place(path, 1), _key_lines(template.text), template)


def _key_lines(text: str) -> dict[tuple[str, ...], int]:
    """Where each table and key is first written; the parser does not say."""
    lines: dict[tuple[str, ...], int] = {}
    table: tuple[str, ...] = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _KEY.match(line):
            keys = tuple(part.strip(" \"'") for part in found[2].split("."))
            if found[1]:
                table, keys = keys, ()
            lines.setdefault((*table, *keys), number)
    return lines


def _value(
    data: Any, keys: tuple[str, ...], parent: Place, lines: dict[tuple[str, ...], int], template: Template
) -> Value:
    place = Place(parent.path, lines.get(keys, parent.line))
    if len(keys) > MAX_DEPTH:
        raise ConfigError(f"nested deeper than the limit of {MAX_DEPTH} levels", place.line)
    if isinstance(data, dict):
        return Value({key: _value(each, (*keys, key), place, lines, template) for key, each in data.items()}, place)
    if isinstance(data, list):
        return Value([_value(each, keys, place, lines, template) for each in data], place)
    spelling = template.restore(str(data))
    return Value(spelling, place, unknown=spelling != str(data))
