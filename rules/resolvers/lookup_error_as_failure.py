"""PAY403: an error of the lookup for a payment already sent reaches a failure write."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, recorded_as, trail_to
from paylint.analysis.resolvers import failures_on, failures_on_refusal
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call, cell, write in (*failures_on(code, *AMBIGUOUS_FAULTS), *failures_on_refusal(code)):
        error = cell.injection.words if cell.fault in AMBIGUOUS_FAULTS else "any 4xx reply, such as a 401 or 429,"
        message = f"{error} from the lookup is {recorded_as(write)}, but it says nothing about the payment"
        help = "leave the payment as it is, and ask again later"
        yield finding("PAY403", write.site, message, help, trail_to(cell, write), call)
