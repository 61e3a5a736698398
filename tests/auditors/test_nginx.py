import pytest
from support.chains import limits, only_chain, refusals

PASS = "proxy_pass http://app:8000;"


def proxying(selector, seconds, inside=""):
    return f"location {selector} {{ {PASS} proxy_read_timeout {seconds}; {inside} }}\n"


def site(body, before=""):
    return {"site.conf": f"{before}\nserver {{\n{body}\n}}"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *[("45", 45), ("45s", 45), ("1500ms", 1.5), ("2m", 120), ("1s500ms", 1.5), ('"1s 500ms"', 1.5), ("0", 0)],
        *[(refused, "unknown") for refused in ("1.5s", "2S", "1M", "$wait", "${WAIT}", "{{ wait }}s", "<%= w %>")],
    ],
)
def test_durations(written, expected):
    assert limits(site(proxying("/", written))) == [[expected]]


@pytest.mark.parametrize("family", ["proxy", "uwsgi", "fastcgi", "grpc"])
def test_only_the_family_of_the_pass_counts(family):
    timers = "proxy_read_timeout 1; uwsgi_read_timeout 1; fastcgi_read_timeout 1; grpc_read_timeout 1;"
    others = timers.replace(f"{family}_read_timeout 1;", "")
    assert limits(site(f"location / {{ {family}_pass app:1; {others} }}")) == [[60]]
    assert limits(site(f"location / {{ {family}_pass app:1; {others} {family}_read_timeout 7; }}")) == [[7]]


def test_other_timers_do_not_end_the_wait():
    timers = "proxy_connect_timeout 1; proxy_send_timeout 1; send_timeout 1; proxy_next_upstream_timeout 1;"
    [hop] = only_chain(site(f"{timers}\nlocation / {{ {PASS} }}")).hops
    assert (hop.timeout.limit, hop.timeout.seconds, hop.timeout.place.line) == ("default", 60, 3)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"location / {{ {PASS} }} proxy_read_timeout 9;", [[9]]),
        ("proxy_read_timeout 9;" + proxying("/", 99), [[99]]),
        (proxying("/", 9, f"location /api {{ {PASS} }}"), [[9]]),
        (proxying("/", 9, "location /api { }"), []),
        (proxying("/", 1, "proxy_read_timeout 2;"), [["unknown"]]),
        (proxying("= /api/pay", 1) + proxying("~ pay", 2), [[1]]),
        (proxying("/api/p", 1) + proxying("/api/", 2), [[1]]),
        (proxying("/api/pay", 1) + proxying("~ ^/api", 2) + proxying("~ pay", 3), [[2]]),
        (proxying("^~ /api/", 1) + proxying("~ pay", 2), [[1]]),
        (proxying("/", 1) + proxying("~ PAY", 2) + proxying("~* PAY", 3), [[3]]),
        (proxying("/api/", 1, proxying("~ pay", 2)) + proxying("~ api", 3), [[2]]),
        (proxying("/api/", 1, proxying("/api/pay", 2)) + proxying("~ api", 3), [[3]]),
        (proxying("/", 1) + proxying("/api/pay/", 2), []),
        ("location / { proxy_read_timeout 1; try_files $uri @app; }" + f"location @app {{ {PASS} }}", [[60]]),
        ("location / { try_files $uri /run$uri; }" + proxying("/run/", 2), [[2]]),
        ("location / { try_files $uri =404; }", []),
        (proxying("/api/", 1, "rewrite ^/api(.*) /v2$1 last;") + proxying("/v2/", 2), [[2]]),
        (proxying("/api/", 1, "rewrite ^/api(.*) /v2$1 break;") + proxying("/v2/", 2), [[1]]),
        ("rewrite ^/api(.*) /v2$1;" + proxying("/api/", 1) + proxying("/v2/", 2), [[2]]),
        ("return 301 https://$host$request_uri;" + proxying("/", 1), []),
        ("if ($http_x) { return 403; }" + proxying("/", 1), [[1]]),
        (f"location / {{ proxy_read_timeout 4; if (!-f $request_filename) {{ {PASS} break; }} }}", [[4]]),
        (
            "error_page 418 = @w;"
            + proxying("/", 1, "if ($request_method = POST) { return 418; }")
            + proxying("@w", 2),
            [[2]],
        ),
        (proxying("/", 1, "internal;"), []),
        (proxying("/", 1, "limit_except GET { deny all; }"), []),
        (proxying("/", 1, "access_by_lua_block { local t = {'}'} -- }\n }"), [[1]]),
        (f"location / {{ {PASS}\n${{EXTRA}}\n}}", [["unknown"]]),
        (f"location / {{ {PASS} include /srv/limits.conf; }}", [["unknown"]]),
        (f"location / {{ {PASS} include proxy_params; }}", [[60]]),
    ],
)
def test_which_limit_a_post_meets(body, expected):
    assert limits(site(body)) == expected


@pytest.mark.parametrize(
    ("host", "expected"), [("a.shop.test", 1), ("b.shop.test", 2), ("pay.test", 3), ("n7.test", 4), ("else.test", 6)]
)
def test_choice_of_server(host, expected):
    names = ["a.shop.test", "*.shop.test", ".pay.test", r"~^n\d", "_", "last.test; listen 80 default_server"]
    servers = [f"server {{ server_name {name}; {proxying('/', number)} }}" for number, name in enumerate(names, 1)]
    assert limits({"nginx.conf": "http {\n" + "\n".join(servers) + "}"}, host=host) == [[expected]]


