"""What a rule reports. One finding type feeds every format."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Place(NamedTuple):
    """A span in a file. The path is relative to the project's root, with `/`.

    Lines and columns count characters from 1, and the end column is the one after the span.
    An end of 0 means the end of the first line.
    """

    path: str
    line: int
    column: int = 1
    end_line: int = 0
    end_column: int = 0


class Step(NamedTuple):
    """One line of a trace."""

    place: Place
    message: str


@dataclass(frozen=True)
class Finding:
    rule: str
    message: str
    help: str
    place: Place
    trace: tuple[Step, ...] = ()
    # None takes the severity on the rule's page.
    severity: Severity | None = None
    # The enclosing function, class or config block: unlike the line, it survives unrelated edits.
    symbol: str = ""
    # The money call that this is about. An error there can explain a warning there.
    call: Place | None = None
