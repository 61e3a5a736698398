"""What a name refers to: variables of enclosing scopes, imports, and the project's settings."""

import ast
import builtins
import re
from functools import lru_cache
from http import HTTPStatus

from paylint.faults.machine import DeadEnd, Machine
from paylint.faults.values import (
    CONFIG,
    REQUEST,
    Callable,
    ClassRef,
    Const,
    Either,
    ModuleRef,
    Symbol,
    Thing,
    Value,
    either,
    is_none,
    options,
)
from paylint.program.scopes import Class, Function, Module, Scope

_BUILTINS = frozenset(dir(builtins))
_CURRENT_REQUEST = ("flask.request", "quart.request", "bottle.request", "odoo.http.request")
_REQUEST_PARTS = ("POST", "GET", "META")
_HTTP_CONSTANT = re.compile(r"HTTP_(\d{3})_")


def lookup(m: Machine, name: str) -> Value:
    """A name that is not a local variable."""
    closure = m.frame.closure
    while closure:
        if name in closure.names:
            return closure.names[name]
        closure = closure.closure
    innermost = m.frame.scope
    key = (innermost, "<global>", name)
    if key in m.world.cache:
        known: Value = m.world.cache[key]
        return known
    scope: Scope | None = innermost
    if m.frame.depth >= 0 and not isinstance(innermost.bindings.get(name, [None])[0], ast.Import | ast.ImportFrom):
        scope = innermost.parent
    while scope:
        # A class's variables are not visible from its methods.
        if scope is innermost or not isinstance(scope, Class):
            if (found := variable(m, scope, name)) is not None:
                if isinstance(innermost, Function) and name not in innermost.bindings:
                    m.world.cache[key] = found
                return found
            if isinstance(scope, Function) and name in scope.parameters:
                return Thing(name, (scope, name))
        scope = scope.parent
    return library(f"builtins.{name}") if name in _BUILTINS else Thing(name, (m.frame.scope.module, name))


@lru_cache(maxsize=1 << 12)
def library(path: str) -> Thing:
    return Thing(path, path, frozenset({REQUEST} if path in _CURRENT_REQUEST else ()), library=True)


def library_constant(path: str) -> Const | None:
    """A constant of a library: an HTTP status by its value, and any other by its name."""
    *owners, name = path.split(".")
    if match := _HTTP_CONSTANT.match(name):
        return Const(int(match[1]))
    if owners and owners[-1] in ("HTTPStatus", "codes", "client") and name.upper() in HTTPStatus.__members__:
        return Const(HTTPStatus[name.upper()].value)
    is_setting = "settings" in owners or "config" in owners
    if name.isupper() and len(name) > 1 and not is_setting and name not in _REQUEST_PARTS:
        return Const(Symbol(name), label=".".join([*owners[-1:], name]))
    return None


def variable(m: Machine, scope: Scope, name: str) -> Value | None:
    """A variable of a module, class or enclosing function, worked out when it is first asked for."""
    key = (scope, name)
    cache = m.world.cache
    if key not in cache:
        # An import cycle finds nothing.
        cache[key] = None
        if name in scope.bindings:
            cache[key] = m.aside(scope, lambda side: _work_out(side, scope, name))
        elif isinstance(scope, Module):
            cache[key] = _from_star_imports(m, scope, name)
    found: Value | None = cache[key]
    return found


def value_in(m: Machine, scope: Scope, node: ast.expr) -> Value:
    return m.aside(scope, lambda side: side.eval(node))


def _work_out(m: Machine, scope: Scope, name: str) -> Value:
    values: list[Value] = []
    for statement in scope.bindings[name]:
        value = _bound_by(m, scope, statement, name)
        if value is not None:
            values = [value] if statement in scope.body else [*values, value]
            m.state.names[name] = value
    if isinstance(scope, Module) and f"global {name}" in scope.text:
        values = [value.tagged({CONFIG}) for value in values] + _assigned_as_global(m, scope, name)
    # `except ImportError: stripe = None` is not the case that matters.
    useful = [value for value in values if not is_none(value)]
    value = either(useful or values) if values else Thing(name, (scope, name))
    if not isinstance(value, (ModuleRef, ClassRef, Callable)) and not isinstance(scope.bindings[name][0], ast.Import):
        m.state.names[name] = m.world.cache[scope, name] = value
        for statement in scope.mutations.get(name, ()):
            m.state = m.run_from(m.state.copy(), [statement]) or m.state
        value = m.state.names[name]
    return _labelled(value, scope, name)


