"""PAY407: payments are attempted more than once, and the resolver's grace period counts from creation."""

import re
from collections.abc import Iterator

from paylint.analysis.advice import finding, way_to
from paylint.analysis.code import Code
from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.repeats import is_resolver, repeats, selection
from paylint.faults.events import Kind, Note
from paylint.findings import Finding
from paylint.project import Project

_AGE_TEST = re.compile(r"(?i)(?:creat|insert|added)\w*[\W_]{0,9}(?:lte?\b|[<>])|- *\w+\.(?:date_)?creat")


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for call in code.provider_calls:
        for flow in call.flows if _may_test_age(call) else ():
            ages = [each for each in selection(flow) if each.relation == "older"]
            if not ages or not all(code.vocabulary.is_one("created_fields", each.name) for each in ages):
                continue
            if (call.send.role != "money" or is_resolver(flow)) and (retried := _attempted_again(code)):
                message = (
                    f"the grace period counts from `{ages[0].name}`, "
                    "so the resolver can run while a later attempt is still in flight"
                )
                help = "store the time of the last attempt, and count from that"
                yield finding("PAY407", ages[0].site, message, help, (retried, *way_to(flow)))


def _may_test_age(call: ProviderCall) -> bool:
    functions = {function for flow in call.flows for function in flow.functions}
    return any(_AGE_TEST.search(function.source) for function in functions)


def _attempted_again(code: Code) -> Note | None:
    """A retry that comes back to the same record later: by a queue or a schedule, not within one call."""
    for _, flow in code.money_flows():
        for repeat in repeats(flow):
            later = repeat.by_schedule or (
                repeat.retry
                and any(each.is_task and each.name == repeat.retry.mechanism for each in code.knowledge.retriers)
            )
            if later and repeat.retry and not repeat.cell.after(Kind.CREATE):
                return Note(repeat.retry.site, f"{repeat.retry.mechanism} attempts a payment again")
    return None
