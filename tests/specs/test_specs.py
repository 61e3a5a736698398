"""The specification: small projects in the shapes of production code, each with its verdict."""

from pathlib import Path

import pytest
from support.examples import assert_findings, assert_well_formed, read_examples

EXAMPLES = [example for spec in sorted(Path(__file__).parent.glob("*.md")) for example in read_examples(spec)]


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_is_well_formed(example):
    assert_well_formed(example)


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_gives_its_findings(example, tmp_path):
    assert_findings(example, tmp_path)
