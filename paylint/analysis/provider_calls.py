"""Money calls and lookups, each with the ways that lead to it."""

from dataclasses import dataclass, field

from paylint.analysis.discovery import Discovery
from paylint.analysis.entries import is_entry_point
from paylint.analysis.tables import Flow
from paylint.faults.events import Link, Send
from paylint.program.scopes import Function, Site

# Of the ways to one call, this many are run with faults. They are chosen to differ in their handlers.
MAX_FLOWS = 16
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
    continued = {path[start:] for paths in discovery.reached.values() for path in paths for start in range(2, len(path)) if _leaves_entry(path, start)}
    calls: dict[Path, ProviderCall] = {}
    for function, sends in discovery.sends.items():
        for send in sends:
            path = send.path[1:]
            if send.role == "undecided" or (path in continued and not _is_own_entry(function)):
                continue
            origin = next(found for start in reversed(range(len(path))) if (found := by_path.get(path[start:])) and _same_purpose(found, send))
            call = calls.setdefault(origin.path[1:], ProviderCall(_anchor(origin), origin))
            call.ways.append(Flow(discovery.world, function, send))
    for call in calls.values():
        _choose_flows(call)
    return sorted(calls.values(), key=lambda call: (call.site.order, call.send.site.order))


def _leaves_entry(path: Path, start: int) -> bool:
    """False where the rest of the path is only reached through recursion, which makes no caller."""
    return path[start - 1].callee is not path[0].site.scope


def _is_own_entry(function: Function) -> bool:
    """A routed view or a task runs by itself as well as when other code calls it."""
    return is_entry_point(function) and bool(function.decorators)


def _same_purpose(one: Send, other: Send) -> bool:
    return (one.role, one.operation) == (other.role, other.operation)


def _anchor(send: Send) -> Site:
    function = send.path[0].site.scope
    return next((link.site for link in send.path[1:] if link.site.scope is function), send.site)


def _choose_flows(call: ProviderCall) -> None:
    call.ways.sort(key=lambda flow: (len(flow.surveyed.path), [link.site.order for link in flow.surveyed.path]))
    if len(call.ways) <= MAX_FLOWS:
        call.flows = call.ways
        return
    covered: set[object] = set()
    for flow in call.ways:
        parts = {*flow.surveyed.tries, *(link.site for link in flow.surveyed.path[1:])}
        if not parts <= covered:
            covered |= parts
            call.flows.append(flow)
    call.is_sampled = len(call.flows) > MAX_FLOWS * 8
    del call.flows[MAX_FLOWS * 8 :]
