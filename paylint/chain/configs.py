"""What an auditor is given: the project's files, found cheaply by name and content."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import translate
from functools import cached_property
from typing import Any, TypeVar

from paylint.chain.hops import ConfigError
from paylint.chain.stages import stage_of
from paylint.sources.tree import SourceTree

T = TypeVar("T")

# Endings that a config file wears over its own: `nginx.conf.j2`, `compose.yml.example`.
_WRAPPERS = re.compile(r"(\.(j2|jinja2?|template|tmpl|tpl|erb|in|dist|example|sample))+$")
_PLAINLY_CONFIG = re.compile(r"\.(conf|cfg|ini|service|tf)$|compose[^/]*\.ya?ml$|(Caddy|Docker|Proc)file$")
_LEFTOVERS = (".bak", ".orig", ".old", ".disabled", ".swp", ".rej", "~")
# The endings under which a format with no ending of its own is never kept. Such files are not even opened.
_NEVER_PLAIN_CONFIG = re.compile(
    r"\.(html?|xhtml|xml|xsd|xslt?|svg|css|s[ac]ss|less|map|[cm]?[jt]sx?|vue|svelte|json[lc5]?|geojson|ya?ml|toml|lock"
    r"|pot?|mo|md|mdx|rst|txt|adoc|tex|csv|tsv|sql|log|ipynb|py[cio]?|rb|go|rs|java|kt|[ch](pp)?|cs|php|lua|pl|swift"
    r"|sh|bash|bat|ps1|tf|tfvars|hcl|nix|patch|diff|snap|pem|crt|key|eml|mjml|hbs|proto|graphql|feature"
    r"|png|jpe?g|gif|ico|webp|avif|bmp|pdf|[ot]tf|eot|woff2?|mp[34]|wav|ogg|webm|zip|gz|bz2|xz|tar|whl|jar|so|bin|dat"
    r"|db|sqlite3?|pkl|npy|parquet|docx?|xlsx?|od[st])$"
)


class Configs:
    """Paths are relative to the project's root, with `/`. No file outside the project is ever read."""

    def __init__(self, sources: SourceTree, rendered: Mapping[str, bytes] | None = None) -> None:
        """`rendered` holds the output of templates by name. It is read in the place of those templates."""
        self.sources = sources
        self._rendered = rendered or {}
        # Files that are part of another's deployment (included, or built by it), and so no hop by themselves.
        self.claimed: set[str] = set()
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}
        self._shared: dict[Callable[..., Any], Any] = {}

    def find(self, *names: str, containing: Sequence[bytes] = ()) -> list[str]:
        """The files whose name matches one of the lower-case globs, and that hold one of the markers, if any is given.

        A name is matched in lower case and without an ending such as `.j2` or `.example`. Markers are searched for in
        the raw bytes, so nothing is decoded or parsed for a file that has none.
        """
        matches = re.compile("|".join(map(translate, names))).match
        paths = (path for name, paths in self._by_plain_name.items() if matches(name) for path in paths)
        return sorted(path for path in paths if self.holds(path, containing))

    def find_plain(self, *, containing: Sequence[bytes]) -> list[str]:
        """Like `find`, for a format that is kept under any name: every file that is not plainly something else."""
        return [path for path in self._plain_files if self.holds(path, containing)]

    def text(self, path: str) -> str:
        """The file's text with `\\n` line ends; "" if it cannot be read, which is then reported."""
        if path not in self._texts:
            content = self._read(path) or b""
            self._texts[path] = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))
        return self._texts[path]

    def lines(self, path: str) -> Sequence[str]:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        return self._lines[path]

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Report a `ConfigError` against the file, and carry on after the block."""
        try:
            yield
        except ConfigError as error:
            # A sample in the docs is often cut short on purpose.
            if stage_of(error.path or path) != "sample":
                self.sources.skip(error.path or path, str(error))

    def shared(self, make: Callable[["Configs"], T]) -> T:
        """`make(self)`, made once: for what several auditors need, such as the parsed Kubernetes objects."""
        if make not in self._shared:
            self._shared[make] = make(self)
        result: T = self._shared[make]
        return result

    def exists(self, path: str) -> bool:
        return path in self._paths

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def files_in(self, folder: str) -> Sequence[str]:
        """The files directly in a folder; "" is the root."""
        return self._folders.get(folder, ())

    def files_under(self, path: str) -> Sequence[str]:
        """The file itself, or the files in a folder at any depth."""
        if self.exists(path):
            return [path]
        paths = self._sorted_paths
        return paths[bisect_left(paths, f"{path}/") : bisect_left(paths, f"{path}0")] if path else paths

    @property
    def folders(self) -> Iterable[str]:
        return self._folders

    def beside(self, path: str, relative: str) -> str | None:
        """The project file that `relative` names when seen from the file `path`."""
        joined = join(posixpath.dirname(path), relative)
        return joined if self.exists(joined) else None

    def ending_with(self, tail: str, near: str) -> str | None:
        """The project file that a deployed path most likely is: by the longest common ending, then by nearness."""
        wanted = tail.split("/")[::-1]
        candidates = self._by_name.get(wanted[0], ())
        return max(
            candidates,
            key=lambda path: (_common_length(path.split("/")[::-1], wanted), nearness(path, near)),
            default=None,
        )

    def _read(self, path: str) -> bytes | None:
        return self._rendered[path] if path in self._rendered else self.sources.read(path)

    def holds(self, path: str, markers: Sequence[bytes]) -> bool:
        if not markers:
            return True
        if path in self._rendered:
            return any(marker in self._rendered[path] for marker in markers)
        # A huge data file is nobody's config, and must not be reported as a config that could not be read.
        if self.sources.peek(path) is None and not _PLAINLY_CONFIG.search(path):
            return False
        return self.sources.holds(path, markers)

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted((*self._other_files, *self.sources.python_files))

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(self._sorted_paths)

    @cached_property
    def _other_files(self) -> Sequence[str]:
        if not self._rendered:
            return self.sources.other_files
        names = {posixpath.basename(path) for path in self._rendered}
        # Helm names the template of each document, under the chart's name rather than its folder's.
        sources = tuple(
            source.decode(errors="replace")
            for content in self._rendered.values()
            for source in re.findall(rb"^# Source: [^/\s]+(/\S+)", content, re.M)
        )

        def is_replaced(path: str) -> bool:
            name = posixpath.basename(path)
            is_template = name not in names and _WRAPPERS.sub("", name) in names
            return is_template or f"/{path}".endswith(sources) or path in self._rendered

        return [*(path for path in self.sources.other_files if not is_replaced(path)), *self._rendered]

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {"": []}
        for path in self._sorted_paths:
            folder = parent = path.rpartition("/")[0]
            while parent not in folders:
                folders[parent] = []
                parent = parent.rpartition("/")[0]
            folders[folder].append(path)
        return folders

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in self._sorted_paths:
            names[path.rpartition("/")[2]].append(path)
        return names

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in self._other_files:
            if not path.endswith(_LEFTOVERS):
                names[_WRAPPERS.sub("", path.rpartition("/")[2].lower())].append(path)
        return names

    @cached_property
    def _plain_files(self) -> list[str]:
        named = self._by_plain_name.items()
        return sorted(path for name, paths in named if not _NEVER_PLAIN_CONFIG.search(name) for path in paths)


def join(folder: str, relative: str) -> str:
    """A normalised path, with "" for the project's root."""
    joined = posixpath.normpath(posixpath.join(folder, relative))
    return "" if joined == "." else joined


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def nearness(path: str, other: str) -> tuple[int, int]:
    """Greater for files that share more folders, then for a `path` with fewer folders of its own."""
    folders = path.split("/")[:-1]
    shared = _common_length(folders, other.split("/")[:-1])
    return shared, shared - len(folders)


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    return next(
        (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other),
        min(len(first), len(second)),
    )
