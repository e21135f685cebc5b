"""Each rule applied to every subset in turn, in exact fractions."""

import itertools
from fractions import Fraction
from statistics import mean


def solved(rule, subset):
    answers = [sample for sample in subset if sample.ballot]
    if rule == "pass" or not answers:
        return any(sample.right for sample in answers)
    if rule == "best":
        top = max(sample.score for sample in answers)
        return mean(Fraction(sample.right) for sample in answers if sample.score == top)
    camps = [[s for s in answers if s.ballot == b] for b in {sample.ballot for sample in answers}]
    votes = [
        len(c) if rule == "majority" else sum(Fraction(str(s.score)) for s in c) for c in camps
    ]
    winners = [camp for camp, own in zip(camps, votes, strict=True) if own == max(votes)]
    return mean(Fraction(sum(sample.right for sample in camp), len(camp)) for camp in winners)


def counted(rule, pool, k):
    subsets = list(itertools.combinations(pool, k))
    return float(sum(solved(rule, subset) for subset in subsets) / len(subsets))
