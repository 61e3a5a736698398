"""uWSGI: its ini and YAML files, command line and `UWSGI_*` variables."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE, Address, App, ConfigError, Hop, Node, Passage, Timeout, Word
from paylint.findings import Place

from .app_servers import server_node
from .holes import why_unknown
from .ini import read_sections
from .options import POSITIONAL, UNSEEN, module_of, read_options
from .sites import Site, apps_of, launches
from .yaml_nodes import load_documents

ORDER = 3
ROUTER_DEFAULT_SECONDS = 60
MAX_INCLUDES = 100

_SHORT = {"s": "socket", "t": "harakiri", "w": "module", "x": "xml", "y": "yaml", "M": "master", "T": "enable-threads"}
_SWITCHES = ("master", "enable-threads", "vacuum", "die-on-term", "lazy-apps", "need-app", "single-interpreter")
_FILE_OPTIONS = ("ini", "include", "inherit", "yaml", "yml", "xml", "json", "ini-paste", "ini-paste-logged")
_SOCKETS = ("socket", "uwsgi-socket", "http-socket", "http11-socket", "https-socket", "fastcgi-socket")
_APPLICATIONS = ("module", "wsgi", "wsgi-file", "file", "mount")
_CONDITION = re.compile(r"if-[a-z-]+|for(-[a-z]+)?")

Options = list[tuple[str, Word]]


def audit(configs: Configs) -> Iterator[Node]:
    """An ini file that nothing here starts, as under an emperor, unless its app is seen to be started another way."""
    started = set(configs.shared(launches).apps)
    found: dict[str, list[Node]] = {}
    for path in configs.find("*.ini", "uwsgi*.conf", "uwsgi*.cfg", containing=(b"[uwsgi]",)):
        if path not in configs.claimed:
            with configs.reading(path):
                reader = _Reader(Site(configs, path))
                reader.read_file(path, "uwsgi")
                if "emperor" not in dict(reader.options):
                    nodes = _nodes(reader.options, Place(path, 1), reader.site)
                    found[path] = [] if apps_of(configs, nodes) & started else nodes
    yield from (node for path, nodes in found.items() if path not in configs.claimed for node in nodes)


def uwsgi_nodes(command: Sequence[Word], site: Site) -> list[Node]:
    reader = _Reader(site)
    for name, word in site.environment.items():
        if name.startswith("UWSGI_"):
            reader.take(name.removeprefix("UWSGI_").lower().replace("_", "-"), word)
    for name, word in read_options(command[1:], _SHORT, _SWITCHES):
        is_file = name in (POSITIONAL, *_SWITCHES) and re.search(r"\.(ini|ya?ml|xml|json)(:|$)", word.text)
        reader.take("include" if is_file else name, word)
    names = {name for name, _ in reader.options}
    if not names or names & {"emperor", "version", "stop", "reload"}:
        return []
    return _nodes(reader.options, command[0].place, site)


class _Reader:
    """Collects options in the order that uWSGI reads them, each included file in its place."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.options: Options = []
        self._latest: dict[str, str] = {}
        self._open: list[tuple[str, str]] = []
        self._included = 0

    def take(self, name: str, word: Word) -> None:
        if name not in _FILE_OPTIONS:
            self.options.append((name, word))
            self._latest[name] = word.text
            return
        file, _, section = word.text.partition(":")
        path = self.site.locate(file.replace("%d", "")) if file else word.place.path
        if path is None or path.endswith(".xml"):
            self.options.append((UNSEEN, word))
            return
        self._included += 1
        if (path, section or "uwsgi") in self._open:
            raise ConfigError(f"`{word.text}` includes itself", word.place.line, word.place.path)
        if self._included > MAX_INCLUDES:
            raise ConfigError(f"more than the limit of {MAX_INCLUDES} includes", word.place.line, word.place.path)
        if file:
            self.site.configs.claimed.add(path)
        self.read_file(path, section or "uwsgi")

    def read_file(self, path: str, section: str) -> None:
        self._open.append((path, section))
        applies: bool | None = True
        for name, word in self._entries(path, section):
            if _CONDITION.fullmatch(name):
                applies = self._holds(name, word.text)
            elif name in ("endif", "endfor", "end-if", "end-for"):
                applies = True
            elif applies is not False:
                self.take(name, Word(self._expanded(word.text) if applies else HOLE, word.place))
        self._open.pop()

    def _entries(self, path: str, section: str) -> Options:
        configs = self.site.configs
        if re.search(r"\.(ya?ml|json)$", path):
            found = (entry for document in load_documents(configs, path) for entry in document[section].items())
            return [(name, Word(each.pattern, each.place)) for name, value in found for each in value]
        sections = read_sections(path, configs.text(path))
        return [entry for each in sections if each.name == section for entry in each.entries]

    def _holds(self, condition: str, operand: str) -> bool | None:
        if condition not in ("if-env", "if-not-env") or "=" in operand:
            return None
        value = self.site.variable(operand)
        self._latest["_"] = value or ""
        return None if value == HOLE else (value is not None) == (condition == "if-env")

    def _expanded(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            known = self.site.variable(found[2]) if found[1] == "$" else self._latest.get(found[2])
            return HOLE if known is None or len(known) > 1000 else known

        return re.sub(r"([$%])\(([\w-]+)\)", value, text)


def _nodes(options: Options, place: Place, site: Site) -> list[Node]:
    last = dict(options)
    module = _module(last)
    app = App(module, site.entering(last["chdir"].text if "chdir" in last else "").code_folder)
    worker_hop = Hop("uWSGI", module or "app", _timer("harakiri", options, Timeout.none(place, "harakiri")), kills=True)
    sockets = [_address(word.text) for name, word in options if name in _SOCKETS]
    reloads = any(name in last and last[name].text != HOLE for name in ("py-autoreload", "py-auto-reload"))
    worker = server_node(worker_hop, place, app, sockets, site, reloads=reloads)
    routers = [word for name, word in options if name in ("http", "https")]
    if not routers:
        return [worker]
    declared = routers[0].place
    default = Timeout.default(ROUTER_DEFAULT_SECONDS, declared, "http-timeout", _fix("http-timeout", declared))
    hop = Hop("uWSGI router", f"http {routers[0].text}", _timer("http-timeout", options, default))
    router = Node(
        hop.kind,
        place,
        lambda request: [Passage((hop,), request, (worker,))],
        (worker,),
        listens=tuple(_address(word.text.partition(",")[0]) for word in routers),
        stage=worker.stage,
    )
    return [router, worker]


def _module(last: dict[str, Word]) -> str:
    name = next((name for name in _APPLICATIONS if name in last), None)
    application = last[name].text.rpartition("=")[2] if name else ""
    if application.startswith(("/", HOLE)) and application.endswith(".py"):
        # Of a deployed path, only the end can be found in the project.
        application = (
            posixpath.basename(application) if "wsgi" not in application else "/".join(application.split("/")[-2:])
        )
    return module_of(application)


def _address(text: str) -> Address:
    address = parse_address(text)
    return address if address.socket else Address(port=address.port)


def _timer(setting: str, options: Options, absent: Timeout) -> Timeout:
    """The last value wins, so a file that cannot be seen hides every value before it."""
    word = next((word for name, word in reversed(options) if name in (setting, UNSEEN)), None)
    if word is None:
        return absent
    digits = re.match(r"[0-9]{1,9}", word.text)
    if not digits or HOLE in word.text or (setting, word) not in options:
        note = why_unknown(word.text) if (setting, word) in options else "it takes settings that are not in view"
        return Timeout.unknown(word.place, setting, note=note)
    if int(digits[0]) == 0:
        if setting == "harakiri":
            return Timeout.none(word.place, setting)
        return Timeout.unknown(word.place, setting, note="what 0 does here is not established")
    suffix = word.text[digits.end() :].partition("#")[0].partition(";")[0].strip()
    note = f"uWSGI drops the `{suffix}` and counts seconds" if suffix else ""
    return Timeout.set(int(digits[0]), word.place, setting, _fix(setting, word.place), note=note)


def _fix(setting: str, place: Place) -> str:
    return f"{setting} = <s>" if ".ini" in place.path else f"--{setting} <s>"
