"""The curves of a run. Each record's fields, in this order, are the keys of its JSON."""

from dataclasses import dataclass
from typing import Literal

Rule = Literal["pass", "majority", "best", "weighted"]
RULE_TITLES: dict[Rule, str] = {
    "majority": "majority vote",
    "weighted": "weighted vote",
    "best": "best-of-k",
    "pass": "pass@k (needs an oracle)",
}


@dataclass(frozen=True)
class Estimate:
    """The share of problems that a rule solves with k of an arm's samples, and its 95% interval."""

    arm: str
    rule: Rule
    k: int
    mean: float
    low: float | None
    high: float | None
    tokens: float | None
    """What k samples cost for one problem, as is `usd`. None where that is not known."""
    usd: float | None
    oracle: bool
    """It takes the gold: to pick the answer, as `pass` does, or in the arm itself."""
    error: float
    """The most standard error that drawing subsets adds to `mean`. Zero if it is exact."""


@dataclass(frozen=True)
class PooledArm:
    """An arm that has curves."""

    arm: str
    kind: str
    """`oracle`, `control` or `simulated`. Empty for the arm of a real model."""
    problems: int
    within: str | None = None
    """An arm that is the same but for having more samples. Tables and figures show only that."""


@dataclass(frozen=True)
class Point:
    """The share of problems that an arm solved as it was run, and what an episode cost."""

    arm: str
    kind: str
    problems: int
    mean: float
    low: float | None
    high: float | None
    calls: float | None
    """Those that made answers or moves, without the judge's."""
    tokens: float | None
    usd: float | None
    reason: str
    """Why it is a point."""
    within: str | None = None
    """As for a `PooledArm`: a sweep's arm of one sample is the beginning of its largest."""


@dataclass(frozen=True)
class RunCurves:
    curves: list[Estimate]
    pools: list[PooledArm]
    points: list[Point]
    notes: list[str]
    """What a reader must know before trusting the numbers."""
    unfinished: bool
    """Only the problems before the run's first missing episode count."""
