import json

import click
import pytest
from support.chains import payment_route, project_of
from support.projects import Scratch

from paylint.chain.hops import Request
from paylint.chain.payments import Joiner
from paylint.reports.ladder import draw_ladder

SITE = "server {\n  location /api/ {\n    proxy_pass http://127.0.0.1:8000;\n    proxy_read_timeout %s;\n  }\n}\n"
SHOP = {"nginx.conf": SITE % "20s", "Procfile": "web: gunicorn shop:app", "shop.py": ""}


def report(scratch, *arguments, **options):
    done = scratch.paylint("chain", "--format", "json", "--no-cache", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["chains"]


def test_the_ladder():
    project = project_of(SHOP | {"Procfile": "web: gunicorn shop:app -b :8000"}, payment_route("/api/{id}", "shop.py"))
    [entry] = Joiner(project.sources, project.payment_routes, project.read_configs()).of_request(Request("/api/7"))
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
    [chain] = project_of({"nginx.conf": SITE.replace("/api/", "/\x1b]0x\x07")}).read_configs().every_chain(None)
    assert "\\x1b]0x\\x07" in draw_ladder(chain, str, 100)


STAGES = {
    f"{folder}/nginx.conf": SITE % f"{seconds}s"
    for seconds, folder in enumerate(["dev", "docs", "e2e", "preview", "prod"], start=1)
}


@pytest.mark.parametrize("asked", [[], ["--route", "/api/pay"]])
def test_production_comes_first_and_hides_what_is_never_deployed(tmp_path, asked):
    scratch = Scratch.within(tmp_path, STAGES)
    assert [chain["stage"] for chain in report(scratch, *asked)] == ["production", "staging"]
    notice = "Left out: 1 development chain, 1 sample chain, 1 test chain. `--all-stages` shows every chain."
    assert json.loads(scratch.paylint("chain", "--format=json", *asked).stdout)["notices"] == [notice]
    text = scratch.paylint("chain", *asked).stdout
    assert (text.count("POST "), text.splitlines()[-1]) == (2, notice)
    first, *others = report(scratch, "--all-stages", *asked)
    assert (first["stage"], len(others)) == ("production", 4)


def test_a_route_with_no_production_chain_shows_its_others(tmp_path):
    scratch = Scratch.within(tmp_path, STAGES | {"prod/nginx.conf": SITE.replace("/api/", "/blog/") % "9s"})
    assert len(report(scratch, "--route", "/api/pay")) == 4


def test_an_unknown_timer_beside_a_known_one_leaves_the_chain_incomplete(tmp_path):
    config = "listen shop\n mode tcp\n bind :80\n timeout server 90s\n timeout client {{ wait }}\n server a app:8000\n"
    scratch = Scratch.within(tmp_path, {"haproxy.cfg.j2": config})
    [chain] = report(scratch, "--route", "/api/pay")
    assert (chain["complete"], chain["shortest"]["seconds"], chain["shortest"]["may_be_shorter"]) == (False, 90, True)
    assert "`timeout client` is not known" in scratch.paylint("chain").stdout


def test_colour_follows_the_environment(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP)
    assert "\x1b[" not in scratch.paylint("chain").stdout
    assert "\x1b[" in scratch.paylint("chain", FORCE_COLOR="1").stdout
