"""SARIF 2.1.0, with the fields that GitHub code scanning requires."""

import os
import re
from typing import Any
from urllib.parse import quote

from paylint import __version__
from paylint.catalogue import Rule, all_rules
from paylint.findings import Finding, Place
from paylint.reports.machine import to_json
from paylint.reports.report import Report

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def render_sarif(report: Report) -> str:
    notifications = [
        {
            "level": "error",
            "message": _message(f"Not checked: {reason}"),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(path, report)}}],
        }
        for path, reason in report.skipped.items()
    ]
    notifications += [{"level": "note", "message": _message(notice)} for notice in report.notices]
    rules = [_rule(rule) for rule in all_rules().values()]
    run = {
        "tool": {"driver": {"name": "paylint", "semanticVersion": __version__, "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, report) for finding in report.findings],
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name.replace("-", " ").capitalize()},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": rule.severity, "enabled": rule.on_by_default},
        "properties": {"tags": ["reliability", "payments"], "problem.severity": rule.severity},
    }


def _result(finding: Finding, report: Report) -> dict[str, Any]:
    result = {
        "ruleId": finding.rule,
        "ruleIndex": list(all_rules()).index(finding.rule),
        "level": finding.severity,
        "message": _message(f"{finding.message}\nHelp: {finding.help}"),
        "locations": [_location(finding.place, report)],
        # GitHub reads only the first; it is given so that an alert does not depend on the text of nearby lines.
        "partialFingerprints": dict.fromkeys(("primaryLocationLineHash", "paylint/v1"), report.findings[finding]),
    }
    if finding.trace:
        steps = [*finding.trace]
        if steps[-1].place[:2] != finding.place[:2]:
            steps.append(steps[-1]._replace(place=finding.place, message=finding.message))
        locations = [{"location": {**_location(place, report), "message": _message(text)}} for place, text in steps]
        result["codeFlows"] = [{"threadFlows": [{"locations": locations}]}]
    return result


def _message(text: str) -> dict[str, str]:
    # In a SARIF message `[text](target)` is a link.
    return {"text": re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)}


def _location(place: Place, report: Report) -> dict[str, Any]:
    place = report.whole(place)
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"physicalLocation": {"artifactLocation": _artifact(place.path, report), "region": region}}


def _artifact(path: str, report: Report) -> dict[str, str]:
    return {"uri": quote(os.fsencode(report.repository_path(path))), "uriBaseId": "%SRCROOT%"}
