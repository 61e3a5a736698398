"""Apache httpd as a reverse proxy: which `ProxyPass` takes a path, and which worker's timeout applies."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from paylint.chain.addresses import parse_address, url_path
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, App, Hop, Node, Passage, Request, Target, Timeout, least
from paylint.chain.patterns import example_of, search
from paylint.findings import Place

from .apache_syntax import Loader
from .directives import Directive
from .first_match import FirstMatch, regex_start
from .holes import whole_number, why_unknown
from .route_table import substitute
from .virtual_hosts import VirtualHost, host_nodes

ORDER = 3
DEFAULT_SECONDS = 60

_MARKERS = tuple(
    spell(word)
    for word in (b"ProxyPass", b"VirtualHost", b"ServerRoot", b"ProxyTimeout", b"Include")
    for spell in (bytes, bytes.lower, bytes.upper, bytes.capitalize)
)
_LOOKS_LIKE_APACHE = re.compile(
    r"^[ \t]*(<VirtualHost[ \t]|(ProxyPass(Match)?|ServerRoot|ProxyTimeout|IncludeOptional)[ \t]+\S)", re.M | re.I
)
_MAIN_FILE = re.compile(r"(^|/)(httpd|apache2)\.conf")


class _Mapping(NamedTuple):
    directive: Directive
    pattern: str
    is_regex: bool
    url: str
    name: str


class _Parameter(NamedTuple):
    value: str
    place: Place


def audit(configs: Configs) -> Iterator[Node]:
    found = [
        path
        for path in configs.find_plain(containing=_MARKERS)
        if _LOOKS_LIKE_APACHE.search(text := configs.text(path)) and not text.startswith("#!")
        if not re.search("dockerfile|readme", path, re.I)
    ]
    trees = {}
    for path in sorted(found, key=lambda path: not _MAIN_FILE.search(path)):
        if path not in configs.claimed:
            with configs.reading(path):
                trees[path] = Loader(configs, path).load()
    servers = [
        (path, [_Host(block, main).virtual_host() for block in main.all("virtualhost") or [main]])
        for path, main in trees.items()
        if path not in configs.claimed
    ]
    return host_nodes("Apache", servers, falls_back=True)


class _Host:
    def __init__(self, block: Directive, main: Directive) -> None:
        self._block = block
        self._scopes = [block] if block is main else [main, block]
        directives = [each for scope in self._scopes for each in scope.children if each.name != "virtualhost"]
        self._located = [mapping for each in directives for mapping in _in_location(each)]
        self._listed = [
            _Mapping(
                each, each.argument(), each.name == "proxypassmatch", each.argument(1), f"ProxyPass {each.argument()}"
            )
            for each in directives
            if each.name in ("proxypass", "proxypassmatch")
        ]
        self._rewrites = list(_proxying_rewrites(block))
        self._mappings = FirstMatch(
            (*self._rewrites, *reversed(self._located), *self._listed),
            lambda mapping: [regex_start(mapping.pattern) if mapping.is_regex else mapping.pattern],
        )
        self._balancers: dict[str, list[Directive]] = {}
        self._workers: dict[str, _Parameter | None] = {}
        in_order = {mapping.directive: mapping for mapping in (*self._listed, *self._located)}
        for directive in directives:
            self._define_workers(directive, in_order)

    def virtual_host(self) -> VirtualHost:
        block = self._block
        written = [name for each in (*block.all("servername"), *block.all("serveralias")) for name in each.arguments]
        addresses = block.arguments or [each.argument() for each in block.all("listen")] or ["80"]
        mappings = (*self._rewrites, *self._located, *self._listed)
        return VirtualHost(
            block.place,
            tuple(name.lower().rpartition("://")[2].partition(":")[0] for name in written),
            {Address(port=parse_address(address).port): False for address in addresses},
            self._serve,
            tuple(target for mapping in mappings if mapping.url != "!" for target in self._targets(mapping.url)),
            tuple(example_of(each.pattern) if each.is_regex else each.pattern for each in mappings),
        )

    def _define_workers(self, directive: Directive, mappings: dict[Directive, _Mapping]) -> None:
        for each in (directive, *directive.children):
            if each in mappings:
                url = mappings[each].url.partition("$")[0]
                # A worker whose URL is a prefix of this one is reused, and these parameters are ignored.
                if self._worker_url(url) is None:
                    self._workers[_normal(url)] = _timeout_in(each)
            elif each.name == "balancermember":
                balancer = directive.argument() if each is not directive else each.argument()
                self._balancers.setdefault(_balancer_name(balancer), []).append(each)
            elif each.name == "proxyset" and (parameter := _timeout_in(each)):
                url = directive.argument() if each is not directive else each.argument()
                self._workers[self._worker_url(url) or _normal(url)] = parameter

    def _worker_url(self, url: str) -> str | None:
        whole = _normal(url)
        return next(
            (
                whole[:end]
                for end in range(len(whole), 0, -1)
                if whole[:end] in self._workers and _ends_host(whole, end)
            ),
            None,
        )

    def _serve(self, request: Request) -> Passage | None:
        for mapping in self._mappings.candidates(request.path):
            url = _mapped(mapping, request.path)
            if url is None:
                continue
            if mapping.url == "!":
                return None
            hop = Hop("Apache", mapping.name, self._timeout(mapping, url))
            path = re.sub("^/+", "/", url_path(url.rpartition("|")[2]) or "/")
            return Passage((hop,), Request(request.path if HOLE in url else path, request.host), self._targets(url))
        return None

    def _targets(self, url: str) -> tuple[Target, ...]:
        if re.search(r"(^|\|)(fcgi|ajp)://", url):
            return (App(foreign=True),)
        members = self._balancers.get(_balancer_name(url), []) if url.startswith("balancer:") else None
        urls = [url] if members is None else [_member_url(member) for member in members]
        return tuple(parse_address(each.partition("$")[0]) for each in urls)

    def _timeout(self, mapping: _Mapping, url: str) -> Timeout:
        note = ""
        if url.startswith("balancer:"):
            own = [_timeout_in(member) for member in self._balancers.get(_balancer_name(url), ())] or [None]
        else:
            own = [self._workers.get(self._worker_url(url) or "")]
            if (written := _timeout_in(mapping.directive)) and written != own[0]:
                note = f"`timeout={written.value}` is ignored: this URL shares the worker of an earlier ProxyPass"
        timers = [
            _read(each, "timeout=", "timeout=<s>", note) if each else self._general(mapping, note) for each in own
        ]
        return least(*timers)

    def _general(self, mapping: _Mapping, note: str) -> Timeout:
        for setting in ("ProxyTimeout", "Timeout"):
            for scope in reversed(self._scopes):
                if directive := scope.last(setting.lower()):
                    return _read(_Parameter(directive.argument(), directive.place), setting, f"{setting} <s>", note)
        return Timeout.default(DEFAULT_SECONDS, mapping.directive.place, "ProxyTimeout", "ProxyTimeout <s>", note=note)


def _in_location(section: Directive) -> Iterator[_Mapping]:
    if section.name in ("location", "locationmatch"):
        is_regex = section.name == "locationmatch" or section.argument() == "~"
        for each in (*section.all("proxypass"), *section.all("proxypassmatch"))[-1:]:
            # Older configs repeat the path, as outside a section.
            url = each.argument(1) if each.argument().startswith("/") else each.argument()
            yield _Mapping(each, section.argument(-1), is_regex, url, f"<Location {section.argument(-1)}>")


def _proxying_rewrites(block: Directive) -> Iterator[_Mapping]:
    """Those with `[P]`, unless they ask for something that an ordinary POST lacks, such as a WebSocket upgrade."""
    conditions: list[Directive] = []
    for each in block.children:
        if each.name == "rewritecond":
            conditions.append(each)
        elif each.name == "rewriterule":
            is_proxying = {"p", "proxy"} & {*each.argument(2).lower().strip("[]").split(",")}
            if is_proxying and all(condition.argument(1).startswith("!") for condition in conditions):
                yield _Mapping(each, each.argument(), True, each.argument(1), f"RewriteRule {each.argument()}")
            conditions = []


def _mapped(mapping: _Mapping, path: str) -> str | None:
    """The URL that a path is sent to, or None if the mapping does not take it."""
    pattern, place = mapping.pattern, mapping.directive.place
    if not mapping.is_regex:
        is_whole_segment = pattern.endswith("/") or path[len(pattern) : len(pattern) + 1] in ("", "/")
        return mapping.url + path[len(pattern) :] if path.startswith(pattern) and is_whole_segment else None
    if not search(pattern, path, line=place.line, path=place.path):
        return None
    url = mapping.url.replace("%{REQUEST_URI}", path)
    if "$" in url:
        return substitute(pattern, url, place, whole=True)(path)
    return url if mapping.directive.name == "rewriterule" else url + path


def _normal(url: str) -> str:
    return url.rpartition("|")[2].lower()


def _ends_host(url: str, end: int) -> bool:
    """`http://a:800` is no prefix of `http://a:8000`."""
    return end == len(url) or url[: end + 1].count("/") > 2


def _balancer_name(url: str) -> str:
    return url.lower().removeprefix("balancer://").partition("/")[0]


def _member_url(member: Directive) -> str:
    return member.argument(1) if member.argument().startswith("balancer:") else member.argument()


def _timeout_in(directive: Directive) -> _Parameter | None:
    pairs = (argument.partition("=") for argument in directive.arguments)
    return next((_Parameter(value, directive.place) for key, _, value in pairs if key.lower() == "timeout"), None)


def _read(parameter: _Parameter, setting: str, fix: str, note: str) -> Timeout:
    seconds = whole_number(parameter.value)
    if not seconds:
        return Timeout.unknown(parameter.place, setting, note=why_unknown(parameter.value))
    return Timeout.set(seconds, parameter.place, setting, fix, note=note)
