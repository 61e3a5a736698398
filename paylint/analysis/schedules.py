"""Jobs that select their own records, and so send again what a fault leaves selectable."""

import ast
import re
from typing import NamedTuple

from paylint.analysis.entries import is_task, is_view
from paylint.analysis.tables import Cell, Flow
from paylint.faults.events import Event, Guard, Kind
from paylint.faults.values import STORED, Condition, Const, Filter, among
from paylint.knowledge.vocabulary import squash
from paylint.program.scopes import Function, Site, assigned_by, dotted

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*")
_COLUMN_SET = re.compile(r"(\w+)\s*=")
# How many variables back the query of a loop is looked for.
_MAX_STEPS_BACK = 3


class Selection(NamedTuple):
    site: Site
    # By the payment's state, rather than by a date or a flag of what is paid for.
    by_state: bool


def selected_again(cell: Cell) -> Selection | None:
    """The query of a batch job that will find the record again as the fault leaves it."""
    flow = cell.flow
    if flow.sending is None or cell.resends or is_view(flow.entry):
        return None
    batches = [guard for guard in flow.sending.guards if guard.condition is None]
    loop = next((guard for guard in batches if STORED in guard.origins and _is_loop(guard)), None)
    # A query inside the loop is about other records.
    conditions = _filters([loop] if loop else []) or _filters(batches)
    tested = _names_in_query(flow, loop.site) if loop else set()
    if not tested.isdisjoint(_fields_changed(cell)) or not _runs_by_itself(flow, tested):
        return None
    if query := next((each for each in conditions if each.relation == "is" and each.states), None):
        left = [write for write in cell.lasting_writes if write.field in (query.name, "status")]
        return Selection(query.site, True) if all(_is_among(write, query.states) for write in left) else None
    for query in (each for each in conditions if each.relation == "is not"):
        done, held = (
            any(_is_among(write, query.states) for write in each.lasting_writes) for each in (flow.success, cell)
        )
        if done and not held:
            return Selection(query.site, True)
    if loop and _only_success_counts(cell, tested, conditions):
        return Selection(loop.site, False)
    return None


def state_name(state: Const) -> str:
    """One spelling for `Status.IN_DOUBT` and `"in_doubt"`."""
    if isinstance(state.value, str) and len(state.value) > 2:
        return squash(state.value)
    return squash(state.label.rpartition(".")[2] or str(state.value))


def _filters(guards: list[Guard]) -> list[Condition]:
    return [found.condition for guard in guards for found in among(guard.origins, Filter)]


def _is_among(write: Event, states: tuple[Const, ...]) -> bool:
    return write.state is not None and state_name(write.state) in map(state_name, states)


def _runs_by_itself(flow: Flow, queried: set[str]) -> bool:
    """Nobody hands it a payment, an order or a request, nor what it selects its records by."""
    entry, vocabulary = flow.entry, flow.world.knowledge.vocabulary
    required = entry.parameters[bool(entry.owner) : len(entry.parameters) - len(entry.node.args.defaults)]
    given = [name for name in required if not vocabulary.ends_with("job_parameters", name)]
    is_told = any(vocabulary.first_of(("payment_records", "payable_records", "request_names"), name) for name in given)
    selects_by_them = bool(given) and (not queried or not queried.isdisjoint(given))
    return not selects_by_them and (is_task(entry) or not is_told)


def _is_loop(guard: Guard) -> bool:
    loops = (each for each in guard.site.scope.statements if isinstance(each, ast.For | ast.AsyncFor))
    return any(loop.iter is guard.site.node for loop in loops)


def _names_in_query(flow: Flow, iterable: Site) -> set[str]:
    """The names in what a loop runs over, in the variables behind it, and in the project's functions that they call."""
    parts: list[ast.AST] = [iterable.node]
    earlier = [each for each in iterable.scope.statements if each.lineno < iterable.node.lineno]
    for _ in range(_MAX_STEPS_BACK):
        variables = {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
        parts += [each for each in earlier if each not in parts and variables & set(map(dotted, assigned_by(each)))]
    called = {
        dotted(node).rpartition(".")[2] for part in parts for node in ast.walk(part) if isinstance(node, ast.Call)
    }
    vocabulary = flow.world.knowledge.vocabulary
    helpers: list[Function] = [
        function
        for name in sorted(called)
        if name and not (vocabulary.is_one("clock_calls", name) or vocabulary.is_one("query_calls", name))
        for function in flow.world.program.functions_named(name)
    ]
    return set(_NAME.findall(" ".join([*map(ast.unparse, parts), *(helper.source for helper in helpers)])))


def _fields_changed(cell: Cell) -> set[str]:
    """Other than states, which are judged by their values."""
    lasting = [
        event for event in cell.events if event.kind in (Kind.ASSIGN, Kind.SAVE) and not cell.is_rolled_back(event)
    ]
    changed = {event.field for event in lasting if event.kind is Kind.ASSIGN}
    changed |= {write.field for write in cell.lasting_writes}
    for event in lasting:
        if event.kind is Kind.SAVE and isinstance(call := event.at.node, ast.Call):
            changed.update(keyword.arg or "" for keyword in call.keywords)
            statement = ast.unparse(call.args[0]).lower() if call.args else ""
            changed.update(_COLUMN_SET.findall(statement.partition("where")[0]))
    vocabulary = cell.flow.world.knowledge.vocabulary
    return {field for field in changed if not vocabulary.ends_with("state_fields", field)}


def _only_success_counts(cell: Cell, tested: set[str], conditions: list[Condition]) -> bool:
    """Success takes the record out of the selection, and nothing that the fault leaves behind can."""
    success = cell.flow.success
    holds_it = (write.field in tested or (write.outcome and write.outcome.is_open) for write in cell.lasting_writes)
    made = cell.before(Kind.CREATE)
    if not all(map(cell.is_rolled_back, made)) or any(holds_it):
        return False
    # A check for an earlier row finds the one that the fault leaves, unless it asks for a state.
    checks = [guard for guard in success.flow.sending.guards if not _is_loop(guard)] if success.flow.sending else []
    asks_state = any(each.relation == "is" for each in _filters(checks))
    if cell.after(Kind.CREATE) and not asks_state and any(STORED in guard.origins for guard in checks):
        return False
    is_due = any(each.relation == "older" for each in conditions)
    if any(each.subject.endswith("deleted") for each in success.after(Kind.UNDO)) and not cell.after(Kind.UNDO):
        return True
    return not tested.isdisjoint(_fields_changed(success)) or (is_due and bool(made or success.after(Kind.CREATE)))
