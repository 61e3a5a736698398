"""Attribute access and subscripts."""

import ast

from paylint.faults.classes import annotated, bases, class_variable, defining_class, evaluate_in, is_model
from paylint.faults.events import Answer, Body, Reply
from paylint.faults.machine import Machine
from paylint.faults.names import library, library_constant, member, setting
from paylint.faults.replies import body_field, missing_key, reply_attribute
from paylint.faults.values import (
    CAUSED,
    CONFIG,
    FAULT,
    OPEN,
    SIGNATURE,
    STORED,
    Arguments,
    Callable,
    ClassRef,
    Const,
    Either,
    Fresh,
    ModuleRef,
    Seq,
    Stamp,
    Super,
    Table,
    Thing,
    Value,
    among,
    constant,
    either,
    is_none,
    number,
    options,
    unknown,
)
from paylint.program.scopes import Class, Function, Located, dotted

_PROPERTIES = ("property", "cached_property", "hybrid_property", "classproperty")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_SETTERS = 3
_MAX_SETTER_LENGTH = 120
_RELATIONS = ("ForeignKey", "OneToOneField")


def attribute(m: Machine, value: Value, name: str, node: Located) -> Value:
    if isinstance(value, Thing):
        return _of_thing(m, value, name, node)
    if isinstance(value, ModuleRef):
        return member(m, value.location, name) or Thing(name, (value.location, name))
    if isinstance(value, ClassRef):
        return _of_class(m, value, name)
    if isinstance(value, Either):
        return m.for_each(present(value), lambda each: attribute(m, each, name, node))
    if isinstance(value, Reply):
        return reply_attribute(value, name)
    if isinstance(value, Body):
        return body_field(value, name) or Const(None, value.origins)
    if isinstance(value, Table) and name in m.slots(value.ident):
        # Frappe's dictionaries give their entries as attributes.
        return m.slots(value.ident)[name]
    if isinstance(value, Super):
        return _of_super(m, value, name, node)
    if isinstance(value, Const):
        if name in ("value", "name", "label"):
            return value
        _fail_on_none(m, value, node, "AttributeError")
    if isinstance(value, Callable):
        return Thing(f"{value.function.name}.{name}", (value.function, name))
    return unknown(value.origins, name)


def present(value: Value) -> list[Value]:
    """The options of a value that is being used as an object, so cannot be None."""
    if not isinstance(value, Either):
        return [value]
    found = [each for each in options(value) if not is_none(each)]
    # Of `client or Client()`, the one that is known stands for both.
    typed = [each for each in found if not isinstance(each, Thing) or each.cls or each.library]
    return (typed if any(isinstance(each, Thing) for each in typed) else found) or list(options(value))


def _fail_on_none(m: Machine, value: Const, node: Located, error: str) -> None:
    if value.value is None and CAUSED in value.origins:
        raise missing_key(m, node, value.origins, error)


def _of_thing(m: Machine, thing: Thing, name: str, node: Located) -> Value:
    assigned = m.slots(thing.ident).get(name)
    if assigned is not None:
        # What an error holds is part of the fault, so a test of it that cannot be decided is a doubt.
        is_open = FAULT in thing.origins and thing.exact and isinstance(assigned, (Thing, Either))
        return assigned.tagged(thing.origins & ({CAUSED, FAULT} if is_open else {CAUSED}))
    if thing.cls and (found := _of_instance(m, thing, thing.cls, name, node)) is not None:
        return found
    if thing.library:
        if thing.path.endswith("conf.settings") and (configured := setting(m, name)):
            return configured
        if "()" not in thing.path and (known := library_constant(f"{thing.path}.{name}")):
            return known
    elif name.isupper() and m.vocabulary.outcome(name):
        return library_constant(f"{thing.name}.{name}") or child(m, thing, name)
    return child(m, thing, name)


def child(m: Machine, thing: Thing, name: str) -> Thing:
    """An attribute or item about which nothing is known."""
    origins = thing.origins | {STORED} if name in ("objects", "query") and "()" not in thing.path else thing.origins
    if not thing.library or "()" in thing.path:
        if m.vocabulary.ends_with("time_fields", name):
            origins |= {Stamp(0, name)}
        if m.vocabulary.has("signature_words", name):
            origins |= {SIGNATURE}
    rows = thing.cls if thing.cls and m.vocabulary.is_one("query_calls", name) else None
    return Thing(f"{thing.path}.{name}", (thing.ident, name), origins, thing, library=thing.library, cls=rows)


