"""Writes a file so that a reader, a crash or a second run sees either all of the old bytes or all of the new."""

import os
from contextlib import suppress
from pathlib import Path

from paylint.errors import PaylintError


def write_atomically(path: Path, content: bytes) -> None:
    """Keeps an existing file's mode and owner, and writes through a link."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise PaylintError(f"{path}: cannot be written: {error.strerror}") from None


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    draft = path.with_name(f".paylint-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if old:
                if hasattr(os, "chown"):
                    with suppress(PermissionError):
                        os.chown(draft, old.st_uid, old.st_gid)
                os.chmod(draft, old.st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
