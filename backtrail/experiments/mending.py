"""Let a run go on with mended code, if that changes none of the episodes that it has finished."""

from dataclasses import replace
from pathlib import Path

from backtrail.experiments import regrading
from backtrail.experiments.execution import equal_compute
from backtrail.experiments.execution.runner import PendingEpisode, Runner, pending_episodes
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.running import recording
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import Recorder, amend
from backtrail.models.door import Door
from backtrail.records import Episode, Trace
from backtrail.support.errors import InputError

_SHOWN = 3


async def adopt_code(folder: Path, plan: Plan) -> None:
    """Afterwards the run is the one that today's code would have made from the start."""
    with Journal(folder) as journal:
        stored, arms, now = journal.manifest.hashes, journal.arms(), plan.code_hashes()
        # The first release kept the hashes of files only.
        complete = any(arm.conventions for arm in arms)
        changed = [name for name in now if stored.get(name, complete or now[name]) != now[name]]
        if not changed:
            return
        if not plan.arm_runners:
            _refuse_any(await regrading.read_again(journal, plan), folder, changed)
            return
    async with recording(folder, plan, offline=True) as (recorder, door):
        _refuse_any(await _play_finished(plan, recorder, door, keep=False), folder, changed)
        # Their scores stand, but their diagnoses and drawings may not.
        await _play_finished(plan, recorder, door, keep=True)
        manifest = recorder.journal.manifest
    today = {each.arm.name: each.arm for each in plan.arm_runners}
    for place, arm in enumerate(arms):
        if new := today.get(arm.name):
            arms[place] = replace(arm, options=new.options, settings=new.settings, graph=new.graph)
    kept = {name: stored[name] for name in ("data", "problems") if name in stored}
    amend(folder, replace(manifest, hashes=kept | now), arms, dropped=())


async def _play_finished(
    plan: Plan, recorder: Recorder, door: Door, *, keep: bool
) -> regrading.Differences:
    journal, differences = recorder.journal, regrading.Differences()
    before = {(e.arm, e.problem, e.repeat): e for e in journal.episodes() if e.outcome != "failed"}

    async def ended(pending: PendingEpisode, episode: Episode, trace: Trace) -> None:
        differences.note(before[pending.name], episode)
        if keep and episode.outcome != "failed":
            await recorder.add_episode(episode, trace, pending.position)

    arm_runners = [*plan.arm_runners, *equal_compute.stored_rivals(plan, journal.arms())]
    waiting = pending_episodes(arm_runners, plan.experiment.repeats)
    runner = Runner(plan.experiment, door, observed=False)
    await runner.play_all((pending for pending in waiting if pending.name in before), ended)
    return differences


def _refuse_any(differences: regrading.Differences, folder: Path, changed: list[str]) -> None:
    if lines := differences.lines():
        more = [f"and {len(lines) - _SHOWN} more."] if len(lines) > _SHOWN else []
        said = [
            f"The code of {folder} has changed ({', '.join(changed)}), and with it episodes that "
            "have finished. One run cannot hold both kinds:",
            *lines[:_SHOWN],
            *more,
            "Restore the code, or go on in a new run that pays for nothing twice: "
            f"backtrail regrade {folder} --out NEW, and then: backtrail resume NEW",
        ]
        raise InputError("\n".join(said))
