"""The tables that explain a score: failures, revisions, judges and costs."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from backtrail.records import Usage
from backtrail.reports.formats.blocks import Block, Column, Heading, Link, Paragraph, Row, Table
from backtrail.reports.formats.prose import NOTHING, Scale, amount
from backtrail.reports.layout.reasoning import described
from backtrail.reports.layout.verdicts import label, scale_of
from backtrail.reports.results.records import (
    ArmResult,
    Findings,
    RoleUsage,
)
from backtrail.reports.words import counted, dollars, listed

OTHER_OUTCOMES = {
    "incomplete": "Incomplete answer",
    "unparseable": "Unparseable",
    "truncated": "Truncated",
    "out_of_budget": "Out of budget",
    "too_long": "Prompt too long",
    "failed": "Failed",
    "ungraded": "Ungraded",
}
_CAUSES = {
    "never_proposed": "Never proposed",
    "pruned": "Pruned",
    "false_accept": "False accept",
    "not_selected": "Not selected",
    "unparseable": "Unparseable",
    "truncated": "Truncated",
    "too_long": "Prompt too long",
    "budget": "Budget",
    "error": "Error",
    "unknown": "Unknown",
}
_ARM, _PERCENT = Column("Arm", "text"), Scale()


def causes(arms: Sequence[ArmResult]) -> Iterator[Block]:
    title = "Why the right answer was missed, in episodes"
    yield from _counts(title, arms, lambda arm: arm.causes, _CAUSES, "cause")


def outcomes(arms: Sequence[ArmResult]) -> Iterator[Block]:
    titles = {"correct": "Correct", "wrong": "Wrong", **OTHER_OUTCOMES}
    yield from _counts("Outcomes", arms, lambda arm: arm.outcomes, titles, "outcome")
    titles = {kind: kind for kind in sorted({kind for arm in arms for kind in arm.mistakes})}
    yield from _counts("Kinds of mistake", arms, lambda arm: arm.mistakes, titles, "mistake")


def _counts(
    title: str,
    arms: Sequence[ArmResult],
    counts: Callable[[ArmResult], Mapping[str, int]],
    titles: Mapping[str, str],
    field: str,
) -> Iterator[Block]:
    def cell(arm: ArmResult, kind: str) -> str:
        count = counts(arm).get(kind, 0)
        return Link(f"{count:,}", arm=arm.name, **{field: kind}) if count else "0"

    kinds = [kind for kind in titles if any(kind in counts(arm) for arm in arms)]
    rows = [Row([label(a), *(cell(a, kind) for kind in kinds)]) for a in arms]
    if kinds:
        yield Heading(title)
        yield Table([_ARM, *(Column(titles[kind]) for kind in kinds)], rows)


def replies(arms: Sequence[ArmResult]) -> Iterator[Block]:
    kinds, rows = ("read", "unparseable", "truncated", "repeated"), []
    for arm in arms:
        for role in arm.sampling:
            own = arm.replies.get(role)
            counts = [f"{own.get(kind, 0):,}" if own else NOTHING for kind in kinds]
            rows.append(Row([role, described(arm, role), *counts], label(arm)))
    if rows:
        yield Heading("Replies by role")
        columns = [Column("Role", "text"), Column("Room to reason", "text")]
        yield Table([*columns, *(Column(kind.capitalize()) for kind in kinds)], rows)


def other_metrics(data: Findings, arms: Sequence[ArmResult]) -> Iterator[Block]:
    if others := list(data.metrics)[1:]:
        rows = [
            Row([label(arm), *(scale_of(data, m).full(arm.metrics.get(m)) for m in others)])
            for arm in arms
        ]
        yield Heading("Other metrics, with 95% intervals")
        yield Table([_ARM, *map(Column, others)], rows)


def revisions(arms: Sequence[ArmResult]) -> Iterator[Block]:
    rows = []
    for arm in arms:
        if arm.first_attempt and not arm.control:
            own = arm.revisions
            counts = [f"{own.revised:,} ({own.rate:.0%})", f"{own.fixed:,}", f"{own.broke:,}"]
            first, best = _PERCENT.score(arm.first_attempt), _PERCENT.score(arm.any_candidate)
            rows.append(Row([label(arm), first, *counts, best]))
    if rows:
        yield Heading("First attempts and revisions")
        titles = ("First attempt", "Revised", "Fixed", "Broke", "Any candidate")
        yield Table([_ARM, *map(Column, titles)], rows)
        yield Paragraph(
            "Any candidate takes the gold to pick the answer, so it is no score.", "quiet"
        )


def judges(arms: Sequence[ArmResult]) -> Iterator[Block]:
    rows = []
    for arm in arms:
        if (judge := arm.judge).judged_right or judge.judged_wrong or arm.backtracks:
            rejects = f"{judge.false_rejects:,} of {judge.judged_right:,}"
            accepts = f"{judge.false_accepts:,} of {judge.judged_wrong:,}"
            rows.append(Row([label(arm), rejects, accepts, f"{arm.backtracks:,}"]))
    if rows:
        yield Heading("The judge")
        titles = ("False rejects", "False accepts", "Backtracks")
        yield Table([_ARM, *map(Column, titles)], rows)
        yield Paragraph(
            "False rejects are of states that lead to a right answer, and false accepts of wrong "
            "complete answers.",
            "quiet",
        )


def costs(data: Findings, arms: Sequence[ArmResult]) -> Iterator[Block]:
    paying = [arm for arm in arms if arm.calls]
    if not paying:
        return
    columns = [Column("Calls"), Column("Input"), Column("Output"), Column("Cost")]
    rows = [
        Row([role, used.model, *_usage([used], arm.episodes)], label(arm))
        for arm in paying
        for role, used in arm.roles.items()
    ]
    yield Heading("Cost by role, for an episode")
    yield Table([Column("Role", "text"), Column("Model", "text"), *columns], rows)
    rows = [
        Row([model, *_usage([arm.models[model] for arm in paying if model in arm.models])])
        for model in sorted({model for arm in paying for model in arm.models})
    ]
    yield Heading("Cost by model, as charged to all arms")
    yield Table([Column("Model", "text"), *columns], rows)
    if unknown := [arm.name for arm in arms if arm.unmetered]:
        yield Paragraph(f"Left out, since their cost is unknown: {listed(unknown, 3)}.", "quiet")
    for served in data.service:
        names = [name for name in served.served_by if not served.model.endswith(name)]
        if names:
            yield Paragraph(f"{served.model} was served as {listed(names)}.", "quiet")
        if ways := [f"{way} in {counted(n, 'call')}" for way, n in served.choose.items()]:
            yield Paragraph(f"{served.model} chose by {listed(ways)}.", "quiet")


def function_name(role: str) -> str:
    """The user's judge is named apart from a model that judges."""
    return "Own judge" if role == "judge" else role.capitalize()


