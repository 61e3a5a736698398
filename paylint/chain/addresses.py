"""The spellings of an address and of a host name that the config formats share."""

import re
from fnmatch import fnmatchcase

from paylint.chain.hops import HOLE, Address

_THIS_MACHINE = {"", "*", "localhost", "127.0.0.1", "0.0.0.0", "[::]", "[::1]", "::", "host.docker.internal"}
_SCHEME_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_URL = re.compile(r"(?:([a-z][a-z0-9+]*)://)?(?:[^/@]*@)?(\[[^\]]*\]|[^:/]*)(?::([^/]*))?(/.*)?", re.I | re.S)
_SOCKET = re.compile(r"(?:[a-z]+://)?unix[:@/]([^:|]+)", re.I)


def parse_address(text: str) -> Address:
    """Reads `http://web:8000/x`, `web:8000`, `:8000`, `8000`, `unix:/run/a.sock` and `/run/a.sock`."""
    if socket := _SOCKET.match(text):
        return Address(socket=re.sub("^/+", "/", socket[1]))
    if text.startswith(("/", "./")) or text.endswith((".sock", ".socket")):
        return Address(socket=text)
    if (port := parse_port(text)) is not None:
        return Address(port=port)
    url = _URL.fullmatch(text)
    if url is None:
        return Address(HOLE)
    scheme, host, written_port = (url[1] or "").lower(), url[2].lower(), url[3]
    port = _SCHEME_PORTS.get(scheme) if written_port is None and HOLE not in host else parse_port(written_port or "")
    return Address("" if host in _THIS_MACHINE else host, port)


def parse_port(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,5}", text) else None


def url_path(text: str) -> str:
    """The path of a URL; "" if it has none."""
    url = _URL.fullmatch(text)
    return (url[4] or "") if url else ""


def host_matches(pattern: str, host: str) -> bool:
    """Whether a host fits a name in which `*` and template holes stand for anything."""
    return fnmatchcase(host, pattern.lower().replace(HOLE, "*"))
