"""Runs a delivery in which one `try` fails, to see what the provider is then answered."""

import ast
from collections.abc import Sequence

from paylint.analysis.delivery_runs import DeliveryInterpreter
from paylint.faults.machine import DeadEnd, World
from paylint.faults.values import Arguments, Callable, Thing, Value, unknown
from paylint.program.scopes import Function, Site, contains


class FailureInterpreter(DeliveryInterpreter):
    """`way` is the statement that each function is at, outermost first, when the error that `handler` takes is raised.

    The paths that pass through the handler are marked as faulted.
    """

    def __init__(self, world: World, view: Function, way: Sequence[Site], handler: ast.ExceptHandler) -> None:
        super().__init__(world, view)
        self._catching = handler
        self._way = {site.scope: site.node for site in way}
        self._raising = way[-1].node

    def execute(self, body: Sequence[ast.stmt]) -> None:
        if body is self._catching.body:
            self.state.faulted = True
        elif self._is_speculative_handler(body) or self._raising in body or self._leads_elsewhere(body):
            raise DeadEnd
        super().execute(body)

    def _is_speculative_handler(self, body: Sequence[ast.stmt]) -> bool:
        entered = self.state.guards[-1].site.node if self.state.guards else None
        error = self.frame.handling
        was_raised = not isinstance(error, Thing) or error.arguments is not None
        return isinstance(entered, ast.ExceptHandler) and entered.body is body and not was_raised

    def _leads_elsewhere(self, body: Sequence[ast.stmt]) -> bool:
        """A block that comes after the way has been left."""
        wanted = self._way.get(self.frame.scope)
        if wanted is None or not body or self.state.faulted or any(contains(each, wanted) for each in body):
            return False
        return body[0].lineno > wanted.lineno

    def _follow(self, callee: Callable, arguments: Arguments, node: ast.Call) -> Value:
        if callee.function in self._way:
            return super(DeliveryInterpreter, self).call(callee.changed(carries=True), arguments, node)
        if self.state.faulted or callee.carries:
            return super()._follow(callee, arguments, node)
        # Before the error, only a function that makes or finds the next one on the way can matter.
        if callee.function.name.startswith(("get_", "_get_", "make_", "build_")):
            return super(DeliveryInterpreter, self).call(callee, arguments, node)
        return unknown(self.deep_origins(arguments.values(), 1))

    def _run_queued(self, name: str, arguments: Arguments, node: ast.Call) -> None:
        """What a task does cannot change the answer."""
