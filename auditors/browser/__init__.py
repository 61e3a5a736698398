"""Browser code: POSTs made with axios, ky, or fetch with an abort signal."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from paylint.chain.addresses import parse_address, url_path
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Hop, Node, Passage, Request, Resend, Timeout, least
from paylint.chain.stages import stage_of
from paylint.findings import Place

from .. import route_table as table
from ..timers import Timer, milliseconds
from ..values import Value
from .clients import Client, Clients, overlaid
from .expressions import ENDINGS, Code, Program
from .script import Script

_NAMES = [f"*{ending}" for ending in (*ENDINGS, ".html")]
_LIBRARY_MARKERS = (b"axios", b"'ky'", b'"ky"')
_SIGNAL_MARKERS = (b"AbortSignal.timeout", b"AbortController")
_POST_MARKERS = (b".post", b"'POST'", b'"POST"', b"'post'", b'"post"')
_NAMES_LIBRARY = re.compile(r"""axios(?:["'(]|\.[a-z])|ky["']""")
_MAKES_POST = re.compile(r"""\.post\s*[(<]|method["']?\s*:\s*["'](?:POST|post)""")
_NOT_SOURCE = re.compile(
    r"(^|[/.])(dist|vendor|node_modules|__tests__|__mocks__)/|[.-](min|bundle|chunk|spec|test|d)\.\w+$"
)
_BUNDLE_LINE_LENGTH = 300
_BUNDLE_LENGTH = 300_000

_AXIOS = Timer("timeout", "timeout: <ms>", milliseconds, zero_disables=True)
_KY = Timer("timeout", "timeout: <ms>", milliseconds, default=10)
_SIGNAL = Timer("signal", "signal: AbortSignal.timeout(<ms>)", milliseconds)


class _Post(NamedTuple):
    url: str
    hop: Hop


def audit(configs: Configs) -> Iterator[Node]:
    setup = dict.fromkeys(
        path for path in _sources(configs, _LIBRARY_MARKERS) if _NAMES_LIBRARY.search(configs.text(path))
    )
    timed = _sources(configs, _SIGNAL_MARKERS)
    if not setup and not timed:
        return
    program = Program(configs)
    clients = Clients(program, (program.script(path) for path in setup if _sets_up(configs.text(path))))
    folders: dict[str, str] = {}
    by_stage: dict[str, list[_Post]] = defaultdict(list)
    for path in _sources(configs, _POST_MARKERS):
        text = configs.text(path)
        # A script that neither names a client nor imports anything has none to post with.
        if (path in setup or path in timed or (setup and "import " in text)) and _MAKES_POST.search(text):
            stage = stage_of(posixpath.dirname(path))
            folders.setdefault(stage, posixpath.dirname(path))
            with configs.reading(path):
                by_stage[stage] += _posts(program.script(path), program, clients)
    yield from (_node(posts, folders[stage]) for stage, posts in by_stage.items() if posts)


def _sets_up(text: str) -> bool:
    return ".defaults." in text or "axiosRetry" in text


def _sources(configs: Configs, markers: tuple[bytes, ...]) -> dict[str, None]:
    """Scripts that people wrote for customers: no bundle, vendored library or test."""
    paths = (path for path in configs.find(*_NAMES) if not _NOT_SOURCE.search(path) and configs.holds(path, markers))
    return dict.fromkeys(
        path
        for path in paths
        if stage_of(posixpath.dirname(path)) != "test"
        and len(text := configs.text(path)) < min(_BUNDLE_LINE_LENGTH * (text.count("\n") + 10), _BUNDLE_LENGTH)
    )


def _posts(script: Script, program: Program, clients: Clients) -> Iterator[_Post]:
    """The calls `api.post(...)`, `api(...)`, `api.request(...)` and `fetch(...)` that make a POST."""
    names = {*script.occurrences("post"), *script.occurrences("fetch")}
    # A call that states its method in an object, which may be a few brackets deep.
    for index in script.occurrences("method"):
        names.update(bracket - 1 for bracket in islice(script.enclosing(index), 2) if script.token(bracket) == "(")
    for index in sorted(names):
        name, spans = script.token(index), script.arguments(index)
        is_method = name in ("post", "request") and script.token(index - 1) in (".", "?.")
        client = clients.named(script, index - 2 if is_method else index) if spans and name != "fetch" else None
        if not spans or not (client or name == "fetch"):
            continue
        arguments = [program.value(Code(script, span)) for span in spans]
        # The second argument of axios's `post` is the body.
        position = 2 if client and client.library == "axios" and name == "post" else 0 if arguments[0].is_mapping else 1
        own = arguments[position] if position < len(arguments) else Value({}, script.place(index))
        own = replace(own, place=script.place(index))
        url = own["url"] if position == 0 else arguments[0]
        if name == "post" or own["method"].text.upper() == "POST":
            post = _client_post(client, clients.retries(client), url, own) if client else _fetch_post(url, own)
            if post:
                yield post


def _fetch_post(url: Value, options: Value) -> _Post | None:
    if "signal" not in options or not options["signal"]:
        return None
    return _Post(url.pattern, Hop("fetch", f"POST {url.spelling}", _SIGNAL.read(options["signal"], options.place)))


def _client_post(client: Client, retries: Value | None, url: Value, own: Value) -> _Post:
    options = overlaid(client.options, own)
    declared = options.place if client.made else own.place
    if client.library == "axios":
        timeout, resend = _AXIOS.read(options["timeout"], declared), _axios_resend(retries, options["axios-retry"])
    else:
        disabled = options["timeout"].flag is False
        timeout = (
            Timeout.none(options["timeout"].place, "timeout") if disabled else _KY.read(options["timeout"], declared)
        )
        resend = _ky_resend(options["retry"])
    if options["signal"].number is not None:
        timeout = least(timeout, _SIGNAL.read(options["signal"], own.place))
    base = next((options[key].pattern for key in ("baseURL", "prefixUrl", "prefix") if key in options), "")
    whole = url.pattern if "://" in url.pattern or not base else f"{base.rstrip('/')}/{url.pattern.lstrip('/')}"
    return _Post(whole, Hop(client.library, f"POST {url.spelling}", timeout, resend))


def _axios_resend(retries: Value | None, override: Value) -> Resend | None:
    if retries is None:
        return None
    options = overlaid(retries, override)
    # A condition of the user's own is code, and may well leave POST out.
    if options["retries"].number == 0 or "retryCondition" in options:
        return None
    fix = "give axios-retry a `retryCondition` that leaves POST out"
    return Resend(retries.place, "after a connection reset (axios-retry)", fix)


def _ky_resend(retry: Value) -> Resend | None:
    if "post" not in map(str.lower, retry["methods"].texts) or retry["limit"].number == 0:
        return None
    return Resend(retry["methods"].place, "after a 5xx or a reset", "remove `post` from `retry.methods`")


def _node(posts: list[_Post], folder: str) -> Node:
    """One node for all calls, found by the last segment of their paths."""
    by_ending: dict[str, list[tuple[str, str, Hop]]] = defaultdict(list)
    examples = []
    for url, hop in posts:
        host, path = (parse_address(url).host, url_path(url)) if "://" in url else ("", url)
        path = path.partition("?")[0].rstrip("/")
        # A path that is all holes would stand before every route.
        if path.strip(f"/{HOLE}"):
            ending = path.rpartition("/")[2]
            by_ending[HOLE if HOLE in ending else ending].append((host, path, hop))
            examples.append(Request("/" + path.lstrip(f"/{HOLE}").replace(HOLE, "1")))

    def forward(request: Request) -> Iterator[Passage]:
        ending = request.path.rstrip("/").rpartition("/")[2]
        for host, path, hop in (*by_ending.get(ending, ()), *by_ending.get(HOLE, ())):
            if (not host or HOLE in host or request.host in (None, host)) and _fits(path, request.path):
                yield Passage((hop,), request)

    # The folder alone gives the stage: `preview.js` and `localCart.js` run in production too.
    place = Place(posixpath.join(folder, ""), 1)
    return Node("browser", place, forward, examples=tuple(dict.fromkeys(examples)), position="outer")


def _fits(written: str, path: str) -> bool:
    """A hole at the start is a base URL, which may end in a prefix of the path."""
    if written.startswith(HOLE):
        written = written.lstrip(HOLE)
        path = "/".join(path.strip("/").split("/")[-len(written.strip("/").split("/")) :])
    return table.template_arguments(written, path) is not None
