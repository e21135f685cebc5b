"""A run's curves as a figure."""

import itertools
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from backtrail.reports.curves.records import RULE_TITLES, Estimate, Point, RunCurves
from backtrail.reports.layout.curve_tables import label
from backtrail.reports.layout.figures import COLOURS, DASHES, GREY, SHAPES, NothingToDraw, legend
from backtrail.reports.words import counted
from backtrail.support.errors import unknown
from backtrail.support.safe import for_terminal

_AXES = {"samples": "Samples", "tokens": "Tokens per problem", "usd": "Dollars per problem"}
_POINT_SHAPES = "*PXv<>"


def draw(figure: Figure, found: RunCurves, axis: str) -> None:
    """One arm has its rules in one panel. Several arms have a panel for each rule."""
    if axis not in _AXES:
        raise unknown("figure", axis, _AXES)
    names = {pool.arm: label(pool) for pool in found.pools if not pool.within}
    curves: dict[tuple[str, str], list[Estimate]] = {}
    for estimate in found.curves:
        if estimate.arm in names and _across(estimate, axis):
            curves.setdefault((estimate.arm, estimate.rule), []).append(estimate)
    if not curves:
        lacking = {"samples": "", "tokens": " with token counts", "usd": " with a price above zero"}
        raise NothingToDraw(f"No arm has a pool of samples{lacking[axis]}, so there is no curve.")
    arms = list(dict.fromkeys(arm for arm, _ in curves))
    rules = [rule for rule in RULE_TITLES if any(rule == own for _, own in curves)]
    shape = (1, 1) if len(arms) == 1 else (len(rules) // 2, 2)
    figure.set_figheight(1.1 + 2.1 * shape[0])
    panels = list(figure.subplots(*shape, sharex=True, sharey=True, squeeze=False).flat)
    keys: dict[str, Any] = {}
    for place, rule in enumerate(rules):
        for number, arm in enumerate(arms):
            if (curve := curves.get((arm, rule))) and len(arms) == 1:
                keys[RULE_TITLES[rule]] = _curve(panels[0], curve, axis, place)
                panels[0].set_title(for_terminal(names[arm]))
            elif curve:
                keys.setdefault(names[arm], _curve(panels[place], curve, axis, number))
                panels[place].set_title(RULE_TITLES[rule])
    others = [point for point in found.points if not point.within]
    points = [point for point in others if _across(point, axis)]
    levels = [point for point in others if point.tokens == 0 and not point.calls]
    for axes in panels:
        keys |= _points(axes, points, levels, axis, len(arms) if len(arms) > 1 else len(rules))
    title = _AXES[axis] + " (calls, for a point)" * (axis == "samples" and bool(points))
    if missing := len(names) - len(arms) + len(others) - len(points) - len(levels):
        title += f"\n({counted(missing, 'arm')} with no such cost left out)"
    _scales(panels, axis, sorted({each.k for curve in curves.values() for each in curve}))
    for axes in panels[::2]:
        axes.set_ylabel("Problems solved (%)")
    for axes in panels[-2:]:
        axes.set_xlabel(title)
    if found.unfinished:
        first = counted(max(pool.problems for pool in found.pools), "problem")
        figure.suptitle(f"Unfinished run: the first {first}", x=0.01, ha="left", fontsize=8)
    legend(figure, keys, below=len(panels) > 1)


def _across(found: Estimate | Point, axis: str) -> float:
    if axis == "samples":
        return found.k if isinstance(found, Estimate) else found.calls or 0
    return (found.tokens if axis == "tokens" else found.usd) or 0


def _ends(found: Estimate | Point) -> tuple[float, float]:
    return (found.mean,) * 2 if found.low is None or found.high is None else (found.low, found.high)


def _curve(axes: Axes, curve: Sequence[Estimate], axis: str, place: int) -> Any:
    across, colour = [_across(each, axis) for each in curve], COLOURS[place % len(COLOURS)]
    lows, highs = zip(*map(_ends, curve), strict=True)
    axes.fill_between(across, lows, highs, color=colour, alpha=0.11, lw=0)
    oracle = curve[0].oracle
    return axes.plot(
        across,
        [each.mean for each in curve],
        color=colour,
        ls="--" if oracle else "-",
        lw=1.3,
        marker=SHAPES[place % len(SHAPES)],
        ms=4,
        mfc="white" if oracle else colour,
        zorder=3,
    )[0]


def _points(
    axes: Axes, points: Sequence[Point], levels: Sequence[Point], axis: str, taken: int
) -> dict[str, Any]:
    """An arm that cost nothing is a level line. The curves have `taken` the first colours."""
    keys = {}
    for place, point in enumerate(points):
        colour, (low, high) = COLOURS[(taken + place) % len(COLOURS)], _ends(point)
        axes.vlines(across := _across(point, axis), low, high, color=colour, lw=0.9, alpha=0.6)
        shape = _POINT_SHAPES[place % len(_POINT_SHAPES)]
        face = "white" if point.kind == "oracle" else colour
        (keys[label(point)],) = axes.plot(
            across, point.mean, shape, color=colour, mfc=face, ms=8, zorder=4
        )
    for point, dashes in zip(levels, itertools.cycle(DASHES), strict=False):
        keys[label(point)] = axes.axhline(point.mean, color=GREY, ls=dashes, lw=0.9)
    return keys


def _scales(panels: Sequence[Axes], axis: str, ks: Sequence[int]) -> None:
    """The panels share their axes, so the first sets them all."""
    axes = panels[0]
    axes.set_xscale("log")
    left, right = axes.get_xlim()
    if axis == "samples":
        # The pool's size has a tick, unless it would crowd the power of two below it.
        powers = [2**power for power in range(int(right).bit_length())]
        ticks = [k for k in powers if not 1 / 1.5 < k / ks[-1] < 1.5 or k == ks[-1]]
        axes.set_xticks(sorted({*ticks, ks[-1]}))
    else:
        crowded = right / left > (40 if len(panels) > 1 else 400)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if crowded else (1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(_plain))
    low, high = axes.get_ylim()
    margin = (high - low) / 40
    axes.set(xlim=(left, right), ylim=(max(low, -margin), min(high, 1 + margin)))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}"))
    for axes in panels:
        axes.grid(axis="y")


def _plain(value: float, _: object) -> str:
    return f"{value:,.10f}".rstrip("0").rstrip(".")
