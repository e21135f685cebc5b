"""The estimates from a pool, against counting every subset."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from backtrail.evaluators import plurality, pools
from backtrail.evaluators.pools import Sample
from backtrail.evaluators.statistics import Scores, wilson
from tests.evaluators.subsets import counted

answers = st.builds(
    Sample, st.sampled_from("abcd"), st.booleans(), st.sampled_from([0, 0.1, 0.2, 0.3, 1])
)


def estimated(rule, pool, ks, seed=0):
    if rule in {"pass", "best"}:
        return {"pass": pools.pass_at, "best": pools.best_of}[rule](pool, ks)
    return getattr(pools, rule)(pool, ks, random.Random(seed))


@pytest.mark.parametrize("rule", ["pass", "majority", "best", "weighted"])
@given(st.lists(answers | answers | st.just(Sample("")), min_size=1, max_size=8))
def test_every_rule_is_the_mean_over_all_subsets(rule, pool):
    ks = range(1, len(pool) + 1)
    found = estimated(rule, pool, ks)
    assert [each.value for each in found] == pytest.approx([counted(rule, pool, k) for k in ks])
    assert not any(each.variance for each in found)


def test_a_majority_of_the_largest_pool_is_hypergeometric():
    pool = [Sample("a", True)] * 140 + [Sample("b")] * (plurality.LARGEST - 140)
    (odd, even) = estimated("majority", pool, [63, 128])
    assert odd.value == pytest.approx(hypergeom.sf(31, len(pool), 140, 63), rel=1e-12)
    right = hypergeom(len(pool), 140, 128)
    assert even.value == pytest.approx(right.sf(64) + right.pmf(64) / 2, rel=1e-12)


def test_a_tie_of_many_is_shared():
    pool = [Sample(str(n), n == 0) for n in range(80)]
    assert [c.value for c in estimated("majority", pool, [1, 7, 80])] == pytest.approx([1 / 80] * 3)


@pytest.mark.parametrize(("rule", "size"), [("weighted", 40), ("majority", 300)])
def test_drawn_subsets_are_unbiased_and_within_their_stated_error(rule, size):
    right = size * 11 // 20
    pool = [Sample("a", True, 0.5)] * right + [Sample("b", False, 0.5)] * (size - right)
    found = list(itertools.chain(*(estimated(rule, pool, [9], seed) for seed in range(100))))
    errors = np.array([each.value for each in found]) - hypergeom.sf(4, size, right, 9)
    stated = math.sqrt(found[0].variance)

    assert 0.5 * stated < errors.std() < 1.2 * stated
    assert abs(errors.mean()) < 3 * stated / math.sqrt(len(found))


def scores(values):
    return Scores(tuple(map(str, range(len(values)))), np.array(values), np.ones(len(values)))


def test_right_or_wrong_scores_get_wilsons_interval():
    found = pools.interval(scores([1.0] * 27 + [0.0] * 3))
    assert (found.low, found.high) == pytest.approx(wilson(0.9, 30))


@pytest.mark.parametrize("k", [1, 8, 64])
def test_the_interval_covers_though_hard_problems_are_rare(k):
    rng = np.random.default_rng(k)
    chances = 1 - (1 - rng.beta(4, 1, 20_000) * (rng.random(20_000) > 0.04)) ** k
    found = [pools.interval(scores(rng.choice(chances, 30))) for _ in range(500)]
    assert np.mean([each.low <= chances.mean() <= each.high for each in found]) > 0.93
