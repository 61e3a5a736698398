"""HAProxy: each frontend's choice of backend, its `timeout server` and its `retry-on`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, Hop, Node, Passage, Request, Resend, Timeout, least
from paylint.findings import Place

from .directives import Directive
from .first_match import FirstMatch
from .haproxy_conditions import Conditions
from .holes import why_unknown, with_holes
from .includes import site_of
from .route_table import substitute

ORDER = 3

_PROXY = re.compile(
    r"^[ \t]*(frontend|listen|backend)[ \t]+[^\s;{]+([ \t]+(from[ \t]+\S+|\S*:\d+))?[ \t]*(#.*)?$", re.M
)
_SETTING = re.compile(r"^[ \t]*(bind|default_backend|use_backend|server(-template)?)[ \t]+[^\n;{]+(\{.*)?$", re.M)
_SECTIONS = re.compile("global|defaults|frontend|backend|listen|resolvers|peers|userlist|mailers|cache|ring|program")
_WORD = re.compile(r"""#.*|(?:\\.|"[^"]*"|'[^']*'|[^\s#"'\\])+""")
_VARIABLE = re.compile(r"\$\{(\w+)(?:-([^}]*))?\}|\$([A-Z_]\w*)")
_DURATION = re.compile(r"([0-9]{1,12})(?:(us|ms|s|m|h|d).*)?")
_UNIT_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AFTER_SENDING = re.compile("all-retryable-errors|response-timeout|empty-response|junk-response|5[0-9][0-9]")
_ANSWERS = ("deny", "redirect", "return", "reject", "tarpit", "use-service", "silent-drop")


@dataclass(eq=False)
class _Proxy:
    section: Directive
    # Its own settings over those of its `defaults`, by name: "retries", "timeout server".
    settings: dict[str, Directive]
    rules: Sequence[Directive]
    conditions: Conditions


def audit(configs: Configs) -> Iterator[Node]:
    paths = configs.find_plain(containing=(b"backend", b"listen "))
    files = {
        path: _proxies(_sections(configs, path))
        for path in paths
        if _PROXY.search(text := with_holes(configs.text(path))) and _SETTING.search(text) and not text.startswith("#!")
    }
    # HAProxy can load a folder of files, in which a frontend's backend may be in another.
    by_folder: dict[str, dict[str, _Proxy]] = {}
    for path, proxies in files.items():
        by_folder.setdefault(posixpath.dirname(path), {}).update(_backends(proxies))
    for path, proxies in files.items():
        backends = _backends(proxies) or by_folder[posixpath.dirname(path)]
        yield from (_Frontend(proxy, backends).node() for proxy in proxies if proxy.section.name != "backend")


def _sections(configs: Configs, path: str) -> list[Directive]:
    site = site_of(configs, path)

    def value(found: re.Match[str]) -> str:
        known = site.variable(found[1] or found[3]) if site else None
        return next(each for each in (known, found[2], HOLE) if each is not None)

    sections: list[Directive] = []
    for number, line in enumerate(with_holes(configs.text(path)).split("\n"), 1):
        written = [word for word in _WORD.findall(line) if not word.startswith("#")]
        words = [_VARIABLE.sub(value, word).strip("\"'") for word in written]
        if words:
            directive = Directive(words[0], words[1:], Place(path, number))
            if _SECTIONS.fullmatch(words[0]):
                sections.append(directive)
            elif sections:
                sections[-1].children.append(directive)
    return sections


def _proxies(sections: list[Directive]) -> list[_Proxy]:
    proxies = []
    named: dict[str, _Proxy] = {}
    nearest = None
    for section in sections:
        if section.name not in ("defaults", "frontend", "backend", "listen"):
            continue
        parent = None if section.name == "defaults" else nearest
        if section.argument(-2) == "from":
            parent = named.get(section.argument(-1))
        settings = dict(parent.settings) if parent else {}
        for each in section.children:
            if each.name in ("timeout", "mode", "retries", "retry-on", "default_backend"):
                settings[f"timeout {each.argument()}" if each.name == "timeout" else each.name] = each
        rules = [*(parent.rules if parent else ()), *section.all("http-request")]
        proxy = _Proxy(section, settings, rules, Conditions(section))
        if section.name == "defaults":
            nearest = named[section.argument()] = proxy
        else:
            proxies.append(proxy)
    return proxies


def _backends(proxies: list[_Proxy]) -> dict[str, _Proxy]:
    return {proxy.section.argument(): proxy for proxy in proxies if proxy.section.name != "frontend"}


