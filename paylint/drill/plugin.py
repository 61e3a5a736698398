"""The `drill` fixture, registered with pytest by the `pytest11` entry point."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .provider import Provider


@pytest.fixture
def drill(monkeypatch: pytest.MonkeyPatch) -> Iterator[Provider]:
    """A payment provider on loopback that can charge and then lose the reply. Point your client at `drill.url`."""
    # Imported here so that a run with no drill does not pay for an HTTP server.
    from .provider import Provider
    from .server import LOOPBACK

    # A client that honours HTTP_PROXY would send the drill's requests off the machine.
    exempt = os.environ.get("no_proxy", os.environ.get("NO_PROXY"))
    if exempt != "*":
        monkeypatch.setenv("no_proxy", f"{exempt},{LOOPBACK}" if exempt else LOOPBACK)
    with Provider() as provider:
        yield provider
