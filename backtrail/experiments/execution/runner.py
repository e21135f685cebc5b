"""Play a plan's episodes, many at a time, and hand each on as it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig

from backtrail.experiments.execution.graders import Grader, takes_effects
from backtrail.experiments.execution.grading import Ending, grade
from backtrail.experiments.execution.observers import Observers
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.spec import Experiment
from backtrail.models.base import CallFailed
from backtrail.models.door import Door
from backtrail.problem import Example
from backtrail.records import Episode, Trace
from backtrail.search.search import Search
from backtrail.support.errors import BacktrailError, RunHalted
from backtrail.support.seeds import digest
from backtrail.support.waiting import off_loop


class PendingEpisode(NamedTuple):
    """An episode that is yet to be played."""

    arm_runner: ArmRunner
    position: int
    repeat: int

    @property
    def example(self) -> Example:
        return self.arm_runner.dataset.examples[self.position]

    @property
    def name(self) -> tuple[str, str, int]:
        return self.arm_runner.arm.name, self.example.id, self.repeat


class _Debugging(RunHalted):
    """It stops the other episodes, so that `error` can be raised."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


def pending_episodes(
    arm_runners: Sequence[ArmRunner], repeats: int, positions: range | None = None
) -> Iterator[PendingEpisode]:
    """Problem by problem: prefix caches stay warm, and a run that stops early is still paired."""
    problems = max((len(arm_runner.dataset.examples) for arm_runner in arm_runners), default=0)
    for position in positions or range(problems):
        for repeat in range(repeats):
            for arm_runner in arm_runners:
                if position < len(arm_runner.dataset.examples):
                    yield PendingEpisode(arm_runner, position, repeat)


@dataclass(frozen=True)
class Runner:
    experiment: Experiment
    door: Door
    callbacks: Sequence[Any] = ()
    observed: bool = True
    """False in a dry run, whose episodes are not reported to callbacks or as spans."""
    debug: bool = False
    """Whether the first exception from an episode's code stops all episodes, and is raised."""

    @cached_property
    def _observers(self) -> Observers:
        return Observers(self.callbacks)

    async def play(self, pending: PendingEpisode) -> tuple[Episode, Trace]:
        arm_runner, example = pending.arm_runner, pending.example
        first = self.experiment.fork.seed_repeat if self.experiment.fork else 0
        seed = digest(self.experiment.seed, example.id, first + pending.repeat)
        search = arm_runner.search(example, self.door, seed)
        if not (self.observed and self._observers.present):
            return await self._play(pending, search, {"callbacks": []})
        play, caller = partial(self._play, pending, search), search.agents.conversation.caller
        return await self._observers.watch(arm_runner.arm, example.id, pending.repeat, caller, play)

    async def _play(
        self, pending: PendingEpisode, search: Search, config: RunnableConfig
    ) -> tuple[Episode, Trace]:
        arm_runner, example, arm = pending.arm_runner, pending.example, pending.arm_runner.arm
        caller = search.agents.conversation.caller
        ending = Ending(arm.name, pending.repeat, "", uses=caller.uses, roles=caller.charged)
        ending.replies, ending.functions = caller.replies, caller.functions
        ending.should_call = not (arm.control or {"listed", "oracle"} & {*arm.agents.values()})
        try:
            ending.task = search.agents.conversation.task()
            await arm_runner.run(search, config)
            ending.stop, ending.error = search.stop or "finished", search.error
        except Exception as error:
            await caller.close()
            # The user's agent may have wrapped it, or failed on what it made of it.
            cause = caller.fault if isinstance(caller.fault, Exception) else error
            if isinstance(cause, BacktrailError) and self.door.halted:
                raise cause from None
            ending.fail(cause)
        grades = None
        if example.key and takes_effects(example.key):
            effects = arm_runner.effects(example, self.door)
            grader = Grader(example.key, effects, arm_runner.prompts, arm_runner.grader)
            grades = await grader.grades_for(search, ending)
        metrics = arm_runner.dataset.environment.metrics
        graded = partial(grade, example, search, ending, metrics, grades)
        answers = filter(None, map(search.answer, range(len(search.nodes))))
        slow = example.problem.slow_grading and not (example.key and example.key._is_quick(answers))
        played = await off_loop(graded) if slow else graded()
        bug = (
            None if isinstance(ending.exception, CallFailed | BacktrailError) else ending.exception
        )
        if bug and self.debug and not self.door.halted:
            bug.add_note(f"In the episode of {arm.name} on {example.id}, repeat {pending.repeat}.")
            self.door.halted = _Debugging(bug)
        return played

    async def play_all(
        self,
        waiting: Iterator[PendingEpisode],
        ended: Callable[[PendingEpisode, Episode, Trace], Awaitable[None]],
    ) -> None:
        """If the door halts, episodes under way are suspended, and its reason is raised."""

        async def work() -> None:
            for pending in waiting:
                try:
                    await ended(pending, *await self.play(pending))
                except BacktrailError as error:
                    self.door.halted = self.door.halted or error
                if self.door.halted:
                    return

        # More episodes than slots, so that no slot waits while an episode thinks.
        async with asyncio.TaskGroup() as workers:
            for _ in range(2 * self.experiment.concurrency):
                workers.create_task(work())
        if halted := self.door.halted:
            raise halted.error if isinstance(halted, _Debugging) else halted
