"""Turns generated definitions into files, each with its imports.

Generated code writes an outside name as `<module:name>` and one of the program's own as `<:name>`. How it is spelt
and imported is decided here, for each file, so that the grammar need not know where anything lives.
"""

import re
from dataclasses import dataclass, field

_REFERENCE = re.compile(r"<([\w.]*):(\w+)>")
IMPORT_STYLES = ("module", "module", "from", "alias")
_ALIASES = {"requests": "rq", "httpx": "hx", "aiohttp": "aio", "stripe": "stripe_sdk", "gateway": "psp"}


def indent(lines):
    return [f"    {line}" if line else line for line in lines]


def block(header, lines):
    return [f"{header}:", *indent(lines)]


@dataclass
class File:
    module: str
    import_style: str
    definitions: list = field(default_factory=list)


def render(files, shared):
    """The text of each file. `files` go from the innermost outwards; `shared` maps names to their definitions.

    A shared definition is placed in the first file that needs it, so imports go one way and nothing is unused.
    """
    homes = {}
    return {f"{file.module}.py": _Renderer(file, shared, homes).text() for file in files}


class _Renderer:
    def __init__(self, file, shared, homes):
        self.file = file
        self.shared = shared
        self.homes = homes
        self.imports = set()
        self.imported_from = {}
        self.blocks = []

    def text(self):
        for name, lines in self.file.definitions:
            self._define(name, lines)
        if any("logger." in text for text in self.blocks):
            self.blocks.insert(0, f"logger = {self._spell('logging', 'getLogger')}(__name__)")
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        return "\n\n\n".join(filter(None, ["\n".join(imports), *self.blocks])) + "\n"

    def _define(self, name, lines):
        self.homes[name] = self.file.module
        text = _REFERENCE.sub(lambda match: self._spell(*match.groups()), "\n".join(lines))
        self.blocks.append(text)

    def _spell(self, module, name):
        if not module:
            if name not in self.homes:
                self._define(name, self.shared[name])
            module = self.homes[name]
            if module == self.file.module:
                return name
        if self._imports_name(module, name):
            self.imports.add(f"from {module} import {name}")
            return name
        if self.file.import_style == "alias" and module in _ALIASES:
            self.imports.add(f"import {module} as {_ALIASES[module]}")
            return f"{_ALIASES[module]}.{name}"
        self.imports.add(f"import {module}")
        return f"{module}.{name}"

    def _imports_name(self, module, name):
        # `stripe.api_key = ...` needs the module, and a bare `time` or `json` would hide one.
        if (
            self.file.import_style != "from"
            or module in ("os", "time", "json")
            or (module == "stripe" and name.islower())
        ):
            return False
        return self.imported_from.setdefault(name, module) == module
