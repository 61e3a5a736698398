from paylint.findings import Finding, Place
from paylint.reports.causes import group_by_cause

CALL = Place("psp.py", 3)


def finding(rule, line, severity="error", call=CALL):
    return Finding(rule, "message", "help", Place("pay.py", line), severity=severity, call=call)


def grouped(*findings):
    return [[each.rule for each in (lead, *folded)] for lead, folded in group_by_cause(findings)]


def test_one_family_at_one_place_is_one_diagnostic():
    findings = finding("PAY106", 9, "warning"), finding("PAY102", 9), finding("PAY101", 9)
    assert grouped(*findings) == [["PAY101", "PAY102", "PAY106"]]


def test_two_causes_at_one_place_stay_apart():
    assert grouped(finding("PAY601", 9, "warning"), finding("PAY307", 9, "warning")) == [["PAY307"], ["PAY601"]]


def test_an_error_takes_in_only_the_warnings_that_it_explains_at_its_own_call():
    explained, unrelated = finding("PAY303", 5, "warning"), finding("PAY601", 6, "warning")
    elsewhere = finding("PAY305", 7, "warning", Place("psp.py", 30))
    assert grouped(explained, unrelated, elsewhere, finding("PAY301", 9)) == [
        ["PAY301", "PAY303"],
        ["PAY305"],
        ["PAY601"],
    ]


def test_findings_about_no_call_are_not_folded():
    assert len(grouped(finding("PAY101", 1, call=None), finding("PAY201", 2, "warning", call=None))) == 2


def test_the_costliest_comes_first():
    findings = finding("PAY105", 1, "warning", None), finding("PAY103", 2), finding("PAY101", 3), finding("PAY301", 4)
    assert grouped(*findings) == [["PAY301"], ["PAY101"], ["PAY103"], ["PAY105"]]
