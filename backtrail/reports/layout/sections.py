"""What a report shows, and in which order. By default it is short."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from backtrail.reports.formats.blocks import Block, Column, Heading, Paragraph, Picture, Row, Table
from backtrail.reports.layout import details
from backtrail.reports.layout.pivot import pivot
from backtrail.reports.layout.scoreboard import scoreboard
from backtrail.reports.layout.verdicts import all_pairs, label, scale_of, verdicts
from backtrail.reports.results.records import (
    ArmResult,
    Findings,
    PublishedScore,
)
from backtrail.reports.results.summary import ranked
from backtrail.reports.words import counted, listed

_SEARCH_CAUSES = {"pruned", "false_accept", "not_selected", "budget"}
"""Causes that the outcomes do not reveal. One of them brings in the table of causes."""
_FEW_ARMS = 8
"""With more arms than this, causes and the cost of each role appear only in the details."""


@dataclass(frozen=True)
class View:
    details: bool = False
    finished: bool = False
    overlap: bool = False


def sections(data: Findings, view: View, pictures: Iterable[Picture] = ()) -> Iterator[Block]:
    arms = ranked(data.arms, data.metric)
    yield Heading(data.title or data.environment, 1)
    yield Paragraph(_subtitle(data), "quiet")
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in data.warnings)
    yield from scoreboard(data, arms, view.finished)
    yield from verdicts(data)
    yield from pictures
    failing = [arm for arm in arms if arm.causes and not arm.control]
    revealing = any(map(_has_hidden_causes, failing))
    if view.details or (revealing and len(failing) <= _FEW_ARMS):
        yield from details.causes(failing)
    for breakdown in data.breakdowns:
        yield Heading(f"{data.metric} by {listed(breakdown.by)}")
        yield from pivot(data, arms, breakdown, intervals=view.details)
    if view.overlap or view.details:
        yield from details.overlap(data)
    yield from _published(data, arms)
    if view.details:
        yield from details.other_metrics(data, arms)
        yield from details.outcomes(arms)
        yield from details.replies(arms)
        yield from details.revisions(arms)
        yield from details.judges(arms)
        yield from details.costs(data, arms)
        yield from details.functions(arms)
        yield from all_pairs(data)
    elif any(len(arm.models) > 1 for arm in arms) and len(arms) <= _FEW_ARMS:
        yield from details.costs(data, arms)


def _has_hidden_causes(arm: ArmResult) -> bool:
    faults = ("unparseable", "truncated", "too_long")
    hidden = any(arm.causes.get(fault, 0) > arm.outcomes.get(fault, 0) for fault in faults)
    return hidden or bool(arm.causes.keys() & _SEARCH_CAUSES)


def _subtitle(data: Findings) -> str:
    arms = data.arms
    parts = [data.environment] if data.title else []
    parts.append(counted(data.problems, "problem"))
    if (repeats := max((-(-a.episodes // (a.problems or 1)) for a in arms), default=0)) > 1:
        even = all(arm.episodes == repeats * arm.problems for arm in arms)
        parts.append(f"{'' if even else 'up to '}{repeats} repeats")
    models = sorted({model for arm in arms for model in arm.models} - {"unknown"})
    return " · ".join([*parts, *([listed(models, 3, "more model")] if models else [])])


def _conditions(figure: PublishedScore) -> list[str]:
    return [f"{key}={value}" for key, value in figure.where.items()]


def _marks(name: str) -> list[str]:
    return re.split(r"[][:, ]", name)


def _published(data: Findings, arms: list[ArmResult]) -> Iterator[Block]:
    named = {arm.name: arm for arm in arms}
    figures = [figure for figure in data.published if figure.ours]
    unfinished, rows = any(figure.finished != figure.ours for figure in figures), []
    conditions = [_conditions(figure) for figure in figures] or [[]]
    common = [c for c in conditions[0] if all(c in own for own in conditions)]
    for figure in figures:
        scale = scale_of(data, figure.metric)
        cells = [
            label(named[figure.arm]),
            ", ".join(c for c in _conditions(figure) if c not in {*common, *_marks(figure.arm)}),
            scale.score(figure.ours),
            scale.interval(figure.ours),
            scale.score(figure.finished) if unfinished else "",
            scale.text(figure.value),
        ]
        rows.append(Row(cells, f"{figure.metric}, published for {figure.model}"))
    if data.published or data.caveats:
        yield Heading("Beside the published figures" if data.published else "Caveats")
    if common:
        yield Paragraph(f"All for {listed(common)}.", "quiet")
    if rows:
        columns = [
            Column("Arm", "text"),
            Column("Where", "text"),
            Column("Ours", "score"),
            Column("95% CI", "quiet"),
            Column("Finished only"),
            Column("Published", "score"),
        ]
        order = list(dict.fromkeys(row.group for row in rows))
        yield Table(columns, sorted(rows, key=lambda row: order.index(row.group))).filled()
    if left := len(data.published) - len(figures):
        yield Paragraph(f"This run has nothing to set beside {counted(left, 'figure')}.", "quiet")
    for caveat in filter(str.strip, data.caveats.split("\n\n")):
        yield Paragraph(" ".join(caveat.split()))
