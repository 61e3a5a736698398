import pytest
from support.audits import CAREFUL_SHOP, MODELS, nginx
from support.projects import CHECKOUT, SHOP


def statuses(audit):
    return {check.id: check.status for check in audit.checklist}


def test_only_what_the_files_show_is_met(audited):
    audit = audited(CAREFUL_SHOP)

    assert audit.problems == []
    assert len(audit.checklist) == 22
    assert {item for item, status in statuses(audit).items() if status == "met"} == {
        "timeout-not-failed",
        "connect-told-apart",
        "errors-unknown",
        "unknown-state",
        "timeouts",
        "stored-first",
        "key-per-mutation",
        "retries-capped",
        "one-retrier",
        "told-confirming",
        "nothing-while-unknown",
    }
    assert audit.count("not met") == 0
    assert all(each.at for check in audit.checklist if check.status == "met" for each in check.evidence)


def test_one_faulty_way_outweighs_a_careful_one(audited):
    assert statuses(audited({**CAREFUL_SHOP, "shop/checkout.py": CHECKOUT}))["timeout-not-failed"] == "not met"


def test_turning_a_rule_off_meets_nothing(audited):
    gateway = CAREFUL_SHOP["shop/gateway.py"].replace("(5, 40)", "2")
    audit = audited({**CAREFUL_SHOP, "shop/gateway.py": gateway, "paylint.toml": 'ignore = ["PAY602"]'})

    assert statuses(audit)["timeouts"] == "not met"
    assert audit.verdict.rating == "unknown"


def test_a_suppressed_finding_proves_nothing_either_way(audited):
    checkout = CHECKOUT.replace('"failed"', '"failed"  # paylint: ignore[PAY101] a test rig')
    assert statuses(audited({**SHOP, "shop/checkout.py": checkout}))["timeout-not-failed"] == "not visible"


def test_one_service_is_no_evidence_for_another(audited):
    files = {f"{name}/{path}": text for name in "ab" for path, text in {**CAREFUL_SHOP, "paylint.toml": ""}.items()}
    audit = audited({**files, "a/schema.sql": "CREATE UNIQUE INDEX one ON payments (order_id);"})

    assert len(audit.money_calls) == 2
    assert statuses(audit)["one-live-attempt"] == "not visible"


def constraint(arguments):
    meta = f"\n    class Meta:\n        constraints = [models.UniqueConstraint({arguments}, name='one')]\n"
    return {"shop/models.py": MODELS + meta}


def sql(text):
    return {"schema.sql": text}


def alert(expression):
    return {"alerts.yml": f"groups:\n- name: a\n  rules:\n  - alert: A\n    expr: {expression}\n    for: 5m\n"}


def a_test(*lines):
    return {"tests/test_pay.py": "def test_it(client, mocker, drill):\n" + "".join(f"    {each}\n" for each in lines)}


def resolver(body):
    return {
        "shop/reconcile.py": f"""\
            import requests
            from shop.models import Payment

            def reconcile_payments():
                for payment in Payment.objects.filter(status="unknown"):
                    reply = requests.get(f"https://api.stripe.com/v1/charges/{{payment.charge_id}}", timeout=9)
                    if reply.status_code == 404:
                        {body}
                    elif reply.json()["paid"]:
                        payment.status = "succeeded"
                    payment.save()
            """
    }


def replay(test):
    return {
        "shop/reconcile.py": f"""\
            from datetime import datetime, timedelta
            from shop.gateway import charge
            from shop.models import Payment

            def reconcile_payments():
                since = datetime.now() - timedelta(hours=12)
                for payment in Payment.objects.filter(status="unknown", created_at__gt=since):
                    if {test}:
                        charge(payment)
            """
    }


def webhook(event, guard):
    return {
        "shop/hooks.py": f"""\
            import json
            import stripe
            from shop.models import Payment

            def stripe_webhook(request):
                event = {event}
                payment = Payment.objects.get(charge_id=event["id"])
                if {guard}:
                    payment.status = "succeeded"
                    payment.save()
            """
    }


