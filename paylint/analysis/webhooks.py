"""Payment webhooks: what each delivery does, and what guards it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from paylint.analysis.entries import is_view
from paylint.faults.classes import evaluate_in
from paylint.faults.events import Answer, Event, Guard, Kind
from paylint.faults.interpreter import Run, survey
from paylint.faults.machine import World
from paylint.faults.values import REQUEST, SIGNATURE, STORED, VERIFIED, Filter, Thing, Value, among, options
from paylint.faults.verdicts import http_status
from paylint.program.scopes import Function, Site, contains, dotted, statements_in

_MENTIONS_WEBHOOK = (
    r"^[ \t]*(?:(?:async )?def |class |@)[^\n]*?(?i:web_?hook|ipn\b|_ipn|ipn_|callback|notif|postback)|construct_event"
)
_NOT_A_BODY = ("self", "cls", "db", "session", "background_tasks")
_BROAD = ("Exception", "BaseException", "DatabaseError", "SQLAlchemyError", "OperationalError")


@dataclass(eq=False)
class Webhook:
    world: World
    handler: Function
    run: Run

    @property
    def is_routed(self) -> bool:
        """It receives the request itself, so nothing has checked or stored the event before it."""
        return is_view(self.handler)

    def events(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.run.log if event.kind in kinds]

    @cached_property
    def writes(self) -> list[Event]:
        """The writes of a payment's state."""
        vocabulary = self.world.knowledge.vocabulary
        kinds = ("payment_records", "maybe_payment_records", "payable_records")
        return [
            event for event in self.events(Kind.WRITE) if vocabulary.first_of(kinds, f"{event.subject} {event.field}")
        ]

    @cached_property
    def is_about_payments(self) -> bool:
        vocabulary = self.world.knowledge.vocabulary
        names = [
            self.handler.qualname,
            self.handler.module.path,
            *(f"{event.subject} {event.field}" for event in self.writes),
        ]
        names += [*map(ast.unparse, self.handler.decorators), *re.findall(r"""["']([\w.]+)["']""", self.handler.source)]
        return any(vocabulary.first_of(("payment_records", "provider_names", "money_words"), name) for name in names)

    def asks_provider_before(self, event: Event) -> bool:
        """The outcome is read back from the provider, not taken from the delivery."""
        return any(answer.send.role != "money" for answer in among(event.deciding_origins, Answer))

    def is_verified_before(self, event: Event) -> bool:
        vocabulary = self.world.knowledge.vocabulary
        if any(each.serial < event.serial for each in self.events(Kind.VERIFY)):
            return True
        if any(
            SIGNATURE in guard.origins or vocabulary.has("verify_words", ast.unparse(guard.site.node)[:200])
            for guard in event.guards
            if isinstance(guard.site.node, ast.expr)
        ):
            return True
        return self._declares_check or any(self._calls_check(function) for function in event.stack)

    @cached_property
    def _declares_check(self) -> bool:
        """A decorator, dependency, permission or secret in the URL, which is checked out of sight."""
        handler, owner = self.handler, self.handler.owner
        declared = [*handler.decorators, *handler.node.args.defaults]
        if owner:
            declared += [*owner.node.decorator_list, *owner.node.bases]
            declared += [
                getattr(each[-1], "value", owner.node)
                for name, each in owner.bindings.items()
                if name.endswith("_classes")
            ]
        text = " ".join(
            [*map(ast.unparse, declared), *(each for each in handler.parameters if "sig" not in each)]
        ).replace("csrf_exempt", "")
        overridden = bool(
            owner and {"dispatch", "initial"} & set(owner.bindings)
        ) and self.world.knowledge.vocabulary.has(
            "verify_words", "\n".join(each.source for each in owner.definitions if isinstance(each, Function))
        )  # type: ignore[union-attr]
        return overridden or self.world.knowledge.vocabulary.has("guarding_words", text)

    def _calls_check(self, function: Function) -> bool:
        """A bare call of a function that raises unless the sender is genuine."""
        vocabulary = self.world.knowledge.vocabulary
        for statement in function.statements:
            if isinstance(statement, ast.If) and any(
                isinstance(each, ast.Raise | ast.Return) for each in statements_in(statement.body)
            ):
                if (
                    vocabulary.has("signature_words", ast.unparse(statement.test))
                    and not isinstance(statement.test, ast.UnaryOp | ast.Name)
                    or vocabulary.has("verify_words", ast.unparse(statement.test))
                ):
                    return True
            called = dotted(statement.value) if isinstance(statement, ast.Expr | ast.Assign) else ""
            name = called.rpartition(".")[2]
            if (
                vocabulary.has("verify_words", name)
                and not name.startswith(("is_", "model_"))
                and "without" not in name
                and not self._only_returns(function, statement)
            ):
                return True
        return False

    def _only_returns(self, function: Function, statement: ast.stmt) -> bool:
        """The check gives its verdict as a value, and this statement drops it."""
        call = statement.value if isinstance(statement, ast.Expr) else None
        if not isinstance(call, ast.Call):
            return False
        callee = evaluate_in(self.run.machine, function, call.func)
        if isinstance(callee, Thing):
            profile = self.world.knowledge.profile_of(callee.path)
            return callee.name == "compare_digest" or bool(
                profile and (profile.match(callee.path) or ("",))[0] == "check"
            )
        inner = getattr(callee, "function", None)
        return bool(
            inner and "raise" not in inner.source and "abort" not in inner.source and "compare_digest" in inner.source
        )

    def depends_on_current_state(self, event: Event) -> bool:
        if any(found.condition.relation in ("is", "is not") for found in among(event.record, Filter)):
            return True
        vocabulary = self.world.knowledge.vocabulary
        for guard in event.guards:
            if isinstance(guard.site.node, ast.expr) and (
                STORED in guard.origins or guard.origins.isdisjoint((REQUEST, VERIFIED))
            ):
                names = re.findall(r"\w+", ast.unparse(guard.site.node))
                if (
                    guard.condition
                    or among(guard.origins, Filter)
                    or any(vocabulary.has("standing_words", name) or vocabulary.outcome(name) for name in names)
                ):
                    return True
        return any("transition" in function.decorator_names for function in event.stack)

    def is_deduplicated(self, event: Event) -> bool:
        if self.depends_on_current_state(event) or any(self._excludes_repeat(guard) for guard in event.guards):
            return True
        return any(
            self._is_unique(each)
            for each in self.events(Kind.CREATE)
            if each.serial <= event.serial or event.in_transaction
        )

    def _excludes_repeat(self, guard: Guard) -> bool:
        node = guard.site.node
        if not isinstance(node, ast.expr):
            return False
        if (
            self.world.knowledge.vocabulary.has("repeat_words", ast.unparse(node))
            and not isinstance(node, ast.Compare)
            or STORED in guard.origins
            and isinstance(node, ast.Attribute)
        ):
            return True
        is_none = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is)
        return STORED in guard.origins and guard.holds == is_none

    def _is_unique(self, created: Event) -> bool:
        """A row whose second insert would fail, and with it the rest of the delivery."""
        if created.model is None:
            return self.world.knowledge.vocabulary.has("delivery_records", created.subject) and not created.returned
        module, node = created.model.module, created.model.node
        declared = "\n".join(module.lines[node.lineno - 1 : node.end_lineno])
        return not created.returned and bool(
            re.search(r"unique=True|unique_together|UniqueConstraint|OneToOne", declared)
        )

    def acknowledged_errors(self) -> Iterator[tuple[ast.ExceptHandler, Site]]:
        """Each broad handler round the processing, with the statement that then answers 2xx."""
        effects = [*self.writes, *self.events(Kind.CREDIT, Kind.FULFIL)]
        tries = [each for each in self.handler.statements if isinstance(each, ast.Try)]
        for statement in tries:
            calls = [
                each
                for each in statements_in(statement.body)
                if self.world.knowledge.vocabulary.starts_with(
                    "processing_verbs", dotted(getattr(each, "value", None)).rpartition(".")[2]
                )
            ]
            inside = [
                event
                for event in effects
                if any(contains(each, node) for each in statement.body for node in event.calls_in(self.handler))
            ]
            kept = [
                event
                for event in self.events(Kind.CREATE)
                if self.world.knowledge.vocabulary.has("delivery_records", event.subject)
            ]
            if not (inside or calls) or any(
                node.lineno < statement.lineno for event in kept for node in event.calls_in(self.handler)
            ):
                continue
            for handler in statement.handlers:
                named = [dotted(each).rpartition(".")[2] for each in getattr(handler.type, "elts", [handler.type])]
                if (handler.type is None or not set(named).isdisjoint(_BROAD)) and (
                    answer := self._answer_after(statement, handler)
                ):
                    yield handler, answer

    def _answer_after(self, statement: ast.Try, handler: ast.ExceptHandler) -> Site | None:
        inner = list(statements_in(handler.body))
        hands_over = any(event.handlers and event.handlers[-1].node is handler for event in self.events(Kind.SCHEDULE))
        if hands_over or any(
            isinstance(each, ast.Raise)
            or dotted(getattr(each, "value", None)).endswith(("abort", "throw", "status_code"))
            for each in inner
        ):
            return None
        later = [
            each
            for each in self.handler.statements
            if each.lineno > (statement.end_lineno or 0) and each.col_offset <= statement.col_offset
        ]
        returns = [each for each in inner if isinstance(each, ast.Return)] or [
            each for each in later if isinstance(each, ast.Return)
        ][:1]
        if (
            not returns
            or not all(self._is_2xx(each) for each in returns)
            or (returns[0] not in inner and _sets_flag(inner, later))
        ):
            return None
        return Site(self.handler, returns[0])

    def _is_2xx(self, statement: ast.Return) -> bool:
        value: Value | None = evaluate_in(self.run.machine, self.handler, statement.value) if statement.value else None
        return value is None or all(
            200 <= (http_status(option) or 0) < 300 and "edirect" not in getattr(option, "name", "")
            for option in options(value)
        )


