import pytest
from support.chains import limits, only_chain, refusals


def proxy(seconds, matcher=""):
    return f"reverse_proxy {matcher} app:8000 {{\ntransport http {{\nresponse_header_timeout {seconds}\n}}\n}}\n"


def site(body, before=""):
    return {"Caddyfile": f"{before}\nshop.test {{\n{body}\n}}"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("35s", 35),
        ("1.5s", 1.5),
        ("1m30s", 90),
        ("0", "none"),
        ("{$WAIT:2s}", 2),
        ("{$WAIT}", "unknown"),
        ("35", "unknown"),
    ],
)
def test_durations(written, expected):
    assert limits(site(proxy(written))) == [[expected]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("reverse_proxy app:8000", [["none"]]),
        ("reverse_proxy a:1 {\ntransport http {\ndial_timeout 1s\nwrite_timeout 1s\nread_timeout 4s\n}\n}", [[4]]),
        (proxy("1s") + proxy("2s", "/api/*") + proxy("3s", "/a*"), [[2]]),
        (proxy("1s") + proxy("2s", "/api/"), [[1]]),
        ("route {\n" + proxy("1s") + proxy("2s", "/api/*") + "}", [[1]]),
        ("handle {\n" + proxy("1s") + "}\nhandle /api/* {\n" + proxy("2s") + "}", [[2]]),
        ("handle /api/* {\nfile_server\n}\n" + proxy("1s"), []),
        ("@pay {\nmethod POST\npath /api/*\n}\n" + proxy("1s") + proxy("2s", "@pay"), [[2]]),
        ("@get method GET\n" + proxy("1s") + proxy("2s", "@get"), [[1]]),
        ("@rest not path /static/*\n" + proxy("2s", "@rest"), [[2]]),
        ("@ws header Upgrade websocket\n" + proxy("1s") + proxy("2s", "@ws"), [[1]]),
        ("redir https://elsewhere.test{uri}\n" + proxy("1s"), []),
    ],
)
def test_which_proxy_takes_a_post(body, expected):
    assert limits(site(body)) == expected


def test_snippets_take_arguments():
    assert limits(site("import waiting 7s", "(waiting) {\n" + proxy("{args[0]}") + "}")) == [[7]]


def test_the_servers_write_timeout_loses_a_late_reply():
    assert limits(site(proxy("9s"), "{\nservers {\ntimeouts {\nwrite 5s\nidle 1s\nread_body 1s\n}\n}\n}")) == [[5]]


def test_sites_by_address_and_without_braces():
    assert limits(site(proxy("1s"), "a.test, b.test {\n" + proxy("2s") + "}"), host="b.test") == [[2]]
    assert limits(site(proxy("1s")), host="b.test") == []
    assert limits({"Caddyfile": ":80\n" + proxy("3s")}, host="b.test") == [[3]]


@pytest.mark.parametrize(
    "body", ["handle_path /api/* {\nreverse_proxy a:1\n}", "uri strip_prefix /api\nreverse_proxy a:1"]
)
def test_a_prefix_is_stripped(body):
    assert only_chain(site(body)).inner_path == "/pay"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("lb_retries 2\nlb_try_duration 5s", False),
        ("lb_retries 2\nlb_retry_match {\nmethod POST\n}", False),
        ("lb_retries 2\nlb_retry_match {\nmethod GET\n}\nrequest_buffers 1MB", False),
        ("lb_retries 2\nlb_retry_match {\nmethod POST\n}\nrequest_buffers 1MB", True),
    ],
)
def test_resending(options, expected):
    assert bool(only_chain(site(f"reverse_proxy a:1 b:1 {{\n{options}\n}}")).hops[0].resend) == expected


def test_a_snippet_that_imports_itself_is_refused():
    assert "cycle" in refusals(site("import again", "(again) {\nimport again\n}"))["Caddyfile"]
