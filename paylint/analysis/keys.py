"""Whether a money call can be repeated safely, and where its key is made."""

import re
from collections.abc import Iterable
from dataclasses import replace

from paylint.analysis.tables import Flow
from paylint.faults.events import Note, Send
from paylint.faults.values import Fresh, among
from paylint.findings import Finding, Place, Step
from paylint.program.scopes import Site

_FINISHES = re.compile(r"confirm|pay$|execute|finalize|complete|payments_details|details$")


def happens_once(send: Send) -> bool:
    """It acts on one object that the provider already has, so a repeat is refused whatever its key."""
    last = re.findall(r"\w+", re.sub(r"(?<=\w)/\{\w*\}$", "", send.description))[-1]
    if last == "pay" and "/" in send.description:
        # `/invoices/{id}/pay` pays one invoice; `/api/pay` makes a payment.
        return "}" in send.description
    return send.operation in ("capture", "void") or bool(_FINISHES.match(last))


def takes_no_key(send: Send) -> bool:
    """Its provider has keys for other operations only."""
    listed = send.provider.key.operations if send.provider else ()
    return bool(listed) and send.operation not in listed


def lacks_key(send: Send) -> bool:
    """It is certain to carry no key, and either could or needs one."""
    return send.key is None and not send.key_may_be_hidden and not (takes_no_key(send) and happens_once(send))


def has_stable_key(send: Send) -> bool:
    return send.key_may_be_hidden if send.key is None else not among(send.key.origins, Fresh)


def where_made(flow: Flow, made: Fresh) -> Site:
    """The making of the key. A general helper, such as one that tells the time, is not to blame for its use."""
    assert flow.send.key
    scope = made.site.scope
    is_for_keys = scope in flow.functions or flow.world.knowledge.vocabulary.has("key_makers", scope.qualname)
    return made.site if made.kind in ("random", "clock") and is_for_keys else flow.send.key.site


def from_entry(flow: Flow, trail: tuple[Note, ...]) -> tuple[Note, ...]:
    """A trail, led in by the calls in those functions on the way that it does not pass through."""
    shown = {note.site.scope for note in trail}
    links = [link for link in flow.send.path[1:] if link.site.scope not in shown]
    return (*(Note(link.site, f"calls {link.callee.name}()") for link in links if link.callee), *trail)


def one_for_each_key(findings: Iterable[tuple[Flow, Site, Finding]]) -> list[Finding]:
    """Where one place makes the keys of several calls, the first call's finding names the others."""
    first: dict[Place, Finding] = {}
    for flow, call, found in findings:
        kept = first.setdefault(found.place, found)
        shown = {kept.call, *(step.place for step in kept.trace)}
        # Through a shared client, it is the caller that tells two payments apart.
        callers = [link.site for link in flow.send.path[1:] if link.callee is call.scope]
        for place in [site.place for site in (call, *callers) if site.place not in shown][:1]:
            step = Step(place, f"this {flow.send.noun} gets its key in the same way")
            first[found.place] = replace(kept, trace=(*kept.trace, step))
    return list(first.values())
