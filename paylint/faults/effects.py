"""Recognises what an assignment or a call that cannot be followed does to a payment."""

import ast
import re
from functools import lru_cache
from typing import TypeGuard

from paylint.faults.classes import is_model
from paylint.faults.conditions import outcome_of
from paylint.faults.events import Answer, Kind
from paylint.faults.machine import Machine
from paylint.faults.messages import tell
from paylint.faults.sql import Statement
from paylint.faults.values import (
    NONE,
    STORED,
    Arguments,
    Const,
    Filter,
    Fresh,
    Table,
    Thing,
    Value,
    among,
    constant,
    options,
    text_of,
)
from paylint.faults.verdicts import Verdict, field_verdict
from paylint.knowledge.vocabulary import Outcome, Vocabulary, words
from paylint.program.scopes import Class, Located, dotted

# Attributes of a variable that lead to its record, and so do not name it.
_FORM = re.compile(r"(?:Create)?(\w+?)(?:Create|Write|Model)?(?:Serializer|Form)")
_PLUMBING = ("objects", "self", "cls", "query", "db", "session", "__class__", "env", "sudo")
# In the slots of a row that has been saved.
_IS_STORED = object()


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
        _credit(m, target, holder, value, record, adds=isinstance(sum_node.op, ast.Add))
    elif holder == field and any(guard.by_fault for guard in m.state.guards) and _was_changed_before(m, field):
        # It is put back to what it was before the call.
        _credit(m, target, holder, value, record)


def _was_changed_before(m: Machine, field: str) -> bool:
    return any(each.kind is Kind.ASSIGN and each.field == field and not each.after_fault for each in m.state.events)


def _credit(m: Machine, node: Located, field: str, value: Value, record: Value, adds: bool = True) -> None:
    if m.vocabulary.has("balance_fields", field):
        subject = f"`{field}` is {'raised' if adds else 'lowered'}"
        outcome = Outcome.SUCCESS if adds else None
        m.record(Kind.CREDIT, node, subject=subject, origins=value.origins, record=record.origins, outcome=outcome)


def constructed(m: Machine, node: Located, instance: Thing, cls: Class, arguments: Arguments) -> None:
    """A model's instance is made, to be saved later."""
    _create(m, node, cls.name, arguments.keywords, instance, deferred=True)


