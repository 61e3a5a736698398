"""Whether a webhook checks who sent it. Anything that may be such a check counts."""

import ast
import re

from paylint.analysis.delivery_runs import Call
from paylint.analysis.webhooks import Webhook, at_decision
from paylint.faults.classes import evaluate_in
from paylint.faults.events import Answer, Event, Guard, Kind
from paylint.faults.values import REQUEST, SIGNATURE, Callable, Thing, among
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Function, dotted, statements_in

_ONLY_PARSES = ("construct_from", "parse_obj", "parse_raw", "parse_qs", "from_")
_FILTERS = r"class \w+Middleware|\.middleware\(|\.before_request"


def first_unverified_effect(webhook: Webhook) -> Event | None:
    """The first success or credit, or else failure, that the request decides with no check of its sender."""
    if not webhook.is_routed:
        return None
    successes = [write for write in webhook.writes if write.outcome in (Outcome.SUCCESS, None)]
    gains = sorted([*successes, *webhook.events(Kind.CREDIT, Kind.FULFIL)], key=lambda event: event.serial)
    failures = [write for write in webhook.writes if write.outcome is Outcome.FAILURE and not write.handlers]
    for event in gains or failures:
        if REQUEST in event.deciding_origins and not _is_verified_before(webhook, event):
            return at_decision(event)
    return None


def _is_verified_before(webhook: Webhook, event: Event) -> bool:
    if _lets_unsigned_by(webhook, event):
        return bool(among(event.deciding_origins, Answer)) or _declares_check(webhook)
    if any(each.serial < event.serial for each in webhook.events(Kind.VERIFY)):
        return True
    if any(SIGNATURE in guard.origins for guard in event.guards) or _declares_check(webhook):
        return True
    # The provider may have been asked for the payment, or to check the delivery.
    if among(event.deciding_origins, Answer) or any(_compares_secret(webhook, guard) for guard in event.guards):
        return True
    earlier = [call for call in webhook.machine.calls if call.event.serial < event.serial]
    functions = {*event.stack, *(function for call in earlier for function in call.event.stack)}
    return (
        any(_checks(webhook, function, statement) for function in functions for statement in function.statements)
        or any(_may_check_unseen(webhook, call) for call in earlier)
        or _is_behind_filter(webhook)
    )


def _lets_unsigned_by(webhook: Webhook, effect: Event) -> bool:
    """Every check is under `if signature:`, which a sender passes by leaving the header out."""
    vocabulary = webhook.vocabulary
    checks = [
        call.event
        for call in webhook.machine.calls
        if vocabulary.has("verify_words", call.name) and call.event.serial < effect.serial
    ]
    are_optional = all(_needs_signature_header(webhook, check) for check in checks)
    return bool(checks) and are_optional and not _needs_signature_header(webhook, effect)


def _needs_signature_header(webhook: Webhook, event: Event) -> bool:
    return any(
        isinstance(node := guard.site.node, ast.Name)
        and guard.holds
        and REQUEST in guard.origins
        and (SIGNATURE in guard.origins or webhook.vocabulary.has("signature_words", node.id))
        for guard in event.guards
    )


def _compares_secret(webhook: Webhook, guard: Guard) -> bool:
    node = guard.site.node
    return isinstance(node, ast.Compare | ast.BoolOp) and webhook.vocabulary.has("secret_words", ast.unparse(node))


def _may_check_unseen(webhook: Webhook, call: Call) -> bool:
    """A library, or one of several backends, is handed the request and may refuse it."""
    is_dropped = isinstance(call.event.statements[-1].node, ast.Expr)
    if call.function or is_dropped or REQUEST not in call.event.origins or call.name.startswith(_ONLY_PARSES):
        return False
    is_named = webhook.vocabulary.has("unwrapping_words", dotted(call.event.at.node).partition(".objects")[0])
    is_query = webhook.vocabulary.is_one("query_calls", call.name) or call.name[:1].isupper()
    return not is_query and (is_named or SIGNATURE in call.event.origins)


