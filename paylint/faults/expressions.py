"""Expressions other than calls."""

import ast
import operator
import re
from collections.abc import Callable as Action
from functools import partial
from typing import Any

from paylint.faults.attributes import attribute, item
from paylint.faults.conditions import MAX_OPERANDS, branch, compare, split_on, truth
from paylint.faults.events import Answer, Body
from paylint.faults.machine import Machine
from paylint.faults.messages import worded
from paylint.faults.names import lookup
from paylint.faults.state import Slots, State
from paylint.faults.values import (
    CONFIG,
    NONE,
    OPEN,
    REQUEST,
    Callable,
    Const,
    Either,
    Fresh,
    Origins,
    Seq,
    Symbol,
    Table,
    Text,
    Thing,
    Value,
    constant,
    either,
    number,
    options,
    origins_of,
    text_of,
    unknown,
)
from paylint.program.scopes import Function

MAX_TEXT = 2_000
MAX_ITEMS = 200
_ARITHMETIC: dict[type, Action[[Any, Any], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_PERCENT_HOLE = re.compile(r"%(?:\((\w+)\))?[-0-9.]*[sdirfx]")


def _name(m: Machine, node: ast.Name) -> Value:
    value = m.state.names.get(node.id) or lookup(m, node.id)
    return worded(m, node, value) if type(value) is Const else value


def _attribute(m: Machine, node: ast.Attribute) -> Value:
    value = attribute(m, m.eval(node.value), node.attr, node)
    return worded(m, node, value) if type(value) is Const else value


def _constant(m: Machine, node: ast.Constant) -> Value:
    value = Const(node.value.decode(errors="replace") if isinstance(node.value, bytes) else node.value)
    return worded(m, node, value) if m.state.faulted and isinstance(node.value, str) else value


def concatenate(parts: list[Value]) -> Value:
    text = "".join(map(text_of, parts))[:MAX_TEXT]
    known = all(isinstance(part, Const) and not isinstance(part.value, Symbol) for part in parts)
    return Const(text, origins_of(parts)) if known else Text(text, origins_of(parts))


def fill(template: Value, hole: re.Pattern[str], positional: list[Value], named: dict[str, Value]) -> Value:
    """`template % values` and `template.format(values)`."""
    remaining = iter(positional)
    parts: list[Value] = [Const("", template.origins | origins_of([*positional, *named.values()]))]
    for index, piece in enumerate(hole.split(text_of(template))):
        if index % 2 == 0:
            parts.append(Const(piece))
        elif piece and piece.isdigit() and int(piece) < len(positional):
            parts.append(positional[int(piece)])
        else:
            parts.append((named.get(piece) if piece else next(remaining, None)) or unknown(name=piece or ""))
    return concatenate([*parts, *remaining] if not any(isinstance(each, (Text, Thing)) for each in parts) else parts)


def _formatted(m: Machine, node: ast.JoinedStr) -> Value:
    text = concatenate([m.eval(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values])
    text.built_at = m.site(node)
    return text


def combine(m: Machine, op: ast.operator, left: Value, right: Value, node: ast.expr | ast.stmt) -> Value:
    origins = left.origins | right.origins
    one, other = number(left), number(right)
    if m.state.faulted and other == 1 and isinstance(op, ast.Add) and isinstance(node, ast.BinOp):
        origins |= {Fresh(m.next_serial(), "counter", m.site(node), ast.unparse(node.left))}
    if one is not None and other is not None and type(op) in _ARITHMETIC and max(abs(one), abs(other)) < 1e12:
        divides_by_zero = not other and isinstance(op, (ast.Div, ast.FloorDiv))
        return unknown(origins) if divides_by_zero else Const(_ARITHMETIC[type(op)](one, other), origins)
    if isinstance(op, ast.Pow) and one is not None and other is not None and 0 < one <= 100 and 0 <= other <= 32:
        return Const(one**other, origins)
    if isinstance(op, ast.Mod) and _is_text(left):
        return fill(left, _PERCENT_HOLE, list(right.items) if isinstance(right, Seq) else [right], m.entries(right))
    if isinstance(op, (ast.Add, ast.Div)) and (_is_text(left) or _is_text(right)):
        return concatenate([left, right] if isinstance(op, ast.Add) else [left, Const("/"), right])
    if isinstance(op, (ast.Add, ast.BitOr)) and isinstance(left, Seq) and isinstance(right, Seq):
        return sequence(left.items + right.items, left.exact and right.exact)
    if isinstance(op, ast.BitOr) and Table in (type(left), type(right)):
        return m.new_table(node, {**unpacked(m, left), **unpacked(m, right)})
    if isinstance(op, (ast.BitOr, ast.BitAnd)):
        # Parts of a query or of a retry policy.
        return Seq((left, right), False, origins)
    if isinstance(op, ast.Add) and isinstance(left, Thing):
        return Thing(f"{left.path}+{getattr(right, 'path', '')}"[-200:], object(), origins)
    return unknown(origins)


def _is_text(value: Value) -> bool:
    return any(isinstance(option, Text) or isinstance(constant(option), str) for option in options(value))


def _binary(m: Machine, node: ast.BinOp) -> Value:
    # By a loop, because a long sum nests more deeply than the stack allows.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = m.eval(chain[-1].left)
    for link in reversed(chain):
        value = combine(m, link.op, value, m.eval(link.right), link)
    return value


def _unary(m: Machine, node: ast.UnaryOp) -> Value:
    value = m.eval(node.operand)
    if isinstance(node.op, ast.USub) and (amount := number(value)) is not None:
        return Const(-amount, value.origins)
    verdict = truth(m, value) if isinstance(node.op, ast.Not) else None
    if verdict is not None:
        return Const(not verdict, value.origins)
    condition = value.condition if isinstance(value, Thing) else None
    return unknown(value.origins).changed(condition=condition.negated() if condition else None)


def _boolean(m: Machine, node: ast.BoolOp) -> Value:
    """`a or b` as a value: the first operand that settles it."""
    if len(node.values) > MAX_OPERANDS:
        return unknown()
    settles = isinstance(node.op, ast.Or)
    guards = m.state.guards
    paths: list[tuple[State | None, Action[[], Value]]] = []
    marks: Origins = frozenset()
    going: State | None = m.state
    for operand in node.values[:-1]:
        value = m.eval(operand).tagged(marks)
        yes, no = split_on(m, operand, value)
        stop, going = (yes, no) if settles else (no, yes)
        if stop and (possible := _settling(m, value, settles)):
            paths.append((stop, partial(either, possible)))
        if going is None:
            break
        m.state = going
        marks = frozenset(origin for origin in value.origins if isinstance(origin, str)) - {CONFIG}
    result = m.alternatives([*paths, (going, lambda: m.eval(node.values[-1]).tagged(marks))])
    m.state.guards = guards
    return result


def _settling(m: Machine, value: Value, settles: bool) -> list[Value]:
    """What an operand can be, given that its truth settled the whole."""
    possible = [option for option in options(value) if truth(m, option) in (settles, None)]
    if settles:
        possible = [option for option in possible if constant(option) or not isinstance(option, Const)]
    return [option.changed(truthy=settles) if isinstance(option, Thing) else option for option in possible]


def _conditional(m: Machine, node: ast.IfExp) -> Value:
    guards = m.state.guards
    yes, no = branch(m, node.test)
    # What decided between two constants is part of where the result came from.
    tests = [guard for guard in (yes.guards[len(guards) :] if yes and no else ()) if not guard.doubtful]
    result = m.alternatives([(yes, lambda: m.eval(node.body)), (no, lambda: m.eval(node.orelse))])
    m.state.guards = guards
    answers = {origin for guard in tests for origin in guard.origins if origin is REQUEST or isinstance(origin, Answer)}
    return result.tagged(answers) if isinstance(result, Either) else result


def sequence(items: tuple[Value, ...], exact: bool = True) -> Seq:
    return Seq(items[:MAX_ITEMS], exact and len(items) <= MAX_ITEMS)


def _sequence(m: Machine, node: ast.Tuple | ast.List | ast.Set) -> Value:
    items: list[Value] = []
    exact = True
    for element in node.elts[: MAX_ITEMS + 1]:
        value = m.eval(element)
        if isinstance(element, ast.Starred):
            exact = exact and isinstance(value, Seq) and value.exact
            items.extend(value.items if isinstance(value, Seq) else [value])
        else:
            items.append(value)
    return sequence(tuple(items), exact)


def unpacked(m: Machine, value: Value) -> Slots:
    """The entries that `**value` gives."""
    if isinstance(value, Table):
        return m.slots(value.ident)
    if isinstance(value, Either):
        merged: Slots = {}
        for option in value.options:
            for key, entry in unpacked(m, option).items():
                merged[key] = either((merged[key], entry)) if key in merged else entry
        return merged
    return {} if isinstance(value, (Const, Seq)) else dict([*m.entries(value).items(), (OPEN, value)])


def _dictionary(m: Machine, node: ast.Dict) -> Value:
    entries: Slots = {}
    for key_node, value_node in zip(node.keys[:MAX_ITEMS], node.values, strict=False):
        key = m.eval(key_node) if key_node else None
        value = m.eval(value_node)
        if key is None:
            entries |= unpacked(m, value)
        elif isinstance(key, Const):
            entries[key.value] = value
        else:
            entries[OPEN] = either((entries[OPEN], value)) if OPEN in entries else value
    return m.new_table(node, entries | ({OPEN: unknown()} if len(node.keys) > MAX_ITEMS else {}))


def element_of(m: Machine, iterable: Value) -> Value | None:
    """Any one element of a collection, or None for one that is known to be empty."""
    if isinstance(iterable, Either):
        found = [element for option in iterable.options if (element := element_of(m, option))]
        return either(found) if found else None
    if isinstance(iterable, Seq):
        if iterable.items:
            return either(iterable.items).tagged(iterable.origins)
        return None if iterable.exact else unknown()
    if isinstance(iterable, Body):
        return None if iterable.empty else iterable
    if isinstance(iterable, Thing):
        return Thing(
            iterable.path,
            (iterable.ident, "[]"),
            iterable.origins,
            iterable,
            library=iterable.library,
            cls=iterable.cls,
        )
    return unknown(m.deep_origins([iterable]))


def _comprehension(m: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    outer = m.state.names.copy()
    tested: list[Value] = []
    for generator in node.generators:
        source = m.eval(generator.iter)
        if isinstance(node, ast.DictComp) and isinstance(source, Thing) and source.arguments and source.name == "items":
            # `{k: v for k, v in d.items() if v is not None}` only drops entries.
            table = source.arguments.get("", 0)
            return m.new_table(node, unpacked(m, table)) if table else unknown(source.origins)
        element = element_of(m, source)
        if element is None:
            m.state.names = outer
            return Seq((), True, source.origins)
        m.assign(generator.target, element)
        tested += [source, *map(m.eval, generator.ifs)]
    value = m.eval(node.value if isinstance(node, ast.DictComp) else node.elt)
    m.state.names = outer
    origins = origins_of([*tested, value])
    return unknown(origins) if isinstance(node, ast.DictComp) else Seq((value,), False, origins)


def _subscript(m: Machine, node: ast.Subscript) -> Value:
    value = m.eval(node.value)
    if isinstance(node.slice, ast.Slice):
        return value.changed(exact=False) if isinstance(value, Seq) else value
    return item(m, value, m.eval(node.slice), node)


def _named(m: Machine, node: ast.NamedExpr) -> Value:
    value = m.eval(node.value)
    m.assign(node.target, value)
    return value


def _lambda(m: Machine, node: ast.Lambda) -> Value:
    function = m.frame.scope.child(node)
    assert isinstance(function, Function)
    return Callable(function, closure=m.frame, bare=True)


def _yield(m: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    value = m.eval(node.value) if node.value else NONE
    if m.frame.on_yield:
        m.frame.on_yield(value)
    else:
        m.frame.yielded.append(value if isinstance(node, ast.Yield) else element_of(m, value) or unknown())
    return unknown()


EXPRESSIONS: dict[type, Action[[Machine, Any], Value]] = {
    ast.Name: _name,
    ast.Constant: _constant,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.JoinedStr: _formatted,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: compare,
    ast.IfExp: _conditional,
    ast.Tuple: _sequence,
    ast.List: _sequence,
    ast.Set: _sequence,
    ast.Dict: _dictionary,
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.DictComp: _comprehension,
    ast.NamedExpr: _named,
    ast.Lambda: _lambda,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.Await: lambda m, node: m.eval(node.value),
    ast.Starred: lambda m, node: m.eval(node.value),
}