def _bound_by(m: Machine, scope: Scope, statement: ast.stmt, name: str) -> Value | None:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        child = scope.child(statement)
        return ClassRef(child) if isinstance(child, Class) else Callable(child)
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        alias = next(each for each in statement.names if (each.asname or each.name.partition(".")[0]) == name)
        return imported(m, statement, alias)
    if isinstance(statement, ast.AnnAssign) and statement.value is None:
        return None
    try:
        m.execute([statement])
    except DeadEnd:
        return None
    return m.state.names.get(name)


def _assigned_as_global(m: Machine, module: Module, name: str) -> list[Value]:
    """What functions assign to a variable of their module, as a client made on first use is."""
    return [
        value_in(m, function, statement.value)
        for function in module.descendants()
        if isinstance(function, Function) and f"global {name}" in function.source
        for statement in function.bindings.get(name, ())
        if isinstance(statement, ast.Assign)
    ]


def _labelled(value: Value, scope: Scope, name: str) -> Value:
    """Keep the name of a constant: `FAILED = 4` says more than 4 does."""
    owner = scope if isinstance(scope, Class) else None
    label = f"{owner.name}.{name}" if owner else name
    if isinstance(value, Const):
        return value.changed(label=label, owner=owner) if name.isupper() and (owner or not value.label) else value
    if isinstance(value, Thing) and name.isupper() and not value.cls and _is_setting(value):
        return value.changed(path=name)
    return value


def _is_setting(value: Thing) -> bool:
    return not value.library or value.path.startswith(("os.", "decouple.", "environ."))


def _from_star_imports(m: Machine, module: Module, name: str) -> Value | None:
    if name in _BUILTINS:
        return None
    for statement in reversed(module.bindings.get("*", ())):
        assert isinstance(statement, ast.ImportFrom)
        location = m.world.program.imports.locate(statement.module or "", module.path, statement.level)
        if location is not None and (found := member(m, location, name)) is not None:
            return found
    return None


def imported(m: Machine, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> Value:
    imports, importer = m.world.program.imports, m.frame.scope.module.path
    if isinstance(statement, ast.Import):
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        location = imports.locate(alias.name, importer)
        if location is None:
            return library(name)
        return ModuleRef(location if alias.asname else location.removesuffix(alias.name[len(name) :].replace(".", "/")))
    source = statement.module or ""
    location = imports.locate(source, importer, statement.level)
    if location is not None:
        return member(m, location, alias.name) or Thing(alias.name, (location, alias.name))
    if statement.level:
        return Thing(alias.name, (importer, alias.name))
    path = f"{source}.{alias.name}"
    return library_constant(path) or library(path)


def member(m: Machine, location: str, name: str) -> Value | None:
    """A name in one of the project's modules or packages."""
    program = m.world.program
    path = program.imports.file_at(location)
    inner = program.imports.below(location, name)
    if path and (inner is None or name.encode() in program.contents[path]):
        module = program.module(path)
        if module and (found := variable(m, module, name)) is not None:
            return found
    return None if inner is None else ModuleRef(inner)


def setting(m: Machine, name: str) -> Value | None:
    """`settings.NAME`, from the project's settings modules."""
    key = ("setting", name)
    if key not in m.world.cache:
        program = m.world.program
        paths = [path for path in program.files_naming(name) if "settings" in path or "config" in path]
        # Production is what matters, and it usually overrides the others.
        paths = [path for path in paths if "prod" in path] or paths
        found = [variable(m, module, name) for module in program.modules(paths) if name in module.bindings]
        known = [option for value in found if value for option in options(value)]
        value = either(known).tagged({CONFIG}) if known else None
        m.world.cache[key] = None if isinstance(value, Either) else value
    result: Value | None = m.world.cache[key]
    return result
