"""All that a worker needs to build the same plan, since it may share no file with us."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.experiments.plan.moving import with_places
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import Experiment
from backtrail.records import Arm
from backtrail.support.errors import InputError


@dataclass(frozen=True)
class Parcel:
    """Keys are not in it: a worker takes them from its own environment."""

    experiment: Experiment
    arms: list[Arm]
    objects: Mapping[str, Any]
    files: dict[str, dict[str, bytes]]
    """For each file or folder that the experiment names, its contents by relative path."""
    manifest: tuple[str, str]
    """The version of Backtrail, and the hash of the problems."""

    @classmethod
    def of(cls, plan: Plan, objects: Mapping[str, Any]) -> "Parcel":
        data = str(plan.data.resolve()) if plan.data else None
        settings, paths = dict(plan.experiment.settings), [Path(data)] if data else []
        for key, value in vars(plan.datasets[0].environment).items():
            if isinstance(value, Path) and all(
                vars(d.environment)[key] == value for d in plan.datasets
            ):
                settings[key] = str(value.resolve())
                paths.append(value.resolve())
        changes = {"data": data, "settings": settings, "cluster": None}
        experiment = plan.experiment.model_copy(update=changes)
        files = {str(path): _contents(path) for path in (*paths, *plan.code_files())}
        arms = [arm_runner.arm for arm_runner in plan.arm_runners]
        return cls(experiment, arms, objects, files, _identity(plan))

    def unpack(self, folder: tempfile.TemporaryDirectory[str]) -> Plan:
        places = {}
        for number, (original, contents) in enumerate(self.files.items()):
            places[original] = home = Path(folder.name, str(number), Path(original).name)
            for relative, content in contents.items():
                (home / relative).parent.mkdir(parents=True, exist_ok=True)
                (home / relative).write_bytes(content)
        moved = with_places(vars(self.experiment), {old: str(new) for old, new in places.items()})
        plan = Plan(self.experiment.model_copy(update=moved), self.objects, stored=self.arms)
        if _identity(plan) != self.manifest:
            raise InputError(
                "A worker does not get the same problems. It needs Backtrail "
                f"{self.manifest[0]}, and any file that the data refers to."
            )
        return plan


def _identity(plan: Plan) -> tuple[str, str]:
    manifest = plan.manifest()
    return manifest.versions.get("backtrail", ""), manifest.hashes["problems"]


def _contents(path: Path) -> dict[str, bytes]:
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}
