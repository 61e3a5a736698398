"""PAY308: nothing durable records the payment before the call, and no stable key ties a repeat to it."""

import re
from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.keys import from_entry, happens_once
from paylint.analysis.records import has_lasting_key, keeps_no_record, unrecorded
from paylint.analysis.tables import Flow
from paylint.faults.events import Event, Note
from paylint.findings import Finding
from paylint.program.scopes import Site
from paylint.project import Project

_CALLBACK = re.compile(r"(?i)(?:callback|result|notify|webhook)_?url")
_HELP = "save and commit the record first, and use its id as the idempotency key"


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send = flow.send
        if has_lasting_key(flow) or happens_once(send):
            continue
        site, trail = call.site, from_entry(flow, way_to(flow))
        if found := unrecorded(flow):
            event, rolled_back = found
            how = "is first written after the call"
            if rolled_back:
                how = "is saved in a transaction that an error of the call rolls back"
            cause = f"the {event.subject or 'payment'} record {how}"
            site = _beside_record(flow, event) or site
            trail += (Note(event.at, f"the record {how}"),)
        elif send.operation != "refund" and keeps_no_record(flow) and (_names_callback(flow) or project.code.webhooks):
            cause = "nothing is stored until a webhook arrives"
        else:
            continue
        message = f"{cause}, so a lost reply leaves no record of this {send.noun}"
        yield finding("PAY308", site, message, _HELP, trail, call)


def _beside_record(flow: Flow, record: Event) -> Site | None:
    """The call in the function that also makes the record, where the two can be put in order."""
    on_way = [link.site for link in flow.send.path[1:] if link.site.scope in record.stack]
    return on_way[-1] if on_way else None


def _names_callback(flow: Flow) -> bool:
    return any(_CALLBACK.search(function.source) for function in flow.functions)
