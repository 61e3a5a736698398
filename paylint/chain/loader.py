"""Runs every auditor on a project and links what they find."""

import importlib
import pkgutil
import posixpath
from collections.abc import Mapping, Sequence

from paylint.chain.configs import Configs
from paylint.chain.declared import declared_nodes
from paylint.chain.hops import Node
from paylint.chain.linker import Linker
from paylint.chain.routes import PaymentRoute
from paylint.settings import Settings
from paylint.sources.tree import SourceTree

AUDITORS = "paylint.auditors"


def load_linker(
    sources: SourceTree, settings: Settings, routes: Sequence[PaymentRoute], rendered: Mapping[str, bytes] | None
) -> Linker:
    configs = Configs(sources, rendered)
    declared = declared_nodes(settings, configs)
    views = [posixpath.dirname(route.view.path) for route in routes]
    shared_folder = posixpath.commonpath(views) if views else ""
    return Linker(configs, audit(configs), declared, shared_folder)


def audit(configs: Configs) -> list[Node]:
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(AUDITORS).__path__))
    modules = [importlib.import_module(f"{AUDITORS}.{name}") for name in names]
    auditors = sorted((each for each in modules if hasattr(each, "audit")), key=lambda each: getattr(each, "ORDER", 0))
    return [node for auditor in auditors for node in auditor.audit(configs)]
