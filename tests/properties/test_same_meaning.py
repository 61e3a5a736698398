"""Same meaning, same verdict: a rewrite that keeps an example's behaviour keeps its findings."""

import ast
import random

import pytest
from properties.rewrites import REWRITES
from support.examples import REPOSITORY, read_examples
from support.projects import Scratch

from paylint.catalogue import all_rules
from paylint.checking.running import run_rules
from paylint.loading import load_project

SPECS = sorted((REPOSITORY / "tests/specs").glob("*.md"))
EXAMPLES = [example for spec in SPECS for example in read_examples(spec)]
KNOWN_GAPS = (REPOSITORY / "tests/properties/known_gaps.txt").read_text(encoding="utf-8").splitlines()


def codes(example):
    return [code for code in all_rules() if code.startswith(example.rules)]


def rewritten(example, rewrite):
    trees = {path: ast.parse(text) for path, text in example.files.items() if path.endswith(".py")}
    if rewrite:
        rewrite(trees, random.Random(str(example)))
    return {**example.files, **{path: ast.unparse(tree) + "\n" for path, tree in trees.items()}}


def verdict(files, rules, folder):
    """The rule of each finding. Places are left out, because rewrites move code."""
    scratch = Scratch(folder).write(files)
    return sorted(finding.rule for finding in run_rules(load_project(scratch.root), rules))


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_rewrites_keep_the_findings(example, tmp_path):
    original = rewritten(example, None)
    expected = verdict(original, codes(example), tmp_path / "original")
    changes, known = [], []
    for rewrite in REWRITES:
        files = rewritten(example, rewrite)
        if files != original and (found := verdict(files, codes(example), tmp_path / rewrite.__name__)) != expected:
            listing = "\n".join(f"# {path}\n{text}" for path, text in files.items())
            change = f"{rewrite.__name__}: {expected} became {found}"
            if f"{rewrite.__name__}: {example}" in KNOWN_GAPS:
                known.append(change)
            else:
                changes.append(f"{change}\n{listing}")
    assert not changes, "\n".join(changes)
    if known:
        pytest.xfail("; ".join(known))


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_gives_valid_python_and_changes_many_examples(rewrite):
    sample = EXAMPLES[::5]
    changed = [files for example in sample if (files := rewritten(example, rewrite)) != rewritten(example, None)]
    assert len(changed) > len(sample) / 6
    for files in changed:
        for path in files:
            if path.endswith(".py"):
                compile(files[path], path, "exec")


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_parsing_every_file_first_gives_the_same_findings(spec, tmp_path):
    for number, example in enumerate(read_examples(spec)):
        root = Scratch(tmp_path / str(number)).write(example.files).root
        eager = load_project(root)
        assert list(eager.code.program.modules(eager.sources.python_files)) or not eager.sources.python_files
        assert run_rules(eager, codes(example)) == run_rules(load_project(root), codes(example)), str(example)
