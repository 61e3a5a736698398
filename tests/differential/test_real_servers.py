"""paylint and the real servers read the same generated configs, and must agree.

In the routing tests each block has its own timeout, and tells the stub that number in a header.
"""

import random
import shlex
from itertools import count
from pathlib import Path

import pytest
from support.chains import only_chain, project_of
from support.servers import at_once, free_ports, post, program, running, stub

from paylint.chain.hops import Request

PATHS = ["/", "/api", "/api/", "/api/pay", "/api/pay/", "/api/pay/7", "/api/PAY", "/apix", "/v2/pay", "/shop/pay"]
PREFIXES = ["/", "/api", "/api/", "/api/p", "/api/pay", "/api/pay/", "/v2/"]
REGEXES = ["pay$", "^/api/", r"/\d+$", "^/(v2|shop)/", "PAY"]
SHORT, LONG = "250ms", "40s"
# The stub's silence lies between the two. Where the server should give up it is ample, so that a busy machine's late
# timer still comes first. Only a wrong prediction waits that out.
SILENCE, AMPLE_SILENCE = 1.5, 15


@pytest.fixture
def backend():
    with stub() as server:
        yield server


def predictor(name, text):
    project = project_of({name: text})
    linker = project.read_configs()
    assert project.sources.skipped == {}
    return lambda host, path: next(iter(linker.chains(Request(path, host))), None)


def assert_same_routing(predict, ports):
    reached = 0
    for host, port in ports.items():
        for path in PATHS:
            chain = predict(host, path)
            expected = chain and (f"{chain.shortest.timeout.seconds:.0f}", chain.inner_path)
            assert post(port, host, path).seen == expected, (host, path)
            reached += bool(chain)
    assert reached > len(ports)


def assert_same_waiting(predict, ports, backend):
    hops = {host: predict(host, "/api/pay").hops[0] for host in ports}
    gives_up = {host: (hop.timeout.seconds or 99) < SILENCE for host, hop in hops.items()}
    resends = {host: gives_up[host] and hop.resend is not None for host, hop in hops.items()}
    replies = at_once(
        lambda host: post(ports[host], host, "/api/pay", AMPLE_SILENCE if gives_up[host] else SILENCE), ports
    )
    assert {host: reply.seen is None for host, reply in zip(ports, replies, strict=True)} == gives_up
    backend.wait_for({host: 2 for host in ports if resends[host]})
    assert {host: backend.deliveries[host] > 1 for host in ports} == resends
    outcomes = set(zip(gives_up.values(), resends.values(), strict=True))
    assert len(outcomes) == 3


def run_nginx(folder, port, http):
    paths = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; master_process off; pid pid; error_log stderr; events {}"
    text = f"{main}\nhttp {{ access_log off; {paths}\n{http}}}"
    (folder / "nginx.conf").write_text(text)
    return predictor("nginx.conf", text), running([program("nginx"), "-p", folder, "-c", "nginx.conf"], folder, port)


def test_nginx_routing(tmp_path, backend):
    chance, numbers = random.Random(1), count(1)

    def location(selector, nested=""):
        number = next(numbers)
        is_prefix = not selector.startswith(("~", "@"))
        extra = chance.choice(["", "", "", "", "rewrite ^/api/(.*) /v2/$1 last;", "rewrite ^/api/(.*) /b/$1 break;"])
        extra = "try_files /absent @rest;" if selector != "@rest" and chance.random() < 0.1 else extra
        uri = chance.choice(["", "", "/in/"]) if is_prefix else ""
        return (
            f"location {selector} {{ {extra} proxy_pass http://{backend.address}{uri};\n"
            f"proxy_read_timeout {number}; proxy_set_header X-Block {number}; {nested} }}\n"
        )

    def regexes():
        return [
            location(f"{chance.choice(['~', '~*'])} {each}") for each in chance.sample(REGEXES, chance.randrange(3))
        ]

    def locations():
        blocks = regexes()
        for prefix in chance.sample(PREFIXES, 3):
            modifier = chance.choice(["", "", "^~ ", "= "])
            longer = [location(each) for each in PREFIXES if each.startswith(prefix) and each != prefix][-1:]
            nests = modifier != "= " and chance.random() < 0.4
            blocks.append(location(modifier + prefix, "".join(regexes() + longer) if nests else ""))
        chance.shuffle(blocks)
        return "".join(blocks) + location("@rest")

    [port] = free_ports(1)
    ports = {f"s{number}.test": port for number in range(60)}
    servers = "".join(f"server {{ listen 127.0.0.1:{port}; server_name {host};\n{locations()}}}\n" for host in ports)
    predict, server = run_nginx(tmp_path, port, servers)
    with server:
        assert_same_routing(predict, ports)


