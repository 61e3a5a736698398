"""PAY603: a money call waits too long for a connection."""

from collections.abc import Iterator

from paylint.chain.advice import duration
from paylint.findings import Finding
from paylint.project import Project
from paylint.timing.advice import timed_flows, timeout_finding


def check(project: Project) -> Iterator[Finding]:
    most = project.settings.max_connect_timeout
    for call, flow, (connect, read) in timed_flows(project.code):
        # A call with no limit at all is PAY601's.
        is_unlimited = connect.kind == "none" and read.kind != "none"
        if is_unlimited or (connect.seconds or 0) > most:
            extent = f"up to {duration(connect.seconds)}" if connect.seconds else "without limit"
            source = f", the default of {flow.send.profile.name}" if connect.kind == "default" else ""
            message = f"this {flow.send.noun} waits for a connection {extent}{source}"
            help = f"set the connect timeout apart from the read timeout, to {duration(most)} or less"
            yield timeout_finding("PAY603", call, flow, connect, message, help)
