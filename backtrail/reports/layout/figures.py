"""What each kind of figure draws."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from backtrail.reports.layout.details import solved_by
from backtrail.reports.layout.verdicts import label, scale_of
from backtrail.reports.results.breakdowns import natural_key
from backtrail.reports.results.records import (
    ArmResult,
    BreakdownCell,
    Findings,
    MetricScore,
)
from backtrail.reports.words import counted
from backtrail.support.errors import InputError
from backtrail.support.safe import for_terminal

COST_TITLES = {"tokens": "Tokens", "calls": "Calls", "usd": "Dollars"}
# Okabe and Ito's colours, which stay apart for colour-blind readers. Shapes serve grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
SHAPES, DASHES, GREY = "osD^vPX<>", (":", "--", "-."), "#777777"
_MOST_PANELS = 12


class NothingToDraw(InputError):
    """The run lacks what this figure shows."""


def against_cost(figure: Figure, data: Findings, arms: list[ArmResult], cost: str) -> None:
    metric, axes = data.metric, figure.subplots()
    paid = {arm.name: spend for arm in arms if (spend := arm.per_episode[cost])}
    paying = [arm for arm in arms if arm.name in paid]
    if not paying:
        lacking = "a known price above zero" if cost == "usd" else "made a metered call"
        raise NothingToDraw(f"No arm has {lacking}. Try --figure scores.")
    curves: dict[str, list[ArmResult]] = {}
    for arm in paying:
        curves.setdefault(arm.curve, []).append(arm)
    keys = {}
    for place, (name, points) in enumerate(curves.items()):
        points.sort(key=lambda arm: paid[arm.name])
        spends, found = [paid[a.name] for a in points], [a.metrics[metric] for a in points]
        name = label(points[0], name if len(points) > 1 else "")
        keys[name] = _series(axes, spends, found, place, points[0], joined=True)
    spends = list(paid.values())
    if max(spends) > 8 * min(spends):
        axes.set_xscale("log")
        multiples = (1, 2, 5) if max(spends) < 150 * min(spends) else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=multiples))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, 1.08 * max(spends))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    named, limits = {arm.name: arm for arm in arms}, axes.get_xlim()
    if front := [named[name] for name in data.pareto[cost]]:
        across = [*(paid[arm.name] for arm in front), limits[1]]
        up = [arm.metrics[metric].mean for arm in (*front, front[-1])]
        (keys["Pareto front"],) = axes.step(
            across, up, where="post", color="#d0d0d0", lw=3, zorder=1
        )
    free = [arm for arm in arms if arm.calls == 0]
    for arm, dashes in zip(free, itertools.cycle(DASHES), strict=False):
        colour = COLOURS[4] if arm.oracle else GREY
        keys[label(arm)] = axes.axhline(arm.metrics[metric].mean, color=colour, ls=dashes, lw=0.9)
    unpriced = len(arms) - len(paying) - len(free)
    note = f" ({counted(unpriced, 'arm')} of unknown cost left out)" if unpriced else ""
    axes.set(xlim=limits, xlabel=f"{COST_TITLES[cost]} per episode{note}")
    _score_axis(axes, data, "y")
    legend(figure, keys)


def scores(figure: Figure, data: Findings, arms: list[ArmResult]) -> None:
    names, axes = [_wrapped(label(arm), 44) for arm in arms], figure.subplots()
    pitch = 0.1 + 0.14 * max(name.count("\n") + 1 for name in names)
    figure.set_figheight(min(60, 0.7 + pitch * len(arms)))
    for place, arm in enumerate(arms):
        found = arm.metrics[data.metric]
        colour = {"control": GREY, "oracle": COLOURS[4]}.get(arm.kind, COLOURS[0])
        face = "white" if arm.oracle else colour
        bars = _error_bars([found])
        axes.errorbar(found.mean, place, xerr=bars, fmt="o", ms=5, lw=1.2, color=colour, mfc=face)
    axes.set_yticks(range(len(arms)), names)
    axes.set_ylim(len(arms) - 0.4, -0.6)
    values = axes.secondary_yaxis("right")
    values.set_yticks(
        range(len(arms)), [scale_of(data).score(a.metrics[data.metric]) for a in arms]
    )
    for side in (axes, values):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    _score_axis(axes, data, "x")


def breakdown(figure: Figure, data: Findings, arms: list[ArmResult]) -> None:
    """The values of the last `by` key are on the x axis. Those of the other keys make panels."""
    if not data.breakdowns:
        raise NothingToDraw("A breakdown needs --by TAG.")
    metric, table = data.metric, data.breakdowns[0]
    *others, along = table.by
    cells = [cell for cell in table.cells if metric in cell.metrics]
    levels = sorted({cell.values[-1] for cell in cells}, key=natural_key)
    panels = sorted({", ".join(c.values[:-1]) for c in cells}, key=natural_key)
    if len(panels) > _MOST_PANELS or len(levels) > 60:
        raise NothingToDraw(f"--by {','.join(table.by)} has too many groups for one figure.")
    series: dict[str, tuple[ArmResult, list[BreakdownCell]]] = {}
    for arm in arms:
        for cell in (cell for cell in cells if cell.arm == arm.name):
            series.setdefault(label(arm, cell.row), (arm, []))[1].append(cell)
    columns = min(len(panels), 3 if len(levels) < 7 else 1)
    rows, keys = math.ceil(len(panels) / columns), {}
    figure.set_figheight(max(3.3, 1 + 1.6 * rows))
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    ordered = all(level.replace(".", "", 1).isdigit() for level in levels)
    spacing = min(0.14, (0.4 if ordered else 0.7) / len(series))
    for number, (axes, panel) in enumerate(zip(grid, panels, strict=False)):
        for place, (name, (arm, own)) in enumerate(series.items()):
            inside = [cell for cell in own if ", ".join(cell.values[:-1]) == panel]
            shown = {levels.index(cell.values[-1]): cell for cell in inside}
            shift = (place - (len(series) - 1) / 2) * spacing
            found = [shown[at].metrics[metric] for at in sorted(shown)]
            if found:
                keys[name] = _series(
                    axes, [at + shift for at in sorted(shown)], found, place, arm, ordered
                )
        slanted: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        crowded = max(map(len, levels)) * len(levels) * columns > 64
        axes.set_xticks(
            range(len(levels)), [_wrapped(v, 24) for v in levels], **slanted if crowded else {}
        )
        axes.set(
            xlim=(-0.5, len(levels) - 0.5),
            title=_wrapped(panel and f"{', '.join(others)}: {panel}", 80 // columns),
        )
        _score_axis(axes, data, "y", titled=number % columns == 0)
        if number + columns >= len(panels):
            axes.set_xlabel(for_terminal(along))
        else:
            axes.tick_params(labelbottom=False)
    for axes in grid[len(panels) :]:
        axes.remove()
    legend(figure, {name: keys[name] for name in series}, below=columns > 1)


def overlap(figure: Figure, data: Findings, arms: list[ArmResult]) -> None:
    parts = solved_by(data)
    names, counts = [_wrapped(title, 40) for title, _ in parts], [count for _, count in parts]
    if not (total := sum(counts)):
        raise NothingToDraw("An overlap needs two arms that share problems: --overlap ARM ARM.")
    axes = figure.subplots()
    figure.set_figheight(1.3 + 0.55 * max(name.count("\n") + 1 for name in names))
    colours = [COLOURS[2], COLOURS[0], COLOURS[1], "#bbbbbb"]
    bars = axes.barh(range(4), counts, 0.65, color=colours)
    axes.bar_label(bars, [f"{count:,} ({count / total:.1%})" for count in counts], padding=4)
    axes.set_yticks(range(4), names)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.set_xlabel(f"Episodes, of {total:,} shared")


def _series(
    axes: Axes,
    across: Sequence[float],
    found: Sequence[MetricScore],
    place: int,
    arm: ArmResult,
    joined: bool,
) -> Any:
    colour = GREY if arm.control else COLOURS[place % len(COLOURS)]
    means, hollow = [each.mean for each in found], arm.oracle or arm.control
    axes.errorbar(across, means, _error_bars(found), fmt="none", ecolor=colour, lw=0.9, alpha=0.5)
    dashes = "none" if not joined or len(found) == 1 else ":" if hollow else "-"
    face, shape = "white" if hollow else colour, SHAPES[place % len(SHAPES)]
    return axes.plot(
        across, means, color=colour, ls=dashes, lw=1.2, marker=shape, ms=5, mfc=face, zorder=3
    )[0]


def _error_bars(found: Sequence[MetricScore]) -> list[list[float]]:
    return [
        [0 if each.low is None else abs(each.low - each.mean) for each in found],
        [0 if each.high is None else abs(each.high - each.mean) for each in found],
    ]


def _score_axis(axes: Axes, data: Findings, which: Any, *, titled: bool = True) -> None:
    fraction, axis = scale_of(data).fraction, getattr(axes, f"{which}axis")
    axes.grid(axis=which)
    if fraction:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}"))
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        top = axes.dataLim.ymax if which == "y" else axes.dataLim.xmax
        top = 1 if top > 0.5 or len(axes.figure.axes) > 1 else max(top, 0.01)
        axes.set(**{f"{which}lim": (-0.03 * top, 1.04 * top)})
    if titled:
        axis.set_label_text(for_terminal(data.metric.replace("_", " ")) + " (%)" * fraction)


def legend(figure: Figure, keys: dict[str, Any], *, below: bool = False) -> None:
    """A short legend goes beside the plot. A long one goes below, and the figure grows."""
    longest = max(map(len, keys))
    if not below and len(keys) <= 14 and longest <= 30:
        figure.legend(
            keys.values(), [_wrapped(name, 30) for name in keys], loc="outside right upper"
        )
        return
    columns = max(1, min(4, 100 // (min(longest, 44) + 6)))
    names = [_wrapped(name, 44) for name in keys]
    lines = sum(name.count("\n") + 1 for name in names)
    figure.set_figheight(min(60, figure.get_figheight() + 0.17 * math.ceil(lines / columns)))
    figure.legend(keys.values(), names, loc="outside lower center", ncols=columns)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(for_terminal(text), width)
