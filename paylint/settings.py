"""What a team can set in `paylint.toml` or `[tool.paylint]`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Settings:
    # The settings file, relative to the project's root; empty when there is none.
    path: str = ""
    max_retries: int = 5
    min_read_timeout: float = 30.0
    max_connect_timeout: float = 10.0
    # `[[hops]]`, `[[profiles]]` and `[vocabulary]` as written; their readers check them.
    hops: tuple[Mapping[str, Any], ...] = ()
    profiles: tuple[Mapping[str, Any], ...] = ()
    vocabulary: Mapping[str, Any] = field(default_factory=dict)
