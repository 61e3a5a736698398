import pytest
from support.projects import CHECKOUT, GATEWAY, SHOP, Scratch


@pytest.fixture
def branch(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP).commit()
    scratch.git("switch", "--create", "feature")
    return scratch


def test_only_what_the_branch_adds_is_shown(branch):
    branch.write({"shop/checkout.py": f"# Moved down.\n{CHECKOUT}", "shop/committed.py": CHECKOUT}).commit()
    branch.write({"shop/untracked.py": CHECKOUT})
    status = branch.git("status", "--porcelain")
    assert branch.places("--since", "main") == ["shop/committed.py:10", "shop/untracked.py:10"]
    assert branch.places("--since", "HEAD", folder="shop") == ["untracked.py:10"]
    assert branch.git("status", "--porcelain") == status


def test_a_renamed_file_brings_nothing_new(branch):
    branch.git("mv", "shop/checkout.py", "shop/paying.py")
    assert branch.places("--since", "main") == []


def test_a_fault_placed_in_an_untouched_file_is_new(tmp_path):
    scratch = Scratch.within(tmp_path, {**SHOP, "shop/gateway.py": "def charge(payment):\n    pass\n"}).commit()
    assert scratch.write({"shop/gateway.py": GATEWAY}).places("--since", "HEAD") == ["shop/checkout.py:10"]


def test_a_later_fix_on_main_is_not_held_against_the_branch(branch):
    branch.git("switch", "main")
    branch.write({"shop/checkout.py": ""}).commit().git("switch", "feature")
    assert branch.places("--since", "main") == []


def test_a_project_below_the_top_of_its_checkout(tmp_path):
    scratch = Scratch.within(tmp_path, {f"api/{path}": text for path, text in SHOP.items()}).commit()
    scratch.write({"api/shop/checkout.py": f"\n{CHECKOUT}", "api/shop/new.py": CHECKOUT})
    assert scratch.places("--since", "HEAD", folder="api") == ["shop/new.py:10"]


def test_a_submodules_findings_are_not_new(tmp_path):
    outer = Scratch.within(tmp_path, {f"library/{path}": text for path, text in SHOP.items()})
    Scratch(outer.root / "library").commit()
    assert outer.commit().places() == ["library/shop/checkout.py:10"]
    assert outer.places("--since", "HEAD") == []


def test_a_shallow_clone_is_told_what_to_fetch(branch, tmp_path):
    branch.commit().git("clone", "--depth=1", branch.root.as_uri(), str(tmp_path / "shallow"))
    clone = Scratch(tmp_path / "shallow")
    done = clone.paylint("check", "--since", "origin/main")
    assert done.returncode == 2
    assert clone.run("sh", "-c", done.stderr.split("`")[3]).returncode == 0
    assert clone.paylint("check", "--since", "origin/main").returncode == 0


@pytest.mark.parametrize("revision", ["nowhere", "--all", ""])
def test_an_unknown_revision_is_an_error(branch, revision):
    done = branch.paylint("check", f"--since={revision}")
    assert (done.returncode, done.stderr) == (2, f"paylint: --since: git knows no revision `{revision}` here\n")