def test_a_host_that_another_config_names_is_not_served_by_default():
    files = {f"{name}/site": f"server {{ server_name {name}.test; {proxying('/', n)} }}" for n, name in enumerate("ab")}
    assert limits(files, host="b.test") == [[1]]


@pytest.mark.parametrize(
    ("location", "inner"),
    [
        ("/api/ { proxy_pass http://app; }", "/api/pay"),
        ("/api/ { proxy_pass http://app/; }", "/pay"),
        ("/api/ { proxy_pass http://unix:/run/a.sock:/v1/; }", "/v1/pay"),
        ("/api/ { rewrite ^/api/(.*) /x/$1 break; proxy_pass http://app/ignored/; }", "/x/pay"),
        ("~ ^/api/(?<rest>.*) { set $to http://app; proxy_pass $to/v2/$rest$is_args$args; }", "/v2/pay"),
    ],
)
def test_the_path_that_is_passed_on(location, inner):
    assert only_chain(site(f"location {location}")).inner_path == inner


TWO = "server a:1; server b:1;"
RETRY = "proxy_next_upstream error timeout non_idempotent;"


@pytest.mark.parametrize(
    ("peers", "outer", "inner", "expected"),
    [
        (TWO, "", RETRY, True),
        (TWO, RETRY, "", True),
        (TWO, RETRY, "proxy_next_upstream timeout;", False),
        (TWO, "", "proxy_next_upstream timeout; proxy_next_upstream non_idempotent;", True),
        (TWO, "", "proxy_next_upstream non_idempotent;", False),
        (TWO, "", "proxy_next_upstream error timeout http_502;", False),
        (TWO, "proxy_next_upstream_tries 1;", RETRY, False),
        (TWO, "", RETRY.replace("proxy", "uwsgi"), False),
        ("server a:1; server b:1 backup;", "", RETRY, True),
        ("server a:1; server b:1 down;", "", RETRY, False),
        ("server a:1; keepalive 8;", "", RETRY, True),
        ("server a:1; keepalive 8;", "", "proxy_next_upstream timeout non_idempotent;", False),
        (TWO, "location @b { proxy_pass http://b; }", "error_page 502 504 = @b;", True),
        (TWO, "location /b { proxy_pass http://b; }", "error_page 502 504 = /b;", False),
        (TWO, "location @b { return 503; }", "error_page 502 504 = @b;", False),
        (TWO, "location = /copy { internal; proxy_pass http://b; }", "mirror /copy;", True),
    ],
)
def test_resending(peers, outer, inner, expected):
    files = site(f"{outer} location / {{ proxy_pass http://pool; {inner} }}", f"upstream pool {{ {peers} }}")
    assert bool(only_chain(files).hops[0].resend) == expected


def test_includes_start_at_the_main_file_and_globs_leave_backups_out():
    files = {
        "proxy/nginx.conf": "http { include conf.d/*.conf; }",
        "proxy/conf.d/shop.conf": f"server {{ location / {{ {PASS} include wait.inc; }} }}",
        "proxy/conf.d/shop.conf.bak": f"server {{ {proxying('/', 1)} }}",
        "proxy/conf.d/wait.inc": "proxy_read_timeout 2;",
        "proxy/wait.inc": "proxy_read_timeout 3;",
    }
    assert only_chain(files).shortest.timeout.place.path == "proxy/wait.inc"


def test_mounts_map_includes_and_the_environment_fills_templates():
    files = {
        "compose.yaml": """
            services:
              edge:
                image: nginx
                environment: [WAIT=33]
                volumes: ["./a/main:/etc/nginx/nginx.conf", "./b:/etc/nginx/templates:ro"]
            """,
        "a/main": "http { proxy_read_timeout ${WAIT}s; include /etc/nginx/conf.d/*.conf; }",
        "b/shop.conf.template": f"server {{ location / {{ {PASS} proxy_set_header Host $host; }} }}",
    }
    assert limits(files) == [[33]]


def test_fragments_of_one_folder_share_their_settings():
    files = {"conf.d/00.conf": "proxy_read_timeout 90;", "conf.d/a.conf": f"server {{ location / {{ {PASS} }} }}"}
    assert limits(files) == [[90]]


def test_locations_without_their_server_have_no_known_default():
    assert limits({"shop.locations": f"location / {{ {PASS} }}"}) == [["unknown"]]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"nginx.conf": "http {\ninclude a.inc; }", "a.inc": "include nginx.conf;"}, "form a cycle"),
        (site("listen 80; location / {"), "line 1: this block is never closed"),
        (site("listen 80; location / { proxy_pass http://a }"), "line 2: `proxy_pass` has no closing `;`"),
        (site("location / { gzip on;" * 500 + "}" * 500), "deeper than the limit"),
        (site(proxying('~ "^/(a|aa)+$"', 1)), "backtracks without end"),
        (site(proxying("~ (", 1)), "cannot be read"),
        (
            {"nginx.conf": "http { include 0.inc; }", "20.inc": ""}
            | {f"{number}.inc": f"include {number + 1}.inc;" * 9 for number in range(20)},
            "grows past the limit",
        ),
    ],
)
def test_refusals_name_their_cause(files, reason):
    assert any(reason in each for each in refusals(files, "/" + "a" * 60 + "!").values())


def test_an_include_outside_the_project_is_not_followed():
    assert limits(site(f"location / {{ {PASS} include ../../etc/limits.conf; }}")) == [["unknown"]]
