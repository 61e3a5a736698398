"""PAY301: the key differs between the attempts of one retry."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, key_source
from paylint.analysis.keys import from_entry, one_for_each_key, where_made
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.repeats import Repeat, repeats
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    yield from one_for_each_key(
        (flow, call.site, _finding(call, repeat))
        for call, flow in project.code.money_flows()
        if flow.send.key
        for repeat in repeats(flow)
        if repeat.new_in_key
    )


def _finding(call: ProviderCall, repeat: Repeat) -> Finding:
    flow, made = repeat.cell.flow, repeat.new_in_key[-1]
    assert flow.send.key
    message = (
        f"`{flow.send.key.name}` is made from {made.name} on each attempt, "
        f"so the retry after {repeat.cell.injection.words} is a second {flow.send.noun}"
    )
    mechanism = repeat.retry.mechanism if repeat.retry else "the retry"
    help = f"make the key once, outside {mechanism}, and store it; {key_source(flow)} would do"
    return finding("PAY301", where_made(flow, made), message, help, from_entry(flow, repeat.trail), call)
