import pytest
from support.projects import CHECKOUT, SHOP, Scratch

from paylint.checking.suppressions import read_suppressions
from paylint.loading import load_project

COMMENT = "# paylint: ignore[PAY101] voided by the acquirer"
WRITE = 'payment.status = "failed"'


def read(tmp_path, path, text):
    return read_suppressions(load_project(Scratch.within(tmp_path, {path: text}).root).sources, path)


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.py", f"a()\nb()  {COMMENT}\nc()", [(2, 2)]),
        ("a.py", f"{COMMENT}\n# more words\n\nb()\nc()", [(4, 4)]),
        ("a.py", f"b(\n    1,\n)  {COMMENT}\nc()", [(1, 3)]),
        ("a.py", f"if a:\n    b()\n{COMMENT}\nelse:\n    c()", [(4, 4)]),
        ("a.py", f"{COMMENT}\n@unique\nclass State:\n    A = 1", [(2, 3)]),
        ("a.py", f"b()  # noqa: E501  {COMMENT}", [(1, 1)]),
        ("a.py", f"b('{COMMENT}')", []),
        ("a.py", b"\xef\xbb\xbf\x0c\r\nb()  #PayLint:ignore[ pay101 ]: why\r\n", [(2, 2)]),
        ("nginx.conf", f"a;\nb; {COMMENT}\nc;", [(2, 2)]),
        ("compose.yaml", f"{COMMENT}\n# more words\nb: 1\nc: 2", [(1, 3)]),
        ("main.tf", "// paylint: ignore[timeout-as-failure] why\nb = 1", [(1, 2)]),
        ("policy.xml", "<!-- paylint: ignore[PAY101] why -->\n<b/>", [(1, 2)]),
    ],
)
def test_the_lines_that_a_comment_covers(tmp_path, path, text, lines):
    suppressions, faults = read(tmp_path, path, text)
    assert [(each.rule, each.first_line, each.last_line) for each in suppressions] == [
        ("PAY101", *each) for each in lines
    ]
    assert faults == []


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("# paylint: ignore[PAY101]", "only with a reason"),
        ("# paylint: ignore[PAY101]  # noqa: E501", "only with a reason"),
        ("# paylint: ignore[timeout-as-falure] why", "did you mean `timeout-as-failure`?"),
        ("# paylint: ignore why", "suppresses nothing"),
        ("# paylint: ingore[PAY101] why", "suppresses nothing"),
        ("# paylint disable=PAY101", "suppresses nothing"),
    ],
)
def test_a_faulty_comment_suppresses_nothing_and_says_why(tmp_path, comment, complaint):
    suppressions, [fault] = read(tmp_path, "a.py", f"b()  {comment}")
    assert suppressions == []
    assert complaint in fault.message


@pytest.mark.parametrize(("path", "anchor"), [("shop/checkout.py", WRITE), ("shop/gateway.py", "timeout=(5, 40),")])
def test_it_works_at_the_place_and_at_a_step(tmp_path, path, anchor):
    scratch = Scratch.within(tmp_path, SHOP)
    scratch.edit(path, anchor, f"{anchor}  {COMMENT}")
    report = scratch.report("--select", "PAY101")
    assert (report["findings"], report["faulty_suppressions"], report["summary"]["suppressed"]) == ([], [], 1)


def test_an_unused_one_is_reported_only_if_its_rule_ran(tmp_path):
    scratch = Scratch.within(tmp_path, {**SHOP, "shop/checkout.py": CHECKOUT.replace(WRITE, f"raise  {COMMENT}")})
    assert "shop/checkout.py:10:16: unused suppression" in scratch.paylint("check").stderr
    assert scratch.paylint("check", "--select", "PAY103").stderr == ""
