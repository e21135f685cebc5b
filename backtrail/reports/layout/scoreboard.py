"""The main table, and what a reader must know before trusting it."""

from collections.abc import Iterator

from backtrail.records import Usage, total
from backtrail.reports.formats.blocks import Bar, Block, Column, Link, Paragraph, Row, Table
from backtrail.reports.formats.prose import amount
from backtrail.reports.layout import reasoning
from backtrail.reports.layout.details import OTHER_OUTCOMES, function_name
from backtrail.reports.layout.verdicts import numbers, scale_of, short_names
from backtrail.reports.results.losses import loss_warnings
from backtrail.reports.results.records import (
    ArmResult,
    Findings,
)
from backtrail.reports.words import counted, dollars, listed

_GROUPS = {
    "": "",
    "simulated": "Simulated: a script stands in for the model",
    "control": "Controls: no model",
    "oracle": "Oracle: helped by the gold, so not ranked",
}
_NAMES_AND_ROLES_WIDTH = 42
"""In characters. Past this, the table shows a letter for the roles, explained below it."""
_ERROR_LENGTH = 300
_LOWERED = "max_tokens="


def scoreboard(data: Findings, arms: list[ArmResult], finished: bool) -> Iterator[Block]:
    if not arms:
        return
    metric, *others = data.metrics
    scale, key, numbered = scale_of(data), _role_letters(arms), numbers(arms)
    priced, uneven = any(arm.usd for arm in arms), len({arm.problems for arm in arms}) > 1
    functions = sorted({role for arm in arms for role in arm.functions})
    columns = [
        Column("Arm", "text"),
        Column(metric, "score"),
        Column("95% CI", "quiet"),
        Column("", "bar", spare=3),
        Column("Finished only"),
        *(Column(name, spare=2 if place == 0 else 3 + place) for place, name in enumerate(others)),
        Column("n"),
        *(Column(title, "text") for title in ("Roles", "Answers by", "Judge")),
        Column("Calls", spare=1),
        Column("Tokens"),
        Column("Cost"),
        *(Column(f"{function_name(role)} calls", spare=1) for role in functions),
    ]
    rows = []
    for arm, bar in zip(arms, _bars(arms, metric, scale.fraction), strict=True):
        found = arm.metrics.get(metric)
        letter = key.get(_roles(arm), "") if len(key) > 1 else ""
        cells = [
            Link(arm.name, arm=arm.name),
            scale.score(found),
            scale.interval(found),
            bar,
            scale.score(arm.finished.metrics.get(metric)) if finished else "",
            *(scale_of(data, name).score(arm.metrics.get(name)) for name in others),
            f"{arm.problems:,}" if uneven else "",
            *((letter, "", "") if key else ("", *_role_cells(arm))),
            *_costs(arm, priced),
            *(_function_calls(arm, role) for role in functions),
        ]
        rows.append(Row(cells, _GROUPS[arm.kind], numbered.get(arm.name, "")))
    yield Table(columns, rows).filled()
    if key:
        said = [f"{letter}: {roles}" if len(key) > 1 else roles for roles, letter in key.items()]
        yield Paragraph(f"Roles{'.' if len(key) > 1 else ':'} {'. '.join(said)}.", "quiet")
    yield from (Paragraph(line, "quiet") for line in reasoning.summary(arms, short_names(arms)))
    if any(arm.roles or arm.grading.calls for arm in arms):
        spent = data.spent
        unpriced = (
            not priced
            and spent.usd is not None
            and any(arm.calls and arm.usd is None for arm in arms)
        )
        said = ["Costs are for an episode, with shared calls charged to every arm."]
        yield Paragraph(" ".join(said + ["Prices are unknown."] * unpriced), "quiet")
        graded = total(arm.grading for arm in arms)
        whole = ", with grading" * bool(graded.calls)
        yield Paragraph(f"Really spent{whole}: {_bill(spent)}.", "quiet")
        if graded.calls:
            apart = "Grading by a model is in no arm's cost."
            yield Paragraph(f"{apart} Summed over all episodes: {_bill(graded)}.", "quiet")
    yield from (Paragraph(notice, "warning") for notice in _notices(data, arms))


def _costs(arm: ArmResult, priced: bool) -> list[str]:
    """Its calls, tokens and price."""
    spend = arm.per_episode
    if arm.unmetered:
        return ["unknown", "unknown", "unknown" * priced]
    cells = [amount(spend["calls"]), amount(spend["tokens"]), dollars(spend["usd"]) * priced]
    return cells if arm.calls else [""] * 3


def _function_calls(arm: ArmResult, role: str) -> str:
    return amount(arm.functions[role].calls / arm.episodes) if role in arm.functions else ""


def _bill(usage: Usage) -> str:
    price = "at an unknown price" if usage.usd is None else dollars(usage.usd)
    return f"{counted(usage.calls, 'call')}, {counted(usage.tokens, 'token')}, {price}"


