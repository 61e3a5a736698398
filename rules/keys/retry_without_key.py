"""PAY302: a money call is retried after an ambiguous error, with no key."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, how_to_pass_key, key_source
from paylint.analysis.keys import from_entry, happens_once, lacks_key, takes_no_key
from paylint.analysis.repeats import repeats
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send = flow.send
        for repeat in repeats(flow) if lacks_key(send) and send.operation != "void" else ():
            if (repeat.later and repeat.later.key) or (repeat.by_schedule and happens_once(send)):
                continue
            message = (
                f"after {repeat.cell.injection.words} this {send.noun} is sent again with no idempotency key, "
                "so it can happen twice"
            )
            help = f"pass {how_to_pass_key(send)} with a value that outlives the attempt, such as {key_source(flow)}"
            if takes_no_key(send):
                help = f"the provider takes no key for a {send.noun}, so look the first one up before sending another"
            yield finding("PAY302", call.site, message, help, from_entry(flow, repeat.trail), call)
