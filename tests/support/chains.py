"""Projects held in memory, and short answers about their chains."""

import textwrap
from pathlib import Path

from paylint.chain.hops import Request
from paylint.chain.routes import Budget, PaymentRoute
from paylint.findings import Place, Step
from paylint.project import Project
from paylint.settings import Settings
from paylint.sources.tree import SourceTree


def project_of(files, *routes, settings=None):
    contents = {
        path: text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        for path, text in sorted(files.items())
    }
    python = tuple(path for path in contents if path.endswith(".py"))
    others = tuple(path for path in contents if not path.endswith(".py"))
    project = Project(SourceTree(Path("/nowhere"), python, others, overlay=contents), settings or Settings())
    project.payment_routes = routes
    return project


def payment_route(path="/api/pay", view="shop/views.py", seconds=45.0, **facts):
    call = Place(view, 5)
    budget = Budget("none" if seconds is None else "set", seconds, call, "1 attempt")
    trace = (Step(Place(view, 1), "the view"),)
    return PaymentRoute(
        path, Place(view, 1), call, "POST /charges", budget, trace, **{"same_key_when_resent": False, **facts}
    )


def chains(files, route="/api/pay", host=None):
    project = project_of(files)
    found = project.read_configs().chains(Request(route, host))
    assert project.sources.skipped == {}
    return found


def only_chain(files, route="/api/pay", host=None):
    [chain] = chains(files, route, host)
    return chain


def limit(hop):
    """Seconds, or the word for why there are none."""
    return hop.timeout.limit if hop.timeout.seconds is None else hop.timeout.seconds


def limits(files, route="/api/pay", host=None):
    """For each chain, its hops' limits."""
    return [[limit(hop) for hop in chain.hops] for chain in chains(files, route, host)]


def refusals(files, route="/api/pay"):
    project = project_of(files)
    linker = project.read_configs()
    linker.chains(Request(route))
    linker.every_chain(None)
    return project.sources.skipped
