"""A Dockerfile that no orchestrator in the project is seen to run."""

from collections.abc import Iterator

from paylint.chain.configs import Configs
from paylint.chain.hops import Container, Node
from paylint.findings import Place

from .containers import container_node
from .images import dockerfiles

ORDER = 1


def audit(configs: Configs) -> Iterator[Node]:
    for path in configs.shared(dockerfiles):
        if path not in configs.claimed:
            yield container_node(configs, Container(path, Place(path, 1), dockerfile=path))
