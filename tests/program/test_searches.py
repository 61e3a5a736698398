import json

import pytest
from support.projects import SHOP, Scratch

from paylint.analysis.sieve import Sieve
from paylint.catalogue import default_codes
from paylint.checking.cache import CacheEntry
from paylint.checking.examining import examine
from paylint.knowledge.library import Knowledge
from paylint.loading import load_services
from paylint.program.searches import Search, Searcher
from paylint.settings import Settings

FILES = {"a.py": b"import charge\n", "b.py": b"recharge()\n"}


@pytest.mark.parametrize(
    ("path", "content", "unchanged"),
    [
        ("a.py", b"# Longer.\nimport charge\n", True),
        ("a.py", b"import charge\ncharge()\n", False),
        ("a.py", b"import recharge\n", False),
        ("b.py", b"surcharge()\n", True),
        ("b.py", b"charge = 1\n", False),
        ("b.py", b"recharge(AMOUNT)\n", False),
    ],
)
def test_an_edit_matters_if_it_changes_an_answer(path, content, unchanged):
    searcher = Searcher(FILES)
    assert searcher.containing(["amount"], None) == []
    assert searcher.matching(r"charge\(", (), searcher.naming("charge")) == []
    stored = [Search(*search) for search in json.loads(json.dumps(searcher.made))]
    assert all(search.is_unchanged_by(path, content) for search in stored) == unchanged


PASSED_OVER = {"shop/labels.py": "# Not for requests.\n", "shop/page.html": "<h1>Shop</h1>\n"}
ROUTE = """
from flask import Flask

from shop.checkout import pay

app = Flask(__name__)


@app.post("/pay")
def view():
    pay(current_payment())
"""


@pytest.mark.parametrize(
    ("path", "added", "survives"),
    [
        ("shop/labels.py", "SIZE = 2\n", True),
        ("shop/labels.py", "def again(order):\n    pay(order)\n", False),
        ("shop/labels.py", "\0", False),
        ("shop/page.html", "<p>Please pay.</p>", True),
        ("shop/page.html", "<script>axios.post('/pay')</script>", False),
    ],
)
def test_a_stored_result_survives_an_edit_that_no_search_can_see(tmp_path, monkeypatch, path, added, survives):
    scratch = Scratch.within(tmp_path, {**SHOP, **PASSED_OVER, "shop/app.py": ROUTE})
    monkeypatch.setenv("PAYLINT_CACHE_DIR", str(scratch.cache))
    [service] = load_services([scratch.root])
    codes = default_codes()
    entry, project = CacheEntry(service, codes), service.project()
    entry.store(project, examine(project, codes))
    scratch.write({path: PASSED_OVER[path] + added})
    assert (CacheEntry(*load_services([scratch.root]), codes).load() is not None) == survives


@pytest.mark.parametrize(
    ("code", "passes"),
    [
        ("requests.post(url)", True),
        ("requests.post(url).json()", True),
        ("self.session.get(url)", True),
        ("send = self.session.post", True),
        ("getattr(requests, verb)(url)", True),
        ("to_thread(self.client.post, url)", True),
        ("import stripe; stripe.Refund.create(charge=one)", True),
        ("from requests import post; post(url)", True),
        ("self.gateway.charge(order)", True),
        ("post(url)", False),
        ("def make_request(url): pass", False),
        ("Payment.objects.create(order=order)", False),
        ("options.get(name)", False),
        ("request.session.get(name)", False),
    ],
)
def test_what_the_sieve_lets_through(code, passes):
    lines = Sieve(Knowledge(Settings())).lines_in(f"one = 1\r\n{code}\r\n".encode())
    assert set(lines) == ({2} if passes else set())
