import json

import click
import pytest
from support.chains import payment_route, project_of
from support.projects import Scratch

from paylint.chain.hops import Request
from paylint.chain.ladder import draw_ladder
from paylint.chain.loader import load_linker
from paylint.chain.payments import Joiner

SITE = "server {\n  location /api/ {\n    proxy_pass http://127.0.0.1:8000;\n    proxy_read_timeout %s;\n  }\n}\n"
SHOP = {"nginx.conf": SITE % "20s", "Procfile": "web: gunicorn shop:app", "shop.py": ""}


def report(scratch, *arguments, **options):
    done = scratch.paylint("chain", "--format", "json", "--no-cache", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["chains"]


def test_the_ladder():
    project = project_of(SHOP | {"Procfile": "web: gunicorn shop:app -b :8000"}, payment_route("/api/{id}", "shop.py"))
    [entry] = Joiner(project, load_linker(project)).of_request(Request("/api/7"))
    assert click.unstyle(draw_ladder(entry, str, 100)).split("\n") == [
        "POST /api/{id}",
        "",
        "  nginx       ███████████               20 s           ◀ gives up first",
        "              nginx.conf:4 · location /api/ · proxy_read_timeout",
        "  gunicorn    ████████████████          30 s default   ◀ too short",
        "              Procfile:1 · shop · timeout",
        "  money call  ████████████████████████  45 s",
        "              shop.py:5 · POST /charges",
        "              1 attempt",
        "",
        "  problem: nginx gives up first, after 20 s, while the money call may wait 45 s",
        "  fix: give nginx `proxy_read_timeout 55s;` (nginx.conf:4)",
        "  fix: give gunicorn `--timeout 50` (Procfile:1)",
    ]


def test_json(tmp_path):
    [chain] = report(Scratch.within(tmp_path, SHOP), "--route", "/api/pay?retry=1")
    assert (chain["route"], chain["budget_seconds"], chain["complete"]) == ("/api/pay", None, True)
    assert [(hop["kind"], hop["limit"]) for hop in chain["hops"]] == [("nginx", "set"), ("gunicorn", "default")]
    assert chain["shortest"].items() >= {"seconds": 20, "resends_post": False, "path": "nginx.conf", "line": 4}.items()


def test_rendered_output_replaces_its_template(tmp_path):
    scratch = Scratch.within(tmp_path, {"nginx.conf.j2": SITE % "{{ wait }}"})
    [chain] = report(scratch)
    assert (chain["complete"], chain["shortest"]) == (False, None)
    (tmp_path / "nginx.conf").write_text(SITE % "9s")
    [chain] = report(scratch, "--rendered", "../nginx.conf")
    assert (chain["shortest"]["seconds"], chain["shortest"]["path"]) == (9, "../nginx.conf")


def test_a_broken_file_is_named_and_the_others_are_shown(tmp_path):
    done = Scratch.within(tmp_path, SHOP | {"nginx.conf": SITE[:-2]}).paylint("chain")
    assert (done.returncode, done.stderr) == (1, "not read: nginx.conf: line 1: this block is never closed\n")
    assert "gunicorn gives up first" in done.stdout


@pytest.mark.parametrize("arguments", [["--route", "api/pay"], ["absent"]])
def test_a_wrong_call(tmp_path, arguments):
    done = Scratch.within(tmp_path).paylint("chain", *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_text_from_a_file_stays_text():
    [chain] = load_linker(project_of({"nginx.conf": SITE.replace("/api/", "/\x1b]0x\x07")})).every_chain(None)
    assert "\\x1b]0x\\x07" in draw_ladder(chain, str, 100)
