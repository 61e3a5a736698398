"""What a rule is given: one project, with each analysis made when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

from paylint.chain.routes import PaymentRoute
from paylint.settings import Settings
from paylint.sources.tree import SourceTree


@dataclass
class Project:
    sources: SourceTree
    settings: Settings

    @cached_property
    def payment_routes(self) -> tuple[PaymentRoute, ...]:
        return ()

    @property
    def money_call_count(self) -> int:
        return 0

    @property
    def notices(self) -> tuple[str, ...]:
        """Where an analysis bound was hit."""
        return ()
