"""PAY303: a random or clock-based key is not durably stored before the call."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, key_source, way_to
from paylint.analysis.keys import is_durable
from paylint.faults.values import Fresh, among
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        key = flow.send.key
        made = [each for each in among(key.origins, Fresh) if each.kind in ("random", "clock")] if key else []
        if key and made and not any(is_durable(flow, each) for each in made):
            message = f"`{key.name}` comes from {made[-1].name} and is not stored before the call, so nothing can repeat the call safely"
            help = f"save and commit the key first, or derive it from {key_source(flow)}"
            yield finding("PAY303", made[-1].site, message, help, way_to(flow), call)
