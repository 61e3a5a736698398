import pytest
from support.projects import Scratch

from paylint.loading import load_project

FILES = [
    "repo/.git/HEAD",
    "repo/samples/one/app.py",
    "repo/deploy/nginx.conf",
    "repo/billing/pyproject.toml",
    "repo/billing/src/shop/__init__.py",
    "repo/billing/src/shop/setup.py",
    "loose/shop/__init__.py",
    "loose/stranger/pay.py",
    "governed/paylint.toml",
    "governed/api/setup.py",
]


@pytest.mark.parametrize(
    ("working_folder", "path", "root"),
    [
        ("repo", ".", "repo"),
        ("repo", "deploy", "repo"),
        ("repo", "billing", "repo/billing"),
        ("repo", "billing/src/shop/setup.py", "repo"),
        ("repo/samples/one", ".", "repo/samples/one"),
        ("repo/deploy", "nginx.conf", "repo"),
        ("repo/billing/src/shop", ".", "repo/billing"),
        ("loose", "../repo/billing/src/shop/setup.py", "repo/billing"),
        ("loose", "stranger/pay.py", "loose"),
        ("governed/api", ".", "governed"),
    ],
)
def test_root(tmp_path, monkeypatch, working_folder, path, root):
    top = Scratch.within(tmp_path, dict.fromkeys(FILES, "")).root
    monkeypatch.chdir(top / working_folder)
    assert load_project(top / working_folder / path).sources.root == top / root


def test_a_lone_package_keeps_its_name_and_leaves_its_neighbours_alone(tmp_path, monkeypatch):
    top = Scratch.within(tmp_path, dict.fromkeys(FILES, "")).root
    monkeypatch.chdir(top / "loose/shop")
    assert load_project(top / "loose/shop").sources.python_files == ("shop/__init__.py",)
