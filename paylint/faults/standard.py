"""Built-in functions and the standard library."""

import ast
import re
from collections.abc import Callable as Action
from typing import Literal

from paylint.faults.attributes import attribute
from paylint.faults.classes import defining_class, error_classes, is_enum, is_instance
from paylint.faults.conditions import equal, truth
from paylint.faults.events import Body, Reply
from paylint.faults.expressions import concatenate, element_of, sequence, unpacked
from paylint.faults.machine import Machine
from paylint.faults.replies import COMPLETE, parse_json, parsed_answer
from paylint.faults.state import Slots
from paylint.faults.values import (
    CONFIG,
    FAULT,
    NONE,
    SIGNATURE,
    Arguments,
    ClassRef,
    Const,
    Fresh,
    Partial,
    Seq,
    Span,
    Super,
    Table,
    Text,
    Thing,
    Value,
    constant,
    either,
    is_none,
    number,
    options,
    origins_of,
    text_of,
    unknown,
)
from paylint.program.scopes import Function, Located

Model = Action[[Machine, Arguments, Located], Value | None]
_RANDOM_BY_PATH = ("shortuuid.uuid", "ulid.new", "nanoid.generate")
_UNIT_SECONDS = {"days": 86400, "seconds": 1, "minutes": 60, "hours": 3600, "weeks": 604800}
_PLAIN_TYPES: dict[str, type] = {
    "dict": Table,
    "typing.Mapping": Table,
    "collections.Mapping": Table,
    "list": Seq,
    "tuple": Seq,
    "str": Text,
}
# Libraries whose functions only compute, whatever their names suggest.
PURE = (
    "builtins",
    "os",
    "re",
    "json",
    "hashlib",
    "hmac",
    "base64",
    "decimal",
    "datetime",
    "math",
    "uuid",
    "time",
    "copy",
    "typing",
)


