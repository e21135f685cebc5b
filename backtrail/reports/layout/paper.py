"""A report cut down to what goes in a paper: one table, and the notes that it needs."""

from collections.abc import Iterator, Sequence

from backtrail.reports.formats.blocks import Block, Paragraph, Table
from backtrail.reports.layout.pivot import pivot
from backtrail.reports.layout.scoreboard import scoreboard
from backtrail.reports.layout.verdicts import scale_of, verdicts
from backtrail.reports.results.records import ArmResult, Breakdown, Findings
from backtrail.reports.results.summary import ranked
from backtrail.reports.words import counted, listed


def paper(data: Findings, breakdowns: Sequence[Breakdown], *, finished: bool) -> Iterator[Block]:
    """A table for each of `breakdowns`. Without any, the table of the arms and the verdicts."""
    arms = ranked(data.arms, data.metric)
    board = list(scoreboard(data, arms, finished))
    for breakdown in breakdowns:
        yield from pivot(data, arms, breakdown, intervals=True)
        yield Paragraph(_caption(data, arms, breakdown), "quiet")
    if not breakdowns:
        yield from (block for block in board if isinstance(block, Table))
        yield Paragraph(f"{data.environment}, {counted(data.problems, 'problem')}.", "quiet")
        yield from (b for b in board if isinstance(b, Paragraph) and b.tone != "warning")
        yield from (block for block in verdicts(data) if isinstance(block, Paragraph))
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in data.warnings)
    yield from (b for b in board if isinstance(b, Paragraph) and b.tone == "warning")
    yield from (Paragraph(caveat) for caveat in data.caveats.split("\n\n") if caveat.strip())


def _caption(data: Findings, arms: Sequence[ArmResult], breakdown: Breakdown) -> str:
    *down, across = breakdown.by
    by = f"{listed(down) or 'arm'} (rows) and {across} (columns)"
    said = f"{data.metric} on {data.environment} by {by}, with 95% intervals."
    shown = {cell.arm for cell in breakdown.cells}
    controls = [
        f"{arm.name} {scale_of(data).score(arm.metrics.get(data.metric))}"
        for arm in arms
        if arm.control and arm.name not in shown
    ]
    return said + (f" Controls with no model: {listed(controls)}." if controls else "")
