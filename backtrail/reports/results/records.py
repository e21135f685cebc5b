"""A report's results. Each record's fields, in this order, are the keys of its JSON."""

from dataclasses import dataclass, replace
from typing import Any, Self

from backtrail.evaluators.statistics import MeanInterval
from backtrail.records import Usage, Work

COSTS = ("tokens", "calls", "usd")
Costs = dict[str, float | None]
"""The mean of each of `COSTS` over an arm's episodes. None where it is not known."""


@dataclass(frozen=True)
class MetricScore(MeanInterval):
    problems: int


@dataclass(frozen=True)
class RoleUsage:
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float | None


@dataclass(frozen=True)
class Finished:
    """An arm's scores over the episodes that did not fail or reach a limit."""

    episodes: int
    metrics: dict[str, MetricScore]


@dataclass(frozen=True)
class Revisions:
    rate: float | None
    revised: int
    fixed: int
    broke: int


@dataclass(frozen=True)
class JudgeCounts:
    """Sums of the fields of `Diagnosis` that have these names."""

    judged_right: int
    false_rejects: int
    judged_wrong: int
    false_accepts: int
    undecided: int


@dataclass(frozen=True)
class ClosingAnswers:
    """Answers that the model wrote after its search had found none."""

    episodes: int
    correct: int


@dataclass(frozen=True)
class ArmResult:
    name: str
    episodes: int
    errors: int
    calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None
    metrics: dict[str, MetricScore]
    problems: int
    planned: int
    strategy: str
    agents: dict[str, str]
    control: bool
    oracle: bool
    simulated: bool
    matches: str | None
    per_episode: Costs
    roles: dict[str, RoleUsage]
    models: dict[str, Usage]
    outcomes: dict[str, int]
    first_error: str | None
    mistakes: dict[str, int]
    finished: Finished
    any_candidate: MeanInterval | None
    first_attempt: MeanInterval | None
    revisions: Revisions
    causes: dict[str, int]
    judge: JudgeCounts
    backtracks: int
    curve: str
    """Shared by arms that differ only in their budget or, without one, in their samples."""
    reasoning: dict[str, bool]
    sampling: dict[str, dict[str, Any]]
    replies: dict[str, dict[str, int]]
    lost: dict[str, int]
    """Episodes in which the strategy was not really tried, by what kept it from that."""
    withheld: str | None
    """Why it gets no verdict, if it gets none."""
    closing_answers: ClosingAnswers | None
    """None if some of its episodes are of format 1, which did not mark them."""
    cut_short: int
    """Searches that had an answer when a prompt that was too long ended them."""
    left_out: int
    """Episodes of an unfinished run that have ended, and lie past its complete prefix."""
    sequential: bool
    """It ran until settled, so its intervals and tests are those that hold at any stop."""
    dropped: bool
    spared: int
    """Episodes that it did not need, for that reason."""
    warnings: list[str]
    unmetered: int
    """Episodes that answered with no metered call. With any, all of its costs are None."""
    functions: dict[str, Work]
    """The calls to tools and to the user's own judge, by role."""
    grading: Usage
    """What a model that graded it cost. That is in none of its other costs."""

    @property
    def kind(self) -> str:
        """`oracle`, `control` or `simulated`. Empty for the arm of a real model."""
        flags = {"oracle": self.oracle, "control": self.control, "simulated": self.simulated}
        return next((kind for kind, flag in flags.items() if flag), "")


@dataclass(frozen=True)
class Comparison:
    """Arm `a` minus arm `b`, on the problems that both have."""

    a: str
    b: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    p: float
    p_adjusted: float
    test: str
    problems: int
    unshared: int
    verdict: str
    """`better`, `worse`, `same`, `too_few` or `withheld`."""
    needed: int | None
    """How many problems would settle a verdict of `too_few`."""
    spend: dict[str, Costs] | None
    """The costs of `a` and `b`, if one of them was sized to cost as much as the other."""

    def seen_from(self, arm: str) -> Self:
        """The same comparison, with this one of its two arms as `a`."""
        if self.a == arm:
            return self
        low, high = (None if end is None else -end for end in (self.high, self.low))
        verdict = {"better": "worse", "worse": "better"}.get(self.verdict, self.verdict)
        spend = self.spend and {"a": self.spend["b"], "b": self.spend["a"]}
        swapped = replace(self, a=self.b, b=self.a, verdict=verdict, spend=spend)
        return replace(swapped, difference=-self.difference, low=low, high=high)


@dataclass(frozen=True)
class BreakdownCell:
    arm: str
    row: str
    """The arm's name without the settings that the breakdown is by."""
    values: list[str]
    episodes: int
    metrics: dict[str, MetricScore]


@dataclass(frozen=True)
class Breakdown:
    by: list[str]
    cells: list[BreakdownCell]


@dataclass(frozen=True)
class Overlap:
    a: str
    b: str
    both: int
    only_a: int
    only_b: int
    neither: int


@dataclass(frozen=True)
class PublishedScore:
    arm: str
    metric: str
    value: float
    model: str
    where: dict[str, str]
    ours: MetricScore | None = None
    finished: MetricScore | None = None


@dataclass(frozen=True)
class ModelService:
    """How one model's calls were served. Retries are left out: they depend on timing."""

    model: str
    calls: int
    estimated: int
    adapted: list[str]
    served_by: list[str]
    choose: dict[str, int]


@dataclass(frozen=True)
class MetricKind:
    fraction: bool


@dataclass(frozen=True)
class Saved:
    """The episodes that settling spared, and an estimate of their cost. None if it is unknown."""

    episodes: int
    calls: int | None
    tokens: int | None
    usd: float | None


@dataclass(frozen=True)
class Findings:
    arms: list[ArmResult]
    comparisons: list[Comparison]
    title: str
    environment: str
    problems: int
    metric: str
    metrics: dict[str, MetricKind]
    baseline: str | None
    pareto: dict[str, list[str]]
    """By unit of cost, the front. It leaves out controls, oracles and arms with no verdict."""
    breakdowns: list[Breakdown]
    overlap: Overlap | None
    published: list[PublishedScore]
    caveats: str
    spent: Usage
    """What was really paid: each call once, and none that was reused."""
    service: list[ModelService]
    """For each model, the usage that was estimated and the parameters that were adapted."""
    warnings: list[str]
    saved: Saved | None
