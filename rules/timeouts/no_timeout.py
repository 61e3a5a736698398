"""PAY601: a money call can wait for ever."""

from collections.abc import Iterator

from paylint.findings import Finding
from paylint.project import Project
from paylint.timing.advice import how_to_set, timed_flows, timeout_finding


def check(project: Project) -> Iterator[Finding]:
    for call, flow, timeouts in timed_flows(project.code):
        if timeouts.read.kind == "none":
            message = f"this {flow.send.noun} has no timeout, so it can wait for ever"
            help = f"use {how_to_set(flow)}, and record a timeout as an unknown outcome"
            yield timeout_finding("PAY601", call, flow, timeouts.read, message, help)