def _of_instance(m: Machine, thing: Thing, cls: Class, name: str, node: Located) -> Value | None:
    if name == "__class__":
        return ClassRef(cls)
    owner = defining_class(m, cls, name)
    declaration = owner.bindings[name][-1] if owner else None
    if owner and isinstance(declaration, _DEFINITIONS):
        return _method(m, owner, name, thing, node)
    if owner and (name.isupper() or isinstance(declaration, ast.ClassDef)):
        return class_variable(m, owner, name)
    if name in ("id", "pk") and (rows := [each for each in among(thing.origins, Fresh) if each.kind == "row"]):
        return Thing(f"{thing.path}.{name}", (thing.ident, name), frozenset(rows), thing, truthy=True)
    if not thing.exact and (initial := _set_by_methods(m, cls, name)) is not None:
        return initial
    if owner and declaration:
        return _declared(m, thing, owner, name, declaration)
    for base in bases(m, cls)[1]:
        if base.partition(".")[0] not in ("builtins", "asyncio", "celery") and m.world.knowledge.profile_of(base):
            return Thing(f"{base}().{name}", (thing.ident, name), thing.origins, thing, library=True)
    return None


def _definition(owner: Class, name: str) -> Function:
    """The last definition of a name, but for a property's setter and deleter."""
    defined = [owner.child(each) for each in owner.bindings[name] if isinstance(each, _DEFINITIONS)]
    functions = [each for each in defined if isinstance(each, Function)]
    getters = [each for each in functions if {"setter", "deleter"}.isdisjoint(each.decorator_names)]
    return (getters or functions)[-1]


def _method(m: Machine, owner: Class, name: str, receiver: Value, node: Located | None) -> Value:
    function = m.world.remembered((owner, "<method>", name), lambda: _definition(owner, name))
    if "staticmethod" in function.decorator_names:
        return Callable(function)
    if "classmethod" in function.decorator_names:
        return Callable(function, ClassRef(receiver.cls) if isinstance(receiver, Thing) and receiver.cls else receiver)
    if isinstance(receiver, ClassRef):
        return Callable(function)
    if node and any(decorator in _PROPERTIES for decorator in function.decorator_names):
        return m.call(Callable(function, receiver, bare=True), Arguments(), node)
    return Callable(function, receiver)


def _declared(m: Machine, thing: Thing, owner: Class, name: str, declaration: ast.stmt) -> Value:
    """A class-level assignment: a field of a model, a default, or a shared object."""
    plain = child(m, thing, name).changed(cls=None)
    if isinstance(declaration, ast.AnnAssign):
        plain = annotated(m, owner, declaration.annotation, plain)
    source = getattr(declaration, "value", None)
    if source is None:
        return plain
    if is_model(m, thing.cls or owner) and isinstance(source, ast.Call):
        if dotted(source).endswith(_RELATIONS) and source.args and isinstance(source.args[0], ast.Name):
            related = evaluate_in(m, owner, source.args[0])
            return plain.changed(cls=related.cls) if isinstance(related, ClassRef) else plain
        return plain
    value = class_variable(m, owner, name)
    if isinstance(value, Thing) and value.arguments and value.name.lower() == "field":
        value = value.arguments.get("default", 0) or plain
    if thing.exact or not isinstance(value, Const):
        return value
    return _as_default(value) or plain


def _as_default(value: Value) -> Value | None:
    """What an attribute starts as says something about a limit or an address, and nothing about a flag or a state."""
    if not isinstance(value, Const):
        return value
    informative = bool(number(value)) or "/" in str(value.value)
    return value.tagged({CONFIG}) if informative else None


def instance_of(cls: Class) -> Thing:
    """The `self` of a method whose caller is not known."""
    return Thing(cls.name, (cls, "<self>"), cls=cls, truthy=True)


def _set_by_methods(m: Machine, cls: Class, name: str) -> Value | None:
    """What `__init__`, or a method that sets up a client later, assigns to an attribute."""
    key = (cls, "<attribute>", name)
    if key not in m.world.cache:
        # A setter that reads the attribute finds nothing.
        m.world.cache[key] = None
        assigned = [_attributes_after(m, cls, method).get(name) for method in _setters(m, cls, name)]
        values = [_as_default(option) for value in assigned if value for option in options(value)]
        known = [value for value in values if value]
        m.world.cache[key] = either(known) if known else None
    found: Value | None = m.world.cache[key]
    return found


def _setters(m: Machine, cls: Class, name: str) -> list[Function]:
    setters = [method for ancestor in bases(m, cls)[0] for method in ancestor.setters.get(name)]
    if not setters or is_model(m, cls):
        return []
    later = [method for method in setters if method.name != "__init__"]
    if len(later) < len(setters) and (owner := defining_class(m, cls, "__init__")):
        setters = [_definition(owner, "__init__"), *later]
    return [method for method in setters[:_MAX_SETTERS] if method.length < _MAX_SETTER_LENGTH]


