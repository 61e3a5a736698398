"""A project as it was at a git revision, read from git's objects. The work tree is not touched."""

import io
from dataclasses import replace
from pathlib import Path

from paylint.errors import PaylintError
from paylint.sources.discovery import is_in_foreign_folder, is_python, is_test
from paylint.sources.git import GitError, checkout_of, git, git_records
from paylint.sources.tree import MAX_FILE_BYTES, SourceTree

_LINK_MODE = "120000"


def branching_point(root: Path, revision: str) -> str:
    """The last commit that the revision shares with HEAD, so that others' later work is not held against a branch."""
    if checkout_of(root) is None:
        raise PaylintError(f"--since needs a git checkout, and {root} is not in one")
    try:
        shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    except GitError as error:
        raise PaylintError(f"--since: {error}") from None
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except GitError:
        problem = f"git knows no revision `{revision}` here"
    else:
        try:
            return git(root, "merge-base", commit, "HEAD").decode().strip()
        except GitError:
            problem = f"`{revision}` and HEAD have no commit in common here"
    if shallow:
        problem += (
            ". This clone is shallow: run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`,"
            " or clone in full (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        )
    raise PaylintError(f"--since: {problem}")


def sources_at(sources: SourceTree, commit: str, foreign_folders: tuple[str, ...] = ()) -> SourceTree:
    """Files that have since been deleted come back, unless they were in one of `foreign_folders`."""
    try:
        blobs = _blobs(sources.root, commit)
        changed = set(git_records(sources.root, "diff-index", "--name-only", "--relative", commit, "--"))
        present = {*sources.python_files, *sources.other_files}
        deleted = {
            path
            for path in (changed - present) & blobs.keys()
            if not path.startswith(foreign_folders) and not is_test(path) and not is_in_foreign_folder(path)
        }
        # A submodule's past is not in this checkout, so its files count as unchanged.
        submodules = tuple(path for path in blobs if path.endswith("/"))
        files = sorted(deleted.union(path for path in present if path in blobs or path.startswith(submodules)))
        contents = _contents(sources.root, {path: blobs[path] for path in files if path in changed and blobs.get(path)})
    except GitError as error:
        raise PaylintError(f"--since: {error}") from None
    return replace(
        sources.with_contents(contents),
        python_files=tuple(path for path in files if is_python(path)),
        other_files=tuple(path for path in files if not is_python(path)),
    )


def _blobs(root: Path, commit: str) -> dict[str, str]:
    """Each file's object name; empty for a link and for a submodule (`path/`), whose contents are elsewhere."""
    blobs = {}
    for record in git_records(root, "ls-tree", "-r", "--long", commit):
        description, _, path = record.partition("\t")
        mode, kind, name, size = description.split()
        if kind == "commit":
            blobs[f"{path}/"] = ""
        elif int(size) <= MAX_FILE_BYTES:
            blobs[path] = "" if mode == _LINK_MODE else name
    return blobs


def _contents(root: Path, names: dict[str, str]) -> dict[str, bytes]:
    output = io.BytesIO(
        git(root, "cat-file", "--batch", stdin="".join(f"{name}\n" for name in names.values()).encode())
    )
    contents = {}
    for path in names:
        size = int(output.readline().split()[2])
        contents[path] = output.read(size + 1)[:-1]
    return contents