def test_nginx_waiting_and_resending(tmp_path, backend):
    chance = random.Random(2)

    def settings():
        triggers = chance.choice(["timeout", "timeout non_idempotent", "error timeout non_idempotent", "off"])
        choices = (
            f"proxy_read_timeout {chance.choice([SHORT, SHORT, LONG])};",
            f"{chance.choice(['uwsgi_read', 'proxy_send'])}_timeout {SHORT};",
            f"proxy_next_upstream {triggers};",
            f"proxy_next_upstream_tries {chance.choice([0, 1, 2])};",
        )
        return " ".join(each for each in choices if chance.random() < 0.55)

    [port] = free_ports(1)
    ports = {f"s{number}.test": port for number in range(40)}
    peer = f"server {backend.address}"
    servers = "".join(
        f"upstream {host} {{ {peer}; {chance.choice(['', f'{peer};', f'{peer} backup;', f'{peer} down;'])} }}\n"
        f"server {{ listen 127.0.0.1:{port}; server_name {host}; {settings()}\n"
        f"location / {{ proxy_pass http://{host}; {settings()} }} }}\n"
        for host in ports
    )
    predict, server = run_nginx(tmp_path, port, servers)
    with server:
        assert_same_waiting(predict, ports, backend)


def run_haproxy(folder, ports, configs):
    """Each config is a deployment of its own to paylint, and they all run in one process."""
    (folder / "haproxy.cfg").write_text("global\n maxconn 200\n" + "".join(configs.values()))
    predictors = {host: predictor("haproxy.cfg", text) for host, text in configs.items()}
    server = running([program("haproxy"), "-db", "-f", "haproxy.cfg"], folder, list(ports.values())[-1])
    return lambda host, path: predictors[host](host, path), server


def test_haproxy_routing(tmp_path, backend):
    chance, numbers = random.Random(3), count(1)
    ports = {f"s{number}.test": port for number, port in enumerate(free_ports(30))}

    def test():
        paths = [f"{kind} {chance.choice(PREFIXES)}" for kind in ("path", "path_beg", "path_end -i", "path_sub")]
        return chance.choice([*paths, f"path_reg {chance.choice(REGEXES)}", "method GET PUT", "hdr_beg(host) s1"])

    def condition():
        terms = [chance.choice(["", "", "!"]) + chance.choice(["named", "METH_POST", f" {{ {test()} }}"]) for _ in "ab"]
        return f"{chance.choice(['if', 'if', 'unless'])} {chance.choice([' ', ' || ']).join(terms)}"

    def config(host):
        *chosen, default = names = [next(numbers) for _ in range(4)]
        return (
            f"defaults\n mode http\nfrontend {host}\n bind 127.0.0.1:{ports[host]}\n"
            f" acl named {test()}\n acl named {test()}\n"
            + "".join(f" use_backend b{name} {condition()}\n" for name in chosen)
            + f" default_backend b{default}\n"
            + "".join(
                f"backend b{name}\n timeout server {name}s\n http-request set-header X-Block {name}\n"
                + chance.choice(["", " http-request replace-path /api/(.*) /\\1\n"])
                + f" server one {backend.address}\n"
                for name in names
            )
        )

    predict, server = run_haproxy(tmp_path, ports, {host: config(host) for host in ports})
    with server:
        assert_same_routing(predict, ports)


def test_haproxy_waiting_and_resending(tmp_path, backend):
    chance = random.Random(4)
    ports = {f"s{number}.test": port for number, port in enumerate(free_ports(40))}

    def settings(*more):
        choices = (
            f"timeout server {chance.choice([SHORT, '250', LONG])}",
            f"retry-on {chance.choice(['response-timeout', 'all-retryable-errors', 'conn-failure'])}",
            f"retries {chance.choice([0, 1, 1])}",
            *more,
        )
        return "".join(f" {each}\n" for each in choices if chance.random() < 0.55)

    def config(host):
        method = chance.choice(["if METH_POST", "if METH_GET", "unless METH_GET"])
        rule = chance.choice([f"disable-l7-retry {method}", f"set-timeout server {SHORT} {method}"])
        return (
            # Without the whole request in its buffer HAProxy cannot repeat it, and the body may come late.
            f"defaults\n mode http\n option http-buffer-request\n{settings('option redispatch')}"
            f"listen {host}\n bind 127.0.0.1:{ports[host]}\n"
            f"{settings(f'http-request {rule}')} server one {backend.address}\n"
        )

    predict, server = run_haproxy(tmp_path, ports, {host: config(host) for host in ports})
    with server:
        assert_same_waiting(predict, ports, backend)


