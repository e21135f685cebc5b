"""What a reader must know before trusting a curve."""

from collections.abc import Iterable, Iterator, Sequence

from backtrail.evaluators.pools import DRAWS
from backtrail.records import Arm, Episode
from backtrail.reports.curves.pooling import Pools
from backtrail.reports.curves.records import RunCurves
from backtrail.reports.words import counted, listed


def are_logits(scores: Iterable[float | None]) -> bool:
    """Whether an arm's scores need the logistic function to become weights."""
    return any(not 0 <= score <= 1 for score in scores if score is not None)


def on_episodes(ran: Sequence[Episode], kept: Sequence[Episode]) -> Iterator[str]:
    if ungraded := len({episode.problem for episode in ran if not episode.metrics}):
        yield f"left out {counted(ungraded, 'problem')} with no answer key."
    if failed := sum(episode.outcome == "failed" for episode in kept):
        share = f"{failed:,} of {counted(len(kept), 'episode')}"
        yield f"{share} failed, and count as wrong. To try them again, use: backtrail resume RUN"


def on_pools(arm: Arm, found: Pools) -> Iterator[str]:
    sizes = [len(pool.samples) for pool in found.pools]
    scores = [sample.score for pool in found.pools for sample in pool.samples if sample.ballot]
    if min(sizes) < max(sizes):
        yield (
            f"the pools have {min(sizes):,} to {max(sizes):,} samples. All are used, but k ends at "
            "the smallest pool."
        )
    if lost := sum(sizes) - len(scores):
        share = f"{lost:,} of {counted(sum(sizes), 'sample')}"
        yield f"{share} gave no answer. They count as wrong, and do not vote."
    if 0 < (unscored := scores.count(None)) < len(scores):
        share = f"{unscored:,} of {counted(len(scores), 'answer')}"
        yield f"no best-of-k or weighted vote, as there is no score for {share}."
    elif are_logits(scores):
        yield "some rewards lie outside 0 to 1, so the weighted vote takes their logistic function."
    if found.ungraded:
        yield f"the grader failed on {counted(found.ungraded, 'answer')}, counted as wrong."
    if found.as_written:
        yield (
            "answers vote together only if they were read as the same text. Equal formulas that "
            "are written differently split their votes."
        )
    if found.by_parts:
        yield "the curve's votes are on whole answers, and the point's on each part."
    if arm.sampling.get("solver", {}).get("temperature") == 0:
        yield "the temperature is 0, so the samples hardly differ."


def written(said: Sequence[tuple[str, str]], found: RunCurves, *, stopped: bool) -> Iterator[str]:
    """`said` has pairs of an arm and a note on it. Arms with the same note share it."""
    if found.unfinished:
        yield "The run is unfinished, so only the problems before its first missing episode count."
    if stopped:
        yield "The run used --until settled. The intervals allow for that, so they are wider."
    if not found.curves:
        yield (
            "No arm has a pool of samples. Run self-consistency or best-of-n, or a single prompt "
            "with --repeats."
        )
    arms: dict[str, list[str]] = {}
    for arm, note in said:
        arms.setdefault(note, []).append(arm)
    for note, names in arms.items():
        yield f"{listed(names, 3)}: {note}"
    counts = {pool.problems for pool in found.pools} | {point.problems for point in found.points}
    if len(counts) > 1:
        yield f"The arms differ in their number of problems: {min(counts):,} to {max(counts):,}."
    if error := max((estimate.error for estimate in found.curves), default=0):
        yield (
            f"Some votes are averaged over {DRAWS:,} random subsets of a pool. That adds a "
            f"standard error of at most {100 * error:.2f} points."
        )
