"""PAY305: the request differs between attempts under one key."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.faults.events import Note
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, flow in project.code.money_flows():
        key = flow.send.key
        for cell in flow.cells(*AMBIGUOUS_FAULTS) if key and key.certain else ():
            for event in cell.resends[:1]:
                changing = [each for each in cell.new_in(event) if each.kind in ("random", "clock", "counter")]
                if changing and not cell.new_in_key(event):
                    message = (
                        f"the request takes {changing[0].name} on each attempt, "
                        "so one key is sent with different requests"
                    )
                    trail = (*event.trail, Note(changing[0].site, f"{changing[0].name} is different this time"))
                    yield finding(
                        "PAY305",
                        call.site,
                        message,
                        "build the request once, before the first attempt, and send it unchanged",
                        trail,
                        call,
                    )
