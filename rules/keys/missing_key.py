"""PAY307: a charge, refund or payout sends no key, although its provider takes one."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, how_to_pass_key, key_source, way_to
from paylint.analysis.keys import happens_once, lacks_key, takes_no_key
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send, provider = flow.send, flow.send.provider
        takes_key = provider and provider.key.names and not provider.key.optional and not takes_no_key(send)
        if provider and takes_key and send.operation in ("charge", "refund", "payout") and lacks_key(send):
            message = (
                f"this {send.noun} sends no idempotency key, so repeating it after a lost reply makes a second one"
            )
            help = f"pass {how_to_pass_key(send)} with a value that outlives the attempt, such as {key_source(flow)}"
            # With no amount it is not the provider's usual charge, and may take no key.
            is_usual = send.has_amount or send.operation != "charge"
            if is_usual and not happens_once(send) and (not send.profile.http or "/" in send.description):
                yield finding("PAY307", call.site, message, help, way_to(flow), call)
