"""A file's lines, numbered as findings number them."""

import io
import re
import tokenize
from functools import lru_cache

from paylint.sources.discovery import is_python
from paylint.sources.tree import SourceTree


def lines_of(sources: SourceTree, path: str) -> tuple[str, ...]:
    """Without their line ends. Empty for a file that cannot be read."""
    content = sources.peek(path)
    return () if content is None else _split(content, is_python(path))


@lru_cache(maxsize=64)
def _split(content: bytes, python: bool) -> tuple[str, ...]:
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0] if python else "utf-8-sig"
        text = content.decode(encoding, errors="replace")
    except (SyntaxError, LookupError, UnicodeError):
        return ()
    # Not `splitlines`, which also breaks at form feeds and other characters that parsers do not count.
    return tuple(re.split(r"\r\n?|\n", text))
