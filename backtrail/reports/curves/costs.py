"""What k of a pool's samples cost."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from backtrail.records import Episode, Node, Trace, Usage, total


class Bill(NamedTuple):
    """What a role spent on a pool, and the share of it that 1, 2, ... samples take."""

    role: str
    usage: Usage
    shares: Sequence[float]


def even_bills(episodes: Iterable[Episode], size: int) -> list[Bill]:
    """For samples that share no call."""
    roles: dict[str, list[Usage]] = {}
    for episode in episodes:
        for role, usage in episode.roles.items():
            roles.setdefault(role, []).append(usage)
    shares = [k / size for k in range(1, size + 1)]
    return [Bill(role, total(usages), shares) for role, usages in roles.items()]


def bills(
    episode: Episode,
    trace: Trace,
    samples: Sequence[Node],
    size: int,
    *,
    writes: bool,
    tokens_of: Callable[[str], int],
) -> list[Bill]:
    """Samples may share calls: a lead-in, a choice of move, or a verdict on the same claim.

    Then k samples cost what the first k did, which is unbiased as their order is random.
    """
    found = []
    for bill in even_bills([episode], size):
        places = {place for place, use in enumerate(trace.uses) if use.role == bill.role}
        needs = [places & _calls_on_path(trace, node) for node in samples]
        apart = sum(map(len, needs)) == len(places) == len(set().union(*needs))
        if bill.role == "judge":
            judged = [
                (node, need) for node, need in zip(samples, needs, strict=True) if node.verdict
            ]
            apart = apart and all(need and not node.claims for node, need in judged)
        if samples and not (apart and (writes or bill.role == "judge")):
            tokens = {place: tokens_of(trace.uses[place].key) for place in places}
            bill = bill._replace(shares=_first(needs, tokens, size) or bill.shares)
        found.append(bill)
    return found


def _calls_on_path(trace: Trace, node: Node) -> set[int]:
    """With tools, a sample is a path of turns. The root's calls belong to no sample."""
    calls: set[int] = set()
    while node.parent is not None:
        calls.update(node.calls)
        node = trace.nodes[node.parent]
    return calls


def _first(needs: Sequence[set[int]], tokens: dict[int, int], size: int) -> list[float]:
    """The share of the tokens that had been spent after each sample."""
    if not (whole := sum(tokens.values())):
        return []
    unpaid = dict(tokens)
    added = [sum(unpaid.pop(place, 0) for place in need) for need in needs]
    spent = list(accumulate(added, initial=sum(unpaid.values())))
    # With retries there are more replies than samples.
    return [spent[round(k * len(needs) / size)] / whole for k in range(1, size + 1)]
