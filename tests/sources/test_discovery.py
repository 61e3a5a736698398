import os

import pytest
from support.projects import Scratch

from paylint.loading import load_project, load_services
from paylint.sources.tree import MAX_FILE_BYTES


def sources_of(tmp_path, *paths, **contents):
    scratch = Scratch.within(tmp_path, {**dict.fromkeys(paths, ""), **contents})
    return load_project(scratch.root).sources


@pytest.mark.parametrize(
    "paths",
    [
        ["anything/pyvenv.cfg", "anything/bin/tool.py"],
        ["conda/conda-meta/history", "conda/lib/os.py"],
        ["lib/site-packages/stripe/api.py"],
        ["web/node_modules/gyp/main.py"],
        ["vendor/stripe/api.py", "vendor/six.py"],
        ["shop/_vendor/six.py", "third_party/sdk.py"],
        ["shop/migrations/0001_initial.py", "alembic/versions/1_first.py"],
        ["build/lib/shop/views.py", ".tox/py/x.py"],
        ["tests/helpers.py", "shop/tests.py", "shop/test_pay.py", "shop/pay_test.py", "conftest.py"],
    ],
)
def test_what_is_not_the_projects_own_code_is_left_out(tmp_path, paths):
    assert sources_of(tmp_path, "app.py", *paths).python_files == ("app.py",)


@pytest.mark.parametrize(
    "path", ["vendor/models.py", "env/config.py", "shop/contest.py", "latest/pay.py", "build/a.py"]
)
def test_look_alikes_are_kept(tmp_path, path):
    assert sources_of(tmp_path, path).python_files == (path,)


def test_tests_are_listed_apart(tmp_path):
    sources = sources_of(tmp_path, "tests/test_pay.py", "tests/nginx.conf", ".platform/nginx.conf")
    assert (sources.test_files, sources.other_files) == (("tests/test_pay.py",), (".platform/nginx.conf",))


def test_only_the_path_below_the_root_is_judged(tmp_path):
    scratch = Scratch.within(tmp_path, {"tests/site-packages/shop/pay.py": ""})
    assert load_project(scratch.root / "tests/site-packages/shop").sources.python_files == ("pay.py",)


@pytest.mark.parametrize("in_checkout", [False, True])
def test_ignore_files_are_honoured(tmp_path, in_checkout):
    files = dict.fromkeys(["a.py", "out/b.py", "shop/x.gen.py", "shop/keep.gen.py", "shop/local.py", "local.py"], "")
    ignores = {".gitignore": b"\xef\xbb\xbfout/\r\n*.gen.py\r\n!\r\n", "shop/.gitignore": "!keep.gen.py\n/local.py\n"}
    scratch = Scratch.within(tmp_path, {**files, **ignores})
    if in_checkout:
        scratch.commit()
    assert load_project(scratch.root).sources.python_files == ("a.py", "local.py", "shop/keep.gen.py")


def test_a_tracked_file_is_never_ignored(tmp_path):
    scratch = Scratch.within(tmp_path, {"lib/pay.py": ""}).commit().write({".gitignore": "lib/\n", "lib/new.py": ""})
    assert load_project(scratch.root).sources.python_files == ("lib/pay.py",)


@pytest.mark.parametrize("folder", ["out", "out/deep"])
def test_a_project_inside_an_ignored_folder_is_checked(tmp_path, folder):
    scratch = Scratch.within(tmp_path, {".gitignore": "out/\n", f"{folder}/shop/pay.py": ""}).commit()
    assert load_project(scratch.root / folder).sources.python_files == ("shop/pay.py",)


@pytest.mark.parametrize("named", ["tests", "tests/test_pay.py"])
def test_what_is_named_is_checked(tmp_path, monkeypatch, named):
    scratch = Scratch.within(tmp_path, {"pyproject.toml": "", "app.py": "", "tests/test_pay.py": ""})
    monkeypatch.chdir(scratch.root)
    [service] = load_services([scratch.root / named])
    assert service.sources.python_files == ("app.py", "tests/test_pay.py")


def test_links_neither_loop_nor_leave_the_project(tmp_path):
    root = Scratch.within(tmp_path, {"app.py": "", "available/shop.conf": "listen 80;"}).root
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private.py").write_text("PRIVATE = 1")
    links = {
        "again": ".",
        "loop.py": "loop.py",
        "alias.py": "app.py",
        "enabled.conf": "available/shop.conf",
        "leak.py": "../outside/private.py",
        "elsewhere": "../outside",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    sources = load_project(root).sources
    assert {path: sources.read(path) for path in sources.python_files} == {
        "app.py": b"",
        "leak.py": None,
        "loop.py": None,
    }
    assert sources.read("enabled.conf") == b"listen 80;"
    assert set(sources.skipped) == {"elsewhere", "leak.py", "loop.py"}
    for path in ("elsewhere/private.py", "../outside/private.py", str(tmp_path / "outside/private.py")):
        assert sources.read(path) is None
        assert "outside the project" in sources.skipped[path]


def test_a_fifo_and_a_huge_file_are_refused_unread(tmp_path):
    root = Scratch.within(tmp_path, {"huge.py": ""}).root
    os.truncate(root / "huge.py", MAX_FILE_BYTES * 10)
    os.mkfifo(root / "pipe.py")
    os.mkfifo(root / ".gitignore")
    sources = load_project(root).sources
    assert [sources.read(path) for path in sources.python_files] == [None, None]
    assert sources.skipped == {"huge.py": "larger than the limit of 5 MB", "pipe.py": "not a regular file"}


def test_an_unreadable_file_is_named(tmp_path, monkeypatch):
    sources = sources_of(tmp_path, "app.py")

    def refuse(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    # A file's mode would not stop a test that runs as root.
    monkeypatch.setattr("paylint.sources.tree.open", refuse, raising=False)
    assert sources.read("app.py") is None
    assert sources.skipped == {"app.py": "cannot be read: Permission denied"}
