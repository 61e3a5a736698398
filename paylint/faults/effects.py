"""Records what an assignment, a new row or an SQL statement does to a payment."""

import ast

from paylint.faults.classes import is_model
from paylint.faults.events import Kind
from paylint.faults.machine import Machine
from paylint.faults.messages import tell
from paylint.faults.sql import Statement
from paylint.faults.values import (
    NONE,
    Arguments,
    Const,
    Fresh,
    Thing,
    Value,
    options,
    text_of,
)
from paylint.faults.verdicts import Verdict, field_verdict
from paylint.knowledge.vocabulary import Outcome, words
from paylint.program.scopes import Class, Located, dotted

# Attributes of a variable that lead to its record, and so do not name it.
_PLUMBING = ("objects", "self", "cls", "query", "db", "session", "__class__", "env", "sudo")


def subject_of(m: Machine, node: ast.AST | None, value: Value) -> str:
    """A name for the record that an expression refers to: its class where that is known, else its variable."""
    if cls := getattr(value, "cls", None):
        return str(cls.name)
    for link in value.chain() if isinstance(value, Thing) else ():
        queried = (
            link.arguments.positional[:1] if link.arguments and m.vocabulary.is_one("query_calls", link.name) else []
        )
        for each in (*queried, link):
            if isinstance(each, Thing) and each.name[:1].isupper() and not each.name.isupper():
                return each.name
        if not m.vocabulary.is_one("query_calls", link.name):
            break
    names = [
        part
        for part in dotted(node).split(".")
        if part not in _PLUMBING and not m.vocabulary.is_one("query_calls", part)
    ]
    if names and m.vocabulary.is_one("nameless_records", names[-1]) and "webhook" in m.frame.scope.module.name:
        return "event"
    if names and m.vocabulary.is_one("table_handles", names[-1]) and (kept := _kept_by_repository(m)):
        return kept
    if names or not isinstance(value, Thing):
        return names[-1] if names else ""
    # In `self.env["payment.transaction"]` only the value has the name.
    links = (link.name for link in value.chain() if link.name not in _PLUMBING)
    return next((name for name in links if not m.vocabulary.is_one("query_calls", name)), "")


def _kept_by_repository(m: Machine) -> str:
    """`self.collection` in a `PaymentRepository` holds payments."""
    scope = m.frame.scope
    receiver = m.state.names.get("self")
    owner = getattr(receiver, "cls", None) or getattr(scope, "owner", None)
    *kept, last = words(owner.name) if owner else ("",)
    return "_".join(kept) if last in ("db", "crud") or m.vocabulary.is_one("store_objects", last) else ""


def is_about_payment(m: Machine, subject: str, field: str = "") -> bool:
    """False for the status of a mail, a job, a lock or a log entry."""
    if m.vocabulary.ends_with("lock_records", m.frame.scope.name) and not m.vocabulary.has("payment_records", subject):
        return False
    qualifier = "_".join(words(field)[:-1])
    for name in (qualifier, subject):
        if m.vocabulary.ends_with("payment_records", name):
            return True
        if m.vocabulary.ends_with("other_records", name):
            return False
    return True


def write(
    m: Machine, node: Located, subject: str, field: str, found: list[Verdict | None], value: Value, record: Value
) -> None:
    """Store one of several possible states in a field, in place of what was there."""
    key = (getattr(record, "cls", None) or subject, field)
    states = {verdict.spelling for verdict in found if verdict}
    if m.frame.side and m.state.writes and states == {event.spelling for event in m.state.writes[-len(found) :]}:
        # A helper saves what its caller has just decided.
        return
    kept = [event for event in m.state.writes if (event.model or event.subject, event.field) != key]
    made = [
        m.record(
            Kind.WRITE,
            node,
            subject=subject,
            field=field,
            outcome=verdict.outcome if verdict else None,
            state=verdict.state if verdict else None,
            spelling=verdict.spelling if verdict else "",
            origins=option.origins,
            record=record.origins,
            model=getattr(record, "cls", None),
        )
        for verdict, option in zip(found, options(value), strict=True)
    ]
    m.state.writes = (*kept, *made)
    m.state.all_failed = m.state.faulted and all(verdict and verdict.outcome.is_failure for verdict in found)


def store_field(m: Machine, node: Located, subject: str, field: str, value: Value, record: Value) -> bool:
    """Record the write if the field holds a payment's state."""
    found = [field_verdict(m, field, option) for option in options(value)]
    is_state = any(found) or (m.vocabulary.ends_with("state_fields", field) and words(field)[-1] != "result")
    if not is_state or not is_about_payment(m, subject, field):
        return False
    write(m, node, subject, field, found, value, record)
    return True


