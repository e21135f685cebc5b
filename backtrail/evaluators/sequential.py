"""Tests and intervals that hold whenever a run stops, and the rule that stops it.

A gambler stakes a fixed share of their wealth, problem after problem, on the mean being above m.
If it is not, the chance that their wealth ever grows k-fold is at most 1/k (Ville's inequality).
That also holds for an average over stakes, which is what we use. Waudby-Smith and Ramdas (2024)
call the values of m that are not refuted a betting confidence sequence.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from backtrail.evaluators.paired import NEGLIGIBLE, Difference, on_shared
from backtrail.evaluators.statistics import ALPHA, Floats, MeanInterval, Scores

_STEP = 20
"""Problems between two looks, until a tenth of those that have run is more."""
_ROOTS = (np.arange(40) + 0.5) / 40
# Stakes are spread evenly from 0 to 1, on a grid that is finer near 0, where small gaps are won.
_STAKES, _SHARES = _ROOTS**2, _ROOTS / _ROOTS.sum()
_HALVINGS = 24


class _Bets:
    """On the mean of values from 0 to 1 being high. Their order does not matter to the wealth."""

    def __init__(self, values: Floats) -> None:
        self._values, self._counts = np.unique(values, return_counts=True)
        self._mean = float(values.mean())

    def p(self, mean: float) -> float:
        """The p-value of a true mean of at most `mean`, doubled since the other side is tested."""
        logs = np.log1p(np.outer(_STAKES, self._values / mean - 1)) @ self._counts
        wealth = logs.max() + math.log(_SHARES @ np.exp(logs - logs.max()))
        return math.exp(min(0.0, math.log(2) - wealth))

    def low(self) -> float:
        refuted, plausible = 0.0, self._mean
        for _ in range(_HALVINGS if plausible else 0):
            middle = (refuted + plausible) / 2
            refuted, plausible = (
                (middle, plausible) if self.p(middle) < ALPHA else (refuted, middle)
            )
        return refuted


def testable(scores: Scores) -> bool:
    """A bet is fair only on a plain mean of bounded scores, so not where weights differ."""
    return scores.fractions and bool(np.allclose(scores.weights, scores.weights[:1]))


def mean_interval(scores: Scores) -> MeanInterval:
    """The 95% confidence sequence of a mean. It has no ends unless the scores are `testable`."""
    if not testable(scores):
        return MeanInterval(scores.mean, None, None)
    return MeanInterval(scores.mean, _Bets(scores.values).low(), 1 - _Bets(1 - scores.values).low())


def compare(a: Scores, b: Scores) -> Difference | None:
    """`a` minus `b`. None if they share no problem, or are not `testable`."""
    a, b = on_shared(a, b)
    if not (len(a) and testable(a) and testable(b)):
        return None
    gaps = a.values - b.values
    up, down = _Bets((1 + gaps) / 2), _Bets((1 - gaps) / 2)
    p = min(up.p(0.5), down.p(0.5))
    return Difference(a.mean - b.mean, 2 * up.low() - 1, 1 - 2 * down.low(), p, "betting", gaps)


def looks(problems: int) -> Iterator[range]:
    """The positions of the problems that run before each look."""
    start = 0
    while start < problems:
        yield range(start, start := min(problems, start + max(_STEP, start // 10)))


def undecided(
    scores: Mapping[str, Scores], pairs: int, withheld: Collection[str] = ()
) -> list[str]:
    """The arms that need more problems: none, once all but the leader have lost or equal it.

    The leader is chosen by its score, so the tests are corrected for all `pairs` of arms.
    Nothing is decided about a `withheld` arm, or by it.
    """
    judged = [name for name in scores if name not in withheld and len(scores[name])]
    lost, equal = set(), set()
    if judged:
        leader = max(judged, key=lambda name: scores[name].mean)
        equal.add(leader)
        for name in judged:
            a, b = on_shared(scores[leader], scores[name])
            if name == leader or not len(a):
                continue
            up, down = _Bets((1 + a.values - b.values) / 2), _Bets((1 + b.values - a.values) / 2)
            margin = (1 - NEGLIGIBLE) / 2
            if up.p(0.5) < ALPHA / pairs:
                lost.add(name)
            elif max(up.p(margin), down.p(margin)) < ALPHA / pairs:
                equal.add(name)
    left = [name for name in scores if name not in lost]
    return [] if len(left) < 2 or equal.issuperset(left) else left
