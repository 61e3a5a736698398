"""Each profile against the installed library, so that drift is noticed. Nothing here makes a request."""

import asyncio
import builtins
import importlib
import importlib.util
import re
from functools import cache
from pathlib import Path

import pytest

from paylint.knowledge.library import Knowledge
from paylint.knowledge.profile import OPERATIONS, segments
from paylint.settings import Settings

KNOWLEDGE = Knowledge(Settings())
# Where each library keeps its exception classes.
ERROR_MODULES = {
    "Adyen": "Adyen.exceptions",
    "aiohttp": "aiohttp",
    "Braintree": "braintree.exceptions braintree.exceptions.braintree_error braintree.exceptions.http.timeout_error "
    "braintree.exceptions.http.connection_error",
    "Checkout.com": "checkout_sdk.exception",
    "GoCardless": "gocardless_pro.errors",
    "http.client": "http.client",
    "httpx": "httpx",
    "Mollie": "mollie.api.error",
    "PayPal": "paypalserversdk.exceptions.api_exception paypalserversdk.exceptions.error_exception",
    "PayPal Checkout SDK": "paypalhttp",
    "PayPal REST SDK": "paypalrestsdk.exceptions",
    "python": "asyncio socket ssl json",
    "Razorpay": "razorpay.errors",
    "requests": "requests.exceptions",
    "Square": "square.core.api_error",
    "Stripe": "stripe stripe._error",
    "urllib": "urllib.error",
    "urllib3": "urllib3.exceptions",
    "YooKassa": "yookassa.domain.exceptions",
}
# Odoo cannot be installed from PyPI.
WITH_ERRORS = [profile.name for profile in KNOWLEDGE.profiles if profile.errors and profile.name != "Odoo"]
# Two generations of one package cannot be installed together.
WITH_CALLS = [each.name for each in KNOWLEDGE.profiles if each.calls and "square_legacy" not in each.imports]
# Calls of earlier releases, which projects still pin.
EARLIER_CALLS = {
    "PayPal": ("orders_authorize", "orders_capture", "captures_refund"),
    "Square": ("is_valid_webhook_event_signature",),
    "Stripe": ("parse_thin_event", "Charge.refund"),
}


def real_errors(name):
    modules = [importlib.import_module(module) for module in ERROR_MODULES[name].split()]
    return {
        label: value
        for module in reversed(modules)
        for label, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, BaseException) and label == value.__name__
    }


def engine_name(error):
    return KNOWLEDGE.error_name(f"{error.__module__}.{error.__name__}")


def is_known(error):
    profile = KNOWLEDGE.by_import.get(error.__module__.partition(".")[0])
    return error.__module__ == "builtins" or (profile and error.__name__ in profile.errors)


@pytest.mark.parametrize("name", WITH_ERRORS)
def test_each_listed_class_has_the_bases_that_the_library_gives_it(name):
    real = real_errors(name)
    listed = KNOWLEDGE.by_name[name].errors
    assert not listed.keys() - real.keys()
    for error in map(real.get, listed):
        bases = {engine_name(base) for base in error.__mro__ if is_known(base)}
        if TimeoutError not in error.__mro__ and asyncio.TimeoutError in error.__mro__:
            # Profiles describe Python 3.11, which made the two one class.
            bases.add("OSError")
            bases.add("TimeoutError")
        assert KNOWLEDGE.ancestors(engine_name(error)) == bases, error


@pytest.mark.parametrize("name", WITH_ERRORS)
def test_no_handler_that_catches_a_listed_class_is_unknown(name):
    real = real_errors(name)
    listed = KNOWLEDGE.by_name[name].errors
    bases = {base for label in listed if label in real for base in real[label].__mro__}
    assert not {label for label, error in real.items() if error in bases and not is_known(error)}


