"""What the page reads of a run, whether it is served or bundled into a file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from backtrail.evaluators.attribution import cause_of
from backtrail.journal.reader import Journal
from backtrail.journal.scan import JournalScan, key_of
from backtrail.records import Episode
from backtrail.reports.forks import origin
from backtrail.reports.results.prefix import complete_prefix
from backtrail.reports.traces.trajectories import call_record, outline, stored_call, trace_of
from backtrail.reports.viewer import reading
from backtrail.reports.viewer.questions import questions
from backtrail.reports.words import dollars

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
            "unmetered": episode.unmetered,
            "tags": episode.tags,
            "counts": episode.arm not in prefix or episode.problem in prefix[episode.arm],
        }
        for episode in journal.episodes()
    ]


def tree(journal: Journal, episode: Episode) -> dict[str, Any]:
    trace = trace_of(journal, episode)
    task = journal.text(trace.task) if isinstance(journal, JournalScan) else trace.task
    steps = journal.manifest.experiment.get("fork", {}).get("steps", [])
    thoughts = (step.get("thought", "") for step in steps)
    whole = outline(episode, trace) | reading.of_trace(trace, task, thoughts)
    whole["episode"] |= {"cause": cause_of(episode), "price": dollars(episode.usage.usd)}
    whole["episode"] |= {"unmetered": episode.unmetered, "functions": episode.functions}
    if where := origin(journal.manifest):
        whole["fork"] = {"origin": where, "steps": steps}
    return whole


def call(journal: Journal, key: str) -> dict[str, Any]:
    stored = stored_call(journal, key)
    return call_record(stored) | reading.of_call(stored) | {"price": dollars(stored.usd)}
