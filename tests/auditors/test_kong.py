import pytest
from support.deployments import ask


def kong(first, second="paths: [/api]", version="3.0"):
    return {
        "gateway.yml": f"""
        _format_version: "{version}"
        services:
          - {{name: one, url: "http://one:81/v1", read_timeout: 1000, retries: 5, routes: [{{{first}}}]}}
          - {{name: two, host: pool, connect_timeout: 10}}
        routes:
          - {{service: two, {second}}}
        upstreams:
          - {{name: pool, targets: [{{target: "two:82"}}]}}
        """
    }


@pytest.mark.parametrize(
    ("first", "second", "wins"),
    [
        ("paths: [/api/p]", "paths: [/api]", True),
        ("paths: [/a]", "paths: [/api]", False),
        ("paths: [/a], methods: [POST]", "paths: [/api]", True),
        ("paths: [/a], hosts: [shop.io]", "paths: [/api]", True),
        ("paths: [/api/pay], hosts: [other.io]", "paths: [/api]", False),
        ("paths: [/api/pay], methods: [GET]", "paths: [/api]", False),
        ("paths: ['~/a']", "paths: [/api/pay]", True),
        ("paths: ['~/api/pay$']", "paths: ['~/a'], regex_priority: 2", False),
        ("paths: [/api/pay], headers: {x-beta: [on]}", "paths: [/api]", False),
    ],
)
def test_route_order(first, second, wins):
    assert ask(kong(first, second), host="shop.io").line == ("Kong 1" if wins else "Kong 60 default")


def test_regular_expressions_are_unmarked_before_format_3():
    assert ask(kong("paths: ['/api/\\w+']", version="2.1")).line == "Kong 1"


@pytest.mark.parametrize(
    ("route", "inner"),
    [
        ("paths: [/api/]", "/v1/pay"),
        ("paths: [/api/], strip_path: false", "/v1/api/pay"),
        ("paths: ['~/a.i']", "/v1/pay"),
    ],
)
def test_strip_path_is_the_default(route, inner):
    assert ask(kong(route)).chain.inner_path == inner


def test_a_host_names_an_upstream():
    assert [end[:2] for end in ask(kong("paths: [/x]")).chain.loose_ends] == [("two", 82)]