@pytest.mark.parametrize("name", KNOWLEDGE.by_name)
def test_each_fault_raises_a_class_that_is_described(name):
    profile = KNOWLEDGE.by_name[name]
    listed = [each for faults in (profile.faults, profile.wrapped) for each in vars(faults).values()]
    for raised in (raised for names in listed if isinstance(names, tuple) for raised in names):
        root, _, last = raised.rpartition(".")
        owner = KNOWLEDGE.by_import.get(root, profile)
        assert hasattr(builtins, last) if root == "builtins" else last in owner.errors, raised


@cache
def source_files(package):
    spec = importlib.util.find_spec(package)
    assert spec, f"{package} is not installed: install paylint's `test` extra"
    return [path for folder in spec.submodule_search_locations for path in Path(folder).rglob("*.py")]


@pytest.mark.parametrize("name", WITH_CALLS)
def test_each_listed_call_is_defined_in_the_library(name):
    profile = KNOWLEDGE.by_name[name]
    files = [path for package in profile.imports for path in source_files(package)]
    text = "\n".join(path.read_text(encoding="utf-8") for path in files)
    defined = set(re.findall(r"(?:def|class) (\w+)", text))
    spellings = {segments(each)[-1] for each in defined | set(re.findall(r"self\.(\w+)\b *[:=]", text))}
    missing = {
        pattern
        for patterns in profile.calls.values()
        for pattern in patterns
        if pattern.rpartition(".")[2] not in defined or not spellings.issuperset(segments(pattern)[:-1])
    }
    assert not missing - set(EARLIER_CALLS.get(name, ()))


def test_each_stripe_call_is_a_method_of_its_own_resource():
    import stripe

    holders = (stripe, stripe.checkout, stripe.treasury)
    for patterns in KNOWLEDGE.by_name["Stripe"].calls.values():
        for pattern in set(patterns) - set(EARLIER_CALLS.get("Stripe", ())):
            resource, _, method = pattern.rpartition(".")
            if resource[:1].isupper():
                assert any(hasattr(getattr(holder, resource, None), method) for holder in holders), pattern


@pytest.mark.parametrize("name", KNOWLEDGE.by_name)
def test_a_key_is_listed_for_known_operations(name):
    assert set(KNOWLEDGE.by_name[name].key.operations) <= set(OPERATIONS)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://api.airwallex.com/api/v1/transfers/create", "Airwallex"),
        ("https://sandbox.cashfree.com/payout/transfers", "Cashfree"),
        ("https://api.coinbase.com/v2/accounts/1/transactions", "Coinbase"),
        ("https://api-sandbox.dwolla.com/transfers", "Dwolla"),
        ("https://api.klarna.com/ordermanagement/v1/orders/1/refunds", "Klarna"),
        ("https://app.moderntreasury.com/api/payment_orders", "Modern Treasury"),
        ("https://api.pagar.me/core/v5/orders", "Pagar.me"),
        ("https://sandbox.api.pagseguro.com/orders", "PagBank"),
        ("https://api.paymongo.com/v1/refunds", "PayMongo"),
        ("https://sandbox-b2b.revolut.com/api/1.0/pay", "Revolut Business"),
        ("https://api.tosspayments.com/v1/payments/confirm", "Toss Payments"),
        ("https://api.xendit.co/v2/payouts", "Xendit"),
    ],
)
def test_an_address_names_its_provider(url, name):
    assert KNOWLEDGE.provider_named_in(url) is KNOWLEDGE.by_name[name]


@pytest.mark.parametrize(
    "text",
    [
        "ContaPagar.mensalidade contas/models.py",
        "quiero_pagarme cobros.py",
        "CoinToss.pay_out games/toss.py",
        "Block.pay_coinbase chain/rewards.py",
        "RevolutionPay.charge gateways.py",
        "Acquirer.refund_klarna gateways.py",
        "https://api.commerce.coinbase.com/charges",
        "https://merchant.revolut.com/api/orders",
        "https://ws.pagseguro.uol.com.br/v2/transactions",
    ],
)
def test_a_similar_name_is_no_provider(text):
    assert KNOWLEDGE.provider_named_in(text) is None
