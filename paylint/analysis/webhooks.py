"""The payment webhooks of a project, and what one delivery of each does."""

import ast
import re
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property

from paylint.analysis.delivery_runs import DeliveryInterpreter
from paylint.analysis.webhook_handlers import possible_handlers, receives_request
from paylint.faults.events import Answer, Event, Guard, Kind, Note, Send
from paylint.faults.machine import World
from paylint.faults.values import REQUEST, STORED, VERIFIED, among
from paylint.program.scopes import Function, Site, dotted

_RECORDS = ("payment_records", "maybe_payment_records", "payable_records")
_MONEY = ("payment_records", "provider_names", "money_words")


class Webhook:
    def __init__(self, world: World, handler: Function) -> None:
        self.world = world
        self.vocabulary = world.knowledge.vocabulary
        self.handler = handler
        self.machine = DeliveryInterpreter(world, handler)
        self.run = self.machine.deliver()
        self._by_kinds: dict[tuple[Kind, ...], list[Event]] = {}

    @property
    def is_routed(self) -> bool:
        """It receives the request itself, so nothing has checked or stored the event before it."""
        return receives_request(self.handler)

    def events(self, *kinds: Kind) -> list[Event]:
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = [event for event in self._distinct if event.kind in kinds]
        return self._by_kinds[kinds]

    @cached_property
    def _distinct(self) -> list[Event]:
        """A task that is retried, or a helper in a loop, does the same under the same tests many times."""
        first: dict[Hashable, Event] = {}
        for event in self.run.log:
            what = event.kind, event.subject, event.field, event.spelling, event.send and event.send.description
            first.setdefault((what, event.at, event.statements, event.turns), event)
        return list(first.values())

    @cached_property
    def writes(self) -> list[Event]:
        """The writes of a payment's state."""
        return list(filter(self._is_of_payment, self.events(Kind.WRITE)))

    def _is_of_payment(self, write: Event) -> bool:
        vocabulary, named = self.vocabulary, f"{write.subject} {write.field}"
        if vocabulary.has("delivery_records", write.subject) or vocabulary.ends_with("body_fields", write.subject):
            return False
        if not write.subject or vocabulary.is_one("nameless_records", write.subject):
            # The function that writes, or the statement that calls it, says what the record is.
            named = " ".join([write.at.scope.qualname, *(ast.unparse(site.node) for site in write.statements[-2:])])
        return vocabulary.first_of(_RECORDS, named) is not None

    @property
    def is_checkout(self) -> bool:
        """A "callback" that the customer's browser calls with a card's token, in order to be charged."""
        is_sure = self.is_routed or self.vocabulary.has("sure_webhook_words", self.handler.qualname)
        return not is_sure and any(each.send and each.send.role == "money" for each in self.events(Kind.SEND))

    @cached_property
    def is_about_payments(self) -> bool:
        handler, vocabulary = self.handler, self.vocabulary
        if not self.writes and vocabulary.has("other_deliveries", handler.qualname):
            return False
        # A handler that writes the state of other things is not about payments just because its file is.
        path = handler.module.path.rpartition("/")[0] if self.events(Kind.WRITE) else handler.module.path
        names = [handler.qualname, path, *(f"{event.subject} {event.field}" for event in self.writes)]
        names += [*map(ast.unparse, handler.decorators), *re.findall(r"""["']([\w.]+)["']""", handler.source)]
        return "stripe." in handler.source or any(vocabulary.first_of(_MONEY, name) for name in names)

    def asks_provider_before(self, event: Event) -> bool:
        """The outcome is read back from the provider, not taken from the delivery."""
        return any(self.reads_payment(answer.send) for answer in among(event.deciding_origins, Answer))

    def reads_payment(self, send: Send) -> bool:
        """Not a payment, nor a request for a token or for a check of the delivery's signature."""
        names = " ".join([*(link.callee.name for link in send.path[-2:] if link.callee), send.description])
        is_about_sender = self.vocabulary.has("signature_words", names) or re.search(r"verify.(webhook|ipn)", names)
        return send.role != "money" and not is_about_sender

    def trail(self, arrival: str, event: Event) -> list[Note]:
        """From the handler through each call on the way to an effect."""
        calls = zip(event.statements, event.statements[1:], strict=False)
        steps = [Note(site, f"{inner.scope.name}() is called") for site, inner in calls]
        if event.site.scope is not event.at.scope:
            steps.append(Note(event.at, f"{event.at.scope.name}() makes the change"))
        return [Note(self.handler.site, arrival), *steps]