def _sets_flag(handler: list[ast.stmt], later: list[ast.stmt]) -> bool:
    assigned = {
        target.id
        for each in handler
        if isinstance(each, ast.Assign)
        for target in each.targets
        if isinstance(target, ast.Name)
    }
    return any(isinstance(node, ast.Name) and node.id in assigned for each in later for node in ast.walk(each))


def payment_webhooks(world: World, files: list[str]) -> list[Webhook]:
    found: list[Webhook] = []
    followed: set[Function] = set()
    candidates = [
        each
        for module in world.program.modules_matching(_MENTIONS_WEBHOOK, files)
        for each in module.descendants()
        if isinstance(each, Function) and _is_named_webhook(world, each)
    ]
    for handler in sorted(candidates, key=lambda function: not is_view(function)):
        if handler in followed or not (is_view(handler) or _is_unreferenced(world, handler)):
            continue
        given: dict[str, Value] = {
            name: Thing(name, (handler, name), frozenset({REQUEST}))
            for name in handler.parameters
            if name not in _NOT_A_BODY
            and not world.knowledge.vocabulary.ends_with("payment_records", name)
            and _is_plain(handler, name)
        }
        webhook = Webhook(world, handler, survey(world, handler, given=given))
        followed.update(function for event in webhook.run.log for function in event.stack[1:])
        if webhook.is_about_payments:
            found.append(webhook)
    return found


