"""What a rule is given: one project, with each analysis made when it is first asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from paylint.analysis.code import Code
from paylint.chain.linker import Linker
from paylint.chain.loader import load_linker
from paylint.chain.payments import Joiner, PaymentChain
from paylint.chain.routes import PaymentRoute
from paylint.chain.stages import takes_real_payments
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

    def read_configs(self, rendered: Mapping[str, bytes] | None = None) -> Linker:
        """`rendered` holds the output of templates by name, to be read in their place."""
        return load_linker(self.sources, self.settings, self.payment_routes, rendered)

    @cached_property
    def payment_chains(self) -> tuple[PaymentChain, ...]:
        """The chains of each payment route, in every stage. No config is read for a project with no such route."""
        if not self.payment_routes:
            return ()
        return tuple(Joiner(self.sources, self.payment_routes, self.read_configs()).of_every_route())

    @property
    def live_payment_chains(self) -> list[PaymentChain]:
        """Without the chains of development, tests, staging and samples, through which no real money moves."""
        return [payment for payment in self.payment_chains if takes_real_payments(payment.chain.stage)]

    @property
    def money_call_count(self) -> int:
        return len(self.code.money_calls)

    @property
    def notices(self) -> tuple[str, ...]:
        """Where an analysis bound was hit."""
        return tuple(self.code.bounds_hit)
