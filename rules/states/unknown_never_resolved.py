"""PAY202: an unknown state is written, and nothing reads it back."""

from collections.abc import Iterator

from paylint.analysis.advice import finding
from paylint.analysis.schedules import state_name
from paylint.analysis.state_reads import is_read
from paylint.faults.events import Note
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.knowledge.vocabulary import Outcome
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    code = project.code
    judged = set()
    for _, cell in code.cells(*AMBIGUOUS_FAULTS):
        for write in cell.final_writes:
            if write.outcome is not Outcome.UNKNOWN or write.state is None or state_name(write.state) in judged:
                continue
            judged.add(state_name(write.state))
            if not is_read(code.world, write.state, code.money_files):
                site = next((each.site for each in code.state_sets if each.holds(write)), write.site)
                message = (
                    f"{write.spelling} is written and nothing in the project reads it back, "
                    "so such payments stay unsettled"
                )
                help = f"add a job that selects {write.spelling} and asks the provider, or at least a listing for staff"
                yield finding(
                    "PAY202", site, message, help, (*cell.trail[:3], Note(write.site, f"{write.spelling} is written"))
                )
