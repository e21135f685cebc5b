"""A run's curves as tables."""

from collections.abc import Iterator
from dataclasses import asdict

from backtrail.evaluators.statistics import MeanInterval
from backtrail.reports.curves.records import RULE_TITLES, Estimate, Point, PooledArm, RunCurves
from backtrail.reports.formats.blocks import Block, Column, Heading, Paragraph, Row, Table
from backtrail.reports.formats.prose import Scale, amount
from backtrail.reports.words import counted, dollars, listed

_PERCENT = Scale()


def label(arm: PooledArm | Point) -> str:
    return arm.arm + (f" ({arm.kind})" if arm.kind else "")


def blocks(found: RunCurves) -> Iterator[Block]:
    if found.curves:
        yield _curves(found)
        yield Paragraph(
            "Problems solved with k samples, and 95% intervals over problems. Costs are for one "
            "problem. pass@k counts any right sample: it takes the gold, so it is no score.",
            "quiet",
        )
    every: list[PooledArm | Point] = [*found.points, *found.pools]
    for pool in found.pools:
        if smaller := [other.arm for other in every if other.within == pool.arm]:
            yield Paragraph(f"The pool of {pool.arm} stands for {listed(smaller, 3)}.", "quiet")
    if points := [point for point in found.points if not point.within]:
        yield Heading("Other arms, as they were run")
        yield _points(points)
    yield from (Paragraph(note, "warning") for note in found.notes)


def _curves(found: RunCurves) -> Table:
    lines: dict[tuple[str, int], dict[str, Estimate]] = {}
    for estimate in found.curves:
        lines.setdefault((estimate.arm, estimate.k), {})[estimate.rule] = estimate
    shown, rows = {pool.arm: pool for pool in found.pools if not pool.within}, []
    priced = any(estimate.usd for estimate in found.curves)
    for (arm, k), line in lines.items():
        if pool := shown.get(arm):
            plain, judged = line["majority"], line.get("best")
            cells = [f"{k:,}", *(_score(line.get(rule)) for rule in RULE_TITLES)]
            cells += _costs(plain, priced)
            cells += (
                _costs(judged, priced) if judged and judged.tokens != plain.tokens else ["", ""]
            )
            rows.append(Row(cells, f"{label(pool)}, {counted(pool.problems, 'problem')}"))
    scores = [Column(title, "score") for title in RULE_TITLES.values()]
    costs = map(Column, ("Tokens", "Cost", "Tokens with judge", "Cost with judge"))
    return Table([Column("k"), *scores, *costs], rows).filled()


def _points(points: list[Point]) -> Table:
    priced = any(point.usd for point in points)
    rows = [Row([label(p), _score(p), *_costs(p, priced), p.reason]) for p in points]
    columns = [Column("Arm", "text"), Column("Solved", "score"), Column("Tokens"), Column("Cost")]
    return Table([*columns, Column("Why it is a point", "text")], rows).filled()


def _score(found: Estimate | Point | None) -> str:
    return _PERCENT.full(MeanInterval(found.mean, found.low, found.high)) if found else ""


def _costs(found: Estimate | Point, priced: bool) -> list[str]:
    if not found.tokens:
        return ["", ""]
    return [amount(found.tokens), dollars(found.usd) if priced else ""]


def csv_rows(found: RunCurves) -> Iterator[dict[str, object]]:
    """A point has no rule and no k."""
    pools = {pool.arm: pool for pool in found.pools}
    for estimate in found.curves:
        pool = pools[estimate.arm]
        yield asdict(estimate) | {"kind": pool.kind, "problems": pool.problems}
    for point in found.points:
        yield asdict(point) | {"oracle": point.kind == "oracle"}
