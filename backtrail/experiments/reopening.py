"""Plan a stored run again, and refuse whatever would make it another experiment."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import structlog
from pydantic import BaseModel

from backtrail.experiments.plan import moving
from backtrail.experiments.plan.code import functions_of
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import Experiment
from backtrail.experiments.spending import cap_in_force
from backtrail.journal.reader import EXPERIMENT, Journal
from backtrail.models.connect import describe_object, moved
from backtrail.records import Arm, Manifest
from backtrail.support.code_hashes import is_users
from backtrail.support.errors import InputError
from backtrail.support.files import read_text
from backtrail.support.options import validated

log = structlog.get_logger()

CHANGEABLE = ("cap", "concurrency", "base_url", "cluster", "time_limit")
"""What may differ when a run is resumed, since it cannot alter a result."""


def reopen(
    folder: Path, changes: Mapping[str, Any], objects: Mapping[str, Any], *, offline: bool = False
) -> Plan:
    """The plan of a stored run, with `changes` that cannot alter its results."""
    with Journal(folder) as journal:
        asked, arms = journal.manifest.experiment, journal.arms()
        manifest = moving.relocated(journal)
    if (folder / EXPERIMENT).exists() and not _says(folder / EXPERIMENT, asked):
        raise InputError(
            f"{folder / EXPERIMENT} has been edited, and a run cannot change. Start a new one that "
            f"pays only for what is new: backtrail run {folder / EXPERIMENT} --reuse {folder}"
        )
    stored = validated(Experiment, manifest.experiment, str(folder))
    experiment = validated(Experiment, {**manifest.experiment, **changes}, "Resume")
    named = experiment.cap.model_dump(exclude_unset=True) if "cap" in changes else {}
    cap = cap_in_force(manifest).model_copy(update=named)
    experiment = experiment.model_copy(update={"cap": cap})
    if "base_url" in changes:
        unnamed = [m if isinstance(m, str) else moved(m, stored.base_url) for m in stored.model]
        named = {name: moved(m, stored.base_url) for name, m in stored.models.items()}
        experiment = experiment.model_copy(update={"model": unnamed, "models": named})
    plan = Plan(experiment, objects, offline=offline, stored=arms, folder=folder)
    if objects and plan.arm_runners:
        _check_arms(plan, arms, folder)
        _check_models(plan, objects, folder)
    check_problems(plan, manifest, folder)
    return plan


def check_problems(plan: Plan, manifest: Manifest, folder: Path) -> None:
    now = plan.manifest().hashes
    if any(now.get(name) != manifest.hashes.get(name) for name in ("data", "problems")):
        raise InputError(
            f"The problems of {folder} have changed since it began ({plan.data or 'generated'}). "
            f"Restore them, or start a new run with --reuse {folder}."
        )


def _says(path: Path, experiment: Mapping[str, Any]) -> bool:
    try:
        # Empty after a crash, since it is written last.
        written = tomllib.loads(read_text(path))
        return not written or {"edition": 1, **written} == experiment
    except tomllib.TOMLDecodeError:
        return False


def _check_arms(plan: Plan, arms: Sequence[Arm], folder: Path) -> None:
    """An object that is passed again must have the options that it had."""
    stored = {arm.name: arm for arm in arms if not arm.matches}
    for arm_runner in plan.arm_runners:
        now = arm_runner.arm
        if (before := stored.get(now.name)) is None:
            raise _another(folder, f"It has no arm {now.name}, only {', '.join(stored)}.")
        differences = [
            *_differences(before.options, now.options, arm_runner.controller),
            *_differences(before.settings, now.settings, arm_runner.dataset.environment),
        ]
        if differences:
            raise _another(folder, f"In {now.name}, {', '.join(differences)}.")


def _differences(before: Mapping[str, Any], now: Mapping[str, Any], owner: BaseModel) -> list[str]:
    """A function is code, which may be mended, and a file may have moved."""
    code, paths = functions_of(owner), {name for name, v in owner if isinstance(v, Path)}
    return [
        f"{name} was {before[name]} and is now {now[name]}"
        for name in now
        if before.get(name, now[name]) != now[name]
        and not (before[name] and (name in code or name in paths))
    ]


def _check_models(plan: Plan, objects: Mapping[str, Any], folder: Path) -> None:
    for spec in (model.spec for model in plan.pool.models if model.spec.model in objects):
        chat = objects[spec.model]
        settings = describe_object(chat)["identity"].rpartition("#")[2]
        if settings != (spec.identity or settings).rpartition("#")[2]:
            said = f"{spec.name} has other settings than when the run began."
            # The fields of a class of the user's own, or of a fake, may be counters.
            if not (is_users(type(chat)) or type(chat).__module__.startswith("langchain_core")):
                raise _another(folder, said)
            log.warning(f"{said} If they change its replies, start a new run.")


def _another(folder: Path, difference: str) -> InputError:
    return InputError(
        f"This is not the experiment of {folder}. {difference} Pass what the run began with, or "
        f"start a new run with reuse={str(folder)!r}."
    )
