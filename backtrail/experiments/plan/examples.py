"""The examples of a run: loaded or generated, then sampled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backtrail.environments.base import Environment
from backtrail.environments.worked import WorkedExamples
from backtrail.experiments.plan import python_data
from backtrail.problem import Example
from backtrail.support.errors import InputError, unknown
from backtrail.support.seeds import digest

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


def gather(environment: Environment, path: Path | None, limit: int | None, seed: int) -> Dataset:
    everything = list(
        environment.load(path) if path else environment.generate(seed, limit or GENERATED)
    )
    everything = [_with_storable_id(example) for example in everything]
    if not everything:
        raise InputError(f"{path or 'The environment'} has no problems with these settings.")
    for name, count in Counter(example.id for example in everything).most_common(1):
        if count > 1:
            raise InputError(
                f"{path or 'The environment'} has {count} problems with the id {name!r}."
            )
    examples = everything
    if limit and limit < len(everything):
        # By a hash of the id, so that a larger limit contains the smaller.
        taken = set(sorted((e.id for e in everything), key=lambda name: digest(seed, name))[:limit])
        examples = [example for example in everything if example.id in taken]
    return Dataset(environment, examples, WorkedExamples(environment, everything if path else ()))


def narrowed(datasets: Sequence[Dataset], ids: Sequence[str], limit: int | None) -> list[Dataset]:
    """With only these problems, and the same worked examples. A dataset may be left empty."""
    known, wanted = {e.id for dataset in datasets for e in dataset.examples}, set(ids)
    for name in (name for name in ids if name not in known):
        among = f" These are the problems that --limit {limit} takes." if limit else ""
        raise InputError(f"{unknown('problem', name, known)}{among}")
    return [replace(d, examples=[e for e in d.examples if e.id in wanted]) for d in datasets]


def _with_storable_id(example: Example) -> Example:
    """An id is text, and a lone surrogate in it is spelled out."""
    name = str(example.id).encode(errors="backslashreplace").decode()
    return example if name == example.id else replace(example, id=name)
