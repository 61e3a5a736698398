"""The project's own code that a request passes through inside a library: subclasses and process-wide patches."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from paylint.faults.attributes import attribute
from paylint.faults.classes import bases, defining_class, evaluate_in
from paylint.faults.frames import invoke
from paylint.faults.interpreter import Interpreter
from paylint.faults.machine import DeadEnd, Machine, TooLong
from paylint.faults.values import Arguments, Callable, Partial, Thing, Value, either, options, unknown
from paylint.program.scopes import Located, Site, dotted
from paylint.timing.settings import Setting

_PATCH = r"(?:Session\.(?:request|send)|HTTPAdapter\.send|requests\.(?:api\.)?(?:request|post|put))[ \t]*=(?!=)"


class Wrapper(NamedTuple):
    site: Site
    function: Value


class _Watcher(Interpreter):
    """Notes each timeout that is handed on to code outside the project."""

    handed_on: list[Value]

    def execute(self, body: Sequence[ast.stmt]) -> None:
        # No send follows in a wrapper, so the engine would pass over all of it.
        self.frame.relevant = None
        super().execute(body)

    def call(self, callee: Value, arguments: Arguments, node: Located) -> Value:
        if isinstance(callee, Thing) and "timeout" in arguments.keywords and callee.name not in ("dict", "Timeout"):
            self.handed_on.append(arguments.keywords["timeout"])
        return super().call(callee, arguments, node)


def through(m: Machine, wrapper: Wrapper, given: Setting | None, others: Arguments | None = None) -> Setting | None:
    """The timeout that a wrapper hands on when it is given this one, or none."""
    function = wrapper.function
    if isinstance(function, Thing) and function.name == "partialmethod" and function.arguments:
        function = Partial(function, function.arguments)
    if isinstance(function, Partial):
        preset = function.arguments.get("timeout")
        return given or (Setting(wrapper.site, preset) if preset else None)
    if not isinstance(function, Callable):
        return given or Setting(wrapper.site, unknown())
    if "timeout" not in function.function.source.lower():
        return given
    watcher = _Watcher(m.world, function.function, effects=False)
    watcher.handed_on, watcher.state.heap = [], m.state.heap
    arguments = others or Arguments(keywords={"timeout": given.value} if given else {})
    with suppress(DeadEnd, TooLong):
        if isinstance(function.receiver, Thing) and others is None:
            _initialise(watcher, function.receiver)
        invoke(watcher, function, arguments, function.function.node, main=True)
    value = either(watcher.handed_on)
    return given if given and value is given.value else Setting(function.function.site, value)


def _initialise(watcher: _Watcher, instance: Thing) -> None:
    """Run a constructor that the engine passed over, since it may keep a timeout."""
    if instance.exact or instance.made_at is None or not isinstance(call := instance.made_at.node, ast.Call):
        return
    if isinstance(initialiser := attribute(watcher, instance, "__init__", call), Callable):
        scope = instance.made_at.scope
        positional = [evaluate_in(watcher, scope, each) for each in call.args]
        keywords = {each.arg or "": evaluate_in(watcher, scope, each.value) for each in call.keywords}
        rest = keywords.pop("", None)
        invoke(watcher, initialiser, Arguments(positional, keywords, rest), call, main=True)
        watcher.handed_on.clear()


def overrides(m: Machine, instance: Thing, *names: str) -> Iterator[Wrapper]:
    """These methods of a library's object, where the project replaces them on it or in its class."""
    for name in names:
        owner = defining_class(m, instance.cls, name) if instance.cls else None
        if owner:
            site = Site(owner, owner.bindings[name][-1])
            yield Wrapper(site, attribute(m, instance, name, site.node))
        elif instance.made_at and (assigned := m.entries(instance).get(name)):
            yield Wrapper(instance.made_at, assigned)


def mounted_adapters(m: Machine, session: Thing) -> list[Value]:
    mounted = m.entries(session).get("mount")
    if mounted is None and session.cls:
        # A subclass mounts its adapter on itself, out of the run's sight.
        return [
            evaluate_in(m, method, statement.value.args[-1])
            for ancestor in bases(m, session.cls)[0]
            for method in ancestor.definitions
            for statement in method.mutations.get("self", ())
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call) and statement.value.args
            if dotted(statement.value) == "self.mount"
        ]
    pairs = (getattr(option, "items", ()) for option in options(mounted)) if mounted else ()
    return [adapter for pair in pairs if pair for adapter in options(pair[-1])]


def patches_of_requests(m: Machine) -> list[tuple[str, Wrapper]]:
    """Each function of requests that the project replaces, and with what."""
    key = "<patches of requests>"
    if key not in m.world.cache:
        program = m.world.program
        paths = dict.fromkeys(path for word in ("requests", "HTTPAdapter") for path in program.files_naming(word))
        m.world.cache[key] = [
            (target, Wrapper(Site(scope, statement), evaluate_in(m, scope, statement.value)))
            for scope in program.scopes_matching(_PATCH, paths)
            for statement in scope.statements
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Attribute)
            if (target := ".".join(dotted(statement.targets[0]).split(".")[-2:])).startswith(
                ("Session.", "HTTPAdapter.", "requests.", "api.")
            )
            if target.endswith((".request", ".send", ".post", ".put"))
        ]
    found: list[tuple[str, Wrapper]] = m.world.cache[key]
    return found
