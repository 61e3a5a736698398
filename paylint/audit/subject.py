"""One service under audit."""

from dataclasses import dataclass
from functools import cached_property

from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.tables import Flow
from paylint.analysis.webhooks import Webhook
from paylint.audit.model import Spot
from paylint.audit.quoting import Quoter
from paylint.chain.payments import PaymentChain
from paylint.findings import Place
from paylint.loading import Service
from paylint.program.scopes import Site
from paylint.project import Project


@dataclass(eq=False)
class Subject:
    """Its project also holds the code that it shares with other services, which counts only where it is used."""

    service: Service
    project: Project
    quoter: Quoter

    def at(self, where: Site | Place) -> Spot:
        return self.quoter.spot(self.service.sources, where.place if isinstance(where, Site) else where)

    def covers(self, *paths: str) -> bool:
        return any(map(self.service.governs, paths)) and any(map(self.service.was_named, paths))

    def _own(self, flows: list[Flow]) -> list[Flow]:
        return [flow for flow in flows if self.covers(*(function.module.path for function in flow.functions))]

    @cached_property
    def money_calls(self) -> dict[ProviderCall, list[Flow]]:
        """Each with the ways to it that are run with faults."""
        found = {call: self._own(call.flows) for call in self.project.code.money_calls}
        moving = {call: [flow for flow in flows if flow.send.role == "money"] for call, flows in found.items()}
        return {call: flows for call, flows in moving.items() if flows}

    @cached_property
    def money_flows(self) -> list[Flow]:
        return [flow for flows in self.money_calls.values() for flow in flows]

    def call_of(self, flow: Flow) -> Spot:
        """Where the money call is made: the send itself may be in a helper that many calls share."""
        return self.at(next(call.site for call, flows in self.money_calls.items() if flow in flows))

    @cached_property
    def lookup_flows(self) -> list[Flow]:
        return [flow for call in self.project.code.lookups for flow in self._own(call.flows)]

    @cached_property
    def webhooks(self) -> list[Webhook]:
        return [each for each in self.project.code.webhooks if self.covers(each.handler.module.path)]

    @cached_property
    def chains(self) -> list[PaymentChain]:
        return [each for each in self.project.payment_chains if self.covers(each.route.view.path, each.route.call.path)]
