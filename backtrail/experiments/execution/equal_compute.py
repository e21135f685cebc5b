"""Equal compute: beside each arm, self-consistency that spends as much."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import structlog

from backtrail.experiments.execution.runner import PendingEpisode, Runner, pending_episodes
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.strategies import Strategy
from backtrail.journal.reader import Journal
from backtrail.models.budget import Budget
from backtrail.models.spec import Sampling
from backtrail.records import Arm, Episode, Trace
from backtrail.search.controllers.self_consistency import SelfConsistency

log = structlog.get_logger()

KIND = "self-consistency"
MOST_SAMPLES = 10_000
_INHERITED = {"prompts", "by", *Sampling.model_fields} - {"temperature"}


def to_match(plan: Plan) -> list[ArmRunner]:
    if plan.experiment.match is None:
        return []
    return [
        p
        for p in plan.arm_runners
        if p.role_models and not isinstance(p.controller, SelfConsistency)
    ]


def rival(plan: Plan, arm_runner: ArmRunner, samples: int) -> ArmRunner:
    """Self-consistency on the arm's model and problems.

    It takes its options from a self-consistency arm of the experiment, if there is one, and so
    shares that arm's samples.
    """
    role = next(role for role in ("solver", "proposer", "judge") if role in arm_runner.role_models)
    options = arm_runner.controller.model_dump(include=_INHERITED, exclude_unset=True)
    prompts = arm_runner.arm.prompts
    for other in plan.arm_runners:
        if isinstance(other.controller, SelfConsistency) and other.role_models:
            options, prompts = other.controller.model_dump(exclude_unset=True), other.arm.prompts
            break
    fixed = {"samples": samples, "solver": "model", "name": None}
    controller = SelfConsistency.model_validate(options | fixed)
    name = f"{KIND}:samples={samples} [matches {arm_runner.arm.name}]"
    strategy, spec = Strategy(controller, KIND, name, name), arm_runner.role_models[role].model.spec
    matched = plan.build(name, strategy, arm_runner.dataset, spec, Budget(), prompts)
    matched.arm = replace(matched.arm, matches=arm_runner.arm.name)
    return matched


def stored_rivals(plan: Plan, arms: Sequence[Arm]) -> list[ArmRunner]:
    samples = {arm.matches: arm.options["samples"] for arm in arms if arm.matches}
    return [rival(plan, p, samples[p.arm.name]) for p in to_match(plan) if p.arm.name in samples]


async def size_rivals(plan: Plan, runner: Runner, journal: Journal) -> list[ArmRunner]:
    """A rival for each arm, by what it has spent. Call it when the other arms are complete.

    A failed episode spent less than it would have, so it is left out.
    """
    rivals = []
    for arm_runner in to_match(plan):
        name, unit = arm_runner.arm.name, plan.experiment.match
        done = {(e.problem, e.repeat): e for e in journal.episodes(name) if e.outcome != "failed"}
        if any(episode.unmetered for episode in done.values()):
            log.warning(f"{name} is not matched, since its cost is unknown.")
            continue
        # Its first sample is the rival's first too, so pricing one costs nothing more.
        pilot = await _played(rival(plan, arm_runner, 1), runner) if done else []
        pilot = [e for e in pilot if e.outcome != "failed" and (e.problem, e.repeat) in done]
        if not pilot:
            log.warning(f"{name} is matched once an episode of it ends well. Resume the run.")
            continue
        spend = _mean_spend([done[e.problem, e.repeat] for e in pilot], unit)
        each = _mean_spend(pilot, unit)
        samples = min(max(1, round(spend / each)), MOST_SAMPLES) if each else 1
        rivals.append(rival(plan, arm_runner, samples))
    return rivals


async def _played(arm_runner: ArmRunner, runner: Runner) -> list[Episode]:
    episodes = []

    async def ended(pending: PendingEpisode, episode: Episode, trace: Trace) -> None:
        episodes.append(episode)

    await runner.play_all(pending_episodes([arm_runner], runner.experiment.repeats), ended)
    return episodes


def _mean_spend(episodes: Sequence[Episode], unit: str | None) -> float:
    return fmean(e.usage.tokens if unit == "tokens" else e.usage.usd or 0 for e in episodes)
