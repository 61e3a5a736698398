"""The list of rules, read from their manual pages. A rule's module is imported only when it runs."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from paylint.errors import PaylintError
from paylint.findings import Severity
from paylint.suggestions import did_you_mean

_PAGE_HEAD = re.compile(
    r"# (?P<code>PAY\d{3}) (?P<name>\S+)\n\n"
    r"Severity: (?P<severity>error|warning)[^\n]*?(?P<default>On by default|Off until selected)[^\n]*\n\n"
    r"(?P<summary>.+?)(?:\n\n|\n?\Z)",
    re.DOTALL,
)


class Rule(NamedTuple):
    code: str
    name: str
    severity: Severity
    on_by_default: bool
    summary: str
    # The whole manual page, in Markdown.
    page: str
    module: str


@cache
def all_rules() -> dict[str, Rule]:
    """Every rule by its code, in order."""
    pages = [page for folder in import_module("paylint.rules").__path__ for page in Path(folder).glob("*/*.md")]
    rules = sorted(_read_page(page) for page in pages if page.with_suffix(".py").exists())
    return {rule.code: rule for rule in rules}


def _read_page(path: Path) -> Rule:
    page = path.read_text(encoding="utf-8")
    head = _PAGE_HEAD.match(page)
    if head is None:
        raise ValueError(f"{path} does not begin with a title, a severity and a summary")
    return Rule(
        code=head["code"],
        name=head["name"],
        severity="error" if head["severity"] == "error" else "warning",
        on_by_default=head["default"] == "On by default",
        summary=" ".join(head["summary"].split()),
        page=page,
        module=f"paylint.rules.{path.parent.name}.{path.stem}",
    )


def default_codes() -> frozenset[str]:
    return frozenset(code for code, rule in all_rules().items() if rule.on_by_default)


def find_rule(code_or_name: str) -> Rule:
    wanted = code_or_name.strip().lower().replace("_", "-")
    for rule in all_rules().values():
        if wanted in (rule.code.lower(), rule.name):
            return rule
    known = [label for rule in all_rules().values() for label in (rule.code, rule.name)]
    hint = did_you_mean(code_or_name, known) or "; `paylint rules` lists them"
    raise PaylintError(f"unknown rule `{code_or_name}`{hint}")


def expand(selectors: Iterable[str]) -> frozenset[str]:
    """The codes meant by codes, names, prefixes (`PAY1`) and `ALL`."""
    codes: set[str] = set()
    for selector in selectors:
        prefix = selector.strip().upper()
        family = [code for code in all_rules() if prefix == "ALL" or (len(prefix) >= 3 and code.startswith(prefix))]
        codes.update(family or [find_rule(selector).code])
    return frozenset(codes)
