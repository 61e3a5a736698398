"""Money calls and lookups, each with the ways that lead to it."""

import ast
import re
from dataclasses import dataclass, field

from paylint.analysis.discovery import Discovery
from paylint.analysis.entries import is_entry_point
from paylint.analysis.tables import Flow
from paylint.faults.events import Link, Send
from paylint.program.scopes import Function, Site, contains

# Of the ways to one call, enough are run with faults to pass through every caller, up to this many.
MAX_FLOWS = 40
# How many callers above the call a fault is followed.
MAX_CALLERS = 4
_RETRIES = re.compile(r"retr|actor|backoff")
Path = tuple[Link, ...]


@dataclass(eq=False)
class ProviderCall:
    """A send, with the callers that give it its purpose: through a shared helper, each use is a call of its own."""

    # The innermost call at which the purpose can be seen.
    site: Site
    send: Send
    # Every way from an entry point, and those of them that are run with faults.
    ways: list[Flow] = field(default_factory=list)
    flows: list[Flow] = field(default_factory=list)
    # More ways differ than are run.
    is_sampled: bool = False


def gather(discovery: Discovery) -> list[ProviderCall]:
    by_path = {send.path[1:]: send for sends in discovery.sends.values() for send in sends}
    continued = {
        path[start:]
        for paths in discovery.reached.values()
        for path in paths
        for start in range(2, len(path))
        if _leaves_entry(path, start)
    }
    seen_through = {link.site for paths in discovery.reached.values() for path in paths for link in path[1:-1]}
    calls: dict[Path, ProviderCall] = {}
    for function, sends in discovery.sends.items():
        for send in sends:
            path = send.path[1:]
            if send.role == "undecided" or (path in continued and not _is_own_entry(function)):
                continue
            if send.is_guessed and send.site in seen_through:
                continue
            inner = (by_path.get(path[start:]) for start in reversed(range(len(path))))
            origin = next((found for found in inner if found and _same_purpose(found, send)), send)
            call = calls.setdefault(origin.path[1:], ProviderCall(_anchor(origin), origin))
            call.ways.append(Flow(discovery.world, function, send))
    for call in calls.values():
        _choose_flows(call, by_path)
    return sorted(calls.values(), key=lambda call: (call.site.order, call.send.site.order))


def _leaves_entry(path: Path, start: int) -> bool:
    """False where the rest of the path is only reached through recursion, which makes no caller."""
    return path[start - 1].callee is not path[0].site.scope


def _is_own_entry(function: Function) -> bool:
    """A routed view, a task or a job that picks its own records runs by itself as well as when other code calls it."""
    spec = function.node.args
    needs_nothing = len(function.parameters) - bool(function.owner) <= len(
        spec.defaults
    ) and not function.name.startswith("_")
    is_batch = needs_nothing and bool(spec.defaults) and any(isinstance(each, ast.For) for each in function.body)
    return is_batch or (is_entry_point(function) and bool(function.decorators))


def _same_purpose(one: Send, other: Send) -> bool:
    return (one.role, one.operation) == (other.role, other.operation)


def _anchor(send: Send) -> Site:
    function = send.path[0].site.scope
    return next((link.site for link in send.path[1:] if link.site.scope is function), send.site)


def _choose_flows(call: ProviderCall, by_path: dict[Path, Send]) -> None:
    call.ways.sort(key=lambda flow: (len(flow.surveyed.path), [link.site.order for link in flow.surveyed.path]))
    covered: set[Site] = set()
    for way in call.ways:
        flow = _shortened(way, call, by_path)
        sites = {link.site for link in flow.surveyed.path[1:]}
        # Another way through a function that is already covered is run only if it can react differently.
        if not call.flows or any(_may_react(site, flow) for site in sites - covered):
            covered |= sites
            call.flows.append(flow)
    call.is_sampled = len(call.flows) > MAX_FLOWS
    del call.flows[MAX_FLOWS:]


def _shortened(way: Flow, call: ProviderCall, by_path: dict[Path, Send]) -> Flow:
    """Far above the call a fault has been dealt with, unless what is up there runs it all again."""
    path = way.surveyed.path
    reach = len(call.send.path) + (MAX_CALLERS if call.send.role == "money" else MAX_CALLERS - 2)
    if len(path) <= reach or _RETRIES.search(" ".join(map(ast.unparse, way.entry.decorators))):
        return way
    inner = (by_path.get(path[start:]) for start in range(len(path) - reach + 1, len(path)))
    send = next((each for each in inner if each and _same_purpose(each, way.surveyed)), None)
    entry = send.path[0].site.scope if send else None
    return Flow(way.world, entry, send, has_callers=True) if send and isinstance(entry, Function) else way


def _may_react(site: Site, flow: Flow) -> bool:
    """False for a function that only passes the call on, with no handler, loop, decorator or use of the result."""
    function = site.scope
    if not isinstance(function, Function) or len(flow.surveyed.path) <= 3:
        return True
    if any(name not in ("classmethod", "staticmethod") for name in function.decorator_names):
        return True
    holding = [statement for statement in function.statements if contains(statement, site.node)]
    return not all(isinstance(statement, ast.If | ast.Expr | ast.Return) for statement in holding) or isinstance(
        holding[-1], ast.If
    )
