import pytest
from support.deployments import ask

STATIC = "serversTransport: {forwardingTimeouts: {responseHeaderTimeout: 11}}\n"


def dynamic(rule="PathPrefix(`/`)", router="", balancer="", middleware="headers: {}", other="Path(`/x`)"):
    return {
        "routes.yml": f"""
        http:
          routers:
            pay: {{rule: "{rule}", service: pay, middlewares: [all], {router}}}
            other: {{rule: "{other}", service: other}}
          middlewares:
            all: {{chain: {{middlewares: [one@file]}}}}
            one: {{{middleware}}}
          services:
            pay: {{loadBalancer: {{servers: [{{url: "http://pay"}}], {balancer}}}}}
            other: {{loadBalancer: {{serversTransport: quick}}}}
          serversTransports:
            quick: {{forwardingTimeouts: {{responseHeaderTimeout: 1500ms}}}}
            blank: {{insecureSkipVerify: true}}
        """
    }


@pytest.mark.parametrize(
    ("static", "balancer", "expected"),
    [
        ("", "", "none"),
        (STATIC, "", "11"),
        (STATIC, "serversTransport: quick", "1.5"),
        (STATIC, "serversTransport: blank", "none"),
        (STATIC, "serversTransport: elsewhere@consul", "unknown"),
        (STATIC.replace("11", "0s"), "", "none"),
        ("entryPoints: {web: {transport: {respondingTimeouts: {readTimeout: 5, idleTimeout: 5}}}}", "", "none"),
        ("entryPoints: {web: {transport: {respondingTimeouts: {writeTimeout: 1m}}}}", "", "60"),
    ],
)
def test_limit(static, balancer, expected):
    assert ask({"traefik.yml": static, **dynamic(balancer=balancer)}).line == f"Traefik {expected}"


@pytest.mark.parametrize(
    ("rule", "router", "wins"),
    [
        ("Path(`/api/pay`)", "", False),
        ("Path(`/api/pay`)", "priority: 100", True),
        ("Host(`pay.shop.io`) && PathPrefix(`/api/p`)", "", True),
        ("Host(`pay.shop.io`) && !PathPrefix(`/api`)", "", False),
        ("Host(`pay.shop.io`) && Method(`GET`)", "", False),
        ("Host(`pay.shop.io`) && Header(`X-Beta`, `1`)", "", False),
        ("Host(`a.io`, `pay.shop.io`) && (Path(`/x`) || PathRegexp(`pay$`))", "", True),
        ("!(Path(`/x`) || PathPrefix(`/api/pay`))", "", False),
        ("HostRegexp(`^.+[.]shop.io$`) || HostRegexp(`{sub:[a-z]+}.shop.io`)", "", True),
    ],
)
def test_the_longest_rule_wins(rule, router, wins):
    answer = ask(dynamic(rule, router, other="Host(`pay.shop.io`)"), host="pay.shop.io")
    assert answer.line == ("Traefik none" if wins else "Traefik 1.5")


@pytest.mark.parametrize(
    ("retry", "resends"),
    [
        ("attempts: 3", False),
        ("attempts: 3, status: ['500-599']", False),
        ("attempts: 3, retryNonIdempotentMethod: true", False),
        ("attempts: 3, status: ['504'], retryNonIdempotentMethod: true", True),
    ],
)
def test_resend(retry, resends):
    assert ask(dynamic(middleware=f"retry: {{{retry}}}")).line.endswith("resends") == resends


@pytest.mark.parametrize(
    ("middleware", "inner"),
    [
        ("stripPrefix: {prefixes: [/x, /api]}", "/pay"),
        ("addPrefix: {prefix: /v1}", "/v1/api/pay"),
        ("replacePathRegex: {regex: '^/api/(.*)', replacement: '/v2/$1'}", "/v2/pay"),
    ],
)
def test_rewrites(middleware, inner):
    assert ask(dynamic(middleware=middleware)).chain.inner_path == inner


COMPOSE = """
services:
  edge:
    image: traefik:v3
    command:
      - --providers.docker
      - --serverstransport.ForwardingTimeouts.responseheadertimeout=25s
    volumes: [VOLUMES]
  web:
    image: shop
    command: gunicorn shop.wsgi -b :8000 -t 50
    labels:
      - traefik.http.routers.web.rule=Host(`${DOMAIN:-shop.io}`)
      - traefik.http.services.web.loadbalancer.server.port=8000
  hidden:
    image: other
    labels: {traefik.enable: "false", traefik.http.routers.hidden.rule: "Host(`shop.io`) && PathPrefix(`/`)"}
"""


def test_flags_and_labels():
    answer = ask({"compose.yml": COMPOSE}, host="shop.io")
    assert (answer.line, answer.source) == ("Traefik 25 > gunicorn 50", "compose.yml:6")
    assert answer.chain.shortest.timeout.fix == "--serverstransport.ForwardingTimeouts.responseheadertimeout=<s>s"


def test_a_mounted_static_file_replaces_the_flags():
    files = {
        "compose.yml": COMPOSE.replace("VOLUMES", "'./traefik.yml:/etc/traefik/traefik.yml'"),
        "traefik.yml": STATIC,
    }
    assert ask(files, host="shop.io").line == "Traefik 11 > gunicorn 50"


def test_toml():
    static = '[entryPoints.web]\naddress = ":80"\n[serversTransport.forwardingTimeouts]\nresponseHeaderTimeout = "9s"'
    answer = ask({"traefik.toml": static, **dynamic()})
    assert (answer.source, answer.chain.shortest.timeout.fix) == ("traefik.toml:4", 'responseHeaderTimeout = "<s>s"')


@pytest.mark.parametrize("rule", ["Host(`a`", "(" * 500, " && ".join(["(Path(`/a`) || Path(`/b`))"] * 40)])
def test_a_bad_rule_is_reported_and_the_other_routers_are_read(rule):
    answer = ask(dynamic(rule), "/x")
    assert answer.skipped["routes.yml"].startswith("line 3: the rule")
    assert answer.chain.shortest.timeout.seconds == 1.5
