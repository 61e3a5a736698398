import pytest

from paylint.masking import mask_secrets

SECRET = "hunter2Hunter"


@pytest.mark.parametrize(
    "template",
    [
        'charge("sk_test_@@")',
        'API_KEY = "@@"',
        "client_secret: str = '@@'",
        'headers={"X-Api-Key": "@@"}',
        'headers["Authorization"] = "Bearer @@"',
        'os.environ.get("PSP_PASSWORD", "@@")',
        'post(url, auth=("merchant", "@@"))',
        'post("https://merchant:@@@psp.example/pay")',
        "POST /pay?amount=1&access_token=@@ is sent",
        'anything = "@@@@@@"',
    ],
)
def test_secrets_in_code_are_masked_in_place(template):
    line = template.replace("@@", SECRET)
    assert "unter" not in mask_secrets(line)
    assert len(mask_secrets(line)) == len(line)


@pytest.mark.parametrize(
    "template", ["DB_PASSWORD=@@", "  api_key: @@", "proxy_set_header X-Api-Key @@;", "ENV STRIPE_SECRET @@"]
)
def test_bare_secrets_in_configs_are_masked(template):
    assert mask_secrets(template.replace("@@", SECRET), config=True) == template.replace("@@", "*" * len(SECRET))


@pytest.mark.parametrize(
    "line",
    [
        'headers={"Idempotency-Key": "order-1"}',
        "stripe.api_key = settings.STRIPE_SECRET_KEY",
        'headers={"Authorization": f"Bearer {token}"}',
        'payment.status = "failed"',
        'payment.authorization_status = "failed"',
        'payment.save(update_fields=["token", "status"])',
        'state = "authorized"',
        "def handle_v2_payment_intent_3ds_confirmation_failure():",
        "a basic timeout is recorded as FAILED",
    ],
)
def test_ordinary_code_stays_readable(line):
    assert mask_secrets(line) == line
