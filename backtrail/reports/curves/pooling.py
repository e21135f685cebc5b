"""Which arms have pools of independent samples, and the samples in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from backtrail.evaluators.pools import Sample
from backtrail.journal.reader import Journal
from backtrail.records import Arm, Episode, Node, Request
from backtrail.reports.curves import costs
from backtrail.reports.curves.costs import Bill
from backtrail.reports.words import counted

PREDICTIONS = "predictions"
SAMPLERS = {"self-consistency", "best-of-n"}
_PROMPTS = {"zero-shot", "few-shot", "cot", "least-to-most", "staged-prompt", "verify-all-prompt"}
_NO_ANSWER = Sample("")


class NoPool(Exception):
    """The arm's answers are not a pool, for the reason given."""


class Pool(NamedTuple):
    problem: str
    samples: list[Sample]
    bills: list[Bill]


@dataclass
class Pools:
    pools: list[Pool] = field(default_factory=list)
    as_written: bool = False
    """The journal does not say which of the differently written answers vote together."""
    by_parts: bool = False
    """The arm's own vote was on each part of an answer."""
    ungraded: int = 0
    """Answers on which the grader failed, though it graded the one that was chosen."""


def pools_of(journal: Journal, arm: Arm, episodes: Sequence[Episode]) -> Pools:
    """Raises `NoPool` unless the answers are independent, and did not decide their own number."""
    sampled = arm.options.get("samples", 1) > 1 if arm.strategy in SAMPLERS else False
    if arm.strategy not in {*SAMPLERS, *_PROMPTS, PREDICTIONS}:
        raise NoPool(
            "it uses no model" if arm.control else "its answers are not independent samples"
        )
    if sampled and (arm.options.get("window") or arm.options["samples"]) < arm.options["samples"]:
        raise NoPool("it stops sampling when its answers agree")
    if not sampled and len({episode.problem for episode in episodes}) == len(episodes):
        raise NoPool("it has one answer for each problem")
    if not (_writes(arm) or (sampled and arm.strategy == "self-consistency")):
        raise NoPool("its first answer is chosen, not sampled")
    return _in_episodes(journal, arm, episodes) if sampled else _across_repeats(episodes)


def _writes(arm: Arm) -> bool:
    by_text = "solver" in arm.models and arm.options.get("by") != "choose"
    return by_text or arm.strategy == PREDICTIONS


def _in_episodes(journal: Journal, arm: Arm, episodes: Sequence[Episode]) -> Pools:
    """Each episode is a pool, so that its answers vote as they did in the run."""

    def tokens_of(key: str) -> int:
        call = journal.find(key, Request(()))
        return call.reply.input_tokens + call.reply.output_tokens if call else 0

    found, cut = Pools(), 0
    # A limit on calls leaves a number of samples that is known before the first is drawn.
    counts = _writes(arm) and set(arm.budget) == {"calls"} and "judge" not in arm.models
    counts = counts and not arm.options.get("retries")
    for episode in episodes:
        trace = journal.trace(arm.name, episode.problem, episode.repeat)
        size, nodes = arm.options["samples"], [n for n in trace.nodes if n.role == "solver"]
        if episode.outcome == "failed" or not nodes:
            nodes = []
        elif episode.stop == "budget" and counts:
            size = len(nodes)
        elif episode.stop != "finished" or len(nodes) < size:
            cut += 1
            continue
        answers = [_sample(node) for node in nodes if node.complete]
        samples = answers + [_NO_ANSWER] * (size - len(answers))
        bills = costs.bills(episode, trace, nodes, size, writes=_writes(arm), tokens_of=tokens_of)
        found.pools.append(Pool(episode.problem, samples, bills))
        found.as_written |= any(node.complete and not node.ballot for node in nodes)
        found.ungraded += sum(node.complete and node.viable is None for node in nodes)
        found.by_parts |= any(node.role == "vote" for node in trace.nodes)
    if cut:
        share = f"{cut:,} of its {counted(cut + len(found.pools), 'episode')}"
        raise NoPool(f"a limit ended {share} early")
    return found


def _across_repeats(episodes: Sequence[Episode]) -> Pools:
    """Each episode is one sample. Only `score` compares answers across episodes."""
    found = Pools(as_written=any(e.answer is not None and not e.ballot for e in episodes))
    for problem, repeats in groupby(episodes, key=lambda episode: episode.problem):
        own = list(repeats)
        found.pools.append(Pool(problem, [*map(_final, own)], costs.even_bills(own, len(own))))
    return found


def _sample(node: Node) -> Sample:
    """Format 1 kept no ballots, so there an answer votes with those of the same moves."""
    return Sample(node.ballot or repr(node.moves), bool(node.viable), node.score)


def _final(episode: Episode) -> Sample:
    if episode.answer is None or episode.outcome == "failed":
        return _NO_ANSWER
    ballot = episode.ballot or repr(sorted(episode.answer.items()))
    return Sample(ballot, episode.outcome == "correct", episode.reward)
