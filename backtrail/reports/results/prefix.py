"""Which episodes of an unfinished run count.

Episodes end out of order, and quick ones are often the successes. So all that have ended are no
fair sample, but the problems before the first gap are.
"""

from collections.abc import Mapping, Sequence

from backtrail.journal.reader import Journal
from backtrail.records import Arm


def complete_prefix(journal: Journal, arms: Sequence[Arm]) -> dict[str, set[str]]:
    """By arm, the problems that count. An arm that is not named counts in full."""
    repeats = journal.manifest.experiment.get("repeats", 1)
    ended = {arm.name: journal.ended(arm.name) for arm in arms}
    gaps = {
        arm.name: _first_gap({position: n for _, position, n in ended[arm.name]}, repeats)
        for arm in arms
        if sum(n for *_, n in ended[arm.name]) < arm.planned
    }
    # The rivals of --match begin when the other arms have ended, and do not hold those back.
    others = [gaps[arm.name] for arm in arms if arm.name in gaps and not arm.matches]
    ends = {False: min(others, default=None), True: min(gaps.values(), default=None)}
    return {
        arm.name: {problem for problem, position, _ in ended[arm.name] if position < end}
        for arm in arms
        if (end := ends[bool(arm.matches)]) is not None
    }


def _first_gap(episodes: Mapping[int, int], repeats: int) -> int:
    return next(place for place in range(len(episodes) + 1) if episodes.get(place, 0) < repeats)
