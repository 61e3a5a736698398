"""PAY501: an unverified webhook body decides a payment's state."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.senders import first_unverified_effect
from paylint.findings import Finding
from paylint.project import Project

_MESSAGE = "the body of this webhook decides the payment's state, and no check of its sender is seen"
_HELP = "verify the signature and use the result, or fetch the payment from the provider and decide from that"


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        if effect := first_unverified_effect(webhook):
            yield finding("PAY501", effect.site, _MESSAGE, _HELP, webhook.trail("the request arrives", effect))
