"""The comparison of the arms of one run, or of several."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from backtrail.reports.curves.pooling import SAMPLERS
from backtrail.reports.formats import spreadsheet
from backtrail.reports.formats.blocks import Block, Heading, Paragraph
from backtrail.reports.formats.document import Document
from backtrail.reports.layout.csv_rows import csv_rows
from backtrail.reports.layout.paper import paper
from backtrail.reports.layout.sections import View, sections
from backtrail.reports.results.findings import findings
from backtrail.reports.results.merge import merge
from backtrail.support.errors import InputError

_MORE = "For every metric, pair, revision and cost: backtrail report RUN --details"
_CURVE = "For accuracy at every number of samples, from the whole pool: backtrail curve RUN"


class Report(Document):
    """Scores, verdicts, failures and costs. It reads journals, and runs no plug-in's code.

    Each of `runs` is a `Run`, a run's folder or its name. Several runs are merged.
    `by` names tags or settings to break scores down by. `metric` ranks the arms. With a
    `baseline`, arms are compared with that one and not with each other. `overlap` names two arms.
    `finished` adds the score over finished responses only, and `details` every other table.
    """

    def __init__(
        self,
        *runs: str | PathLike[str],
        by: str | Sequence[str] | None = None,
        metric: str | None = None,
        baseline: str | None = None,
        overlap: Sequence[str] | None = None,
        finished: bool = False,
        details: bool = False,
    ) -> None:
        if overlap is not None and (isinstance(overlap, str) or len(overlap) != 2):
            raise InputError("An overlap takes the names of two arms.")
        keys = [by] if isinstance(by, str) else by
        self._findings = findings(merge(runs), keys, metric, baseline, overlap)
        self.data = asdict(self._findings)
        self._view = View(details, finished, overlap is not None)
        self._tables = self._findings.breakdowns if by else []
        spent = any(arm.calls for arm in self._findings.arms)
        asked = "overlap" if overlap else "breakdown" if by else None
        self._figure = asked or ("tokens" if spent else "scores")

    def plot(self, path: str | Path, figure: str | None = None) -> None:
        """Write an SVG, PNG or PDF file.

        `figure` is tokens, calls or usd (the score against that cost), scores, breakdown or
        overlap. The default is the overlap or breakdown that the report was asked for, else
        tokens, or scores if no arm made a call.
        """
        from backtrail.reports.layout import plots

        plots.save(self._findings, figure or self._figure, Path(path).expanduser())

    def _blocks(self, format: str) -> Iterable[Block]:
        if format == "html":
            from backtrail.reports.layout import plots

            view = replace(self._view, details=True)
            return sections(self._findings, view, plots.pictures(self._findings))
        if format == "latex" and not (self._view.details or self._view.overlap):
            return paper(self._findings, self._tables, finished=self._view.finished)
        blocks = list(sections(self._findings, self._view))
        if format == "table" and not self._view.details:
            blocks += [Heading(""), Paragraph(_MORE, "quiet")]
            if any(arm.strategy in SAMPLERS for arm in self._findings.arms):
                blocks.append(Paragraph(_CURVE, "quiet"))
        return blocks

    def _csv(self) -> str:
        return spreadsheet.from_rows(csv_rows(self._findings))
