"""The difference between two arms, on the problems that both have."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import bdtr, ndtr, ndtri

from backtrail.evaluators.statistics import Floats, Scores, Z, critical_value, wilson

NEGLIGIBLE = 0.02
"""A difference too small to be worth more problems."""
POWER = 0.8
_RESAMPLES = 2000
_LARGE = 300
"""Past this many problems, the normal curve stands in for resampling and for enumeration."""
_GRID = 60
"""Differences are counted in this many steps of the largest, which is exact up to six repeats."""


@dataclass(frozen=True)
class Difference:
    """The first arm's score minus the second's."""

    difference: float
    low: float | None
    high: float | None
    p: float
    test: str
    gaps: Floats
    """What each shared problem adds. Their mean is the difference."""

    def needed(self, alpha: float) -> int:
        """About how many problems a test needs to detect this difference with 80% power."""
        size, moved = max(abs(self.difference), NEGLIGIBLE), float(np.abs(self.gaps).sum())
        step = float(self.gaps @ self.gaps) / moved if moved else 1.0
        square = max(float(np.square(self.gaps).mean()), size * step, size**2)
        reach = ndtri(1 - alpha / 2) * square**0.5 + ndtri(POWER) * (square - size**2) ** 0.5
        # Connor's formula (1987), with two allowances for an exact test: a continuity correction
        # if each arm wins some problems, and enough wins for significance if one arm wins all.
        mixed = 1 - size * step / square
        count = float(reach / size) ** 2 + 2 * mixed * step / size
        count = max(count, math.log2(2 / alpha) * step / size, len(self.gaps) + 1)
        unit = int(10 ** max(0, int(math.log10(count)) - 1))
        return math.ceil(count / unit) * unit


def on_shared(a: Scores, b: Scores) -> tuple[Scores, Scores]:
    if a.problems == b.problems:
        return a, b
    shared = set(a.problems) & set(b.problems)
    return a.only(shared), b.only(shared)


def compare(a: Scores, b: Scores) -> Difference | None:
    """A paired test and interval for `a` minus `b`. None if they share no problem."""
    a, b = on_shared(a, b)
    if not (count := len(a)):
        return None
    difference, shares = a.mean - b.mean, (a.shares + b.shares) / 2
    # Where both arms weigh a problem alike, this is its share times the gap between its values.
    noise = a.shares * (a.values - a.mean) - b.shares * (b.values - b.mean)
    gaps = np.round(count * (noise + shares * difference), 10)
    if _is_binary(a) and _is_binary(b):
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        low, high = _tango(wins, losses, count), -_tango(losses, wins, count)
        return Difference(difference, low, high, mcnemar(wins, losses), "mcnemar", gaps)
    return Difference(difference, *_interval(a, b, noise), sign_flip(gaps), "sign-flip", gaps)


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p-value, from the problems that only one of the arms solved."""
    count = wins + losses
    return min(1.0, 2 * float(bdtr(min(wins, losses), count, 0.5))) if count else 1.0


def sign_flip(gaps: Floats) -> float:
    """The two-sided p-value of a paired permutation test. On binary scores it is McNemar's."""
    if not len(gaps := gaps[gaps != 0]):
        return 1.0
    steps = np.ceil(np.abs(gaps) / np.abs(gaps).max() * _GRID - 1e-6).astype(int).clip(1)
    if steps.min() == _GRID:
        return mcnemar(int((gaps > 0).sum()), int((gaps < 0).sum()))
    if len(gaps) > _LARGE:
        return 2 * float(ndtr(-abs(gaps.sum()) / math.sqrt(gaps @ gaps)))
    steps //= np.gcd.reduce(steps)
    ways = np.zeros(1 + min(steps[gaps > 0].sum(), steps[gaps < 0].sum()))
    ways[0] = 1
    for step in steps:
        ways[step:] += ways[:-step]
    return min(1.0, 2 * float(ways.sum()) / 2.0 ** len(steps))


def holm(p_values: Sequence[float], family: int) -> list[float]:
    """Holm's adjustment. Tests of the `family` that were not made count as p = 1."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (family - rank) * p_values[place]))
    return adjusted


def _is_binary(scores: Scores) -> bool:
    return bool(((scores.values == 0) | (scores.values == 1)).all() and np.ptp(scores.weights) == 0)


def _tango(wins: int, losses: int, count: int) -> float:
    """The lower end of Tango's score interval (1998) for a difference of paired proportions."""
    fine = 10**7

    def plausible(point: int) -> bool:
        delta = point / fine
        slope = (2 * count - wins + losses) * delta - wins - losses
        root = math.sqrt(max(0.0, slope**2 + 8 * count * losses * delta * (1 - delta)))
        variance = (root - slope) / 2 + count * delta * (1 - delta)
        return wins - losses - count * delta <= Z * math.sqrt(max(0.0, variance))

    return bisect.bisect_left(range(-fine, fine), True, key=plausible) / fine - 1


def _interval(a: Scores, b: Scores, noise: Floats) -> tuple[float | None, float | None]:
    """The paired bootstrap over problems, at percentiles widened for a small sample."""
    difference, error = a.mean - b.mean, math.sqrt(noise @ noise)
    effective, bounded = 1 / float(a.shares @ a.shares), a.fractions and b.fractions
    if error < 1e-12 and bounded:
        # Resampling sees no spread, yet a share of all problems this large may have been missed.
        unseen = wilson(0, effective)[1]
        return difference - unseen * (1 + difference), difference + unseen * (1 - difference)
    if len(a) == 1:
        return None, None
    reach = critical_value(effective)
    if len(a) > _LARGE:
        return difference - reach * error, difference + reach * error
    columns = np.stack([a.values * a.weights, a.weights, b.values * b.weights, b.weights], axis=1)
    sums, tail = _resamples(len(a)) @ columns, float(ndtr(-reach))
    low, high = np.quantile(sums[:, 0] / sums[:, 1] - sums[:, 2] / sums[:, 3], [tail, 1 - tail])
    return min(difference, float(low)), max(difference, float(high))


@lru_cache(maxsize=4)
def _resamples(count: int) -> Floats:
    """How often each resample draws each problem."""
    drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    return drawn.astype(np.float64)
