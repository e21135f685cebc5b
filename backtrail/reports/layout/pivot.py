"""A breakdown as one table. Its last key gives the columns, and the others give the rows."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backtrail.reports.formats.blocks import Block, Column, Paragraph, Row, Table
from backtrail.reports.formats.prose import NOTHING
from backtrail.reports.layout.verdicts import scale_of
from backtrail.reports.results.breakdowns import natural_key
from backtrail.reports.results.records import ArmResult, Breakdown, BreakdownCell, Findings
from backtrail.reports.words import listed

_MARKS = re.compile(r" (?=\[(?!matches ))")


class _Place(NamedTuple):
    """Where a cell stands: under a `rest`, which is what the keys leave unsaid of its arm."""

    rest: str
    values: tuple[str, ...]


def pivot(
    data: Findings, arms: Sequence[ArmResult], breakdown: Breakdown, *, intervals: bool
) -> Iterator[Block]:
    named, order = {a.name: a for a in arms}, {a.name: place for place, a in enumerate(arms)}
    cells = sorted(breakdown.cells, key=lambda cell: order[cell.arm])
    if not cells:
        return
    places = [_place(cell, named[cell.arm], breakdown.by) for cell in cells]
    places, joined = _joined(places, [named[cell.arm] for cell in cells], breakdown.by)
    scale, down = scale_of(data), breakdown.by[:-1]
    lines: dict[tuple[str, tuple[str, ...]], dict[str, str]] = {}
    sizes: dict[str, set[int]] = {}
    for cell, (rest, values) in zip(cells, places, strict=True):
        found = cell.metrics.get(data.metric)
        text = scale.full(found) if intervals else scale.score(found)
        lines.setdefault((rest, values[:-1]), {})[values[-1]] = text
        sizes.setdefault(values[-1], set()).add(found.problems if found else 0)
    levels = sorted(sizes, key=natural_key)
    rests = list(dict.fromkeys(rest for rest, _ in lines))
    rows = [
        Row(
            [" · ".join(values) or rest, *(lines[rest, values].get(v, NOTHING) for v in levels)],
            rest if down else "",
        )
        for rest, values in sorted(
            lines, key=lambda line: (rests.index(line[0]), [*map(natural_key, line[1])])
        )
    ]
    counts = ["–".join(f"{n:,}" for n in sorted({min(sizes[v]), max(sizes[v])})) for v in levels]
    columns = [
        Column(f"{' · '.join(down)} / {breakdown.by[-1]}" if down else "Arm", "text"),
        *map(Column, levels),
    ]
    yield Table(columns, [*rows, Row(["Problems", *counts], " ")])
    for rest, names in joined.items():
        yield Paragraph(f"{rest or 'The table'} joins {listed(names, 6)}.", "quiet")


def _place(cell: BreakdownCell, arm: ArmResult, by: Sequence[str]) -> _Place:
    """As a key, the strategy keeps its other options, so that its heading is not repeated."""
    rest, values = cell.row, dict(enumerate(cell.values))
    if "strategy" in by and values[by.index("strategy")] == arm.strategy:
        strategy, *marks = _MARKS.split(rest, maxsplit=1)
        rest, values[by.index("strategy")] = "".join(marks), strategy
    return _Place(_marked(rest, arm), tuple(values.values()))


def _marked(name: str, arm: ArmResult) -> str:
    return f"{name} ({arm.kind})" if name and arm.kind else name or arm.kind.capitalize()


def _joined(
    places: list[_Place], arms: Sequence[ArmResult], by: Sequence[str]
) -> tuple[list[_Place], dict[str, list[str]]]:
    """Names can differ where the keys alone tell a strategy's arms apart, as those of two runs do.

    Such arms share a heading. The second result has the names under each shared heading.
    """
    families: dict[str, list[int]] = {}
    for at, arm in enumerate(arms):
        families.setdefault(_marked("" if "strategy" in by else arm.strategy, arm), []).append(at)
    places, joined = list(places), {}
    for family, members in families.items():
        rests = list(dict.fromkeys(places[at].rest for at in members))
        taken = {place.rest for place in places} - set(rests)
        distinct = len({places[at].values for at in members}) == len(members)
        if len(by) > 1 and len(rests) > 1 and distinct and family not in taken:
            joined[family] = list(dict.fromkeys(arms[at].name for at in members))
            for at in members:
                places[at] = places[at]._replace(rest=family)
    return places, joined
