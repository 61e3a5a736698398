"""PAY504: a payment webhook answers 2xx after its processing raised."""

from collections.abc import Iterator

from paylint.analysis.acknowledgements import acknowledged_errors
from paylint.analysis.advice import finding
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        for handler, answer in acknowledged_errors(webhook) if webhook.is_routed else ():
            message = "the webhook answers 2xx after its processing raised, so the provider never sends the event again"
            help = "answer 5xx from the handler, or store the event first and process it from there"
            yield finding("PAY504", answer, message, help, [Note(handler, "the error is caught")])
