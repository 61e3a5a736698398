"""The reports that people read: diagnostics with excerpts, one line a finding, and counts by rule."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from paylint.catalogue import all_rules
from paylint.findings import Finding, Place
from paylint.masking import mask_secrets
from paylint.reports.causes import Diagnostic, group_by_cause
from paylint.reports.escaping import printable
from paylint.reports.report import Report
from paylint.reports.screen import Screen
from paylint.sources.discovery import is_python

_COLOURS = {"error": "red", "warning": "yellow"}
_EXCERPT_LINES = 4
_EXCERPT_WIDTH = 160
_INDENT = "   "


def render_text(report: Report, screen: Screen) -> str:
    diagnostics = group_by_cause(report.findings)
    blocks = ["\n".join(_diagnostic(diagnostic, report, screen)) for diagnostic in diagnostics]
    ending = [summary(report)]
    if diagnostics:
        ending.append(f"`paylint explain {diagnostics[0].lead.rule}` says why it matters and shows a fix.")
    wrapped = [textwrap.fill(line, screen.width) if screen.width else line for line in ending]
    return "\n\n".join([*blocks, "\n".join(wrapped)]) + "\n"


def render_concise(report: Report) -> str:
    return "".join(
        printable(f"{_spot(finding.place)}: {finding.severity}: {finding.message} [{finding.rule}]") + "\n"
        for finding in report.findings
    )


def render_statistics(report: Report) -> str:
    counts = Counter(finding.rule for finding in report.findings)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    return "".join(f"{count:5}  {code}  {all_rules()[code].name}\n" for code, count in rows)


def summary(report: Report) -> str:
    severities = Counter(diagnostic.lead.severity for diagnostic in group_by_cause(report.findings))
    found = " and ".join(counted(severities[name], name) for name in ("error", "warning") if severities[name])
    if not found:
        found = "No new findings" if report.known_count else "No findings"
        found += " in what could be read" if report.skipped else ""
    elif severities.total() < len(report.findings):
        found += f" ({len(report.findings)} findings)"
    files = counted(report.python_file_count, "Python file")
    if report.money_call_count:
        examined = f"Examined {counted(report.money_call_count, 'money call')} in {files}"
    else:
        examined = f"Found no money calls in {files}"
    held_back = [
        f"{count} {what}"
        for count, what in (
            (report.suppressed_count, "suppressed"),
            (report.known_count, "already known"),
            (len(report.skipped), "file not read" if len(report.skipped) == 1 else "files not read"),
        )
        if count
    ]
    return ". ".join([found, examined, *filter(None, [", ".join(held_back)])]) + "."


def remarks(report: Report) -> Iterator[str]:
    """What goes to standard error beside a report in any format."""
    for path, reason in report.skipped.items():
        yield f"{path}: not checked: {reason}"
    yield from (f"note: {notice}" for notice in report.notices)
    yield from (f"{_spot(fault.place)}: {fault.message}" for fault in report.faulty_comments)
    for path, rule, symbol in report.fixed:
        yield f"{path}: fixed: {rule}{f' in {symbol}' if symbol else ''} is in the baseline and no longer found"
    if report.fixed:
        yield f"note: --prune-baseline takes {'it' if len(report.fixed) == 1 else 'them'} out of the baseline"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _spot(place: Place) -> str:
    return f"{place.path}:{place.line}:{place.column}"


def _diagnostic(diagnostic: Diagnostic, report: Report, screen: Screen) -> Iterator[str]:
    lead = diagnostic.lead
    colour = _COLOURS[lead.severity or "warning"]
    yield from screen.labelled(_tag(lead), lead.message, len(_INDENT), fg=colour, bold=True)
    yield f"  {screen.paint('-->', fg='blue')} {printable(_spot(lead.place))}"
    yield from _excerpt(report.whole(lead.place), report.lines(lead.place.path), screen, colour)

    steps = [f"{number}. {step.place.path}:{step.place.line}" for number, step in enumerate(lead.trace, 1)]
    column = max(map(len, steps), default=0) + 1
    # On a narrow screen, aligned steps would leave no room for their words.
    aligned = screen.width is None or column < screen.width // 2
    for label, step in zip(steps, lead.trace, strict=True):
        hanging = len(_INDENT) + (column + 1 if aligned else 3)
        yield from screen.labelled(_INDENT + label.ljust(column if aligned else 0), step.message, hanging, fg="cyan")

    for finding in diagnostic.folded:
        elsewhere = "" if finding.place[:2] == lead.place[:2] else f"{finding.place.path}:{finding.place.line}: "
        yield from screen.labelled(f"{_INDENT}also:", f"{_tag(finding)} {elsewhere}{finding.message}", 9, bold=True)
    for help_line in dict.fromkeys(finding.help for finding in (lead, *diagnostic.folded) if finding.help):
        yield from screen.labelled(f"{_INDENT}help:", help_line, 9, fg="green", bold=True)


def _tag(finding: Finding) -> str:
    return f"{finding.severity}[{finding.rule}]"


def _excerpt(place: Place, lines: tuple[str, ...], screen: Screen, colour: str) -> Iterator[str]:
    """The first lines of the span, with the first of them underlined."""
    last = min(place.end_line, place.line + _EXCERPT_LINES - 1, len(lines))
    gutter = max(len(str(last)), 2)
    room = max((screen.width or _EXCERPT_WIDTH) - gutter - 3, 20)
    # A line that is too long is shown from a little before the span.
    too_long = place.line <= last and len(lines[place.line - 1]) > room
    skipped = max(place.column - 1 - room // 8, 0) if too_long else 0
    for number in range(place.line, last + 1):
        text = mask_secrets(lines[number - 1].rstrip(), config=not is_python(place.path))
        shown = _displayed(text[skipped : skipped + room + 1])
        shown = shown if len(shown) <= room else f"{shown[: room - 3]}..."
        yield f"{screen.paint(f'{number:>{gutter}} |', fg='blue')} {shown}".rstrip()
        if number == place.line:
            start = max(place.column - 1, len(text) - len(text.lstrip()))
            end = place.end_column - 1 if place.end_line == number else len(text)
            before = _cells(_displayed(text[skipped:start]))
            length = min(_cells(_displayed(text[start : min(end, start + room)])), room - before)
            carets = screen.paint("^" * max(length, 1), fg=colour, bold=True)
            yield f"{screen.paint(' ' * gutter + ' |', fg='blue')} {' ' * before}{carets}"


def _displayed(source: str) -> str:
    return printable(source.replace("\t", "    "))


def _cells(text: str) -> int:
    return sum(0 if combining(character) else 1 + (east_asian_width(character) in "WF") for character in text)
