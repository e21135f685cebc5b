"""What the page reads of a run, whether it is served or bundled into a file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from backtrail.evaluators.attribution import cause_of
from backtrail.journal.reader import Journal
from backtrail.journal.scan import JournalScan, key_of
from backtrail.records import Episode
from backtrail.reports.formats.prose import dollars
from backtrail.reports.results.prefix import complete_prefix
from backtrail.reports.traces.trajectories import call_record, outline, stored_call, trace_of
from backtrail.reports.viewer.questions import questions

PAGE = Path(__file__).parent / "page"
_ARM_FIELDS = ("name", "agents", "models", "control", "oracle", "simulated", "graph", "planned")


def overview(journal: Journal) -> dict[str, Any]:
    """The run's arms and outcomes."""
    manifest = journal.manifest
    return {
        "name": journal.folder.resolve().name,
        "title": manifest.experiment.get("title", ""),
        "environment": manifest.environment,
        "arms": [{field: getattr(arm, field) for field in _ARM_FIELDS} for arm in journal.arms()],
        "outcomes": journal.outcomes(),
    }


def index(journal: JournalScan, problems: Collection[str] = ()) -> list[dict[str, Any]]:
    """A short entry for each episode. With `problems`, only those have their questions."""
    asked = {k: text for k, text in questions(journal).items() if not problems or k[1] in problems}
    prefix = complete_prefix(journal, journal.arms())
    return [
        {
            "arm": episode.arm,
            "problem": episode.problem,
            "repeat": episode.repeat,
            "question": asked.get(key_of(episode), ""),
            "outcome": episode.outcome,
            "cause": cause_of(episode),
            "answer": "; ".join((episode.answer or {}).values()),
            "mistake": episode.mistake,
            "error": episode.error,
            "calls": (usage := episode.usage).calls,
            "tokens": usage.tokens,
            "tags": episode.tags,
            "counts": episode.arm not in prefix or episode.problem in prefix[episode.arm],
        }
        for episode in journal.episodes()
    ]


def tree(journal: Journal, episode: Episode) -> dict[str, Any]:
    whole = outline(episode, trace_of(journal, episode))
    whole["episode"] |= {"cause": cause_of(episode), "price": dollars(episode.usage.usd)}
    return whole


def call(journal: Journal, key: str) -> dict[str, Any]:
    stored = stored_call(journal, key)
    return call_record(stored) | {"price": dollars(stored.usd)}
