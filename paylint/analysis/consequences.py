"""What else can follow from a fault, besides a failure write or a retry."""

import ast
from dataclasses import replace

from paylint.analysis.entries import is_entry_point, is_view
from paylint.analysis.tables import Cell, is_doubtful, is_same_effect
from paylint.faults.events import Event, Kind
from paylint.faults.messages import words_in
from paylint.faults.values import CAUSED, DOUBT, Const, Fresh, among, options
from paylint.faults.verdicts import is_response
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Site, statements_in

_ACTS = (Kind.SCHEDULE, Kind.SEND, Kind.RESEND, Kind.CREATE, Kind.TELL, Kind.SAVE, Kind.UNDO, Kind.CREDIT)


def messages(cell: Cell) -> list[Event]:
    """Words that tell a person that the payment failed, or to try again."""
    found, machine = cell.effects(Kind.TELL), cell.run.machine
    for ending in cell.run.endings:
        machine.state = ending.state
        for value in options(ending.value):
            responds = is_response(machine, value)
            if ending.kind != "return" and not responds and is_entry_point(cell.flow.entry):
                # It ends in a log.
                continue
            is_reply = responds or is_view(cell.flow.entry)
            # From any other function, only a plea to try again is surely meant for a person.
            said = [event for event in words_in(machine, [value]) if is_reply or event.returned][-1:]
            sure = [each for each in said if cell.causes(each) and not is_doubtful(each) and DOUBT not in value.origins]
            found += [replace(each, trail=ending.state.trail) for each in sure]
    return found


def failovers(cell: Cell) -> list[Event]:
    """The same payment sent to another provider, or by another method."""
    operation = cell.flow.send.operation
    alike = ("charge", "authorize") if operation in ("charge", "authorize") else (operation,)
    found = []
    for event in cell.after(Kind.SEND, Kind.RESEND):
        if not (event.send and event.send.operation in alike) or is_doubtful(event):
            continue
        loops = [each for each in cell.new_in(event) if each.kind in ("item", "provider")]
        if event.kind is Kind.SEND:
            loops += _later_alternatives(cell, event)
        trying = [each.site for each in loops if each.kind == "provider" and _stops_on_success(each.site)]
        if trying:
            found.append(replace(event, site=next(each for each in event.statements if each.scope is trying[0].scope)))
        elif not loops and event.kind is Kind.SEND and _is_reaction(cell, event):
            found.append(event)
    return found


def _later_alternatives(cell: Cell, event: Event) -> list[Fresh]:
    """The rounds of a loop over providers that lead to the event, and did not lead to the call that met the fault."""
    earlier = {each.serial for each in among(cell.sending.deciding_origins, Fresh)} if cell.sending else set()
    chosen = [each for guard in event.guards if guard.after_fault for each in among(guard.origins, Fresh)]
    return [each for each in chosen if each.kind == "provider" and each.serial not in earlier]


def _stops_on_success(loop: Site) -> bool:
    """A loop over alternatives leaves when one works; a loop over sellers or accounts pays them all."""
    return any(isinstance(each, ast.Break | ast.Return) for each in statements_in(getattr(loop.node, "body", [])))


def _is_reaction(cell: Cell, event: Event) -> bool:
    """In the handler or branch, or in the straight line after it; and no test has changed its mind on the way."""
    if not (cell.causes(event) and cell.is_peculiar(event)):
        return False
    later = [guard for guard in event.guards if guard.after_fault]
    open_tests = [guard for guard in later if not guard.decided]
    taken = cell.flow.sending.turns if cell.flow.sending else frozenset()
    if any((guard.site.node, not guard.holds) in taken for guard in open_tests):
        return False
    if any(guard.by_fault for guard in later):
        return True
    sent = cell.flow.send
    if event.send and (event.send.site.scope, event.send.description) == (sent.site.scope, sent.description):
        # The same request, such as after a new token.
        return False
    follows_success_too = any(
        other.site == event.site and other.send and event.send and other.send.site == event.send.site
        for other in cell.flow.success.after(Kind.SEND)
    )
    return not follows_success_too and not any(each.site.scope in cell.flow.functions for each in open_tests)


def false_success(cell: Cell) -> Event | None:
    """Success recorded, or the order fulfilled, with nothing to show that money moved."""
    outcomes = {write.outcome for write in cell.final_writes if write.after_fault}
    if not outcomes <= {Outcome.SUCCESS, None} or cell.flow.send.operation == "void" or failovers(cell):
        return None
    for event in cell.after(Kind.WRITE, Kind.FULFIL, Kind.SEND):
        if event.send and event.send.role != "other":
            return None
        is_success = event.kind is Kind.FULFIL or (event.outcome is Outcome.SUCCESS and event in cell.final_writes)
        # Many a project's name for "sent, and not yet settled".
        is_success = is_success and not cell.flow.world.knowledge.vocabulary.has("unsettled_successes", event.spelling)
        is_tested = any(guard.after_fault and not guard.decided and CAUSED in guard.origins for guard in event.guards)
        as_on_success = any(is_same_effect(event, other) for other in cell.flow.success.after(event.kind))
        if is_success and (event.handlers or as_on_success) and not is_tested and event in cell.effects(event.kind):
            return event
    return None


def leaves_no_trace(cell: Cell) -> bool:
    """Nothing is recorded, raised, scheduled or returned, and the record was not already in an open state."""
    if (
        cell.escapes
        or cell.flow.has_callers
        or cell.after(Kind.WRITE)
        or any(map(cell.is_peculiar, cell.after(*_ACTS)))
    ):
        return False
    if any(write.outcome and write.outcome.is_open for write in cell.lasting_writes):
        return False
    returned = (value for ending in cell.run.endings for value in options(ending.value))
    return not any(CAUSED in each.origins and not (isinstance(each, Const) and each.value is None) for each in returned)
