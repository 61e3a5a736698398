"""Where a webhook answers 2xx although its processing raised."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from paylint.analysis.failed_deliveries import FailureInterpreter
from paylint.analysis.grants import grants
from paylint.analysis.webhooks import Webhook, on_one_path
from paylint.faults.events import Event, Kind
from paylint.faults.interpreter import Run
from paylint.faults.values import Const, Seq, Thing, Value, options
from paylint.faults.verdicts import http_status, is_response
from paylint.program.scopes import Function, Site, dotted, statements_in

_BROAD = {"", "Exception", "BaseException", "DatabaseError", "SQLAlchemyError", "OperationalError", "PyMongoError"}
# How many calls below the view a read still serves the event as a whole.
_LOOKUP_DEPTH = 2
_ACTS = (Kind.WRITE, Kind.CREDIT, Kind.FULFIL)


class LostError(NamedTuple):
    caught: Site
    # The answer that the view gives or, in a helper, the statement at which the error is dropped.
    lost: Site
    # The calls that lead to the `try`, outermost first.
    calls: tuple[Site, ...]


def acknowledged_errors(webhook: Webhook) -> Iterator[LostError]:
    effects, queued = [*webhook.writes, *grants(webhook)], webhook.machine.queued
    reported: list[tuple[Function, ast.Try]] = []
    for function, statement, first_call in _tries(webhook):
        handlers = [each for each in statement.handlers if _swallows_passing_error(webhook, function, statement, each)]
        # An outer `try` that loses the error is the one to mend first.
        if not handlers or any(_inside(*outer, [first_call]) for outer in reported):
            continue
        is_processing = _holds_processing(webhook, function, statement, effects)
        is_needed = is_processing or _holds_lookup(webhook, function, statement, effects)
        if not is_needed or _is_stored_first(webhook, first_call):
            continue
        # A helper that only fails to queue the work may leave its caller to do it.
        done_here = [each for each in _inside(function, statement, effects) if queued.isdisjoint(each.stack)]
        lost_processing = is_processing and (bool(done_here) or function is webhook.handler)
        for handler in reversed(handlers):
            machine = FailureInterpreter(webhook.world, webhook.handler, first_call.statements, handler)
            if _answers_2xx(webhook, machine.deliver()) and not _recovers(machine, handler, lost_processing):
                lost = _lost_at(webhook, function, statement, handler)
                yield LostError(Site(function, handler), lost, first_call.statements[:-1])
                reported.append((function, statement))
                break


def _tries(webhook: Webhook) -> Iterator[tuple[Function, ast.Try, Event]]:
    """Each `try` that the request passes through, with the first call in it."""
    unseen: dict[Function, list[ast.Try]] = {}
    for event in (call.event for call in webhook.machine.calls):
        if webhook.machine.queued.isdisjoint(event.stack) and event.stack and not event.handlers:
            function = event.stack[-1]
            if function not in unseen:
                unseen[function] = [each for each in function.statements if isinstance(each, ast.Try)]
            for statement in [each for each in unseen[function] if _inside(function, each, [event])]:
                unseen[function].remove(statement)
                yield function, statement, event


def _inside(function: Function, statement: ast.Try, events: list[Event]) -> list[Event]:
    lines = range(statement.body[0].lineno, (statement.body[-1].end_lineno or 0) + 1)
    return [event for event in events if any(node.lineno in lines for node in event.calls_in(function))]


def _holds_processing(webhook: Webhook, function: Function, statement: ast.Try, effects: list[Event]) -> bool:
    vocabulary = webhook.vocabulary
    if _inside(function, statement, effects):
        return True
    # Where the work is seen elsewhere, this `try` is round something beside it, such as a mail or a log.
    tried = _inside(function, statement, [call.event for call in webhook.machine.calls])
    if any(on_one_path(tried[0], effect) for effect in effects):
        return False
    queued = [each for each in webhook.events(Kind.SCHEDULE) if not vocabulary.has("delivery_words", each.subject)]
    if _inside(function, statement, queued):
        return True
    if function is not webhook.handler and not vocabulary.starts_with("processing_verbs", function.name):
        return False
    processing = [each.event for each in webhook.machine.calls if vocabulary.starts_with("processing_verbs", each.name)]
    stores = [] if processing or function is not webhook.handler else webhook.events(Kind.CREATE, Kind.SAVE)
    return bool(_inside(function, statement, processing + stores))


def _holds_lookup(webhook: Webhook, function: Function, statement: ast.Try, effects: list[Event]) -> bool:
    """It reads the payment, from the provider or the database, and the work is still to come."""
    vocabulary = webhook.vocabulary
    reads = [each for each in webhook.events(Kind.SEND) if each.send and each.send.role == "lookup"]
    reads += [
        call.event
        for call in webhook.machine.calls
        if call.name in ("get", "first", "one")
        and "objects" in (path := dotted(call.event.at.node)).replace("query", "objects")
        and vocabulary.first_of(("payment_records", "maybe_payment_records", "payable_records"), path)
    ]
    near = [read for read in _inside(function, statement, reads) if read.stack.index(function) <= _LOOKUP_DEPTH]
    is_first = not any(effect.serial < read.serial and on_one_path(effect, read) for read in near for effect in effects)
    return is_first and any(on_one_path(read, effect) for read in near for effect in effects)


def _swallows_passing_error(
    webhook: Webhook, function: Function, statement: ast.Try, handler: ast.ExceptHandler
) -> bool:
    """The handler takes errors that a later delivery would not meet, and does not pass them on."""
    refuses = any(
        isinstance(each, ast.Raise) or dotted(getattr(each, "value", None)).endswith(("abort", "throw", "retry"))
        for each in statements_in(handler.body)
    )
    named = {dotted(each).rpartition(".")[2] for each in getattr(handler.type, "elts", [handler.type])}
    if refuses or not named.isdisjoint(_BROAD):
        return not refuses
    may_pass = any(not webhook.vocabulary.has("lasting_errors", name) for name in named)
    # Round a payment, a narrower handler may be there for declines.
    roles = {each.send.role for each in _inside(function, statement, webhook.events(Kind.SEND)) if each.send}
    return may_pass and bool(roles) and "money" not in roles


def _is_stored_first(webhook: Webhook, first_call: Event) -> bool:
    """An event that is stored before the `try`, body and all, can be processed again from there."""
    vocabulary = webhook.vocabulary
    for stored in webhook.events(Kind.CREATE):
        if stored.serial > first_call.serial or not vocabulary.has("delivery_records", stored.subject):
            continue
        written = ast.unparse(stored.at.node).partition("(")[2]
        if not vocabulary.ends_with("log_records", stored.subject) and vocabulary.has("body_fields", written):
            return True
        users = webhook.world.program.scopes_naming(stored.subject)
        if any(vocabulary.has("replay_words", f"{each.name} {each.module.path}") for each in users):
            return True
    return False


def _answers_2xx(webhook: Webhook, run: Run) -> bool:
    endings = [each for each in run.endings if each.state.faulted]
    if not endings or any(each.kind == "raise" for each in endings):
        return False
    # The status may be set on a response object rather than returned.
    sets_status = any(each.after_fault and each.field.endswith("status_code") for each in run.log)
    return not sets_status and all(_is_2xx(webhook, option) for each in endings for option in options(each.value))


def _is_2xx(webhook: Webhook, answer: Value) -> bool:
    """Whatever a view returns is sent. Another function's result is an answer only if it is a response."""
    if isinstance(answer, Thing) and not (is_response(webhook.machine, answer) or answer.exact):
        return False
    if not webhook.is_routed and not is_response(webhook.machine, answer):
        return False
    if isinstance(answer, Const) and isinstance(answer.value, str) and webhook.vocabulary.outcome(answer.value):
        # Some providers read the body, and send the event again unless it says "success".
        return answer.value.lower() not in ("fail", "failure")
    if isinstance(answer, Seq) and "whitelist" in webhook.handler.decorator_names:
        # Frappe sends a tuple as the body of a 200.
        return True
    status = webhook.machine.entries(answer).get("statusCode")
    code = getattr(status, "value", 0) if status else http_status(answer)
    return 200 <= (code or 0) < 300 and "edirect" not in getattr(answer, "name", "")


