"""systemd units that start an app server."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from paylint.chain.addresses import parse_address
from paylint.chain.configs import Configs
from paylint.chain.hops import Address, Node, Word

from .commands import started_by
from .ini import Section, read_sections
from .shell_words import Variables, plain_words, read_env_file
from .sites import Site, unseen_variables


def audit(configs: Configs) -> Iterator[Node]:
    for path in configs.find("*.service", containing=(b"ExecStart",)):
        drop_ins = [each for each in configs.files_in(f"{path}.d") if each.endswith(".conf")]
        sections = [section for each in (path, *drop_ins) for section in _sections(configs, each, "Service")]
        entries = [entry for section in sections for entry in section.entries]
        command = dict(entries).get("ExecStart")
        if command is None:
            continue
        site = _site(configs, path, entries)
        variables = Variables(dict(site.environment))
        words = []
        for word in plain_words(command.text.lstrip("@-:+!"), command.place):
            # `$NAME` standing alone is split into words, and `${NAME}` is not.
            is_split = re.fullmatch(r"\$\w+", word.text)
            words += variables.expand(*word) if is_split else [_with_known(word, variables)]
        sockets = _activating_sockets(configs, path)
        servers = started_by(words, site).servers
        yield from (
            replace(node, listens=(*node.listens, *sockets)) if node is servers[0] else node for node in servers
        )


def _with_known(word: Word, variables: Variables) -> Word:
    """A word with blanks is a script for `sh -c`, whose own expansions are left to the shell."""
    return Word(word.text.replace("$$", "$"), word.place) if " " in word.text else variables.interpolate(*word)


def _sections(configs: Configs, path: str, name: str) -> list[Section]:
    return [section for section in read_sections(path, configs.text(path), "backslash") if section.name == name]


def _site(configs: Configs, path: str, entries: list[tuple[str, Word]]) -> Site:
    workdir = dict(entries).get("WorkingDirectory")
    site = Site(configs, path).entering(workdir.text if workdir else "")
    environment = {}
    for pair in (pair for key, word in entries if key == "Environment" for pair in plain_words(*word)):
        name, _, value = pair.text.partition("=")
        environment[name] = Word(value, pair.place)
    for word in (word for key, word in entries if key == "EnvironmentFile"):
        if file := site.locate(word.text.lstrip("-")):
            environment |= read_env_file(file, configs.text(file))
        else:
            environment = configs.shared(unseen_variables) | environment
    return replace(site, environment=environment)


def _activating_sockets(configs: Configs, path: str) -> list[Address]:
    unit = configs.beside(path, posixpath.basename(path).replace(".service", ".socket"))
    sections = _sections(configs, unit, "Socket") if unit else []
    return [parse_address(word.text) for each in sections for key, word in each.entries if key == "ListenStream"]
