"""PAY502: a payment webhook credits or fulfils, with no guard against a second delivery."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.deliveries import is_deduplicated
from paylint.faults.events import Kind, Note
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        for event in webhook.events(Kind.CREDIT, Kind.FULFIL):
            if not is_deduplicated(webhook, event):
                message = (
                    f"on every delivery of this event {event.subject}, and providers deliver events more than once"
                )
                help = "store the event's id under a unique constraint first, or act only on the transition out of the open state"
                yield finding(
                    "PAY502",
                    event.site,
                    message,
                    help,
                    [Note(webhook.handler.site, "the event arrives, perhaps again")],
                )
