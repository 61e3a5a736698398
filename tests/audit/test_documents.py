import shutil

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from support.audits import CAREFUL_SHOP, nginx
from support.projects import CHECKOUT, SHOP

from paylint.audit.rendering import render
from paylint.audit.summary import render_summary
from paylint.reports.screen import Screen

FORMS = ("html", "markdown", "json")
SCRIPT = "<script>document.title='ran'</script><img src=x.png>"
# In a source line, a file name, a config value, a hop's name and a route.
MARKED_UP = {
    **CAREFUL_SHOP,
    **nginx("10s", f" # {SCRIPT}"),
    "shop/views.py": CAREFUL_SHOP["shop/views.py"].replace('"/pay"', '"/pay/[a](b)|`c`*d*"'),
    "shop/<script>[x](y)\x1b[2J.py": CHECKOUT.replace('"failed"', f'"failed"  # {SCRIPT} ```'),
    "paylint.toml": f'[[hops]]\nname = "{SCRIPT} | ![a](b.png)"\ntimeout = 5\n',
}


@pytest.mark.parametrize(
    "lines",
    [
        'api_key = "hunter2"',
        'api_key = (\n    "first"\n    "hunter2"\n)',
        'value = os.getenv(\n    "PSP_PASSWORD",\n    "hunter2",\n)',
        'secret = """\nline one\nhunter2\n"""',
        'pem = """-----BEGIN PRIVATE KEY-----\nabc\ndef\nhunter2\n"""',
        f'url = "{"x" * 160}", "https://user:hunter2{"y" * 40}@example.com"',
    ],
)
def test_a_secret_beside_a_finding_is_masked_in_every_format(audited, lines):
    inserted = "".join(f"        {line}\n" for line in lines.split("\n"))
    checkout = CHECKOUT.replace("        payment.status", f"{inserted}        payment.status")
    audit = audited({**SHOP, "shop/checkout.py": checkout})

    assert "*******" in "".join(audit.source["shop/checkout.py"].values())
    assert not any("hunter2" in render(audit, form) for form in FORMS)


def test_a_secret_in_a_config_or_a_reason_is_masked(audited):
    checkout = CHECKOUT.replace('"failed"', '"failed"  # paylint: ignore[PAY101] uses sk_live_hunter2hunter2')
    audit = audited(
        {**CAREFUL_SHOP, **nginx("10s", " proxy_set_header X-Token hunter2;"), "shop/checkout.py": checkout}
    )

    assert "proxy_set_header" in render(audit, "html")
    assert not any("hunter2" in render(audit, form) for form in FORMS)


def test_source_can_be_left_out(audited):
    audit = audited({**SHOP, "shop/checkout.py": CHECKOUT.replace('"failed"', '"failed"  # ours')}, with_source=False)

    for form in FORMS:
        document = render(audit, form)
        assert "shop/checkout.py" in document
        assert "# ours" not in document
        assert "payment.save" not in document


def test_users_text_stays_text_in_markdown_and_terminals(audited):
    audit = audited(MARKED_UP)
    tokens = MarkdownIt("commonmark").enable("table").parse(render(audit, "markdown"))
    inline = [child for token in tokens for child in token.children or ()]

    assert {"html_block", "html_inline", "image", "em_open"}.isdisjoint(each.type for each in (*tokens, *inline))
    assert all("#L" in each.attrs["href"] for each in inline if each.type == "link_open")
    assert any(f"{SCRIPT} ```" in token.content for token in tokens if token.type == "fence")
    assert any(each.content == f"{SCRIPT} | ![a](b.png)" for each in inline)
    assert "\x1b" not in render_summary(audit, Screen()) + render(audit, "markdown")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_loads_nothing_runs_nothing_and_fits_a_phone(audited, tmp_path):
    file = tmp_path / "audit.html"
    file.write_text(render(audited(MARKED_UP), "html"), encoding="utf-8")
    requests, errors = [], []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # Without its policy, so that it is the escaping that is tested.
        page = browser.new_page(viewport={"width": 360, "height": 740}, bypass_csp=True, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(file.as_uri(), wait_until="networkidle")

        assert (requests, errors) == ([file.as_uri()], [])
        assert page.title() == "Payment audit: project"
        assert page.locator("script, img, iframe").count() == 0
        source = page.locator("#source").text_content()
        assert "shop/<script>[x](y)" in source
        assert f'"failed"  # {SCRIPT}' in source
        assert f"10s; # {SCRIPT}" in source
        assert SCRIPT in page.locator("#chains").text_content()
        assert page.locator("h4 code", has_text="POST /v1/charges").count() == 1
        assert "<code>" not in page.locator("main").text_content()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")

        page.locator(".faults tr", has_text="Read timeout").locator("a").first.click()
        assert 'payment.status = "failed"' in page.locator(":target").text_content()
