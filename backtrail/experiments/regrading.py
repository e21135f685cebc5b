"""Run a stored run again on its recorded replies alone: to check it, or to grade it anew."""

import math
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import structlog

from backtrail.experiments import scoring
from backtrail.experiments.execution import equal_compute, settling
from backtrail.experiments.execution.runner import PendingEpisode, Runner, pending_episodes
from backtrail.experiments.plan import moving
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import Experiment
from backtrail.experiments.reopening import reopen
from backtrail.experiments.running import Extras, recording
from backtrail.experiments.spending import cap_in_force, counted_without_calls
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import check_vacant, create
from backtrail.models.door import NOT_RECORDED, Door
from backtrail.records import Episode, Trace
from backtrail.support.errors import unknown
from backtrail.support.options import validated
from backtrail.support.safe import well_formed

log = structlog.get_logger()


@dataclass
class Differences:
    regraded: list[tuple[Episode, Episode]] = field(default_factory=list)
    """As it was and as it is now, for each episode whose answer or grade changed."""
    rerouted: list[tuple[Episode, Episode]] = field(default_factory=list)
    """The same pair, for each episode whose search now makes other recorded calls."""
    unanswered: list[Episode] = field(default_factory=list)
    """Those that need a reply that the journal does not have."""
    unmatched: list[str] = field(default_factory=list)
    """Arms whose spend has changed, so that their rivals at equal compute must be sized anew."""

    def note(self, before: Episode | None, now: Episode) -> None:
        if now.error == NOT_RECORDED:
            self.unanswered.append(now)
        elif before:
            if _grade(before) != _grade(now):
                self.regraded.append((before, now))
            if before.usage != now.usage:
                self.rerouted.append((before, now))

    def lines(self) -> list[str]:
        """One for each difference."""
        return [
            *sorted(f"{_name(now)}: {_grade(was)} -> {_grade(now)}" for was, now in self.regraded),
            *sorted(
                f"{_name(now)}: goes another way ({was.usage.calls} -> {now.usage.calls} calls)"
                for was, now in self.rerouted
            ),
            *sorted(f"{_name(now)}: needs a call that is not recorded" for now in self.unanswered),
        ]


def _name(episode: Episode) -> str:
    repeat = f", repeat {episode.repeat}" if episode.repeat else ""
    return f"{episode.arm} on {episode.problem}{repeat}"


def _grade(episode: Episode) -> str:
    scores = [f"{name}={value:.6g}" for name, value in sorted(episode.metrics.items())]
    answer = [repr(well_formed("; ".join(episode.answer.values())))] if episode.answer else []
    return f"{episode.outcome} ({', '.join([*answer, *scores])})"


def _recorded(journal: Journal) -> dict[tuple[str, str, int], Episode]:
    return {(e.arm, e.problem, e.repeat): e for e in journal.episodes()}


async def _play_again(
    journal: Journal,
    arm_runners: Sequence[ArmRunner],
    runner: Runner,
    differences: Differences,
    keep: Callable[[Episode, Trace, int], Awaitable[None]] | None = None,
    only: Collection[str] = (),
) -> None:
    before = _recorded(journal)

    async def ended(pending: PendingEpisode, episode: Episode, trace: Trace) -> None:
        differences.note(before.get(pending.name), episode)
        if keep and episode.error != NOT_RECORDED:
            await keep(episode, trace, pending.position)

    repeats = runner.experiment.repeats
    stops = {arm.name: arm.planned // repeats for arm in journal.arms() if arm.spared}
    waiting = (
        p for p in pending_episodes(arm_runners, repeats) if not only or p.example.id in only
    )
    needed = (p for p in waiting if p.position < stops.get(p.arm_runner.arm.name, math.inf))
    await runner.play_all(needed, ended)


def _compared(journal: Journal, episodes: Iterable[Episode]) -> Differences:
    before, differences = _recorded(journal), Differences()
    for episode in episodes:
        differences.note(before[episode.arm, episode.problem, episode.repeat], episode)
    return differences


async def read_again(journal: Journal, plan: Plan, only: Collection[str] = ()) -> Differences:
    """Grade anew the replies of a run that `score` made."""
    door = Door(None, earlier=[journal], offline=True)
    replies = (p for p in scoring.recorded_predictions(journal) if not only or p.problem in only)
    groups = scoring.graded(replies, plan, door)
    return _compared(journal, [e async for group in groups for _, e, *_ in group])


async def replay(folder: Path, extras: Extras, only: Collection[str] = ()) -> Differences:
    """`only` has the ids of the problems to replay, if not all."""
    plan = reopen(folder, {}, extras.objects, offline=True)
    with Journal(folder) as journal:
        known = {problem for arm in journal.arms() for problem, *_ in journal.ended(arm.name)}
        for problem in (problem for problem in only if problem not in known):
            raise unknown("problem", problem, known)
        if not plan.arm_runners:
            return await read_again(journal, plan, only)
        door, found = Door(None, earlier=[journal], offline=True), Differences()
        runner = Runner(plan.experiment, door, extras.callbacks, debug=extras.debug)
        arm_runners = [*plan.arm_runners, *equal_compute.stored_rivals(plan, journal.arms())]
        await _play_again(journal, arm_runners, runner, found, only=only)
        return found


async def regrade(folder: Path, out: Path, extras: Extras) -> Differences:
    """With today's code and data. Episodes that need a new call are left for `resume`."""
    check_vacant(out)
    with Journal(folder) as journal:
        before, arms = moving.relocated(journal), journal.arms()
        # An unfinished run has not yet copied all that the runs which it reuses can give.
        ended = sum(n for outcome, n in journal.outcomes().items() if outcome != "failed")
        complete = ended == sum(arm.planned for arm in arms)
        further = () if complete else before.experiment.get("reuse", ())
        reuse = [str(journal.path.resolve().parent), *further]
        stored = before.experiment | {"reuse": reuse, "cap": cap_in_force(before)}
        experiment = validated(Experiment, stored, str(folder))
        plan = Plan(experiment, extras.objects, offline=True, stored=arms, folder=folder)
        if not plan.arm_runners:
            await scoring.score(
                list(scoring.recorded_predictions(journal)), plan, out, offline=True
            )
            with Journal(out) as anew:
                return _compared(journal, anew.episodes())
        spent = journal.spent() + counted_without_calls(journal)
        manifest = replace(plan.manifest(), spent_before=spent, reused=before.reused)
        new_arms = [arm_runner.arm for arm_runner in plan.arm_runners]
        create(out, moving.placed(manifest, out), new_arms, plan.own_files)
        async with recording(out, plan, offline=True) as (recorder, door):
            runner, found = Runner(plan.experiment, door, extras.callbacks), Differences()
            await _play_again(journal, plan.arm_runners, runner, found, recorder.add_episode)
            if experiment.until and not await settling.settle(plan, recorder):
                log.warning(f"The comparison is not settled now. To go on: backtrail resume {out}")
            changed = {e.arm for e in (*found.unanswered, *(now for _, now in found.rerouted))}
            rivals = equal_compute.stored_rivals(plan, arms)
            found.unmatched = [r.arm.matches for r in rivals if r.arm.matches in changed]
            if kept := [rival for rival in rivals if rival.arm.matches not in changed]:
                for rival in kept:
                    await recorder.add_arm(rival.arm)
                await _play_again(journal, kept, runner, found, recorder.add_episode)
            return found