def functions(arms: Sequence[ArmResult]) -> Iterator[Block]:
    rows = [
        Row(
            [
                function_name(role),
                amount(work.calls / arm.episodes),
                f"{work.seconds / arm.episodes:,.3f}",
            ],
            label(arm),
        )
        for arm in arms
        for role, work in arm.functions.items()
    ]
    if rows:
        yield Heading("Tools and your own code, for an episode")
        yield Table([Column("Code", "text"), Column("Calls"), Column("Seconds")], rows)


def _usage(usages: Sequence[Usage | RoleUsage], episodes: int = 0) -> list[str]:
    """Totals, or means over the episodes."""
    counts = [(used.calls, used.input_tokens, used.output_tokens) for used in usages]
    sums = map(sum, zip(*counts, strict=True))
    prices = [used.usd for used in usages if used.usd is not None]
    price = dollars(sum(prices) / (episodes or 1) if len(prices) == len(usages) else None)
    return [*(amount(total / episodes) if episodes else f"{total:,}" for total in sums), price]


def solved_by(data: Findings) -> list[tuple[str, int]]:
    """The four parts of the overlap, each with its title. Empty if there is no overlap."""
    if not (found := data.overlap):
        return []
    labels = {arm.name: label(arm) for arm in data.arms}
    titles = ("Both", f"Only {labels[found.a]}", f"Only {labels[found.b]}", "Neither")
    return list(zip(titles, (found.both, found.only_a, found.only_b, found.neither), strict=True))


def overlap(data: Findings) -> Iterator[Block]:
    if not data.overlap:
        return
    parts = solved_by(data)
    yield Heading(f"Overlap of {data.overlap.a} and {data.overlap.b}")
    if not (total := sum(count for _, count in parts)):
        yield Paragraph("They share no graded episode.")
        return
    rows = [Row([title, f"{count:,}", f"{count / total:.1%}"]) for title, count in parts]
    yield Table([Column("Solved by", "text"), Column("Episodes"), Column("Share")], rows)
