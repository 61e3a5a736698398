"""The places that start an app server."""

import pytest
from support.chains import chains, limits, only_chain, refusals

from paylint.findings import Place

SERVE = "gunicorn shop:app"
IMAGE = 'FROM python:3.12\nWORKDIR /app\nCOPY . .\nCMD ["gunicorn", "shop:app", "-t", "11"]'


@pytest.mark.parametrize(
    "wrapper",
    [
        "exec {}",
        "/opt/venv/bin/{}",
        "python -m {}",
        "newrelic-admin run-program {}",
        "uv run --frozen {}",
        "sh -c 'migrate && {}'",
        "./wait-for-it.sh db:5432 -- {}",
        "pip install gunicorn; echo gunicorn -t 1; {} >log 2>&1",
    ],
)
def test_wrappers(wrapper):
    assert limits({"Procfile": "worker: gunicorn b:c -t 1\nweb: " + wrapper.format(f"{SERVE} -t 9")}) == [[9]]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f'WAIT=8\n{SERVE} \\\n --timeout "$WAIT"', [8]),
        (f': "${{WAIT:=8}}"\n{SERVE} -t $WAIT', [8]),
        (f'if [ -z "$WAIT" ]; then WAIT=8; fi\n{SERVE} -t $WAIT', [8]),
        (f'if [ -z "$SECRET" ]; then\n exit 1\nfi\n{SERVE}', [30]),
        (f'WAIT=8\n[ "$BIG" = 1 ] && WAIT=9\n{SERVE} -t $WAIT', ["unknown"]),
        (f'FLAGS="-t 8 -w 2"\n{SERVE} $FLAGS', [8]),
        (f'FLAGS=(-w 2)\nFLAGS+=(-t 8)\n{SERVE} "${{FLAGS[@]}}"', [8]),
        (f"GUNICORN_CMD_ARGS=-t8\n{SERVE}", [30]),
        (f"export GUNICORN_CMD_ARGS=-t8\n{SERVE}", [8]),
        (f'case "$1" in\n admin) {SERVE} -t 1;;\n web|api) {SERVE} -t 2;;\n *) exit 1;;\nesac', [2]),
        (f"if [[ $A == b && $C ]]; then {SERVE} -t 1; else {SERVE} -t 2; fi", [1, 2]),
        (f"unused() {{ {SERVE} -t 1; }}\nserve() {{\n {SERVE} -t $1\n}}\nserve 2", [2]),
        (f"cat <<EOF\n{SERVE} -t 1\nit's text\nEOF\n# {SERVE} -t 3\nuntil ready; do sleep 1; done\n{SERVE} -t 2", [2]),
        (f"exec {SERVE} -t 1\n{SERVE} -t 2", [1]),
        (f"{SERVE} -w $(( $(nproc) * 2 )) -t 8", [8]),
    ],
)
def test_scripts(script, expected):
    files = {"Procfile": "web: bin/start web", "bin/start": f"#!/bin/bash\n{script}\n"}
    assert limits(files) == [[each] for each in expected]


def test_a_stray_script_counts_only_for_an_app_that_nothing_else_starts():
    assert limits({"run.sh": f"{SERVE} -t 1"}) == [[1]]
    assert limits({"run.sh": f"{SERVE} -t 1", "Procfile": f"web: {SERVE} -t 2"}) == [[2]]


def test_a_script_that_runs_itself_ends():
    assert "limit" in refusals({"Procfile": "web: ./a.sh", "a.sh": "./a.sh\n" * 50})["a.sh"]


@pytest.mark.parametrize(
    ("instructions", "expected"),
    [
        (f"CMD {SERVE} \\\n# a comment\n  -t 5", [[5]]),
        ('ENTRYPOINT ["gunicorn", "-t", "5"]\ncmd ["shop:app"]', [[5]]),
        (f'ENTRYPOINT {SERVE}\nCMD ["-t", "5"]', [[30]]),
        (f"CMD {SERVE} -t 1\nFROM python\nCMD {SERVE} -t 2", [[2]]),
        (f"CMD {SERVE} -t 1\nFROM base", [[1]]),
        (f"CMD {SERVE} -t 1\nFROM nginx", []),
        (f"ARG W=6\nENV WAIT=$W A=b\nCMD {SERVE} -t $WAIT", [[6]]),
        (f"ENV GUNICORN_CMD_ARGS --timeout 7\nCMD {SERVE}", [[7]]),
        (f"CMD {SERVE}\nRUN <<EOF\nCMD {SERVE} -t 1\nEOF", [[30]]),
        ('COPY entry /usr/local/bin/\nENTRYPOINT ["entry"]\nCMD ["gunicorn", "shop:app"]', [[4]]),
    ],
)
def test_dockerfiles(instructions, expected):
    files = {"entry": '#!/bin/sh\nexec "$@" -t 4'}
    assert limits({"Dockerfile": f"FROM python:3.12 AS base\n{instructions}", **files}) == expected


