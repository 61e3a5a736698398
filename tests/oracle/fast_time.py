"""Takes the waiting out of a run, so that programs keep realistic timeouts and backoff in their source.

A timeout is shortened only while the provider stalls, and only the wait for its reply can run out. A busy machine
therefore changes no observation.
"""

import asyncio
import selectors
import socket
import ssl
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import anyio

_MOMENT = 0.002


@contextmanager
def no_waiting():
    """Skip backoff sleeps, and the loading of certificates, which costs more than a whole run and HTTP never uses."""
    real_sleep = asyncio.sleep

    async def yield_once(delay, result=None):
        return await real_sleep(0, result)

    with ExitStack() as patches:
        for owner, name, replacement in (
            (time, "sleep", lambda seconds: None),
            (asyncio, "sleep", yield_once),
            (anyio, "sleep", yield_once),
            (ssl.SSLContext, "load_verify_locations", lambda *args, **kwargs: None),
            (ssl.SSLContext, "load_default_certs", lambda *args, **kwargs: None),
        ):
            patches.enter_context(mock.patch.object(owner, name, replacement))
        yield


def short_socket_timeouts():
    """On loopback, connecting and sending do not wait, so only the read can time out."""
    real_settimeout = socket.socket.settimeout

    def settimeout(self, seconds):
        real_settimeout(self, seconds and min(seconds, _MOMENT))

    return mock.patch.object(socket.socket, "settimeout", settimeout)


class _SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        is_sending = any(key.events & selectors.EVENT_WRITE for key in self.get_map().values())
        if not timeout or is_sending:
            return super().select(timeout)
        events = super().select(_MOMENT)
        if not events:
            self.now += timeout
        return events


class SkippingLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock stands still while there is work, and jumps to the next timer when there is none."""

    def __init__(self):
        self._clock = _SkippingSelector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now
