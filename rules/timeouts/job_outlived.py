"""PAY703: a task is stopped, or started again, while a money call in it may still be waiting."""

import math
from collections.abc import Iterator

from paylint.analysis.provider_calls import ProviderCall
from paylint.analysis.tables import Flow
from paylint.chain.advice import MARGIN_SECONDS, duration
from paylint.chain.routes import Budget
from paylint.findings import Finding, Step
from paylint.project import Project
from paylint.timing.budgets import budget_of
from paylint.timing.jobs import JobLimit
from paylint.timing.queues import job_limits
from paylint.timing.routes import flows_of_each_entry, steps_from, timed_like
from paylint.timing.timeouts import timeouts_of


def check(project: Project) -> Iterator[Finding]:
    by_line: dict[tuple[str, int], tuple[float, Finding]] = {}
    for call in project.code.money_calls:
        for flow in flows_of_each_entry(call):
            for limit in sorted(job_limits(flow), key=lambda limit: limit.seconds):
                timed = timed_like(call, flow)
                budget = budget_of(timed)
                # Where the number of attempts is not known, the first alone may outlast the job.
                seconds = budget.seconds or timeouts_of(timed).read.seconds or 0
                line = limit.place.path, limit.place.line
                if limit.seconds < seconds and (line not in by_line or by_line[line][0] < seconds):
                    by_line[line] = seconds, _finding(limit, call, flow, budget, seconds)
    return (finding for _, finding in by_line.values())


def _finding(limit: JobLimit, call: ProviderCall, flow: Flow, budget: Budget, seconds: float) -> Finding:
    job, send = f"{flow.entry.name}()", flow.surveyed
    action = f"hands {job} to a second worker" if limit.redelivers else f"stops {job}"
    wanted = math.ceil(seconds / MARGIN_SECONDS + 1) * MARGIN_SECONDS
    return Finding(
        "PAY703",
        f"{limit.system} {action} after {duration(limit.seconds)}{' by default' * limit.is_default}, "
        f"but its {send.noun} may wait {duration(seconds)}{'' if budget.seconds else ' or more'}",
        f"set {limit.setting} to {wanted * limit.scale} or more, or fit the call's timeout and retries inside it",
        limit.place,
        (
            Step(flow.entry.site.place, f"{job} runs under this limit"),
            *steps_from(flow.entry, flow, call.site),
            Step(call.site.place, f"{send.description} is sent: {budget.working}"),
        ),
        symbol=limit.symbol,
        call=call.site.place,
    )
