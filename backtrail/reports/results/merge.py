"""Read several runs as one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from backtrail.journal.reader import Journal
from backtrail.journal.runs import find_run
from backtrail.records import Arm, Episode, Manifest, Usage
from backtrail.reports.forks import fork_notices, start_of
from backtrail.reports.results.definitions import edition_of, same_definition, with_caps
from backtrail.reports.results.differences import changed_code, differences, same_data
from backtrail.reports.results.prefix import complete_prefix
from backtrail.reports.words import counted
from backtrail.support.errors import InputError


@dataclass
class ArmEpisodes:
    """An arm and its episodes: one row of a report."""

    arm: Arm
    episodes: list[Episode]
    left_out: list[Episode] = field(default_factory=list)
    """Those of an unfinished run that lie past its complete prefix. They count in no figure."""
    sequential: bool = False
    """Its scores chose how many problems it ran, so its statistics must hold at any such stop."""
    dropped: bool = False
    """It was stopped while other arms of its run went on."""


@dataclass
class MergedRuns:
    entries: list[ArmEpisodes] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spent: Usage = field(default_factory=Usage)
    service: list[dict[str, Any]] = field(default_factory=list)

    def setting(self, key: str, default: Any) -> Any:
        """The value of an experiment's key, from the first run that sets it."""
        return next((m.experiment[key] for m in self.manifests if m.experiment.get(key)), default)


@dataclass
class _ArmInRun:
    run: str
    manifest: Manifest
    arm: Arm
    episodes: list[Episode]
    left_out: list[Episode]
    dropped: bool


def merge(runs: Sequence[str | PathLike[str]]) -> MergedRuns:
    folders = list(dict.fromkeys(find_run(fspath(run)).resolve() for run in runs))
    if not folders:
        raise InputError("A report needs at least one run.")
    short = len({folder.name for folder in folders}) == len(folders)
    merged, sources = MergedRuns(), list[tuple[str, Manifest, list[Arm]]]()
    named: dict[str, list[list[_ArmInRun]]] = {}
    for folder in _comparable(folders, merged.warnings):
        run = folder.name if short else str(folder)
        with Journal(folder) as journal:
            manifest = journal.manifest
            arms = [with_caps(arm, manifest) for arm in journal.arms()]
            merged.manifests.append(manifest)
            merged.spent += journal.spent()
            merged.service += journal.service()
            sources.append((run, manifest, arms))
            elsewhere = manifest.environment != merged.manifests[0].environment
            for part in _parts(run, journal, arms, marked=elsewhere):
                _add_to_group(part, named.setdefault(part.arm.name, []))
    merged.warnings += fork_notices(*merged.manifests)
    for source in sources[1:]:
        merged.warnings += differences(sources[0], source)
    for name, groups in named.items():
        if len(groups) > 1:
            merged.warnings.append(f"{name} is not the same in every run, so each has its own row.")
        for group in groups:
            entry = _joined(group, merged.warnings)
            matches = entry.arm.matches
            rival = [g for g in named.get(matches, ()) if group[0].run in {p.run for p in g}]
            entry.arm = replace(
                entry.arm,
                name=_name(group, groups),
                matches=_name(rival[0], named[matches]) if rival else matches,
            )
            merged.entries.append(entry)
    merged.warnings += _unfinished(merged.entries)
    return merged


def _comparable(folders: Sequence[Path], warnings: list[str]) -> list[Path]:
    """The runs of whole episodes. If all are forks, those that began where the first did."""
    starts = {}
    for folder in folders:
        with Journal(folder) as journal:
            starts[folder] = start_of(journal.manifest)
    kept = "" if "" in starts.values() else starts[folders[0]]
    rivals = "forks from another state" if kept else "whole episodes"
    warnings += [
        f"{folder.name} is left out: it is a fork, and cannot be ranked with {rivals}."
        for folder in folders
        if starts[folder] != kept
    ]
    return [folder for folder in folders if starts[folder] == kept]


