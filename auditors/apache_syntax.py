"""Parses Apache httpd's syntax and loads a file with its includes, `Define`s and conditional sections."""

import posixpath
import re

from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE

from .directives import Directive, TreeBuilder, check_depth, parse_template
from .includes import TreeLoader

_WORD = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(\S+)""")
_CONDITIONS = ("ifmodule", "ifdefine", "ifversion", "iffile")


def parse_apache(path: str, text: str) -> Directive:
    """Names are put in lower case."""
    tree = TreeBuilder(path)
    lines = enumerate(text.split("\n"), 1)
    for number, first in lines:
        parts = [first.strip()]
        while parts[-1].endswith("\\"):
            parts[-1:] = [parts[-1][:-1], next(lines, (0, ""))[1].strip()]
        line = " ".join(parts).strip()
        if line.startswith("</"):
            tree.close(number)
        elif line and not line.startswith("#"):
            opens = line.startswith("<")
            words = ["".join(groups) for groups in _WORD.findall(line[1:].rsplit(">", 1)[0] if opens else line)]
            tree.add([*(word.lower() for word in words[:1]), *words[1:]], number, opens=opens)
    return tree.finish()


class Loader(TreeLoader):
    def __init__(self, configs: Configs, main: str) -> None:
        super().__init__(configs, main)
        self._defined: dict[str, str] = {}

    def _parse(self, path: str) -> Directive:
        return parse_template(parse_apache, path, self._configs.text(path))

    def _expanded(self, block: Directive, depth: int) -> list[Directive]:
        check_depth(depth, block.place)
        children = []
        for written in block.children:
            self._includes.count(written.place)
            child = Directive(written.name, [self._filled(each) for each in written.arguments], written.place)
            if child.name == "define":
                self._defined[child.argument()] = child.argument(1)
            elif child.name in _CONDITIONS:
                children += self._expanded(written, depth + 1) if self._applies(child) else []
            elif child.name in ("include", "includeoptional"):
                pattern = child.argument() + ("*" if child.argument().endswith("/") else "")
                for path in self._includes.files(pattern, posixpath.dirname(self._main)):
                    with self._includes.entering(path, child.place):
                        children += self._expanded(self._tree(path), depth)
            else:
                child.children = self._expanded(written, depth + 1) if written.children else []
                children.append(child)
        return children

    def _applies(self, condition: Directive) -> bool:
        """A module that a file asks about is taken to be loaded."""
        name = condition.argument()
        return (condition.name != "ifdefine" or name.lstrip("!") in self._defined) != name.startswith("!")

    def _filled(self, argument: str) -> str:
        def value(found: re.Match[str]) -> str:
            known = self._defined.get(found[1]) or self._includes.variable(found[1])
            return known if known and len(known) < 1000 else HOLE

        return re.sub(r"\$\{(\w+)\}", value, argument)
