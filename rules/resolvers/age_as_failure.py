"""PAY404: a payment that was sent becomes failed only because time passed."""

import ast
import re
from collections.abc import Iterator

from paylint.analysis.advice import finding, recorded_as
from paylint.analysis.code import Code
from paylint.analysis.resolvers import is_sent_state
from paylint.analysis.schedules import state_name
from paylint.analysis.sweeps import writes_by_age
from paylint.faults.events import Answer, Event, Note
from paylint.faults.values import Const, among
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for write, sends in writes_by_age(code.world, code.money_files):
        sent = [state for state in _selected_states(write) if is_sent_state(code, state, write)]
        was_voided = any(each.send and each.send.operation == "void" for each in sends)
        if sent and not was_voided and not _provider_had_its_say(code, write):
            age = next(each for each in write.conditions if each.relation == "older")
            message = (
                f"a payment in {sent[0].spelling} is {recorded_as(write)} only because it is old, "
                "but it may have gone through"
            )
            help = "ask the provider, and hand what stays unknown to a person; time alone settles nothing"
            yield finding("PAY404", write.site, message, help, [Note(age.site, f"chosen by the age of `{age.name}`")])


def _selected_states(write: Event) -> list[Const]:
    """Each filter narrows the last, so only a state that they all allow is reached."""
    tests = [each.states for each in write.conditions if each.relation == "is" and each.states]
    allowed = [set(map(state_name, states)) for states in tests]
    return [state for states in tests[-1:] for state in states if all(state_name(state) in each for each in allowed)]


def _provider_had_its_say(code: Code, write: Event) -> bool:
    """Any test of a lookup's answer counts, except one that only finds that it has not succeeded yet."""
    for guard in write.guards:
        node = guard.site.node
        if among(guard.origins, Answer):
            said = {code.vocabulary.outcome(word) for word in re.findall(r"\w+", ast.unparse(node))} - {None}
            if (
                not isinstance(node, ast.Compare)
                or not said
                or (guard.holds and any(each and each.is_failure for each in said))
            ):
                return True
    return bool(write.handlers)
