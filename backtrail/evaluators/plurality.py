"""The exact chance that the most common of k answers is right, for every k at once.

Subsets are counted by polynomials: the coefficient of x^k is the number of subsets of k. For each
winning number of votes t, every answer gives a factor for having fewer than t votes, plus z times
one for having just t. A winner that ties with j others earns 1 / (j + 1). That is the integral of
z^j from 0 to 1, which Gauss-Legendre quadrature gives exactly.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from backtrail.evaluators.statistics import Floats

LARGEST = 256
"""The largest pool that is counted. The work can grow as the cube of its size."""
Votes = tuple[int, float]
"""How many samples gave an answer, and the share of them that are right."""


@lru_cache(maxsize=1 << 12)
def chances(answers: tuple[Votes, ...], size: int) -> Floats:
    """The chance at each k from 0 to `size`. `answers` come most common first."""
    (most, share), (second, _) = [*answers, (0, 0.0)][:2]
    # With more votes than any other answer has in the whole pool, the first wins alone.
    alone = _binomials(most) * (np.arange(most + 1) > second)
    won = share * np.convolve(alone, _binomials(size - most))
    for votes in range(1, second + 1):
        able = [answer for answer in answers if answer[0] >= votes]
        if any(share for _, share in able):
            won += _won_with(votes, able, size)
    return won / _binomials(size)


def _won_with(votes: int, able: Sequence[Votes], size: int) -> Floats:
    """The subsets that a right answer wins with just so many votes. Only the `able` have them."""
    z, weights = _quadrature(len(able) // 2 + 1)
    others = size - sum(count for count, _ in able)
    # At each z, one polynomial before the winner is named, and one after.
    ways = np.zeros((2, len(z), size + 1))
    ways[0, :, : others + 1] = _binomials(others)
    for count, share in able:
        reached = ways[..., :-votes] * _binomials(count)[votes]
        # No degree passes `size`, so the rows can be multiplied end to end.
        fewer = np.convolve(ways.ravel(), _binomials(count)[:votes])
        ways = fewer[: ways.size].reshape(ways.shape)
        ways[..., votes:] += z[:, None] * reached
        ways[1, :, votes:] += share * reached[0]
    return np.asarray(weights @ ways[1])


@lru_cache(maxsize=LARGEST + 1)
def _binomials(count: int) -> Floats:
    return np.array([float(math.comb(count, k)) for k in range(count + 1)])


@lru_cache(maxsize=LARGEST)
def _quadrature(points: int) -> tuple[Floats, Floats]:
    z, weights = np.polynomial.legendre.leggauss(points)
    return (z + 1) / 2, weights / 2
