"""The quick form of benchmarks/settling.py."""

import numpy as np
import pytest

from backtrail.evaluators import sequential
from backtrail.evaluators.statistics import ALPHA, Scores
from tests.evaluators import settling
from tests.evaluators.settling import coins, drawn, plain, rates, settle


def test_equal_arms_are_seldom_called_different_though_every_problem_is_a_look():
    assert 0.02 < settling.chance_of_ever_differing(200) <= ALPHA


@pytest.mark.slow
def test_four_equal_arms_are_seldom_called_different():
    _, different = rates(lambda rng: coins(rng, [0.5] * 4, 200), 40)
    assert different <= ALPHA


def test_a_gap_of_15_points_among_1000_problems_saves_70_percent():
    saved, different = rates(lambda rng: coins(rng, [0.575, 0.425]), 60)
    assert saved >= 0.7 and different == 1


@pytest.mark.slow
def test_both_hold_on_the_answers_of_a_real_model(data):
    pool = settling.read_pool(data / "benchmarks/pools/math500_gpt-oss-20b.jsonl")
    whole = settling.chances(pool)
    short = settling.capped_to(pool, whole.mean() - 0.15)
    assert whole.mean() - short.mean() == pytest.approx(0.15, abs=0.001)

    saved, different = rates(lambda rng: drawn(rng, [whole, short], 1000), 30)
    assert saved >= 0.7 and different == 1
    assert rates(lambda rng: drawn(rng, [short, short], 500), 40)[1] <= ALPHA


def test_the_intervals_of_a_stopped_run_cover_the_truth():
    rng, missed = np.random.default_rng(0), np.zeros(2)
    for _ in range(60):
        a, b = settle(coins(rng, [0.6, 0.45], 300, repeats=3))
        gap, mean = sequential.compare(a, b), sequential.mean_interval(a)
        missed += [not gap.low <= 0.15 <= gap.high, not mean.low <= 0.6 <= mean.high]
    assert missed.max() <= 60 * ALPHA


def test_the_p_value_is_that_of_a_stake_drawn_evenly():
    """After n wins, the mean wealth is the integral of (1 + stake)^n."""
    wealth = (2**11 - 1) / 11
    assert sequential.compare(plain([1] * 10), plain([0] * 10)).p == pytest.approx(2 / wealth, 0.02)


@pytest.mark.parametrize("wins", range(8, 21))
def test_an_interval_leaves_out_zero_just_when_the_test_finds_a_difference(wins):
    a = np.arange(20) < wins
    gap, back = sequential.compare(plain(a), plain(~a)), sequential.compare(plain(~a), plain(a))
    assert (gap.low > 0) == (gap.p < ALPHA) and -1 <= gap.low <= gap.difference <= gap.high <= 1
    assert (back.low, back.high, back.p) == pytest.approx((-gap.high, -gap.low, gap.p))


def test_arms_that_always_agree_are_settled_as_equal():
    same = np.tile(coins(np.random.default_rng(0), [0.5]), (2, 1))
    a, b = settle(same)
    gap = sequential.compare(a, b)
    assert 200 < len(a) < 400 and -0.02 <= gap.low < 0 < gap.high <= 0.02


def test_more_arms_ask_for_more_evidence():
    scores = {"a": plain([1] * 9), "b": plain([0] * 9)}
    assert sequential.undecided(scores, pairs=1) == []
    assert sequential.undecided(scores, pairs=3) == ["a", "b"]


def test_an_arm_with_no_verdict_neither_wins_nor_loses():
    scores = {"a": plain([1] * 40), "b": plain([0] * 40)}
    for name in scores:
        assert sequential.undecided(scores, 1, withheld=[name]) == ["a", "b"]


@pytest.mark.parametrize("rows", [[(-0.1, 1), (1, 1)], [(0, 1), (1, 2)]])
def test_unbounded_or_weighted_scores_get_no_interval_and_no_test(rows):
    scores = Scores.pooled((str(n), *row) for n, row in enumerate(rows))
    assert sequential.mean_interval(scores).low is None
    assert sequential.compare(scores, scores) is None


@pytest.mark.parametrize("count", [1, 20, 21, 1000])
def test_the_looks_cover_every_problem_once(count):
    assert [n for look in sequential.looks(count) for n in look] == list(range(count))
