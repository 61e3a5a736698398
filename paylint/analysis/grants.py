"""What a delivery does that must not be done twice: it credits, fulfils, extends or books."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from paylint.analysis.delivery_runs import Call
from paylint.analysis.webhooks import Webhook, on_one_path
from paylint.faults.events import Event, Kind
from paylint.faults.values import Fresh, among
from paylint.knowledge.vocabulary import Outcome
from paylint.program.scopes import Scope, dotted


def grants(webhook: Webhook) -> list[Event]:
    """The plainest first. The subject of each says what it does."""
    found = [*webhook.events(Kind.CREDIT, Kind.FULFIL), *_sums(webhook)]
    found += [each for call in webhook.machine.calls if (each := _granted_by_call(webhook, call))]
    return [*found, *_ledger_rows(webhook)]


def _sums(webhook: Webhook) -> Iterator[Event]:
    """Fields that are worked out from their own last value."""
    for event in webhook.events(Kind.ASSIGN):
        is_new_row = any(each.kind == "row" for each in among(event.record, Fresh))
        if is_new_row or not _adds_to_itself(event):
            continue
        if webhook.vocabulary.has("term_fields", event.field):
            yield replace(event, subject=f"`{event.field}` is extended")
        elif webhook.vocabulary.has("running_totals", event.field) and _is_a_record(webhook, event.subject):
            yield replace(event, subject=f"`{event.field}` changes again")


def _is_a_record(webhook: Webhook, subject: str) -> bool:
    is_other = webhook.vocabulary.ends_with("other_records", subject)
    return bool(subject) and (not is_other or webhook.vocabulary.has("granted_things", subject))


def _adds_to_itself(event: Event) -> bool:
    scope, statement = event.statements[-1]
    if isinstance(statement, ast.AugAssign):
        return isinstance(statement.op, ast.Add | ast.Sub)
    value = getattr(statement, "value", None)
    sums = (each for each in _spelled_out(scope, value) if isinstance(each, ast.BinOp))
    return any(
        isinstance(each.op, ast.Add | ast.Sub) and _reads_field(scope, each.left, event.field, event.at.node)
        for each in sums
    )


def _spelled_out(scope: Scope, node: ast.expr | None) -> list[ast.expr]:
    """An expression or, for a variable, those that are assigned to it."""
    if not isinstance(node, ast.Name):
        return [node] if node else []
    return [each.value for each in scope.bindings.get(node.id, ()) if isinstance(each, ast.Assign)]


def _reads_field(scope: Scope, node: ast.expr, field: str, target: ast.AST) -> bool:
    parts = (part for each in _spelled_out(scope, node) for part in ast.walk(each))
    return any(
        dotted(part) == dotted(target) if isinstance(part, ast.Attribute) else getattr(part, "value", None) == field
        for part in parts
    )


def _granted_by_call(webhook: Webhook, call: Call) -> Event | None:
    vocabulary = webhook.vocabulary
    increments = webhook.machine.entries(call.arguments.get("update", 1)).get("$inc")
    for field in webhook.machine.entries(increments):
        if vocabulary.first_of(("balance_fields", "running_totals"), field):
            return replace(call.event, subject=f"`{field}` is raised")
    verb, _, rest = call.name.strip("_").partition("_")
    is_named = vocabulary.is_one("granting_verbs", verb) and vocabulary.ends_with("granted_things", rest)
    if not is_named and not any(vocabulary.is_one("granting_arguments", each) for each in call.arguments.keywords):
        return None
    # What a function of the project does is read from its body, unless that only passes it to another system.
    inside = {each.kind for each in webhook.run.log if call.function in each.stack}
    if call.function and (Kind.SEND not in inside or not inside.isdisjoint((Kind.WRITE, Kind.CREDIT, Kind.FULFIL))):
        return None
    return replace(call.event, subject=f"`{call.name}()` grants it again")


def _ledger_rows(webhook: Webhook) -> Iterator[Event]:
    """Rows that book an amount, of a model that is in sight, so that its constraints are known."""
    vocabulary = webhook.vocabulary
    for event in webhook.events(Kind.CREATE):
        is_ledger = vocabulary.ends_with("ledger_records", event.subject)
        if not (is_ledger and event.model and event.field) or event.returned:
            continue
        states = [each for each in webhook.writes if each.at == event.at and on_one_path(each, event)]
        books_success = not states or any(each.outcome is Outcome.SUCCESS for each in states)
        if books_success and not re.search("log|history|audit", event.subject, re.IGNORECASE):
            yield replace(event, subject=f"another {event.subject} is created")
