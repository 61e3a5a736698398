"""Where a webhook answers 2xx although its processing raised."""

import ast
from collections.abc import Iterator

from paylint.analysis.webhooks import Webhook
from paylint.faults.classes import evaluate_in
from paylint.faults.events import Event, Kind
from paylint.faults.values import options
from paylint.faults.verdicts import http_status
from paylint.program.scopes import Function, Site, contains, dotted, statements_in

_BROAD = {"", "Exception", "BaseException", "DatabaseError", "SQLAlchemyError", "OperationalError"}


def acknowledged_errors(webhook: Webhook) -> Iterator[tuple[Site, Site]]:
    """Each broad handler round the processing, with the statement at which the error is lost."""
    effects = [*webhook.writes, *webhook.events(Kind.CREDIT, Kind.FULFIL)]
    for function in dict.fromkeys([webhook.handler, *(each for event in effects for each in event.stack)]):
        for statement in function.statements:
            if isinstance(statement, ast.Try) and _holds_processing(webhook, function, statement, effects):
                for handler in filter(_swallows_anything, statement.handlers):
                    if not _hands_over(webhook, handler) and (
                        lost := _lost_at(webhook, function, statement, handler, effects)
                    ):
                        yield Site(function, handler), lost


def _inside(function: Function, statement: ast.Try, events: list[Event]) -> list[Event]:
    return [
        event
        for event in events
        if any(contains(each, node) for each in statement.body for node in event.calls_in(function))
    ]


def _holds_processing(webhook: Webhook, function: Function, statement: ast.Try, effects: list[Event]) -> bool:
    vocabulary = webhook.vocabulary
    stores = [each for each in webhook.events(Kind.CREATE) if vocabulary.has("delivery_records", each.subject)]
    kept_first = [each for each in stores if any(node.lineno < statement.lineno for node in each.calls_in(function))]
    # An event that is stored first, with a state of its own, can be processed again from there.
    if any(_can_be_replayed(webhook, each) for each in kept_first):
        return False
    if function is not webhook.handler:
        return bool(_inside(function, statement, effects))
    names = (dotted(getattr(each, "value", None)).rpartition(".")[2] for each in statements_in(statement.body))
    queued = webhook.events(Kind.SCHEDULE, Kind.CREATE, Kind.SAVE)
    return bool(_inside(function, statement, effects + queued)) or any(
        vocabulary.starts_with("processing_verbs", name) for name in names
    )


def _can_be_replayed(webhook: Webhook, stored: Event) -> bool:
    return not webhook.vocabulary.ends_with("log_records", stored.subject)


def _swallows_anything(handler: ast.ExceptHandler) -> bool:
    named = {dotted(each).rpartition(".")[2] for each in getattr(handler.type, "elts", [handler.type])}
    refuses = any(
        isinstance(each, ast.Raise) or dotted(getattr(each, "value", None)).endswith(("abort", "throw"))
        for each in statements_in(handler.body)
    )
    return not named.isdisjoint(_BROAD) and not refuses


def _hands_over(webhook: Webhook, handler: ast.ExceptHandler) -> bool:
    return any(event.handlers and event.handlers[-1].node is handler for event in webhook.events(Kind.SCHEDULE))


def _lost_at(
    webhook: Webhook, function: Function, statement: ast.Try, handler: ast.ExceptHandler, effects: list[Event]
) -> Site | None:
    inner = list(statements_in(handler.body))
    view = webhook.handler
    if function is not view:
        # The view learns nothing of the error unless it looks at what the helper returns.
        calls = _inside(function, statement, effects)[0].statements
        ignored = any(
            isinstance(site.node, ast.Expr) for site in calls[: [site.scope for site in calls].index(function)]
        )
        call = next(site.node for site in calls if site.scope is view)
        return Site(function, handler.body[0]) if ignored and _is_2xx(webhook, _returns_after(view, call)) else None
    if returns := [each for each in inner if isinstance(each, ast.Return)]:
        return Site(view, returns[0]) if _is_2xx(webhook, returns) else None
    returns = _returns_after(view, statement)
    if _leaves_word(
        inner, [each for each in view.statements if each.lineno > (statement.end_lineno or 0)]
    ) or not _is_2xx(webhook, returns):
        return None
    return Site(view, returns[0] if returns else handler.body[0])


def _returns_after(view: Function, node: ast.stmt | ast.expr | ast.ExceptHandler) -> list[ast.Return]:
    later = (
        each for each in view.statements if each.lineno > (node.end_lineno or 0) and each.col_offset <= node.col_offset
    )
    handled = {
        each
        for statement in view.statements
        for handler in getattr(statement, "handlers", ())
        for each in statements_in(handler.body)
    }
    return [each for each in later if isinstance(each, ast.Return) and each not in handled][:1]


def _is_2xx(webhook: Webhook, returns: list[ast.Return]) -> bool:
    values = [evaluate_in(webhook.run.machine, webhook.handler, each.value) for each in returns if each.value]
    answers = [option for value in values for option in options(value)]
    return all(200 <= (http_status(each) or 0) < 300 and "edirect" not in getattr(each, "name", "") for each in answers)


def _leaves_word(handler: list[ast.stmt], later: list[ast.stmt]) -> bool:
    """The handler sets a flag or a status that the rest of the view uses."""
    targets = [dotted(target) for each in handler if isinstance(each, ast.Assign) for target in each.targets]
    used = {node.id for each in later for node in ast.walk(each) if isinstance(node, ast.Name)}
    return any(target in used or target.endswith("status_code") for target in targets)
