"""Finds the calls to providers, and climbs from each through its callers to the entry points."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property

from paylint.analysis.entries import is_entry_point
from paylint.faults.events import Kind, Link, Send
from paylint.faults.interpreter import survey
from paylint.faults.machine import World
from paylint.program.scopes import Function, Module, Scope

MAX_PATH = 14
# How many callers up the purpose of a general helper's request is looked for.
MAX_UNDECIDED_PATH = 6
MAX_SENDS_A_FUNCTION = 400
_MAY_CARRY = ("money", "lookup", "list", "search", "undecided")
_HTTP_CALL = r"(?:\.(?:post|put|patch|request|stream)|urlopen|_request|(?:ession|lient|ttp|quests|ttpx|api)(?:\(\))?\.(?:get|send))\(|getattr\((?:requests|\S*(?:ession|lient)),|\.post\b"
_OPERATION_LISTS = ("refund_words", "void_words", "payout_words", "capture_words", "authorize_words", "charge_words", "search_words")


class Discovery:
    def __init__(self, world: World) -> None:
        self.world = world
        self.sends: dict[Function, list[Send]] = {}
        # Also the sends that this function's arguments show to be harmless.
        self.reached: dict[Function, list[tuple[Link, ...]]] = {}
        self.unfinished: set[Function] = set()

    @cached_property
    def money_files(self) -> list[str]:
        taught = [name.lower() for profile in self.world.knowledge.taught for name in profile.methods]
        return self.world.program.files_containing([*self.world.knowledge.vocabulary.lists["money_fragments"], *taught])

    def run(self, progress: Callable[[int, int], None]) -> None:
        waiting = deque(self._seeds())
        queued = set(waiting)
        tried: set[tuple[Function, Function, int]] = set()
        done = 0
        while waiting:
            function = waiting.popleft()
            queued.discard(function)
            progress(done := done + 1, done + len(waiting))
            before = {send.path[1:] for send in self.sends.get(function, ())}
            found = self._survey(function)
            if not found or {send.path[1:] for send in found} == before:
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
        found = [
            send
            for send in sends.values()
            if send.role in _MAY_CARRY and len(send.path) <= (MAX_UNDECIDED_PATH if send.role == "undecided" else MAX_PATH)
        ][:MAX_SENDS_A_FUNCTION]
        self.sends[function] = found
        self.reached[function] = list(sends)
        if found and not self.world.carries(function):
            self.world.carriers.setdefault(function.name, []).append(function)
        return found

    def _seeds(self) -> Iterator[Function]:
        program, knowledge = self.world.program, self.world.knowledge
        money = self.money_files
        if not money:
            return
        scopes = program.scopes_matching(_HTTP_CALL, [*money, *self._general_clients()])
        for profile in knowledge.profiles:
            if profile.calls:
                names = sorted({*profile.methods, profile.sent_by} - {""})
                hints = [*(name.partition(".")[0].lower() for name in profile.imports), *profile.hosts]
                files = program.files_containing(hints, money) if profile.imports else money
                scopes += program.scopes_matching(rf"\b(?:{'|'.join(map(re.escape, names))})(?:_async)?\b[(,)]", files)
        scopes += program.scopes_matching(self._provider_call(), money)
        yield from dict.fromkeys(function for scope in scopes if (function := _runnable(scope)))

    def _provider_call(self) -> str:
        """A method that may be a payment operation, on an object that may be a provider."""
        lists = self.world.knowledge.vocabulary.lists
        owners = {entry.split()[-1] for kind in ("provider_objects", "maybe_provider_objects", "provider_names") for entry in lists[kind]}
        verbs = {entry.split()[0] for kind in _OPERATION_LISTS for entry in lists[kind]} | {"status", "lookup", "retrieve", "verify", "create", "execute"}
        behind = "|".join(rf"(?<={owner}\.)|(?<={owner}\(\)\.)" for owner in sorted(owners | {"pay"}))
        # From the dot, which is found quickly, looking back for the owner.
        return rf"(?i)\.(?=(?:\w+(?:\(\))?\.){{0,2}}\w*(?:{'|'.join(sorted(verbs))})\w*[(,])(?:{behind})"

    def _general_clients(self) -> list[str]:
        """HTTP helpers that say nothing of money themselves, in a module that payment code names."""
        program = self.world.program
        money = set(self.money_files)
        libraries = [name for profile in self.world.knowledge.profiles if profile.http for name in profile.imports if name != "http"]
        users = dict.fromkeys(path for name in libraries for path in program.files_naming(name) if path not in money)
        names = {path: path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2] for path in users}
        return [path for path, name in names.items() if not money.isdisjoint(program.files_naming(name))]

    def _callers(self, function: Function, sends: list[Send]) -> Iterator[Function]:
        if isinstance(function.parent, Function):
            yield function.parent
            return
        name = function.owner.name if function.owner and function.name in ("__init__", "__call__") else function.name
        if name.startswith(("__", "<")) or (is_entry_point(function) and self.world.knowledge.vocabulary.is_one("common_methods", name)):
            return
        program = self.world.program
        files = program.files_naming(name)
        if all(send.role == "undecided" for send in sends):
            money = set(self.money_files)
            files = [path for path in files if path in money or path == function.module.path]
        common = self.world.knowledge.vocabulary.is_one("common_methods", name)
        if common:
            files = self._near(function, files)
        for scope in program.scopes_naming(name, files, called=common):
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
                users = self.world.program.scopes_naming(variable, self.world.program.files_naming(variable))
                yield from (scope for scope in users if isinstance(scope, Function))


def _runnable(scope: Scope) -> Function | None:
    return scope.script if isinstance(scope, Module) else scope if isinstance(scope, Function) else None
