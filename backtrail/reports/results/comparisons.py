"""Which pairs of arms are compared, and what each comparison finds."""

import itertools
import math
from collections.abc import Mapping, Sequence

from backtrail.evaluators import sequential
from backtrail.evaluators.paired import NEGLIGIBLE, Difference, compare, holm
from backtrail.evaluators.statistics import ALPHA, Scores
from backtrail.reports.results.records import (
    ArmResult,
    Comparison,
)
from backtrail.reports.results.summary import leader

MAX_ALL_PAIRS = 40
"""With more arms, each is compared with the leader alone."""
_STRICTER = 40
"""A sequential test needs about as many problems as a plain one at a level this much stricter."""


def comparisons(
    arms: Sequence[ArmResult],
    scores: Mapping[str, Mapping[str, Scores]],
    metric: str,
    baseline: str | None,
) -> list[Comparison]:
    """Oracle arms are compared only with each other, and corrected as a family of their own."""
    found = []
    for oracle in (False, True):
        peers = [arm for arm in arms if arm.oracle == oracle and metric in arm.metrics]
        pairs, skipped = _pairs(peers, metric, baseline)
        results = []
        for a, b in pairs:
            test = sequential.compare if a.sequential or b.sequential else compare
            if result := test(scores[a.name][metric], scores[b.name][metric]):
                results.append((a, b, result))
        family = len(results) + skipped
        adjusted = holm([result.p for *_, result in results], family)
        for (a, b, result), p_adjusted in zip(results, adjusted, strict=True):
            found.append(_comparison(a, b, metric, result, p_adjusted, family))
    return found


def _pairs(
    arms: Sequence[ArmResult], metric: str, baseline: str | None
) -> tuple[list[tuple[ArmResult, ArmResult]], int]:
    """The pairs to test, and how many more the correction must count.

    The leader is chosen by its score, so testing against it alone counts as testing every pair.
    """
    named = {arm.name: arm for arm in arms}
    if baseline is None and len(arms) <= MAX_ALL_PAIRS:
        return list(itertools.combinations(arms, 2)), 0
    centre = leader(arms, metric) if baseline is None else named.get(baseline)
    pairs = [(arm, centre) for arm in arms if centre and arm is not centre]
    for arm in arms:
        if (rival := named.get(arm.matches or "")) and centre is not arm and centre is not rival:
            pairs.append((rival, arm))
    return pairs, math.comb(len(arms), 2) - len(pairs) if baseline is None else 0


def _comparison(
    a: ArmResult, b: ArmResult, metric: str, result: Difference, p_adjusted: float, family: int
) -> Comparison:
    low, high, shared = result.low, result.high, len(result.gaps)
    if a.withheld or b.withheld:
        verdict = "withheld"
    elif p_adjusted < ALPHA:
        verdict = "better" if result.difference > 0 else "worse"
    elif low is not None and high is not None and max(-low, high) <= NEGLIGIBLE:
        verdict = "same"
    else:
        verdict = "too_few"
    alpha = ALPHA / family / (_STRICTER if a.sequential or b.sequential else 1)
    matched = a.matches == b.name or b.matches == a.name
    return Comparison(
        a=a.name,
        b=b.name,
        metric=metric,
        difference=result.difference,
        low=low,
        high=high,
        p=result.p,
        p_adjusted=p_adjusted,
        test=result.test,
        problems=shared,
        unshared=sum(arm.metrics[metric].problems - shared for arm in (a, b)),
        verdict=verdict,
        needed=result.needed(alpha) if verdict == "too_few" else None,
        spend={"a": a.per_episode, "b": b.per_episode} if matched else None,
    )
