"""A stored run, to read from Python."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.journal.reader import Journal
from backtrail.journal.runs import find_run
from backtrail.records import Arm, Call, Episode, Manifest, Trace, Usage

if TYPE_CHECKING:
    import networkx

    from backtrail.reports.curve_report import Curves
    from backtrail.reports.report import Report
    from backtrail.reports.traces.search import Match


class Run:
    """A stored run. `name` is its folder, a unique prefix of the folder's name, or `latest`.

    `path` is the folder, and `manifest` holds the experiment, hashes and versions. Reading a run
    calls no model and runs no plug-in's code.
    """

    def __init__(self, name: str | Path) -> None:
        self.path = find_run(name)
        with Journal(self.path) as journal:
            self.manifest: Manifest = journal.manifest

    @property
    def arms(self) -> list[Arm]:
        """The run's arms: the rows of its comparison."""
        with Journal(self.path) as journal:
            return journal.arms()

    @property
    def spent(self) -> Usage:
        """What the run paid for. A shared call counts once here, though each arm is charged."""
        with Journal(self.path) as journal:
            return journal.spent()

    def episodes(self, arm: str | None = None, problem: str | None = None) -> list[Episode]:
        """The episodes that have ended: all, or those of one arm name or problem id."""
        with Journal(self.path) as journal:
            return list(journal.episodes(arm, problem))

    def grep(self, text: str) -> "list[Match]":
        """The episodes with this text in their question, prompts, replies or observations.

        Case is ignored. A match has its `episode`, `where` the text is, the position of that
        `call` (or None), and an `excerpt`.
        """
        from backtrail.reports.traces.search import grep

        return grep(self.path, text, self.episodes())

    def trace(self, episode: Episode) -> Trace:
        """The episode's tree, and the order in which it grew."""
        from backtrail.reports.traces.trajectories import trace_of

        with Journal(self.path) as journal:
            return trace_of(journal, episode)

    def calls(self, episode: Episode) -> list[Call]:
        """The episode's requests and replies. A node's `calls` are positions in this list."""
        with Journal(self.path) as journal:
            uses = journal.trace(episode.arm, episode.problem, episode.repeat).uses
            return [call for use in uses if (call := journal.find(use.key))]

    def trajectory(self, episode: Episode) -> dict[str, Any]:
        """The episode with its tree, events and calls, as `export --format trajectories` has it."""
        from backtrail.reports.traces.trajectories import trajectory

        with Journal(self.path) as journal:
            return trajectory(journal, episode)

    def tree(self, episode: Episode) -> "networkx.DiGraph[int]":
        """The episode's tree, with each node's fields as attributes."""
        from backtrail.reports.traces.trees import as_networkx

        return as_networkx(self.trace(episode))

    def rows(self) -> list[dict[str, Any]]:
        """One flat row an episode, for a data frame: question, gold, answer, arm and costs."""
        from backtrail.reports.traces.rows import tidy_rows

        with Journal(self.path) as journal:
            return list(tidy_rows(journal))

    def report(self, **options: Any) -> "Report":
        """Compare the run's arms. `options` are the keywords of `Report`."""
        from backtrail.reports.report import Report

        return Report(self.path, **options)

    def curves(self) -> "Curves":
        """Accuracy at each number of samples, from the answers that the run already has.

        Like a `Report`, the result has `data`, `show`, `render` and `plot`.
        """
        from backtrail.reports.curve_report import Curves
        from backtrail.reports.curves.estimates import curves_of

        with Journal(self.path) as journal:
            return Curves(curves_of(journal))

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
