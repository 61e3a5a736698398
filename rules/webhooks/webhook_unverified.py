"""PAY501: an unverified webhook body decides a payment's state."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.senders import is_verified_before
from paylint.faults.events import Kind, Note
from paylint.faults.values import REQUEST
from paylint.findings import Finding
from paylint.knowledge.vocabulary import Outcome
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        effects = [
            *(write for write in webhook.writes if write.outcome in (Outcome.SUCCESS, None)),
            *webhook.events(Kind.CREDIT, Kind.FULFIL),
        ]
        for event in sorted(effects, key=lambda event: event.serial) if webhook.is_routed else ():
            trusted = REQUEST in event.deciding_origins and not webhook.asks_provider_before(event)
            if trusted and not is_verified_before(webhook, event):
                message = "the body of this webhook decides the payment's state, and no check of its sender is seen"
                help = "verify the signature and use the result, or fetch the payment from the provider and decide from that"
                yield finding("PAY501", event.site, message, help, [Note(webhook.handler.site, "the request arrives")])
                break
