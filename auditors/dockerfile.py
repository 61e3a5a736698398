"""A Dockerfile that no orchestrator in the project is seen to run."""

import posixpath
from collections.abc import Iterator

from paylint.chain.configs import Configs
from paylint.chain.hops import Container, Node
from paylint.chain.stages import DEVELOPMENT, PRODUCTION, stage_of
from paylint.findings import Place

from .containers import container_node
from .images import dockerfiles

ORDER = 1


def audit(configs: Configs) -> Iterator[Node]:
    paths = configs.shared(dockerfiles)
    with_production_twin = {
        posixpath.dirname(path) for path in paths if stage_of(posixpath.basename(path)) == PRODUCTION
    }
    for path in paths:
        if path not in configs.claimed:
            is_twin = (
                posixpath.basename(path).lower() == "dockerfile" and posixpath.dirname(path) in with_production_twin
            )
            yield container_node(
                configs, Container(path, Place(path, 1), dockerfile=path), DEVELOPMENT if is_twin else ""
            )