def _is_behind_filter(webhook: Webhook) -> bool:
    """A middleware, a hook or a router's dependency that is about webhooks and about who sends them."""
    vocabulary, program = webhook.vocabulary, webhook.world.program
    mounts = program.scopes_matching(r"include_router\([^)]*dependencies=", program.files_naming("include_router"))
    if mounts or re.search(r"Router\([^)]*dependencies=|\.before_request", webhook.handler.module.text):
        return True
    files = program.files_containing(["middleware", "before_request"])
    for module in program.modules_matching(_FILTERS, files):
        about_webhooks = re.search("webhook|callback|ipn", module.text, re.IGNORECASE)
        if about_webhooks and any(vocabulary.has("signature_words", line) for line in module.lines if "if " in line):
            return True
    return False


def _declares_check(webhook: Webhook) -> bool:
    """A decorator, dependency, permission or secret in the URL, which is checked out of sight."""
    handler, owner, vocabulary = webhook.handler, webhook.handler.owner, webhook.vocabulary
    declared = [*handler.decorators, *handler.node.args.defaults]
    if owner:
        declared += [*owner.node.decorator_list, *owner.node.bases]
        declared += [
            value
            for name, bound in owner.bindings.items()
            if name.endswith("_classes") and (value := getattr(bound[-1], "value", None))
        ]
        hooks = [
            each for each in owner.definitions if isinstance(each, Function) and each.name in ("dispatch", "initial")
        ]
        if any(vocabulary.has("verify_words", hook.source) for hook in hooks):
            return True
    named = (part for each in declared for part in ast.walk(each) if isinstance(part, ast.Name))
    for used in (evaluate_in(webhook.machine, handler.module, each) for each in named):
        if isinstance(used, Callable) and vocabulary.first_of(
            ("verify_words", "signature_words"), used.function.source
        ):
            return True
    # A parameter that only receives the signature checks nothing.
    words = [
        *(ast.unparse(each) for each in declared if dotted(each) != "Header"),
        *(each for each in handler.parameters if "sig" not in each),
    ]
    return vocabulary.has("guarding_words", " ".join(words))


def _checks(webhook: Webhook, function: Function, statement: ast.stmt) -> bool:
    """A test that turns strangers away, or a call of a function that raises on them."""
    vocabulary = webhook.vocabulary
    if isinstance(statement, ast.If):
        test = ast.unparse(statement.test)
        leaves = any(isinstance(each, ast.Raise | ast.Return) for each in statements_in(statement.body))
        only_present = isinstance(getattr(statement.test, "operand", statement.test), ast.Name) and not vocabulary.has(
            "verdict_words", test
        )
        about_sender = vocabulary.has("signature_words", test) and not only_present and leaves
        return about_sender or (
            vocabulary.has("verify_words", test) and "serializer" not in test and "form" not in test
        )
    call = getattr(statement, "value", None) if isinstance(statement, ast.Expr | ast.Assign) else None
    call = call.value if isinstance(call, ast.Await) else call
    name = dotted(call).rpartition(".")[2]
    if not isinstance(call, ast.Call) or not vocabulary.has("verify_words", name) or "without" in name:
        return False
    return not name.startswith(("is_", "model_")) and not (
        isinstance(statement, ast.Expr) and _only_returns(webhook, function, call)
    )


def _only_returns(webhook: Webhook, function: Function, call: ast.Call) -> bool:
    """The check gives its verdict as a value, and raises nothing."""
    callee = evaluate_in(webhook.run.machine, function, call.func)
    if isinstance(callee, Thing):
        profile = webhook.world.knowledge.profile_of(callee.path)
        match = profile.match(callee.path) if profile else None
        return callee.name == "compare_digest" or bool(match and match[0] == "check")
    source = callee.function.source if isinstance(callee, Callable) else ""
    return "compare_digest" in source and "raise" not in source and "abort" not in source
