import pytest
from support.chains import limits, only_chain, project_of


def config(back="", front="", defaults="mode http", more=""):
    return {
        "haproxy.cfg": f"defaults\n {defaults}\nfrontend in\n bind :80\n {front}\n default_backend app\n"
        f"backend app\n {back}\n server one app:8000\n{more}"
    }


@pytest.mark.parametrize(
    ("written", "expected"),
    [("2500", 2.5), ("3s", 3), ("2m", 120), ("1s500ms", 1), ("0", "none"), ('"${WAIT-2s}"', 2), ("1.5s", "unknown")],
)
def test_durations(written, expected):
    assert limits(config(f"timeout server {written}")) == [[expected]]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, "none"),
        ({"front": "timeout server 1s"}, "none"),
        ({"back": "timeout server 1s\n timeout server 2s"}, 2),
        ({"defaults": "mode http\n timeout server 3s\n timeout client 1s\n timeout tunnel 1s\n timeout queue 1s"}, 3),
        ({"defaults": "timeout server 3s\ndefaults\n mode http"}, "none"),
        ({"defaults": "mode tcp\n timeout server 3s\n timeout client 2s"}, 2),
        ({"defaults": "timeout server 3s\n timeout client 2s\n timeout tunnel 9s"}, 9),
        ({"back": "timeout server 1s\n http-request set-timeout server 8s if { path_beg /api }"}, 8),
        ({"back": "http-request set-timeout server 8s\n http-request set-timeout server 9s if METH_POST"}, 9),
        ({"back": "timeout server 1s\n http-request set-timeout server 8s if { path_beg /x }"}, 1),
    ],
)
def test_which_timer_applies(parts, expected):
    assert limits(config(**parts)) == [[expected]]


def test_named_defaults():
    text = "defaults slow\n mode http\n timeout server 9s\ndefaults more from slow\ndefaults\n timeout server 1s\n"
    assert limits({"lb.cfg": text + "listen app from more\n bind :80\n server a a:1"}) == [[9]]


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        ("if { path /api/pay }", True),
        ("if { path /api }", False),
        ("if { path_beg /x /api }", True),
        ("if { path_end -i PAY }", True),
        ("if { path_reg ^/api/p.y$ }", True),
        ("if { path -m beg /api }", True),
        ("if { hdr(host) -i SHOP.test }", True),
        ("if { method GET }", False),
        ("if METH_GET", False),
        ("if either", True),
        ("if either METH_GET", False),
        ("if METH_GET || either", True),
        ("if !either", False),
        ("if ! { path /x }", True),
        ("unless either", False),
        ("if { hdr(upgrade) websocket }", False),
    ],
)
def test_conditions(condition, taken):
    front = f"acl either path /x\n acl either path_beg /api\n use_backend other {condition}"
    files = config("timeout server 1s", front, more="backend other\n timeout server 2s\n server b b:1")
    assert limits(files, host="shop.test") == [[2 if taken else 1]]


def test_without_a_host_each_one_is_tried():
    other = "backend other\n timeout server 2s\n server b b:1"
    assert limits(config("timeout server 1s", "use_backend other if { hdr_beg(host) api. }", more=other)) == [[1], [2]]


def test_rules_that_answer_or_rewrite():
    assert limits(config(front="http-request deny if { path_beg /api }")) == []
    assert only_chain(config(r"http-request replace-path /api(.*) \1")).inner_path == "/pay"


@pytest.mark.parametrize(
    ("defaults", "back", "expected"),
    [
        ("", "retries 3\n option redispatch", False),
        ("", "retry-on conn-failure", False),
        *[("", f"retry-on {word}", True) for word in ("response-timeout", "empty-response", "503")],
        ("retry-on all-retryable-errors", "", True),
        ("retry-on all-retryable-errors", "retry-on conn-failure", False),
        ("retry-on 503", "retries 0", False),
        ("retry-on 503", "http-request disable-l7-retry if METH_POST", False),
        ("retry-on 503", "http-request disable-l7-retry unless METH_GET", False),
        ("retry-on 503", "http-request disable-l7-retry if METH_PUT", True),
    ],
)
def test_resending(defaults, back, expected):
    assert bool(only_chain(config(back, defaults=f"mode http\n {defaults}")).hops[0].resend) == expected


def test_another_format_with_the_same_words_is_passed_over():
    assert project_of({"radius": "server default {\nlisten {\n}\n}"}).read_configs().ways_in == []
