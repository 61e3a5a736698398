"""PAY301: the key differs between the attempts of one retry."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, key_source
from paylint.analysis.repeats import repeats
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        key = flow.send.key
        for repeat in repeats(flow) if key else ():
            for made in repeat.new_in_key[-1:]:
                assert key
                site = made.site if made.kind in ("random", "clock") else key.site
                message = f"`{key.name}` is made from {made.name} on each attempt, so the retry after {repeat.cell.injection.words} is a second {flow.send.operation}"
                help = f"make the key once, outside {repeat.retry.mechanism if repeat.retry else 'the retry'}, and store it; {key_source(flow)} would do"
                yield finding("PAY301", site, message, help, repeat.trail, call)