def at_decision(event: Event) -> Event:
    """A helper that is told the state or the amount serves many callers, so the fault lies with its caller."""
    sites = list(event.statements)
    while len(sites) > 1 and _is_told(sites[-1], event):
        sites.pop()
    return event if len(sites) == len(event.statements) else replace(event, site=sites[-1])


def _is_told(site: Site, event: Event) -> bool:
    used = {each.id for each in ast.walk(site.node) if isinstance(each, ast.Name)}
    told = " ".join(used.intersection(getattr(site.scope, "parameters", ())))
    if event.kind is Kind.WRITE:
        return event.state is not None and bool(re.search("stat(us|e)|value", told))
    is_handler = re.match(r"_?(handle|process|on)_", site.scope.name)
    return not is_handler and bool(re.search("amount|days|credits|points", told))


def is_about_event(guard: Guard) -> bool:
    if re.fullmatch(r"(\w+\.)*(event_?type|sub_?type)|event\.type", dotted(getattr(guard.site.node, "left", None))):
        return True
    return STORED not in guard.origins and not guard.origins.isdisjoint((REQUEST, VERIFIED))


def values_tested(guard: Guard) -> list[str]:
    """The text of what was assigned to the variables in a test."""
    names = (each.id for each in ast.walk(guard.site.node) if isinstance(each, ast.Name))
    bound = (each for name in names for each in guard.site.scope.bindings.get(name, ()))
    return [ast.unparse(each.value) for each in bound if isinstance(each, ast.Assign | ast.AnnAssign) and each.value]


def on_one_path(one: Event, other: Event) -> bool:
    """Whether one delivery can do both."""
    if any((test, not holds) in other.turns for test, holds in one.turns):
        return False
    # One call that leads to different functions chooses between them.
    parting = next(((a, b) for a, b in zip(one.statements, other.statements, strict=False) if a != b), None)
    return parting is None or parting[0].scope is parting[1].scope


def by_cause(events: Iterable[Event]) -> list[list[Event]]:
    """The effects of one kind of event belong together, since one guard mends them all."""
    groups: list[list[Event]] = []
    for event in map(at_decision, events):
        group = next((each for each in groups if _share_cause(each[0], event)), None)
        if group is None:
            groups.append([event])
        elif all(each.site != event.site for each in group):
            group.append(event)
    return groups


def _share_cause(first: Event, later: Event) -> bool:
    def selectors(event: Event) -> set[ast.AST]:
        chosen = (guard for guard in event.guards if guard.holds and is_about_event(guard))
        return {guard.site.node for guard in chosen if isinstance(guard.site.node, ast.Compare | ast.Constant)}

    return first.site == later.site or (on_one_path(first, later) and selectors(first) <= selectors(later))


def payment_webhooks(world: World, files: list[str]) -> list[Webhook]:
    found: list[Webhook] = []
    followed: set[Function] = set()
    for handler in possible_handlers(world, files):
        if handler in followed:
            continue
        webhook = Webhook(world, handler)
        if webhook.is_about_payments and not webhook.is_checkout:
            reached = webhook.machine.entered.union(*(event.stack for event in webhook.run.log))
            followed |= reached
            # A function that came up before its caller is judged as part of that.
            found = [each for each in found if each.handler not in reached] + [webhook]
    return found
