"""Which hops the rules blame for which routes."""

import pytest
from support.chains import payment_route, project_of

from paylint.errors import PaylintError
from paylint.rules.chain import hop_gives_up_first, hop_retries_mutation
from paylint.settings import Settings

DJANGO = "application = get_wsgi_application()"
CODE = {"config/wsgi.py": DJANGO, "shop/views.py": ""}
SERVER = {"Procfile": "web: gunicorn config.wsgi -b :8000 -t 300"}


def nginx(location="/", upstream="127.0.0.1:8000", more=""):
    return f"server {{ location {location} {{ proxy_pass http://{upstream}; proxy_read_timeout 10; }} {more} }}"


def blamed(files, *routes, rule=hop_gives_up_first, settings=None):
    project = project_of(CODE | files, *(routes or [payment_route()]), settings=settings)
    return sorted((finding.place.path, finding.severity or "error") for finding in rule.check(project))


def test_no_config_is_read_without_a_payment_route():
    project = project_of({"site.conf": nginx()})
    assert project.payment_chains == ()
    assert project.sources.paths_read == set()


def test_one_setting_before_many_routes_is_one_finding_with_a_value_for_the_slowest():
    routes = [payment_route(f"/pay/{number}/{{id}}", seconds=20 + number) for number in range(20)]
    [finding] = hop_gives_up_first.check(project_of(CODE | SERVER | {"site.conf": nginx()}, *routes))
    assert finding.message == (
        "nginx gives up after 10 s, but the money call behind /pay/19/{id} (and 19 more routes) may wait 39 s"
    )
    assert (finding.help, finding.severity) == ("give nginx `proxy_read_timeout 50s;`", None)


@pytest.mark.parametrize(("seconds", "expected"), [(29, []), (30, ["warning"]), (31, ["error"]), (None, [])])
def test_against_the_budget(seconds, expected):
    found = blamed({"Procfile": "web: gunicorn config.wsgi"}, payment_route(seconds=seconds))
    assert [severity for _, severity in found] == expected


def test_a_fixed_limit_advises_a_background_job():
    [finding] = hop_gives_up_first.check(
        project_of(CODE | SERVER | {"app.json": '{"stack": "heroku-24"}'}, payment_route())
    )
    assert "cannot wait longer than 30 s" in finding.help
    assert "background job" in finding.help


@pytest.mark.parametrize(
    "files",
    [
        {"site.conf": nginx("/health", more="location / { proxy_pass http://127.0.0.1:8000; }"), **SERVER},
        {"docs/site.conf": nginx(), "deploy/staging/site.conf": nginx(), "nginx.dev.conf": nginx(), **SERVER},
        {"site.conf": nginx(upstream="grafana:3000")},
        {"site.conf": nginx(upstream="127.0.0.1:7000"), **SERVER},
        {"a.conf": nginx(upstream="alpha:7001"), "b.conf": nginx(upstream="beta:7002")},
        {"site.conf": nginx(upstream="ui:80"), "compose.yaml": "services:\n  ui:\n    image: node:22"},
        {
            "site.conf": nginx(upstream="jobs:80"),
            "compose.yaml": "services:\n  jobs: {build: ., command: celery flower}",
        },
        {"site.conf": nginx(), "Procfile": "web: python manage.py runserver"},
        {"Procfile": "web: gunicorn superset.app -t 5"},
        {"Procfile": "web: gunicorn metrics:app -t 5", "metrics.py": "import flask"},
        {"search/Procfile": "web: gunicorn config.wsgi -t 5", "search/config/wsgi.py": DJANGO},
        {
            "run.conf": "[program:a]\ncommand=gunicorn config.wsgi\n[program:b]\ncommand=daphne shop.asgi",
            "shop/asgi.py": DJANGO,
        },
        {"site.conf": nginx("/api/", "127.0.0.1:8000/v2/"), **SERVER},
        {"Procfile": "web: gunicorn config.wsgi -t $WAIT"},
    ],
)
def test_what_is_not_to_blame(files):
    assert blamed(files) == []


