"""What the findings about a call's timeouts share."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.code import Code
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.tables import Flow
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.timing.limits import Limit, Timeouts
from paylint.timing.timeouts import timeouts_of


def timed_flows(code: Code) -> Iterator[tuple[ProviderCall, Flow, Timeouts]]:
    return ((call, flow, timeouts_of(flow)) for call, flow in code.money_flows())


def timeout_finding(rule: str, call: ProviderCall, flow: Flow, limit: Limit, message: str, help: str) -> Finding:
    """On the library's call, with the way to it from the money call and what sets the limit."""
    send = flow.send
    links = call.send.path[1:]
    trail = [Note(link.site, f"calls {link.callee.name}()") for link in links if link.callee]
    trail.append(Note(send.site, f"{send.description} is sent"))
    if limit.site != send.site:
        trail.append(Note(limit.site, "the limit comes from here"))
    return finding(rule, send.site, message, help, trail, call)


def how_to_set(flow: Flow) -> str:
    return flow.send.profile.timeout.example or "timeout=(5, 60)"
