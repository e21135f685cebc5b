"""Start a run, or resume one."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import structlog

from backtrail.experiments.execution import equal_compute, settling
from backtrail.experiments.execution.failures import FailureWatch
from backtrail.experiments.execution.progress import ProgressBar
from backtrail.experiments.execution.runner import PendingEpisode, Runner, pending_episodes
from backtrail.experiments.plan import moving
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import Experiment
from backtrail.experiments.spending import open_door
from backtrail.journal.reader import EXPERIMENT, Journal
from backtrail.journal.recorder import Recorder, check_vacant, create
from backtrail.journal.runs import find_run, new_folder
from backtrail.models.cutoffs import CutOff
from backtrail.models.door import Door
from backtrail.records import FUNCTIONS, Attempt, CallSource, Episode, Request, Trace, total
from backtrail.support.errors import BacktrailError, InputError, import_extra
from backtrail.support.waiting import TERMINATED

log = structlog.get_logger()

_GRACE = 5
"""Seconds to wait, when a run ends or gets SIGTERM, for replies that are on their way."""


@dataclass(frozen=True)
class Extras:
    """Arguments that only Python can give. They are not stored with a run."""

    objects: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Sequence[Any] = ()
    progress: bool = True
    debug: bool = False


def draft(experiment: Experiment, extras: Extras, *, offline: bool = False) -> Plan:
    if not experiment.strategies:
        raise InputError("Give at least one --strategy. `backtrail list` shows them.")
    reuse = [str(find_run(name).resolve()) for name in experiment.reuse]
    for folder in reuse:
        with Journal(Path(folder)) as journal:
            theirs = journal.manifest.experiment.get("edition", experiment.edition)
        if theirs != experiment.edition:
            log.warning(
                f"{folder} is of edition {theirs}, whose requests differ, so little of it can be "
                f"reused. Add --edition {theirs} to ask as it did."
            )
    return Plan(experiment.model_copy(update={"reuse": reuse}), extras.objects, offline=offline)


def prepare(experiment: Experiment, out: Path | None, extras: Extras) -> tuple[Path, Plan]:
    """Check everything, then make the run's folder."""
    if out:
        check_vacant(out)
    plan = draft(experiment, extras)
    if plan.on_cluster:
        import_extra("distributed", "cluster")
        if extras.callbacks:
            raise InputError("Callbacks live in this process, so they cannot follow a cluster.")
        if extras.debug:
            raise InputError("The debugger cannot reach a cluster's workers. Add --cluster none.")
    else:
        for model in plan.pool.models:
            model.check()
    out = out or new_folder(plan.name)
    arms = [arm_runner.arm for arm_runner in plan.arm_runners]
    create(out, moving.placed(plan.manifest(), out), arms, plan.own_files)
    return out, plan


@dataclass(frozen=True)
class _MissingRun:
    """Stands behind the reused runs that were found, so that nothing is paid for again unasked."""

    path: str
    folder: Path

    def find(self, key: str, request: Request | None = None) -> None:
        if not (request and request.kind in FUNCTIONS):
            raise InputError(
                f"{self.folder} reuses the run {self.path}, which is missing. Put it back, or pay "
                f"for its calls again: backtrail run {self.folder / EXPERIMENT} "
                f"--reuse {self.folder}"
            )


@asynccontextmanager
async def recording(
    folder: Path, plan: Plan, *, offline: bool = False
) -> AsyncIterator[tuple[Recorder, Door]]:
    experiment = plan.experiment
    async with AsyncExitStack() as stack:
        recorder = await stack.enter_async_context(Recorder(folder))
        for model in () if offline else plan.pool.models:
            stack.push_async_callback(model.close)
        marks = moving.relocated(recorder.journal).reused if experiment.reuse else {}
        found = [run for run in experiment.reuse if moving.is_reused_run(Path(run), marks.get(run))]
        earlier: list[CallSource] = [stack.enter_context(Journal(Path(run))) for run in found]
        # A run that has copied what it needs goes on without the runs that it reused.
        if not offline:
            earlier += [_MissingRun(run, folder) for run in experiment.reuse if run not in found]
        door = await open_door(recorder, experiment, earlier, offline=offline)
        stack.push_async_callback(door.close, 0)
        yield recorder, door


