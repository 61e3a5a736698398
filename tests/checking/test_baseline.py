import json

import pytest
from support.projects import CHECKOUT, SHOP, Scratch

from paylint.checking.identity import identify
from paylint.findings import Finding, Place
from paylint.loading import load_project

SECOND_ATTEMPT = CHECKOUT[CHECKOUT.index("    try:") :]


@pytest.fixture
def adopted(tmp_path):
    scratch = Scratch.within(tmp_path, {**SHOP, "paylint.toml": 'select = ["PAY101"]\nbaseline = "known.json"'})
    assert scratch.paylint("check", "--write-baseline", "known.json").returncode == 0
    return scratch


def entries(scratch):
    return json.loads(scratch.read("known.json"))["findings"]


def test_known_findings_pass_from_any_folder(adopted):
    assert adopted.paylint("check").returncode == 0
    assert adopted.places("--baseline", "../known.json", folder="shop") == []
    assert adopted.places("--no-baseline") == ["shop/checkout.py:10"]


def test_it_survives_moves_reformatting_and_a_rename(adopted):
    adopted.edit("shop/checkout.py", "def pay(payment):\n", "LIMIT = 1\n\n\ndef pay(payment):\n    print(LIMIT)\n")
    adopted.edit("shop/checkout.py", '= "failed"', "=(  # for now\n            'failed'\n        )")
    (adopted.root / "shop/checkout.py").rename(adopted.root / "shop/paying.py")
    report = adopted.report()
    assert (report["findings"], report["fixed"], report["summary"]["known"]) == ([], [], 1)


def test_a_second_identical_fault_is_new(adopted):
    adopted.write({"shop/checkout.py": CHECKOUT + SECOND_ATTEMPT, "shop/copy.py": CHECKOUT})
    assert adopted.places() == ["shop/checkout.py:15", "shop/copy.py:10"]
    assert len({finding["fingerprint"] for finding in adopted.report("--no-baseline")["findings"]}) == 3


def test_fixed_entries_are_reported_and_pruning_adds_none(adopted):
    adopted.write({"shop/checkout.py": "", "shop/other.py": CHECKOUT})
    assert "shop/checkout.py: fixed: PAY101" in adopted.paylint("check").stderr
    assert adopted.places("--prune-baseline") == ["shop/other.py:10"]
    assert entries(adopted) == []


@pytest.mark.parametrize("narrowing", [["shop/__init__.py"], ["--select", "PAY103"]])
def test_a_narrow_run_loses_no_entry(adopted, narrowing):
    before = adopted.read("known.json")
    adopted.paylint("check", *narrowing, "--write-baseline", "known.json")
    adopted.paylint("check", *narrowing, "--prune-baseline")
    assert adopted.read("known.json") == before


def test_nothing_is_pruned_while_code_cannot_be_read(adopted):
    adopted.edit("shop/gateway.py", "def charge", "def def charge")
    assert adopted.paylint("check", "--prune-baseline").returncode == 1
    assert len(entries(adopted)) == 1


def test_a_teams_notes_are_kept(adopted):
    adopted.edit("known.json", '"rule"', '"ticket": "OPS-1", "rule"')
    adopted.paylint("check", "--write-baseline", "known.json")
    assert entries(adopted)[0]["ticket"] == "OPS-1"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("<<<<<<< HEAD\n{}", "damaged"),
        ("[]", "not a paylint baseline"),
        ('{"version": 1, "findings": [{"path": 3}]}', "entry 1 needs"),
        ('{"version": 2}', "newer paylint"),
    ],
)
def test_a_bad_baseline_is_an_error_and_is_not_overwritten(tmp_path, content, complaint):
    scratch = Scratch.within(tmp_path, {"known.json": content})
    for option in ("--baseline", "--write-baseline"):
        done = scratch.paylint("check", option, "known.json")
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert complaint in done.stderr
    assert scratch.read("known.json") == content


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('fail(payment, "timed out")', (1, 1, 1, 27)),
        ("fail(payment, 'timed out')  # for now", (1, 1)),
        ('\nif late: fail(\n  payment,  # this one\n  u"timed out",\n)\nnext()', (2, 10)),
        ('(fail\n (payment, "timed out"))', (1, 2, 2, 24)),
    ],
)
def test_the_digest_in_stored_baselines_never_changes(tmp_path, text, place):
    sources = load_project(Scratch.within(tmp_path, {"a.py": text}).root).sources
    assert identify(Finding("PAY101", "", "", Place("a.py", *place)), sources).code == "a6f42a99069fd930"
