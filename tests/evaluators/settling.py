"""Runs of `--until settled` on scores alone, through the looks and the rule that a run uses."""

import json
import math

import numpy as np

from backtrail.evaluators import sequential
from backtrail.evaluators.paired import holm
from backtrail.evaluators.statistics import ALPHA, Scores


def settle(values):
    """`values` has a row for each arm. Gives each arm's scores when it stopped."""
    count, names = values.shape[1], list(range(len(values)))
    ids, stopped = tuple(map(str, range(count))), {}
    for positions in sequential.looks(count):
        n = positions.stop
        scores = {name: Scores(ids[:n], values[name, :n], np.ones(n)) for name in names}
        stopped |= scores
        if not (names := sequential.undecided(scores, math.comb(len(values), 2))):
            break
    return list(stopped.values())


def called_different(arms):
    """Whether the report would call any two of them different."""
    p = [sequential.compare(a, b).p for n, a in enumerate(arms) for b in arms[:n]]
    return min(holm(p, len(p))) < ALPHA


def plain(values):
    return Scores(
        tuple(map(str, range(len(values)))), np.asarray(values, float), np.ones(len(values))
    )


def chance_of_ever_differing(count):
    """The exact chance that equal arms are called different, with a look after every problem.

    Each arm wins a problem by the toss of a coin. Ties would only give fewer looks.
    """
    open_walks, needed = np.ones(1), 1
    for n in range(1, count + 1):
        open_walks = np.convolve(open_walks, [0.5, 0.5])
        wins = np.arange(n) < needed
        if 2 * needed <= n or sequential.compare(plain(wins), plain(~wins)).p >= ALPHA:
            needed += 1
        open_walks[needed:] = open_walks[: max(0, n + 1 - needed)] = 0
    return 1 - open_walks.sum()


def coins(rng, means, count=1000, repeats=1):
    """Arms that err independently. Near 50%, that is the hardest case for a paired test."""
    return rng.binomial(repeats, np.array(means)[:, None], (len(means), count)) / repeats


def read_pool(path):
    """For each problem, a row for each answer of a real model: is it right, and its tokens."""
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        np.array([(str(answer) == str(row["gold_answer"]), n) for answer, n in row["all_answers"]])
        for row in sorted(rows, key=lambda row: row["problem_num"])
    ]


def chances(pool, cap=math.inf):
    """How often each problem is solved, if an answer of more than `cap` tokens counts as wrong."""
    return np.array([(answers[:, 0] * (answers[:, 1] <= cap)).mean() for answers in pool])


def capped_to(pool, mean):
    """The chances under the least cap that gives this mean."""
    answers = np.concatenate(pool)
    weights = np.concatenate([own[:, 0] / len(own) for own in pool]) / len(pool)
    order = np.argsort(answers[:, 1])
    place = min(np.searchsorted(weights[order].cumsum(), mean), len(order) - 1)
    return chances(pool, answers[order[place], 1])


def drawn(rng, arms, count):
    """One answer of each arm to `count` problems of a pool, which repeat if it has too few."""
    arms = np.array(arms)
    problems = rng.choice(arms.shape[1], count, replace=count > arms.shape[1])
    return (rng.random((len(arms), count)) < arms[:, problems]).astype(float)


def rates(draw, runs, seed=0):
    """The mean share of episodes saved, and the share of runs that call two arms different."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(runs):
        arms = settle(values := draw(rng))
        found.append((1 - sum(map(len, arms)) / values.size, called_different(arms)))
    return np.mean(found, axis=0)
