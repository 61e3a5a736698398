"""The body of one function: a call, its handlers, perhaps a retry, and what each path reports."""

from dataclasses import dataclass

from .clients import BUILTINS, Catchable
from .source import block

INLINE_RETRIES = ("for", "while", "recursion")
DECORATED_RETRIES = ("tenacity", "tenacity reraise", "backoff", "own decorator")
FLOWS = ("write", "write", "write and return", "variable", "flags", "preset", "preset and finally", "finally flag")
_EVERYTHING = Catchable("Exception")


@dataclass(frozen=True)
class Reporter:
    """How the function under construction reports outcomes."""

    # Given an outcome and the charge's expression, returns statements.
    report: object
    # Whether those statements leave the function.
    leaves: bool
    may_swallow: bool
    # Whether a handler may report and then raise again.
    may_raise_after: bool = False
    before: tuple = ()
    after: tuple = ()
    cleanup: tuple = ()


def wrapper_reporter(wrapper):
    def report(outcome, charge):
        return [wrapper.reports[outcome].format(charge=charge)]

    return Reporter(report, leaves=True, may_swallow=wrapper.may_fall_through)


def entry_reporter(rng, flow, store):
    """The entry function's route from an outcome to the stored status."""
    preset = rng.choice(["failed", "unknown"])

    def reporter(report, **options):
        return Reporter(lambda outcome, _: report(outcome), **{"leaves": False, "may_swallow": True, **options})

    def assign(outcome):
        return [f"payment.status = {store.value(outcome)}"]

    if flow == "write":
        return reporter(store.write, may_raise_after=True)
    if flow == "write and return":
        return reporter(lambda outcome: [*store.write(outcome), "return payment"], leaves=True)
    if flow == "preset":
        return reporter(store.write, may_raise_after=True, before=store.write(preset))
    if flow == "preset and finally":
        return reporter(assign, may_raise_after=True, before=assign(preset), cleanup=["payment.save()"])
    if flow == "variable":
        return reporter(
            lambda outcome: [f"new_status = {store.value(outcome)}"],
            before=[f"new_status = {store.value(preset)}"],
            after=store.write_value("new_status"),
        )
    if flow == "flags":
        flags = {"succeeded": "charged = True", "failed": "charged = False", "unknown": "in_doubt = True"}
        branches = [("charged", store.write("succeeded")), ("in_doubt", store.write("unknown"))]
        return reporter(
            lambda outcome: [flags[outcome]],
            before=["charged = False", "in_doubt = False"],
            after=_chain(branches, store.write("failed")),
        )
    return reporter(
        lambda outcome: [*store.write(outcome), "settled = True"],
        may_raise_after=True,
        before=["settled = False"],
        cleanup=block("if not settled", store.write(preset)),
    )


def _chain(branches, otherwise):
    lines = []
    for condition, body in branches:
        lines += block(f"{'elif' if lines else 'if'} {condition}", body)
    return lines + block("else", otherwise) if lines else otherwise


