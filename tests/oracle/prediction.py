"""What the engine's fault table says of a generated program, set beside what the program really did."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from paylint.faults.injection import AMBIGUOUS_FAULTS, Fault
from paylint.knowledge.vocabulary import Outcome
from paylint.loading import load_project
from paylint.timing.repeats import library_repeat

# The table's row for each of the drill's faults, and the HTTP status that picks the cell.
ROWS = {
    "refused": (Fault.NOT_SENT, None),
    "read_timeout": (Fault.READ_TIMEOUT, None),
    "reset": (Fault.RESET, None),
    "truncated": (Fault.GARBLED, None),
    "500_json": (Fault.SERVER_ERROR, 500),
    "502_html": (Fault.SERVER_ERROR, 502),
    "decline": (Fault.DECLINE, 402),
    "success": (Fault.SUCCESS, None),
}
# The drill shows these in one of the several ways that a network can. Any other row must be right in every cell.
_SHOWN_ONE_WAY = ("refused", "reset")
_STATUSES = {Outcome.SUCCESS: "succeeded", Outcome.FAILURE: "failed", Outcome.UNKNOWN: "unknown"}


class Effects(NamedTuple):
    status: str
    escapes: bool
    keys: str


class Disagreement(NamedTuple):
    fault: str
    aspect: str
    predicted: object
    observed: object

    def __str__(self):
        return f"{self.fault}: {self.aspect} predicted {self.predicted}, observed {self.observed}"


def disagreements(program, observed):
    with tempfile.TemporaryDirectory() as folder:
        program.write(Path(folder))
        flows = [flow for _, flow in load_project(Path(folder)).code.money_flows()]
        entries = [flow.entry.name for flow in flows]
        from_entry = [flow for flow in flows if flow.entry.name == program.entry_function]
        if not from_entry:
            return [Disagreement("any", "entry", entries, program.entry_function)]
        found = (each for flow in from_entry for fault in ROWS for each in _compare(program, flow, fault, observed))
        return list(dict.fromkeys(found))


def _compare(program, flow, fault, observed):
    seen = observed[fault]
    real = Effects(seen.status, seen.escaped is not None, seen.keys)
    predicted = [
        Effects(_status(cell), cell.escapes, "not sent" if fault == "refused" else _keys(cell))
        for cell in _cells(program, flow, fault)
    ]
    if not predicted:
        return [Disagreement(fault, "cell", "none", "one")]
    if fault in _SHOWN_ONE_WAY and real in predicted:
        return []
    return [
        Disagreement(fault, aspect, said, happened)
        for effects in predicted
        for aspect, said, happened in zip(Effects._fields, effects, real, strict=True)
        if said != happened
    ]


def _cells(program, flow, fault):
    row, status = ROWS[fault]
    if fault == "read_timeout" and program.traits["call"] == "wait_for":
        # The grammar's deadline is shorter than the client's own timeout.
        row = Fault.DEADLINE
    if fault == "refused" and program.traits["client"] == "requests":
        # requests raises one class for a refusal and a reset. Its "not sent" row is the connect timeout.
        row = Fault.RESET
    # The drill repeats one fault, so a cell whose later attempts meet another has no counterpart.
    return [cell for cell in flow.cells(row) if cell.injection.status == status and not cell.injection.then_raises]


def _status(cell):
    stored = {_STATUSES.get(event.outcome, str(event.outcome)) for event in cell.final_writes if not event.returned}
    if any(all(write.returned for write in ending.state.writes) for ending in cell.run.endings):
        stored.add("untouched")
    return " or ".join(sorted(stored)) or "nothing"


def _keys(cell):
    """What the provider sees, the SDK's own keys and retries included."""
    send = cell.flow.send
    sdk_makes_keys = bool(send.profile.resends.retries)
    if cell.resends and (any(map(cell.new_in_key, cell.resends)) or (sdk_makes_keys and not send.key)):
        return "different keys"
    if cell.resends or cell.resent_below or (sdk_makes_keys and _sdk_retries(cell)):
        return "same key" if send.key or sdk_makes_keys else "no key"
    return "one request"


def _sdk_retries(cell):
    if cell.fault is Fault.GARBLED and not cell.flow.send.callee.path.endswith("_async"):
        # Over requests, Stripe retries only timeouts and connection errors.
        return False
    return cell.fault in AMBIGUOUS_FAULTS and library_repeat(cell.flow).attempts != 1
