"""What the page reads of a run, whether it is served or bundled into a file."""

from pathlib import Path
from typing import Any

from backtrail.evaluators.attribution import cause_of
from backtrail.journal.reader import Journal
from backtrail.records import Episode
from backtrail.reports.traces.trajectories import outline, trace_of

PAGE = Path(__file__).parent / "page"
_ARM_FIELDS = ("name", "agents", "models", "control", "oracle", "simulated", "graph", "planned")


def overview(journal: Journal) -> dict[str, Any]:
    """The run's arms and outcomes. The page polls this, as it changes with every episode."""
    manifest = journal.manifest
    return {
        "name": journal.folder.resolve().name,
        "title": manifest.experiment.get("title", ""),
        "environment": manifest.environment,
        "arms": [{field: getattr(arm, field) for field in _ARM_FIELDS} for arm in journal.arms()],
        "outcomes": journal.outcomes(),
    }


def comparison(journal: Journal) -> dict[str, Any]:
    from backtrail.reports.results.findings import findings
    from backtrail.reports.results.merge import merge

    found = findings(merge([journal.folder]))
    fields = ("name", "episodes", "calls", "input_tokens", "output_tokens", "usd", "metrics")
    return {
        "arms": [{f: getattr(arm, f) for f in (*fields, "withheld")} for arm in found.arms],
        "metrics": found.metrics,
        "comparisons": found.comparisons,
        "warnings": found.warnings,
    }


def index(journal: Journal) -> list[dict[str, Any]]:
    """A short entry for each episode, which is enough to list and search them."""
    return [
        {
            "arm": episode.arm,
            "problem": episode.problem,
            "repeat": episode.repeat,
            "outcome": episode.outcome,
            "cause": cause_of(episode),
            "answer": "; ".join((episode.answer or {}).values()),
            "note": episode.error or episode.mistake,
            "calls": (usage := episode.usage).calls,
            "tokens": usage.tokens,
            "tags": episode.tags,
        }
        for episode in journal.episodes()
    ]


def tree(journal: Journal, episode: Episode) -> dict[str, Any]:
    return outline(episode, trace_of(journal, episode))
