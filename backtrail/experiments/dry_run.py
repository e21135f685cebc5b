"""The most that an experiment can cost, worked out without a call."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from backtrail.environments.qa.rules import ModelKey
from backtrail.experiments.execution import equal_compute
from backtrail.experiments.execution.runner import Runner, pending_episodes
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.worst_case import WorstCase, price
from backtrail.journal.reader import Journal
from backtrail.models.base import Model
from backtrail.models.door import Door
from backtrail.records import Call, CallSource, Reply, Request, Usage, Use, total


@dataclass(frozen=True)
class CostBound:
    """Upper bounds on what an arm adds to the bill. Infinity: only a budget would bound it."""

    arm: str
    episodes: int = 0
    reused: int = 0
    """The episodes that earlier runs answer in full."""
    calls: float = 0
    tokens: float = 0
    usd: float | None = 0
    """None where a price is not known."""

    def __add__(self, other: "CostBound") -> "CostBound":
        return CostBound(
            self.arm,
            self.episodes + other.episodes,
            self.reused + other.reused,
            self.calls + other.calls,
            self.tokens + other.tokens,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
        )


class _PricingDoor(Door):
    """Answers from earlier runs where it can. Elsewhere it notes the price, and says nothing."""

    def __init__(self, earlier: Sequence[CallSource]) -> None:
        super().__init__(None, earlier=earlier, offline=True)
        self.prices: dict[str, Usage] = {}

    def call(self, model: Model, request: Request, key: str, seed: int) -> asyncio.Future[Call]:
        found = next(filter(None, (journal.find(key, request) for journal in self._earlier)), None)
        if found is None or found.reply.finish == "too_long":
            self.prices[key] = price(model, request)
            found = Call(key, model.spec.model, seed, request, Reply())
        answered: asyncio.Future[Call] = asyncio.get_running_loop().create_future()
        answered.set_result(found)
        return answered


async def bound_costs(plan: Plan) -> list[CostBound]:
    with ExitStack() as stack:
        door = _PricingDoor([stack.enter_context(Journal(Path(r))) for r in plan.experiment.reuse])
        runner, counted = Runner(plan.experiment, door, observed=False), set[str]()
        arms = [await _arm(arm_runner, runner, door, counted) for arm_runner in plan.arm_runners]
    return arms + [await _rival(plan, arm_runner) for arm_runner in equal_compute.to_match(plan)]


async def _arm(
    arm_runner: ArmRunner, runner: Runner, door: _PricingDoor, counted: set[str]
) -> CostBound:
    """`counted` has the calls that are on the bill already, since arms share samples."""
    bill = CostBound(arm_runner.arm.name)
    for pending in pending_episodes([arm_runner], runner.experiment.repeats):
        _, trace = await runner.play(pending)
        uses = [use for use in trace.uses if use.role in arm_runner.role_models]
        new = [use.key for use in uses if use.key in door.prices]
        worst = WorstCase.of(arm_runner, pending.example.problem)
        if not new:
            bill += CostBound("", 1, int(bool(uses)))
        elif _blind(worst) and list(worst.calls().values()) == [len(uses)]:
            usage = total(door.prices[key] for key in new if key not in counted)
            bill += CostBound("", 1, 0, usage.calls, usage.tokens, usage.usd)
            counted.update(new)
        else:
            bill += _open_ended(worst, trace.task, uses, door.prices)
        if arm_runner.grader and (new or any(use.key in door.prices for use in trace.uses)):
            key = pending.example.key
            gold = "\nor: ".join(key.item.golds) if isinstance(key, ModelKey) else ""
            calls, each = worst.grading(trace.task, gold)
            bill += CostBound("", 0, 0, calls, calls * each.tokens, each.usd and calls * each.usd)
    return bill


def _blind(worst: WorstCase) -> bool:
    """Whether its requests are the same whatever the model replies."""
    arm_runner = worst.arm_runner
    limited = arm_runner.budget.counts_tokens or arm_runner.options.by == "choose"
    return not (limited or any(map(worst.quoted, arm_runner.role_models)))


def _open_ended(
    worst: WorstCase, task: str, uses: Sequence[Use], prices: Mapping[str, Usage]
) -> CostBound:
    """The calls that may still come, each at the price of its role's dearest."""
    budget, calls = worst.arm_runner.budget, worst.calls()
    seen: dict[str, Usage] = {}
    for key, role in uses:
        if key not in prices:
            calls[role] -= 1
        elif prices[key].tokens > seen.get(role, Usage()).tokens:
            seen[role] = prices[key]
    dearest = {role: worst.dearest(role, task, seen.get(role)) for role in calls if calls[role] > 0}
    most = min(sum(calls.values()), math.inf if budget.calls is None else budget.calls)

    def bound(each: dict[str, float], limit: float | None) -> float:
        by_role = sum(calls[role] * price for role, price in each.items() if price)
        by_dearest = most * max(each.values()) if any(each.values()) else 0
        return min(by_role, by_dearest, math.inf if limit is None else limit)

    tokens = bound({role: tokens for role, (tokens, _) in dearest.items()}, budget.tokens)
    usd = bound({role: usd or 0 for role, (_, usd) in dearest.items()}, budget.usd)
    priced = all(usd is not None for _, usd in dearest.values())
    return CostBound("", 1, 0, min(most, tokens), tokens, usd if priced else None)


async def _rival(plan: Plan, arm_runner: ArmRunner) -> CostBound:
    """It spends at most what its arm is charged, reuse or not, and one sample more."""
    alone = _PricingDoor(())
    runner = Runner(plan.experiment, alone, observed=False)
    arm = await _arm(arm_runner, runner, alone, set())
    rival = equal_compute.rival(plan, arm_runner, 1)
    one = await _arm(rival, runner, alone, set())
    both, model = arm + one, rival.role_models["solver"].model
    tokens, usd = both.tokens, both.usd
    # The match fixes one unit. The other depends on how much of it is input, and how much output.
    rates = [model.price.of(*token) for token in ((1, 0), (0, 1))] if model.price else [0]
    if plan.experiment.match == "usd" and usd and min(rates):
        tokens = usd / min(rates)
    elif max(rates):
        usd = tokens * max(rates)
    # No tokenizer joins words, so no call is shorter than the words of the shortest task.
    tasks = (rival.prompts.fill("task", example.problem) for example in rival.dataset.examples)
    shortest = min(len(task.split()) for task in tasks) or 1
    calls = min(tokens / shortest, one.calls * equal_compute.MOST_SAMPLES)
    return CostBound(
        f"{equal_compute.KIND} [matches {arm.arm}]", arm.episodes, 0, calls, tokens, usd
    )
