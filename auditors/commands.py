"""Finds the app servers that a command starts, through wrappers, shells, scripts and supervisord."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from paylint.chain.configs import is_under
from paylint.chain.hops import HOLE, App, ConfigError, Node, Word

from .app_servers import SIMPLE_SERVERS, development_server_node, simple_server_nodes
from .gunicorn import gunicorn_nodes
from .ini import read_sections
from .options import module_of
from .shell import Shell
from .shell_words import plain_words
from .sites import Site
from .uwsgi import uwsgi_nodes

MAX_DEPTH = 6
MAX_SCRIPTS = 200

_SERVERS: dict[str, Callable[[Sequence[Word], Site], list[Node]]] = {
    "gunicorn": gunicorn_nodes,
    "gunicorn3": gunicorn_nodes,
    "uwsgi": uwsgi_nodes,
    **dict.fromkeys(SIMPLE_SERVERS, simple_server_nodes),
}
# A file that holds none of these starts no app server by itself.
SERVER_MARKERS = tuple(name.encode() for name in _SERVERS)

_WORKERS = ("celery", "flower", "rq", "dramatiq", "arq", "taskiq")
_SHELLS = ("sh", "bash", "ash", "dash", "zsh", "su")
# These take a server's name as an argument without starting it. Any other program may be a wrapper.
_NOT_WRAPPERS = re.compile(
    r"echo|printf|log\w*|info|warn|error|die|pip[\d.x]*|apt(-get)?|apk|yum|dnf|brew|p?kill(all)?|pgrep|pidof|[ef]?grep|ps"
    r"|which|type|hash|command|cp|mv|ln|rm|mkdir|touch|cat|ls|tail|sed|awk|ch(mod|own|grp)|user(add|mod)|add(user|group)"
    r"|groupadd|systemctl|journalctl|service|supervisorctl|docker(-compose)?|podman|kubectl|ssh|git|make|:"
)
_PACKAGE_VERBS = ("install", "add", "remove", "uninstall", "show")
_DEVELOPMENT_SERVER = re.compile(r"(manage\.py|django-admin) runserver|flask .*--(debug|reload)|fastapi dev")


@dataclass
class Started:
    servers: list[Node] = field(default_factory=list)
    # The last program that is no app server and yet says what the container is for: a script, or a task worker.
    other: App | None = None


def started_by(command: Sequence[Word], site: Site) -> Started:
    """What a command may start. A fault in a file on the way is reported."""
    starter = _Starter()
    with site.configs.reading(site.origin):
        starter.run(command, site)
    return Started(starter.nodes, starter.other)


def started_by_line(line: Word, site: Site) -> list[Node]:
    """The app servers of a line that is given to a shell."""
    return started_by(through_shell(line), site).servers


def started_by_supervisord(path: str, site: Site) -> list[Node]:
    starter = _Starter()
    with site.configs.reading(path):
        starter.supervise(path, site)
    return starter.nodes


def through_shell(line: Word) -> list[Word]:
    return [Word("sh", line.place), Word("-c", line.place), line]


class _Starter:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.other: App | None = None
        self._depth = self._scripts = 0

    def run(self, command: Sequence[Word], site: Site) -> None:
        if self._depth >= MAX_DEPTH:
            return
        self._depth += 1
        count = len(self.nodes)
        is_program = True
        for index, word in enumerate(command):
            name = posixpath.basename(word.text)
            if name in _PACKAGE_VERBS or (is_program and _NOT_WRAPPERS.fullmatch(name)):
                break
            if assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", word.text, re.S):
                site = replace(site, environment={**site.environment, assignment[1]: Word(assignment[2], word.place)})
                continue
            is_user = index > 0 and command[index - 1].text in ("-u", "--user", "gosu", "su-exec")
            if not is_user and (self._start(name, command[index:], site) or len(self.nodes) > count):
                break
            is_program = name in ("exec", "sudo", "env", "nohup", "-m")
        self._depth -= 1

    def _start(self, name: str, command: Sequence[Word], site: Site) -> bool:
        """Whether the command is fully dealt with. If not, it may be a wrapper round the rest of its words."""
        if name in _SERVERS:
            self.nodes += _SERVERS[name](command, site)
        elif name == "supervisord":
            for path in _supervisord_files(command, site):
                self.supervise(path, site)
        elif name in _WORKERS:
            self.other = App(foreign=True)
        elif name in _SHELLS:
            return self._shell(command, site)
        elif _DEVELOPMENT_SERVER.match(" ".join([name, *(word.text for word in command[1:8])])):
            self.nodes.append(development_server_node(command, site))
        elif name.endswith(".py"):
            self.other = App(module_of(name if command[0].text.startswith("/") else command[0].text), site.code_folder)
            return False
        else:
            return self._script(command, site)
        return True

    def _shell(self, command: Sequence[Word], site: Site) -> bool:
        flags = (index for index, word in enumerate(command[:-1]) if re.fullmatch("-[a-z]*c[a-z]*", word.text))
        index = next(flags, None)
        if index is None:
            return False
        line, *arguments = (word for word in command[index + 1 :] if word.text != "--" or word is command[-1])
        self._new_shell(site, arguments[1:]).follow(line.text, line.place)
        return True

    def _script(self, command: Sequence[Word], site: Site) -> bool:
        text = command[0].text
        name = posixpath.basename(text)
        if text.startswith("-"):
            return False
        # A bare name is looked for on the PATH, where only a file that the layout puts there can be ours.
        is_bare = "/" not in text and not name.endswith(".sh")
        placed = (site.placed_at(f"{folder}/{name}") for folder in ("/usr/local/bin", "/usr/bin", "/bin", "."))
        path = next(filter(None, placed), None) if is_bare else site.locate(text)
        if path and site.configs.exists(path) and is_script(path, site.configs.text(path)):
            count = len(self.nodes)
            self._new_shell(site, command[1:]).follow_file(path)
            return len(self.nodes) > count
        return False

    def _new_shell(self, site: Site, arguments: Sequence[Word]) -> Shell:
        self._scripts += 1
        if self._scripts > MAX_SCRIPTS:
            raise ConfigError(f"it starts more than the limit of {MAX_SCRIPTS} scripts")
        return Shell(site, arguments, self.run)

    def supervise(self, path: str, site: Site) -> None:
        site.configs.claimed.add(path)

        def expanded(word: Word) -> Word:
            text = re.sub(r"%\((?:ENV_)?(\w+)\)\d*[sd]", lambda name: site.variable(name[1]) or HOLE, word.text)
            return Word(text, word.place)

        for section in read_sections(path, site.configs.text(path), "indent"):
            command, directory, pairs = map(section.last, ("command", "directory", "environment"))
            if command and re.match("(fcgi-)?program:", section.name):
                found = re.findall(r"""\b(\w+)=("[^"]*"|'[^']*'|[^,\s]*)""", expanded(pairs).text) if pairs else []
                own = {name: Word(value.strip("\"'"), (pairs or command).place) for name, value in found}
                inner = replace(site, environment={**site.environment, **own})
                self.run(plain_words(*expanded(command)), inner.entering(directory.text if directory else ""))


def is_script(path: str, text: str) -> bool:
    return bool(re.match(r"#!.*\b(ba|a|da|z|k)?sh\b", text[:100])) or bool(re.search(r"\.(ba)?sh(\.j2)?$", path))


def _supervisord_files(command: Sequence[Word], site: Site) -> list[str]:
    """The file that is named, and those put where its stock config includes them from."""
    configs = site.configs
    named = [
        site.locate(word.text.rpartition("=")[2]) for word in command[1:] if re.search(r"\.(conf|ini)$", word.text)
    ]
    placed = [
        path
        for destination, source in site.layout
        if is_under(destination, "/etc") and "supervisor" in destination
        for path in (configs.files_in(source) if configs.is_folder(source) else [source])
    ]
    found = (*named, *placed, site.placed_at("supervisord.conf"))
    return list(dict.fromkeys(path for path in found if path and configs.exists(path)))
