"""Finds the calls to providers, and climbs from each through its callers to the entry points."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, cached_property

from paylint.analysis.callers import possible_callers
from paylint.analysis.sieve import Sieve
from paylint.faults.events import Kind, Link, Send
from paylint.faults.interpreter import survey
from paylint.faults.machine import World
from paylint.faults.values import PARAMETER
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
        self._speaks_of_money = cache(self._has_money_fragment)
        # Also the sends that this function's arguments show to be harmless.
        self.reached: dict[Function, list[tuple[Link, ...]]] = {}
        self.unfinished: set[Function] = set()

    @cached_property
    def _fragments(self) -> list[str]:
        lists, knowledge = self.world.knowledge.vocabulary.lists, self.world.knowledge
        taught = [name.lower() for profile in knowledge.taught for name in profile.methods]
        return [*lists["money_fragments"], *lists["money_spellings"], *taught]

    @cached_property
    def money_files(self) -> list[str]:
        """First by a few short fragments, which is quick, and then by the spellings that show money."""
        program, lists = self.world.program, self.world.knowledge.vocabulary.lists
        loose = [each for each in self._fragments if each not in lists["money_spellings"]]
        return program.files_containing(self._fragments, program.files_containing([*loose, *lists["loose_fragments"]]))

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
        if self._is_taught(function):
            return []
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

    def _is_taught(self, function: Function) -> bool:
        """The settings say what a call of it is, so what it does inside is not looked at."""
        name = f"{function.module.name}.{function.qualname}"
        return any(profile.match(name) for profile in self.world.knowledge.taught)

    def _seeds(self) -> Iterator[Function]:
        program = self.world.program
        money = self.money_files
        if not money:
            return
        for path in [*money, *self._general_clients()]:
            functions = map(_runnable, program.scopes_sifted(path, self._sieve.lines_in))
            yield from (
                function
                for function in functions
                if function and (self._speaks_of_money(function) or self._is_helper(function))
            )

    def _general_clients(self) -> list[str]:
        """HTTP helpers that say nothing of money themselves, in a module that payment code names."""
        program = self.world.program
        money = self._money_set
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

    def _callers(self, function: Function, sends: list[Send]) -> Iterable[Function]:
        if any(send.role != "undecided" for send in sends):
            return possible_callers(self.world, function)
        callers = possible_callers(self.world, function, self._money_set | {function.module.path})
        folder = function.module.path.rpartition("/")[0]
        return (
            each
            for each in callers
            if self._speaks_of_money(each) or (self._is_helper(each) and each.module.path.rpartition("/")[0] == folder)
        )

    @cached_property
    def _money_set(self) -> set[str]:
        return set(self.money_files)

    def _has_money_fragment(self, function: Function) -> bool:
        text = f"{function.module.path} {function.qualname} {function.source}".lower()
        return any(fragment in text for fragment in self._fragments)

    def _is_helper(self, function: Function) -> bool:
        """Others tell it what to send."""
        vocabulary = self.world.knowledge.vocabulary
        takes_address = any(vocabulary.has("address_parameters", name) for name in function.parameters)
        return takes_address or bool(function.node.args.vararg) or vocabulary.is_one("common_methods", function.name)


def _outline(send: Send) -> Hashable:
    return send.path[1], send.path[-2:], send.description, send.tries


def _is_worth_climbing(send: Send) -> bool:
    if send.role != "undecided":
        return send.role == "money" or (send.role != "other" and len(send.path) <= MAX_LOOKUP_PATH)
    # A caller can still say what it is for: by the address that it passes or, when it is near, by its name.
    return len(send.path) <= (MAX_UNDECIDED_PATH if PARAMETER in send.request else 3)


def _runnable(scope: Scope) -> Function | None:
    return scope.script if isinstance(scope, Module) else scope if isinstance(scope, Function) else None
