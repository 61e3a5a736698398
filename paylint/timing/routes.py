"""The routes that reach money calls."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from paylint.analysis.code import Code
from paylint.analysis.entries import is_task, is_view
from paylint.analysis.keys import has_stable_key
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.tables import Flow
from paylint.chain.routes import PaymentRoute
from paylint.faults.interpreter import Interpreter
from paylint.findings import Step
from paylint.program.scopes import Function, Site, contains, dotted
from paylint.timing.budgets import budget_of
from paylint.timing.urls import Urls

_LEAVE_THE_LOOP = ("to_thread", "run_in_threadpool", "run_sync", "run_in_executor", "sync_to_async")


def payment_routes(code: Code) -> tuple[PaymentRoute, ...]:
    """One for each URL of a view and money call that the view reaches, by the way that waits longest."""
    flows = [(call, flow) for call in code.money_calls for flow in flows_of_each_entry(call)]
    if not flows:
        return ()
    urls = Urls(Interpreter(code.world, flows[0][1].entry, effects=False))
    paths: dict[Function, list[str]] = {}
    routes: dict[object, PaymentRoute] = {}
    for call, flow in flows:
        for view in _possible_views(flow):
            if view not in paths:
                paths[view] = urls.of(view)
            unrouted = [None] if view is flow.entry and is_view(view) else []
            for path in paths[view] or unrouted:
                route = _route(path, view, call, flow)
                routes[path, view, call] = max(routes.get((path, view, call), route), route, key=_patience)
    return tuple(sorted(routes.values(), key=lambda route: (route.path is None, route.path, route.view, route.call)))


def flows_of_each_entry(call: ProviderCall) -> list[Flow]:
    """The ways that are run with faults anyway, and one for each entry point that they leave out."""
    entries = {flow.entry for flow in call.flows}
    others = {flow.entry: flow for flow in reversed(call.ways) if flow.entry not in entries}
    return [flow for flow in (*call.flows, *others.values()) if flow.surveyed.role == "money"]


def timed_like(call: ProviderCall, way: Flow) -> Flow:
    """The way itself if it is run with faults, else the one that is and that shares most of its last steps."""

    def shared_steps(flow: Flow) -> int:
        pairs = zip(flow.surveyed.path[::-1], way.surveyed.path[::-1], strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    return way if way in call.flows else max(call.flows, key=shared_steps)


def _possible_views(flow: Flow) -> Iterator[Function]:
    if not is_task(flow.entry) and flow.entry.name != "<module>":
        yield flow.entry
    # A view that other code calls too. One with a decorator is the entry point of a way of its own.
    yield from (each for each in flow.functions if each is not flow.entry and is_view(each) and not each.decorators)


def _patience(route: PaymentRoute) -> tuple[bool, float]:
    return route.budget.seconds is not None, route.budget.seconds or 0


def _route(path: str | None, view: Function, call: ProviderCall, flow: Flow) -> PaymentRoute:
    timed = timed_like(call, flow)
    send = timed.send
    return PaymentRoute(
        path,
        view.site.place,
        call.site.place,
        send.description,
        budget_of(timed),
        (Step(view.site.place, f"{view.qualname}() serves {path or 'the route'}"), *steps_from(view, flow, call.site)),
        has_stable_key(send),
        isinstance(view.node, ast.AsyncFunctionDef) and blocks_event_loop(flow),
    )


def steps_from(function: Function, flow: Flow, end: Site) -> list[Step]:
    """The calls that lead from a function on the way to a place on it."""
    links = flow.surveyed.path[1:]
    start = next((index for index, link in enumerate(links) if link.site.scope is function), 0)
    stop = next((index for index, link in enumerate(links) if link.site == end), len(links))
    return [Step(link.site.place, f"calls {link.callee.name}()") for link in links[start:stop] if link.callee]


def blocks_event_loop(flow: Flow) -> bool:
    """The call is neither awaited nor handed to a thread."""
    send = flow.surveyed
    names = [dotted(link.site.node) for link in send.path] + [
        name for each in flow.functions for name in each.decorator_names
    ]
    if any(name.endswith(_LEAVE_THE_LOOP) for name in names):
        return False
    if send.profile.name == "aiohttp" or "async" in send.callee.path.lower():
        return False
    awaited = (
        node.value if isinstance(node, ast.Await) else node.items[0].context_expr
        for statement in send.site.scope.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Await | ast.AsyncWith)
    )
    return not any(contains(each, send.site.node) for each in awaited)
