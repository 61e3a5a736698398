"""PAY402: an empty lookup for a payment already sent reaches a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, open_state, recorded_as, trail_to
from paylint.analysis.resolvers import failures_on, is_abandonment
from paylint.faults.injection import Fault
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell, write in failures_on(code, Fault.NOT_FOUND):
        if is_abandonment(write):
            continue
        message = f"a lookup that finds nothing is {recorded_as(write)}, but the payment may still be on its way"
        help = (
            f"leave it as {open_state(code, write)} and ask again later; "
            "fail it only when the provider says that it failed"
        )
        yield finding("PAY402", write.site, message, help, trail_to(cell, write), call)
