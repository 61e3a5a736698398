"""The example shop has the faults that its README lists, and its corrected twin has none."""

import json

from support.projects import REPOSITORY, Scratch


def checked(tmp_path, name, *options):
    done = Scratch.within(tmp_path).paylint("check", f"examples/{name}", "--format=json", *options, folder=REPOSITORY)
    return done.returncode, json.loads(done.stdout)


def test_the_shop(tmp_path):
    status, report = checked(tmp_path, "shop")
    found = sorted((each["path"].removeprefix("examples/shop/"), each["rule"]) for each in report["findings"])
    assert status == 1
    assert found == [
        ("deploy/nginx.conf", "PAY701"),
        ("gunicorn.conf.py", "PAY701"),
        ("shop/app.py", "PAY106"),
        ("shop/checkout.py", "PAY101"),
        ("shop/checkout.py", "PAY102"),
        ("shop/models.py", "PAY201"),
        ("shop/psp.py", "PAY103"),
        ("shop/psp.py", "PAY301"),
        ("shop/psp.py", "PAY303"),
        ("shop/psp.py", "PAY401"),
        ("shop/reconcile.py", "PAY402"),
    ]


def test_the_corrected_shop_is_clean_with_every_rule_on(tmp_path):
    status, report = checked(tmp_path, "corrected_shop", "--select=ALL")
    assert (status, report["findings"], report["skipped"], report["notices"]) == (0, [], [], [])
    assert report["summary"]["money_calls"] == 1
