"""Figures for a paper, drawn from a report's data."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from backtrail.reports.formats.blocks import Picture
from backtrail.reports.layout import figures
from backtrail.reports.layout.figures import COST_TITLES, NothingToDraw
from backtrail.reports.results.records import (
    COSTS,
    Findings,
)
from backtrail.reports.results.summary import ranked
from backtrail.reports.words import counted, listed
from backtrail.support.errors import InputError, unknown

_OTHERS = {"scores": figures.scores, "breakdown": figures.breakdown, "overlap": figures.overlap}
FIGURES = (*COSTS, *_OTHERS)
# Without a date, the same run always gives the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_WIDTH = 6.5
"""In inches: a page's text width, so that a figure is printed without scaling."""
_STYLE: Any = {
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "backtrail",
}


def save(data: Findings, figure: str, path: Path) -> None:
    write(path, partial(draw, data, figure))


def write(path: Path, drawing: Callable[[Figure], None]) -> None:
    if (format := path.suffix[1:].lower()) not in _METADATA:
        raise InputError(f"{path}: a plot's name must end in .svg, .png or .pdf.")
    picture = _file(drawing, format)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def pictures(data: Findings) -> Iterator[Picture]:
    """The figures of the HTML report, except those for which the run has no data."""
    metric = data.metric
    wanted = [(data, c, f"{metric} against {COST_TITLES[c].lower()}") for c in ("tokens", "usd")]
    for each in data.breakdowns:
        caption = f"{metric} by {listed(each.by)}"
        wanted.append((replace(data, breakdowns=[each]), "breakdown", caption))
    for shown, figure, caption in wanted:
        try:
            yield picture(partial(draw, shown, figure), caption)
        except NothingToDraw:
            continue


def picture(drawing: Callable[[Figure], None], caption: str) -> Picture:
    return Picture(_file(drawing, "svg").decode(), f"{caption}, with 95% intervals.")


def drawn(data: Findings, kind: str) -> Figure:
    draw(data, kind, figure := blank())
    return figure


def blank() -> Figure:
    return Figure((_WIDTH, 3.3), layout="constrained")


def draw(data: Findings, kind: str, figure: Figure) -> None:
    if kind not in FIGURES:
        raise unknown("figure", kind, FIGURES)
    arms = [a for a in ranked(data.arms, data.metric) if data.metric in a.metrics]
    if not arms:
        raise NothingToDraw("No episode has a score, so there is nothing to plot.")
    if kind in COSTS:
        figures.against_cost(figure, data, arms, kind)
    else:
        _OTHERS[kind](figure, data, arms)
    if notes := list(_notes(data)):
        figure.suptitle(" ".join(notes), x=0.01, ha="left", fontsize=8)


def _notes(data: Findings) -> Iterator[str]:
    """What a figure must say of itself, since it may be shown without its report."""
    if short := [arm.problems for arm in data.arms if arm.episodes < arm.planned]:
        yield f"Unfinished run: the first {counted(max(short), 'problem')}."
    if any(arm.sequential for arm in data.arms):
        fewer = "; dropped arms ran fewer problems" * any(arm.dropped for arm in data.arms)
        yield f"Intervals allow for stopping early{fewer}."


def _file(drawing: Callable[[Figure], None], format: str) -> bytes:
    out = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing(figure := blank())
        figure.savefig(out, format=format, dpi=220, metadata=_METADATA[format])
    return out.getvalue()
