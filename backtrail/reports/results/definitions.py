"""Whether two runs define an arm alike, though a later release records more about it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from backtrail.journal.editions import frozen_defaults
from backtrail.records import Arm, Manifest


def edition_of(manifest: Manifest) -> int | None:
    return manifest.experiment.get("edition")


def with_caps(arm: Arm, manifest: Manifest) -> Arm:
    """The arm with each role's cap, which format 1 left out where it was the default."""
    if edition_of(manifest) != 1:
        return arm
    default = {"max_tokens": frozen_defaults(1)["conventions"]["max_tokens"]}
    return replace(arm, sampling={role: default | own for role, own in arm.sampling.items()})


def same_definition(a: Arm, b: Arm) -> bool:
    """For arms of one edition. Prices change no reply, so they may differ."""
    first = frozen_defaults(1)
    return (
        _core(a) == _core(b)
        and _same_values(a.options, b.options, first["options"])
        and _same_values(a.settings, b.settings, first["settings"])
        and _agree(a.templates, b.templates)
        # Whether a run stops early changes no episode.
        and _agree(a.conventions, b.conventions, but="stop_when_cut_off")
    )


def _core(arm: Arm) -> Arm:
    arm = replace(arm, options={}, settings={}, templates={}, conventions={})
    return replace(arm, planned=0, spared=0, graph=[], reasoning={}, prices={}, warnings=[])


def _agree(a: Mapping[str, Any], b: Mapping[str, Any], but: str = "") -> bool:
    return all(_unplaced(a[key]) == _unplaced(b[key]) for key in (a.keys() & b.keys()) - {but})


def _unplaced(value: Any) -> Any:
    """A file of code is known by its name and its hash, so that its project may move."""
    named = isinstance(value, str) and ".py:" in value and Path(value).is_absolute()
    return Path(value).name if named else value


def _same_values(
    a: Mapping[str, Any], b: Mapping[str, Any], first: Mapping[str, Mapping[str, Any]]
) -> bool:
    """An option that only one has must be off, or as the first release behaved without it."""
    return _agree(a, b) and all(
        value in ([table[key] for table in first.values() if key in table] or [None, False])
        for key, value in {**a, **b}.items()
        if key not in a or key not in b
    )
