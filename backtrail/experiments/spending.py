"""What a stored run has counted against its cap, so that the count survives a resume."""

from collections.abc import Sequence
from dataclasses import replace

from backtrail.experiments.plan.spec import Experiment
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import Recorder
from backtrail.models.budget import Budget, Cap
from backtrail.models.door import Door
from backtrail.records import CallSource, Manifest, Usage, total


def cap_in_force(manifest: Manifest) -> Budget:
    limits = manifest.experiment.get("cap", {}) if manifest.cap is None else manifest.cap
    return Budget.model_validate(limits)


def counted_without_calls(journal: Journal) -> Usage:
    return journal.manifest.spent_before + total(each.usage for each in journal.attempts())


async def open_door(
    recorder: Recorder, experiment: Experiment, earlier: Sequence[CallSource], *, offline: bool
) -> Door:
    """A door onto the journal. The experiment's cap stays in force for later resumes."""
    journal = recorder.journal
    if not offline and experiment.cap != cap_in_force(journal.manifest):
        limits = experiment.cap.model_dump(exclude_none=True)
        await recorder.set_manifest(replace(journal.manifest, cap=limits))
    return Door(
        recorder,
        concurrency=experiment.concurrency,
        cap=Cap(
            experiment.cap, journal.spent(), counted_without_calls(journal), journal.overruns()
        ),
        earlier=earlier,
        offline=offline,
        suspects={attempt.key for attempt in journal.attempts()},
    )
