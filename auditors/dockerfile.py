"""A Dockerfile that no orchestrator in the project is seen to run."""

import posixpath
from collections.abc import Iterator

from paylint.chain.configs import Configs
from paylint.chain.hops import Container, Node
from paylint.chain.stages import DEVELOPMENT, PRODUCTION, stage_of
from paylint.findings import Place

from .containers import container_node
from .images import dockerfiles
from .sites import apps_of, launches

ORDER = 1


def audit(configs: Configs) -> Iterator[Node]:
    paths = configs.shared(dockerfiles)
    with_production_twin = {
        posixpath.dirname(path) for path in paths if stage_of(posixpath.basename(path)) == PRODUCTION
    }
    # An image that could not be matched to its Dockerfile still shows by the app that it starts.
    orchestrated = set(configs.shared(launches).apps_in_containers)
    for path in (path for path in paths if path not in configs.claimed):
        folder, name = posixpath.split(path)
        stage = DEVELOPMENT if name.lower() == "dockerfile" and folder in with_production_twin else ""
        node = container_node(configs, Container(path, Place(path, 1), dockerfile=path), stage)
        if not apps_of(configs, (each for each in node.upstreams if isinstance(each, Node))) & orchestrated:
            yield node
