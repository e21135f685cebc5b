"""The rows of a report's CSV: one for each arm, then one for each cell of its breakdowns."""

from collections.abc import Iterator, Mapping

from backtrail.reports.results.records import Findings, MetricScore

_COUNTS = ("problems", "episodes", "planned", "errors")
_USAGE = ("calls", "input_tokens", "output_tokens", "usd")
_FLAGS = ("oracle", "control", "simulated")


def csv_rows(data: Findings) -> Iterator[dict[str, object]]:
    flags = {arm.name: {flag: getattr(arm, flag) for flag in _FLAGS} for arm in data.arms}
    for arm in data.arms:
        yield {
            "arm": arm.name,
            **({"by": "", "value": ""} if data.breakdowns else {}),
            **_scores(arm.metrics),
            **{field: getattr(arm, field) for field in (*_COUNTS, *_USAGE)},
            **flags[arm.name],
            "agents": ", ".join(f"{role}={choice}" for role, choice in arm.agents.items()),
            "any_candidate": arm.any_candidate and arm.any_candidate.mean,
            "first_attempt": arm.first_attempt and arm.first_attempt.mean,
            **{f"{name}_finished": score.mean for name, score in arm.finished.metrics.items()},
            **{f"outcome_{outcome}": count for outcome, count in arm.outcomes.items()},
            **{f"cause_{cause}": count for cause, count in arm.causes.items()},
            "first_error": arm.first_error,
            "withheld": arm.withheld,
            "closing_answers": arm.closing_answers and arm.closing_answers.episodes,
            **{field: getattr(arm, field) for field in ("left_out", "sequential", "spared")},
            "unmetered": arm.unmetered,
            **{f"{role}_function_calls": work.calls for role, work in arm.functions.items()},
            **({"grading_usd": arm.grading.usd} if arm.grading.calls else {}),
        }
    for breakdown in data.breakdowns:
        for cell in breakdown.cells:
            yield {
                "arm": cell.arm,
                "by": ",".join(breakdown.by),
                "value": ",".join(cell.values),
                "episodes": cell.episodes,
                **_scores(cell.metrics),
                **flags[cell.arm],
            }


def _scores(metrics: Mapping[str, MetricScore]) -> dict[str, float | None]:
    columns: dict[str, float | None] = {}
    for name, score in metrics.items():
        columns |= {name: score.mean, f"{name}_low": score.low, f"{name}_high": score.high}
    return columns
