"""Reads the examples in a rule's page or a specification, and runs them.

The title names the rules to run, as codes or prefixes. Each `###` heading is one example, and its fenced blocks are
the files of one project. A line that holds only a path in backticks names the block below it. A comment such as
`# PAY101` or `# PAY101 PAY102` says that those findings, and no others, are placed on its line.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from paylint.checking.running import run_rules
from paylint.loading import load_project

REPOSITORY = Path(__file__).parents[2]
DEFAULT_PATH = "payments.py"

MARKER = re.compile(r"[ \t]*#((?: PAY\d{3})+)$", re.MULTILINE)
ELEMENT = re.compile(
    r"^## (?P<section>[^\n]+)$"
    r"|^### (?P<title>[^\n]+)$"
    r"|^(?:`(?P<path>[^`\s]+)`\n+)?```\w*\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


class Mark(NamedTuple):
    path: str
    line: int
    rule: str


@dataclass
class Example:
    document: Path
    rules: tuple[str, ...]
    section: str
    title: str
    files: dict[str, str] = field(default_factory=dict)

    def __str__(self):
        return f"{self.document.stem}: {self.title}"

    @property
    def expected(self):
        return sorted(
            Mark(path, number, rule)
            for path, text in self.files.items()
            for number, line in enumerate(text.splitlines(), start=1)
            if (marker := MARKER.search(line))
            for rule in marker[1].split()
        )


def read_examples(document, rules=()):
    markdown = document.read_text(encoding="utf-8")
    rules = rules or tuple(re.findall(r"PAY\d*", markdown.partition("\n")[0]))
    if not rules:
        raise ValueError(f"{document}: the title names no rule")
    examples = []
    section = ""
    example = None
    for element in ELEMENT.finditer(markdown):
        if element["section"]:
            section, example = element["section"], None
        elif element["title"]:
            example = Example(document, rules, section, element["title"])
            examples.append(example)
        elif example:
            path = element["path"] or DEFAULT_PATH
            if path in example.files:
                raise ValueError(f"{example} has two blocks for {path}")
            example.files[path] = element["text"]
    return examples


def assert_findings(example, folder):
    """Check the example's project, written to `folder` without its markers."""
    for path, text in example.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(MARKER.sub("", text), encoding="utf-8")
    findings = run_rules(load_project(folder), example.rules)
    found = sorted(Mark(finding.place.path, finding.place.line, finding.rule) for finding in findings)
    assert found == example.expected, _differences(example, found)


def assert_well_formed(example):
    """A broken example would be quiet for the wrong reason."""
    assert example.files, "no fenced block"
    assert example.section in ("Reported", "Not reported")
    assert bool(example.expected) == (example.section == "Reported")
    assert all(mark.rule.startswith(example.rules) for mark in example.expected)
    for path, text in example.files.items():
        if path.endswith(".py"):
            compile(text, path, "exec")


def _differences(example, found):
    lines = [str(example)]
    for mark in sorted({*found, *example.expected}):
        source = example.files[mark.path].splitlines()[mark.line - 1].strip()
        counts = f"expected {example.expected.count(mark)}, found {found.count(mark)}"
        lines.append(f"{mark.path}:{mark.line} {mark.rule} {counts}: {source}")
    return "\n".join(lines)
