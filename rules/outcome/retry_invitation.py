"""PAY106: after an ambiguous error a person is told that it failed, or to try again."""

from collections.abc import Iterator

from paylint.analysis.advice import consequence, finding
from paylint.analysis.consequences import messages
from paylint.faults.injection import AMBIGUOUS_FAULTS
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    for call, cell in project.code.cells(*AMBIGUOUS_FAULTS):
        for told in messages(cell):
            said = told.subject if len(told.subject) <= 60 else f"{told.subject[:57]}..."
            message = f'after {cell.injection.words} a person is told "{said}", but {consequence(cell.flow.send)}'
            help = "say that the payment is being confirmed, and offer no way to pay again until it is settled"
            yield finding("PAY106", told.site, message, help, told.trail, call)
