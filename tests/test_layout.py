"""Imports go one way, and what is in the tree is what gets installed."""

import ast
import graphlib
import sys
from fnmatch import fnmatch
from importlib.util import resolve_name

from support.projects import REPOSITORY

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SETUPTOOLS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
# A part may import those on later lines, and none on its own.
LAYERS = [
    "__main__",
    "cli",
    "audit fixes",
    "reports",
    "checking",
    "loading rules",
    "project",
    "timing auditors",
    "analysis chain",
    "faults",
    "knowledge program",
    "settings",
    "catalogue sources",
    "findings masking suggestions writing",
    "errors",
    "__init__ drill",
]
DEPTHS = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}
# Each file that should be installed, with its package.
FILES = {
    file: ".".join((package, *file.parent.relative_to(REPOSITORY / folder).parts))
    for package, folder in SETUPTOOLS["package-dir"].items()
    for file in sorted((REPOSITORY / folder).rglob("[!.]*.*"))
    if file.parent.name != "__pycache__"
}
MODULES = {f"{package}.{file.stem}": file for file, package in FILES.items() if file.suffix == ".py"}


def imported_by(module, nodes):
    """The modules of paylint that these statements import."""
    for node in nodes:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), FILES[MODULES[module]])
            names = [f"{source}.{each.name}" if f"{source}.{each.name}" in MODULES else source for each in node.names]
        else:
            continue
        yield from (each for name in names for each in (name, f"{name}.__init__") if each in MODULES)


def part_of(module):
    return module.split(".")[1]


def test_every_part_has_a_layer():
    assert set(map(part_of, MODULES)) == set(DEPTHS)


def test_imports_go_down_the_layers():
    upward = {
        f"{module} imports {other}"
        for module, file in MODULES.items()
        for other in imported_by(module, ast.walk(ast.parse(file.read_bytes())))
        if part_of(other) != part_of(module) and DEPTHS[part_of(other)] <= DEPTHS[part_of(module)]
    }
    assert upward == set()


def test_modules_load_without_a_cycle():
    graph = {module: set(imported_by(module, ast.parse(file.read_bytes()).body)) for module, file in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


def test_every_folder_is_a_listed_package():
    assert sorted(SETUPTOOLS["packages"]) == sorted(set(FILES.values()))


def test_every_data_file_is_installed():
    patterns = ["*.py", *SETUPTOOLS["package-data"]["*"]]
    assert [file for file in FILES if not any(fnmatch(file.name, pattern) for pattern in patterns)] == []
