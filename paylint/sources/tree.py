"""The files of one project. Everything that paylint reads goes through here."""

from dataclasses import dataclass, field
from pathlib import Path

MAX_FILE_BYTES = 5_000_000


@dataclass
class SourceTree:
    """Paths are sorted, relative to `root`, with `/`."""

    root: Path
    python_files: tuple[str, ...]
    other_files: tuple[str, ...] = ()
    # Left out of the analysis; the audit looks in them for a test that loses the reply.
    test_files: tuple[str, ...] = ()
    # Files that mattered and could not be read, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    _contents: dict[str, bytes | None] = field(default_factory=dict)

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None after noting in `skipped` why not."""
        if path not in self._contents:
            self._contents[path] = self._load(path)
        return self._contents[path]

    def skip(self, path: str, reason: str) -> None:
        self.skipped.setdefault(path, reason)

    def _load(self, path: str) -> bytes | None:
        try:
            with open(self.root / path, "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            self.skip(path, f"cannot be read: {error.strerror}")
            return None
        if len(content) > MAX_FILE_BYTES:
            self.skip(path, f"larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
            return None
        return content
