"""Simulated arms with known means. Run it to print how often the statistics hold."""

import itertools
import sys

import numpy as np
from scipy.special import expit

from backtrail.evaluators.paired import compare, holm
from backtrail.evaluators.statistics import ALPHA, Scores, mean_interval

KINDS = ("right or wrong", "5 repeats", "partial credit", "weighted items", "signed, 3 repeats")


def play(kind, rng, count, skills):
    """For each skill, values and weights. Problems are as hard for one arm as for another."""
    ease, items = rng.normal(0, 1.5, count), rng.integers(1, 13, count)
    arms = []
    for skill in skills:
        # Each arm also has its own good and bad problems, which its repeats share.
        chance, ones = expit(skill + ease + rng.normal(0, 1, count)), np.ones(count)
        if kind == "signed, 3 repeats":
            values = 2 * chance - 1 + rng.normal(0, 0.3, (3, count)).mean(axis=0)
        else:
            tries = {"right or wrong": 1, "5 repeats": 5, "partial credit": 3}.get(kind, items)
            values = rng.binomial(tries, chance) / tries
        arms.append((values, items * ones if kind == "weighted items" else ones))
    return arms


def scores(kind, rng, count, skills):
    problems = tuple(map(str, range(count)))
    return [Scores(problems, *arm) for arm in play(kind, rng, count, skills)]


QUADRATURE = np.polynomial.hermite_e.hermegauss(60)


def truth(kind, skill):
    points, weights = QUADRATURE
    mean = weights @ expit(skill + np.hypot(1.5, 1) * points) / weights.sum()
    return 2 * mean - 1 if kind == "signed, 3 repeats" else mean


def rates(kind, count, draws):
    """Coverage of a mean and of a difference, and how often equal arms are called different."""
    rng, found = np.random.default_rng(0), np.zeros(3)
    for _ in range(draws):
        skill = rng.uniform(-2.5, 2.5)
        a, twin, b = scores(kind, rng, count, [skill, skill, skill - 0.7])
        mean, gap, real = mean_interval(a), compare(a, b), truth(kind, skill)
        found += [
            mean.low <= real <= mean.high,
            gap.low <= real - truth(kind, skill - 0.7) <= gap.high,
            compare(a, twin).p < ALPHA,
        ]
    return found / draws


def any_false_verdict(kind, count, draws, arms=5):
    rng, found = np.random.default_rng(1), 0
    for _ in range(draws):
        equal = scores(kind, rng, count, [rng.uniform(-2.5, 2.5)] * arms)
        p_values = [compare(a, b).p for a, b in itertools.combinations(equal, 2)]
        found += min(holm(p_values, len(p_values))) < ALPHA
    return found / draws


if __name__ == "__main__":
    draws = int(sys.argv[1])
    print("| Scores | Problems | Mean covered | Difference covered | 2 equal arms | 5 equal arms |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind, count in itertools.product(KINDS, (30, 100, 500)):
        found = [*rates(kind, count, draws), any_false_verdict(kind, count, draws // 2)]
        print(f"| {kind} | {count} | {' | '.join(f'{rate:.1%}' for rate in found)} |", flush=True)
