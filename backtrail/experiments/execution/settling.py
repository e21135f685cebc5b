"""`until = "settled"`: play the problems look by look, and stop the arms that need no more.

No episode runs ahead of a look, and a look sees only the episodes before it. So every start and
resume makes the same decisions again from the journal, whatever the timing was.
"""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from backtrail.evaluators import sequential
from backtrail.evaluators.losses import MOST_LOST, lost_too_much
from backtrail.evaluators.statistics import Scores
from backtrail.experiments.plan import contest
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.journal.recorder import Recorder
from backtrail.records import Arm, Episode

Play = Callable[[Sequence[ArmRunner], range], Awaitable[None]]
"""Record the episodes that these arms lack on the problems at these positions."""


async def settle(plan: Plan, recorder: Recorder, play: Play | None = None) -> bool:
    """Whether the run came to its end. Without `play`, it goes as far as the journal does."""
    dataset, repeats = plan.datasets[0], plan.experiment.repeats
    running = {each.arm.name: each for each in plan.arm_runners}
    stored = {arm.name: arm for arm in recorder.journal.arms()}
    arms = contest.contenders([each.arm for each in plan.arm_runners])
    pairs = math.comb(sum(each.arm.oracle == arms[0].oracle for each in plan.arm_runners), 2)
    episodes: dict[str, list[Episode]] = {arm.name: [] for arm in arms}

    async def plan_for(names: Sequence[str], problems: int) -> None:
        planned, spared = problems * repeats, (len(dataset.examples) - problems) * repeats
        changed = {
            name: replace(stored[name], planned=planned, spared=spared)
            for name in names
            if stored[name].planned != planned
        }
        if changed:
            stored.update(changed)
            await recorder.replan(list(changed.values()), problems)

    for positions in sequential.looks(len(dataset.examples)):
        # A stop that rested on episodes which have since been mended may no longer hold.
        reopened = [name for name in running if stored[name].planned < positions.stop * repeats]
        await plan_for(reopened, len(dataset.examples))
        if play:
            await play(list(running.values()), positions)
        for arm in arms:
            for position in positions:
                problem = dataset.examples[position].id
                episodes[arm.name] += recorder.journal.episodes(arm.name, problem)
            if len(episodes[arm.name]) < positions.stop * repeats:
                return False
        left = _undecided(arms, episodes, dataset.environment.metrics[0], pairs)
        stopped = [arm.name for arm in arms if arm.name not in left] if left else list(running)
        await plan_for(stopped, positions.stop)
        if not left:
            break
        running = {name: each for name, each in running.items() if name not in stopped}
        arms = [arm for arm in arms if arm.name in left]
    return True


def _undecided(
    arms: Sequence[Arm], episodes: Mapping[str, Sequence[Episode]], metric: str, pairs: int
) -> list[str]:
    scores = {arm.name: Scores.of(episodes[arm.name], metric) for arm in arms}
    if not all(map(sequential.testable, scores.values())):
        raise contest.untestable(metric)
    withheld = {arm.name: arm for arm in arms if lost_too_much(arm, episodes[arm.name])}
    for name, arm in withheld.items():
        if _beyond_hope(arm, episodes[name]):
            del scores[name]
    return sequential.undecided(scores, pairs, withheld)


def _beyond_hope(arm: Arm, episodes: Sequence[Episode]) -> bool:
    """Whether it clearly loses too much for a verdict, so that more problems would earn none."""
    lost = Scores.pooled((e.problem, float(lost_too_much(arm, [e])), 1.0) for e in episodes)
    return (sequential.mean_interval(lost).low or 0) > MOST_LOST
