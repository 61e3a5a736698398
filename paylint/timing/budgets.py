"""How long a money call waits, with all its retries, on a provider that accepts it and stays silent."""

import math
from typing import NamedTuple

from paylint.analysis.tables import Flow
from paylint.chain.advice import duration
from paylint.chain.routes import Budget
from paylint.program.scopes import Site
from paylint.timing.limits import Limit
from paylint.timing.repeats import Repeat, code_repeats, library_repeat
from paylint.timing.timeouts import client_timeouts, deadlines_of

# More attempts than this are as good as no limit.
MAX_ATTEMPTS = 1000


class _Wait(NamedTuple):
    limit: Limit
    working: str


def budget_of(flow: Flow) -> Budget:
    read = client_timeouts(flow).read
    words = {"none": "no timeout", "unknown": "its timeout is not known"}
    wait = _repeated(_Wait(read, words.get(read.kind) or duration(read.seconds or 0)), library_repeat(flow))
    layers: list[Repeat | Limit] = [*code_repeats(flow), *deadlines_of(flow)]
    for layer in sorted(layers, key=lambda layer: _depth(flow, layer.site), reverse=True):
        wait = _repeated(wait, layer) if isinstance(layer, Repeat) else _cut_short(wait, layer)
    limit = wait.limit
    is_single = limit.seconds and wait.working == duration(limit.seconds)
    return Budget(
        limit.kind, limit.seconds, limit.site.place, f"1 attempt x {wait.working}" if is_single else wait.working
    )


def _depth(flow: Flow, site: Site) -> tuple[int, int]:
    """All the layers enclose the call, so within a function the later one is the inner."""
    functions = flow.functions
    return next((index for index, each in enumerate(functions) if each is site.scope), 0), site.node.lineno


def _repeated(wait: _Wait, repeat: Repeat) -> _Wait:
    each = wait.limit.seconds
    if each is None or repeat.attempts == 1:
        return wait
    if repeat.attempts is None:
        return _Wait(Limit("unknown", None, repeat.site), f"an unknown number of attempts x {duration(each)}")
    if min(repeat.attempts, repeat.stop_after / each) > MAX_ATTEMPTS:
        return _Wait(Limit("none", None, repeat.site), f"endless attempts x {duration(each)}")
    attempts, backoff = 1, 0.0
    while attempts < repeat.attempts and attempts * each + backoff < repeat.stop_after:
        backoff += repeat.pause(attempts - 1)
        attempts += 1
    if attempts == 1:
        return wait
    inner = wait.working if wait.working == duration(each) else f"({wait.working})"
    working = f"{attempts} attempts x {inner}" + (f" + {duration(backoff)} backoff" if backoff else "")
    return _Wait(wait.limit._replace(seconds=attempts * each + backoff), working)


def _cut_short(wait: _Wait, deadline: Limit) -> _Wait:
    if deadline.kind == "unknown":
        return _Wait(deadline, "its deadline is not known")
    if deadline.seconds is None or deadline.seconds >= (wait.limit.seconds or math.inf):
        return wait
    return _Wait(deadline, f"a deadline of {duration(deadline.seconds)}")
