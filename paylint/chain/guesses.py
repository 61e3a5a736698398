"""Which of the chains that end at an address outside the files most likely lead to a view."""

import re
from collections.abc import Sequence

from paylint.chain.linker import Chain

_PYTHON_WORDS = frozenset(
    "api app application asgi backend daphne django fastapi flask gunicorn python uvicorn uwsgi web webapp wsgi".split()  # noqa: SIM905
)
_OTHER_SOFTWARE = re.compile(
    r"(?<![a-z])(adminer|alertmanager|amazonaws|blog|cdn|elasticsearch|flower|frontend|ghost|gitea|googleapis|grafana"
    r"|jaeger|jenkins|keycloak|kibana|mailhog|mailpit|metabase|minio|nextjs|node|nodejs|nuxt|pgadmin|php|portainer"
    r"|prometheus|rabbitmq|s3|sentry|static|vite|webpack|wordpress)(?![a-z])"
)
# The usual ports of Node, Ghost, dashboards, databases and brokers.
_OTHER_PORTS = frozenset({2368, 3000, 3306, 4200, 5173, 5432, 5555, 5601, 5672, 6379, 8025, 9090, 9100, 9200, 15672})
# Words of a view's path that name no service.
_PLAIN_WORDS = _PYTHON_WORDS | {"apps", "com", "main", "py", "routes", "routers", "service", "services", "src", "views"}


def likeliest(loose: Sequence[Chain], view: str, known: Sequence[Chain]) -> list[Chain]:
    """Those with the best evidence, given the `known` chains that the files trace to the view's code.

    Nothing is returned when that evidence points at different services equally: to blame one would be a coin toss.
    """
    evidence = {chain: _evidence(chain, view) for chain in loose if not _is_other_software(chain, view)}
    if any(len(chain.hops) > 1 for chain in known):
        evidence = {chain: each for chain, each in evidence.items() if each[0]}
    elif known:
        evidence = {chain: each for chain, each in evidence.items() if any(each) or not chain.loose_ends}
    best = max(evidence.values(), default=None)
    chains = [chain for chain, each in evidence.items() if each == best]
    services = {frozenset(chain.loose_ends) for chain in chains if chain.loose_ends}
    return chains if len(services) < 2 or (best and any(best)) else []


def _evidence(chain: Chain, view: str) -> tuple[bool, int, bool]:
    """A name shared with the view's folders, then a route written for this path, then a name usual for Python."""
    blocks = _words(" ".join(hop.name for hop in chain.hops))
    upstream = _words(_upstream_names(chain))
    named = upstream | _words(f"{chain.request.host or ''} {chain.hops[-1].timeout.place.path}")
    return (
        bool(named & (_words(view) - _PLAIN_WORDS)),
        len(blocks & _words(chain.request.path)),
        bool(upstream & _PYTHON_WORDS) or any(end.port in (5000, 8000) for end in chain.loose_ends),
    )


def _is_other_software(chain: Chain, view: str) -> bool:
    names = set(_OTHER_SOFTWARE.findall(_upstream_names(chain))) - _words(view)
    return bool(names) or any(end.port in _OTHER_PORTS for end in chain.loose_ends)


def _upstream_names(chain: Chain) -> str:
    return " ".join(f"{end.host} {end.socket}" for end in chain.loose_ends)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{2,}", text.lower()))
