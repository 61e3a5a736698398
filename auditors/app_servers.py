"""What all app servers share, and those with little to configure: uvicorn, Daphne, Hypercorn and Waitress."""

import posixpath
from collections.abc import Sequence

from paylint.chain.addresses import parse_address, parse_port
from paylint.chain.hops import Address, App, Hop, Node, Passage, Timeout, Word
from paylint.chain.stages import DEVELOPMENT, stage_of, takes_real_payments
from paylint.findings import Place

from .holes import whole_number, why_unknown
from .options import POSITIONAL, UNSEEN, module_of, read_options
from .sites import Site, apps_of, launches

_KINDS = {"uvicorn": "uvicorn", "daphne": "Daphne", "hypercorn": "Hypercorn", "waitress-serve": "Waitress"}
_SHORT = {"b": "bind", "p": "port", "t": "http-timeout", "u": "unix-socket"}
_SWITCHES = frozenset(
    "reload proxy-headers no-proxy-headers access-log no-access-log use-colors no-use-colors server-header "  # noqa: SIM905
    "no-server-header date-header no-date-header factory call debug no-server-name version help".split()
)
SIMPLE_SERVERS = frozenset(_KINDS)


def server_node(hop: Hop, place: Place, app: App, listens: Sequence[Address], site: Site, *, reloads: bool) -> Node:
    """A server that reloads on every edit is for development, whatever its file is called."""
    node = Node(
        hop.kind,
        place,
        lambda request: [Passage((hop,), request, (app,))],
        (app,),
        listens=tuple(listens),
        stage=DEVELOPMENT if reloads else stage_of(site.origin) if site.origin != place.path else "",
    )
    if not reloads and takes_real_payments(stage_of(site.origin)):
        started = site.configs.shared(launches)
        started.servers.add(hop.kind)
        started.apps |= apps_of(site.configs, [node])
    return node


def simple_server_nodes(command: Sequence[Word], site: Site) -> list[Node]:
    program, place = posixpath.basename(command[0].text), command[0].place
    switches = _SWITCHES - {"access-log"} if program == "daphne" else _SWITCHES
    options = dict(read_options(command[1:], _SHORT, switches))
    if "version" in options or "help" in options:
        return []
    values = {name: word.text for name, word in options.items()}
    module = module_of(values.get(POSITIONAL, ""))
    timeout = _daphne_timeout(options, place) if program == "daphne" else Timeout.none(place)
    app = App(module, site.entering(values.get("app-dir", "")).code_folder)
    hop = Hop(_KINDS[program], module or "app", timeout)
    return [server_node(hop, place, app, [_address(program, values)], site, reloads="reload" in options)]


def development_server_node(command: Sequence[Word], site: Site) -> Node:
    """`manage.py runserver` and its like. It shows that whatever stands before it is for development too."""
    place = command[0].place
    hop = Hop("development server", "runserver", Timeout.none(place))
    ports = (parse_address(word.text).port for word in command[1:])
    address = Address(port=next(filter(None, ports), 8000))
    return server_node(hop, place, App("", site.code_folder), [address], site, reloads=True)


def _address(program: str, values: dict[str, str]) -> Address:
    if socket := values.get("uds") or values.get("unix-socket"):
        return Address(socket=socket)
    if "port" in values:
        return Address(port=parse_port(values["port"]))
    if program != "daphne" and (bind := values.get("bind") or values.get("listen")):
        return parse_address(bind)._replace(host="")
    return Address(port=8080 if program == "waitress-serve" else 8000)


def _daphne_timeout(options: dict[str, Word], place: Place) -> Timeout:
    setting = "--http-timeout"
    word = options.get("http-timeout") or (options.get(UNSEEN) if POSITIONAL in options else None)
    if word is None:
        return Timeout.none(place, setting)
    seconds = whole_number(word.text)
    if seconds is None:
        return Timeout.unknown(word.place, setting, note=why_unknown(word.text))
    return Timeout.set(seconds, word.place, setting, f"{setting} <s>") if seconds else Timeout.none(word.place, setting)
