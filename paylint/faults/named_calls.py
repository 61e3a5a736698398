"""What a call that is not followed does to a payment, judged by its name and arguments."""

import ast
import re
from functools import lru_cache
from typing import TypeGuard

from paylint.faults.classes import is_model
from paylint.faults.conditions import outcome_of
from paylint.faults.effects import create, credit, delete, is_about_payment, store_field, subject_of, write
from paylint.faults.events import Answer, Kind
from paylint.faults.machine import Machine
from paylint.faults.messages import tell
from paylint.faults.values import (
    NONE,
    STORED,
    Arguments,
    Const,
    Filter,
    Table,
    Thing,
    Value,
    among,
    constant,
    options,
    text_of,
)
from paylint.faults.verdicts import Verdict
from paylint.knowledge.vocabulary import Outcome, Vocabulary, words
from paylint.program.scopes import Located

_FORM = re.compile(r"(?:Create)?(\w+?)(?:Create|Write|Model)?(?:Serializer|Form)")
# In the slots of a row that has been saved.
_IS_STORED = object()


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
            delete(m, node, subject_of(m, node.args[0], arguments.positional[0]))
        else:
            delete(m, node, _receiver_named(m, node, receiver))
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
        create(m, node, row, m.entries(receiver.arguments.get("data")), receiver, deferred)
        return
    for blank in (*given[:1], receiver):
        if not creates and _is_blank_row(blank, m):
            create(m, node, subject_of(m, None, blank), m.entries(blank), blank, deferred)
            m.store(blank.ident, {_IS_STORED: NONE})
            break
    # An object of a class that is not known to be a model becomes a record when it is stored.
    for made in (*given[:1], *([receiver] if name in ("save", "insert") else [])):
        if isinstance(made, Thing) and made.arguments and made.arguments.keywords and _is_plain_object(m, made):
            create(m, node, made.name, {**made.arguments.keywords, **m.entries(made)}, made, deferred)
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
        create(m, node, subject, fields, record, deferred=False, once="_or_" in name)
    else:
        for field, value in fields.items():
            if not store_field(m, node, subject, field, value, record) and re.search(
                rf"(F\(\)|\.{re.escape(field)})\+", text_of(value)
            ):
                credit(m, node, field, value, record)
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
