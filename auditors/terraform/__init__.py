"""Terraform: gateways, load balancers and serverless platforms of AWS, Google Cloud and Azure."""

import posixpath
import re
from collections.abc import Iterator

from paylint.chain.configs import Configs, join
from paylint.chain.hops import ConfigError, Node

from ..stack import Resource, Stack
from . import aws_edges, aws_gateways, azure, google
from .modules import Folders, root_resources

_PROVIDERS = (aws_gateways, aws_edges, google, azure)
_BUILDERS = {kind: builder for provider in _PROVIDERS for kind, builder in provider.BUILDERS.items()}
_ENTRANCES = [kind for provider in _PROVIDERS for kind in provider.ENTRANCES]
_TYPES = {*_BUILDERS, *(kind for provider in _PROVIDERS for kind in provider.PARTS)}
_ALIASES = {kind.replace("aws_lb", "aws_alb"): kind for kind in _TYPES if kind.startswith("aws_lb")}
_ENTRANCE = re.compile(rf'^\s*resource\s+"?({"|".join(_ENTRANCES)}|aws_alb)\b', re.M)
_LOCAL_SOURCE = re.compile(r'\bsource\s*=\s*"(\.[^"\n]*)"')


def audit(configs: Configs) -> Iterator[Node]:
    for root, path in _roots(configs).items():
        with configs.reading(path):
            try:
                resources = root_resources(configs.shared(_folders), root)
            except RecursionError:
                raise ConfigError("expressions are nested, or refer to each other, too deeply") from None
            named = (Resource(_ALIASES.get(each.type, each.type), each.address, each.body) for each in resources)
            stack = Stack(configs, named, _BUILDERS)
            yield from stack.nodes(stack.of_type(*_ENTRANCES))


def _folders(configs: Configs) -> Folders:
    return Folders(configs, {*_TYPES, *_ALIASES})


def _roots(configs: Configs) -> dict[str, str]:
    """The root modules that lead to something that takes requests, each with a file to report against.

    They are found from the text, so that other Terraform costs no parser.
    """
    relevant: dict[str, str] = {}
    callers: dict[str, list[str]] = {}
    for path in configs.find("*.tf"):
        folder, text = posixpath.dirname(path), configs.text(path)
        if _ENTRANCE.search(text):
            relevant.setdefault(folder, path)
        for source in _LOCAL_SOURCE.findall(text):
            if join(folder, source) != folder:
                callers.setdefault(join(folder, source), []).append(path)
    pending = list(relevant)
    while pending:
        for path in callers.get(pending.pop(), ()):
            if (folder := posixpath.dirname(path)) not in relevant:
                relevant[folder] = path
                pending.append(folder)
    return {folder: path for folder, path in relevant.items() if folder not in callers} or relevant