def test_a_config_file_is_followed_through_build_stages():
    image = (
        f"FROM python AS base\nWORKDIR /a\nCOPY conf .\nFROM python\nCOPY --from=base /a /b\nWORKDIR /b\nCMD {SERVE}"
    )
    assert limits({"Dockerfile": image, "conf/gunicorn.conf.py": "timeout = 3"}) == [[3]]


@pytest.mark.parametrize(
    ("service", "expected"),
    [
        ("build: .", 11),
        ("image: registry.test/shop:1", 11),
        (f"build: ., command: {SERVE}", 30),
        ("build: {context: .}, command: [gunicorn, 'shop:app', -t, 5]", 5),
        (f"build: ., entrypoint: {SERVE}", 30),
        (f"build: ., command: {SERVE}, environment: [GUNICORN_CMD_ARGS=-t 6]", 6),
        (f"build: ., command: {SERVE}, environment: {{GUNICORN_CMD_ARGS: -t 6}}", 6),
        (f"build: ., command: '{SERVE} -t ${{FROM_FILE}}'", 7),
        (f"build: ., command: '{SERVE} -t ${{UNSET:-8}}'", 8),
        (f"build: ., command: \"sh -c '{SERVE} -t $$FROM_FILE'\", env_file: .env", 7),
        (f"build: ., command: \"sh -c '{SERVE} -t $${{OTHER:-8}}'\", env_file: secret.env", 8),
        (f"build: ., command: \"sh -c '{SERVE} -t $${{LISTED:-8}}'\", env_file: secret.env", "unknown"),
        ("<<: *shared", 9),
    ],
)
def test_compose(service, expected):
    compose = f"x-shared: &shared {{build: ., command: {SERVE} -t 9}}\nservices:\n  web: {{{service}}}"
    files = {"compose.yaml": compose, "Dockerfile": IMAGE, ".env": "FROM_FILE=7", ".env.example": "LISTED=1"}
    assert limits(files) == [[expected]]


def test_a_folded_command_keeps_the_line_of_its_timeout():
    compose = f"services:\n  web:\n    image: shop\n    command: >\n      {SERVE}\n      --timeout 20\n"
    assert only_chain({"compose.yaml": compose}).shortest.timeout.place == Place("compose.yaml", 6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("compose.override.yaml", [("", 50)]), ("compose.prod.yaml", [("development", 11), ("production", 50)])],
)
def test_compose_overlays(name, expected):
    files = {"Dockerfile": IMAGE, "compose.yaml": "services:\n  web: {build: .}"}
    files[name] = f"services:\n  web: {{command: {SERVE} -t 50}}"
    assert sorted((chain.stage, chain.shortest.timeout.seconds) for chain in chains(files)) == expected


def test_compose_extends():
    base = f"services:\n  base:\n    image: shop\n    command: {SERVE} -t 4"
    assert limits(
        {"common.yml": base, "compose.yml": "services:\n  web: {extends: {file: common.yml, service: base}}"}
    ) == [[4]]
    assert "circle" in refusals({"compose.yml": "services:\n  web: {extends: web}"})["compose.yml"]


def test_systemd():
    unit = """
        [Service]
        Environment="WAIT=21" A=b
        TimeoutStartSec=1
        ExecStartPre=/venv/bin/gunicorn --check-config shop:app
        ExecStart=/venv/bin/gunicorn \\
            # the acquirer is slow
            --timeout ${WAIT} \\
            shop:app
        """
    timeout = only_chain({"shop.service": unit}).shortest.timeout
    assert (timeout.seconds, timeout.place.line) == (21, 2)


def test_a_socket_unit_ties_a_proxy_to_its_service():
    files = {
        "shop.service": f"[Service]\nExecStart={SERVE}",
        "shop.socket": "[Socket]\nListenStream=/run/shop.sock",
        "site": "server { location / { proxy_pass http://unix:/run/shop.sock; } }",
    }
    assert limits(files) == [[60, 30]]


def test_supervisord():
    conf = f'[program:web]\ncommand={SERVE}\n    -w 2 ; -t 1\nenvironment=A=b,GUNICORN_CMD_ARGS="-t 8"'
    assert limits({"supervisor/shop.conf": conf}) == [[8]]


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [({}, [90]), ({"app.json": '{"addons": []}'}, [30, 90]), ({"app.json": '{"expo": {}}'}, [90])],
)
def test_heroku_shows_by_its_manifest(manifest, expected):
    assert limits({"Procfile": f"web: {SERVE} -t 90", **manifest}) == [expected]


def test_heroku_runs_the_image_of_its_web_process():
    assert limits({"heroku.yml": "build:\n  docker:\n    web: Dockerfile", "Dockerfile": IMAGE}) == [[30, 11]]


def test_a_dockerfile_is_dropped_only_where_a_container_starts_the_same_app():
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in (("Dockerfile", IMAGE), ("shop.py", ""))}
    files["a/compose.yaml"] = f"services:\n  web:\n    image: ${{IMAGE}}\n    command: {SERVE} -t 90"
    assert [chain.shortest.timeout.place.path for chain in chains(files)] == ["a/compose.yaml", "b/Dockerfile"]
