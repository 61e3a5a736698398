"""What a raw SQL statement reads and writes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from paylint.faults.machine import Machine
from paylint.faults.values import Arguments, Condition, Const, Seq, Value, text_of, unknown
from paylint.program.scopes import Located

_STATEMENT = re.compile(
    r"\s*(?:with\b.*?\)\s*)?(update|insert\s+(?:or\s+\w+\s+)?into|delete\s+from|select\b.*?\bfrom)\s+[\"`]?([\w.]+)",
    re.I | re.S,
)
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|(?<!:):(\w+)|\$(\d+)|%s|\?")
_TERM = r"'[^']*'|@\d+"
_ASSIGNMENT = re.compile(rf"(\w+)\s*=\s*({_TERM}|\w+\s*\+)")
_TEST = re.compile(rf"(\w+)\s*(=|!=|<>|not\s+in\b|in\b)\s*\(?((?:\s*(?:{_TERM})\s*,?)+)", re.I)
_AGE = re.compile(
    r"(\w+)\s*([<>])=?\s*(?:now\b|current_timestamp|datetime\(|@\d+)(?:[^']{0,20}'-?(\d+)\s*(second|minute|hour|day))?",
    re.I,
)
_INSERT = re.compile(r"\(([^()]*)\)\s*values\s*\((.*)", re.I | re.S)
_UNIT_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


class Statement(NamedTuple):
    verb: str
    table: str
    values: dict[str, Value]
    # The columns that are added to: `balance = balance + ...`.
    increments: list[str]
    conditions: list[Condition]
    ignores_duplicates: bool


def read_sql(m: Machine, arguments: Arguments, node: Located) -> Statement | None:
    head = _STATEMENT.match(text_of(arguments.positional[0])) if arguments.positional else None
    if not head:
        return None
    bound = list(_bound_values(m, head.string, arguments))
    numbers = iter(range(len(bound)))
    rest = _PLACEHOLDER.sub(lambda _: f"@{next(numbers)}", head.string)
    changes, _, where = re.sub(r"\bwhere\b", "\0", rest, count=1, flags=re.I).partition("\0")

    def value(term: str) -> Value:
        if term.startswith("@") and term[1:].isdigit() and int(term[1:]) < len(bound):
            return bound[int(term[1:])]
        return Const(term.strip("'")) if term.startswith("'") else unknown()

    verb = head[1].split()[0].lower()
    pairs = _ASSIGNMENT.findall(changes) if verb == "update" else []
    if verb == "insert" and (insert := _INSERT.search(changes)):
        terms = [term.strip().partition(")")[0] for term in insert[2].split(",")]
        pairs = list(zip((column.strip() for column in insert[1].split(",")), terms, strict=False))
    conditions = []
    for column, op, terms_text in _TEST.findall(where):
        states = [each for term in re.findall(_TERM, terms_text) if isinstance(each := value(term), Const)]
        if m.vocabulary.ends_with("state_fields", column):
            conditions.append(
                Condition(column, "is" if op.lower() in ("=", "in") else "is not", m.site(node), tuple(states))
            )
    for column, op, count, unit in _AGE.findall(where):
        if m.vocabulary.ends_with("time_fields", column):
            seconds = int(count) * _UNIT_SECONDS[unit.lower()] if count else None
            conditions.append(Condition(column, "older" if op == "<" else "newer", m.site(node), seconds=seconds))
    return Statement(
        verb,
        head[2],
        {column: value(term) for column, term in pairs},
        [column for column, term in pairs if term.endswith("+")],
        conditions,
        bool(re.search(r"on\s+conflict|or\s+ignore|insert\s+ignore", rest, re.I)),
    )


def _bound_values(m: Machine, text: str, arguments: Arguments) -> Iterator[Value]:
    """The value of each placeholder, in order."""
    given = arguments.positional[1:]
    listed = list(given[0].items) if given and isinstance(given[0], Seq) else given
    named = {**m.entries(given[0] if given else None), **arguments.keywords}
    for index, match in enumerate(_PLACEHOLDER.finditer(text)):
        position = int(match[3]) - 1 if match[3] else index
        if match[1] or match[2]:
            yield named.get(match[1] or match[2]) or unknown()
        else:
            yield listed[position] if 0 <= position < len(listed) else unknown()
