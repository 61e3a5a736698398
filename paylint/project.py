"""What a rule is given: one project, with each analysis made when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from paylint.analysis.code import Code
from paylint.chain.routes import PaymentRoute
from paylint.settings import Settings
from paylint.sources.tree import SourceTree
from paylint.timing.routes import payment_routes


@dataclass
class Project:
    sources: SourceTree
    settings: Settings
    # Told how many functions have been looked at, and how many are known to be waiting.
    progress: Callable[[int, int], None] = lambda done, total: None

    @cached_property
    def code(self) -> Code:
        return Code(self.sources, self.settings, self.progress)

    @cached_property
    def payment_routes(self) -> tuple[PaymentRoute, ...]:
        return payment_routes(self.code)

    @property
    def money_call_count(self) -> int:
        return len(self.code.money_calls)

    @property
    def notices(self) -> tuple[str, ...]:
        """Where an analysis bound was hit."""
        return tuple(self.code.bounds_hit)
