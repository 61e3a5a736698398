"""The same drills charge twice on the example shop and once on its corrected twin."""

import importlib
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOUR = 3600


class Shop:
    def __init__(self):
        self.psp = importlib.import_module("shop.psp")
        self.reconcile = importlib.import_module("shop.reconcile").reconcile_payments
        self.browser = importlib.import_module("shop.app").app.test_client()

    def pay(self):
        order = {"order_id": "order-1", "item": "teapot", "card_token": "tok_visa"}
        return self.browser.post("/api/pay", json=order).status_code

    def reconcile_after(self, seconds):
        self.reconcile(time.time() + seconds)


@pytest.fixture
def open_shop(drill, monkeypatch, tmp_path):
    monkeypatch.setenv("PSP_URL", drill.url)
    monkeypatch.setenv("PSP_API_KEY", "test")
    monkeypatch.setenv("SHOP_DB", str(tmp_path / "shop.db"))

    def open_shop(name):
        monkeypatch.syspath_prepend(ROOT / "examples" / name)
        return Shop()

    yield open_shop
    for module in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[module]


each_shop = pytest.mark.parametrize(("name", "charges"), [("shop", 2), ("corrected_shop", 1)])


@each_shop
@pytest.mark.parametrize("step", ["stall", "in_flight", "reset", "truncate", "500", "502"])
def test_the_customer_tries_again_after_a_lost_reply(drill, open_shop, monkeypatch, name, charges, step):
    shop = open_shop(name)
    drill.script(step, "succeed")
    with monkeypatch.context() as impatient:
        if step in ("stall", "in_flight"):
            impatient.setattr(shop.psp, "TIMEOUT", (5, 0.02))
        shop.pay()
    shop.pay()
    shop.reconcile_after(HOUR)
    assert len(drill.charges) == charges


@each_shop
def test_the_worker_is_killed_and_the_resolver_runs_while_search_lags(drill, open_shop, monkeypatch, name, charges):
    shop = open_shop(name)
    real_charge = shop.psp.charge

    def charge_and_die(payment):
        real_charge(payment)
        sys.exit(1)  # As gunicorn does to a worker at its timeout.

    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(shop.psp, "charge", charge_and_die)
        shop.pay()
    shop.reconcile_after(HOUR)
    assert shop.pay() == 200
    assert len(drill.charges) == charges


@pytest.mark.parametrize("name", ["shop", "corrected_shop"])
def test_a_declined_customer_can_pay_again(drill, open_shop, name):
    shop = open_shop(name)
    drill.script("decline", "succeed")
    assert [shop.pay(), shop.pay(), shop.pay()] == [402, 200, 200]
    assert len(drill.charges) == 1


def test_the_corrected_shop_completes_a_payment_that_was_never_sent(drill, open_shop):
    shop = open_shop("corrected_shop")
    drill.script("refuse")
    assert shop.pay() == 202
    drill.script("succeed")
    shop.reconcile_after(HOUR)
    assert (shop.pay(), len(drill.charges)) == (200, 1)


def test_the_corrected_shop_does_not_replay_an_expired_key(drill, open_shop, caplog):
    shop = open_shop("corrected_shop")
    drill.script("reset", "succeed")
    shop.pay()
    drill.expire_keys()
    shop.reconcile_after(25 * HOUR)
    drill.assert_charged_at_most_once()
    assert "needs a person" in caplog.text


def test_the_corrected_shop_stops_replaying(drill, open_shop):
    shop = open_shop("corrected_shop")
    drill.script("500")
    shop.pay()
    for hours in range(1, 10):
        shop.reconcile_after(hours * HOUR)
    assert (len(drill.attempts), len(drill.charges), shop.pay()) == (4, 1, 202)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop", "AssertionError: 2 charges for one intent (POST /v1/charges): ch_1, ch_2"),
        ("corrected_shop", "1 passed"),
    ],
)
def test_the_drill_in_the_manual(tmp_path, name, expected):
    manual = (ROOT / "docs" / "drills.md").read_text(encoding="utf-8")
    test = tmp_path / "test_lost_reply.py"
    test.write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--rootdir={tmp_path}", str(test)]
    run = subprocess.run(command, cwd=ROOT / "examples" / name, capture_output=True, text=True)
    assert expected in run.stdout
