"""PAY405: a resolver sends the money call again with a new key, or none."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, how_to_pass_key, way_to
from paylint.analysis.keys import lacks_key, takes_no_key
from paylint.analysis.repeats import remade_each_run, replays
from paylint.analysis.resolvers import resolver_site
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        send = flow.send
        if send.operation in ("void", "capture") or not replays(flow):
            continue
        if (lacks_key(send) and not takes_no_key(send)) or remade_each_run(send.key):
            message = (
                f"the resolver sends this {send.noun} again with {'a new' if send.key else 'no'} key, "
                "but the first may have gone through"
            )
            help = f"store the first attempt's key, and replay with it ({how_to_pass_key(send)})"
            yield finding("PAY405", resolver_site(flow), message, help, way_to(flow), call)
