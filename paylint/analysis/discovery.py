"""Finds the calls to providers, and climbs from each through its callers to the entry points."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from paylint.analysis.entries import is_entry_point, is_in_view_class
from paylint.analysis.sieve import Sieve
from paylint.faults.events import Kind, Link, Send
from paylint.faults.interpreter import survey
from paylint.faults.machine import World
from paylint.faults.values import PARAMETER
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Function, Module, Scope

MAX_PATH = 20
MAX_LOOKUP_PATH = 8
# How many callers up the purpose of a general helper's request is looked for.
MAX_UNDECIDED_PATH = 7
MAX_SENDS_A_FUNCTION = 400


class Discovery:
    def __init__(self, world: World) -> None:
        self.world = world
        self.sends = world.sends
        self._sieve = Sieve(world.knowledge)
        world.may_send = self._sieve.may_send
        # Also the sends that this function's arguments show to be harmless.
        self.reached: dict[Function, list[tuple[Link, ...]]] = {}
        self.unfinished: set[Function] = set()

    @cached_property
    def money_files(self) -> list[str]:
        taught = [name.lower() for profile in self.world.knowledge.taught for name in profile.methods]
        return self.world.program.files_containing([*self.world.knowledge.vocabulary.lists["money_fragments"], *taught])

    def run(self, progress: Callable[[int, int], None]) -> None:
        waiting = deque(dict.fromkeys(self._seeds()))
        queued = set(waiting)
        tried: set[tuple[Function, Function, int]] = set()
        done = 0
        while waiting:
            function = waiting.popleft()
            queued.discard(function)
            progress(done := done + 1, done + len(waiting))
            before = {send.path[1:] for send in self.sends.get(function, ())}
            found = self._survey(function)
            if (
                not found
                or {send.path[1:] for send in found} == before
                or min(len(send.path) for send in found) > MAX_PATH
            ):
                continue
            for caller in self._callers(function, found):
                attempt = (caller, function, len(found))
                if caller not in queued and attempt not in tried:
                    tried.add(attempt)
                    queued.add(caller)
                    waiting.append(caller)

    def _survey(self, function: Function) -> list[Send]:
        run = survey(self.world, function, effects=False)
        if not run.finished:
            self.unfinished.add(function)
        sends = {event.send.path: event.send for event in run.log if event.kind is Kind.SEND and event.send}
        # Ways that differ only in the middle, with the same handlers, would multiply at every caller.
        distinct = {_outline(send): send for send in reversed(sends.values()) if _is_worth_climbing(send)}
        found = [*distinct.values()][::-1][:MAX_SENDS_A_FUNCTION]
        if len(found) < len(distinct) or any(len(send.path) > MAX_PATH for send in found):
            self.unfinished.add(function)
        self.sends[function] = found
        self.reached[function] = list(sends)
        if found and not self.world.carries(function):
            self.world.carriers.setdefault(function.name, []).append(function)
        return found

    def _seeds(self) -> Iterator[Function]:
        program = self.world.program
        money = self.money_files
        if not money:
            return
        for path in [*money, *self._general_clients()]:
            lines = self._sieve.lines_in(program.contents[path])
            module = program.module(path) if lines else None
            yield from (function for line in lines if module and (function := _runnable(module.scope_at(line))))

    def _general_clients(self) -> list[str]:
        """HTTP helpers that say nothing of money themselves, in a module that payment code names."""
        program = self.world.program
        money = set(self.money_files)
        libraries = [
            name
            for profile in self.world.knowledge.profiles
            if profile.http
            for name in profile.imports
            if name != "http"
        ]
        users = dict.fromkeys(path for name in libraries for path in program.files_naming(name) if path not in money)
        names = {path: path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2] for path in users}
        return [path for path, name in names.items() if not money.isdisjoint(program.files_naming(name))]

    def _callers(self, function: Function, sends: list[Send]) -> Iterator[Function]:
        if isinstance(function.parent, Function):
            self.world.leads.add(function.name)
            yield function.parent
            return
        name = function.owner.name if function.owner and function.name in ("__init__", "__call__") else function.name
        common = self.world.knowledge.vocabulary.is_one("common_methods", name) and not name.startswith("_")
        if name.startswith(("__", "<")) or (common and (is_entry_point(function) or is_in_view_class(function))):
            return
        program = self.world.program
        self.world.leads.add(name)
        files = program.files_naming(name)
        if all(send.role == "undecided" for send in sends):
            money = set(self.money_files)
            files = [path for path in files if path in money or path == function.module.path]
        if common:
            files = self._near(function, files)
        for module in program.modules_matching(rf"{re.escape(name)} as ", files):
            for alias in re.findall(rf"\b{re.escape(name)} as (\w+)", module.text):
                self.world.leads.add(alias)
                yield from (each for each in program.scopes_naming(alias) if isinstance(each, Function))
        if function.owner is None:
            yield from self._through_variable(function.module, name)
        for scope in program.scopes_naming(
            name, files, called=common or (len(words(name)) == 1 and "property" not in function.decorator_names)
        ):
            if isinstance(scope, Function):
                yield scope
            elif isinstance(scope, Module):
                yield from self._through_variable(scope, name)

    def _near(self, function: Function, files: list[str]) -> list[str]:
        """For a name such as `post`, only the files that can have the object: those that name its class or module."""
        program = self.world.program
        hints = [function.module.name.rpartition(".")[2], *([function.owner.name] if function.owner else [])]
        near = {path for hint in hints for path in program.files_naming(hint)} | {function.module.path}
        folder = function.module.path.rpartition("/")[0]
        return [path for path in files if path in near or path.startswith(folder + "/") and folder]

    def _through_variable(self, module: Module, name: str) -> Iterator[Function]:
        """The users of a module's variable that holds the function, such as a table of handlers."""
        for variable, statements in module.bindings.items():
            value = getattr(statements[-1], "value", None)
            source = "\n".join(module.lines[value.lineno - 1 : value.end_lineno]) if value else ""
            if re.search(rf"\b{re.escape(name)}\b(?!\()", source) and variable not in ("urlpatterns", "__all__"):
                self.world.leads.add(variable)
                users = self.world.program.scopes_naming(variable, self.world.program.files_naming(variable))
                yield from (scope for scope in users if isinstance(scope, Function))


def _outline(send: Send) -> Hashable:
    return send.path[1], send.path[-2:], send.description, send.tries


def _is_worth_climbing(send: Send) -> bool:
    if send.role != "undecided":
        return send.role == "money" or (send.role != "other" and len(send.path) <= MAX_LOOKUP_PATH)
    # A caller can still say what it is for: by the address that it passes or, when it is near, by its name.
    return len(send.path) <= (MAX_UNDECIDED_PATH if PARAMETER in send.request else 3)


def _runnable(scope: Scope) -> Function | None:
    return scope.script if isinstance(scope, Module) else scope if isinstance(scope, Function) else None