class _Frontend:
    def __init__(self, proxy: _Proxy, backends: dict[str, _Proxy]) -> None:
        self._proxy = proxy
        self._backends = backends
        self._choices = proxy.section.all("use_backend")
        self._index = FirstMatch(self._choices, proxy.conditions.starts)
        self._hosts = [None, *proxy.conditions.examples(self._choices, "host")]

    def node(self) -> Node:
        proxy = self._proxy
        choices = (*self._choices, *filter(None, [proxy.settings.get("default_backend")]))
        used = [proxy, *filter(None, (self._backends.get(choice.argument()) for choice in choices))]
        paths = [path for each in used for path in each.conditions.examples(each.rules, "path")]
        binds = (parse_address(text) for bind in proxy.section.all("bind") for text in bind.argument().split(","))
        return Node(
            "HAProxy",
            proxy.section.place,
            self.forward,
            tuple(dict.fromkeys(address for each in used for address in _servers(each))),
            tuple(map(Request, dict.fromkeys(("/", *proxy.conditions.examples(self._choices, "path"), *paths)))),
            tuple(address._replace(host="") for address in binds),
        )

    def forward(self, request: Request) -> Iterator[Passage]:
        seen = set()
        for host in [request.host] if request.host else self._hosts:
            passage = self._passage(Request(request.path, host))
            if passage and passage.hops not in seen:
                seen.add(passage.hops)
                yield passage

    def _passage(self, request: Request) -> Passage | None:
        front = self._proxy
        after_front = _apply_rules(front, request)
        if after_front is None:
            return None
        candidates = self._index.candidates(after_front[0].path, f"@{request.host}")
        chosen = (each for each in candidates if front.conditions.hold(each, after_front[0]))
        choice = next(chosen, front.settings.get("default_backend"))
        back = self._backends.get(choice.argument()) if choice else front
        if choice and back is None:
            unknown = Timeout.unknown(choice.place, "timeout server", note="the files do not show this backend")
            return Passage((Hop("HAProxy", f"backend {choice.argument()}", unknown),), after_front[0])
        after_back = after_front if back is front or back is None else _apply_rules(back, after_front[0])
        if back is None or after_back is None or not _servers(back):
            return None
        actions = after_front[1] | after_back[1]
        name = f"{back.section.name} {back.section.argument()}"
        hop = Hop("HAProxy", name, _timeout(front, back, actions), _resend(back, actions))
        return Passage((hop,), after_back[0], _servers(back))


def _servers(proxy: _Proxy) -> tuple[Address, ...]:
    section = proxy.section
    servers = [each.argument(1) for each in section.all("server") if "disabled" not in each.arguments]
    servers += [each.argument(2) for each in section.all("server-template")]
    return tuple(map(parse_address, servers)) or ((Address(HOLE),) if section.all(HOLE) else ())


def _apply_rules(proxy: _Proxy, request: Request) -> tuple[Request, dict[str, Directive]] | None:
    """The request after the `http-request` rules, and the last of each action that applied; None if it is answered."""
    actions = {}
    for rule in proxy.rules:
        action = rule.argument()
        holds = proxy.conditions.hold(rule, request)
        # A switch that may be on is not evidence of a re-send.
        if not holds and not (holds is None and action == "disable-l7-retry"):
            continue
        if action in _ANSWERS:
            return None
        if action == "allow":
            break
        actions[f"{action} {rule.argument(1)}" if action == "set-timeout" else action] = rule
        request = request._replace(path=_rewritten(rule, request.path))
    return request, actions


def _rewritten(rule: Directive, path: str) -> str:
    if rule.argument() in ("replace-path", "replace-uri"):
        changed = substitute(rule.argument(1), rule.argument(2), rule.place, whole=True)(path)
    elif rule.argument() != "set-path":
        return path
    elif regsub := re.fullmatch(r"%\[path,regsub\(([^,]*),([^,)]*)(,\w+)?\)\]", rule.argument(1)):
        changed = substitute(regsub[1], regsub[2], rule.place)(path)
    else:
        changed = rule.argument(1).replace("%[path]", path)
    return path if "%[" in changed or len(changed) > 10_000 else changed or "/"


def _is_http(proxy: _Proxy) -> bool:
    return "mode" in proxy.settings and proxy.settings["mode"].argument() != "tcp"


def _timeout(front: _Proxy, back: _Proxy, actions: dict[str, Directive]) -> Timeout:
    def timer(proxy: _Proxy, name: str) -> Timeout:
        setting = f"timeout {name}"
        if directive := proxy.settings.get(setting):
            return _read(directive, directive.argument(1), setting)
        return Timeout.none(back.section.place, setting)

    if rule := actions.get("set-timeout server"):
        return _read(rule, rule.argument(2), "http-request set-timeout server")
    if _is_http(back) or _is_http(front):
        return timer(back, "server")
    if "timeout tunnel" in back.settings:
        return timer(back, "tunnel")
    return least(timer(back, "server"), timer(front, "client"))


def _read(directive: Directive, text: str, setting: str) -> Timeout:
    duration = _DURATION.fullmatch(text)
    if duration is None:
        return Timeout.unknown(directive.place, setting, note=why_unknown(text))
    seconds = round(int(duration[1]) * _UNIT_SECONDS[duration[2] or "ms"], 6)
    if not seconds:
        return Timeout.none(directive.place, setting)
    note = "a bare number is milliseconds" if not duration[2] and seconds < 1 else ""
    return Timeout.set(seconds, directive.place, setting, f"{setting} <s>s", note=note)


def _resend(back: _Proxy, actions: dict[str, Directive]) -> Resend | None:
    retry_on, retries = back.settings.get("retry-on"), back.settings.get("retries")
    triggers = [word for word in retry_on.arguments if _AFTER_SENDING.fullmatch(word)] if retry_on else []
    if not retry_on or not triggers or "disable-l7-retry" in actions or (retries and retries.argument() == "0"):
        return None
    fix = f"add `http-request disable-l7-retry if METH_POST` to {back.section.name} {back.section.argument()}"
    return Resend(retry_on.place, f"on {', '.join(f'`{trigger}`' for trigger in triggers)}", fix)
