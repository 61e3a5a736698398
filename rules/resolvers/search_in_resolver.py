"""PAY401: a payment's outcome is decided from an eventually consistent search."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.resolvers import decided_by_answer
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call in project.code.lookups:
        for flow in call.flows if call.send.role == "search" else ():
            if decided := decided_by_answer(flow):
                message = "this search can lag behind the payment, and what it finds decides the payment's fate"
                help = (
                    "read the payment by its id, list the customer's payments, or replay the call with its stored key"
                )
                yield finding("PAY401", call.site, message, help, (*way_to(flow), decided), call)
