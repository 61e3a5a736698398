"""Colour and wrapping for text that a person reads."""

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import click

from paylint.reports.escaping import printable


class Screen(NamedTuple):
    colour: bool = False
    # None for a file or a pipe, where lines are not wrapped.
    width: int | None = None

    def paint(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.colour else text

    def labelled(self, label: str, text: str, hanging: int, **style: Any) -> Iterator[str]:
        """The label in colour, then the text, wrapped to the screen."""
        label, text = printable(label), printable(text)
        if self.width is None:
            yield f"{self.paint(label, **style)} {text}"
            return
        # A placeholder of the label's length keeps it in one piece.
        first, *rest = textwrap.wrap(
            f"{'x' * len(label)} {text}",
            self.width,
            subsequent_indent=" " * hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        yield self.paint(label, **style) + first[len(label) :]
        yield from map(printable, rest)
