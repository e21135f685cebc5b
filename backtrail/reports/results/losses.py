"""What an arm lost to its setup and not to its strategy, and whether it can still be compared."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from backtrail.evaluators.attribution import cause_of
from backtrail.records import Arm, Episode
from backtrail.reports.results.records import ArmResult
from backtrail.reports.words import counted, listed

NOTICED = 0.05
"""A role that lost this share of its replies is pointed out."""
MOST_LOST = 0.2
"""An arm that lost more than this share of its episodes, or of a role's replies, has no verdict."""

_FAULTS = ("truncated", "unparseable")
_LOSSES = {
    "truncated": "replies that were cut off",
    "unparseable": "replies that could not be read",
    "too_long": "prompts that were too long",
    "failed": "errors",
}
_REMEDIES = {
    "truncated": "Set a larger max_tokens, or use: backtrail resume RUN --max-tokens N",
    "unparseable": "Try by=choose where moves can be listed, or other prompts.",
    "too_long": "Give the model a longer context, or use fewer exemplars.",
    "failed": "To try them again, use: backtrail resume RUN",
}


def replies_of(episodes: Sequence[Episode]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for episode in episodes:
        for role, own in episode.replies.items():
            counts.setdefault(role, Counter()).update(own)
    return {role: dict(sorted(counts[role].items())) for role in sorted(counts)}


def loss_of(episode: Episode) -> str | None:
    """What kept the strategy from being tried in this episode, if anything did."""
    for ending in (episode.outcome, cause_of(episode)):
        if ending in _LOSSES:
            return ending
    for role, counts in episode.replies.items():
        # A closing answer can be right though the search itself had nothing to work with.
        closing = episode.diagnosis.closing_answer and role != "judge"
        if 0 < _unread(counts) == sum(counts.values()) - closing:
            return max(_FAULTS, key=lambda fault: counts.get(fault, 0))
    return None


def withheld(
    arm: Arm, episodes: int, lost: Mapping[str, int], replies: Mapping[str, Mapping[str, int]]
) -> str | None:
    """Why the arm gets no verdict, if it gets none."""
    if (count := sum(lost.values())) and count / episodes > MOST_LOST:
        causes = listed([words for loss, words in _LOSSES.items() if loss in lost])
        return f"{count:,} of {counted(episodes, 'episode')} lost to {causes}"
    for role, counts in replies.items():
        unread, asked = _unread(counts), sum(counts.values())
        # Up to `retries` lost replies for each one that was read may all have been mended.
        if unread / asked > MOST_LOST and unread > _retries(arm, role) * (asked - unread):
            return f"{unread:,} of the {role}'s {asked:,} replies cut off or unreadable"
    return None


def _retries(arm: Arm, role: str) -> int:
    if role != "judge":
        return int(arm.options.get("retries", 0))
    # A judge that reasons by default, and reaches no verdict, is asked once more for the one word.
    return int(arm.options.get("judge_by") == "auto" and arm.reasoning.get(role, False))


def _unread(counts: Mapping[str, int]) -> int:
    return sum(counts.get(fault, 0) for fault in _FAULTS)


def loss_warnings(arms: Sequence[ArmResult]) -> Iterator[str]:
    """For each kind of loss: who had how much of it, and the remedy."""
    for loss, words in _LOSSES.items():
        if parts := [part for arm in arms for part in _shares(arm, loss)]:
            yield f"{words.capitalize()}: {listed(parts, 3, 'other')}. {_REMEDIES[loss]}"


def _shares(arm: ArmResult, loss: str) -> list[str]:
    parts = []
    for role, counts in arm.replies.items():
        count, asked = counts.get(loss, 0), sum(counts.values())
        if count and _unread(counts) / asked >= NOTICED:
            cap = arm.sampling.get(role, {}).get("max_tokens") if loss == "truncated" else None
            about = f"{count:,} of {asked:,}" + (f", at max_tokens={cap}" if cap else "")
            parts.append(f"{_percent(count, asked)} of the {role}'s in {arm.name} ({about})")
    if not parts and arm.withheld and (count := arm.lost.get(loss, 0)):
        # Format 1 kept no count of replies. Only the role that writes can end an episode so.
        writers = [role for role in arm.roles if role != "judge"]
        whose = f"the {writers[0]}'s, in " if writers and loss in _FAULTS else ""
        share = f"{_percent(count, arm.episodes)} of the episodes of {arm.name}"
        parts.append(f"{whose}{share} ({count:,} of {arm.episodes:,})")
    return parts


def _percent(count: int, total: int) -> str:
    return f"{100 * count / total:.1f}".removesuffix(".0") + "%"
