"""The metrics of PuzzLing Machines (Şahin et al. 2020), quirks included, and a strict match."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from backtrail.evaluators.translation_notation import (
    TooManyForms,
    canonical,
    prepared,
    readings,
    variants,
)
from backtrail.support.caching import cached_if_short

MAX_HEDGES = 100
"""A prediction that expands to more forms is scored as it is written."""
Words = tuple[str, ...]


class Scores(NamedTuple):
    """Each from 0 to 1, and higher is better."""

    exact_match: float
    strict_match: float
    bleu2: float
    chrf: float
    character: float


@cached_if_short(1 << 12)
def score(prediction: str, reference: str) -> Scores:
    wanted = variants(reference)
    try:
        given = variants(prediction, MAX_HEDGES)
    except TooManyForms:
        given = {prepared(prediction)}
    references = {tuple(form.split()) for form in wanted}
    predictions = {tuple(form.split()) for form in given}
    return Scores(
        exact_match=float(bool(given & wanted)),
        strict_match=float(strict_match(prediction, reference)),
        bleu2=max(_bleu2(words, list(references)) for words in predictions),
        chrf=max(_chrf(ours, theirs) for ours in given for theirs in wanted),
        character=max(_character(ours, theirs) for ours in predictions for theirs in references),
    )


@cached_if_short(1 << 12)
def strict_match(prediction: str, reference: str) -> bool:
    """Whether every reading of the prediction is a reading of the reference, tags and all."""
    if canonical(prediction) == canonical(reference):
        return True
    wanted = readings(reference)
    try:
        return readings(prediction, MAX_HEDGES) <= wanted
    except TooManyForms:
        return False


def _grams(items: Words | str, n: int) -> Counter[Words | str]:
    return Counter(items[start : start + n] for start in range(len(items) - n + 1))


def _bleu2(words: Words, references: Sequence[Words]) -> float:
    matched = []
    for n in (1, 2):
        allowed: Counter[Words | str] = Counter()
        for reference in references:
            allowed |= _grams(reference, n)
        matched.append((_grams(words, n) & allowed).total())
    if not matched[0]:
        return 0.0
    # With no bigram in common, half of one is counted.
    precisions = matched[0] / len(words) * (matched[1] or 0.5) / max(1, len(words) - 1)
    closest = min(map(len, references), key=lambda length: (abs(length - len(words)), length))
    return math.sqrt(precisions) * min(1.0, math.exp(1 - closest / len(words)))


def _chrf(prediction: str, reference: str) -> float:
    """The mean F-score, with beta 2, over runs of one, two and three characters."""
    total = 0.0
    for n in (1, 2, 3):
        ours, theirs = (_grams(t.strip().replace(" ", ""), n) for t in (prediction, reference))
        if matched := (ours & theirs).total():
            total += 5 * matched / (4 * theirs.total() + ours.total())
    return total / 3


def _character(words: Words, reference: Words) -> float:
    """One minus characTER: move phrases while that helps, then count edits of characters."""
    if not words:
        return 0.0
    shifted, distance = words, Levenshtein.distance(words, reference)
    while distance:
        moves = ((-Levenshtein.distance(s, reference), s) for s in _shifts(shifted, reference))
        closeness, best = max(moves, default=(-distance, shifted))
        if -closeness >= distance:
            break
        shifted, distance = best, -closeness
    text = " ".join(shifted)
    cost = Levenshtein.distance(text, " ".join(reference)) + _shift_cost(words, shifted)
    return 1 - min(1.0, cost / len(text))


def _shifts(words: Words, reference: Words) -> Iterator[Words]:
    for i, word in enumerate(words):
        for j, wanted in enumerate(reference):
            if i != j and word == wanted:
                end = i + _common_run(words[i:], reference[j:])
                rest = words[:i] + words[end:]
                yield rest[:j] + words[i:end] + rest[j:]


def _shift_cost(original: Words, shifted: Words) -> float:
    """Each phrase that moved to the right costs the mean length of its words."""
    cost, i = 0.0, 0
    while i < len(original):
        run = 1
        if original[i] != shifted[i] and original[i] in shifted[i + 1 :]:
            run = _common_run(original[i:], shifted[shifted.index(original[i], i + 1) :])
            cost += sum(map(len, original[i : i + run])) / run
        i += run
    return cost


def _common_run(one: Words, other: Words) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
