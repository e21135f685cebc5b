"""Turn the nodes that a controller has rejected into what a solver is told of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from backtrail.agents.failures import Failures
from backtrail.records import Event
from backtrail.search.tree import Tree


class Rejected:
    """A controller often passes the same nodes and one more, so the last result is extended."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._kept: tuple[list[int], Failures] | None = None
        self._ever: set[int] = set()
        self._rejudged = 0
        tree.listeners.append(self._notice)

    @contextmanager
    def failures(self, nodes: Sequence[int]) -> Iterator[Failures]:
        """They stay as they are within the block, also if another is entered meanwhile."""
        kept, self._kept, nodes = self._kept, None, list(nodes)
        known, failures = kept if kept and nodes[: len(kept[0])] == kept[0] else ([], Failures())
        for node in nodes[len(known) :]:
            self._ever.add(node)
            failures.add(self._tree.state(node), self._tree.verdict(node))
        rejudged = self._rejudged
        yield failures
        self._kept = (nodes, failures) if rejudged == self._rejudged else None

    def _notice(self, event: Event, text: str) -> None:
        if event.kind == "judge" and event.node in self._ever:
            self._kept, self._rejudged = None, self._rejudged + 1
