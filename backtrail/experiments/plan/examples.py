"""The examples of a run: loaded or generated, then sampled."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.worked import WorkedExamples
from backtrail.experiments.plan import python_data
from backtrail.problem import Example
from backtrail.support.errors import InputError, unknown
from backtrail.support.seeds import digests
from backtrail.support.sharing import shared

GENERATED = 100
"""How many problems are generated when no limit is given."""


@dataclass(frozen=True)
class Dataset:
    """An environment with one choice of settings, and its examples."""

    environment: Environment
    examples: list[Example]
    worked: WorkedExamples


def locate(environment: Environment, data: str | None, folder: Path | None = None) -> Path | None:
    """`folder` is the run's, which holds the rows that came from Python."""
    if data is None:
        return None
    if folder and data == python_data.FILE:
        data = str(folder / data)
    if data.startswith("published:"):
        name = data.removeprefix("published:")
        if name not in environment.published:
            raise unknown("published data", name, environment.published)
        return environment.published[name].fetch()
    if not Path(data).exists():
        raise InputError(f"{data}: no such file.")
    return Path(data)


def gather(
    environment: Environment,
    path: Path | None,
    limit: int | None,
    seed: int,
    only: Collection[str] = (),
) -> Dataset:
    """If it has all the ids in `only`, it builds no others."""
    loaded = Deferred.wrapping(
        environment.load(path) if path else environment.generate(seed, limit or GENERATED)
    )
    places = shared(_sample, loaded.ids, limit, seed, path or "The environment")
    if wanted := set(only):
        named = [place for place in places if loaded.ids[place] in wanted]
        places = named if len(named) == len(wanted) else places
    examples = list(map(_with_storable_id, loaded.take(places)))
    return Dataset(environment, examples, WorkedExamples(environment, loaded if path else ()))


def _sample(ids: Sequence[str], limit: int | None, seed: int, source: object) -> Sequence[int]:
    """By a hash of the id, so that a larger limit contains the smaller."""
    names = list(map(_storable, ids))
    if not names:
        raise InputError(f"{source} has no problems with these settings.")
    if len(set(names)) < len(names):
        ((name, count),) = Counter(names).most_common(1)
        raise InputError(f"{source} has {count} problems with the id {name!r}.")
    places = range(len(names))
    if not limit or limit >= len(names):
        return places
    hashes = digests([seed] * len(names), names)
    return sorted(heapq.nsmallest(limit, places, key=hashes.__getitem__))


def _storable(name: object) -> str:
    """An id is text, and a lone surrogate in it is spelled out."""
    return str(name).encode(errors="backslashreplace").decode()


def narrowed(datasets: Sequence[Dataset], ids: Sequence[str], limit: int | None) -> list[Dataset]:
    """With only these problems, and the same worked examples. A dataset may be left empty."""
    known, wanted = {e.id for dataset in datasets for e in dataset.examples}, set(ids)
    for name in (name for name in ids if name not in known):
        among = f" These are the problems that --limit {limit} takes." if limit else ""
        raise InputError(f"{unknown('problem', name, known)}{among}")
    return [replace(d, examples=[e for e in d.examples if e.id in wanted]) for d in datasets]


def _with_storable_id(example: Example) -> Example:
    name = _storable(example.id)
    return example if name == example.id else replace(example, id=name)
