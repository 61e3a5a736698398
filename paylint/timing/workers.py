"""The command lines that start Celery workers, wherever the project keeps them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from paylint.chain.configs import Configs
from paylint.chain.hops import Word
from paylint.chain.stages import stage_of, takes_real_payments
from paylint.findings import Place
from paylint.sources.tree import SourceTree

_FILES = (
    "procfile*",
    "*dockerfile*",
    "*.yml",
    "*.yaml",
    "*.sh",
    "*.service",
    "*.conf",
    "*.ini",
    "fly*.toml",
    "entrypoint",
    "start*",
)
_SHORT = {"-A": "app", "-Q": "queues", "-X": "exclude-queues", "-P": "pool"}
_PROGRAM = re.compile(r"""(?:^|[\s"'/=\[])celery(?=["']?,?\]?\s*$|["']?,?\s+["']?(?:-|worker|multi|\\))""")
_COMMENT = re.compile(r"(^|\s)[#;].*")
_FALLBACK = re.compile(r"\$\{\w+:?-([^{}]*)\}")
# An item of a YAML or JSON list, an option on a line of its own, or the key between Kubernetes' command and arguments.
_CONTINUATION = re.compile(r"""\s*(?:- (?!\s*[\w.-]+:(?:\s|$))|--?[A-Za-z]|["'][^:]*$|args:|worker(?!\S*[:=]))""")
_MAX_LINES = 60


class Worker(NamedTuple):
    # By long name, without the dashes.
    options: Mapping[str, Word]

    def text(self, option: str) -> str:
        return self.options[option].text if option in self.options else ""

    def serves(self, queue: str, default_queue: str) -> bool:
        if queue in self.text("exclude-queues").split(","):
            return False
        return queue in (self.text("queues") or default_queue).split(",")


def celery_workers(sources: SourceTree) -> list[Worker]:
    """Those of production: a file for development or tests says nothing of real payments."""
    configs = Configs(sources)
    paths = [path for path in configs.find(*_FILES, containing=(b"celery",)) if takes_real_payments(stage_of(path))]
    commands = (words for path in paths for words in _commands(path, configs.text(path)))
    return [
        Worker(dict(_options(words))) for words in commands if any(word.text in ("worker", "multi") for word in words)
    ]


def _commands(path: str, text: str) -> Iterator[list[Word]]:
    lines = [_COMMENT.sub("", line).rstrip() for line in text.split("\n")]
    for first, line in enumerate(lines):
        if program := _PROGRAM.search(line):
            words = _words(line[program.end() :], Place(path, first + 1))
            for index in range(first + 1, min(first + _MAX_LINES, len(lines))):
                is_continued = lines[index - 1].endswith(("\\", ",")) or _CONTINUATION.match(lines[index])
                if not is_continued or _PROGRAM.search(lines[index]):
                    break
                words += _words(lines[index], Place(path, index + 1))
            yield words


def _words(line: str, place: Place) -> list[Word]:
    texts = re.split(r"""(?:,(?!\w)|[\s"'\[\]\\])+""", _FALLBACK.sub(r"\1", line))
    return [Word(text, place) for text in texts if text not in ("", "-", "args:")]


def _options(words: list[Word]) -> Iterator[tuple[str, Word]]:
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word.text.startswith("--"):
            name, _, value = word.text[2:].partition("=")
        elif word.text[:2] in _SHORT:
            name, value = _SHORT[word.text[:2]], word.text[2:].removeprefix("=")
        else:
            continue
        yield name, Word(value or (following.text if following else ""), word.place)
