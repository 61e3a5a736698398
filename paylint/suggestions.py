"""Errors for a name that paylint does not know, with the one that was probably meant."""

from collections.abc import Collection, Iterable

from paylint.errors import PaylintError


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a sentence, `; did you mean ...?`, or nothing where no known name is close."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else ""


def reject_unknown_keys(keys: Iterable[str], known: Collection[str], where: str) -> None:
    """Raise for the first key that is not known. `where` names the file and table, as in `paylint.toml: [[hops]]`."""
    for key in keys:
        if key not in known:
            hint = did_you_mean(key, known) or f"; the keys are {', '.join(sorted(known))}"
            raise PaylintError(f"{where}: unknown key `{key}`{hint}")
