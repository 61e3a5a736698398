"""gunicorn: its command line, `GUNICORN_CMD_ARGS` and its config file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs, join
from paylint.chain.hops import HOLE, Address, App, Hop, Node, Timeout, Word
from paylint.findings import Place

from .app_servers import server_node
from .holes import whole_number, why_unknown
from .options import POSITIONAL, UNSEEN, module_of, read_options
from .python_settings import STAR, read_settings
from .shell_words import plain_words
from .sites import Site, launches

ORDER = 3
DEFAULT_SECONDS = 30
DEFAULT_FILE = "gunicorn.conf.py"

_SHORT = {"b": "bind", "c": "config", "k": "worker-class", "t": "timeout", "D": "daemon", "R": "preload"}
_SWITCHES = re.split(
    r"\s+",
    "preload reload daemon capture-output reuse-port no-sendfile log-syslog spew check-config print-config initgroups "
    "enable-stdio-inheritance disable-redirect-access-to-syslog proxy-protocol strip-header-spaces "
    "suppress-ragged-eofs do-handshake-on-connect no-control-socket version help",
)
_EVENT_LOOP_WORKER = re.compile("uvicorn|asgi|aiohttp|tornado", re.I)
_CONCURRENT_WORKER = re.compile("gthread|threadworker|gevent|eventlet|meinheld", re.I)
_SYNC_WORKERS = ("sync", "gunicorn.workers.sync.SyncWorker", "egg:gunicorn#sync")

Settings = dict[str, list[Word]]


def audit(configs: Configs) -> Iterator[Node]:
    """A config file counts by itself only where no file starts gunicorn."""
    if "gunicorn" in configs.shared(launches).servers:
        return
    for path in configs.sources.python_files:
        if "gunicorn" in path and re.fullmatch(r"gunicorn[._-]?(conf(ig)?)?\.py", posixpath.basename(path)):
            with configs.reading(path):
                site = Site(configs, path)
                settings = {} if path in configs.claimed else read_settings(path, site)
                if settings.keys() & {"bind", "timeout", "workers", "worker_class", "threads"}:
                    yield _node(settings, Place(path, 1), site)


def gunicorn_nodes(command: Sequence[Word], site: Site) -> list[Node]:
    extra = site.environment.get("GUNICORN_CMD_ARGS")
    given = _flags(plain_words(*extra) if extra else []) | _flags(command[1:])
    if given.keys() & {"version", "help", "check_config", "print_config"}:
        return []
    if POSITIONAL not in given and len(given.get(UNSEEN, ())) == 1:
        given[POSITIONAL] = given.pop(UNSEEN)
    return [_node(_file_settings(given, site) | given, command[0].place, site)]


def _flags(words: Sequence[Word]) -> Settings:
    flags = defaultdict(list)
    for name, word in read_options(words, _SHORT, _SWITCHES):
        flags[name.replace("-", "_")].append(word)
    return dict(flags)


def _file_settings(given: Settings, site: Site) -> Settings:
    named = given["config"][-1] if "config" in given else None
    path = _default_file(given, site) if named is None else _named_file(named.text, site)
    if path is None:
        return {UNSEEN: [named]} if named and named.text != "/dev/null" else {}
    site.configs.claimed.add(path)
    settings = {STAR: [Word(HOLE, Place(path, 1))]}
    if "{{" not in site.configs.text(path) or path.endswith(".py"):
        with site.configs.reading(path):
            settings = read_settings(path, site)
    return {UNSEEN if name == STAR else name: words for name, words in settings.items() if words}


def _named_file(name: str, site: Site) -> str | None:
    if name.startswith("python:"):
        return site.locate(name.removeprefix("python:").replace(".", "/") + ".py")
    return site.locate(name.removeprefix("file:"))


def _default_file(given: Settings, site: Site) -> str | None:
    if site.layout:
        return site.placed_at(DEFAULT_FILE)
    # The working folder is not mapped to the project, so take the one that the app is imported from.
    module = module_of(given[POSITIONAL][0].text).replace(".", "/") if POSITIONAL in given else ""
    entry = site.configs.ending_with(f"{module}.py", site.origin) or ""
    if "chdir" in given or not entry.endswith(f"{module}.py"):
        folders = [posixpath.basename(site.workdir), posixpath.dirname(site.origin), ""]
    else:
        folders = [entry.removesuffix(f"{module}.py")]
    return next((path for folder in folders if site.configs.exists(path := join(folder, DEFAULT_FILE))), None)


def _node(settings: Settings, place: Place, site: Site) -> Node:
    def last(name: str) -> str:
        return settings[name][-1].text if settings.get(name) else ""

    application = settings[POSITIONAL][0].text if POSITIONAL in settings else last("wsgi_app")
    module = module_of(application)
    app = App(module, site.entering(last("chdir")).code_folder)
    default_port = site.variable("PORT") or "8000"
    listens = [_address(word.text) for word in settings.get("bind", ())] or [_address(f":{default_port}")]
    reloads = "reload" in settings and last("reload") in ("", "True")
    return server_node(_hop(settings, module or "app", place), place, app, listens, site, reloads=reloads)


def _address(bind: str) -> Address:
    address = parse_address(bind)
    return address if address.socket else Address(port=address.port or (None if HOLE in bind else 8000))


def _hop(settings: Settings, name: str, place: Place) -> Hop:
    timer = _timer(settings, place)
    worker = settings["worker_class"][-1] if settings.get("worker_class") else Word("sync", place)
    threads = settings["threads"][-1] if settings.get("threads") else Word("1", place)

    def heartbeat(cause: Word, why: str) -> Timeout:
        return Timeout.none(cause.place, timer.setting, note=f"{why}, so the timeout is only a heartbeat")

    if _EVENT_LOOP_WORKER.search(worker.text):
        return Hop("gunicorn", name, heartbeat(worker, "the worker runs an event loop"), when_blocked=timer)
    if _CONCURRENT_WORKER.search(worker.text):
        return Hop("gunicorn", name, heartbeat(worker, f"the worker is {worker.text}"))
    count = whole_number(threads.text)
    if count is not None and count > 1:
        return Hop("gunicorn", name, heartbeat(threads, f"{count} threads make the worker gthread"))
    doubt = worker if worker.text not in _SYNC_WORKERS else threads if count is None else None
    if UNSEEN in settings and "worker_class" not in settings:
        doubt = settings[UNSEEN][0]
    if doubt and timer.seconds is not None:
        note = "the timeout limits only a sync worker with one thread, and the files do not show which is used"
        timer = Timeout.unknown(doubt.place, timer.setting, note=note)
    return Hop("gunicorn", name, timer, kills=True)


def _timer(settings: Settings, place: Place) -> Timeout:
    if not settings.get("timeout"):
        if UNSEEN in settings:
            return Timeout.unknown(settings[UNSEEN][0].place, "timeout", note="it takes settings that are not in view")
        fix = "timeout = <s>" if place.path.endswith(".py") else "--timeout <s>"
        return Timeout.default(DEFAULT_SECONDS, place, "timeout", fix)
    word = settings["timeout"][-1]
    seconds = whole_number(word.text)
    if seconds is None:
        return Timeout.unknown(word.place, "timeout", note=why_unknown(word.text))
    if seconds == 0:
        return Timeout.none(word.place, "timeout")
    return Timeout.set(
        seconds, word.place, "timeout", "timeout = <s>" if word.place.path.endswith(".py") else "--timeout <s>"
    )
