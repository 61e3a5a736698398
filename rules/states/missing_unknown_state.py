"""PAY201: a payment's state set has a failure state, and none for an outcome that is not known."""

from collections.abc import Iterator

from paylint.analysis.advice import finding, recorded_as
from paylint.analysis.code import Code
from paylint.analysis.state_sets import StateSet, is_named_for_payments, undeclared_set
from paylint.analysis.tables import Cell
from paylint.faults.events import Answer, Kind, Note
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.faults.values import among
from paylint.findings import Finding
from paylint.knowledge.vocabulary import Outcome
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    for states in (*code.state_sets, *_undeclared_sets(code)):
        if states.named(Outcome.UNKNOWN):
            continue
        failure = states.named(Outcome.FAILURE)[0]
        message = f"{states.name} has {failure} and no state for an outcome that is not known"
        help = f"add UNKNOWN to {states.name}, write it when a call gets no clear answer, and have a resolver settle it"
        cells = [cell for _, cell in code.cells(*AMBIGUOUS_FAULTS)]
        failed = [(cell, write) for cell in cells for write in cell.failures if states.holds(write)]
        if failed:
            cell, write = failed[0]
            trail = (*write.trail, Note(write.site, f"it is {recorded_as(write)}"))
            yield finding("PAY201", states.site, f"{message}, so {cell.injection.words} becomes {failure}", help, trail)
        elif states.named(Outcome.SUCCESS) and is_named_for_payments(states) and _needs_open_state(code, states, cells):
            yield finding("PAY201", states.site, message, help, severity="warning")


def _undeclared_sets(code: Code) -> list[StateSet]:
    """The columns of plain strings in which an ambiguous error is stored as a failure."""
    writes = (write for _, cell in code.cells(*AMBIGUOUS_FAULTS) for write in cell.failures)
    columns = {
        (write.model, write.field): write
        for write in writes
        if write.outcome is Outcome.FAILURE and not any(states.holds(write) for states in code.state_sets)
    }
    found = (undeclared_set(code.world, write, code.money_files) for write in columns.values())
    return [states for states in found if states and is_named_for_payments(states)]


def _is_left_open(states: StateSet, cells: list[Cell]) -> bool:
    writes = (write for cell in cells for write in cell.final_writes)
    return any(write.outcome and write.outcome.is_open and states.holds(write) for write in writes)


def _needs_open_state(code: Code, states: StateSet, cells: list[Cell]) -> bool:
    """A set that only hosted pages or a provider's own reports fill has no unknown outcomes to hold."""
    if _is_left_open(states, cells):
        return False
    if not code.money_calls:
        return not code.talks_to_providers and not states.named(Outcome.PROCESSING)
    successes = [flow.success for _, flow in code.money_flows() if _may_fill(states, flow.send.operation)]
    settled = [write for cell in successes for write in cell.after(Kind.WRITE) if states.holds(write)]
    is_copied = any(write.state is None and among(write.origins, Answer) for write in settled)
    return not is_copied and (bool(settled) or _is_plain_and_own(code, states))


def _is_plain_and_own(code: Code, states: StateSet) -> bool:
    """Nothing but "pending" is open, and the project itself decides on the failure."""
    opened = states.named(Outcome.PENDING, Outcome.PROCESSING)
    if len(opened) != 1 or not opened[0].lower().endswith("pending"):
        return False
    failure, holder = states.named(Outcome.FAILURE)[0], states.scope.name
    return any(code.program.modules_matching(rf"stat(?:us|e) ?= ?[\w.]*\b{holder}\.{failure}\b", code.money_files))


def _may_fill(states: StateSet, operation: str) -> bool:
    """A refund that marks a payment as refunded says nothing of how that payment was made."""
    return operation not in ("refund", "void") or "refund" in " ".join(states.about).lower()
