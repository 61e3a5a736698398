"""Finds the handlers of payment webhooks, and what one delivery does."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from paylint.analysis.entries import is_view
from paylint.faults.events import Answer, Event, Kind
from paylint.faults.interpreter import Run, survey
from paylint.faults.machine import World
from paylint.faults.values import REQUEST, Thing, Value, among
from paylint.knowledge.vocabulary import Vocabulary
from paylint.program.scopes import Function, dotted

_ONLY_IN_WEBHOOKS = r"construct_event|stkCallback|ResultCode"
_MENTIONS_WEBHOOK = rf"^[ \t]*(?:(?:async )?def |class |@)[^\n]*?(?i:web_?hook|ipn\b|_ipn|ipn_|callback|notif|postback)|{_ONLY_IN_WEBHOOKS}"
_SERVES_BROWSER = re.compile(r"redirect|render|Redirect|login_required|current_user|request\.user|IsAdminUser")
_NOT_A_BODY = ("self", "cls", "db", "session", "background_tasks")


@dataclass(eq=False)
class Webhook:
    world: World
    handler: Function
    run: Run

    @property
    def vocabulary(self) -> Vocabulary:
        return self.world.knowledge.vocabulary

    @property
    def is_routed(self) -> bool:
        """It receives the request itself, so nothing has checked or stored the event before it."""
        return is_view(self.handler)

    def events(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.run.log if event.kind in kinds]

    @cached_property
    def writes(self) -> list[Event]:
        """The writes of a payment's state."""
        kinds = ("payment_records", "maybe_payment_records", "payable_records")
        found = self.events(Kind.WRITE)
        return [event for event in found if self.vocabulary.first_of(kinds, f"{event.subject} {event.field}")]

    @cached_property
    def is_about_payments(self) -> bool:
        handler = self.handler
        folders = (
            handler.module.path.rpartition("/")[0] + " " + (handler.module.path if not self.events(Kind.WRITE) else "")
        )
        names = [handler.qualname, folders, *(f"{event.subject} {event.field}" for event in self.writes)]
        names += [*map(ast.unparse, handler.decorators), *re.findall(r"""["']([\w.]+)["']""", handler.source)]
        kinds = ("payment_records", "provider_names", "money_words")
        return any(self.vocabulary.first_of(kinds, name) for name in names)

    def asks_provider_before(self, event: Event) -> bool:
        """The outcome is read back from the provider, not taken from the delivery."""
        return any(answer.send.role != "money" for answer in among(event.deciding_origins, Answer))


def payment_webhooks(world: World, files: list[str]) -> list[Webhook]:
    vocabulary = world.knowledge.vocabulary
    scopes = world.program.scopes_matching(_MENTIONS_WEBHOOK, files)
    nearby = dict.fromkeys(
        each for scope in scopes for each in (scope, *scope.definitions) if isinstance(each, Function)
    )
    candidates = [each for each in nearby if _is_named_webhook(vocabulary, each)]
    found: list[Webhook] = []
    followed: set[Function] = set()
    for handler in sorted(candidates, key=lambda function: not is_view(function)):
        if handler not in followed:
            webhook = Webhook(world, handler, survey(world, handler, given=_delivered(vocabulary, handler)))
            followed.update(function for event in webhook.run.log for function in event.stack[1:])
            found += [webhook] if webhook.is_about_payments else []
    return found


def _delivered(vocabulary: Vocabulary, handler: Function) -> dict[str, Value]:
    """The parameters that hold the delivery: not records, nor what the framework injects."""
    defaults = dict(zip(handler.parameters[::-1], handler.node.args.defaults[::-1], strict=False))
    return {
        name: Thing(name, (handler, name), frozenset({REQUEST}))
        for name in handler.parameters
        if name not in _NOT_A_BODY
        and not vocabulary.ends_with("payment_records", name)
        and not dotted(defaults.get(name)).endswith("Depends")
    }


def _is_named_webhook(vocabulary: Vocabulary, function: Function) -> bool:
    name = function.name
    names = " ".join([function.qualname, *map(ast.unparse, function.decorators)])
    is_sure = re.search(_ONLY_IN_WEBHOOKS, function.source)
    if name in ("get", "__init__") or (
        vocabulary.starts_with("sending_verbs", name) and not (is_sure and is_view(function))
    ):
        return False
    if not is_view(function):
        takes_it = vocabulary.starts_with("processing_verbs", name) or name.endswith(
            ("webhook", "_handler", "_callback")
        )
        return takes_it and vocabulary.has("webhook_words", name) and not function.is_stub
    if is_sure or vocabulary.has("sure_webhook_words", names):
        return not re.search(r"login_required|current_user|request\.user|detail=True", names + function.source)
    return vocabulary.has("webhook_words", names) and not _SERVES_BROWSER.search(function.source + names)
