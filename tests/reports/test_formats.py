"""Each format, on findings made here, so that a rule's wording does not show."""

import json
import re

import pytest
from support.projects import Scratch

from paylint.checking.examining import Examination
from paylint.checking.sorting import Examined, Sorting
from paylint.findings import Finding, Place, Step
from paylint.loading import load_services
from paylint.reports.machine import render_github, render_gitlab, render_json
from paylint.reports.report import Report
from paylint.reports.sarif import render_sarif
from paylint.reports.screen import Screen
from paylint.reports.text import render_concise, render_text, summary

CALL = Place("shop/psp.py", 1)
TRACE = (Step(CALL, "the charge is sent"), Step(Place("shop/pay now.py", 1), "caught here"))
FAILED = Finding(
    "PAY101", "a timeout is FAILED", "keep it open", Place("shop/pay now.py", 2, 2), TRACE, "error", "pay", CALL
)
SERVER = Finding("PAY102", "so is a 5xx", "keep it open", FAILED.place, TRACE, "error", "pay", CALL)
FILES = {"shop/psp.py": "post()\n", "shop/pay now.py": b"except Timeout:\r\n\tfail(p, token='abc123')\r\n"}


@pytest.fixture
def report_on(tmp_path, monkeypatch):
    def make(findings, files=FILES, folder="", skipped=None, money_calls=1):
        root = Scratch.within(tmp_path, files).commit().root
        monkeypatch.chdir(root / folder)
        [service] = load_services([root])
        examination = Examination(findings, [], [], skipped or {}, [], money_calls)
        return Report.of(Sorting([Examined(service, frozenset(), examination)]))

    return make


def test_text(report_on):
    assert render_text(report_on([FAILED, SERVER]), Screen()).splitlines() == [
        "error[PAY101] a timeout is FAILED",
        "  --> shop/pay now.py:2:2",
        " 2 |     fail(p, token='******')",
        "   |     ^^^^^^^^^^^^^^^^^^^^^^^",
        "   1. shop/psp.py:1      the charge is sent",
        "   2. shop/pay now.py:1  caught here",
        "   also: error[PAY102] so is a 5xx",
        "   help: keep it open",
        "",
        "1 error (2 findings). Examined 1 money call in 2 Python files.",
        "`paylint explain PAY101` says why it matters and shows a fix.",
    ]


def test_text_fits_a_narrow_terminal(report_on):
    files = {**FILES, "shop/pay now.py": "\n" + "x = 1; " * 100 + "fail(p)"}
    finding = Finding("PAY101", "word " * 30, "word " * 30, Place("shop/pay now.py", 2, 701), TRACE, "error")
    lines = render_text(report_on([finding], files), Screen(width=40)).splitlines()
    assert max(map(len, lines)) <= 40
    excerpt = next(number for number, line in enumerate(lines) if "fail(p)" in line)
    assert lines[excerpt + 1].index("^^^^^^^") == lines[excerpt].index("fail(p)")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "No findings. Examined 1 money call in 2 Python files."),
        ({"money_calls": 0}, "No findings. Found no money calls in 2 Python files."),
        (
            {"skipped": {"shop/psp.py": "binary"}},
            "No findings in what could be read. Examined 1 money call in 2 Python files. 1 file not read.",
        ),
    ],
)
def test_summaries_of_no_findings_read_differently(report_on, options, expected):
    assert summary(report_on([], **options)) == expected


def test_concise_and_json_are_relative_to_the_working_folder(report_on):
    report = report_on([FAILED], folder="shop")
    assert render_concise(report) == "pay now.py:2:2: error: a timeout is FAILED [PAY101]\n"
    [finding] = json.loads(render_json(report))["findings"]
    assert (finding["name"], finding["path"], finding["end_column"]) == ("timeout-as-failure", "pay now.py", 25)
    assert finding["trace"][0] == {"path": "psp.py", "line": 1, "column": 1, "message": "the charge is sent"}


def test_github(report_on):
    assert render_github(report_on([FAILED], folder="shop")) == (
        "::error file=shop/pay now.py,line=2,endLine=2,col=2,endColumn=25,title=PAY101 timeout-as-failure::"
        "a timeout is FAILED%0A1. shop/psp.py:1: the charge is sent%0A2. shop/pay now.py:1: caught here"
        "%0Ahelp: keep it open\n"
    )


def test_gitlab(report_on):
    first, second = json.loads(render_gitlab(report_on([FAILED, SERVER], folder="shop")))
    assert first["location"] == {"path": "shop/pay now.py", "lines": {"begin": 2, "end": 2}}
    assert (first["check_name"], first["severity"]) == ("timeout-as-failure", "critical")
    assert first["fingerprint"] != second["fingerprint"]


def test_sarif_has_what_code_scanning_requires(report_on):
    log = json.loads(render_sarif(report_on([FAILED], folder="shop")))
    [run] = log["runs"]
    [result] = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (log["version"], rule["id"], result["ruleId"]) == ("2.1.0", "PAY101", "PAY101")
    assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    assert result["partialFingerprints"]["primaryLocationLineHash"]
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "shop/pay%20now.py"
    assert location["region"] == {"startLine": 2, "startColumn": 2, "endLine": 2, "endColumn": 25}
    steps = [step["location"]["message"]["text"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
    assert steps == ["the charge is sent", "caught here", "a timeout is FAILED"]


@pytest.mark.parametrize(
    "render",
    [
        lambda report: render_text(report, Screen()),
        lambda report: render_text(report, Screen(width=30)),
        *(render_concise, render_json, render_sarif, render_github, render_gitlab),
    ],
)
def test_escapes_and_ci_commands_stay_text(report_on, render):
    noise = "\x1b[2J \x9b \u202e ##[error]x ##vso[task.complete] ::stop-commands::x " * 3
    path = "::stop-commands::x\n::stop-commands::y,\x1b[1m\udcff.py"
    finding = Finding("PAY101", f"{noise}\n{noise}", noise, Place(path, 1), (Step(Place(path, 1), noise),), "error")
    output = render(report_on([finding], {path: f"fail()  # {noise}"}))
    assert not re.search(r"[\x1b\x9b\u202e\udcff]|##\w*\[|^\s*::stop", output, re.MULTILINE)
    assert "stop-commands" in output
