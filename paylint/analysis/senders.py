"""Whether a webhook checks who sent it. Anything that may be such a check counts."""

import ast

from paylint.analysis.webhooks import Webhook
from paylint.faults.classes import evaluate_in
from paylint.faults.events import Event, Kind
from paylint.faults.values import SIGNATURE, Callable, Thing
from paylint.program.scopes import Function, dotted, statements_in


def is_verified_before(webhook: Webhook, event: Event) -> bool:
    if any(each.serial < event.serial for each in webhook.events(Kind.VERIFY)):
        return True
    if any(SIGNATURE in guard.origins for guard in event.guards) or _declares_check(webhook):
        return True
    return any(_checks(webhook, function, statement) for function in event.stack for statement in function.statements)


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
