"""Comparisons in plain words."""

from collections.abc import Iterator, Sequence

from backtrail.evaluators.paired import NEGLIGIBLE
from backtrail.evaluators.statistics import MeanInterval
from backtrail.reports.formats.blocks import Block, Column, Heading, Link, Paragraph, Row, Table
from backtrail.reports.formats.prose import Scale, amount, p_value
from backtrail.reports.layout import reasoning, settling
from backtrail.reports.results.records import (
    ArmResult,
    Comparison,
    Findings,
)
from backtrail.reports.results.summary import leader, ranked
from backtrail.reports.words import dollars, listed

_MOST_NAMED = 3
"""A sentence names this many arms, and gives the number of the rest."""
_LONG_NAME = 36
_MATCHED_RATIO = 1.25
"""Costs within this ratio count as equal. A whole number of samples can miss by more."""
_ANY_STOP = (
    "Tests and intervals allow for stopping at any time, so the intervals are wider than usual. "
    "A gap that stopped an arm tends to look larger than it is."
)


def label(arm: ArmResult, name: str = "") -> str:
    kind = arm.kind
    text = (name or arm.name) + (f" ({kind})" if kind else "")
    return Link(text, arm=arm.name) if name in ("", arm.name) else text


def numbers(arms: Sequence[ArmResult]) -> dict[str, str]:
    """Each arm's place in the main table, if any name is too long for a sentence."""
    if all(len(arm.name) <= _LONG_NAME for arm in arms):
        return {}
    return {arm.name: f"#{place}" for place, arm in enumerate(arms, 1)}


def short_names(arms: Sequence[ArmResult]) -> dict[str, str]:
    numbered = numbers(arms)
    return {
        arm.name: numbered[arm.name] if len(arm.name) > _LONG_NAME else arm.name for arm in arms
    }


def scale_of(data: Findings, metric: str = "") -> Scale:
    kind = data.metrics.get(metric or data.metric)
    return Scale(kind is None or kind.fraction)


def verdicts(data: Findings) -> Iterator[Block]:
    """Sentences on the leader or baseline against the rest, then on each equal-cost pair."""
    order, scale = ranked(data.arms, data.metric), scale_of(data)
    arms = {arm.name: arm for arm in order if data.metric in arm.metrics}
    short = short_names(order)
    names = {arm.name: label(arm, short[arm.name]) for arm in order}
    pairs = [pair for pair in data.comparisons if pair.metric == data.metric]
    contenders = [arm for arm in arms.values() if not arm.oracle]
    centre = data.baseline or (leader(contenders, data.metric).name if contenders else "")
    said = [*_no_verdict(order, names)] if len(order) > 1 else []
    arms = {name: arm for name, arm in arms.items() if not arm.withheld}
    pairs = [pair for pair in pairs if pair.verdict != "withheld"]
    if centre in arms and len(centre) > _LONG_NAME and len(arms) > 1:
        lead = "is the baseline" if data.baseline else "leads the rest" if said else "leads"
        said.append(f"{names[centre].split()[0]}, {label(arms[centre])}, {lead}.")
    if centre in arms:
        said += _against_the_rest(centre, arms, names, pairs, scale, data.metric)
    said += [_at_equal_compute(pair, arms, names, scale) for pair in pairs if pair.spend]
    stops = list(settling.stops(data, order, names))
    if said or stops:
        yield Heading("Verdict")
        yield from map(Paragraph, [*said, *stops])
        yield from (Paragraph(text, "warning") for text in reasoning.differences(order, pairs))
    if said and pairs:
        yield Paragraph("Tests are paired by problem and Holm-corrected, at the 5% level.", "quiet")
    if (said or stops) and any(arm.sequential for arm in order):
        yield Paragraph(_ANY_STOP, "quiet")


def _no_verdict(arms: Sequence[ArmResult], names: dict[str, str]) -> Iterator[str]:
    reasons: dict[str, list[str]] = {}
    for arm in arms:
        if arm.withheld:
            reasons.setdefault(arm.withheld, []).append(names[arm.name])
    for reason, who in reasons.items():
        yield f"No verdict on {listed(who, _MOST_NAMED)}, {'each ' * (len(who) > 1)}with {reason}."
    if reasons:
        yield "Such a score measures that loss, and not the strategy."


