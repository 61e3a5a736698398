import pytest
from support.projects import Scratch

RETRY = """\
import uuid

import stripe


def pay(order):
    for _ in range(3):
        key = str(uuid.uuid4())
        try:
            return stripe.Charge.create(amount=order.total, currency="eur", idempotency_key=key)
        except stripe.APIConnectionError:
            continue
    raise TimeoutError
"""
HANDLERS = """\
import stripe


def pay(order):
    try:
        stripe.Charge.create(amount=order.total, currency="eur", idempotency_key=f"pay-{order.id}")
    except stripe.StripeError:
        order.status = "BROAD"
    except stripe.APIConnectionError:
        order.status = "NARROW"
    order.save()
"""


def handlers(broad, narrow):
    return HANDLERS.replace("BROAD", broad).replace("NARROW", narrow)


@pytest.mark.parametrize(("rule", "text"), [("PAY301", RETRY), ("PAY103", handlers("failed", "processing"))])
def test_the_finding_goes_and_a_second_run_changes_nothing(tmp_path, rule, text):
    twice = text + "\n\n" + text[text.index("def pay") :].replace("def pay", "def pay_again")
    scratch = Scratch.within(tmp_path, {"pay.py": twice.replace("\n", "\r\n").encode()})
    file = scratch.root / "pay.py"
    file.chmod(0o750)
    done = scratch.paylint("check", "--select", rule, "--fix")
    assert (done.returncode, done.stderr) == (0, "Fixed 2 findings in 1 file.\n")
    fixed = scratch.read("pay.py")
    assert sorted(map(str.strip, fixed.split("\r\n"))) == sorted(map(str.strip, twice.split("\n")))
    assert file.stat().st_mode & 0o777 == 0o750
    scratch.paylint("check", "--fix")
    assert scratch.read("pay.py") == fixed


def test_diff_changes_nothing_and_git_can_apply_it(tmp_path):
    scratch = Scratch.within(tmp_path, {"pay.py": RETRY.rstrip()}).commit()
    done = scratch.paylint("check", "--diff")
    assert (done.returncode, scratch.git("status", "--porcelain")) == (1, "")
    scratch.write({"fix.patch": done.stdout.encode()}).git("apply", "fix.patch")
    assert scratch.report("--select", "PAY301")["findings"] == []


def test_a_fix_that_would_cause_another_finding_is_not_made(tmp_path):
    text = handlers("processing", "failed")
    scratch = Scratch.within(tmp_path, {"pay.py": text})
    assert scratch.paylint("check", "--select", "PAY103", "--fix").returncode == 1
    assert scratch.read("pay.py") == text


def test_suppressed_findings_and_files_not_named_are_left_alone(tmp_path):
    suppressed = RETRY.replace("uuid4())", "uuid4())  # paylint: ignore[PAY301] a sandbox")
    scratch = Scratch.within(tmp_path, {"named.py": RETRY, "other.py": RETRY, "suppressed.py": suppressed})
    scratch.paylint("check", "--fix", "named.py", "suppressed.py")
    assert (scratch.read("other.py"), scratch.read("suppressed.py")) == (RETRY, suppressed)
    assert scratch.read("named.py") != RETRY
