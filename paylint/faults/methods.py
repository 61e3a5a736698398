"""Methods of strings, lists, dictionaries and replies."""

import ast
import re

from paylint.faults.attributes import attribute, item
from paylint.faults.classes import defining_class
from paylint.faults.conditions import narrow
from paylint.faults.events import Body, Reply
from paylint.faults.expressions import concatenate, fill, sequence, unpacked
from paylint.faults.machine import Machine
from paylint.faults.replies import reply_method
from paylint.faults.standard import dictionary
from paylint.faults.values import (
    CONFIG,
    NONE,
    OPEN,
    Arguments,
    ClassRef,
    Const,
    Seq,
    Table,
    Text,
    Thing,
    Value,
    constant,
    unknown,
)
from paylint.program.scopes import Located

_BRACE_HOLE = re.compile(r"\{(\w*)(?:[:!][^{}]*)?\}")
# What these give says the same about an address or a key as what they are called on.
_TIDYING = (
    "lower",
    "upper",
    "strip",
    "lstrip",
    "rstrip",
    "encode",
    "decode",
    "replace",
    "removeprefix",
    "removesuffix",
)


def call_method(m: Machine, receiver: Value, name: str, arguments: Arguments, node: ast.Call) -> Value:
    """A method of a string, a list, a dictionary or a reply."""
    if isinstance(receiver, Reply):
        return reply_method(m, receiver, name, node)
    if name in ("get", "pop") and arguments.positional and isinstance(receiver, (Table, Body)):
        return item(m, receiver, arguments.positional[0], node, arguments.get("default", 1) or NONE)
    if isinstance(receiver, Table):
        return _table_method(m, receiver, name, arguments, node)
    if isinstance(receiver, Body):
        return receiver
    given = arguments.positional
    if isinstance(receiver, Seq) and name in ("append", "add", "extend") and given:
        # Before the fault a loop runs once, however many items it really adds.
        exact = receiver.exact and name != "extend" and m.state.faulted
        if isinstance(node.func, ast.Attribute):
            narrow(m, node.func.value, sequence((*receiver.items, given[0]), exact))
        return NONE
    if isinstance(receiver, (Const, Text)):
        return _text_method(m, receiver, name, arguments, node)
    return unknown(m.deep_origins([receiver, *given]))


def _table_method(m: Machine, table: Table, name: str, arguments: Arguments, node: Located) -> Value:
    if name == "update":
        m.store(table.ident, unpacked(m, dictionary(m, arguments, node)))
        return NONE
    if name == "setdefault" and len(arguments.positional) == 2:
        key = arguments.positional[0].value if isinstance(arguments.positional[0], Const) else OPEN
        m.store(table.ident, {key: m.slots(table.ident).get(key) or arguments.positional[1]})
        return m.slots(table.ident)[key]
    if name == "copy":
        return m.new_table(node, dict(m.slots(table.ident)))
    if name == "values":
        return Seq(tuple(m.entries(table).values()), False)
    # Encoding a dictionary keeps what it holds.
    return table if name == "encode" else Thing(name, object(), m.deep_origins([table]), arguments=Arguments([table]))


def _text_method(m: Machine, text: Const | Text, name: str, arguments: Arguments, node: Located) -> Value:
    given = arguments.positional
    if name == "format":
        return fill(text, _BRACE_HOLE, given, arguments.keywords).changed(built_at=m.site(node))
    if name == "join" and given and isinstance(given[0], Seq) and given[0].exact:
        return concatenate([part for each in given[0].items for part in (text, each)][1:])
    if isinstance(text, Const) and isinstance(text.value, str):
        if name in ("lower", "upper"):
            return text.changed(value=getattr(text.value, name)())
        sought = constant(arguments.get("", 0))
        if name in ("startswith", "endswith") and isinstance(sought, str) and CONFIG not in text.origins:
            return Const(getattr(text.value, name)(sought), text.origins)
    if name in _TIDYING:
        return text
    if isinstance(text, Const) and text.owner and defining_class(m, text.owner, name):
        return m.call(attribute(m, ClassRef(text.owner), name, node), Arguments([text, *given]), node)
    return unknown(text.origins | m.deep_origins(given))
