import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support.projects import REPOSITORY, SHOP, Scratch

from paylint import __version__
from paylint.catalogue import all_rules
from paylint.cli import cli, terminal
from paylint.cli.check import check


@pytest.fixture
def shop(tmp_path):
    return Scratch.within(tmp_path, SHOP)


@pytest.mark.parametrize("form", ["text", "concise", "json", "sarif", "github", "gitlab"])
def test_the_format_never_changes_the_status(shop, form):
    done = shop.paylint("check", "--format", form)
    assert done.returncode == 1
    assert "PAY101" in done.stdout


def test_one_run_prints_text_writes_files_and_fails(shop):
    done = shop.paylint("check", "--format", "sarif", "--output", "out/a.sarif", "--also", "gitlab", "b.json")
    assert (done.returncode, done.stdout[:13]) == (1, "error[PAY101]")
    assert len(json.loads(shop.read("out/a.sarif"))["runs"][0]["results"]) == len(json.loads(shop.read("b.json"))) > 0


def test_a_named_file_shows_what_passes_through_it(shop):
    assert shop.places("shop/gateway.py") == ["shop/checkout.py:10"]
    assert shop.places("shop/__init__.py") == []


def test_fail_on_and_exit_zero(shop):
    assert shop.paylint("check", "--exit-zero").returncode == 0
    shop.write({"paylint.toml": '[severity]\nALL = "warning"'})
    assert shop.paylint("check").returncode == 1
    assert shop.paylint("check", "--fail-on", "error").returncode == 0


def test_statistics(shop):
    assert shop.paylint("check", "--select", "PAY101", "--statistics").stdout.startswith(
        "    1  PAY101  timeout-as-failure\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "nowhere.py"], "nowhere.py: No such file or directory"),
        (["check", "--select", "key-per-atempt"], "unknown rule `key-per-atempt`; did you mean `key-per-attempt`?"),
        (["check", "--select", ""], "--select names no rule, so nothing would be checked"),
        (["check", "--prune-baseline"], "--prune-baseline needs a baseline, from --baseline or the settings"),
        (["check", "--write-baseline", "a", "--since", "b"], "--write-baseline cannot be used with --since"),
        (["explain", "nothing"], "unknown rule `nothing`; `paylint rules` lists them"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(shop, arguments, message):
    done = shop.paylint(*arguments)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"paylint: {message}\n")


@pytest.mark.parametrize("content", [b"print 'hello'\n", b"\x7fELF\0\0"])
def test_a_named_file_that_is_not_python_is_one_line_and_status_1(shop, content):
    done = shop.write({"odd.py": content}).paylint("check", "odd.py")
    assert done.returncode == 1
    assert re.fullmatch(r"odd\.py: not checked: .+\n", done.stderr)


def test_bad_files_cost_only_themselves(shop):
    os.mkfifo(shop.root / "pipe.py")
    (shop.root / "loop.py").symlink_to("loop.py")
    report = shop.write({"huge.py": b"#" * 6_000_000}).report("--select", "PAY101")
    assert [each["path"] for each in report["skipped"]] == ["huge.py", "loop.py", "pipe.py"]
    assert len(report["findings"]) == 1


def test_colour(shop):
    assert "\x1b[" not in shop.paylint("check").stdout
    assert "\x1b[" in shop.paylint("check", FORCE_COLOR="1").stdout
    assert "\x1b[" not in shop.paylint("check", FORCE_COLOR="1", NO_COLOR="1").stdout


@pytest.mark.parametrize(("arguments", "status"), [(["check"], 1), (["rules"], 0)])
def test_a_closed_pipe_is_quiet_and_keeps_the_status(shop, arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "paylint", *arguments]
    done = subprocess.run(command, cwd=shop.root, env=shop.environment, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(
    ("error", "status", "words"), [(KeyboardInterrupt, 130, "interrupted"), (KeyError, 2, "a fault in paylint")]
)
def test_an_interrupt_or_a_crash_is_never_status_1(monkeypatch, error, status, words):
    def stop(paths):
        raise error

    monkeypatch.setattr("paylint.cli.check.load_services", stop)
    result = CliRunner().invoke(cli, ["check"])
    assert result.exit_code == status
    assert words in result.output


def test_the_progress_bar_is_drawn_and_cleared_only_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    with terminal.progress_bar() as bar:
        bar(1, 2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with terminal.progress_bar() as bar:
        bar(1, 2)
    assert re.fullmatch(r"\rChecking \[#+-+\] 1/2\r\r +\r", capsys.readouterr().err)


def test_version_explain_and_rules():
    def output(*arguments):
        return CliRunner().invoke(cli, arguments).output

    assert "paylint check --since main" in output("--help")
    assert output("--version") == f"paylint {__version__}\n"
    assert output("explain", "pay101") == output("explain", "timeout-as-failure") == all_rules()["PAY101"].page
    assert [line.split()[0] for line in output("rules").splitlines()] == list(all_rules())
    assert [rule["code"] for rule in json.loads(output("rules", "--format", "json"))] == list(all_rules())


def test_completion(shop):
    assert "_PAYLINT_COMPLETE" in shop.paylint("completion", "zsh").stdout
    words = {"COMP_WORDS": "paylint check --select PAY101,shadow", "COMP_CWORD": "3"}
    assert shop.paylint(_PAYLINT_COMPLETE="bash_complete", **words).stdout == "plain,PAY101,shadowed-handler\n"


def test_every_option_is_in_the_docs():
    page = (REPOSITORY / "docs/command-line.md").read_text()
    assert [option.opts[0] for option in check.params[1:] if f"`{option.opts[0]}" not in page] == []
