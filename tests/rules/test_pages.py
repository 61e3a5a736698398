"""What `paylint explain` prints is true: every example on a rule's page runs."""

import re

import pytest
from support.examples import REPOSITORY, assert_findings, assert_well_formed, read_examples

PAGES = sorted(REPOSITORY.glob("rules/*/*.md"))
EXAMPLES = [example for page in PAGES for example in read_examples(page)]
OPENING = re.compile(
    r"# PAY\d{3} (?P<name>[a-z-]+)\n\n"
    r"Severity: (error\. On by default|warning\. On by default|warning\. Off until selected)\.\n\n"
    r"\S"
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_opens_with_its_code_name_and_severity(page):
    opening = OPENING.match(page.read_text(encoding="utf-8"))
    assert opening
    assert opening["name"].replace("-", "_") == page.stem


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_shows_more_look_alikes_than_faults(page):
    sections = [example.section for example in read_examples(page)]
    assert 0 < sections.count("Reported") < sections.count("Not reported")


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_is_well_formed(example):
    assert_well_formed(example)


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_gives_its_findings(example, tmp_path):
    assert_findings(example, tmp_path)


def test_the_index_links_every_page():
    index = (REPOSITORY / "docs/rules.md").read_text(encoding="utf-8")
    linked = set(re.findall(r"\(\.\./(rules/\S+\.md)\)", index))
    assert linked == {page.relative_to(REPOSITORY).as_posix() for page in REPOSITORY.glob("rules/*/*.md")}
