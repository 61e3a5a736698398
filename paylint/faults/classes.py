"""The project's classes: their bases, their members, and the exception hierarchy that they extend."""

import ast

from paylint.faults.events import ErrorClass
from paylint.faults.machine import Machine
from paylint.faults.names import value_in, variable
from paylint.faults.values import CONFIG, ClassRef, Const, Either, Seq, Symbol, Thing, Value, options, unknown
from paylint.program.scopes import Class, Scope, dotted

_TYPING_WRAPPERS = ("Optional", "Annotated", "Final", "ClassVar", "Mapped", "Union")
_COLLECTIONS = ("list", "List", "Sequence", "Iterable", "QuerySet")
_MODEL_BASES = ("Model", "Document", "DeclarativeBase", "declarative_base", "SQLModel", "ModelSQL", "Entity")


def bases(m: Machine, cls: Class) -> tuple[list[Class], list[str]]:
    """A class and its ancestors in the project, nearest first, and the paths of those outside it."""
    key = (cls, "<bases>")
    if key not in m.world.cache:
        own, outside = m.world.cache[key] = [cls], []
        for node in cls.node.bases:
            base = evaluate_in(m, cls.parent or cls, node.value if isinstance(node, ast.Subscript) else node)
            for option in options(base):
                if isinstance(option, ClassRef):
                    theirs, beyond = bases(m, option.cls)
                    own[1:] = [each for each in own[1:] if each not in theirs] + [c for c in theirs if c is not cls]
                    outside.extend(beyond)
                elif isinstance(option, Thing):
                    outside.append(option.path)
    found: tuple[list[Class], list[str]] = m.world.cache[key]
    return found


def evaluate_in(m: Machine, scope: Scope, node: ast.expr) -> Value:
    """An expression that does not depend on the run: a base class, a decorator, a default."""
    if node not in m.world.cache:
        m.world.cache[node] = unknown()
        m.world.cache[node] = value_in(m, scope, node)
    found: Value = m.world.cache[node]
    return found


def defining_class(m: Machine, cls: Class, name: str, after: Class | None = None) -> Class | None:
    if after is None and name in cls.bindings:
        return cls
    ancestors = bases(m, cls)[0]
    start = ancestors.index(after) + 1 if after in ancestors else 0
    return next((ancestor for ancestor in ancestors[start:] if name in ancestor.bindings), None)


def class_variable(m: Machine, owner: Class, name: str) -> Value:
    value = variable(m, owner, name) or unknown()
    if isinstance(value, Const) and any(base.endswith("BaseSettings") for base in bases(m, owner)[1]):
        # Pydantic fills these from the environment, so an empty default says nothing.
        is_empty = value.value in (None, "")
        return Thing(f"settings.{name}", (owner, name), frozenset({CONFIG})) if is_empty else value.tagged({CONFIG})
    if not is_enum(m, owner) or isinstance(owner.bindings[name][0], ast.FunctionDef) or isinstance(value, ClassRef):
        return value
    stored = value.items[0] if isinstance(value, Seq) and value.items else value
    return Const(stored.value if isinstance(stored, Const) else Symbol(name), label=f"{owner.name}.{name}", owner=owner)


def is_enum(m: Machine, cls: Class) -> bool:
    return any(base.endswith(("Enum", "Choices", "Flag")) for base in bases(m, cls)[1])


def _declares_columns(cls: Class) -> bool:
    if "__tablename__" in cls.bindings or any(keyword.arg == "table" for keyword in cls.node.keywords):
        return True
    made = (dotted(getattr(statement, "value", None)) for statement in cls.body if isinstance(statement, ast.Assign))
    return any(name.startswith(("fields.", "models.")) or name.endswith("Column") for name in made)


def is_model(m: Machine, cls: Class) -> bool:
    """Whether its instances are rows of a database."""
    return m.world.remembered((cls, "<model>"), lambda: _is_model(m, cls))


def _is_model(m: Machine, cls: Class) -> bool:
    own, outside = bases(m, cls)
    if any(_declares_columns(each) for each in own):
        return True
    return any(base.removesuffix("()").endswith(_MODEL_BASES) and "pydantic" not in base for base in outside)


def annotated(m: Machine, scope: Scope, annotation: ast.expr | None, thing: Thing) -> Thing:
    """An object of unknown type, with the type that an annotation gives it."""
    if annotation is None or thing.cls or thing.library:
        return thing
    if annotation not in m.world.cache:
        named = _named_type(annotation)
        m.world.cache[annotation] = evaluate_in(m, scope, named) if named else None
    kind = m.world.cache[annotation]
    if isinstance(kind, ClassRef):
        return thing.changed(cls=kind.cls)
    if isinstance(kind, Thing) and kind.library and m.world.knowledge.profile_of(kind.path):
        return thing.changed(path=f"{kind.path}()", library=True)
    return thing


def _named_type(node: ast.expr) -> ast.expr | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier():
        return ast.copy_location(ast.Name(node.value, ast.Load()), node)
    if isinstance(node, ast.BinOp):
        return _named_type(node.left) or _named_type(node.right)
    if isinstance(node, ast.Subscript):
        if not dotted(node.value).endswith(_TYPING_WRAPPERS + _COLLECTIONS):
            return None
        return _named_type(node.slice.elts[0] if isinstance(node.slice, ast.Tuple) else node.slice)
    return node if isinstance(node, (ast.Name, ast.Attribute)) else None


def error_classes(m: Machine, value: Value) -> list[ErrorClass]:
    """The classes that an `except` clause or an `isinstance` names, or the class of an exception."""
    if isinstance(value, (Seq, Either)):
        parts = value.items if isinstance(value, Seq) else value.options
        return [each for part in parts for each in error_classes(m, part)]
    if isinstance(value, ClassRef):
        return [value.cls]
    if isinstance(value, Thing):
        return [value.cls or m.world.knowledge.error_name(value.path.removesuffix("()"))]
    return []


def lineage(m: Machine, error: ErrorClass) -> frozenset[ErrorClass]:
    """An exception class and all its bases."""
    knowledge = m.world.knowledge
    if isinstance(error, str):
        return knowledge.ancestors(error)
    own, outside = bases(m, error)
    return frozenset(own).union(*(knowledge.ancestors(knowledge.error_name(base)) for base in outside))


def error_label(error: ErrorClass) -> str:
    return error if isinstance(error, str) else error.name


def is_instance(m: Machine, error: Value, classes: Value) -> bool:
    named = error_classes(m, classes)
    m.tested.append(named)
    return any(not lineage(m, each).isdisjoint(named) for each in error_classes(m, error))
