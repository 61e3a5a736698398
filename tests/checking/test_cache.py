import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.projects import CHECKOUT, SHOP, Scratch

LABELS = "def shout(label):\n    return label.upper()\n"
RUN_AND_LIST_MODULES = """
import atexit, sys
from paylint.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.fixture
def warm(tmp_path):
    scratch = Scratch.within(tmp_path, {**SHOP, "shop/labels.py": LABELS})
    assert scratch.places() == ["shop/checkout.py:10"]
    return scratch


def outcome(scratch, *arguments, **variables):
    done = scratch.paylint("check", "--format", "json", *arguments, **variables)
    return done.returncode, done.stdout, done.stderr


def test_an_unrelated_edit_needs_neither_the_engine_nor_heavy_libraries(warm):
    warm.edit("shop/labels.py", "upper", "title")
    done = warm.run(sys.executable, "-c", RUN_AND_LIST_MODULES, "check")
    assert done.stdout == warm.paylint("check", "--no-cache").stdout
    assert {"paylint.project", "rich", "libcst", "yaml"}.isdisjoint(done.stderr.split())


def same_size_and_time(scratch):
    file = scratch.root / "shop/checkout.py"
    before = file.stat()
    scratch.edit("shop/checkout.py", "failed", "review")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "edit": same_size_and_time,
    "new caller": lambda scratch: scratch.write({"shop/labels.py": CHECKOUT}),
    "new file": lambda scratch: scratch.write({"shop/more.py": CHECKOUT}),
    "rename": lambda scratch: (scratch.root / "shop/checkout.py").rename(scratch.root / "shop/paying.py"),
    "deletion": lambda scratch: (scratch.root / "shop/gateway.py").unlink(),
    "settings": lambda scratch: scratch.write({"paylint.toml": 'severity.PAY101 = "warning"'}),
    "comment": lambda scratch: scratch.write({"shop/labels.py": "a = 1  # paylint: ignore[PAY101] why"}),
    "binary": lambda scratch: scratch.write({"shop/labels.py": b"\0"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_warm_and_cold_agree_after_a_change(warm, change):
    before = outcome(warm)
    CHANGES[change](warm)
    assert outcome(warm) == outcome(warm, "--no-cache") != before


@pytest.mark.parametrize(
    "damage", [lambda content: content[:200], lambda content: content.replace(b"PAY101", b"PAY103")]
)
def test_a_damaged_entry_is_not_believed(warm, damage):
    expected = outcome(warm)
    [entry] = warm.cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert outcome(warm) == expected


def test_a_cache_that_cannot_be_written_is_no_obstacle(warm):
    assert outcome(warm, PAYLINT_CACHE_DIR=str(warm.root / "shop/labels.py/cache")) == outcome(warm)


def test_runs_at_once_agree(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP)
    with ThreadPoolExecutor() as pool:
        outcomes = set(pool.map(outcome, [scratch] * 3))
    assert outcomes == {outcome(scratch)} == {outcome(scratch, "--no-cache")}
    assert len(list(scratch.cache.iterdir())) == 1


def test_no_cache_writes_nothing(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP)
    assert scratch.places("--no-cache")
    assert not scratch.cache.exists()