def test_a_link_that_the_files_do_not_show_is_a_warning():
    assert blamed({"site.conf": nginx()}) == [("site.conf", "warning")]
    assert blamed({"a.conf": nginx(upstream="shop:7001"), "b.conf": nginx(upstream="beta:7002")}) == [
        ("a.conf", "warning")
    ]


def test_an_app_is_tied_to_a_view_by_its_imports():
    files = {
        "Procfile": "web: gunicorn api.main:app",
        "api/main.py": "from . import urls",
        "api/urls.py": "from shop import (\n views,\n)",
    }
    assert blamed(files) == [("Procfile", "error")]


def test_a_route_is_found_under_the_prefix_that_a_proxy_strips():
    project = project_of(CODE | SERVER | {"site.conf": nginx("/billing/", "127.0.0.1:8000/")}, payment_route())
    assert [payment.chain.request.path for payment in project.payment_chains] == ["/billing/api/pay"]


def test_a_view_with_no_known_url_is_judged_by_the_hops_that_every_route_passes():
    files = {"site.conf": nginx("/a", more="location / { proxy_pass http://127.0.0.1:8000; }")}
    assert blamed(files | {"Procfile": "web: gunicorn config.wsgi"}, payment_route(None)) == [("Procfile", "error")]


def test_a_shop_kept_among_examples_is_judged():
    files = {"examples/shop/Procfile": "web: gunicorn app:app", "examples/shop/app.py": ""}
    assert blamed(files, payment_route(view="examples/shop/app.py")) == [("examples/shop/Procfile", "error")]


@pytest.mark.parametrize(("blocks", "expected"), [(False, []), (True, [("Procfile", "error")])])
def test_a_blocked_event_loop_misses_its_heartbeat(blocks, expected):
    files = {"Procfile": "web: gunicorn config.wsgi -k uvicorn.workers.UvicornWorker"}
    assert blamed(files, payment_route(blocks_event_loop=blocks)) == expected


@pytest.mark.parametrize(("same_key", "severity"), [(False, "error"), (True, "warning")])
def test_a_resend_is_a_warning_where_the_key_is_the_same(same_key, severity):
    files = SERVER | {"lb.cfg": "listen in\n mode http\n retry-on 503\n server a 127.0.0.1:8000"}
    assert blamed(files, payment_route(same_key_when_resent=same_key), rule=hop_retries_mutation) == [
        ("lb.cfg", severity)
    ]


@pytest.mark.parametrize(("routes", "expected"), [(["/api/"], [3]), (["/admin/"], [])])
@pytest.mark.parametrize("server", [SERVER, {}])
def test_declared_hops(routes, expected, server):
    settings = Settings(path="paylint.toml", hops=({"name": "CDN", "timeout": 20, "routes": routes},))
    files = CODE | server | {"paylint.toml": '[[hops]]\nname = "CDN"\ntimeout = 20'}
    findings = hop_gives_up_first.check(project_of(files, payment_route(), settings=settings))
    assert [finding.place.line for finding in findings] == expected


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "CDN", "timout": 20}, "unknown key `timout`; did you mean `timeout`"),
        ({"name": "CDN", "timeout": "20s"}, "`timeout` must be a number of seconds"),
        ({"name": "CDN", "routes": "/api"}, "`routes` must be a list"),
        ({"timeout": 20}, "`name` is missing"),
    ],
)
def test_a_wrong_declared_hop_is_an_error(entry, message):
    with pytest.raises(PaylintError, match=message):
        blamed({"paylint.toml": ""}, settings=Settings(path="paylint.toml", hops=(entry,)))


@pytest.mark.parametrize(("module", "expected"), [("shop.wsgi", "error"), ("platform.wsgi", "warning")])
def test_a_plug_in_is_served_by_a_host_application_that_is_not_in_the_project(module, expected):
    project = project_of({"Procfile": f"web: gunicorn {module}", "shop/views.py": ""}, payment_route())
    assert [finding.severity or "error" for finding in hop_gives_up_first.check(project)] == [expected]
