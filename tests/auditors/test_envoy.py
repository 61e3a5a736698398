import pytest
from support.deployments import ask


def envoy(routes, host="", manager="", hosts=""):
    return {
        "proxy.yaml": f"""
        static_resources:
          clusters:
            - name: shop
              connect_timeout: 1s
              load_assignment:
                endpoints: [{{lb_endpoints: [{{endpoint: {{address: {{socket_address: {{address: web, port_value: 81}}}}}}}}]}}]
          listeners:
            - filter_chains:
                - filters:
                    - typed_config:
                        {manager}
                        route_config:
                          virtual_hosts:
                            - domains: ["*"]
                              {host}
                              routes: [{routes}]
                            {hosts}
        """  # noqa: E501
    }


def route(action="", match="prefix: /"):
    return f"{{match: {{{match}}}, route: {{cluster: shop, {action}}}}}"


@pytest.mark.parametrize(
    ("action", "manager", "expected"),
    [
        ("", "request_timeout: 2s", "15 default"),
        ("", "common_http_protocol_options: {idle_timeout: 2s}", "15 default"),
        ("timeout: 1.5s", "", "1.5"),
        ("timeout: {seconds: 2}", "", "2"),
        ("timeout: 0s", "", "300 default"),
        ("timeout: 0s", "stream_idle_timeout: 0s", "none"),
        ("timeout: 90s", "stream_idle_timeout: 40s", "40"),
        ("timeout: 90s, idle_timeout: 70s", "stream_idle_timeout: 40s", "70"),
        ("timeout: 90s, retry_policy: {per_try_timeout: 9s}", "", "9"),
        ("timeout: 90s, max_stream_duration: {max_stream_duration: 8s}", "", "8"),
        ("timeout: 90s", "common_http_protocol_options: {max_stream_duration: 7s}", "7"),
        ("timeout: 1500ms", "", "unknown"),
        ("timeout: '{{ limit }}'", "", "unknown"),
    ],
)
def test_limit(action, manager, expected):
    assert ask(envoy(route(action), manager=manager)).line == f"Envoy {expected}"


@pytest.mark.parametrize(
    ("policy", "resends"),
    [
        ("retry_on: 5xx", True),
        ("retry_on: 'connect-failure, gateway-error'", True),
        ("retry_on: reset", True),
        ("retry_on: retriable-status-codes, retriable_status_codes: [503]", True),
        ("retry_on: 'connect-failure,refused-stream,reset-before-request,unavailable,cancelled'", False),
        ("retry_on: 5xx, num_retries: 0", False),
        ("retry_on: 5xx, retriable_request_headers: [{name: ':method', string_match: {exact: GET}}]", False),
    ],
)
def test_resend(policy, resends):
    assert ask(envoy(route(), f"retry_policy: {{{policy}}}")).line.endswith("resends") == resends


def test_a_routes_policy_replaces_the_hosts_whole():
    files = envoy(
        route("retry_policy: {retry_on: connect-failure}"), "retry_policy: {retry_on: 5xx, per_try_timeout: 2s}"
    )
    assert ask(files).line == "Envoy 15 default"


@pytest.mark.parametrize(
    ("match", "taken"),
    [
        ("prefix: /api/p", True),
        ("prefix: /API, case_sensitive: false", True),
        ("path: /api", False),
        ("path_separated_prefix: /api/p", False),
        ("safe_regex: {regex: '/api/[a-z]+'}", True),
        ("safe_regex: {regex: /api}", False),
        ("prefix: /, headers: [{name: ':method', string_match: {exact: GET}}]", False),
        ("prefix: /, headers: [{name: ':method', exact_match: POST}]", True),
        ("prefix: /, headers: [{name: x-canary, present_match: true}]", False),
    ],
)
def test_the_first_matching_route_wins(match, taken):
    files = envoy(f"{route('timeout: 1s', match)}, {route('timeout: 2s', 'path: /api/pay')}")
    assert ask(files).line == ("Envoy 1" if taken else "Envoy 2")


@pytest.mark.parametrize(("host", "seconds"), [("a.shop.io", 1), ("b.shop.io", 2), ("a.other", 3), ("c", 4)])
def test_domain_order(host, seconds):
    domains = {"a.*": 3, "*.shop.io": 2, "a.shop.io": 1}
    hosts = [f"- {{domains: ['{name}'], routes: [{route(f'timeout: {limit}s')}]}}" for name, limit in domains.items()]
    assert ask(envoy(route("timeout: 4s"), hosts=("\n" + " " * 28).join(hosts)), host=host).line == f"Envoy {seconds}"


def test_the_cluster_leads_to_a_container_with_the_path_rewritten():
    compose = "services: {web: {image: shop, command: gunicorn shop.wsgi -b :81 -t 9}}"
    answer = ask({**envoy(route("prefix_rewrite: /", "prefix: /api/")), "compose.yml": compose})
    assert (answer.line, answer.chain.inner_path) == ("Envoy 15 default > gunicorn 9", "/pay")
