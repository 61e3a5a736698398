"""Runs generated programs for real against the drill provider, and records what they did."""

import asyncio
import importlib
import inspect
import logging
import os
import sys
import tempfile
import types
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import stripe

from paylint.drill.provider import Provider

from .fast_time import SkippingLoop, no_waiting, short_socket_timeouts

# Each fault's drill step. It holds for every attempt of a run.
FAULTS = {
    "refused": "refuse",
    "read_timeout": "stall",
    "reset": "reset",
    "truncated": "truncate",
    "500_json": "500",
    "502_html": "502",
    "decline": "decline",
    "success": "succeed",
}
_STRIPE_GLOBALS = ("api_key", "api_base", "max_network_retries", "default_http_client")


@dataclass(frozen=True)
class Observation:
    # The last status saved: "succeeded", "failed", "unknown" or "untouched".
    status: str
    # Every status saved, in order.
    writes: tuple
    # The class of the exception that left the entry function, as `module.Name`, or None.
    escaped: str | None
    # "not sent", "one request", or for a repeated request "same key", "different keys" or "no key".
    keys: str
    requests: int
    charges: int


class Model:
    """The payment record that a program is given, and the base of its own `Payment` class."""

    def __init__(self):
        self.id = 7
        self.reference = "order-1042"
        self.amount = 2400
        self.currency = "eur"
        self.card_token = "tok_visa"
        self.idempotency_key = "0b6f6c1e-stored"
        self.request_key = None
        self.status = "created"
        self.saved = []

    def save(self):
        self.saved.append(self.status)


def observe_all(programs):
    """Yield each program with its observations: a dict from each name in FAULTS to an Observation."""
    for program in programs:
        yield program, observe(program)


def observe(program):
    with tempfile.TemporaryDirectory() as folder, no_waiting(), _no_logging():
        program.write(Path(folder))
        return {fault: _run(program, folder, step) for fault, step in FAULTS.items()}


def _run(program, folder, step):
    with Provider() as provider, _imported(program, folder, provider.url) as module:
        provider.shape("stripe" if program.traits["client"].startswith("stripe") else "generic")
        provider.script(step)
        payment = getattr(module, "Payment", Model)()
        escaped = _call(getattr(module, program.entry_function), payment, stalls=step == "stall")
        keys = [attempt.key for attempt in provider.attempts]
        charges = len(provider.charges)
    writes = tuple(program.outcomes[status] for status in payment.saved if status != "created")
    return Observation(writes[-1] if writes else "untouched", writes, escaped, _classify(keys), len(keys), charges)


def _call(entry, payment, stalls):
    """Run the entry function; return the name of the exception that escapes it."""
    try:
        if inspect.iscoroutinefunction(entry):
            with closing(SkippingLoop() if stalls else asyncio.new_event_loop()) as loop:
                loop.run_until_complete(entry(payment))
        else:
            with short_socket_timeouts() if stalls else nullcontext():
                entry(payment)
    except Exception as error:
        return f"{type(error).__module__}.{type(error).__name__}"
    return None


def _classify(keys):
    if len(keys) < 2:
        return "one request" if keys else "not sent"
    if len(set(keys)) > 1:
        return "different keys"
    return "same key" if keys[0] else "no key"


@contextmanager
def _imported(program, folder, url):
    """The program's entry module, freshly imported. Whatever it sets process-wide is put back afterwards."""
    orm = types.ModuleType("orm")
    orm.Model = Model
    environment = {"PSP_BASE_URL": url, "PSP_API_KEY": "sk_test_drill", "no_proxy": "*"}
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch.multiple(
            stripe, enable_telemetry=False, **{name: getattr(stripe, name) for name in _STRIPE_GLOBALS}
        ),
        mock.patch.object(sys, "path", [folder, *sys.path]),
    ):
        sys.modules["orm"] = orm
        try:
            yield importlib.import_module(program.entry_module)
        finally:
            sys.path_importer_cache.pop(folder, None)
            for name in ("orm", *(Path(file).stem for file in program.files)):
                sys.modules.pop(name, None)


@contextmanager
def _no_logging():
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