def _create(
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
        _create(m, node, subject, statement.values, record, deferred=False, once=statement.ignores_duplicates)
    elif statement.verb == "update":
        for field, value in statement.values.items():
            store_field(m, node, subject, field, value, record)
        for field in statement.increments:
            _credit(m, node, field, NONE, record)
        m.record(Kind.SAVE, node, subject=subject, origins=m.deep_origins(statement.values.values()))
    elif statement.verb == "delete":
        _delete(m, node, subject)


def _delete(m: Machine, node: Located, subject: str) -> None:
    vocabulary = m.vocabulary
    if any(
        vocabulary.ends_with(kind, subject) for kind in ("payment_records", "maybe_payment_records", "payable_records")
    ):
        m.record(Kind.UNDO, node, subject=f"the {subject} record is deleted")


def is_quiet(m: Machine, path: str) -> bool:
    """Logging and metrics, which record nothing that the program acts on."""
    is_a_row = ".objects." in path and m.vocabulary.starts_with("payment_records", path)
    return m.vocabulary.any_part_ends_with("quiet_calls", path) and not is_a_row


def called(m: Machine, node: Located, name: str, receiver: Value, arguments: Arguments) -> None:
    """A call whose body is not known, judged by its name and arguments."""
    vocabulary = m.vocabulary
    function = node.func if isinstance(node, ast.Call) else None
    path = m.frame.scope.module.spelt_out(function) or name
    if m.state.faulted and vocabulary.has("notice_words", path) and vocabulary.has("failure_pages", path):
        if not vocabulary.has("staff_words", path):
            m.record(Kind.TELL, node, subject=path.removesuffix(".delay").rpartition(".")[2].replace("_", " "))
    elif _gives_message(vocabulary, path):
        if not vocabulary.has("staff_words", path):
            tell(m, arguments.values(), node)
    elif vocabulary.is_one("enqueue_calls", name) or vocabulary.starts_with("enqueue_calls", name):
        m.record(Kind.SCHEDULE, node, subject=path)
        named_effect(m, node, path.split(".")[-2] if "." in path else "", NONE, Arguments())
    elif name in ("commit", "rollback"):
        m.record(Kind.COMMIT if name == "commit" else Kind.ROLLBACK, node, subject=name)
    elif name in ("delete", "adelete", "unlink"):
        if arguments.positional and isinstance(node, ast.Call) and node.args:
            _delete(m, node, subject_of(m, node.args[0], arguments.positional[0]))
        else:
            _delete(m, node, _receiver_named(m, node, receiver))
    elif not named_effect(m, node, name, receiver, arguments):
        _stored_by_call(m, node, name, receiver, arguments)


@lru_cache(maxsize=1 << 14)
def _gives_message(vocabulary: Vocabulary, path: str) -> bool:
    return any(
        vocabulary.ends_with("message_calls", each)
        or vocabulary.starts_with("message_calls", each)
        or (each.startswith("send_") and vocabulary.ends_with("notice_words", each))
        for each in path.split(".")[-2:]
    )


def _receiver_named(m: Machine, call: Located, receiver: Value) -> str:
    return subject_of(m, getattr(call.func, "value", None) if isinstance(call, ast.Call) else None, receiver)


def named_effect(m: Machine, node: Located, name: str, receiver: Value, arguments: Arguments) -> bool:
    """A call whose name says what it does: `payment.fail()`, `mark_unknown(payment)`, `wallet.credit(amount)`."""
    vocabulary = m.vocabulary
    outcome = _outcome_named(vocabulary, name)
    if not (outcome or vocabulary.first_of(("undo_calls", "credit_calls", "fulfil_calls"), name)):
        return False
    subject = _receiver_named(m, node, receiver)
    given = m.deep_origins(arguments.values(), 1)
    if outcome:
        record = next(
            (each for each in arguments.positional if isinstance(each, Thing) and among(each.origins, Filter)), receiver
        )
        about = "_".join(
            word
            for word in words(name)
            if vocabulary.is_one("other_records", word) or vocabulary.is_one("payment_records", word)
        )
        if is_about_payment(m, about or subject):
            write(m, node, subject, "status", [Verdict(outcome, f"{name}()")], Const(None, given), record)
            m.record(Kind.SAVE, node, subject=subject)
        return True
    on_wallet = vocabulary.has("balance_fields", f"{subject} {name}") or vocabulary.has(
        "balance_holders", f"{subject} {name}"
    )
    if vocabulary.starts_with("undo_calls", name) and (
        on_wallet or (len(words(name)) > 1 and not vocabulary.has("payment_records", words(name)[-1]))
    ):
        m.record(Kind.UNDO, node, subject=f"`{name}()` gives the money back")
    elif vocabulary.starts_with("credit_calls", name) and (on_wallet or name == "credit"):
        m.record(
            Kind.CREDIT,
            node,
            subject=f"`{name}()` raises a balance",
            origins=given,
            outcome=Outcome.SUCCESS,
            record=receiver.origins,
        )
    elif vocabulary.starts_with("fulfil_calls", name) or (
        vocabulary.ends_with("fulfil_calls", name) and vocabulary.starts_with("completing_words", name)
    ):
        m.record(Kind.FULFIL, node, subject=f"`{name}()` fulfils the order", origins=given)
    else:
        return False
    return True


@lru_cache(maxsize=1 << 14)
def _outcome_named(vocabulary: Vocabulary, name: str) -> Outcome | None:
    parts = words(name)
    if (
        not parts
        or name[0].isupper()
        or parts[-1] in ("response", "result", "message", "url", "reason", "code", "count", "dict")
    ):
        return None
    rest = "_".join(
        part
        for part in parts
        if not any(
            vocabulary.is_one(kind, part) for kind in ("payment_records", "maybe_payment_records", "payable_records")
        )
    )
    if vocabulary.is_one("failure_writes", rest) or vocabulary.is_one("failure_writes", name):
        return Outcome.FAILURE
    if vocabulary.is_one("success_writes", rest) or vocabulary.is_one("success_writes", name):
        return Outcome.SUCCESS
    if parts[0] in ("mark", "set", "flag", "to") or (
        parts[0] in ("record", "transition", "move") and "error" not in parts
    ):
        return vocabulary.outcome("_".join(parts[1:]))
    return None


def _stored_by_call(m: Machine, node: Located, name: str, receiver: Value, arguments: Arguments) -> None:
    vocabulary = m.vocabulary
    is_own = not getattr(receiver, "library", False) or STORED in receiver.origins
    creates = vocabulary.is_one("create_calls", name) or (words(name)[:1] in (("create",), ("insert",)) and is_own)
    adds = name in ("add", "merge") and bool(arguments.positional)
    sets = (
        vocabulary.starts_with("save_calls", name) or vocabulary.starts_with("setter_verbs", name) or name == "values"
    )
    if not (creates or adds or sets):
        return
    subject = _receiver_named(m, node, receiver)
    deferred = adds and not vocabulary.has("store_objects", subject)
    given = [each for each in arguments.positional if isinstance(each, Thing)]
    if name == "save" and isinstance(receiver, Thing) and receiver.arguments and (row := _row_made_by_form(receiver)):
        _create(m, node, row, m.entries(receiver.arguments.get("data")), receiver, deferred)
        return
    for blank in (*given[:1], receiver):
        if not creates and _is_blank_row(blank, m):
            _create(m, node, subject_of(m, None, blank), m.entries(blank), blank, deferred)
            m.store(blank.ident, {_IS_STORED: NONE})
            break
    # An object of a class that is not known to be a model becomes a record when it is stored.
    for made in (*given[:1], *([receiver] if name in ("save", "insert") else [])):
        if isinstance(made, Thing) and made.arguments and made.arguments.keywords and _is_plain_object(m, made):
            _create(m, node, made.name, {**made.arguments.keywords, **m.entries(made)}, made, deferred)
            return
    fields = _fields_given(m, name, arguments)
    record = next((each for each in given if each.cls or among(each.origins, Filter)), receiver)
    unsaid = ("state_fields", "counting_words")
    named = "_".join(word for word in words(name)[1:] if not any(vocabulary.is_one(kind, word) for kind in unsaid))
    if (
        named
        and "or" not in words(name)
        and (creates or not is_about_payment(m, named) or vocabulary.ends_with("payment_records", named))
    ):
        subject = named
    elif record is not receiver:
        subject = subject_of(m, None, record) or subject
    if creates:
        _create(m, node, subject, fields, record, deferred=False, once="_or_" in name)
    else:
        for field, value in fields.items():
            if not store_field(m, node, subject, field, value, record) and re.search(
                rf"(F\(\)|\.{re.escape(field)})\+", text_of(value)
            ):
                _credit(m, node, field, value, record)
    if arguments.positional or not creates:
        m.record(
            Kind.SAVE, node, subject=subject, origins=m.deep_origins([receiver, *arguments.values()]), deferred=deferred
        )


def _is_blank_row(value: Value, m: Machine) -> TypeGuard[Thing]:
    """Made with no arguments and filled in field by field, and not yet stored."""
    if not (isinstance(value, Thing) and value.arguments and not value.arguments.values() and value.made_at):
        return False
    is_of_model = is_model(m, value.cls) if value.cls else not value.library and bool(m.entries(value))
    return is_of_model and value.name[:1].isupper() and _IS_STORED not in m.slots(value.ident)


def _row_made_by_form(form: Thing) -> str:
    """A serializer or form that was given data and no instance makes a row when it is saved."""
    named = _FORM.fullmatch(form.cls.name if form.cls else form.name)
    given = form.arguments
    is_new = given and "data" in given.keywords and not given.get("instance", 0)
    return named[1] if named and is_new else ""


def _is_plain_object(m: Machine, made: Thing) -> bool:
    return made.name[:1].isupper() and not (made.cls and is_model(m, made.cls))


def _fields_given(m: Machine, name: str, arguments: Arguments) -> dict[str, Value]:
    """The fields that a storing call is given: as keywords, in a dictionary, as a name and a value, or bare."""
    fields = {
        name: value for name, value in arguments.keywords.items() if not m.vocabulary.starts_with("former_words", name)
    }
    tables = [value for value in arguments.values() if isinstance(value, Table)]
    plain = [
        value
        for value in arguments.positional
        if isinstance(value, Thing) and value.exact and value.cls and not is_model(m, value.cls)
    ]
    for holder in [*tables[-1:], *plain]:
        entries = m.entries(holder)
        fields |= m.entries(entries["$set"]) if "$set" in entries else entries
    given = arguments.positional
    for index, value in enumerate(given):
        field = constant(given[index - 1]) if index else None
        if isinstance(field, str) and m.vocabulary.ends_with("state_fields", field):
            fields[field] = value
        elif _is_bare_state(m, name, value) and "status" not in fields:
            fields["status"] = value
    return fields


def _is_bare_state(m: Machine, name: str, value: Value) -> bool:
    if m.vocabulary.has("state_fields", name) and among(value.origins, Answer) and "status" in text_of(value):
        return True
    return any(
        isinstance(each, Const) and (each.label or " " not in str(each.value)) and outcome_of(m.vocabulary, each)
        for each in options(value)
    )
