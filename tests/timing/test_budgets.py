"""Each way of setting a timeout or a retry, and the budget that it gives."""

import pytest
from support.projects import Scratch

from paylint.loading import load_project
from paylint.timing.budgets import budget_of

CHARGE = '"https://psp.example/v1/charges", json={"amount": 5}'
STRIPE = "stripe.Refund.create(charge=order)"
ADAPTER = """
class Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, *args, timeout=12, **options):
        self.timeout = timeout
        super().__init__(*args, **options)

    def send(self, request, **options):
        if options.get("timeout") is None:
            options["timeout"] = self.timeout
        return super().send(request, **options)

session = requests.Session()
session.mount("https://", Adapter(timeout=44))
"""
PATCH = """
original = requests.adapters.HTTPAdapter.send
def bounded(self, request, timeout=None, **options):
    return original(self, request, timeout=timeout or 33, **options)
requests.adapters.HTTPAdapter.send = bounded
"""
RETRY = """
session = requests.Session()
session.mount("https://", requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(%s)))
"""
SUBCLASS = """
class Client(httpx.Client):
    def __init__(self):
        super().__init__(timeout=50)
"""
LOOP = f"""for attempt in range(3):
        try:
            return requests.post({CHARGE}, timeout=10)
        except requests.Timeout:
            time.sleep(attempt + 1)"""
IMPORTS = "import asyncio, functools, os, socket, time, urllib.request\n" + (
    "import Adyen, aiohttp, braintree, httpx, razorpay, requests, stripe, tenacity, urllib3\n"
)
URLOPEN = 'urllib.request.urlopen("https://psp.example/v1/charges", b"amount=5"'


def budget(tmp_path, setup, body, files=None):
    source = f"{IMPORTS}{setup}\nasync def charge(order, given):\n    {body}\n"
    scratch = Scratch.within(tmp_path, {"pay.py": source.encode(), **(files or {})})
    [(_, flow)] = load_project(scratch.root).code.money_flows()
    found = budget_of(flow)
    return found.limit, found.seconds


@pytest.mark.parametrize(
    ("setup", "body", "expected"),
    [
        ("", STRIPE, ("default", 241.5)),
        ("stripe.max_network_retries = 0", STRIPE, ("default", 80)),
        ("stripe.default_http_client = stripe.RequestsClient(timeout=(3, 20))", STRIPE, ("set", 61.5)),
        ("client = stripe.StripeClient('k')", "client.v1.refunds.create({'charge': order})", ("default", 80)),
        (
            "client = stripe.StripeClient('k', max_network_retries=1, http_client=stripe.RequestsClient(timeout=9))",
            "client.v1.refunds.create({'charge': order})",
            ("set", 18.5),
        ),
        (
            "gateway = braintree.BraintreeGateway(braintree.Configuration(timeout=25))",
            "gateway.transaction.sale({'amount': 5})",
            ("set", 25),
        ),
        (
            "braintree.Configuration.configure('e', timeout=26)",
            "braintree.Transaction.sale({'amount': 5})",
            ("set", 26),
        ),
        (
            "adyen = Adyen.Adyen()\nadyen.client.http_timeout = 70",
            "adyen.checkout.payments_api.payments(order)",
            ("set", 70),
        ),
        (
            "client = razorpay.Client()\nclient.enable_retry(True)",
            "client.payment.capture(order, 5, timeout=10)",
            ("set", 65),
        ),
        (ADAPTER + "client = razorpay.Client(session=session)", "client.payment.capture(order, 5)", ("set", 44)),
        (ADAPTER, f"session.post({CHARGE})", ("set", 44)),
        (ADAPTER, f"session.post({CHARGE}, timeout=7)", ("set", 7)),
        (PATCH, f"requests.post({CHARGE})", ("set", 33)),
        (
            "session = requests.Session()\nsession.request = functools.partial(session.request, timeout=35)",
            f"session.post({CHARGE})",
            ("set", 35),
        ),
        (SUBCLASS, f"Client().post({CHARGE})", ("set", 50)),
        ("socket.setdefaulttimeout(9)", f"requests.post({CHARGE})", ("none", None)),
        ("socket.setdefaulttimeout(9)", f"{URLOPEN})", ("set", 9)),
        ("", f"{URLOPEN}, 8)", ("set", 8)),
        ("", f"await aiohttp.ClientSession().post({CHARGE})", ("default", 300)),
        ("", f"requests.post({CHARGE}, timeout=int(os.getenv('WAIT', '21')))", ("set", 21)),
        ("", f"requests.post({CHARGE}, **order.options)", ("unknown", None)),
        ("", f"given.session.post({CHARGE})", ("unknown", None)),
        (RETRY % "2, allowed_methods=['POST'], backoff_factor=1", f"session.post({CHARGE}, timeout=10)", ("set", 32)),
        (RETRY % "total=2", f"session.post({CHARGE}, timeout=10)", ("set", 10)),
        ("", LOOP, ("set", 33)),
        (
            "@tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_fixed(2))",
            f"requests.post({CHARGE}, timeout=10)",
            ("set", 34),
        ),
        ("@tenacity.retry(stop=tenacity.stop_after_delay(15))", f"requests.post({CHARGE}, timeout=10)", ("set", 20)),
        ("@tenacity.retry", f"requests.post({CHARGE}, timeout=10)", ("none", None)),
        ("", "await asyncio.wait_for(stripe.Refund.create_async(charge=order), 50)", ("set", 50)),
    ],
)
def test_budget(tmp_path, setup, body, expected):
    assert budget(tmp_path, setup, body) == expected


@pytest.mark.parametrize(
    ("path", "text", "seconds"),
    [
        ("requirements.txt", "stripe==7.9.*\n", 80),
        ("requirements.txt", "stripe>=7\n", 241.5),
        ("pyproject.toml", '[project]\ndependencies = ["stripe>=8,<11"]\n', 80),
        ("poetry.lock", 'name = "stripe"\nversion = "12.1.0"\n', 241.5),
        ("uv.lock", 'name = "stripe"\nversion = "10.1.0"\n', 80),
    ],
)
def test_stripe_retries_by_default_from_version_11(tmp_path, path, text, seconds):
    assert budget(tmp_path, "", STRIPE, {path: text}) == ("default", seconds)