async def complete(folder: Path, plan: Plan, extras: Extras) -> None:
    """Play the episodes that the journal lacks, those that failed, and those that were too long."""
    async with recording(folder, plan) as (recorder, door), AsyncExitStack() as stack:
        journal, grace = recorder.journal, _GRACE
        try:
            runner = Runner(plan.experiment, door, extras.callbacks, debug=extras.debug)
            if plan.on_cluster:
                cluster = import_extra("backtrail.experiments.cluster.coordinator", "cluster")
                runner = await stack.enter_async_context(
                    cluster.running(plan, door, extras.objects)
                )
            progress = stack.enter_context(ProgressBar(door.cap, shown=extras.progress))
            again, failures = journal.met_too_long(), FailureWatch()

            async def play(arms: Sequence[ArmRunner], positions: range | None = None) -> None:
                await _play_missing(arms, runner, recorder, progress, failures, again, positions)

            if plan.experiment.until:
                await settling.settle(plan, recorder, play)
            else:
                await play(plan.arm_runners)
            await _add_rivals(plan, runner, recorder)
            await play(equal_compute.stored_rivals(plan, journal.arms()))
        except CutOff as error:
            error.add_note(
                f"To go on with a larger cap: backtrail resume {folder} --max-tokens N. "
                "Give the present cap as N to keep it."
            )
            raise
        except BacktrailError as error:
            error.add_note(f"Nothing recorded is lost. To go on: backtrail resume {folder}")
            raise
        except asyncio.CancelledError as cancelled:
            log.warning(f"Interrupted. To go on: backtrail resume {folder}")
            grace = _GRACE if TERMINATED in cancelled.args else 0
            raise
        finally:
            await door.close(grace)
            _name_unanswered(journal.attempts())


def _name_unanswered(attempts: Sequence[Attempt]) -> None:
    lost = total(attempt.usage for attempt in attempts if attempt.fate == "unanswered")
    if lost.calls:
        most = f"${lost.usd:,.4f}" if lost.usd else f"{lost.tokens:,} tokens"
        log.warning(
            f"Requests that got no reply: {lost.calls:,}. They may be billed, at up to {most}. "
            "The cap counts them, and the report does not."
        )


async def _add_rivals(plan: Plan, runner: Runner, recorder: Recorder) -> None:
    """A stored rival is replaced if its arm's spend has changed, as when a failure was mended."""
    stored = {arm.matches: arm for arm in recorder.journal.arms() if arm.matches}
    for rival in await equal_compute.size_rivals(plan, runner, recorder.journal):
        if (before := stored.get(rival.arm.matches)) and before.name != rival.arm.name:
            await recorder.drop_arm(before.name)
        if not before or before.name != rival.arm.name:
            await recorder.add_arm(rival.arm)


async def _play_missing(
    arm_runners: Sequence[ArmRunner],
    runner: Runner,
    recorder: Recorder,
    progress: ProgressBar,
    failures: FailureWatch,
    again: Collection[tuple[str, str, int]],
    positions: range | None,
) -> None:
    def missing() -> Iterator[PendingEpisode]:
        for pending in pending_episodes(arm_runners, runner.experiment.repeats, positions):
            arm, problem, _ = name = pending.name
            outcome = recorder.journal.outcome(*name)
            if outcome is None and (reason := failures.starting(arm, problem)):
                runner.door.halted = runner.door.halted or reason
                return
            if outcome in {None, "failed"} or name in again:
                yield pending
            else:
                failures.works(arm)
                progress.advance()

    async def ended(pending: PendingEpisode, episode: Episode, trace: Trace) -> None:
        await recorder.add_episode(episode, trace, pending.position)
        failures.ended(episode)
        progress.advance(episode)

    if not positions or not positions.start:
        progress.expect(sum(arm_runner.arm.planned for arm_runner in arm_runners))
    await runner.play_all(missing(), ended)
