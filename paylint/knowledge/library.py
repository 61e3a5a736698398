"""The built-in knowledge and a project's own, loaded together."""

import builtins
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from paylint.knowledge.profile import ROLES, Names, Profile, read_section, read_value
from paylint.knowledge.vocabulary import Vocabulary
from paylint.settings import Settings
from paylint.suggestions import reject_unknown_keys

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Retrier:
    """A library that runs a function again. Each `Names` lists the keywords that set one thing."""

    name: str
    imports: Names
    calls: Names
    on: Names = ()
    # The first positional argument, or the second, lists the classes.
    on_position: int = -1
    on_any_by_default: bool = True
    never_on: Names = ()
    predicate: Names = ()
    give_up: Names = ()
    attempts: Names = ()
    retries: Names = ()
    # Keywords that bound the retries by time.
    deadline: Names = ()
    # 0 is no limit.
    default_attempts: int = 0
    # Raised in place of the last error, unless `reraise` is set.
    exhausted: str = ""
    is_task: bool = False
    cap_example: str = ""


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def _built_in() -> tuple[list[Profile], dict[str, list[str]], list[Retrier]]:
    profiles = [read_section(Profile, _read(path), path.name) for path in sorted(_HERE.glob("profiles/*.toml"))]
    retriers = [read_section(Retrier, table, "retriers") for table in _read(_HERE / "retriers.toml")["retriers"]]
    lists = {kind: words for path in sorted(_HERE.glob("words/*.toml")) for kind, words in _read(path).items()}
    return profiles, lists, retriers


class Knowledge:
    def __init__(self, settings: Settings) -> None:
        built_in, lists, self.retriers = _built_in()
        where = settings.path or "settings"
        reject_unknown_keys(settings.vocabulary, lists, f"{where}: vocabulary")
        added: dict[str, Any] = {
            kind: read_value(Names, entries, f"{where}: vocabulary.{kind}")
            for kind, entries in settings.vocabulary.items()
        }
        self.vocabulary = Vocabulary({kind: (*entries, *added.get(kind, ())) for kind, entries in lists.items()})
        # A project's own profiles describe its own functions as well as libraries, and come first.
        self.taught = [read_section(Profile, table, f"{where}: profiles") for table in settings.profiles]
        for profile in self.taught:
            reject_unknown_keys(profile.calls, ROLES, f"{where}: profiles.calls")
        self.profiles = [*self.taught, *built_in]
        # The same paths are asked about in every run.
        self.profile_of = cache(self._profile_of)
        self.provider_named_in = cache(self._provider_named_in)
        self.by_name = {profile.name: profile for profile in built_in}
        self.by_import = {name: profile for profile in reversed(self.profiles) for name in profile.imports}
        self.unknown_provider = self.by_name["provider"]
        self.unknown_client = replace(self.by_name["requests"], name="an HTTP client", imports=())
        self._ancestors: dict[str, frozenset[str]] = {}

    @property
    def library_names(self) -> set[str]:
        """Imports that mean a library even where the project has a file of that name."""
        known = {name for profile in self.by_name.values() for name in profile.imports}
        return known | {name for retrier in self.retriers for name in retrier.imports} | {"django", "flask", "fastapi"}

    def _profile_of(self, path: str) -> Profile | None:
        """By the module that a dotted path starts with, or by a class where one module has two generations."""
        parts = path.replace("()", "").split(".", 3)
        return self.by_import.get(".".join(parts[:3])) or self.by_import.get(parts[0])

    def _provider_named_in(self, text: str) -> Profile | None:
        text = text.lower()
        return next((profile for profile in self.profiles if any(host in text for host in profile.hosts)), None)

    def error_name(self, path: str) -> str:
        """One name for each spelling of an exception class: `stripe.error.CardError` is `stripe.CardError`."""
        root, name = path.partition(".")[0], path.rpartition(".")[2]
        if root in ("builtins", name):
            return str(getattr(getattr(builtins, name, None), "__name__", name))
        profile = self.by_import.get(root)
        return profile.aliases.get(name, f"{root}.{name}") if profile else f"{root}.{name}"

    def ancestors(self, name: str) -> frozenset[str]:
        """An exception class and its bases, as far as they are known, by the names that `error_name` gives."""
        if name not in self._ancestors:
            root, _, last = name.rpartition(".")
            built_in = None if root else getattr(builtins, last, None)
            if isinstance(built_in, type):
                self._ancestors[name] = frozenset(base.__name__ for base in built_in.__mro__)
            else:
                profile = self.by_import.get(root)
                bases = (profile and profile.errors.get(last)) or ("builtins.Exception",)
                names = (self.error_name(base if "." in base else f"{root}.{base}") for base in bases)
                self._ancestors[name] = frozenset({name}).union(*map(self.ancestors, names))
        return self._ancestors[name]