def _attributes_after(m: Machine, cls: Class, method: Function) -> dict[str, Value]:
    key = (cls, "<after>", method)
    if key not in m.world.cache:
        m.world.cache[key] = {}
        instance = instance_of(cls).changed(ident=(cls, "<new>", method))

        def run(side: Machine) -> Value:
            side.call(Callable(method, instance, bare=True, carries=True), Arguments(rest=unknown()), method.node)
            return instance

        m.aside(method, run)
        m.world.cache[key] = m.entries(instance)
    found: dict[str, Value] = m.world.cache[key]
    return found


def _of_class(m: Machine, reference: ClassRef, name: str) -> Value:
    cls = reference.cls
    if name == "__name__":
        return Const(cls.name)
    owner = defining_class(m, cls, name)
    itself = Thing(cls.name, cls, cls=cls)
    if owner is None or name == "objects":
        assigned = m.slots(cls).get(name) or _set_by_methods(m, cls, name)
        return assigned or child(m, itself, name)
    declaration = owner.bindings[name][-1]
    if isinstance(declaration, _DEFINITIONS):
        return _method(m, owner, name, reference, None)
    if not name.isupper() and not isinstance(declaration, ast.ClassDef) and is_model(m, cls):
        return child(m, itself, name).changed(cls=None)
    value = class_variable(m, owner, name)
    return (_set_by_methods(m, cls, name) or unknown(name=name)) if is_none(value) else value


def _of_super(m: Machine, parent: Super, name: str, node: Located) -> Value:
    instance = parent.instance
    cls = getattr(instance, "cls", None) or parent.after
    owner = defining_class(m, cls, name, after=parent.after)
    if owner and isinstance(owner.bindings[name][-1], _DEFINITIONS):
        return _method(m, owner, name, instance, node)
    outside = bases(m, cls)[1]
    base = library(f"{outside[0] if outside else 'builtins.object'}()")
    return child(m, base.changed(owner=instance if isinstance(instance, Thing) else None), name)


def item(m: Machine, value: Value, key: Value, node: Located, default: Value | None = None) -> Value:
    """`value[key]`, or with a default `value.get(key, default)`."""
    index = constant(key)
    if isinstance(value, Either):
        return m.for_each(present(value), lambda each: item(m, each, key, node, default))
    if isinstance(value, Table):
        return _of_table(m, value, key, node, default)
    if isinstance(value, Seq) and value.items:
        exact = value.exact and isinstance(index, int) and -len(value.items) <= index < len(value.items)
        return (value.items[index] if exact and isinstance(index, int) else either(value.items)).tagged(value.origins)
    if isinstance(value, Reply):
        return reply_attribute(value, str(index))
    if isinstance(value, Body):
        found_field = None if value.empty and isinstance(index, int) else body_field(value, index)
        if found_field is None and default is None:
            raise missing_key(m, node, value.origins, "IndexError" if value.empty else "KeyError")
        return found_field or (default or value).tagged(value.origins)
    if isinstance(value, Thing):
        if isinstance(index, str):
            is_sdk = value.library and bool(among(value.origins, Answer))
            return m.slots(value.ident).get(index) or child(m, value, index).changed(library=is_sdk, cls=None)
        return value.changed(ident=(value.ident, index), truthy=None).tagged(key.origins)
    if isinstance(value, ClassRef):
        return attribute(m, value, index, node) if isinstance(index, str) else unknown(key.origins)
    if isinstance(value, Const):
        _fail_on_none(m, value, node, "TypeError")
    return unknown(value.origins | key.origins)


def _of_table(m: Machine, table: Table, key: Value, node: Located, default: Value | None) -> Value:
    slots = m.slots(table.ident)
    carried = table.origins | key.origins
    m.status_was_tested |= FAULT in key.origins
    if isinstance(key, (Const, Body)):
        found = slots.get(key.value) if isinstance(key, Const) else None
        if found is not None:
            return found.tagged(carried)
        if OPEN in slots:
            rest = unknown(slots[OPEN].origins | carried, str(constant(key)))
            return default.tagged({CONFIG}) if default and isinstance(constant(default), int | float) else rest
        if default is not None:
            return default.tagged(carried)
        if CAUSED in carried:
            raise missing_key(m, node, carried)
        return unknown(carried, str(constant(key)))
    known = [entry for name, entry in slots.items() if isinstance(name, (str, int)) or constant(entry)]
    return either([*known, *([default] if default else [])] if known else [unknown()]).tagged(carried)
