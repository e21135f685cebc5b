"""Exports that need a run's data set as well as its journal."""

import importlib
from functools import partial
from typing import BinaryIO

from backtrail.environments.base import ENVIRONMENTS
from backtrail.experiments.plan import moving
from backtrail.experiments.plan.examples import gather, locate
from backtrail.journal.reader import Journal
from backtrail.problem import Example
from backtrail.records import Arm
from backtrail.support.errors import InputError
from backtrail.support.files import content_hash
from backtrail.support.options import validated


def export(module: str, journal: Journal, out: BinaryIO) -> None:
    """`module` is an environment's `export_NAME.py`, with `write(journal, examples_of, out)`."""
    importlib.import_module(module).write(journal, partial(_examples, journal), out)


def _examples(journal: Journal, arm: Arm) -> list[Example]:
    """All the examples of the data, also those that the run's limit left out."""
    manifest, places = journal.manifest, moving.places_now(journal)
    experiment = moving.with_places({**manifest.experiment, "settings": arm.settings}, places)
    kind = ENVIRONMENTS.find(manifest.environment)
    environment = validated(kind, experiment["settings"], f"Arm {arm.name}")
    path = locate(environment, experiment.get("data"), journal.path.parent)
    if path and content_hash(path) != manifest.hashes.get("data"):
        raise InputError(f"{path} has changed since the run. A submission repeats it: restore it.")
    limit = None if path else experiment.get("limit")
    return gather(environment, path, limit, experiment.get("seed", 0)).examples
