"""PAY502: a payment webhook credits or fulfils, with no guard against a second delivery."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.deliveries import is_deduplicated
from paylint.analysis.grants import grants
from paylint.analysis.webhooks import by_cause
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.project import Project

_HELP = "store the event's id under a unique constraint first, or act only on the transition out of the open state"


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        for event, *others in by_cause(each for each in grants(webhook) if not is_deduplicated(webhook, each)):
            message = f"on every delivery of this event {event.subject}, and providers deliver events more than once"
            trail = webhook.trail("the event arrives, perhaps again", event)
            trail += [Note(each.site, f"and {each.subject}") for each in others]
            yield finding("PAY502", event.site, message, _HELP, trail)
