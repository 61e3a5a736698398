"""Parses a Caddyfile and loads it with its variables, snippets and imports."""

import posixpath
import re
from collections.abc import Sequence

from paylint.chain.configs import Configs
from paylint.chain.hops import HOLE

from .directives import Directive, TreeBuilder, check_depth, parse_template
from .includes import TreeLoader

_TOKEN = re.compile(
    r"""[^\S\n]+|\\\n|\#[^\n]*|(?P<end>\n)|"(?P<quoted>(?:\\.|[^"\\])*)"|`(?P<raw>[^`]*)`|<<(?P<heredoc>\w+)\n|(?P<word>\S+)""",
    re.S,
)
_VARIABLE = re.compile(r"\{\$(\w+)(?::([^{}\n]*))?\}")
_ARGUMENT = re.compile(r"\{args(?:\.([0-9]{1,3})|\[([0-9]{1,3})\])\}")


def parse_caddyfile(path: str, text: str) -> Directive:
    tree = TreeBuilder(path)
    words: list[str] = []
    position, line, first_line = 0, 1, 1
    text += "\n"
    while token := _TOKEN.match(text, position):
        end = token.end()
        first_line = first_line if words else line
        if token["word"] == "{":
            tree.add(words, first_line, opens=True)
            words = []
        elif token["word"] == "}" or (token["end"] and words and not words[-1].endswith(",")):
            if words:
                tree.add(words, first_line)
            if token["word"]:
                tree.close(line)
            words = []
        elif token["heredoc"]:
            closing = re.compile(rf"^[ \t]*{token['heredoc']}\b", re.M).search(text, end)
            end = closing.end() if closing else len(text)
            words.append(HOLE)
        elif token.lastgroup and not token["end"]:
            words.append(token[token.lastgroup])
        line += text.count("\n", position, end)
        position = end
    return tree.finish()


class Loader(TreeLoader):
    def __init__(self, configs: Configs, main: str) -> None:
        super().__init__(configs, main)
        self._snippets: dict[str, Directive] = {}

    def _parse(self, path: str) -> Directive:
        return parse_template(parse_caddyfile, path, _VARIABLE.sub(self._value, self._configs.text(path)))

    def _value(self, variable: re.Match[str]) -> str:
        value = next(each for each in (self._includes.variable(variable[1]), variable[2], HOLE) if each is not None)
        return value.replace("\n", " ")

    def _expanded(self, block: Directive, depth: int, arguments: Sequence[str] = ()) -> list[Directive]:
        check_depth(depth, block.place)
        children = []
        for child in block.children:
            self._includes.count(child.place)
            name, *rest = _with_arguments([child.name, *child.arguments], arguments) or [HOLE]
            if name.startswith("("):
                self._snippets[name.strip("()")] = child
            elif name != "import" or not rest:
                children.append(Directive(name, rest, child.place, self._expanded(child, depth + 1, arguments)))
            elif rest[0] in self._snippets:
                with self._includes.entering(f"({rest[0]})", child.place):
                    children += self._expanded(self._snippets[rest[0]], depth, rest[1:])
            else:
                paths = self._includes.files(rest[0], posixpath.dirname(child.place.path))
                for path in (path for path in paths if path != child.place.path or "*" not in rest[0]):
                    with self._includes.entering(path, child.place):
                        children += self._expanded(self._tree(path), depth, rest[1:])
        return children


def _with_arguments(words: Sequence[str], arguments: Sequence[str]) -> list[str]:
    def value(found: re.Match[str]) -> str:
        index = int(found[1] or found[2])
        return arguments[index] if index < len(arguments) and len(arguments[index]) < 1000 else HOLE

    return [
        each for word in words for each in (arguments[:100] if word == "{args[:]}" else [_ARGUMENT.sub(value, word)])
    ]
