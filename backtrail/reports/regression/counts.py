"""Counts of right answers by factor, from runs or from a table."""

import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from backtrail.evaluators.regression import Count
from backtrail.reports.results.breakdowns import UNTAGGED
from backtrail.reports.results.merge import merge
from backtrail.reports.results.names import name_without, settings_of
from backtrail.support.errors import InputError
from backtrail.support.tables import Row, read_rows

_TRIALS = ("scored", "trials", "total", "runs", "n")
"""Names for a table's column of trials. If it has several, the first here is used."""
_GROUPS = {
    "Traversal": r"(value|[0-9n]+step)Path",
    "RewReval": r"(reward|policy)Reval",
    "TransReval": r"transReval(Stochastic)?",
    "Shortcut": r"(non)?teleShortcut(CoT)?",
    "Detour": r"(non)?teleDetour",
}
"""CogEval's conditions, by the five groups of its supplement's Table 1."""


def from_runs(runs: Sequence[str | PathLike[str]]) -> tuple[list[Count], list[str]]:
    """One count for each arm and problem, and notes on what was left out."""
    merged, counts = merge(runs), []
    notes = list(merged.warnings)
    entries = [entry for entry in merged.entries if not (entry.arm.control or entry.arm.oracle)]
    if not entries:
        raise InputError("Every arm is a control or an oracle, so there is no model to analyse.")
    if left := len(merged.entries) - len(entries):
        notes.append(f"Controls and oracle arms are left out: {left}.")
    if any(entry.arm.simulated for entry in entries):
        notes.append("Simulated: a script stands in for a model.")
    if failed := sum(e.outcome == "failed" for entry in entries for e in entry.episodes):
        notes.append(f"Failed episodes count as wrong: {failed:,}.")
    if any(entry.sequential for entry in entries):
        notes.append("The run stopped on its scores. These tests do not allow for that.")
    tags = {tag for entry in entries for episode in entry.episodes for tag in episode.tags}
    for entry in entries:
        own, graded = settings_of(entry.arm), [e for e in entry.episodes if e.metrics]
        apart = {key: own.get(key, "") for key in ("model", "temperature", *sorted(tags))}
        own["arm"] = name_without(entry.arm.name, apart)
        right = Counter(episode.problem for episode in graded if episode.outcome == "correct")
        levels = {episode.problem: own | episode.tags for episode in graded}
        trials = Counter(episode.problem for episode in graded)
        counts += [Count(levels[problem], right[problem], n) for problem, n in trials.items()]
    return counts, notes


def from_table(path: Path) -> tuple[list[Count], list[str]]:
    """A row has `correct`, a number of trials, and any other columns as factors."""
    counts = []
    for row in read_rows(path, ["correct"]):
        if (total := next((name for name in _TRIALS if name in row.fields), None)) is None:
            raise row.error(f"it needs a number of trials, named one of {', '.join(_TRIALS)}")
        right, trials = _whole(row, "correct"), _whole(row, total)
        if right > trials:
            raise row.error(f"correct is {right}, which is more than {total}, {trials}")
        levels = {
            name: re.sub(r"^(\d+)\.0+$", r"\1", str(row.get(name, UNTAGGED)))
            for name in row.fields
            if name not in {"correct", *_TRIALS}
        }
        counts.append(Count(levels, right, trials))
    empty = sum(not count.trials for count in counts)
    notes = [f"Rows with no scored trial are left out: {empty:,}."] if empty else []
    return [count for count in counts if count.trials], notes


def _whole(row: Row, name: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,12})(\.0*)?", str(row[name]))):
        raise row.error(f"{name} must be a whole number, but is {row[name]!r:.40}")
    return int(found[1])


def grouped(counts: Sequence[Count]) -> tuple[list[Count], list[str]]:
    """Add the factor `group`, from CogEval's conditions. Counts of other conditions are dropped.

    If no condition is CogEval's, each is a group of its own.
    """
    names = {count.levels.get("condition", UNTAGGED) for count in counts}
    if names == {UNTAGGED} or any("group" in count.levels for count in counts):
        return list(counts), []
    groups = {
        name: group
        for name in names
        for group, pattern in _GROUPS.items()
        if re.fullmatch(pattern, name, re.IGNORECASE)
    } or {name: name for name in names}
    kept = [
        count._replace(levels={**count.levels, "group": groups[name]})
        for count in counts
        if (name := count.levels.get("condition", UNTAGGED)) in groups
    ]
    left = ", ".join(sorted(names - set(groups)))
    return kept, [f"Conditions in none of the five groups are left out: {left}."] if left else []