def _parts(run: str, journal: Journal, arms: Sequence[Arm], *, marked: bool) -> Iterator[_ArmInRun]:
    """`marked` puts the environment in each id, so that equal ids are not taken for one problem."""
    prefix, mark = complete_prefix(journal, arms), journal.manifest.environment
    least = min((arm.spared for arm in arms), default=0)
    for arm in arms:
        part = _ArmInRun(run, journal.manifest, arm, [], [], dropped=arm.spared > least)
        counts = prefix.get(arm.name)
        for episode in journal.episodes(arm.name):
            own = part.episodes if counts is None or episode.problem in counts else part.left_out
            own.append(replace(episode, problem=f"{mark}/{episode.problem}") if marked else episode)
        yield part


def _unfinished(entries: Sequence[ArmEpisodes]) -> Iterator[str]:
    short = [entry for entry in entries if len(entry.episodes) < entry.arm.planned]
    if not short:
        return
    later = [episode for entry in entries for episode in entry.left_out]
    ended = sum(len(entry.episodes) for entry in entries) + len(later)
    planned = sum(max(entry.arm.planned, len(entry.episodes)) for entry in entries)
    sizes = sorted({len({episode.problem for episode in entry.episodes}) for entry in short})
    first = f"{sizes[0]:,} to " * (len(sizes) > 1) + counted(sizes[-1], "problem")
    who = "Every arm is" if len(short) == len(entries) else "Arms that have not ended are"
    said = f"Unfinished: {ended:,} of {planned:,} episodes have run. {who} scored on the first "
    said += f"{first}, up to the first missing episode."
    if later:
        failed = sum(episode.outcome == "failed" for episode in later)
        said += f" Left out, since quick episodes end first: {counted(len(later), 'later episode')}"
        said += f" ({failed:,} failed)." if failed else "."
    yield said


def _name(group: list[_ArmInRun], namesakes: list[list[_ArmInRun]]) -> str:
    return group[0].arm.name + (f" [{group[0].run}]" if len(namesakes) > 1 else "")


def _add_to_group(part: _ArmInRun, groups: list[list[_ArmInRun]]) -> None:
    for group in groups:
        if all(_joinable(part, other) for other in group):
            group.append(part)
            return
    groups.append([part])


def _joinable(a: _ArmInRun, b: _ArmInRun) -> bool:
    """Whether they can share a row. On different data, they must have no problem id in common."""
    first, second = a.manifest, b.manifest
    if edition_of(first) != edition_of(second) or not same_definition(a.arm, b.arm):
        return False
    if first.environment != second.environment or changed_code(first, second):
        return False
    return same_data(first, second) or {e.problem for e in a.episodes}.isdisjoint(
        e.problem for e in b.episodes
    )


def _joined(parts: list[_ArmInRun], warnings: list[str]) -> ArmEpisodes:
    """A run with another seed adds repeats. If two runs have an episode, the later counts."""
    sequential = any(part.manifest.experiment.get("until") for part in parts)
    dropped = all(part.dropped for part in parts)
    if len(parts) == 1:
        return ArmEpisodes(parts[0].arm, parts[0].episodes, parts[0].left_out, sequential, dropped)
    kept: dict[tuple[str, int, int], Episode] = {}
    disputed = 0
    for part in parts:
        for episode in part.episodes:
            key = _key(part, episode)
            earlier = kept.get(key)
            if earlier is None or earlier.outcome == "failed":
                kept[key] = episode
            elif episode.outcome != "failed":
                disputed += earlier.metrics != episode.metrics
                kept[key] = episode
    if disputed:
        warnings.append(
            f"{parts[0].arm.name} has {disputed} episodes that the runs score differently. "
            "The run named last counts."
        )
    repeats, episodes = Counter[str](), []
    for key in sorted(kept):
        episodes.append(replace(kept[key], repeat=repeats[key[0]]))
        repeats[key[0]] += 1
    later = {_key(part, episode): episode for part in parts for episode in part.left_out}
    left_out = [episode for key, episode in later.items() if key not in kept]
    planned = max(len(episodes) + len(left_out), *(part.arm.planned for part in parts))
    fullest = next((part.arm for part in parts if part.arm.conventions), parts[0].arm)
    spared = max(0, *(part.arm.planned + part.arm.spared - planned for part in parts))
    arm = replace(fullest, planned=planned, spared=spared)
    return ArmEpisodes(arm, episodes, left_out, sequential, dropped)


def _key(part: _ArmInRun, episode: Episode) -> tuple[str, int, int]:
    return episode.problem, part.manifest.experiment.get("seed", 0), episode.repeat
