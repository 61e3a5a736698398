"""One deployment in every hand-read format, saved as people save files, and then mangled at random."""

import random
import re
import textwrap

import pytest
from support.chains import limits, payment_route, project_of

from paylint.reports.ladder import draw_ladder

FILES = {
    "nginx/nginx.conf": r"""
        http {
            upstream pool { server web:8000; server other:8000 backup; keepalive 2; }
            server {
                listen 80; server_name shop.test ~^n\d;
                if ($host = old.test) { return 301 https://shop.test; }
                location / { try_files $uri @app; }
                location ~* ^/v1/(.*)$ { set $to /api/$1; rewrite ^ $to last; }
                location @app { include wait.inc; proxy_pass http://pool; error_page 502 = @app; }
            }
        }""",
    "nginx/wait.inc": 'proxy_read_timeout "1m 30s"; # slow\nproxy_next_upstream error non_idempotent;\nmirror /v1/a;',
    "haproxy.cfg": r"""
        defaults base
            mode http
            timeout server "${WAIT-40s}"
        frontend in from base
            bind :81
            acl api path_reg -i ^/api/
            http-request replace-path /v1/(.*) /\1 if !api
            use_backend app if api { hdr_end(host) .test } || METH_POST
        backend app
            retry-on 503
            server one 127.0.0.1:8001""",
    "apache.conf": r"""
        Define WAIT 41
        <VirtualHost *:82>
            <Proxy "balancer://b">
                BalancerMember http://127.0.0.1:8002 \
                    timeout=${WAIT}
            </Proxy>
            RewriteRule ^/x/(.*) http://a/$1 [P]
            ProxyPass / balancer://b/
        </VirtualHost>""",
    "Caddyfile": """
        (wait) {
            transport http {
                read_timeout {args[0]}
            }
        }
        :83 {
            @api not path /static/*
            handle @api {
                uri strip_prefix /v1
                reverse_proxy unix//run/u.sock {
                    import wait {$WAIT:42s}
                }
            }
        }""",
    "compose.yaml": """
        services:
          web:
            build: {context: ., target: run}
            environment: [WAIT=43]
            ports: ["9000:8000"]
            extends: other
          edge: {image: nginx, volumes: ["./nginx:/etc/nginx:ro"]}
          other:
            command: >
              ./start.sh web""",
    "Dockerfile": 'FROM python AS run\nENV A=b \\\n C="d e"\nWORKDIR /app\nCOPY . .\nCMD ["./start.sh", \\\n "web"]',
    "start.sh": r"""
        #!/bin/sh
        serve() { exec gunicorn shop:app \
            -w $((2 * $(nproc))) "$@"; }
        if [ -z "$N" ]; then N=1; fi
        cat <<EOF
        text
        EOF
        case "$1" in
          web) serve --threads ${N:-1};;
        esac""",
    "gunicorn.conf.py": 'import os\ntimeout = int(os.getenv("WAIT", 7)) + 1\nbind = [f":{8000}"]',
    "uwsgi.ini": """
        [uwsgi]
        socket = /run/u.sock
        module = other
        wait = 45
        if-env = X
        ini = :b
        endif =
        harakiri = %(wait)""",
    "shop.service": '[Service]\nEnvironment="W=46"\nExecStart=/bin/daphne -p 8001 \\\n  -t ${W} shop:app',
    "supervisord.conf": '[program:a]\ncommand=uvicorn shop:app\n  --port 8002\nenvironment=A="b"',
    "Procfile": "web: gunicorn shop:app -b :$PORT -t 47",
    "app.json": '{"stack": "heroku-24", "env": {"A": {"value": "b"}}}',
    "shop.py": "",
}
FILES = {path: textwrap.dedent(text).lstrip("\n") + "\n" for path, text in FILES.items()}
EXPECTED = [[30, 47], [40, 46], [41, "none"], [42, 45], [90, 44], [90, 8]]
FRAGMENTS = [
    *"{}()[]<>;\"'`\\$#%=:*!@~\n \0\ufffc²-",
    "{{",
    "}}",
    "{% if a %}",
    "{% else %}",
    "${",
    "$(",
    "9" * 5000,
    "<<",
    "../",
]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip("\n"),
        lambda text: re.sub(r"(?<!\\)(?<!EOF)\n", "  \n\n", text),
    ],
    ids=["clean", "BOM", "CRLF", "CR", "no last line end", "trailing blanks"],
)
def test_ordinary_ways_of_saving_change_nothing(save):
    found = limits({path: save(text).encode() for path, text in FILES.items()})
    assert sorted(found, key=str) == EXPECTED


def mangled(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 5, 30])
        word = chance.choice(text.split() or [""])
        text = (
            text[:start] + chance.choice(["", chance.choice(FRAGMENTS), f" {word} ", text[start:end] * 3]) + text[end:]
        )
    return text


@pytest.mark.parametrize("path", [path for path, text in FILES.items() if text.strip()])
def test_no_mangling_crashes_a_reader(path):
    chance = random.Random(path)
    for _ in range(25):
        files = FILES | {path: mangled(FILES[path], chance).encode()}
        project = project_of(files, payment_route(view="shop.py"))
        for entry in (*project.read_configs().every_chain(None), *project.payment_chains):
            assert "\0" not in draw_ladder(entry, str, 100)
        assert set(project.sources.skipped) <= set(FILES)
