import pytest
from support.chains import limits, only_chain, refusals

PASS = "ProxyPass / http://app:8000/"
BALANCER = "<Proxy balancer://b>\nBalancerMember http://a:1 {}\n{}\n</Proxy>\nProxyPass / balancer://b/ {}"


def host(body, main=""):
    return {"httpd.conf": f"{main}\n<VirtualHost *:80>\nServerName shop.test\n{body}\n</VirtualHost>"}


@pytest.mark.parametrize(
    ("main", "body", "expected"),
    [
        ("", PASS, 60),
        ("Timeout 9", PASS, 9),
        ("ProxyTimeout 20", f"Timeout 9\n{PASS}", 20),
        ("ProxyTimeout 20", f"proxytimeout 30\n{PASS}", 30),
        ("ProxyTimeout 20", f"{PASS} \\\n TIMEOUT=50", 50),
        ("", f"{PASS} connectiontimeout=1 retry=1", 60),
        ("", f"{PASS} timeout=1500ms", "unknown"),
        ("Define WAIT 7", f"<IfModule mod_proxy.c>\n{PASS} timeout=${{WAIT}}\n</IfModule>", 7),
        ("", f"<Proxy http://app:8000/>\nProxySet timeout=8\n</Proxy>\n{PASS}", 8),
        ("", BALANCER.format("timeout=5", "", ""), 5),
        ("", BALANCER.format("", "ProxySet timeout=5", "timeout=5"), 60),
        ("", "ProxyPass /api http://a/ timeout=1\nProxyPass /api/pay http://b/ timeout=2", 1),
        ("", "ProxyPass /api/p http://a/ timeout=1\nProxyPass / http://b/ timeout=2", 2),
        ("", "ProxyPass /x/ http://a/ timeout=1\nProxyPass /api/ http://a/api/ timeout=90", 1),
        ("", "ProxyPass /x http://a:80 timeout=1\nProxyPass /api http://a:8000 timeout=90", 90),
        ("", "ProxyPassMatch ^/api/(.*) http://a/$1 timeout=3", 3),
        (
            "",
            "\n".join(
                f"<Location {p}>\nProxyPass http://h{n}/ timeout={n}\n</Location>" for n, p in ((1, "/api"), (2, "/"))
            ),
            2,
        ),
        ("", "ProxyTimeout 4\nRewriteEngine On\nRewriteRule ^/(.*) http://a/$1 [P,L]", 4),
        ("", f"RewriteCond %{{HTTP:Upgrade}} websocket\nRewriteRule ^/(.*) ws://a/$1 [P]\n{PASS} timeout=5", 5),
    ],
)
def test_which_limit_a_post_meets(main, body, expected):
    assert limits(host(body, main)) == [[expected]]


def test_an_exclusion_serves_the_path_itself():
    assert limits(host(f"ProxyPass /api !\n{PASS}")) == []


def test_virtual_host_by_alias():
    other = "<VirtualHost *:80>\nServerName a.test\nProxyPass / http://a/ timeout=1\n</VirtualHost>"
    assert limits(host(f"ServerAlias *.pay.test\n{PASS}", other), host="eu.pay.test") == [[60]]


def test_an_included_site_inherits_from_the_main_server():
    files = {
        "apache2.conf": "Timeout 12\nIncludeOptional sites-enabled/*.conf",
        "sites-available/a.conf": host(PASS)["httpd.conf"],
    }
    assert limits(files) == [[12]]


def test_the_prefix_is_replaced_and_nothing_is_sent_again():
    chain = only_chain(host("ProxyPass /api/ http://a/v1/ failontimeout=on maxattempts=3"))
    assert (chain.inner_path, chain.hops[0].resend) == ("/v1/pay", None)


def test_an_unclosed_section_is_refused():
    assert refusals({"a.conf": "\n\n#\n<VirtualHost *:80>"}) == {"a.conf": "line 2: this block is never closed"}
