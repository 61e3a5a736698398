"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path

# A hook inherits these from the commit under way. They are relative to the top of that checkout only.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


class GitError(Exception):
    """git is missing or refused; the message is its first line."""


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout that holds the folder."""
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    # A checkout's own config could name a program as its file system monitor.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout


def git_records(folder: Path, command: str, *arguments: str) -> list[str]:
    """The output of a command that takes `-z`, record by record."""
    return os.fsdecode(git(folder, command, "-z", *arguments)).split("\0")[:-1]
