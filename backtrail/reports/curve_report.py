"""Accuracy against samples, for the arms of one run."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from backtrail.reports.curves.records import RunCurves
from backtrail.reports.formats import spreadsheet
from backtrail.reports.formats.blocks import Block
from backtrail.reports.formats.document import Document
from backtrail.reports.layout import curve_tables


class Curves(Document):
    """What `Run.curves` gives: pass@k, majority vote, best-of-k and weighted vote, by k."""

    def __init__(self, found: RunCurves) -> None:
        self._found = found
        self.data = asdict(found)

    def plot(self, path: str | Path, figure: str = "samples") -> None:
        """Write an SVG, PNG or PDF file. `figure` is the x axis: samples, tokens or usd."""
        from backtrail.reports.layout import curve_figure, plots

        plots.write(Path(path).expanduser(), lambda on: curve_figure.draw(on, self._found, figure))

    def _blocks(self, format: str) -> Iterable[Block]:
        return curve_tables.blocks(self._found)

    def _csv(self) -> str:
        return spreadsheet.from_rows(curve_tables.csv_rows(self._found))
