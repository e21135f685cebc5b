"""From a pool of samples, the chance that a rule solves the problem with k of them.

Each estimate is the mean over the pool's subsets of k. If the samples are independent, that is
unbiased for k fresh ones.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtrail.evaluators import plurality
from backtrail.evaluators.statistics import MeanInterval, Scores, Z, wilson

DRAWS = 1000
"""Where no formula serves and there are more subsets than this, this many are drawn."""
_TIE = 1e-12
"""Sums of weights that differ by less than this share are equal but for rounding."""
_LEAST = 1e-300
"""A weight of zero still puts an answer among the candidates."""


class Sample(NamedTuple):
    ballot: str
    """Equal for answers that vote together. Empty if it gave no answer, and so has no vote."""
    right: bool = False
    score: float | None = None


class Chance(NamedTuple):
    value: float
    variance: float = 0.0
    """The most that drawing subsets can have added. Zero if the value is exact."""


def pass_at(pool: Sequence[Sample], ks: Sequence[int]) -> list[Chance]:
    """Any of the k is right (Chen et al. 2021, arXiv 2107.03374)."""
    right = sum(sample.right for sample in pool)
    return [Chance(1 - _misses(len(pool), right, k)) for k in ks]


def best_of(pool: Sequence[Sample], ks: Sequence[int]) -> list[Chance]:
    """The answer with the top score is right. Equal scores share the chance."""
    if _unanimous(pool):
        return pass_at(pool, ks)
    levels: dict[float, list[bool]] = {}
    for sample in pool:
        if sample.ballot:
            levels.setdefault(sample.score or 0.0, []).append(sample.right)
    chances, above = [0.0] * len(ks), 0
    for _, level in sorted(levels.items(), reverse=True):
        for place, k in enumerate(ks if any(level) else ()):
            on_top = _misses(len(pool), above, k) - _misses(len(pool), above + len(level), k)
            chances[place] += on_top * sum(level) / len(level)
        above += len(level)
    return [Chance(min(chance, 1.0)) for chance in chances]


def majority(pool: Sequence[Sample], ks: Sequence[int], rng: random.Random) -> list[Chance]:
    """The answer with the most votes is right. Tied answers share the chance."""
    if _unanimous(pool):
        return pass_at(pool, ks)
    if len(pool) > plurality.LARGEST:
        return weighted([sample._replace(score=1.0) for sample in pool], ks, rng)
    votes = Counter(sample.ballot for sample in pool if sample.ballot)
    right = Counter(sample.ballot for sample in pool if sample.right)
    answers = sorted(((n, right[ballot] / n) for ballot, n in votes.items()), reverse=True)
    chances = plurality.chances(tuple(answers), len(pool))
    return [Chance(min(float(chances[k]), 1.0)) for k in ks]


def weighted(pool: Sequence[Sample], ks: Sequence[int], rng: random.Random) -> list[Chance]:
    """The answer whose scores add up to the most is right. No score may be negative."""
    if _unanimous(pool):
        return pass_at(pool, ks)
    # Pools of one size draw the same places. Shuffling keeps their errors uncorrelated.
    pool = rng.sample(list(pool), len(pool))
    answers = np.unique([sample.ballot for sample in pool], return_inverse=True)[1]
    weights = np.array([(s.score or _LEAST) if s.ballot else 0.0 for s in pool])
    right = np.array([sample.right for sample in pool], dtype=np.float64)
    shares = np.bincount(answers, right) / np.bincount(answers)
    mixed, chances = bool((shares % 1).any()), []
    for k in ks:
        subsets = _subsets(len(pool), k)
        cells = (answers[subsets] + len(shares) * np.arange(len(subsets))[:, None]).ravel()
        shape = len(subsets), len(shares)
        totals = _sums(cells, weights[subsets], shape)
        top = totals.max(axis=1, keepdims=True)
        winners = totals > np.maximum(top * (1 - _TIE) - _LEAST * len(pool), 0)
        credit = shares
        # The grader tells apart answers that vote together, and any may be the one given.
        if mixed:
            votes = _sums(cells, np.ones(subsets.shape), shape)
            credit = _sums(cells, right[subsets], shape) / np.maximum(votes, 1)
        solved = (winners * credit).sum(axis=1) / np.maximum(winners.sum(axis=1), 1)
        exact = len(subsets) == math.comb(len(pool), k)
        chances.append(Chance(float(solved.mean()), 0.0 if exact else 0.25 / DRAWS))
    return chances


def interval(chances: Scores) -> MeanInterval:
    """Wilson's 95% interval over problems, narrowed as far as they vary less than coins do.

    At a large k nearly every chance is close to 1, and a few problems show none of the rare hard
    ones. So the variance is taken with about two failures and two successes added.
    """
    values, mean = chances.values, chances.mean
    padded = (float(values.sum()) + Z**2 / 2) / (len(values) + Z**2)
    variance = (float(values @ values) + Z**2 / 2) / (len(values) + Z**2) - padded**2
    low, high = wilson(mean, len(values) * padded * (1 - padded) / variance)
    return MeanInterval(mean, min(mean, low), max(mean, high))


def _unanimous(pool: Sequence[Sample]) -> bool:
    """Whether the answers are all right or all wrong, so that it cannot matter which is picked."""
    return len({sample.right for sample in pool if sample.ballot}) < 2


@lru_cache(maxsize=1 << 14)
def _misses(size: int, marked: int, k: int) -> float:
    """The chance that k of `size` samples include none of the marked ones."""
    return math.comb(size - marked, k) / math.comb(size, k)


def _sums(
    cells: NDArray[np.intp], values: NDArray[np.float64], shape: tuple[int, int]
) -> NDArray[np.float64]:
    return np.bincount(cells, values.ravel(), math.prod(shape)).reshape(shape).astype(np.float64)


@lru_cache(maxsize=32)
def _subsets(size: int, k: int) -> NDArray[np.intp]:
    if k in {1, size} or math.comb(size, k) <= DRAWS:
        return np.array(list(itertools.combinations(range(size), k)))
    return _orders(size)[:, :k].copy()


@lru_cache(maxsize=4)
def _orders(size: int) -> NDArray[np.intp]:
    return np.random.default_rng(size).permuted(np.tile(np.arange(size), (DRAWS, 1)), axis=1)
