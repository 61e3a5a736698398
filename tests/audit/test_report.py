import json

import pytest
from support.audits import CAREFUL_SHOP, nginx
from support.projects import CHECKOUT, GATEWAY, SHOP, Scratch

RETRY_WITH_NEW_KEY = """\
import uuid
import requests


def refund(payment):
    for _ in range(3):
        try:
            return requests.post(
                "https://api.stripe.com/v1/refunds",
                data={"amount": payment.amount},
                headers={"Idempotency-Key": str(uuid.uuid4())},
                timeout=(5, 40),
            )
        except requests.Timeout:
            continue
"""


def gap(audit, title):
    [found] = [each for each in audit.unseen if each.title.startswith(title)]
    return found


def test_causes_are_ranked_by_consequence(audited):
    audit = audited({**SHOP, "shop/refunds.py": RETRY_WITH_NEW_KEY})

    errors = [(each.consequence, each.lead.rule) for each in audit.problems if each.lead.severity == "error"]
    assert errors == [("Pays twice", "PAY301"), ("Charged but shown as failed", "PAY101")]
    assert audit.verdict.answer.startswith("Yes.")
    assert audit.verdict.sentences[-1].startswith("Start with finding 1, at shop/refunds.py:11")


def test_a_correct_call_is_described_too(audited):
    audit = audited(CAREFUL_SHOP)
    [call] = audit.money_calls

    assert (audit.verdict.rating, call.rating, call.provider, call.operation) == ("safe", "safe", "Stripe", "charge")
    assert [each.text for each in (*call.reached_from, *call.timeouts, *call.budget)] == [
        "route /pay",
        "connect 5 s, read 40 s",
        "40 s",
    ]
    table = {row.fault: [(each.result, each.at.line) for each in row.reactions] for row in call.faults}
    assert table["Not sent"] == [("failed", 16)]
    assert table["Read timeout"] == table["Reset"] == table["5xx"] == [("open", 20)]


def test_a_library_that_leaves_the_outcome_to_its_callers_gets_no_all_clear(audited):
    audit = audited({"gateway.py": CAREFUL_SHOP["shop/gateway.py"]})

    assert (audit.problems, audit.verdict.rating) == ([], "neutral")
    assert [check.status for check in audit.checklist if check.id == "timeout-not-failed"] == ["not visible"]


def test_a_retry_shows_who_repeats_the_call_and_with_which_key(audited):
    [call] = audited({"refunds.py": RETRY_WITH_NEW_KEY}).money_calls
    [timeout] = [row.reactions[0] for row in call.faults if row.fault == "Read timeout"]

    assert (timeout.rating, timeout.text.partition(",")[0]) == ("unsafe", "sent again with a new key")
    assert call.retries[0].text.endswith("3 attempts")
    assert call.budget[0].text == "120 s: 3 attempts x 40 s"
    assert call.key[0].text == "`Idempotency-Key`, from uuid4(), not stored before the call"


def test_ways_that_differ_are_told_apart(audited):
    [call] = audited({**CAREFUL_SHOP, "shop/checkout.py": CHECKOUT.replace("def pay", "def renew")}).money_calls
    [row] = [row for row in call.faults if row.fault == "Read timeout"]

    assert [(each.rating, each.via) for each in row.reactions] == [("unsafe", ("renew()",)), ("safe", ("pay()",))]


def test_a_chain_is_to_scale(audited):
    [chain] = audited({**CAREFUL_SHOP, **nginx("10s")}).chains

    rungs = [(each.name, chain.share(each), each.gives_up_early) for each in (*chain.hops, chain.call)]
    assert rungs == [("nginx", 0.1, True), ("gunicorn", 1.0, False), ("Money call", 0.4, False)]


def test_a_timeout_that_is_not_known_is_listed_and_meets_nothing(audited):
    audit = audited({**SHOP, "shop/gateway.py": GATEWAY.replace("(5, 40)", "load().wait")})

    assert [str(each.at) for each in gap(audit, "Timeouts").cases] == ["shop/gateway.py:5"]
    assert [check.status for check in audit.checklist if check.id == "timeouts"] == ["not visible"]


def test_what_could_not_be_read_is_never_clean(audited):
    audit = audited({**CAREFUL_SHOP, "shop/refunds.py": "def refund(:\n    requests.post(url)\n"})

    assert audit.verdict.rating == "unknown"
    assert gap(audit, "Files that could not be read").settings == 'exclude = ["shop/refunds.py"]'


@pytest.mark.parametrize(
    ("files", "title"),
    [
        (CAREFUL_SHOP, "Routes that no config"),
        ({**SHOP, "shop/refunds.py": "def refund(:\n    requests.post(url)\n"}, "Files that could not be read"),
        ({"pay.py": "def pay(provider, order):\n    provider.charge(amount=order.total)\n"}, "Money calls through"),
        ({"payments.py": "import requests\ndef send(url, body):\n    requests.post(url, json=body)\n"}, "Requests in"),
        ({"app.py": "def run(order):\n    Gateway().charge(order)\nclass Gateway:\n    def charge(s, o): ..."}, ""),
    ],
)
def test_the_settings_offered_resolve_the_gap(tmp_path, files, title):
    scratch = Scratch.within(tmp_path, files)

    def gaps():
        done = scratch.paylint("audit", "--format", "json")
        assert done.returncode in (0, 1), done.stderr
        return {each["title"]: each for each in json.loads(done.stdout)["unseen"] if each["title"].startswith(title)}

    offered = next(iter(gaps().values()))
    scratch.write({"paylint.toml": offered["settings"]})
    assert offered["title"] not in gaps()


def test_held_back_findings_are_listed_and_withhold_the_all_clear(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP)
    scratch.paylint("check", "--write-baseline", "known.json")
    scratch.write({"paylint.toml": 'baseline = "known.json"'})

    done = scratch.paylint("audit", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["problems"], report["verdict"]["rating"]) == (0, [], "unknown")
    assert any(case["text"].startswith("PAY101") for each in report["unseen"] for case in each["cases"])
    assert scratch.paylint("audit", "--no-baseline").returncode == 1


def test_a_project_with_no_payments_gets_no_checklist(audited):
    audit = audited({"blog.py": "def title(post):\n    return post.title\n"})

    assert (audit.verdict.answer, audit.checklist, audit.money_calls) == ("No money calls were found.", [], [])


def test_the_output_file_names_the_format_and_the_bytes_repeat(tmp_path):
    scratch = Scratch.within(tmp_path, {**SHOP, "shop/refunds.py": RETRY_WITH_NEW_KEY})

    done = scratch.paylint("audit", "--output", "../audit.html", PYTHONHASHSEED="1")
    again = scratch.paylint("audit", "--format", "html", "--exit-zero", "--no-cache", PYTHONHASHSEED="2")
    assert (done.returncode, again.returncode) == (1, 0)
    assert "Pays twice" in done.stdout
    assert scratch.read("../audit.html") == again.stdout


def test_a_missing_path_is_a_wrong_call(tmp_path):
    done = Scratch.within(tmp_path).paylint("audit", "nowhere")
    assert (done.returncode, done.stderr) == (2, "paylint: nowhere: No such file or directory\n")