class Body:
    """Writes one function's statements. `traits` collects the choices made."""

    def __init__(self, rng, callee, reporter, is_async):
        self.rng = rng
        self.callee = callee
        self.reporter = reporter
        self.sleep = "await <asyncio:sleep>" if is_async else "<time:sleep>"
        self.traits = set()

    def plain(self):
        return self._framed(self._attempt([], self._report))

    def retried(self, form, attempts, call_again):
        """The body with a retry written out in it. `call_again` is the recursive call."""
        if form == "recursion":
            again = [f"{self.sleep}(attempt)", f"return {call_again}"]
            handler = _chain([(f"attempt < {attempts}", again)], self._give_up())
            return self._framed(self._attempt([(self._retried_classes(), handler)], self._report))

        def report_and_stop(outcome):
            return self._report(outcome) + ([] if self.reporter.leaves else ["break"])

        handler, exhausted = [f"{self.sleep}(2**attempt)"], self._report(self._any_outcome())
        if self.rng.random() < 0.4:
            handler, exhausted = [*block(f"if attempt == {attempts}", ["raise"]), *handler], []
        attempt = self._attempt([(self._retried_classes(), [*handler, "continue"])], report_and_stop, in_loop=True)
        if form == "for":
            loop = block(f"for attempt in range(1, {attempts + 1})", attempt)
        else:
            loop = ["attempt = 0", *block(f"while attempt < {attempts}", ["attempt += 1", *attempt])]
        if exhausted:
            loop += exhausted if self.reporter.leaves else block("else", exhausted)
        return self._framed(loop)

    def _framed(self, lines):
        if self.reporter.cleanup:
            is_one_try = lines[0] == "try:" and all(line.startswith((" ", "except", "else")) for line in lines[1:])
            lines = (lines if is_one_try else block("try", lines)) + block("finally", self.reporter.cleanup)
        return [*self.reporter.before, *lines, *self.reporter.after]

    def _attempt(self, retry_handlers, report, in_loop=False):
        handlers = self._handlers(report, in_loop)
        for handler in retry_handlers:
            handlers.insert(self.rng.choice([0, 0, self.rng.randint(0, len(handlers))]), handler)
        reading = self._reading(report)
        if not handlers:
            return self.callee.call + reading
        clauses = []
        for classes, body in handlers:
            name = " as exc" if any("exc." in line or "(exc," in line or "from exc" in line for line in body) else ""
            clauses += block(f"except {classes}{name}", body)
        all_leave = all(body[-1].startswith(("return", "raise", "break", "continue")) for _, body in handlers)
        layout = self.rng.choice(["inside try", "else", *(["after try"] * 2 if all_leave else [])])
        self.traits.add(layout)
        if layout == "inside try":
            return block("try", self.callee.call + reading) + clauses
        return block("try", self.callee.call) + clauses + (block("else", reading) if layout == "else" else reading)

    def _reading(self, report):
        branches = [(condition, report(outcome)) for condition, outcome in self.callee.branches]
        success = self.callee.on_success + report("succeeded")
        if self.reporter.leaves:
            return [line for condition, body in branches for line in block(f"if {condition}", body)] + success
        return _chain(branches, success)

    def _handlers(self, report, in_loop):
        [count] = self.rng.choices(range(4), weights=[2, 4, 4, 2])
        pool = self.callee.catchable * 3 + BUILTINS
        caught = list(dict.fromkeys(self.rng.choice(pool) for _ in range(count)))
        if self.rng.random() < 0.3:
            # Usually last, where it belongs; sometimes in front of the handlers that it hides.
            caught.insert(self.rng.choice([len(caught)] * 4 + [0]), _EVERYTHING)
        handlers = []
        for catchable in caught:
            other = self.rng.choice(pool)
            if catchable is not _EVERYTHING and other.name != catchable.name and self.rng.random() < 0.25:
                catchable = Catchable(f"({catchable.name}, {other.name})")
            handlers.append((catchable.name, self._handler_body(catchable, report, in_loop)))
        return handlers

    def _handler_body(self, catchable, report, in_loop):
        actions = ["report"] * 6 + ["raise again"]
        actions += ["branch"] * 10 if catchable.tests else []
        actions += ["swallow"] if self.reporter.may_swallow else []
        actions += ["report and raise"] * 2 if self.reporter.may_raise_after else []
        action = self.rng.choice(actions)
        self.traits.add(action)
        if action == "raise again":
            return ['logger.warning("payment %s did not complete", payment.id)', "raise"]
        if action == "swallow":
            return ['logger.exception("payment %s did not complete", payment.id)', *(["break"] if in_loop else [])]
        if action == "report and raise":
            return [*self._report(self._any_outcome()), "raise"]
        if action == "branch":
            first, second = self.rng.sample(["failed", "unknown"], 2)
            otherwise = ["raise"] if self.rng.random() < 0.2 else _chained(report(second))
            return _chain([(self.rng.choice(catchable.tests), _chained(report(first)))], otherwise)
        return _chained(report(self._any_outcome()))

    def _retried_classes(self):
        return retried_classes(self.rng, self.callee)

    def _give_up(self):
        return ["raise"] if self.rng.random() < 0.4 else _chained(self._report(self._any_outcome()))

    def _any_outcome(self):
        # A wrapper's success needs the charge, which a handler does not have.
        can_guess_success = not self.reporter.leaves and self.rng.random() < 0.04
        return "succeeded" if can_guess_success else self.rng.choice(["failed", "unknown"])

    def _report(self, outcome):
        return self.reporter.report(outcome, self.callee.charge)


def _chained(lines):
    return [f"{line} from exc" if line.startswith("raise ") else line for line in lines]


def retried_classes(rng, callee):
    if rng.random() < 0.3:
        return "Exception"
    names = list(dict.fromkeys(rng.choice(callee.catchable or BUILTINS).name for _ in range(rng.randint(1, 3))))
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def retry_decorator(form, attempts, classes):
    if form == "backoff":
        return f"@<backoff:on_exception>(<backoff:expo>, {classes}, max_tries={attempts})"
    if form == "own decorator":
        return f"@<:with_retries>({attempts}, {classes})"
    options = [f"stop=<tenacity:stop_after_attempt>({attempts})", "wait=<tenacity:wait_fixed>(1)"]
    if classes != "Exception":
        options.append(f"retry=<tenacity:retry_if_exception_type>({classes})")
    if form == "tenacity reraise":
        options.append("reraise=True")
    return f"@<tenacity:retry>({', '.join(options)})"


def own_decorator(is_async):
    define, wait = ("async def", "await ") if is_async else ("def", "")
    attempt = [
        *block("try", [f"return {wait}function(*args, **kwargs)"]),
        *block("except errors", block("if remaining == 0", ["raise"])),
    ]
    wrapper = block(f"{define} wrapper(*args, **kwargs)", block("for remaining in reversed(range(times))", attempt))
    decorate = block("def decorate(function)", ["@<functools:wraps>(function)", *wrapper, "", "return wrapper"])
    return block("def with_retries(times, errors)", [*decorate, "", "return decorate"])
