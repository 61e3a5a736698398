"""PAY602: a money call hangs up before a slow provider can answer."""

from collections.abc import Iterator

from paylint.chain.advice import duration
from paylint.findings import Finding
from paylint.project import Project
from paylint.timing.advice import how_to_set, timed_flows, timeout_finding


def check(project: Project) -> Iterator[Finding]:
    least = project.settings.min_read_timeout
    for call, flow, (_, read) in timed_flows(project.code):
        if read.seconds is not None and read.seconds < least:
            source = f", the default of {flow.send.profile.name}," if read.kind == "default" else ""
            message = (
                f"this {flow.send.noun} stops waiting after {duration(read.seconds)}{source} "
                "while the provider may still complete it"
            )
            is_deadline = read.site in dict(flow.send.deadlines)
            example = "in the enclosing deadline too" if is_deadline else f"as in {how_to_set(flow)}"
            help = f"allow {duration(least)} or more for the reply, {example}"
            yield timeout_finding("PAY602", call, flow, read, message, help)