def _recovers(machine: FailureInterpreter, handler: ast.ExceptHandler, lost_processing: bool) -> bool:
    """The handler queues the event for later or, after a failed lookup, the work is done all the same."""
    vocabulary = machine.vocabulary
    inner = set(statements_in(handler.body))

    def is_in_handler(event: Event) -> bool:
        return any(site.node in inner for site in event.statements)

    in_handler = filter(is_in_handler, machine.log)
    if any(each.kind is Kind.SCHEDULE and not vocabulary.has("delivery_words", each.subject) for each in in_handler):
        return True
    acts = [each for each in machine.log if each.kind in _ACTS]
    acts += [call.event for call in machine.calls if vocabulary.starts_with("processing_verbs", call.name)]
    return not lost_processing and any(
        each.after_fault and (each.kind is not Kind.WRITE or not is_in_handler(each)) for each in acts
    )


def _lost_at(webhook: Webhook, function: Function, statement: ast.Try, handler: ast.ExceptHandler) -> Site:
    returns = [each for each in statements_in(handler.body) if isinstance(each, ast.Return)]
    if function is webhook.handler:
        returns += _returns_after(function, statement)
    return Site(function, returns[0] if returns else handler.body[0])


def _returns_after(view: Function, node: ast.stmt) -> list[ast.Return]:
    handled = {
        each
        for statement in view.statements
        for handler in getattr(statement, "handlers", ())
        for each in statements_in(handler.body)
    }
    later = (each for each in view.statements if each.lineno > (node.end_lineno or 0) and each not in handled)
    return [each for each in later if isinstance(each, ast.Return) and each.col_offset <= node.col_offset]
