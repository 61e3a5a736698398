"""The audit as a document: HTML, Markdown or JSON."""

import re
import textwrap
from dataclasses import asdict
from itertools import groupby
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from paylint.audit.chains import wait_in_words
from paylint.audit.model import Audit, Spot
from paylint.audit.quoting import runs
from paylint.audit.summary import CALL_RATINGS
from paylint.reports.escaping import printable
from paylint.reports.machine import to_json
from paylint.reports.text import counted

_CODE_SPAN = re.compile(r"`([^`]+)`")
# Only plain words take a capital: a message may also start with a name, such as nginx.
_OPENING_WORD = re.compile(
    r"^(?:an?|the|this|after|on|no|nothing|add|answer|derive|give|handle|leave|make|move|pass|read|record|remove|replay"
    r"|save|say|set|store|treat|verify|write)(?= )"
)
# What Markdown or a code host acts on: markup, entities, tables, maths, mentions, and addresses that become links.
_MARKDOWN_ACTIVE = re.compile(
    r"[\\`*\[\]<>&|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )"
)


def render(audit: Audit, form: str) -> str:
    if form == "json":
        return to_json(asdict(audit))
    is_html = form == "html"
    environment = Environment(
        loader=PackageLoader("paylint.audit"),
        autoescape=is_html,
        # Every value passes through this, so that no template can forget it.
        finalize=_inert if is_html else _markdown_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    files = {path: index for index, path in enumerate(audit.source, 1)}
    environment.filters.update(
        anchor=lambda at: f"s{files[at.path]}-{at.line}",
        counted=counted,
        dedented=_dedented,
        fenced=_fenced,
        grouped=_grouped,
        link=_markdown_link,
        prose=_html_prose if is_html else _markdown_prose,
        runs=runs,
        sentence=_sentence,
        wait=wait_in_words,
    )
    template = environment.get_template("report.html" if is_html else "report.md")
    return template.render(audit=audit, call_ratings=CALL_RATINGS, Spot=Spot)


def _inert(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


def _grouped(items: list[Any], field: str) -> list[tuple[str, list[Any]]]:
    """Unlike Jinja's `groupby`, in the order given."""
    return [(key, list(group)) for key, group in groupby(items, lambda item: getattr(item, field))]


def _dedented(lines: dict[int, str]) -> list[tuple[int, str]]:
    return list(zip(lines, textwrap.dedent("\n".join(lines.values())).split("\n"), strict=False))


def _sentence(text: str) -> str:
    return _OPENING_WORD.sub(lambda word: word[0].capitalize(), text)


def _html_prose(text: str) -> Markup:
    """Backticks mark code, as they do in a terminal."""
    escaped = str(escape(printable(text)))
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", re.sub(r"(?<=\d) (?=s\b)", "&nbsp;", escaped)))


def _markdown_text(value: object) -> str:
    return value if isinstance(value, Markup) else _MARKDOWN_ACTIVE.sub(r"\\\g<0>", printable(str(value)))


def _markdown_prose(text: str) -> Markup:
    parts = _CODE_SPAN.split(text)
    # In a table, a bar ends the cell even inside a code span.
    is_code = [index % 2 and "|" not in part for index, part in enumerate(parts)]
    return Markup(
        "".join(
            f"`{printable(part)}`" if code else _markdown_text(part) for part, code in zip(parts, is_code, strict=True)
        )
    )


def _markdown_link(at: Spot) -> Markup:
    target = quote(at.path, errors="backslashreplace") + (f"#L{at.line}" if at.line else "")
    return Markup(f"[{_markdown_text(at)}]({target})")


def _fenced(lines: list[str], language: str = "", indent: int = 0) -> Markup:
    """A code block whose fence is longer than any run of backticks in it."""
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(longest + 1, 3)
    return Markup("\n".join(" " * indent + line for line in (fence + language, *map(printable, lines), fence)))
