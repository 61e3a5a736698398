"""Standard output and standard error: colour, width, progress and a reader that goes away."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from paylint.errors import PaylintError
from paylint.reports.escaping import printable
from paylint.reports.screen import Screen

_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


def screen(colour: str = "auto") -> Screen:
    """Standard output as it is. `colour` is `auto`, `always` or `never`."""
    interactive = sys.stdout.isatty()
    if colour == "auto":
        wanted = (interactive and os.environ.get("TERM") != "dumb") or bool(os.environ.get("FORCE_COLOR"))
        colour = "always" if wanted and not os.environ.get("NO_COLOR") else "never"
    return Screen(colour == "always", _width() if interactive else None)


def show(output: str | bytes) -> None:
    """Print a report. A reader that has seen enough, such as `head`, does not change the exit status."""
    try:
        click.echo(output, nl=False, color=True)
    except OSError as error:
        # Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise PaylintError(f"cannot write the report: {error.strerror}") from None


def remark(line: str) -> None:
    click.echo(printable(line), err=True)


class ProgressBar:
    """Appears only in a terminal, and only once a run has taken long enough to wonder about."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._drawn = 0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() < self._next_draw or not total:
            return
        self._next_draw = time.monotonic() + _REDRAW_SECONDS
        cells = max(min(_width() - 24, 30), 4)
        filled = cells * min(done, total) // total
        self._draw(f"Checking [{'#' * filled}{'-' * (cells - filled)}] {done}/{total}")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        click.echo(f"\r{line.ljust(self._drawn)}\r", err=True, nl=False)
        self._drawn = len(line)


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.clear()


def _width() -> int:
    from shutil import get_terminal_size

    return max(get_terminal_size().columns, 30)