def _bars(arms: list[ArmResult], metric: str, fraction: bool) -> list[Bar | str]:
    ends = [
        [] if not s or s.low is None or s.high is None else [s.low, s.mean, s.high]
        for s in (arm.metrics.get(metric) for arm in arms)
    ]
    reach = [0, 1] if fraction else [0, *(end for own in ends for end in own)]
    start, span = min(reach), max(reach) - min(reach) or 1
    return [Bar(*((end - start) / span for end in own)) if own else "" for own in ends]


def _role_cells(arm: ArmResult) -> tuple[str, str]:
    writers = dict.fromkeys(choice for role, choice in arm.agents.items() if role != "judge")
    return ", ".join(writers), arm.agents.get("judge", "")


def _roles(arm: ArmResult) -> str:
    return ", ".join(f"{role}={choice}" for role, choice in arm.agents.items())


def _role_letters(arms: list[ArmResult]) -> dict[str, str]:
    """A letter for each distinct set of roles. Empty if the table has room to spell them out."""
    texts = zip(*((arm.name, *_role_cells(arm)) for arm in arms), strict=True)
    ways = dict.fromkeys(filter(None, map(_roles, arms)))
    if sum(max(map(len, column)) for column in texts) <= _NAMES_AND_ROLES_WIDTH or len(ways) > 26:
        return {}
    return {roles: chr(ord("A") + place) for place, roles in enumerate(ways)}


def _notices(data: Findings, arms: list[ArmResult]) -> Iterator[str]:
    names = short_names(arms)
    for outcome, title in OTHER_OUTCOMES.items():
        affected = [(arm.outcomes[outcome], arm) for arm in arms if outcome in arm.outcomes]
        affected.sort(key=lambda pair: -pair[0])
        counts = [f"{n:,} of {arm.episodes:,} in {names[arm.name]}" for n, arm in affected]
        if len(counts) > 3:
            counts[1:] = [
                f"{sum(n for n, _ in affected[1:]):,} more in {len(affected) - 1} other arms"
            ]
        if counts:
            yield f"{title}: {listed(counts)}."
    # Those of an arm with no verdict are among the report's warnings.
    yield from loss_warnings([arm for arm in arms if not arm.withheld])
    closed = [
        f"{own.episodes:,} of {arm.episodes:,} in {names[arm.name]} ({own.correct:,} right)"
        for arm in arms
        if (own := arm.closing_answers) and own.episodes
    ]
    if closed:
        yield f"Closing answers, written after the search found none: {listed(closed, 3)}."
    if short := [
        f"{a.cut_short:,} of {a.episodes:,} in {names[a.name]}" for a in arms if a.cut_short
    ]:
        yield (
            "Searches that ended early, on their best answer so far, because a prompt did not fit "
            f"the model's context: {listed(short, 3)}."
        )
    if any("out_of_budget" in arm.outcomes and arm.calls == 0 for arm in arms):
        yield (
            "A budget paid for no call at all. Each call reserves its prompt and all of "
            "max_tokens (by default 16,384, or a share of a token or dollar budget), so raise "
            "the budget or lower max_tokens."
        )
    if unread := [arm for arm in arms if "judge" in arm.roles and arm.judge.undecided]:
        counts = [f"{counted(a.judge.undecided, 'state')} in {names[a.name]}" for a in unread]
        yield f"The judge gave no verdict on {listed(counts, 3)}."
    for warning in dict.fromkeys(warning for arm in arms for warning in arm.warnings):
        concerned = [names[arm.name] for arm in arms if warning in arm.warnings]
        yield f"{listed(concerned, 3)}: {warning}"
    if error := next((arm.first_error for arm in data.arms if arm.first_error), None):
        yield f"First error: {error[:_ERROR_LENGTH]}{'…' * (len(error) > _ERROR_LENGTH)}"
    for served in data.service:
        if served.estimated:
            share = f"{served.estimated:,} of {counted(served.calls, 'call')}"
            yield f"{served.model} reported no usage for {share}, so their tokens are estimated."
        yield from _adaptations(served.model, served.adapted)


def _adaptations(model: str, adapted: list[str]) -> Iterator[str]:
    caps = [int(name.removeprefix(_LOWERED)) for name in adapted if name.startswith(_LOWERED)]
    if names := [name for name in adapted if name != "schema" and not name.startswith(_LOWERED)]:
        yield f"Parameters adapted for {model}: {', '.join(names)}."
    if "schema" in adapted:
        yield f"{model} did not take a JSON schema, so those replies were read as free text."
    if caps:
        span = " to ".join(f"{cap:,}" for cap in sorted({min(caps), max(caps)}))
        yield f"{model} did not allow the default max_tokens, so some calls had {span}."