def test_caddy_routing(tmp_path, backend):
    chance, numbers = random.Random(5), count(1)
    [port] = free_ports(1)
    ports = {f"s{number}.test": port for number in range(40)}

    def proxy(matcher=""):
        number = next(numbers)
        timeout = f"transport http {{\nresponse_header_timeout {number}s\n}}"
        return f"reverse_proxy {matcher} {backend.address} {{\nheader_up X-Block {number}\n{timeout}\n}}\n"

    def block(matcher):
        kind = chance.choice(["handle", "route", "", *(["handle_path"] if matcher.endswith("/*") else [])])
        return f"{kind} {matcher} {{\n{proxy()}}}\n" if kind else proxy(matcher)

    matchers = ["", "/api/*", "/api/pay", "/api/pay/*", "/v2/*", "/a*"]
    text = "{\nadmin off\nauto_https off\n}\n" + "".join(
        f"http://{host}:{port} {{\nbind 127.0.0.1\n{''.join(map(block, chance.sample(matchers, 4)))}}}\n"
        for host in ports
    )
    (tmp_path / "Caddyfile").write_text(text)
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
    with running([program("caddy"), "run", "--config", "Caddyfile"], tmp_path, port, **homes):
        assert_same_routing(predictor("Caddyfile", text), ports)


def test_apache_waiting(tmp_path, backend):
    modules = Path("/usr/lib/apache2/modules")
    apache = program("apache2") if modules.is_dir() else pytest.skip("Apache's modules are not installed")
    [port] = free_ports(1)
    url = f"http://{backend.address}"
    bodies = [
        f"ProxyTimeout 1\nProxyPass / {url}/",
        f"ProxyTimeout 1\nProxyPass / {url}/ timeout=40",
        f"ProxyPass /api {url}/a timeout=1\nProxyPass /api/pay {url}/b timeout=40",
        f"ProxyPass /x {url}/ timeout=1\nProxyPass /api {url}/api timeout=40",
        f"ProxyPass /x {url}/x timeout=1\nProxyPass /api {url}/api timeout=40",
        f"ProxyPass /api {url}/a timeout=40\n<Location /api>\nProxyPass {url}/b timeout=1\n</Location>",
        f"ProxyTimeout 1\nRewriteEngine On\nRewriteRule ^/(.*) {url}/$1 [P]",
        f"ProxyPass /x {url}/ timeout=1\nRewriteEngine On\nRewriteRule ^/(.*) {url}/$1 [P]",
        f"ProxyPass /api {url}/a timeout=1\nRewriteEngine On\nRewriteRule ^/(.*) {url}/b/$1 [P]",
        f"ProxyPassMatch ^/(.*) {url}/$1 timeout=1",
    ]
    loaded = "".join(
        f"LoadModule {name}_module {modules}/mod_{name}.so\n"
        for name in ("mpm_event", "authz_core", "proxy", "proxy_http", "rewrite")
    )
    text = f"{loaded}ServerName main.test\nListen 127.0.0.1:{port}\nPidFile pid\nErrorLog error.log\n" + "".join(
        f"<VirtualHost *:{port}>\nServerName s{number}.test\n{body}\n</VirtualHost>\n"
        for number, body in enumerate(bodies)
    )
    (tmp_path / "httpd.conf").write_text(text)
    predict, hosts = predictor("httpd.conf", text), [f"s{number}.test" for number in range(len(bodies))]
    gives_up = {host: predict(host, "/api/pay").shortest.timeout.seconds == 1 for host in hosts}
    with running([apache, "-X", "-d", tmp_path, "-f", "httpd.conf"], tmp_path, port):
        replies = at_once(lambda host: post(port, host, "/api/pay", AMPLE_SILENCE if gives_up[host] else 2.5), hosts)
    assert [reply.seen is None for reply in replies] == list(gives_up.values())


SLOW_APP = """
import time
def app(environ, start_response):
    time.sleep(float(environ["wsgi.input"].read()))
    start_response("200 OK", [])
    return []
"""


def test_gunicorn_killing(tmp_path):
    gunicorn = program("gunicorn")
    # The flags, GUNICORN_CMD_ARGS and gunicorn.conf.py.
    cases = [
        ("-t 4", "", ""),
        ("-t 4 -k sync --threads 2", "", ""),
        ("--graceful-timeout 4", "", "timeout = 0"),
        ("", "--timeout 4", "timeout = 60"),
        ("-t 4 --timeout=60", "-t 4", ""),
        ("", "", "timeout = 4"),
    ]

    def agrees(numbered):
        port, (flags, extra, file) = numbered
        folder = tmp_path / str(port)
        folder.mkdir()
        files = {"slow.py": SLOW_APP, "gunicorn.conf.py": file}
        for name, text in files.items():
            (folder / name).write_text(text)
        arguments = f"slow:app -b 127.0.0.1:{port} {flags}"
        homes = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder))
        [hop] = only_chain(files | {"Procfile": f"web: GUNICORN_CMD_ARGS='{extra}' gunicorn {arguments}"}).hops
        kills = hop.timeout.seconds == 4
        with running([gunicorn, *shlex.split(arguments)], folder, port, GUNICORN_CMD_ARGS=extra, **homes):
            return (post(port, "shop.test", "/", AMPLE_SILENCE if kills else 7).status != 200) == kills

    assert at_once(agrees, list(zip(free_ports(len(cases)), cases, strict=True))) == [True] * len(cases)
