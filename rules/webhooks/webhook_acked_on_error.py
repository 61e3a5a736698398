"""PAY504: a payment webhook answers 2xx after its processing raised."""

from collections.abc import Iterator

from paylint.analysis.acknowledgements import acknowledged_errors
from paylint.analysis.advice import finding
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.project import Project

_MESSAGE = "the webhook answers 2xx after its processing raised, so the provider never sends the event again"
_HELP = "answer 5xx from the handler, or store the event first and process it from there"


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        for error in acknowledged_errors(webhook):
            trail = [Note(site, "the event is processed, and no error comes back") for site in error.calls]
            yield finding("PAY504", error.lost, _MESSAGE, _HELP, [*trail, Note(error.caught, "the error is caught")])