def _against_the_rest(
    centre: str,
    arms: dict[str, ArmResult],
    names: dict[str, str],
    pairs: list[Comparison],
    scale: Scale,
    metric: str,
) -> Iterator[str]:
    met = {(own := p.seen_from(centre)).b: own for p in pairs if centre in (p.a, p.b)}
    it = names[centre]

    def found(verdict: str) -> list[str]:
        return [name for name in arms if name in met and met[name].verdict == verdict]

    def named(rivals: list[str]) -> str:
        # A mark such as "(simulated)" is not repeated if the subject already has it.
        alike = f" ({arms[centre].kind})"
        return listed([names[name].removesuffix(alike) for name in rivals], _MOST_NAMED)

    for verdict, verb in (("better", "beats"), ("worse", "loses to")):
        if rivals := found(verdict):
            p = _p(max(met[name].p_adjusted for name in rivals), "≤" if rivals[1:] else "=")
            yield f"{it} {verb} {named(rivals)} ({p})."
    if rivals := found("same"):
        yield f"{it} is within {scale.gap(NEGLIGIBLE)} of {named(rivals)}."
    if rivals := found("too_few"):
        needs = [met[name].needed or 0 for name in rivals]
        many = f"{min(needs):,} to {max(needs):,}" if min(needs) < max(needs) else f"{needs[0]:,}"
        each = len(set(needs)) > 1 and len(needs) <= _MOST_NAMED + 1
        take = listed([f"{need:,}" for need in needs]) if each else many
        told = f"{it} from {named(rivals)}"
        yield f"Too few problems to tell {told}: that would take about {take} problems."
    if partly := [name for name in arms if name in met and met[name].unshared]:
        shared = listed([f"{met[n].problems:,} with {names[n]}" for n in partly], _MOST_NAMED)
        yield f"{it} is compared only on the problems that it shares: {shared}."
    peers = [name for name, arm in arms.items() if arm.oracle == arms[centre].oracle]
    apart = [name for name in peers if name not in met and name != centre]
    # Only a metric that no sequential test fits leaves such an arm without an interval.
    untested = any(a.sequential and a.metrics[metric].low is None for a in arms.values())
    if apart and untested:
        yield f"No test of {metric} allows for the stopping: it is no plain mean from 0 to 1."
    elif apart:
        yield f"{it} shares no problem with {named(apart)}, so they are not compared."


def _at_equal_compute(
    pair: Comparison, arms: dict[str, ArmResult], names: dict[str, str], scale: Scale
) -> str:
    pair = pair.seen_from(pair.b if arms[pair.a].matches == pair.b else pair.a)
    a, b = names[pair.a], pair.b.partition(" [matches ")[0]
    gap, p = scale.gap(pair.difference), _p(pair.p_adjusted)
    said = {
        "better": f"{a} beats {b} by {gap} ({p})",
        "worse": f"{a} loses to {b} by {gap} ({p})",
        "same": f"{a} is within {scale.gap(NEGLIGIBLE)} of {b}",
        "too_few": f"too few problems to tell {a} from {b} (about {pair.needed or 0:,} needed)",
    }[pair.verdict]
    if unknown := [names[name] for name in (pair.a, pair.b) if arms[name].unmetered]:
        return f"At unknown compute, {said}. The cost of {listed(unknown)} is not known."
    first, second = arms[pair.a].per_episode, arms[pair.b].per_episode
    spends = f"{amount(first['tokens'])} against {amount(second['tokens'])} tokens"
    if first["usd"] or second["usd"]:
        spends += f" and {dollars(first['usd'])} against {dollars(second['usd'])}"
    costs = [(first[cost], second[cost]) for cost in ("tokens", "usd")]
    close = any(x and y and max(x, y) <= _MATCHED_RATIO * min(x, y) for x, y in costs)
    return (
        f"At {'matched' if close else 'unequal'} compute, {said}. They spend {spends} an episode."
    )


def _p(p: float, relation: str = "=") -> str:
    return "p < 0.001" if p < 0.001 else f"p {relation} {p_value(p)}"


def all_pairs(data: Findings) -> Iterator[Block]:
    scale, arms = scale_of(data), {a.name: a for a in ranked(data.arms, data.metric)}
    place = {name: place for place, name in enumerate(arms)}
    pairs = [
        pair.seen_from(min(pair.a, pair.b, key=place.__getitem__))
        for pair in data.comparisons
        if pair.metric == data.metric
    ]
    rows = []
    for pair in sorted(pairs, key=lambda pair: (place[pair.a], place[pair.b])):
        words = {
            "same": f"within {scale.gap(NEGLIGIBLE)}",
            "too_few": f"too few: needs {pair.needed or 0:,}",
            "withheld": "no verdict",
        }
        cells = [
            Link(label(arms[pair.b]), right=pair.a, wrong=pair.b),
            scale.bare(pair.difference, "+"),
            scale.interval(MeanInterval(pair.difference, pair.low, pair.high), "+"),
            p_value(pair.p_adjusted),
            f"{pair.problems:,}" if pair.unshared else "",
            words.get(pair.verdict) or pair.verdict,
        ]
        rows.append(Row(cells, f"{label(arms[pair.a])}, against"))
    if rows:
        yield Heading(f"Paired differences in {data.metric}")
        columns = [
            Column("Arm", "text"),
            Column("Difference", "score"),
            Column("95% interval", "quiet"),
            Column("Holm p"),
            Column("Shared problems"),
            Column("Verdict", "text"),
        ]
        yield Table(columns, rows).filled()
