import re

import pytest
from support.projects import REPOSITORY, Scratch

from paylint.checking.running import Selection
from paylint.errors import PaylintError
from paylint.loading import load_project


def load(tmp_path, files):
    return load_project(Scratch.within(tmp_path, files).root)


@pytest.mark.parametrize(
    "files",
    [
        {"paylint.toml": "max-retries = 2"},
        {"paylint.toml": b"\xef\xbb\xbfmax-retries\t= 2\r\n"},
        {"paylint.toml": "[tool.paylint]\nmax-retries = 2"},
        {"pyproject.toml": "[tool.paylint]\nmax-retries = 2"},
        {"paylint.toml": "max-retries = 2", "pyproject.toml": "[tool.paylint]\nmax-retries = 9"},
        {"paylint.toml": "max-retries = 2", "template/pyproject.toml": "{{ not toml }}"},
        {"paylint.toml": 'max-retries = 2\nexclude = ["old/"]', "old/paylint.toml": "not toml"},
    ],
)
def test_where_and_how_settings_may_be_written(tmp_path, files):
    assert load(tmp_path, files).settings.max_retries == 2


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("max_retries = 2", "unknown key `max_retries`; did you mean `max-retries`?"),
        (
            'ignore = ["timeout-as-falure"]',
            "`ignore`: unknown rule `timeout-as-falure`; did you mean `timeout-as-failure`?",
        ),
        ('select = "PAY1"', "expected a list"),
        ("max-retries = true", "expected a whole number"),
        ("min-read-timeout = nan", "expected a number of seconds"),
        ('fail-on = "eror"', "did you mean `error`?"),
        ("[hops]", "double brackets"),
        ('include = ["../elsewhere"]', "there is no `../elsewhere` in the project"),
        ("select = [", "not valid TOML"),
        ("max-retries = 2".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, content, complaint):
    with pytest.raises(PaylintError, match=rf"paylint\.toml: .*{re.escape(complaint)}"):
        load(tmp_path, {"paylint.toml": content})


def test_exclude_and_include(tmp_path):
    settings = 'exclude = ["./scripts", "*_pb2.py"]\ninclude = ["third_party/psp"]'
    files = dict.fromkeys(["app.py", "scripts/a.py", "api/x_pb2.py", "third_party/psp/a.py", "third_party/six.py"], "")
    assert load(tmp_path, {**files, "paylint.toml": settings}).sources.python_files == (
        "app.py",
        "third_party/psp/a.py",
    )


def test_the_command_line_adjusts_or_replaces_the_settings(tmp_path):
    settings = load(tmp_path, {"paylint.toml": 'select = ["PAY101", "PAY103"]\nignore = ["shadowed-handler"]'}).settings
    assert Selection().codes(settings) == {"PAY101"}
    assert Selection(select=frozenset({"PAY103"})).codes(settings) == {"PAY103"}
    assert Selection(None, frozenset({"PAY301"}), frozenset({"PAY101"})).codes(settings) == {"PAY301"}


def test_a_rules_own_severity_wins_over_its_familys(tmp_path):
    severity = load(tmp_path, {"paylint.toml": '[severity]\nPAY101 = "error"\nPAY1 = "warning"'}).settings.severity
    assert (severity["PAY101"], severity["PAY103"]) == ("error", "warning")


def test_the_example_in_the_docs_loads(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (REPOSITORY / "docs/settings.md").read_text(), re.DOTALL)[1]
    assert load(tmp_path, {"paylint.toml": example}).settings.severity == {"PAY601": "error"}
