"""The reports that programs read: JSON, GitHub annotations and GitLab Code Quality. They keep every finding."""

import json
from typing import Any

from paylint import __version__
from paylint.catalogue import all_rules
from paylint.findings import Finding, Place
from paylint.reports.escaping import printable
from paylint.reports.report import Report


def to_json(document: object) -> str:
    # A CI runner reads a log for commands whatever its format; the escape means the same to a JSON parser.
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def render_json(report: Report) -> str:
    return to_json(
        {
            "version": __version__,
            "findings": [_finding(finding, report) for finding in report.findings],
            "skipped": [{"path": path, "reason": reason} for path, reason in report.skipped.items()],
            "notices": report.notices,
            "faulty_suppressions": [
                {**_start(fault.place), "message": fault.message} for fault in report.faulty_comments
            ],
            "fixed": [{"path": path, "rule": rule, "symbol": symbol} for path, rule, symbol in report.fixed],
            "summary": {
                "python_files": report.python_file_count,
                "money_calls": report.money_call_count,
                "suppressed": report.suppressed_count,
                "known": report.known_count,
            },
        }
    )


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "name": all_rules()[finding.rule].name,
        "severity": finding.severity,
        "message": finding.message,
        "help": finding.help,
        **report.whole(finding.place)._asdict(),
        "symbol": finding.symbol,
        "fingerprint": report.findings[finding],
        "call": finding.call and _start(finding.call),
        "trace": [{**_start(step.place), "message": step.message} for step in finding.trace],
    }


def _start(place: Place) -> dict[str, Any]:
    return {"path": place.path, "line": place.line, "column": place.column}


def render_github(report: Report) -> str:
    commands = []
    for finding in report.findings:
        place = report.whole(finding.place)
        properties = {"file": report.repository_path(place.path), "line": place.line, "endLine": place.end_line}
        # GitHub takes columns only for a span within one line.
        if place.end_line == place.line:
            properties.update(col=place.column, endColumn=place.end_column)
        properties["title"] = f"{finding.rule} {all_rules()[finding.rule].name}"
        steps = [
            f"{number}. {report.repository_path(step.place.path)}:{step.place.line}: {step.message}"
            for number, step in enumerate(finding.trace, 1)
        ]
        commands.append(_command(str(finding.severity), properties, [finding.message, *steps, f"help: {finding.help}"]))
    for path, reason in report.skipped.items():
        commands.append(_command("warning", {"file": report.repository_path(path), "title": "Not checked"}, [reason]))
    for place, message in report.faulty_comments:
        properties = {"file": report.repository_path(place.path), "line": place.line, "title": "paylint suppression"}
        commands.append(_command("warning", properties, [message]))
    return "".join(commands)


def _command(name: str, properties: dict[str, Any], lines: list[str]) -> str:
    listed = ",".join(
        f"{key}={_github_text(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{name} {listed}::{'%0A'.join(map(_github_text, lines))}\n"


def _github_text(text: str) -> str:
    return printable(text).replace("%", "%25")


def render_gitlab(report: Report) -> str:
    return to_json(
        [
            {
                "description": f"{finding.rule}: {finding.message}",
                "check_name": all_rules()[finding.rule].name,
                "fingerprint": fingerprint,
                "severity": "critical" if finding.severity == "error" else "minor",
                "location": {
                    "path": report.repository_path(finding.place.path),
                    "lines": {"begin": finding.place.line, "end": finding.place.end_line or finding.place.line},
                },
            }
            for finding, fingerprint in report.findings.items()
        ]
    )
