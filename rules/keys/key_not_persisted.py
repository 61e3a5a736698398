"""PAY303: a random or clock-based key is not durably stored before the call."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, key_source, way_to
from paylint.analysis.keys import from_entry, one_for_each_key, where_made
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.records import is_durable
from paylint.analysis.tables import Flow
from paylint.faults.values import Fresh, among
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    flows = project.code.money_flows()
    yield from one_for_each_key((flow, call.site, found) for call, flow in flows if (found := _finding(call, flow)))


def _finding(call: ProviderCall, flow: Flow) -> Finding | None:
    key = flow.send.key
    if key is None or flow.send.operation == "void":
        return None
    made = [each for each in among(key.origins, Fresh) if each.kind in ("random", "clock")]
    if not made or any(is_durable(flow, each) for each in made):
        return None
    message = (
        f"`{key.name}` comes from {made[-1].name} and is not stored before the call, "
        "so nothing can repeat the call safely"
    )
    help = f"save and commit the key first, or derive it from {key_source(flow)}"
    return finding("PAY303", where_made(flow, made[-1]), message, help, from_entry(flow, way_to(flow)), call)
