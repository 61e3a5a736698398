"""An audit as plain data. Every format renders this, and the JSON is this field for field."""

from dataclasses import dataclass
from typing import Literal

from paylint.chain.hops import Limit

Rating = Literal["safe", "unsafe", "neutral", "unknown"]
Status = Literal["met", "not met", "not visible"]
# What becomes of the payment after a fault.
Result = Literal["failed", "succeeded", "open", "raised", "unrecorded", "undecided"]


@dataclass(frozen=True, order=True)
class Spot:
    """A line, or with line 0 a whole file. The path is relative to the working directory."""

    path: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True)
class Remark:
    text: str
    at: Spot | None = None


@dataclass(frozen=True)
class Symptom:
    """One rule's finding."""

    rule: str
    name: str
    severity: str
    message: str
    at: Spot


@dataclass(frozen=True)
class Problem:
    """One root cause."""

    number: int
    consequence: str
    lead: Symptom
    also: list[Symptom]
    trace: list[Remark]
    fixes: list[str]


@dataclass(frozen=True)
class Verdict:
    rating: Rating
    answer: str
    sentences: list[str]


@dataclass(frozen=True)
class Reaction:
    """What the code does on a fault, and the line that decides it."""

    result: Result
    rating: Rating
    text: str
    at: Spot | None
    # The entry points for which it holds; empty where it holds for all.
    via: tuple[str, ...] = ()


@dataclass(frozen=True)
class FaultRow:
    fault: str
    reactions: list[Reaction]


@dataclass(frozen=True)
class MoneyCall:
    at: Spot
    function: str
    provider: str
    operation: str
    request: str
    rating: Rating
    # A fact has several entries where the ways to the call differ.
    reached_from: list[Remark]
    timeouts: list[Remark]
    budget: list[Remark]
    retries: list[Remark]
    key: list[Remark]
    faults: list[FaultRow]


@dataclass(frozen=True)
class Rung:
    """A hop or, at the end of a chain, the money call."""

    name: str
    limit: Limit
    seconds: float | None
    setting: str
    at: Spot
    gives_up_early: bool = False
    resends_post: bool = False
    assumed: bool = False
    may_be_shorter: bool = False

    @property
    def is_known(self) -> bool:
        return self.limit != "unknown" and not self.may_be_shorter


@dataclass(frozen=True)
class Chain:
    """The way from a customer to the slowest money call, for the routes that share it."""

    routes: list[str]
    stage: str
    hops: list[Rung]
    call: Rung
    rating: Rating
    summary: str

    def share(self, rung: Rung) -> float:
        """The rung's length on a scale that ends at the longest wait. One with no number fills the scale."""
        longest = max(each.seconds or 0 for each in (*self.hops, self.call))
        return rung.seconds / longest if rung.seconds is not None and longest else 1.0


@dataclass(frozen=True)
class Evidence:
    # True speaks for a checklist item, False against it, and None marks what cannot be told.
    holds: bool | None
    text: str
    at: Spot | None = None


@dataclass(frozen=True)
class Check:
    id: str
    topic: str
    title: str
    status: Status
    evidence: list[Evidence]


@dataclass(frozen=True)
class Gap:
    """Things of one kind that paylint could not see, and what would resolve them."""

    title: str
    cases: list[Remark]
    advice: str
    settings: str = ""


@dataclass(frozen=True)
class Audit:
    version: str
    project: str
    python_files: int
    verdict: Verdict
    problems: list[Problem]
    money_calls: list[MoneyCall]
    chains: list[Chain]
    checklist: list[Check]
    unseen: list[Gap]
    # The cited lines and their neighbours, by path and number. Empty when source is left out.
    source: dict[str, dict[int, str]]

    def count(self, status: Status) -> int:
        return sum(check.status == status for check in self.checklist)

    def excerpt(self, at: Spot, before: int = 0, after: int = 0) -> dict[int, str]:
        lines = self.source.get(at.path, {})
        return {number: lines[number] for number in range(at.line - before, at.line + after + 1) if number in lines}
