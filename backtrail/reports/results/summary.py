"""What one arm scored, spent and got wrong."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, fields
from typing import TypeVar

from backtrail.evaluators import sequential
from backtrail.evaluators.attribution import cause_of
from backtrail.evaluators.losses import loss_of, replies_of
from backtrail.evaluators.statistics import MeanInterval, Scores, mean_interval
from backtrail.records import Episode, Usage, Work
from backtrail.reports.results.losses import withheld
from backtrail.reports.results.merge import ArmEpisodes
from backtrail.reports.results.names import name_without
from backtrail.reports.results.records import (
    COSTS,
    ArmResult,
    ClosingAnswers,
    Finished,
    JudgeCounts,
    MetricScore,
    Revisions,
    RoleUsage,
    Saved,
)

UNFINISHED = frozenset({"truncated", "too_long", "out_of_budget", "failed"})
"""The outcomes that a score over finished responses leaves out."""
_Cost = TypeVar("_Cost")


def scores_of(episodes: Sequence[Episode], metrics: Iterable[str]) -> dict[str, Scores]:
    return {metric: found for metric in metrics if (found := Scores.of(episodes, metric))}


def _interval(entry: ArmEpisodes, scores: Scores) -> MeanInterval:
    return sequential.mean_interval(scores) if entry.sequential else mean_interval(scores)


def metric_scores(entry: ArmEpisodes, scores: Mapping[str, Scores]) -> dict[str, MetricScore]:
    intervals = {name: _interval(entry, values) for name, values in scores.items()}
    return {n: MetricScore(i.mean, i.low, i.high, len(scores[n])) for n, i in intervals.items()}


def summarise(entry: ArmEpisodes, scores: Mapping[str, Scores]) -> ArmResult:
    arm, episodes = entry.arm, entry.episodes
    finished = [episode for episode in episodes if episode.outcome not in UNFINISHED]
    graded = [episode for episode in episodes if episode.outcome != "ungraded" and episode.metrics]
    failed = [episode for episode in episodes if episode.outcome == "failed"]
    metrics = metric_scores(entry, scores)
    all_finished = len(finished) == len(episodes)
    by_role: dict[str, list[Usage]] = {}
    for episode in episodes:
        for role, usage in episode.roles.items():
            by_role.setdefault(role, []).append(usage)
    roles = {role: _total(by_role[role]) for role in sorted(by_role)}
    models = {role: arm.models.get(role, "unknown") for role in roles}
    spend, unmetered = _total(list(roles.values())), sum(e.unmetered for e in episodes)

    def known(cost: _Cost) -> _Cost | None:
        return None if unmetered else cost

    lost, replies = _tally(filter(None, map(loss_of, episodes))), replies_of(episodes)
    return ArmResult(
        name=arm.name,
        episodes=len(episodes),
        errors=len(failed),
        calls=known(spend.calls),
        input_tokens=known(spend.input_tokens),
        output_tokens=known(spend.output_tokens),
        usd=known(spend.usd),
        metrics=metrics,
        problems=len({episode.problem for episode in episodes}),
        planned=arm.planned,
        strategy=arm.strategy,
        agents=arm.agents,
        control=arm.control,
        oracle=arm.oracle,
        simulated=arm.simulated,
        matches=arm.matches or None,
        per_episode={cost: _ratio(known(getattr(spend, cost)), len(episodes)) for cost in COSTS},
        roles={role: RoleUsage(models[role], *astuple(used)) for role, used in roles.items()},
        models={
            model: _total([roles[role] for role in roles if models[role] == model])
            for model in sorted(set(models.values()))
        },
        outcomes=_tally(episode.outcome for episode in episodes),
        first_error=failed[0].error if failed else None,
        mistakes=_tally(episode.mistake for episode in episodes if episode.mistake),
        finished=Finished(
            len(finished),
            metrics if all_finished else metric_scores(entry, scores_of(finished, scores)),
        ),
        any_candidate=_share(entry, graded, "any_candidate"),
        first_attempt=_share(entry, graded, "first_attempt"),
        revisions=_revisions(graded),
        causes=_tally(filter(None, map(cause_of, graded))),
        judge=JudgeCounts(*(_sum(graded, field.name) for field in fields(JudgeCounts))),
        backtracks=_sum(graded, "backtracks"),
        curve=name_without(arm.name, {"budget": ""} | ({} if arm.budget else {"samples": ""})),
        reasoning=arm.reasoning,
        sampling={  # A reward model writes nothing, so it has no cap to show or compare.
            role: own
            for role, own in arm.sampling.items()
            if not arm.models.get(role, "").startswith("reward:")
        },
        replies=replies,
        lost=lost,
        withheld=withheld(arm, len(episodes), lost, replies),
        closing_answers=_closing_answers(episodes),
        cut_short=sum(e.stop == "too_long" and e.answer is not None for e in episodes),
        left_out=len(entry.left_out),
        sequential=entry.sequential,
        dropped=entry.dropped,
        spared=arm.spared,
        warnings=arm.warnings,
        unmetered=unmetered,
        functions=_functions(episodes),
        grading=_total([episode.grading for episode in episodes]),
    )


def _functions(episodes: Sequence[Episode]) -> dict[str, Work]:
    by_role: dict[str, list[Work]] = {}
    for episode in episodes:
        for role, work in episode.functions.items():
            by_role.setdefault(role, []).append(work)
    return {
        role: Work(sum(work.calls for work in own), math.fsum(work.seconds for work in own))
        for role, own in sorted(by_role.items())
    }


def saved(arms: Sequence[ArmResult]) -> Saved | None:
    if not (stopped := [arm for arm in arms if arm.spared]):
        return None

    def cost(unit: str) -> float | None:
        known = [a.spared * mean for a in stopped if (mean := a.per_episode[unit]) is not None]
        return math.fsum(known) if len(known) == len(stopped) else None

    calls, tokens = (None if n is None else round(n) for n in map(cost, ("calls", "tokens")))
    return Saved(sum(arm.spared for arm in stopped), calls, tokens, cost("usd"))


def _closing_answers(episodes: Sequence[Episode]) -> ClosingAnswers | None:
    if any(e.answer and e.roles and not e.replies for e in episodes):
        return None
    closed = [episode for episode in episodes if episode.diagnosis.closing_answer]
    return ClosingAnswers(len(closed), sum(episode.outcome == "correct" for episode in closed))


def _total(usages: Sequence[Usage]) -> Usage:
    prices = [usage.usd for usage in usages if usage.usd is not None]
    return Usage(
        sum(usage.calls for usage in usages),
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        math.fsum(prices) if len(prices) == len(usages) else None,
    )


def _ratio(total: float | None, count: int) -> float | None:
    return total / count if count and total is not None else None


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))


def _sum(episodes: Sequence[Episode], count: str) -> int:
    return sum(getattr(episode.diagnosis, count) for episode in episodes)


def _share(entry: ArmEpisodes, episodes: Sequence[Episode], flag: str) -> MeanInterval | None:
    scores = Scores.pooled((e.problem, float(getattr(e.diagnosis, flag)), 1.0) for e in episodes)
    return _interval(entry, scores) if scores else None


def _revisions(graded: Sequence[Episode]) -> Revisions:
    revised = [episode for episode in graded if episode.diagnosis.revised]
    changes = Counter((e.diagnosis.first_attempt, e.outcome == "correct") for e in revised)
    rate = _ratio(len(revised), len(graded))
    return Revisions(rate, len(revised), fixed=changes[False, True], broke=changes[True, False])


def ranked(arms: Sequence[ArmResult], metric: str) -> list[ArmResult]:
    """Real models, then simulated ones, then controls, each best first. Oracles come last.

    A dropped arm has its score from fewer problems, so it follows those that outlasted it.
    """

    def place(arm: ArmResult) -> tuple[int, int, float]:
        score = arm.metrics[metric].mean if metric in arm.metrics else -math.inf
        kind = ("", "simulated", "control", "oracle").index(arm.kind)
        return kind, arm.spared * arm.dropped, 0 if arm.oracle else -score

    return sorted(arms, key=place)


def leader(arms: Sequence[ArmResult], metric: str) -> ArmResult:
    """The best of the arms that can have a verdict. If none can, the best of all."""
    return min(ranked(arms, metric), key=lambda arm: bool(arm.withheld))


def pareto(arms: Sequence[ArmResult], metric: str, cost: str) -> list[str]:
    """The arms with a model that no other beats at the same cost or less, cheapest first."""
    points = sorted(
        (spend, -arm.metrics[metric].mean, arm.name)
        for arm in arms
        if not (arm.oracle or arm.control or arm.withheld) and metric in arm.metrics
        if (spend := arm.per_episode[cost])
    )
    front = points[:1]
    for point in points[1:]:
        if point[1] < front[-1][1] or point[:2] == front[-1][:2]:
            front.append(point)
    return [name for *_, name in front]
