"""Work out a run's curves from its journal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from scipy.special import expit

from backtrail.evaluators import pools as rules
from backtrail.evaluators import sequential
from backtrail.evaluators.pools import Chance, Sample
from backtrail.evaluators.statistics import MeanInterval, Scores
from backtrail.journal.reader import Journal
from backtrail.records import Arm, Episode, total
from backtrail.reports.curves import notes
from backtrail.reports.curves.pooling import PREDICTIONS, NoPool, Pool, pools_of
from backtrail.reports.curves.records import Estimate, Point, PooledArm, Rule, RunCurves
from backtrail.reports.curves.sweeps import with_sweeps_nested
from backtrail.reports.forks import fork_notices
from backtrail.reports.results.prefix import complete_prefix
from backtrail.support.seeds import seeded

_SCORED: tuple[Rule, ...] = ("best", "weighted")
Interval = Callable[[Scores], MeanInterval]


def curves_of(journal: Journal) -> RunCurves:
    """Curves for each arm that has a pool of samples, and a point for every other arm."""
    prefix = complete_prefix(journal, arms := journal.arms())
    found, said = RunCurves([], [], [], [], unfinished=bool(prefix)), list[tuple[str, str]]()
    # The scores of such a run chose its number of problems.
    stopped = bool(journal.manifest.experiment.get("until"))
    interval = sequential.mean_interval if stopped else rules.interval
    for arm in arms:
        counts = prefix.get(arm.name)
        ran = [e for e in journal.episodes(arm.name) if counts is None or e.problem in counts]
        episodes = [episode for episode in ran if episode.metrics]
        said += [(arm.name, note) for note in notes.on_episodes(ran, episodes)]
        if not episodes:
            continue
        try:
            pooled = pools_of(journal, arm, episodes)
        except NoPool as reason:
            found.points.append(_point(arm, episodes, str(reason), interval))
            continue
        if pooled.by_parts:
            found.points.append(_point(arm, episodes, "it votes on each part", interval))
        found.curves.extend(_estimates(arm, pooled.pools, interval))
        found.pools.append(PooledArm(arm.name, _kind(arm), len({e.problem for e in episodes})))
        said += [(arm.name, note) for note in notes.on_pools(arm, pooled)]
    found = with_sweeps_nested(found, arms)
    written = notes.written(said, found, stopped=stopped)
    return replace(found, notes=[*fork_notices(journal.manifest), *written])


def _doubling(size: int) -> list[int]:
    return [*(2**power for power in range((size - 1).bit_length())), size]


def _estimates(arm: Arm, pools: Sequence[Pool], interval: Interval) -> Iterator[Estimate]:
    """Every k has all the problems, so the smallest pool ends the curves."""
    ks = _doubling(min(len(pool.samples) for pool in pools))
    scores = [sample.score for pool in pools for sample in pool.samples if sample.ballot]
    scored = bool(scores) and None not in scores
    logits = notes.are_logits(scores)
    for rule in ("pass", "majority", *(_SCORED if scored else ())):
        chances = [_chances(rule, pool, ks, place, logits) for place, pool in enumerate(pools)]
        for k, at_k in zip(ks, zip(*chances, strict=True), strict=True):
            pairs = list(zip(pools, at_k, strict=True))
            found = interval(Scores.pooled((pool.problem, each.value, 1) for pool, each in pairs))
            error = math.sqrt(sum(chance.variance for chance in at_k)) / len(pools)
            cost = _cost(arm, pools, k, judged=rule in _SCORED)
            oracle = rule == "pass" or arm.oracle
            yield Estimate(
                arm.name, rule, k, found.mean, found.low, found.high, *cost, oracle, error
            )


def _chances(rule: Rule, pool: Pool, ks: list[int], place: int, logits: bool) -> list[Chance]:
    if rule == "pass":
        return rules.pass_at(pool.samples, ks)
    if rule == "best":
        return rules.best_of(pool.samples, ks)
    rng = seeded(pool.problem, place)
    if rule == "majority":
        return rules.majority(pool.samples, ks, rng)
    return rules.weighted(_logistic(pool.samples) if logits else pool.samples, ks, rng)


def _logistic(samples: Sequence[Sample]) -> list[Sample]:
    weights = expit([sample.score or 0.0 for sample in samples]).tolist()
    return [Sample(s.ballot, s.right, w) for s, w in zip(samples, weights, strict=True)]


def _cost(
    arm: Arm, pools: Sequence[Pool], k: int, *, judged: bool
) -> tuple[float | None, float | None]:
    """Mean tokens and dollars. The judge counts only for a rule that reads its scores."""
    bills = [bill for pool in pools for bill in pool.bills if judged or bill.role != "judge"]
    if not bills and arm.strategy == PREDICTIONS:
        return None, None
    tokens = math.fsum(bill.usage.tokens * bill.shares[k - 1] for bill in bills)
    usd = [bill.usage.usd * bill.shares[k - 1] for bill in bills if bill.usage.usd is not None]
    return tokens / len(pools), math.fsum(usd) / len(pools) if len(usd) == len(bills) else None


def _point(arm: Arm, episodes: Sequence[Episode], reason: str, interval: Interval) -> Point:
    found = interval(Scores.pooled((e.problem, float(e.outcome == "correct"), 1) for e in episodes))
    spent, count = total(episode.usage for episode in episodes), len(episodes)
    calls = sum(used.calls for e in episodes for role, used in e.roles.items() if role != "judge")
    elsewhere = arm.strategy == PREDICTIONS and not spent.calls
    unknown = elsewhere or any(episode.unmetered for episode in episodes)
    usd = None if unknown or spent.usd is None else math.fsum(e.usage.usd or 0 for e in episodes)
    return Point(
        arm.name,
        _kind(arm),
        len({episode.problem for episode in episodes}),
        found.mean,
        found.low,
        found.high,
        1.0 if elsewhere else None if unknown else calls / count,
        None if unknown else spent.tokens / count,
        usd and usd / count,
        reason,
    )


def _kind(arm: Arm) -> str:
    flags = {"oracle": arm.oracle, "control": arm.control, "simulated": arm.simulated}
    return next((kind for kind, flag in flags.items() if flag), "")
