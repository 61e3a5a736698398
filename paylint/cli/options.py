"""Reading and completing the options that name rules."""

import click

from paylint.catalogue import all_rules, expand
from paylint.errors import PaylintError


def complete_rule(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    earlier, comma, last = incomplete.rpartition(",")
    labels = [*all_rules(), *(rule.name for rule in all_rules().values())]
    return [earlier + comma + label for label in labels if label.lower().startswith(last.lower())]


def rule_codes(context: click.Context, parameter: click.Parameter, lists: tuple[str, ...]) -> frozenset[str] | None:
    """The codes in a repeatable option's comma lists; None if it was not given."""
    if not lists or context.resilient_parsing:
        return None
    selectors = " ".join(lists).replace(",", " ").split()
    if parameter.name == "select" and not selectors:
        raise PaylintError("--select names no rule, so nothing would be checked")
    return expand(selectors)