SIGNED = 'stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], SECRET)'
RETRIED = "import tenacity\n" + CAREFUL_SHOP["shop/gateway.py"].replace(
    "def charge", "@tenacity.retry(stop=tenacity.stop_after_attempt(2), reraise=True)\ndef charge"
)
RESENDING = " proxy_next_upstream error timeout non_idempotent;"
TWO_PEERS = "upstream app { server 127.0.0.1:8000; server 127.0.0.1:8001; }\n"
RESENDING_NGINX = {
    **nginx("200s"),
    "nginx.conf": TWO_PEERS + nginx("200s", RESENDING)["nginx.conf"].replace("127.0.0.1:8000", "app"),
}
GAUGE = 'from prometheus_client import Gauge\nAGE = Gauge("oldest_unknown_payment_age_seconds", "")\n'


@pytest.mark.parametrize(
    ("item", "files", "status"),
    [
        ("hops-outlast", nginx("120s"), "met"),
        ("hops-outlast", nginx("10s"), "not met"),
        ("hops-outlast", nginx("${WAIT}"), "not visible"),
        ("no-hop-resends", nginx("120s"), "met"),
        ("no-hop-resends", RESENDING_NGINX, "not met"),
        ("one-retrier", {"shop/gateway.py": RETRIED}, "met"),
        ("one-retrier", {"shop/gateway.py": RETRIED, **RESENDING_NGINX}, "not met"),
        ("one-live-attempt", constraint("fields=['order'], condition=~Q(status='failed')"), "met"),
        ("one-live-attempt", constraint("fields=['order', 'attempt']"), "not visible"),
        ("one-live-attempt", sql("create unique index a on payments (order_id)\nwhere status <> 'failed';"), "met"),
        ("one-live-attempt", sql("-- CREATE UNIQUE INDEX a ON payments (order_id);"), "not visible"),
        ("one-live-attempt", sql("CREATE UNIQUE INDEX a ON shipments (order_id);"), "not visible"),
        ("one-live-attempt", sql("CREATE UNIQUE INDEX a ON payments (order_id) WHERE status = 'paid';"), "not visible"),
        ("age-alert", alert("oldest_unknown_payment_age_seconds > 900"), "met"),
        ("age-alert", alert("oldest_pending_email_age_seconds > 900"), "not visible"),
        ("age-alert", {"shop/metrics.py": GAUGE}, "not visible"),
        ("lost-reply-test", a_test('drill.script("stall")', 'client.post("/pay")'), "met"),
        ("lost-reply-test", a_test('mocker.patch("requests.post", side_effect=ReadTimeout)', "charge(None)"), "met"),
        (
            "lost-reply-test",
            a_test('mocker.patch("requests.post", side_effect=ConnectTimeout)', "pay()"),
            "not visible",
        ),
        ("lost-reply-test", a_test('mocker.patch("smtp.send", side_effect=Timeout)', "send_mail()"), "not visible"),
        ("lost-reply-test", a_test("charge(None, timeout=httpx.Timeout(5))"), "not visible"),
        ("settlement", {"shop/payouts.py": "def reconcile(day):\n    return match(settlement_report(day))\n"}, "met"),
        ("settlement", {"shop/payouts.py": "def reconcile(day):\n    'TODO: read settlement_file'\n"}, "not visible"),
        ("not-found", resolver("continue"), "met"),
        ("not-found", resolver('payment.status = "failed"'), "not met"),
        ("escalation", resolver('mail_admins("Unsettled", payment.id)'), "met"),
        ("escalation", resolver('logger.warning("escalate %s", payment.id)'), "not visible"),
        ("replay-bounded", replay('payment.order.status != "cancelled"'), "met"),
        ("replay-bounded", replay("payment.amount"), "not visible"),
        ("webhooks", webhook(SIGNED, 'payment.status == "unknown"'), "met"),
        ("webhooks", webhook(SIGNED, 'event["type"] == "charge.succeeded"'), "not visible"),
        ("webhooks", webhook("json.loads(request.body)", 'event["paid"]'), "not met"),
        (
            "layers",
            {
                **resolver("continue"),
                "shop/replays.py": replay("payment.amount")["shop/reconcile.py"],
                **webhook(SIGNED, 'payment.status == "unknown"'),
            },
            "met",
        ),
        ("layers", resolver("continue"), "not visible"),
    ],
)
def test_evidence_and_its_lookalikes(audited, item, files, status):
    [check] = [check for check in audited({**CAREFUL_SHOP, **files}).checklist if check.id == item]
    assert check.status == status, check.evidence
