"""PAY503: a webhook writes a pending or failed state, whatever the current one is."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.deliveries import can_overwrite_success
from paylint.faults.events import Note
from paylint.faults.values import REQUEST, VERIFIED, Fresh, among
from paylint.findings import Finding
from paylint.knowledge.vocabulary import Outcome
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        for write in webhook.writes:
            copied = write.outcome is None and write.state is None and not write.origins.isdisjoint((REQUEST, VERIFIED))
            goes_back = copied or (write.outcome and (write.outcome is Outcome.FAILURE or write.outcome.is_open))
            is_new = any(each.kind == "row" for each in among(write.record, Fresh))
            if (
                goes_back
                and not is_new
                and can_overwrite_success(webhook, write)
                and not webhook.asks_provider_before(write)
            ):
                message = f"{write.spelling or 'the state in the event'} is written whatever the current state is, so a late event overwrites success"
                help = "write it only over an open state, in the query or under a lock"
                yield finding(
                    "PAY503", write.site, message, help, [Note(webhook.handler.site, "the event arrives, perhaps late")]
                )