def _is_plain(handler: Function, name: str) -> bool:
    """Not a dependency that the framework injects."""
    spec = handler.node.args
    defaults = dict(zip(handler.parameters[::-1], spec.defaults[::-1], strict=False))
    return not dotted(defaults.get(name)).endswith("Depends")


def _is_named_webhook(world: World, function: Function) -> bool:
    vocabulary = world.knowledge.vocabulary
    names = " ".join([function.qualname, *map(ast.unparse, function.decorators)])
    if (
        function.is_stub
        or function.name in ("get", "__init__")
        or vocabulary.starts_with("sending_verbs", function.name)
    ):
        return False
    if not is_view(function):
        return (
            vocabulary.has("webhook_words", function.name)
            and vocabulary.starts_with("processing_verbs", function.name)
            or vocabulary.ends_with("webhook_words", function.name)
            and "webhook" in function.name
        )
    if "construct_event" in function.source or vocabulary.has("sure_webhook_words", names):
        return "login_required" not in names
    # A browser that comes back from a payment page is sent on, or shown a page.
    is_browser = re.search(
        r"redirect|render|Redirect|login_required|current_user|request\.user", function.source + names
    )
    return vocabulary.has("webhook_words", names) and not is_browser


def _is_unreferenced(world: World, function: Function) -> bool:
    return not any(isinstance(scope, Function) for scope in world.program.scopes_naming(function.name))
