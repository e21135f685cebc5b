"""What an arm lost to its setup and not to its strategy, and whether it can still be compared."""

from collections import Counter
from collections.abc import Mapping, Sequence

from backtrail.evaluators.attribution import cause_of
from backtrail.records import Arm, Episode

MOST_LOST = 0.2
"""An arm that lost more than this share of its episodes, or of a role's replies, has no verdict."""
FAULTS = ("truncated", "unparseable")
_LOSSES = (*FAULTS, "too_long", "failed")


def replies_of(episodes: Sequence[Episode]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for episode in episodes:
        for role, own in episode.replies.items():
            counts.setdefault(role, Counter()).update(own)
    return {role: dict(sorted(counts[role].items())) for role in sorted(counts)}


def unread(counts: Mapping[str, int]) -> int:
    return sum(counts.get(fault, 0) for fault in FAULTS)


def loss_of(episode: Episode) -> str | None:
    """What kept the strategy from being tried in this episode, if anything did."""
    for ending in (episode.outcome, cause_of(episode)):
        if ending in _LOSSES:
            return ending
    for role, counts in episode.replies.items():
        # A closing answer can be right though the search itself had nothing to work with.
        closing = episode.diagnosis.closing_answer and role != "judge"
        if 0 < unread(counts) == sum(counts.values()) - closing:
            return max(FAULTS, key=lambda fault: counts.get(fault, 0))
    return None


def unheard_role(arm: Arm, replies: Mapping[str, Mapping[str, int]]) -> str | None:
    """A role that lost too many of its replies, if there is one."""
    for role, counts in replies.items():
        lost, asked = unread(counts), sum(counts.values())
        # Up to `retries` lost replies for each one that was read may all have been mended.
        if lost / asked > MOST_LOST and lost > _retries(arm, role) * (asked - lost):
            return role
    return None


def lost_too_much(arm: Arm, episodes: Sequence[Episode]) -> bool:
    lost = sum(loss_of(episode) is not None for episode in episodes)
    return lost / (len(episodes) or 1) > MOST_LOST or bool(unheard_role(arm, replies_of(episodes)))


def _retries(arm: Arm, role: str) -> int:
    if role != "judge":
        return int(arm.options.get("retries", 0))
    # A judge that reasons by default, and reaches no verdict, is asked once more for the one word.
    return int(arm.options.get("judge_by") == "auto" and arm.reasoning.get(role, False))
