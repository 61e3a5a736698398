import pytest
from support.chains import chains, limits, only_chain, project_of

from paylint.chain.stages import stage_of


def nginx(upstream, seconds=90, listen=80):
    return f"server {{ listen {listen}; location / {{ proxy_pass http://{upstream}; proxy_read_timeout {seconds}; }} }}"


def compose(seconds, more=""):
    return f"services:\n  web:\n    image: shop\n    command: gunicorn shop:app -t {seconds}\n{more}"


@pytest.mark.parametrize(
    ("upstream", "bind", "expected"),
    [
        ("127.0.0.1:8001", "0.0.0.0:8001", "shown"),
        ("unix:/run/shop.sock", "unix:/run/shop.sock", "shown"),
        ("unix:/var/shop.sock", "unix:/run/shop.sock", "assumed"),
        ("10.0.0.5:8001", ":8001", "assumed"),
        ("localhost:8001", ":$PORT", "assumed"),
        ("127.0.0.1:8002", ":8001", "apart"),
        ("api.partner.com:8001", ":8001", "apart"),
    ],
)
def test_a_proxy_finds_its_server(upstream, bind, expected):
    found = chains({"site.conf": nginx(upstream), "Procfile": f"web: gunicorn shop:app -b {bind}"})
    assert ("apart" if len(found) == 2 else "assumed" if found[0].assumed else "shown") == expected


def test_a_server_used_for_other_paths_is_no_way_in():
    site = "server { location /thumbs/ { proxy_pass http://web:8000; } }"
    assert limits({"site.conf": site, "compose.yaml": compose(5)}) == []


def test_the_nearest_service_of_a_name_wins():
    files = {"a/site.conf": nginx("web:8000"), "a/compose.yaml": compose(1), "b/compose.yaml": compose(2)}
    assert sorted(limits(files)) == [[2], [90, 1]]


def test_stages_do_not_mix():
    files = {"nginx.prod.conf": nginx("web:8000"), "compose.prod.yaml": compose(1), "compose.dev.yaml": compose(2)}
    assert sorted(limits(files)) == [[2], [90, 1]]


def test_a_sample_proxy_does_not_hide_the_real_server():
    found = chains({"docs/nginx.conf": nginx("web:8000"), "compose.yaml": compose(1)})
    assert sorted((chain.stage, len(chain.hops)) for chain in found) == [("", 1), ("sample", 2)]


def test_a_proxy_that_only_development_mounts_is_for_development():
    edge = "  edge: {image: nginx, volumes: ['./site.conf:/etc/nginx/conf.d/default.conf']}"
    assert only_chain({"site.conf": nginx("web:8000"), "compose.dev.yaml": compose(1, edge)}).stage == "development"


def test_proxies_in_a_row():
    files = {
        "haproxy.cfg": "listen in\n mode http\n bind :80\n timeout server 99s\n server a edge:80",
        "site.conf": nginx("web:8000"),
        "compose.yaml": compose(1, "  edge: {image: nginx, volumes: ['./site.conf:/etc/nginx/conf.d/a.conf']}"),
    }
    assert limits(files) == [[99, 90, 1]]


def test_a_proxy_and_its_server_in_one_container():
    files = {
        "Dockerfile": """
            FROM python
            COPY site /etc/nginx/sites-enabled/
            COPY run.conf /etc/supervisor/conf.d/
            CMD ["supervisord"]""",
        "site": nginx("127.0.0.1:8000"),
        "run.conf": "[program:web]\ncommand=gunicorn shop:app",
    }
    assert limits(files) == [[90, 30]]


def test_the_port_picks_uwsgis_socket_over_its_router():
    files = {
        "site.conf": "server { location / { uwsgi_pass web:3031; } }",
        "compose.yaml": "services:\n  web:\n    image: shop\n    command: uwsgi --http :8080 --socket :3031 -t 70",
    }
    assert limits(files) == [[60, 70]]


def test_a_ring_of_proxies_ends():
    assert limits({"a/a.conf": nginx("localhost:82", 1, 81), "b/b.conf": nginx("localhost:81", 2, 82)}) == [
        [1, 2],
        [2, 1],
    ]


def test_without_a_route_each_location_is_shown():
    site = r"server { location /a/ { proxy_pass http://a; } location ~ ^/(pay|refund)/\d+$ { proxy_pass http://b; } }"
    found = project_of({"site.conf": site}).read_configs().every_chain(None)
    assert [chain.request.path for chain in found] == ["/a/", "/pay/1"]


def test_unrelated_files_are_not_opened():
    project = project_of(dict.fromkeys(("locale/de.po", "logo.png", "a.css", "README.md"), "server { listen"))
    assert project.read_configs().every_chain(None) == []
    assert project.sources.paths_read == set()


@pytest.mark.parametrize(
    ("path", "stage"),
    [
        ("deploy/nginx.conf", ""),
        ("usr/local/etc/haproxy.cfg", ""),
        ("sites/shop.example.com.conf", ""),
        ("devices/product.conf", ""),
        ("compose/local/start", "development"),
        ("k8s/overlays/prod/ingress.yaml", "production"),
        ("docs/production/nginx.conf", "sample"),
    ],
)
def test_stages(path, stage):
    assert stage_of(path) == stage


def test_a_config_beside_the_one_that_is_mounted_is_only_assumed_to_run():
    edge = "  edge: {image: nginx, volumes: ['./used.conf:/etc/nginx/conf.d/default.conf']}"
    files = {"used.conf": nginx("web:8000", 1), "spare.conf": nginx("web:8000", 2), "compose.yaml": compose(9, edge)}
    assert {chain.shortest.timeout.seconds: bool(chain.assumed) for chain in chains(files)} == {1: False, 2: True}
