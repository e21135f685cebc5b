"""What an arm lost to its setup, in words and with the remedy."""

from collections.abc import Iterator, Mapping, Sequence

from backtrail.evaluators.losses import FAULTS, MOST_LOST, unheard_role, unread
from backtrail.records import Arm
from backtrail.reports.results.records import ArmResult
from backtrail.reports.words import counted, listed

NOTICED = 0.05
"""A role that lost this share of its replies is pointed out."""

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
_NO_CHOICE = "Try other prompts, or a model that keeps to the labels of a menu."


def withheld(
    arm: Arm, episodes: int, lost: Mapping[str, int], replies: Mapping[str, Mapping[str, int]]
) -> str | None:
    """Why the arm gets no verdict, if it gets none."""
    if (count := sum(lost.values())) and count / episodes > MOST_LOST:
        causes = listed([words for loss, words in _LOSSES.items() if loss in lost])
        return f"{count:,} of {counted(episodes, 'episode')} lost to {causes}"
    if role := unheard_role(arm, replies):
        lost_replies, asked = unread(replies[role]), sum(replies[role].values())
        return f"{lost_replies:,} of the {role}'s {asked:,} replies cut off or unreadable"
    return None


def loss_warnings(arms: Sequence[ArmResult]) -> Iterator[str]:
    """For each kind of loss: who had how much of it, and the remedy."""
    for loss, words in _LOSSES.items():
        if losers := [(arm, shares) for arm in arms if (shares := _shares(arm, loss))]:
            parts = [part for _, shares in losers for part in shares]
            choosing = all("model by choose" in arm.agents.values() for arm, _ in losers)
            remedy = _NO_CHOICE if choosing and loss == "unparseable" else _REMEDIES[loss]
            yield f"{words.capitalize()}: {listed(parts, 3, 'other')}. {remedy}"


def _shares(arm: ArmResult, loss: str) -> list[str]:
    parts = []
    for role, counts in arm.replies.items():
        count, asked = counts.get(loss, 0), sum(counts.values())
        if count and unread(counts) / asked >= NOTICED:
            cap = arm.sampling.get(role, {}).get("max_tokens") if loss == "truncated" else None
            about = f"{count:,} of {asked:,}" + (f", at max_tokens={cap}" if cap else "")
            whose = f"{role}'s" if role[-1:].isdigit() else f"the {role}'s"
            parts.append(f"{_percent(count, asked)} of {whose} in {arm.name} ({about})")
    if not parts and arm.withheld and (count := arm.lost.get(loss, 0)):
        # Format 1 kept no count of replies. Only the role that writes can end an episode so.
        writers = [role for role in arm.roles if role != "judge"]
        whose = f"the {writers[0]}'s, in " if writers and loss in FAULTS else ""
        share = f"{_percent(count, arm.episodes)} of the episodes of {arm.name}"
        parts.append(f"{whose}{share} ({count:,} of {arm.episodes:,})")
    return parts


def _percent(count: int, total: int) -> str:
    return f"{100 * count / total:.1f}".removesuffix(".0") + "%"
