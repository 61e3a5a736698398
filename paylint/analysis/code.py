"""The facts about a project's Python code, each worked out when a rule first asks for it."""

from collections.abc import Callable, Iterator
from functools import cached_property

from paylint.analysis.discovery import Discovery
from paylint.analysis.provider_calls import ProviderCall, gather
from paylint.analysis.state_sets import StateSet, payment_state_sets
from paylint.analysis.tables import Cell, Flow
from paylint.analysis.webhooks import Webhook, payment_webhooks
from paylint.faults.injection import Fault
from paylint.faults.machine import MAX_STEPS, World
from paylint.knowledge.library import Knowledge
from paylint.program.program import Program
from paylint.settings import Settings
from paylint.sources.tree import SourceTree


class Code:
    def __init__(self, sources: SourceTree, settings: Settings, progress: Callable[[int, int], None]) -> None:
        self.knowledge = Knowledge(settings)
        self.vocabulary = self.knowledge.vocabulary
        self.program = Program(sources, self.knowledge.library_names)
        self.world = World(self.program, self.knowledge)
        self._discovery = Discovery(self.world)
        self._progress = progress

    @property
    def money_files(self) -> list[str]:
        return self._discovery.money_files

    @cached_property
    def provider_calls(self) -> list[ProviderCall]:
        self._discovery.run(self._progress)
        return gather(self._discovery)

    @cached_property
    def money_calls(self) -> list[ProviderCall]:
        return [
            call
            for call in self.provider_calls
            if any(flow.send.role == "money" for flow in call.flows if call.send.role == "money")
        ]

    @cached_property
    def lookups(self) -> list[ProviderCall]:
        return [call for call in self.provider_calls if call.send.role != "money"]

    @property
    def talks_to_providers(self) -> bool:
        """Whether the payment code makes any request at all, be it only for a hosted page."""
        return bool(self.provider_calls or any(self._discovery.reached.values()) or self.webhooks)

    def money_flows(self) -> Iterator[tuple[ProviderCall, Flow]]:
        return ((call, flow) for call in self.money_calls for flow in call.flows if flow.send.role == "money")

    def cells(self, *faults: Fault) -> Iterator[tuple[ProviderCall, Cell]]:
        """These faults' cells in the fault table of every money call."""
        return ((call, cell) for call, flow in self.money_flows() for cell in flow.cells(*faults))

    @cached_property
    def state_sets(self) -> list[StateSet]:
        return payment_state_sets(self.world, self.money_files)

    @cached_property
    def webhooks(self) -> list[Webhook]:
        # Calls to providers are recognised through the project's own wrappers only once those are known.
        _ = self.provider_calls
        return payment_webhooks(self.world, self.money_files)

    @property
    def bounds_hit(self) -> list[str]:
        unfinished = self._discovery.unfinished | {
            flow.entry for call in self.provider_calls for flow in call.flows if flow.is_unfinished
        }
        notices = [
            f"{function.module.path}:{function.node.lineno}: {function.qualname}() was not followed to its end, "
            f"being nested too deeply or taking more than {MAX_STEPS:,} steps"
            for function in sorted(unfinished, key=lambda function: function.site.order)
        ]
        return notices + [
            f"{call.site.place.path}:{call.site.place.line}: "
            f"{len(call.flows)} of the {len(call.ways)} ways to this call were followed"
            for call in self.money_calls
            if call.is_sampled
        ]
