"""PAY308: nothing durable records the payment before the call, and no stable key ties a repeat to it."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.keys import happens_once, has_stable_key, unrecorded
from paylint.faults.events import Note
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send = flow.send
        if (
            send.operation not in ("charge", "authorize", "refund", "payout")
            or has_stable_key(send)
            or happens_once(send)
        ):
            continue
        if (found := unrecorded(flow)) is not None:
            event, rolled_back = found
            how = (
                "is saved in a transaction that an error of the call rolls back"
                if rolled_back
                else "is first written after the call"
            )
            message = f"the {event.subject or 'payment'} record {how}, so a lost reply leaves a {send.operation} that nothing knows of"
            help = "save and commit the record first, and use its id as the idempotency key"
            yield finding(
                "PAY308", call.site, message, help, (*way_to(flow), Note(event.at, f"the record {how}")), call
            )
