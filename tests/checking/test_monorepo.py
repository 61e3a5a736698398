from support.projects import CHECKOUT, GATEWAY, SHOP, Scratch

HARMLESS = "def charge(payment):\n    pass\n"


def service(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_each_service_has_its_nearest_settings(tmp_path):
    files = {
        "paylint.toml": 'ignore = ["PAY101"]',
        **service("plain", SHOP),
        **service("strict", {**SHOP, "paylint.toml": ""}),
        **service("mild", {**SHOP, "pyproject.toml": '[tool.paylint.severity]\nPAY101 = "warning"'}),
        **service("old", {**SHOP, "paylint.toml": '[per-path-ignores]\n"shop/check*.py" = ["PAY1"]'}),
    }
    findings = Scratch.within(tmp_path, files).report()["findings"]
    assert [(each["path"], each["severity"]) for each in findings if each["rule"] == "PAY101"] == [
        ("mild/shop/checkout.py", "warning"),
        ("strict/shop/checkout.py", "error"),
    ]


def test_modules_of_one_name_are_not_confused_with_or_without_settings(tmp_path):
    files = {**service("a", {**SHOP, "shop/gateway.py": HARMLESS}), **service("b", SHOP)}
    scratch = Scratch.within(tmp_path, files)
    assert scratch.places() == ["b/shop/checkout.py:10"]
    assert scratch.write({"a/paylint.toml": "", "b/paylint.toml": ""}).places() == ["b/shop/checkout.py:10"]


def test_a_trace_runs_into_a_shared_library(tmp_path):
    files = {
        "pyproject.toml": "",
        **service("libs", {"shop/__init__.py": "", "shop/gateway.py": GATEWAY}),
        **service("web", {"paylint.toml": "", "checkout.py": CHECKOUT}),
    }
    scratch = Scratch.within(tmp_path, files)
    assert scratch.places() == scratch.places("libs/shop/gateway.py") == ["web/checkout.py:10"]
