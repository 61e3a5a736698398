"""Making an instance of one of the project's classes."""

import ast

from paylint.faults import effects
from paylint.faults.attributes import attribute
from paylint.faults.classes import bases, class_variable, defining_class, is_model, lineage
from paylint.faults.following import (
    SIDE_DEPTH,
    can_enter,
    is_result_needed,
)
from paylint.faults.frames import invoke
from paylint.faults.machine import Machine
from paylint.faults.values import (
    FAULT,
    Arguments,
    Callable,
    Const,
    Fresh,
    Thing,
    Value,
)
from paylint.program.scopes import Class, Located


def construct(m: Machine, cls: Class, arguments: Arguments, node: Located) -> Value:
    is_error = _is_error(m, cls)
    given = m.deep_origins(arguments.values(), 2)
    instance = Thing(
        f"{cls.name}()",
        m.new_object(node, {}),
        given if is_error else frozenset(),
        arguments=arguments,
        made_at=m.site(node),
        cls=cls,
        exact=True,
        truthy=True,
    )
    if is_model(m, cls):
        return _new_row(m, cls, instance, arguments, node)
    if defining_class(m, cls, "__init__") is None:
        _fill_fields(m, cls, instance, arguments, node)
        return instance
    is_near = bool(arguments.values()) and m.frame.side < SIDE_DEPTH
    if not (is_error or (is_near and (FAULT in given or is_result_needed(m, node)))):
        return instance.changed(exact=False, arguments=None)
    initialiser = attribute(m, instance, "__init__", node)
    if isinstance(initialiser, Callable) and can_enter(m, initialiser.function, main=False):
        sends = m.world.carries(initialiser.function)
        if sends:
            m.insist_on_arguments()
        invoke(m, initialiser, arguments, node, main=sends)
    return instance


def _is_error(m: Machine, cls: Class) -> bool:
    extends_one = any(base.endswith(("Error", "Exception")) for base in bases(m, cls)[1])
    return extends_one and "BaseException" in lineage(m, cls)


def _new_row(m: Machine, cls: Class, instance: Thing, arguments: Arguments, node: Located) -> Thing:
    row = instance.tagged({Fresh(m.next_serial(), "row", m.site(node), f"a new {cls.name}")})
    if not arguments.keywords:
        # Given only an id, it may stand for a row that exists.
        return (instance if arguments.values() else row).changed(exact=False)
    m.store(row.ident, arguments.keywords)
    if m.effects:
        effects.constructed(m, node, row, cls, arguments)
    return row


def _fill_fields(m: Machine, cls: Class, instance: Thing, arguments: Arguments, node: Located) -> None:
    given = dict(zip(_field_names(m, cls), arguments.positional, strict=False)) | arguments.keywords
    m.store(instance.ident, _field_defaults(m, cls, node) | given)


def _field_names(m: Machine, cls: Class) -> list[str]:
    """The fields of a dataclass or a named tuple, in order."""
    ancestors = bases(m, cls)[0][::-1]
    return [
        name
        for each in ancestors
        for name, statements in each.bindings.items()
        if isinstance(statements[0], ast.AnnAssign)
    ]


def _field_defaults(m: Machine, cls: Class, node: Located) -> dict[str, Value]:
    found = {
        name: class_variable(m, owner, name) for name in _field_names(m, cls) if (owner := defining_class(m, cls, name))
    }
    defaults: dict[str, Value] = {name: value for name, value in found.items() if isinstance(value, Const)}
    for name, value in found.items():
        factory = value.arguments.get("default_factory") if isinstance(value, Thing) and value.arguments else None
        if factory:
            defaults[name] = m.call(factory, Arguments(), node)
    return defaults
