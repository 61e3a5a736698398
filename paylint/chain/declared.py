"""Hops that live outside the repository, declared as `[[hops]]` in the settings."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paylint.chain.addresses import host_matches
from paylint.chain.configs import Configs
from paylint.chain.hops import Hop, Node, Passage, Request, Resend, Timeout
from paylint.errors import PaylintError
from paylint.findings import Place
from paylint.settings import Settings
from paylint.suggestions import reject_unknown_keys


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < math.inf


def _is_texts(value: object, start: str = "") -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) and each.startswith(start) for each in value)


_KEYS: dict[str, tuple[Callable[[Any], object], str]] = {
    "name": (lambda value: isinstance(value, str) and value, "a string"),
    "timeout": (_is_seconds, "a number of seconds above 0"),
    "max-timeout": (_is_seconds, "a number of seconds above 0"),
    "resends-post": (lambda value: isinstance(value, bool), "true or false"),
    "routes": (lambda value: _is_texts(value, "/"), 'a list of path prefixes, such as ["/api/"]'),
    "hosts": (_is_texts, 'a list of host names, such as ["*.example.com"]'),
}


def declared_nodes(settings: Settings, configs: Configs) -> list[Node]:
    """In the order written, which is from the outside inwards. Raises `PaylintError` for a wrong entry."""
    if not settings.hops:
        return []
    lines = configs.lines(settings.path) if settings.path else []
    headers = [
        number for number, line in enumerate(lines, 1) if re.match(r"\s*\[\[\s*(tool\.paylint\.)?hops\s*\]\]", line)
    ]
    nodes = []
    for index, entry in enumerate(settings.hops):
        place = Place(settings.path, headers[index] if index < len(headers) else 1)
        nodes.append(_node(_checked(entry, f"{settings.path}: hop {index + 1}"), place, lines))
    return nodes


def _checked(entry: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The entry with `-` in its keys."""
    checked = {}
    for written, value in entry.items():
        key = written.replace("_", "-")
        reject_unknown_keys([key], _KEYS, where)
        is_valid, expected = _KEYS[key]
        if not is_valid(value):
            raise PaylintError(f"{where}: `{written}` must be {expected}, not {value!r}")
        checked[key] = value
    if "name" not in checked:
        raise PaylintError(f"{where}: `name` is missing")
    if checked.get("timeout", 0) > checked.get("max-timeout", math.inf):
        raise PaylintError(f"{where}: `timeout` is above `max-timeout`")
    return checked


def _node(entry: dict[str, Any], place: Place, lines: Sequence[str]) -> Node:
    def place_of(key: str) -> Place:
        for number, line in enumerate(lines[place.line :], place.line + 1):
            if line.replace("_", "-").partition("=")[0].strip() == key:
                return Place(place.path, number)
            if line.startswith("["):
                break
        return place

    timeout = Timeout.unknown(place, "timeout", note="no `timeout` is declared")
    if "timeout" in entry:
        ceiling = entry.get("max-timeout")
        timeout = Timeout.set(entry["timeout"], place_of("timeout"), "timeout", "timeout = <s>", ceiling=ceiling)
    resend = Resend(place_of("resends-post"), "as the settings declare", f"turn off retries of POST in {entry['name']}")
    hop = Hop(entry["name"], "declared in the settings", timeout, resend if entry.get("resends-post") else None)
    routes = tuple(entry.get("routes") or ["/"])
    hosts = entry.get("hosts") or ["*"]

    def forward(request: Request) -> Iterator[Passage]:
        host = request.host
        if request.path.startswith(routes) and (host is None or any(host_matches(each, host) for each in hosts)):
            yield Passage((hop,), request)

    return Node(entry["name"], place, forward, examples=tuple(map(Request, routes)), position="outer")
