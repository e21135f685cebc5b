"""The report as the page's data. Every figure is written here, and the page only places it."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from backtrail.journal.reader import Journal
from backtrail.reports.formats.blocks import Bar, Block, Heading, Link, Table
from backtrail.reports.layout.sections import View, sections
from backtrail.reports.layout.verdicts import label
from backtrail.reports.results.breakdowns import overlap
from backtrail.reports.results.findings import findings
from backtrail.reports.results.merge import merge
from backtrail.reports.results.records import ArmResult, Findings
from backtrail.reports.results.summary import ranked

_MOST_CONTRASTED = 10


class Comparison:
    """For each metric, what `backtrail report --details --metric METRIC` says."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._merged = folder, merge([folder])
        self._usual = findings(self._merged)
        self.metrics = list(self._usual.metrics)

    def report(self, metric: str) -> dict[str, Any]:
        found = self._findings(metric)
        arms = ranked(found.arms, found.metric)
        return {
            "metric": found.metric,
            "metrics": self.metrics,
            "blocks": _plain(sections(found, View(details=True))),
            "arms": [{"name": a.name, "label": label(a), "endings": _endings(a)} for a in arms],
            "disagreements": self._disagreements(arms[:_MOST_CONTRASTED]),
        }

    def figures(self, metric: str) -> list[dict[str, Any]]:
        """The blocks that take a while to make, and so follow the report."""
        from backtrail.reports.layout import plots

        return _plain([*plots.pictures(self._findings(metric)), *self._curves])

    @cached_property
    def _curves(self) -> list[Block]:
        """What `backtrail curve` says, if any arm has a pool of samples. It knows no metric."""
        from backtrail.reports.curves.estimates import curves_of
        from backtrail.reports.layout import curve_figure, curve_tables, plots

        with Journal(self._folder) as journal:
            found = curves_of(journal)
        if not found.curves:
            return []
        title = "Problems solved against samples"
        drawn = plots.picture(lambda figure: curve_figure.draw(figure, found, "samples"), title)
        return [Heading(title), drawn, *curve_tables.blocks(found)]

    def _findings(self, metric: str) -> Findings:
        """A metric that the run lacks, or lacks so far, gives the default."""
        return findings(self._merged, metric=metric) if metric in self.metrics[1:] else self._usual

    def _disagreements(self, arms: Sequence[ArmResult]) -> list[list[int]]:
        """How many episodes the row's arm got right, and the column's wrong."""
        entries = {entry.arm.name: entry for entry in self._merged.entries}
        counts = [[0] * len(arms) for _ in arms]
        for (row, a), (column, b) in itertools.combinations(enumerate(arms), 2):
            found = overlap(entries[a.name], entries[b.name])
            counts[row][column], counts[column][row] = found.only_a, found.only_b
        return counts


def _endings(arm: ArmResult) -> list[dict[str, Any]]:
    """Its episodes in groups, each with the list's filter that gives them."""
    right, ungraded = ([("outcome", o, arm.outcomes.get(o, 0))] for o in ("correct", "ungraded"))
    missed = [("cause", cause, count) for cause, count in arm.causes.items()]
    groups = right + missed + ungraded
    return [{"filter": field, "name": name, "count": n} for field, name, n in groups if n]


def _plain(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    return [
        {"kind": type(block).__name__.lower()}
        | (_table(block) if isinstance(block, Table) else block._asdict())
        for block in blocks
    ]


def _table(table: Table) -> dict[str, Any]:
    return {
        "columns": [column._asdict() for column in table.columns],
        "rows": [
            {"cells": list(map(_cell, row.cells)), "group": _cell(row.group), "number": row.number}
            for row in table.rows
        ],
    }


def _cell(cell: str | Bar) -> dict[str, Any]:
    if isinstance(cell, Bar):
        return {"bar": cell._asdict()}
    return {"text": str(cell)} | ({"filters": cell.filters} if isinstance(cell, Link) else {})