def _first(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    return arguments.positional[0] if arguments.positional else None


def _is_injected_error(m: Machine, value: Value) -> bool:
    return isinstance(value, Thing) and bool(value.truthy) and FAULT in m.deep_origins([value])


def _str(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value = _first(m, arguments, node)
    if value and (isinstance(value, Body) or _is_injected_error(m, value)):
        return Text("{the error}", m.deep_origins([value]))
    return concatenate([value]) if number(value) is not None and value else value


def _number(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value = _first(m, arguments, node)
    if value and re.fullmatch(r"\d{1,9}(\.\d+)?", str(constant(value))):
        amount = float(str(constant(value)))
        return Const(int(amount) if amount.is_integer() else amount, value.origins)
    return value if isinstance(value, Thing) else None


def _bool(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    verdict = truth(m, arguments.positional[0]) if arguments.positional else False
    return None if verdict is None else Const(verdict, origins_of(arguments.positional))


def dictionary(m: Machine, arguments: Arguments, node: Located) -> Value:
    entries: Slots = {}
    for value in (*arguments.positional, *([arguments.rest] if arguments.rest else [])):
        entries |= unpacked(m, value)
    entries.update(arguments.keywords.items())
    return m.new_table(node, entries)


def _collection(m: Machine, arguments: Arguments, node: Located) -> Value:
    return _first(m, arguments, node) or Seq(())


def _reversed(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    source = _first(m, arguments, node)
    return source.changed(items=source.items[::-1]) if isinstance(source, Seq) else source


def _len(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value = _first(m, arguments, node)
    if isinstance(value, Body) and value.empty:
        return Const(0, value.origins)
    return Const(len(value.items), value.origins) if isinstance(value, Seq) and value.exact else None


def _next(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    source, default = arguments.get("", 0), arguments.get("", 1)
    element = element_of(m, source) if source else None
    if element is None:
        return default.tagged(source.origins) if default and source else None
    return either([element, default.tagged(element.origins)]) if default else element


def _any(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value = _first(m, arguments, node)
    if isinstance(value, Seq) and all(truth(m, each) is False for each in value.items):
        return Const(False, value.origins | origins_of(value.items))
    return None


def _extreme(choose: Action[[list[float]], float]) -> Model:
    def model(m: Machine, arguments: Arguments, node: Located) -> Value | None:
        numbers = [number(value) for value in arguments.positional]
        known = [each for each in numbers if each is not None]
        return Const(choose(known), origins_of(arguments.positional)) if known and known == numbers else None

    return model


def _enumerate(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    source, start = _first(m, arguments, node), int(number(arguments.get("start", 1)) or 0)
    if isinstance(source, Seq) and source.exact:
        return sequence(tuple(Seq((Const(start + index), each)) for index, each in enumerate(source.items)))
    element = element_of(m, source) if source else None
    return Seq((Seq((unknown(), element)),), False, element.origins) if element else source


def _isinstance(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value, classes = arguments.get("", 0), arguments.get("", 1)
    if value is None or classes is None:
        return None
    found = {_is_a(m, option, classes) for option in options(value)}
    return Const(found.pop(), value.origins) if len(found) == 1 and None not in found else None


def _is_a(m: Machine, value: Value, classes: Value) -> bool | None:
    names = [each for each in error_classes(m, classes) if isinstance(each, str)]
    if isinstance(value, Thing):
        if value.exact or (value.truthy and value.path.endswith("()") and FAULT in value.origins):
            return is_instance(m, value, classes)
        # It may be of a subclass.
        return True if value.cls and is_instance(m, value, classes) else None
    if isinstance(value, Const):
        return None if value.label or CONFIG in value.origins else type(value.value).__name__ in names
    if isinstance(value, Body):
        return None if value.key else ("list" if value.empty else "dict") in names
    if isinstance(value, Reply):
        return any("Response" in name for name in names)
    return any(_PLAIN_TYPES.get(name) is type(value) for name in names)


def _has(m: Machine, value: Value, name: str) -> bool | None:
    if isinstance(value, Thing):
        slots = m.slots(value.ident)
        if name in slots or (value.cls and defining_class(m, value.cls, name)):
            return True
        return False if COMPLETE in slots or (value.exact and m.state.faulted) else None
    if is_none(value):
        return False
    return True if isinstance(value, Reply) else None


def _getattr(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value, name, default = (arguments.get("", index) for index in range(3))
    if value is None or name is None:
        return None
    names = [each for option in options(name) if isinstance(each := constant(option), str)]
    if not names:
        # `getattr(requests, method)`: some verb that the caller chooses.
        is_verb = isinstance(value, Thing) and value.library and "method" in text_of(name)
        found = attribute(m, value, "post", node) if is_verb else unknown(value.origins)
        return found.tagged(name.origins)
    sought = names[0].lower() if names[0] in ("POST", "GET", "PUT") else names[0]
    if default and _has(m, value, sought) is False:
        return default.tagged(value.origins)
    found = attribute(m, value, sought, node)
    unset = isinstance(found, Thing) and sought.isupper()
    return _with_default(found, default) if unset else found


def _with_default(unset: Value, default: Value | None) -> Value:
    """A setting that only a deployment gives. Its default is the best guess at a number or an address."""
    if isinstance(default, Const):
        return default.tagged({CONFIG}) if default.value else unset
    return default or unset


def _hasattr(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value, name = arguments.get("", 0), constant(arguments.get("", 1))
    found = _has(m, value, name) if value and isinstance(name, str) else None
    return None if found is None or value is None else Const(found, value.origins)


def _setattr(m: Machine, arguments: Arguments, node: Located) -> Value:
    name = constant(arguments.get("", 1))
    if isinstance(node, ast.Call) and len(node.args) == 3 == len(arguments.positional) and isinstance(name, str):
        m.assign(ast.copy_location(ast.Attribute(node.args[0], name, ast.Store()), node), arguments.positional[2])
    return NONE


def _super(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    scope = m.frame.scope
    if isinstance(scope, Function) and scope.owner and scope.parameters:
        return Super(scope.owner, m.state.names.get(scope.parameters[0]) or unknown())
    return None


def _type(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    value = _first(m, arguments, node)
    return ClassRef(value.cls) if isinstance(value, Thing) and value.cls else None


def _environment(m: Machine, arguments: Arguments, node: Located) -> Value:
    name = str(constant(_first(m, arguments, node)) or "setting")
    return _with_default(Thing(name, ("environment", name)), arguments.get("default", 1))


def _loads(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    source = _first(m, arguments, node)
    if isinstance(source, Reply) or (isinstance(source, Text) and FAULT in source.origins):
        return parse_json(m, source, node)
    if isinstance(source, Thing) and source.path in ("response.text", "response.content"):
        return parsed_answer(source.origins)
    return source if isinstance(source, Table) else None


def _timedelta(m: Machine, arguments: Arguments, node: Located) -> Value:
    given = {**dict(zip(_UNIT_SECONDS, arguments.positional[:2], strict=False)), **arguments.keywords}
    parts = [(number(value), _UNIT_SECONDS.get(unit, 0)) for unit, value in given.items()]
    seconds = sum((amount or 0) * unit for amount, unit in parts)
    return unknown(frozenset({Span(m.next_serial(), seconds)}) if seconds else frozenset())


def _partial(m: Machine, arguments: Arguments, node: Located) -> Value | None:
    callee = _first(m, arguments, node)
    return Partial(callee, Arguments(arguments.positional[1:], arguments.keywords)) if callee else None


def _call_through(skipped: int) -> Model:
    """`to_thread(function, *args)` and its kin, which wait for the function and pass on its errors."""

    def model(m: Machine, arguments: Arguments, node: Located) -> Value | None:
        callee = arguments.get("", skipped)
        passed = Arguments(arguments.positional[skipped + 1 :], arguments.keywords, arguments.rest)
        return m.call(callee, passed, node) if callee else None

    return model


def _joined_url(m: Machine, arguments: Arguments, node: Located) -> Value:
    return concatenate([part for value in arguments.positional for part in (Const("/"), value)][1:])


def _signature(m: Machine, arguments: Arguments, node: Located) -> Value:
    return unknown(m.deep_origins(arguments.values()) | {SIGNATURE})


_BUILTINS: dict[str, Model] = {
    **dict.fromkeys(("str", "repr"), _str),
    **dict.fromkeys(("int", "float"), _number),
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "sorted", "iter"), _collection),
    **dict.fromkeys(("isinstance", "issubclass"), _isinstance),
    "bool": _bool,
    "dict": dictionary,
    "len": _len,
    "reversed": _reversed,
    "next": _next,
    "any": _any,
    "max": _extreme(max),
    "min": _extreme(min),
    "enumerate": _enumerate,
    "getattr": _getattr,
    "hasattr": _hasattr,
    "setattr": _setattr,
    "super": _super,
    "type": _type,
}
# By the last name alone, since projects import these from many places.
_BY_NAME: dict[str, Model] = {
    **dict.fromkeys(
        ("_", "gettext", "gettext_lazy", "ugettext", "ugettext_lazy", "lazy_gettext", "mark_safe", "format_html"),
        _first,
    ),
    **dict.fromkeys(
        ("dumps", "urlencode", "deepcopy", "copy", "sync_to_async", "async_to_sync", "shield", "text", "SQL"), _first
    ),
    **dict.fromkeys(("loads", "load"), _loads),
    **dict.fromkeys(("getenv", "config", "env"), _environment),
    **dict.fromkeys(("to_thread", "run_in_threadpool", "run_sync", "on_commit"), _call_through(0)),
    **dict.fromkeys(("compare_digest", "constant_time_compare"), _signature),
    "run_in_executor": _call_through(1),
    **dict.fromkeys(("OrderedDict", "_dict"), dictionary),
    "timedelta": _timedelta,
    "partial": _partial,
    "urljoin": _joined_url,
    "cast": lambda m, arguments, node: arguments.get("val", 1),
    "pgettext": lambda m, arguments, node: arguments.get("message", 1),
}


def call_standard(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Value | None:
    """The result of a function that has a model here, else None."""
    root, name = callee.path.partition(".")[0], callee.name
    model = _BUILTINS.get(name) if root == "builtins" else None
    if callee.path == "os.environ.get" or (root == "environ" and callee.owner):
        model = _environment
    elif root == "hmac":
        model = _signature
    elif callee.library or callee.path == "_" or name == "run_in_executor":
        model = model or _BY_NAME.get(name)
    if model and (value := model(m, arguments, node)) is not None:
        return value
    if (callee.library or name.startswith("next_by_")) and (kind := _varies(m, callee)):
        made = Fresh(m.next_serial(), kind, m.site(node), f"{name}()")
        return Thing(f"{callee.path}()", m.new_ident(node), frozenset({made}), truthy=True)
    return None


def _varies(m: Machine, callee: Thing) -> Literal["random", "clock"] | None:
    if m.vocabulary.is_one("random_calls", callee.name) or callee.path in _RANDOM_BY_PATH:
        return "random"
    return "clock" if m.vocabulary.is_one("clock_calls", callee.name) and "()" not in callee.path else None


def enum_member(m: Machine, reference: ClassRef, arguments: Arguments, node: Located) -> Value | None:
    """`Status("failed")`."""
    if not is_enum(m, reference.cls) or not arguments.positional:
        return None
    given = arguments.positional[0]
    members = [attribute(m, reference, name, node) for name in reference.cls.bindings if name.isupper()]
    return next(
        (member.tagged(given.origins) for member in members if equal(m, member, given)),
        unknown(given.origins, getattr(given, "path", "")),
    )