def assigned(m: Machine, target: ast.Attribute | ast.Subscript, owner: Value, field: str, value: Value) -> None:
    """`owner.field = value` or `owner[field] = value`."""
    if not isinstance(owner, Thing) or not _is_record(m, owner):
        return
    subject = subject_of(m, target.value, owner)
    if not store_field(m, target, subject, field, value, owner):
        origins = m.deep_origins([value])
        m.record(Kind.ASSIGN, target, subject=subject, field=field, origins=origins, record=owner.origins)
    if m.vocabulary.has("balance_fields", field):
        _changed_balance(m, target, field, field, value, owner)
    elif m.vocabulary.ends_with("balance_fields", subject):
        _changed_balance(m, target, f"{subject}.{field}", field, value, owner)


def _is_record(m: Machine, thing: Thing) -> bool:
    """A result object made in this run is only a value until something stores or returns it."""
    if not (thing.exact and thing.cls):
        return True
    kinds = ("payment_records", "maybe_payment_records", "payable_records")
    return is_model(m, thing.cls) or any(m.vocabulary.ends_with(kind, thing.cls.name) for kind in kinds)


def _changed_balance(m: Machine, target: ast.expr, holder: str, field: str, value: Value, record: Thing) -> None:
    statement = m.frame.statement
    sum_node = statement if isinstance(statement, ast.AugAssign) else getattr(statement, "value", None)
    if isinstance(sum_node, ast.AugAssign) or (
        isinstance(sum_node, ast.BinOp) and (field in ast.unparse(sum_node.left) or f".{field}" in text_of(value))
    ):
        credit(m, target, holder, value, record, adds=isinstance(sum_node.op, ast.Add))
    elif holder == field and any(guard.by_fault for guard in m.state.guards) and _was_changed_before(m, field):
        # It is put back to what it was before the call.
        credit(m, target, holder, value, record)


def _was_changed_before(m: Machine, field: str) -> bool:
    return any(each.kind is Kind.ASSIGN and each.field == field and not each.after_fault for each in m.state.events)


def credit(m: Machine, node: Located, field: str, value: Value, record: Value, adds: bool = True) -> None:
    if m.vocabulary.has("balance_fields", field):
        subject = f"`{field}` is {'raised' if adds else 'lowered'}"
        outcome = Outcome.SUCCESS if adds else None
        m.record(Kind.CREDIT, node, subject=subject, origins=value.origins, record=record.origins, outcome=outcome)


def constructed(m: Machine, node: Located, instance: Thing, cls: Class, arguments: Arguments) -> None:
    """A model's instance is made, to be saved later."""
    create(m, node, cls.name, arguments.keywords, instance, deferred=True)


def create(
    m: Machine, node: Located, subject: str, fields: dict[str, Value], record: Value, deferred: bool, once: bool = False
) -> None:
    origins = m.deep_origins(fields.values())
    model = getattr(record, "cls", None)
    amount = next((name for name in fields if m.vocabulary.has("amount_fields", name)), "")
    m.record(
        Kind.CREATE, node, subject=subject, origins=origins, deferred=deferred, model=model, returned=once, field=amount
    )
    for field, value in fields.items():
        store_field(
            m, node, subject, field, value, record.tagged({Fresh(m.next_serial(), "row", m.site(node), subject)})
        )
    kinds = [
        text_of(value)
        for name, value in fields.items()
        if isinstance(value, Const) and words(name)[-1:] in (("type",), ("kind",))
    ]
    if (
        any(guard.by_fault for guard in m.state.guards)
        and amount
        and any(m.vocabulary.has("reversal_entries", kind) for kind in kinds)
    ):
        m.record(Kind.UNDO, node, subject=f"a {subject} gives the money back")
    if m.state.faulted and m.vocabulary.is_one("notice_records", subject):
        tell(m, fields.values(), node)
    if m.vocabulary.ends_with("fulfil_calls", subject) and not once:
        m.record(Kind.FULFIL, node, subject=f"a {subject} is created", origins=origins)


def ran_sql(m: Machine, node: Located, statement: Statement, record: Value) -> None:
    subject = statement.table
    if statement.verb == "insert":
        create(m, node, subject, statement.values, record, deferred=False, once=statement.ignores_duplicates)
    elif statement.verb == "update":
        for field, value in statement.values.items():
            store_field(m, node, subject, field, value, record)
        for field in statement.increments:
            credit(m, node, field, NONE, record)
        m.record(Kind.SAVE, node, subject=subject, origins=m.deep_origins(statement.values.values()))
    elif statement.verb == "delete":
        delete(m, node, subject)


def delete(m: Machine, node: Located, subject: str) -> None:
    vocabulary = m.vocabulary
    if any(
        vocabulary.ends_with(kind, subject) for kind in ("payment_records", "maybe_payment_records", "payable_records")
    ):
        m.record(Kind.UNDO, node, subject=f"the {subject} record is deleted")
