"""Runs every auditor on a project and links what they find."""

import importlib
import pkgutil
import posixpath
from collections.abc import Mapping

from paylint.chain.configs import Configs
from paylint.chain.declared import declared_nodes
from paylint.chain.hops import Node
from paylint.chain.linker import Linker
from paylint.project import Project

AUDITORS = "paylint.auditors"


def load_linker(project: Project, rendered: Mapping[str, bytes] | None = None) -> Linker:
    """`rendered` holds the output of templates by name, to be read in their place."""
    configs = Configs(project.sources, rendered)
    declared = declared_nodes(project.settings, configs)
    views = [posixpath.dirname(route.view.path) for route in project.payment_routes]
    shared_folder = posixpath.commonpath(views) if views else ""
    return Linker(configs, audit(configs), declared, shared_folder)


def audit(configs: Configs) -> list[Node]:
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(AUDITORS).__path__))
    modules = [importlib.import_module(f"{AUDITORS}.{name}") for name in names]
    auditors = sorted((each for each in modules if hasattr(each, "audit")), key=lambda each: getattr(each, "ORDER", 0))
    return [node for auditor in auditors for node in auditor.audit(configs)]
