"""Work out a report's results, from which every format is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from backtrail.reports.results import breakdowns
from backtrail.reports.results.comparisons import comparisons
from backtrail.reports.results.losses import loss_warnings
from backtrail.reports.results.merge import MergedRuns
from backtrail.reports.results.records import (
    COSTS,
    ArmResult,
    Findings,
    MetricKind,
    ModelService,
)
from backtrail.reports.results.summary import pareto, ranked, saved, scores_of, summarise
from backtrail.reports.words import listed
from backtrail.support.errors import unknown


def findings(
    merged: MergedRuns,
    by: Sequence[str] | None = None,
    metric: str | None = None,
    baseline: str | None = None,
    overlap: Sequence[str] | None = None,
) -> Findings:
    entries = {entry.arm.name: entry for entry in merged.entries}
    episodes = [episode for entry in merged.entries for episode in entry.episodes]
    declared = [name for manifest in merged.manifests for name in manifest.metrics]
    seen = {name for episode in episodes for name in episode.metrics}
    metrics = list(dict.fromkeys([*declared, *sorted(seen)]))
    if metric is not None and metric not in metrics:
        raise unknown("metric", metric, metrics)
    for name in (*(() if baseline is None else [baseline]), *(overlap or ())):
        if name not in entries:
            raise unknown("arm", name, entries)
    metric = metric or next((name for name in metrics if name in seen), [*metrics, "score"][0])
    metrics = [metric, *(name for name in metrics if name != metric and name in seen)]
    scores = {name: scores_of(entry.episodes, metrics) for name, entry in entries.items()}
    arms = [summarise(entry, scores[name]) for name, entry in entries.items()]
    if by is None:
        by = merged.setting("by", [])
        known = set().union(*breakdowns.factors_of(merged.entries)) if by else set()
        by = [keys for keys in by or () if {key.strip() for key in keys.split(",")} <= known]
    leaders = [arm.name for arm in ranked(arms, metric) if not arm.oracle]
    pair = [entries[name] for name in overlap or leaders[:2]]
    models = sorted({row["model"] for row in merged.service})
    return Findings(
        arms=arms,
        comparisons=[c for name in metrics for c in comparisons(arms, scores, name, baseline)],
        title=merged.setting("title", ""),
        environment=", ".join(dict.fromkeys(m.environment for m in merged.manifests)),
        problems=len({episode.problem for episode in episodes}),
        metric=metric,
        metrics={
            name: MetricKind(all(s[name].fractions for s in scores.values() if name in s))
            for name in metrics
        },
        baseline=baseline,
        pareto={cost: pareto(arms, metric, cost) for cost in COSTS},
        breakdowns=[breakdowns.breakdown(merged.entries, keys, metrics) for keys in by],
        overlap=breakdowns.overlap(*pair) if len(pair) == 2 else None,
        published=breakdowns.published(merged.entries, merged.setting("published", [])),
        caveats=merged.setting("caveats", ""),
        # Rounded, since the journal adds prices in the order that calls finished.
        spent=replace(merged.spent, usd=merged.spent.usd and round(merged.spent.usd, 9)),
        service=[_service(model, merged.service) for model in models],
        warnings=[
            *merged.warnings,
            *loss_warnings([arm for arm in arms if arm.withheld]),
            *_unmetered(arms),
        ],
        saved=saved(arms),
    )


def _unmetered(arms: Sequence[ArmResult]) -> Iterator[str]:
    if parts := [f"{a.name} ({a.unmetered:,} of {a.episodes:,})" for a in arms if a.unmetered]:
        yield (
            f"Cost unknown: episodes gave an answer with no metered call in {listed(parts, 3)}. "
            "Call the model that Backtrail hands you, so that it is counted. If the strategy uses "
            "no model, set is_control = True."
        )


def _service(model: str, rows: Sequence[dict[str, Any]]) -> ModelService:
    own, methods = [row for row in rows if row["model"] == model], Counter[str]()
    for row in own:
        methods.update({row["method"]: row["calls"]} if row["method"] else {})
    return ModelService(
        model=model,
        calls=sum(row["calls"] for row in own),
        estimated=sum(row["calls"] for row in own if row["estimated"]),
        adapted=sorted({name for row in own for name in row["adapted"]}),
        served_by=sorted({row["served_by"] for row in own if row["served_by"]}),
        choose=dict(sorted(methods.items())),
    )
