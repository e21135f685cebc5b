"""Find the files that a stored experiment names, after its project has been moved or copied."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from backtrail.journal.reader import FILE, Journal
from backtrail.journal.runs import home
from backtrail.records import Manifest
from backtrail.support.errors import InputError
from backtrail.support.files import content_hash
from backtrail.support.plugins import files_in

PROMPTS_OPTION = re.compile(r"(?<=[:,]prompts=)[^,]+")
_WITH_PATHS = ("environment", "data", "settings", "strategies", "prompts", "reuse")
_LEVELS = 4
"""How far above a run's folder its project may begin."""


def placed(manifest: Manifest, folder: Path) -> Manifest:
    """The manifest of a run in `folder`, with what it takes to find its files after a move."""
    paths = {path: os.path.relpath(path, folder) for path in _paths_in(manifest.experiment)}
    reused = dict(manifest.reused)
    for path in set(manifest.experiment.get("reuse", ())) - reused.keys():
        with suppress(InputError), Journal(Path(path)) as journal:
            reused[path] = journal.manifest.created, journal.any_key()
    return replace(manifest, paths=paths, reused=reused)


def relocated(journal: Journal) -> Manifest:
    """The journal's manifest, with the paths at which its files are now."""
    manifest, places = journal.manifest, places_now(journal)
    reused = {places.get(path, path): mark for path, mark in manifest.reused.items()}
    return replace(manifest, experiment=with_places(manifest.experiment, places), reused=reused)


def with_places(experiment: Mapping[str, Any], places: Mapping[str, str]) -> dict[str, Any]:
    # The longest first, since a folder's path begins those of its files.
    originals = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        if isinstance(value, str) and places:
            return re.sub(originals, lambda found: places[found[0]], value)
        return value

    return {key: moved(value) if key in _WITH_PATHS else value for key, value in experiment.items()}


def places_now(journal: Journal) -> dict[str, str]:
    """Where each path is now. One that cannot be found stays as it was."""
    paths = _paths_in(journal.manifest.experiment)
    found = {path: place for path in paths if (place := _find(Path(path), journal))}
    # A mended file cannot be told by its hash, but it will have moved as the others did.
    moves = [_move(Path(old), new) for old, new in found.items() if Path(old) != new]
    for path in (path for path in paths if path not in found):
        for before, now in moves:
            if Path(path).is_relative_to(before):
                place = now / Path(path).relative_to(before)
                found |= {path: place} if place.exists() else {}
    return {path: str(found.get(path, path)) for path in paths}


def is_reused_run(folder: Path, mark: tuple[str, str] | None) -> bool:
    """Format 1 kept no `mark`, so any run in the right place will do."""
    with suppress(InputError), Journal(folder) as journal:
        if mark is None:
            return True
        created, key = mark
        return journal.manifest.created == created and bool(not key or journal.find(key))
    return False


def _paths_in(experiment: Mapping[str, Any]) -> list[str]:
    settings = experiment.get("settings", {}).values()
    values = chain.from_iterable(each if isinstance(each, list) else [each] for each in settings)
    texts = [part for value in values if isinstance(value, str) for part in value.split("|")]
    strategies = experiment.get("strategies", [])
    code = [experiment.get("environment", ""), *strategies, *texts]
    prompts = (found for spec in strategies for found in PROMPTS_OPTION.findall(spec))
    paths = [
        *(experiment.get(key) or "" for key in ("data", "prompts")),
        *experiment.get("reuse", ()),
        *(file for text in code for file in files_in(text)),
        *(part for option in prompts for part in option.split("|")),
        *(text for text in texts if ".py:" not in text),
    ]
    return [path for path in dict.fromkeys(paths) if Path(path).is_absolute() and Path(path).name]


def _find(path: Path, journal: Journal) -> Path | None:
    manifest = journal.manifest
    folder = Path(os.path.normpath(journal.folder.absolute()))
    # A copy of a project has files of its own, so the way from the run's folder comes first.
    likely = [Path(os.path.normpath(folder / manifest.paths.get(str(path), path))), path]
    if str(path) in manifest.experiment.get("reuse", ()):
        mark = manifest.reused.get(str(path))
        homes = dict.fromkeys([*(each.parent for each in likely), folder.parent, home().absolute()])
        renamed = (file.parent for each in homes for file in each.glob(f"*/{FILE}") if mark)
        others = (run for run in chain(likely, _guesses(path, folder), renamed) if run != folder)
        return next((run for run in others if is_reused_run(run, mark)), None)
    there = [place for place in dict.fromkeys(likely) if os.path.exists(place)]  # noqa: PTH110
    is_data = str(path) == manifest.experiment.get("data")
    if there and (there == [path] or not is_data):
        return there[0]
    wanted = manifest.hashes.get("data" if is_data else path.name)
    places = chain(there, _guesses(path, folder)) if wanted else ()
    return next(chain((place for place in places if content_hash(place) == wanted), there), None)


def _guesses(path: Path, folder: Path) -> Iterator[Path]:
    """Each ending of the path, under the folders that may now be the project's."""
    projects = [each for each in (*folder.parents[:_LEVELS], Path.cwd()) if each.name]
    for start in range(1, len(path.parts)):
        places = (project.joinpath(*path.parts[start:]) for project in projects)
        yield from filter(os.path.exists, places)


def _move(old: Path, new: Path) -> tuple[Path, Path]:
    """The folder that was moved, and what it became."""
    while old.name and old.name == new.name:
        old, new = old.parent, new.parent
    return old, new
