"""What a query says about the records that it finds."""

import ast

from paylint.faults.conditions import age_condition, states_in
from paylint.faults.machine import Machine
from paylint.faults.values import (
    Arguments,
    Condition,
    Const,
    Filter,
    Origins,
    Seq,
    Stamp,
    Table,
    Thing,
    Value,
    constant,
    unknown,
)
from paylint.program.scopes import Located

_COMPARISONS = {"lt": True, "lte": True, "<": True, "<=": True, "gt": False, "gte": False, ">": False, ">=": False}
_NEGATIONS = ("not", "ne", "nin", "!=", "not in", "notin_", "not_in")


def filters_of(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Origins:
    """The conditions that a call puts on rows, in the dialects of Django, SQLAlchemy, Odoo, Frappe and Mongo."""
    name = callee.name
    found = [each for value in arguments.positional for each in _conditions_in(m, value, node)]
    if name in ("in_", "notin_", "not_in") and callee.owner and arguments.positional:
        found += _field_test(m, callee.owner.name, name, arguments.positional[0], node)
    for keyword, value in arguments.keywords.items():
        field, _, op = (
            keyword.rpartition("__")
            if keyword.endswith(("__in", *(f"__{op}" for op in _COMPARISONS)))
            else (keyword, "", "")
        )
        found += (
            _conditions_in(m, value, node)
            if keyword in ("filters", "where")
            else _field_test(m, field, op, value, node)
        )
    if not found and not m.vocabulary.is_one("query_calls", name):
        found = _named_selection(m, name, arguments, node)
    found = [condition.negated() for condition in found] if name == "exclude" else found
    return frozenset(Filter(m.next_serial(), condition) for condition in found)


def reads_records(m: Machine, name: str) -> bool:
    if name in ("update", "create", "acreate", "get_or_create", "update_or_create", "execute"):
        return False
    state = m.vocabulary.outcome(name)
    return (
        m.vocabulary.is_one("query_calls", name)
        or name in ("Q", "in_", "notin_", "not_in", "and_", "or_")
        or m.vocabulary.starts_with("reading_verbs", name)
        or bool(state and state.is_open and not m.vocabulary.starts_with("setter_verbs", name))
    )


def _conditions_in(m: Machine, value: Value, node: Located) -> list[Condition]:
    if isinstance(value, Thing):
        return [value.condition] if value.condition else []
    if isinstance(value, Table):
        return [each for field, test in m.entries(value).items() for each in _entry_test(m, field, test, node)]
    if not isinstance(value, Seq):
        return []
    if (
        len(value.items) == 3
        and isinstance(field := constant(value.items[0]), str)
        and isinstance(op := constant(value.items[1]), str)
    ):
        return _field_test(m, field, op, value.items[2], node)
    return [each for part in value.items for each in _conditions_in(m, part, node)]


def _entry_test(m: Machine, field: str, test: Value, node: Located) -> list[Condition]:
    if isinstance(test, Table):
        return [
            each for op, value in m.entries(test).items() for each in _field_test(m, field, op.lstrip("$"), value, node)
        ]
    if isinstance(test, Seq) and len(test.items) == 2 and isinstance(op := constant(test.items[0]), str):
        return _field_test(m, field, op, test.items[1], node)
    return _field_test(m, field, "", test, node)


def _field_test(m: Machine, field: str, op: str, value: Value, node: Located) -> list[Condition]:
    if op in _COMPARISONS and isinstance(node, ast.expr):
        stamp = unknown(frozenset({Stamp(0, field)}))
        aged = age_condition(m, node, stamp, value, smaller=_COMPARISONS[op])
        return [aged] if aged else []
    if m.vocabulary.ends_with("state_fields", field):
        return [Condition(field, "is not" if op in _NEGATIONS else "is", m.site(node), states_in(value))]
    return []


def _named_selection(m: Machine, name: str, arguments: Arguments, node: Located) -> list[Condition]:
    """`store.with_status("unknown")`, `repository.list_pending()`."""
    states = [state for value in arguments.positional for state in states_in(value)]
    if not m.vocabulary.has("state_fields", name):
        states = [state for state in states if state.label and m.vocabulary.outcome(state.label)]
    if not states and m.vocabulary.outcome(name):
        states = [Const(name)]
    return [Condition("status", "is", m.site(node), tuple(states))] if states else []
