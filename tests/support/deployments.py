"""Asks a set of config files about one POST, and sums up the answer in a line a chain."""

import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from paylint.chain.configs import Configs
from paylint.chain.hops import Request
from paylint.chain.linker import Linker
from paylint.chain.loader import audit
from paylint.sources.tree import SourceTree


@dataclass
class Answer:
    chains: list
    skipped: dict

    @property
    def lines(self):
        """Such as "ALB 60 default > Lambda 20 resends". A bare number is a set limit."""
        assert not self.skipped
        return sorted(" > ".join(map(_summary, chain.hops)) for chain in self.chains)

    @property
    def line(self):
        return " | ".join(self.lines)

    @property
    def chain(self):
        [only] = self.chains
        return only

    @property
    def source(self):
        """The file and line of the limit that ends first."""
        return "{}:{}".format(*self.chain.shortest.timeout.place)


def ask(files, path="/api/pay", host=None):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        sources = SourceTree(Path(folder), (), tuple(sorted(files)))
        configs = Configs(sources)
        return Answer(Linker(configs, audit(configs), [], "").chains(Request(path, host)), sources.skipped)


def _summary(hop):
    seconds = "" if hop.timeout.seconds is None else f"{hop.timeout.seconds:g}"
    limit = "" if hop.timeout.limit == "set" else hop.timeout.limit
    return " ".join(filter(None, (hop.kind, seconds, limit, "resends" if hop.resend else "")))
