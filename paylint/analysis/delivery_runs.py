"""Runs one delivery of a webhook, through the dispatch tables, services and tasks that it is handed to."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from paylint.faults.attributes import attribute, present
from paylint.faults.classes import bases, is_model
from paylint.faults.dispatch import fits
from paylint.faults.events import Event, Kind
from paylint.faults.interpreter import Interpreter, Run, run_from_start
from paylint.faults.machine import DeadEnd, World
from paylint.faults.named_calls import is_quiet, named_effect
from paylint.faults.relevance import may_act
from paylint.faults.values import (
    NONE,
    PARAMETER,
    REQUEST,
    Arguments,
    Callable,
    Const,
    Origins,
    Table,
    Text,
    Thing,
    Value,
    either,
    unknown,
)
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Function, Located, dotted

# Beyond these, a call is followed only as far as in any other run.
_MAX_DEPTH = 6
_MAX_STEPS = 1500
# Up to this many, the steps of queued tasks are not counted, so that one task cannot hide the other handlers.
_TASK_STEPS = 2500
# A function that takes more than this to no effect is not run a second time.
_IDLE_STEPS = 40
_CURRENT_REQUEST = ("self.request", "frappe.request", "frappe.form_dict", "frappe.local.form_dict", "cherrypy.request")
_RUN_LATER = ("add_task", "enqueue", "async_task", "on_commit", "submit", "to_thread", "run_in_threadpool")
_WRAPPERS = ("sync_to_async", "async_to_sync", "database_sync_to_async")
_NOT_A_BODY = ("self", "cls", "db", "session", "background_tasks")
_ACTS = (Kind.WRITE, Kind.CREDIT, Kind.FULFIL)


class Call(NamedTuple):
    """A call that the run made. `function` is None where its body is not in the project."""

    name: str
    function: Function | None
    arguments: Arguments
    event: Event


class DeliveryInterpreter(Interpreter):
    """Surveys every path, and follows each call that may take part in the processing."""

    def __init__(self, world: World, handler: Function) -> None:
        super().__init__(world, handler)
        self.handler = handler
        self.calls: list[Call] = []
        self.entered: set[Function] = {handler}
        # The functions that run apart from the request, so that their errors cannot change its answer.
        self.queued: set[Function] = set()
        self._idle: dict[Function, Origins] = {}
        self._task_steps = 0

    def deliver(self) -> Run:
        handler = self.handler
        # Frappe and Odoo pass the body as keywords.
        takes_body = not {"whitelist", "route"}.isdisjoint(handler.decorator_names) and handler.node.args.kwarg
        return run_from_start(self, handler, self._delivered(), REQUEST if takes_body else PARAMETER)

    def _delivered(self) -> dict[str, Value]:
        """The parameters that hold the delivery: not records, nor what the framework injects."""
        handler = self.handler
        defaults = dict(zip(handler.parameters[::-1], handler.node.args.defaults[::-1], strict=False))
        annotations = {each.arg: each.annotation for each in handler.node.args.args}
        return {
            name: Thing(name, (handler, name), frozenset({REQUEST}))
            for name in handler.parameters
            if name not in _NOT_A_BODY
            and not self.vocabulary.ends_with("payment_records", name)
            and not any("Dep" in ast.unparse(each) for each in (defaults.get(name), annotations.get(name)) if each)
        }

    def eval(self, node: ast.expr) -> Value:
        if (
            isinstance(node, ast.Attribute)
            and node.attr in ("request", "form_dict")
            and dotted(node) in _CURRENT_REQUEST
        ):
            return Thing("request", "the request", frozenset({REQUEST}))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and self._may_process(node.func.id):
            # A function that the frame knows is looked into, whatever its name.
            is_statement = isinstance(self.frame.statement, ast.Expr)
            if is_statement and isinstance(function := super().eval(node.func), Callable):
                self.state.names[node.func.id] = function
        return super().eval(node)

    def call(self, callee: Value, arguments: Arguments, node: Located) -> Value:
        if not isinstance(node, ast.Call) or self.frame.side:
            return super().call(callee, arguments, node)
        if not isinstance(callee, Callable) and (targets := self._targets(callee, arguments, node)):
            return self._call_each(targets, arguments, node)
        name = self.frame.scope.module.spelt_out(node.func).rpartition(".")[2]
        if name in _WRAPPERS and arguments.positional:
            return arguments.positional[0]
        if isinstance(callee, Callable | Thing):
            event = self.event(Kind.FULFIL, node, origins=self.deep_origins(arguments.values(), 1))
            self.calls.append(Call(name, getattr(callee, "function", None), arguments, event))
        if isinstance(callee, Callable):
            return self._follow(callee, arguments, node)
        result = super().call(callee, arguments, node)
        self._run_queued(name, arguments, node)
        return result

    def _call_each(self, targets: list[Callable], arguments: Arguments, node: ast.Call) -> Value:
        start, ends, results = self.state, [], []
        for target in targets:
            self.state = start.copy()
            with suppress(DeadEnd):
                results.append((self.call(target, arguments, node), self.state.faulted))
                ends.append(self.state)
        self.resume(ends)
        return either(value for value, faulted in results if faulted == self.state.faulted)

    def _may_process(self, name: str) -> bool:
        vocabulary = self.vocabulary
        is_aside = vocabulary.has("delivery_words", name) and not vocabulary.starts_with("processing_verbs", name)
        is_aside = is_aside or is_quiet(self, name) or vocabulary.starts_with("telling_verbs", name)
        return not is_aside and self._is_in_reach()

    def _is_in_reach(self) -> bool:
        frame = self.frame
        if frame.side or frame.depth >= _MAX_DEPTH or self.steps - min(self._task_steps, _TASK_STEPS) >= _MAX_STEPS:
            return False
        # What lies two calls below a model's method is that model's own bookkeeping.
        owners = (getattr(each.scope, "owner", None) for each in frame.stack()[2:-1])
        return not any(owner and is_model(self, owner) for owner in owners)

    def _follow(self, callee: Callable, arguments: Arguments, node: ast.Call) -> Value:
        function = callee.function
        is_plumbing = function.name in ("save", "delete", "__init__") or callee.carries
        is_wanted = may_act(self, function) or "except" in function.source or "+=" in function.source
        if function in self._idle:
            return unknown(self._idle[function] | self.deep_origins(arguments.values(), 1))
        if is_plumbing or not (is_wanted and self._may_process(function.name)):
            return super().call(callee, arguments, node)
        self.entered.add(function)
        logged, steps = len(self.log), self.steps
        value = super().call(callee.changed(carries=True), arguments, node)
        is_command = function.decorators or (isinstance(value, Const) and value.value is None)
        if is_command and not any(event.kind in _ACTS for event in self.log[logged:]):
            named_effect(self, node, function.name, callee.receiver or NONE, arguments)
        if self.steps - steps > _IDLE_STEPS and not any(event.kind in _ACTS for event in self.log[logged:]):
            self._idle[function] = self.deep_origins([value], 1)
        return value

    # Calls whose target is chosen at run time

    def _targets(self, callee: Value, arguments: Arguments, node: ast.Call) -> list[Callable]:
        if not isinstance(callee, Thing):
            return []
        if isinstance(node.func, ast.Attribute):
            return [] if callee.library else self._only_method(callee, arguments)
        chosen: ast.expr | None = node.func
        if isinstance(chosen, ast.Name):
            bound = self.frame.scope.bindings.get(chosen.id)
            chosen = getattr(bound[-1], "value", None) if bound else None
        if isinstance(chosen, ast.Call) and dotted(chosen.func) == "getattr" and len(chosen.args) > 1:
            return list(self._methods_named_like(self.eval(chosen.args[0]), self.eval(chosen.args[1]), node))
        looked_up = chosen.func if isinstance(chosen, ast.Call) else chosen
        table = self.eval(looked_up.value) if isinstance(looked_up, ast.Attribute | ast.Subscript) else None
        entries = self.slots(table.ident).values() if isinstance(table, Table) else ()
        return list({each.function: each for each in entries if isinstance(each, Callable)}.values())

    def _methods_named_like(self, holder: Value, name: Value, node: ast.Call) -> Iterator[Callable]:
        """`getattr(self, f"on_{kind}")` may be any method whose name starts so."""
        prefix = name.pattern.partition("{")[0] if isinstance(name, Text) else ""
        cls = getattr(holder, "cls", None)
        defined = [each for owner in bases(self, cls)[0] for each in owner.bindings] if cls and prefix else []
        for method in dict.fromkeys(each for each in defined if each.startswith(prefix)):
            if isinstance(found := attribute(self, holder, method, node), Callable):
                yield found

    def _only_method(self, callee: Thing, arguments: Arguments) -> list[Callable]:
        """A method of an object of unknown type, where the project has just one of this telling name."""
        name, receiver, vocabulary = callee.name, callee.owner, self.vocabulary
        is_telling = len(words(name)) > 1 and vocabulary.first_of(("acting_verbs", "granting_verbs"), words(name)[0])
        if not receiver or receiver.cls or not is_telling or vocabulary.is_one("query_calls", name):
            return []
        if not self._may_process(name) or vocabulary.is_one("common_methods", name):
            return []
        named = self.world.program.functions_named(name)
        found = [each for each in named if each.owner and not each.is_stub and fits(each, arguments)]
        if len(found) != 1:
            return []
        is_static = "staticmethod" in found[0].decorator_names
        return [Callable(found[0], None if is_static else receiver.changed(cls=found[0].owner))]

    # Tasks

    def _run_queued(self, name: str, arguments: Arguments, node: ast.Call) -> None:
        task, given = self._task_of(name, arguments, node)
        for each in present(task):
            if isinstance(each, Callable) and self._may_process(each.function.name):
                is_bound = any("bind=True" in ast.unparse(decorator) for decorator in each.function.decorators)
                positional = [unknown(name="self")] * is_bound + given.positional
                before = self.state.copy()
                start, steps = len(self.exits), self.steps
                self.queued.add(each.function)
                with suppress(DeadEnd):
                    self.call(each, Arguments(positional, given.keywords, given.rest), node)
                del self.exits[start:]
                self.state = before
                self._task_steps += self.steps - steps

    def _task_of(self, name: str, arguments: Arguments, node: ast.Call) -> tuple[Value, Arguments]:
        if name in _RUN_LATER and arguments.positional:
            return arguments.positional[0], Arguments(arguments.positional[1:], arguments.keywords)
        packed = Arguments(list(getattr(arguments.get("args", 0), "items", ())), self.entries(arguments.get("kwargs")))
        if name == "Thread":
            return arguments.get("target") or NONE, packed
        if isinstance(node.func, ast.Attribute) and name in ("delay", "delay_on_commit", "apply_async", "kiq", "defer"):
            is_plain = isinstance(node.func.value, ast.Name | ast.Attribute)
            return self.eval(node.func.value) if is_plain else NONE, packed if name == "apply_async" else arguments
        return NONE, arguments
