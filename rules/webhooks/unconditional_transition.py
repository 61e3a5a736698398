"""PAY503: a webhook writes a pending or failed state, whatever the current one is."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.deliveries import can_overwrite_success, is_step_back
from paylint.analysis.webhooks import by_cause
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.project import Project

_HELP = "write it only over an open state, in the query or under a lock"


def check(project: Project) -> Iterator[Finding]:
    for webhook in project.code.webhooks:
        unguarded = (
            write
            for write in webhook.writes
            if is_step_back(webhook, write)
            and can_overwrite_success(webhook, write)
            and not webhook.asks_provider_before(write)
        )
        for write, *others in by_cause(unguarded):
            state = write.spelling or "the state in the event"
            message = f"{state} is written whatever the current state is, so a late event overwrites success"
            trail = webhook.trail("the event arrives, perhaps late", write)
            trail += [Note(each.site, "this write has no condition either") for each in others]
            yield finding("PAY503", write.site, message, _HELP, trail)
