import subprocess
import sys

import pytest
import requests


def test_loading_the_plugin_imports_neither_the_server_nor_the_engine():
    script = (
        "import sys, pytest; before = set(sys.modules); import paylint.drill.plugin; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert sorted(loaded) == ["paylint", "paylint.drill", "paylint.drill.plugin"]


@pytest.fixture
def behind_a_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "internal.example")


def test_the_drill_is_exempt_from_proxies_and_other_exemptions_stay(behind_a_proxy, drill):
    assert requests.utils.should_bypass_proxies(drill.url, no_proxy=None)
    assert requests.utils.should_bypass_proxies("http://internal.example", no_proxy=None)
