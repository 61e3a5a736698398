"""Words that tell a person that a payment failed, or to try it again."""

import ast
import re
from collections.abc import Iterable

from paylint.faults.events import Event, Kind, Pending
from paylint.faults.machine import Machine
from paylint.faults.values import Const, Value, among
from paylint.program.scopes import dotted

_SHOWN_ERRORS = re.compile(r"HTTP|Http|ValidationError|UserError|APIException")


def invites_retry(m: Machine, text: str) -> bool:
    return m.vocabulary.quotes("retry_phrases", text)


def says_failure(m: Machine, text: str) -> bool:
    return m.vocabulary.quotes("failure_phrases", text)


def _is_about_the_payment(m: Machine, text: str) -> bool:
    return m.vocabulary.starts_with("payment_records", text) and "request" not in text.lower()


def worded(m: Machine, node: ast.expr, value: Value) -> Value:
    """Mark a string that would mislead a person, so that it is noticed if it reaches one."""
    if not (m.state.faulted and isinstance(value, Const) and isinstance(text := value.value, str)):
        return value
    if " " not in text.strip() or not (invites_retry(m, text) or says_failure(m, text)):
        return value
    if among(value.origins, Pending) or m.vocabulary.quotes("caution_phrases", text):
        return value
    # "Request failed" in an exception describes the error to a programmer, unless the exception is the response.
    statement = m.frame.statement
    if (
        isinstance(statement, ast.Raise)
        and not (invites_retry(m, text) or _is_about_the_payment(m, text))
        and not _SHOWN_ERRORS.search(dotted(statement.exc))
    ):
        return value
    event = m.event(Kind.TELL, node, subject=" ".join(text.split()), returned=invites_retry(m, text))
    return value.tagged({Pending(event.serial, event)})


def words_in(m: Machine, values: Iterable[Value]) -> list[Event]:
    """The misleading strings that values hold."""
    return [found.event for found in among(m.deep_origins(values), Pending) if found.event.kind is Kind.TELL]


def tell(m: Machine, values: Iterable[Value], node: ast.expr | ast.stmt | ast.ExceptHandler) -> None:
    """Record that values are shown to a person."""
    said = words_in(m, values)
    if said:
        last = said[-1]
        origins = frozenset().union(*(value.origins for value in values))
        shown = m.record(Kind.TELL, node, subject=last.subject, origins=origins)
        shown.site = last.site
