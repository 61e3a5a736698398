"""The settings in docs/teaching.md do what the page says, and wrong ones are refused."""

from dataclasses import replace

import pytest
from support.examples import REPOSITORY, assert_findings, read_examples

from paylint.errors import PaylintError
from paylint.knowledge.library import Knowledge
from paylint.settings import Settings

EXAMPLES = read_examples(REPOSITORY / "docs/teaching.md", rules=("PAY101", "PAY401"))


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_gives_its_findings(example, tmp_path):
    assert_findings(example, tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_verdict_changes_without_the_settings(example, tmp_path):
    files = {path: text for path, text in example.files.items() if path != "paylint.toml"}
    with pytest.raises(AssertionError, match="expected"):
        assert_findings(replace(example, files=files), tmp_path)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (Settings(profiles=({"name": "x", "call": {}},)), "did you mean `calls`"),
        (Settings(profiles=({"name": "x", "calls": {"charges": ["a"]}},)), "did you mean `charge`"),
        (Settings(profiles=({"name": "x", "calls": {"charge": 3}},)), "must be a list of names"),
        (Settings(profiles=({"calls": {}},)), "needs a `name`"),
        (Settings(vocabulary={"unknown_state": ["x"]}), "did you mean `unknown_states`"),
    ],
)
def test_wrong_settings_are_refused(settings, complaint):
    with pytest.raises(PaylintError, match=complaint):
        Knowledge(settings)
