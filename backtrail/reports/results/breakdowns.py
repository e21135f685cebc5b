"""Scores on parts of a run: by tag or setting, beside a paper's figures, and two arms' overlap."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from backtrail.records import Episode
from backtrail.reports.results.merge import ArmEpisodes
from backtrail.reports.results.names import is_named, name_without, settings_of
from backtrail.reports.results.records import (
    Breakdown,
    BreakdownCell,
    Overlap,
    PublishedScore,
)
from backtrail.reports.results.summary import UNFINISHED, metric_scores, scores_of
from backtrail.support.errors import InputError, unknown

UNTAGGED = "n/a"
MAX_GROUPS = 2000


def factors_of(entries: Sequence[ArmEpisodes]) -> tuple[set[str], set[str]]:
    """The tags of the problems, and the settings of the arms."""
    tags = {tag for entry in entries for episode in entry.episodes for tag in episode.tags}
    return tags, {key for entry in entries for key in settings_of(entry.arm)}


def natural_key(text: str) -> tuple[list[tuple[float, str]], str]:
    """A key that sorts 2 before 10."""
    parts = re.findall(r"(\d+(?:\.\d+)?)|(\D+)", text)
    return [(float(n), "") if n else (-1, word.casefold()) for n, word in parts], text


def breakdown(entries: Sequence[ArmEpisodes], by: str, metrics: Sequence[str]) -> Breakdown:
    """`by` has one tag or setting, or several with commas. Arms that differ in it share a row."""
    keys, (tags, settings) = [key.strip() for key in by.split(",")], factors_of(entries)
    for key in keys:
        if key not in tags | settings:
            raise unknown("tag or setting", key, tags | settings)
    cells: list[BreakdownCell] = []
    for entry in entries:
        own = {k: v for k, v in settings_of(entry.arm).items() if k in keys and k not in tags}
        if entry.arm.control and set(keys) - tags - set(own):
            continue  # A control has no value for a setting such as the model.
        groups: dict[tuple[str, ...], list[Episode]] = {}
        for episode in entry.episodes:
            values = tuple(own.get(key) or episode.tags.get(key, UNTAGGED) for key in keys)
            groups.setdefault(values, []).append(episode)
        if len(groups) > MAX_GROUPS:
            raise InputError(f"--by {by} makes more than the limit of {MAX_GROUPS} groups.")
        row = name_without(entry.arm.name, own)
        for values in sorted(groups, key=lambda values: list(map(natural_key, values))):
            scores = metric_scores(entry, scores_of(groups[values], metrics))
            cells.append(BreakdownCell(entry.arm.name, row, [*values], len(groups[values]), scores))
    taken = Counter((cell.row, *cell.values) for cell in cells)
    clashes = {row for (row, *_), count in taken.items() if count > 1}
    return Breakdown(keys, [replace(c, row=c.arm) if c.row in clashes else c for c in cells])


def published(
    entries: Sequence[ArmEpisodes], figures: Sequence[Mapping[str, Any]]
) -> list[PublishedScore]:
    """A row for each published figure and each arm that it names, or one without `ours`."""
    rows = []
    for figure in figures:
        metric, where = figure["metric"], figure.get("where", {})
        row = PublishedScore(figure["arm"], metric, figure["value"], figure["model"], where)
        found = []
        for entry in entries:
            if not is_named(entry.arm, figure["arm"], where):
                continue
            own = settings_of(entry.arm)
            covered = [
                episode
                for episode in entry.episodes
                if all(episode.tags.get(key, own.get(key)) == value for key, value in where.items())
            ]
            finished = [episode for episode in covered if episode.outcome not in UNFINISHED]
            ours, done = (
                metric_scores(entry, scores_of(e, [metric])).get(metric)
                for e in (covered, finished)
            )
            if ours:
                found.append(replace(row, arm=entry.arm.name, ours=ours, finished=done))
        rows += found or [row]
    return rows


def overlap(a: ArmEpisodes, b: ArmEpisodes) -> Overlap:
    """Count the shared graded episodes that both arms, one or neither got right."""
    first, second = (
        {(e.problem, e.repeat): e.outcome == "correct" for e in entry.episodes if e.metrics}
        for entry in (a, b)
    )
    counts = Counter((first[key], second[key]) for key in first.keys() & second.keys())
    both, neither = counts[True, True], counts[False, False]
    return Overlap(a.arm.name, b.arm.name, both, counts[True, False], counts[False, True], neither)
