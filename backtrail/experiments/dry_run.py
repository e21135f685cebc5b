"""The most that an experiment can cost, worked out without a call."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from backtrail.experiments.execution import equal_compute
from backtrail.experiments.execution.runner import PendingEpisode, Runner, pending_episodes
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.plan import Plan
from backtrail.journal.reader import Journal
from backtrail.models.base import Model
from backtrail.models.budget import Budget
from backtrail.models.door import Door
from backtrail.problem import Problem
from backtrail.records import Call, CallSource, Message, Reply, Request, Trace, Usage, total
from backtrail.search.controller import Controller, Judging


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
            self.prices[key] = _price(model, request)
            found = Call(key, model.spec.model, seed, request, Reply())
        answered: asyncio.Future[Call] = asyncio.get_running_loop().create_future()
        answered.set_result(found)
        return answered


def _price(model: Model, request: Request, quoted: int = 0) -> Usage:
    """By the bound that needs no tokenizer, so that no model is loaded."""
    sent = Model.input_bound(model, request) + quoted
    return model.charge(Reply(input_tokens=sent, output_tokens=request.max_tokens))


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
        new = [use.key for use in trace.uses if use.key in door.prices]
        most = _most_calls(pending)
        if not new:
            bill += CostBound("", 1, int(bool(trace.uses)))
        elif _blind(pending) and list((most or {}).values()) == [len(trace.uses)]:
            usage = total(door.prices[key] for key in new if key not in counted)
            bill += CostBound("", 1, 0, usage.calls, usage.tokens, usage.usd)
            counted.update(new)
        else:
            bill += _within(arm_runner.budget, _open_ended(pending, trace, door, most))
    return bill


def _blind(pending: PendingEpisode) -> bool:
    """Whether its requests are the same whatever the model replies."""
    arm_runner = pending.arm_runner
    one_shot = not _quotes_replies(arm_runner.controller)
    limited = arm_runner.budget.counts_tokens or arm_runner.options.by == "choose"
    return one_shot and not limited and not pending.example.problem.lead_in


def _quotes_replies(controller: Controller) -> bool:
    """Whether a prompt may hold what the model said before."""
    return isinstance(controller, Judging) or bool(controller.wording)


def _most_calls(pending: PendingEpisode) -> dict[str, int] | None:
    problem, arm_runner = pending.example.problem, pending.arm_runner
    most = arm_runner.controller.most_calls(problem.max_depth, *_breadth(problem))
    if most is None:
        return None
    first = next(iter(arm_runner.role_models)) if arm_runner.role_models else ""
    return {r: most.get(r, 0) + len(problem.lead_in) * (r == first) for r in arm_runner.role_models}


def _breadth(problem: Problem) -> tuple[int | None, int | None]:
    """The most listed moves, and the most claims, along the path of first moves."""
    state, widest = problem.start, 0
    while (moves := problem.moves(state)) and len(state) < problem.max_depth:
        state, widest = problem.apply(state, moves[0]), max(widest, len(moves))
        if problem.answer(state) is not None:
            break
    claims = problem.claims(state)
    return widest or None, None if claims is None else max(len(claims), problem.max_depth)


def _open_ended(
    pending: PendingEpisode, trace: Trace, door: _PricingDoor, most: dict[str, int] | None
) -> tuple[dict[str, float], dict[str, Usage]]:
    """For each role, the calls that may still come, and the price of its dearest.

    A later prompt is taken to hold the task, the longest template, and earlier replies at the
    largest cap: one for each turn of the lead-in, and one a move where moves are free text.
    """
    arm_runner, problem = pending.arm_runner, pending.example.problem
    longest = max(arm_runner.prompts.templates(problem).values(), key=len)
    grows = _quotes_replies(arm_runner.controller)
    free = problem.free_text or problem.moves(problem.start) is None
    replies = len(problem.lead_in) + grows * (problem.max_depth if free else 1)
    quoted = replies * max(role_model.cap for role_model in arm_runner.role_models.values())
    calls, prices = {}, {}
    for role, role_model in arm_runner.role_models.items():
        keys = [use.key for use in trace.uses if use.role == role]
        asked = _price(
            role_model.model, role_model.request([Message("user", trace.task + longest)]), quoted
        )
        seen = max((door.prices[k] for k in keys if k in door.prices), key=_tokens, default=asked)
        more = role_model.model.charge(Reply(input_tokens=quoted))
        prices[role] = max(asked, replace(seen + more, calls=1), key=_tokens)
        calls[role] = (
            math.inf if most is None else most[role] - sum(k not in door.prices for k in keys)
        )
    return calls, prices


def _tokens(usage: Usage) -> int:
    return usage.tokens


def _within(budget: Budget, open_ended: tuple[dict[str, float], dict[str, Usage]]) -> CostBound:
    calls, prices = open_ended
    most = min(sum(calls.values()), math.inf if budget.calls is None else budget.calls)

    def bound(each: dict[str, float], limit: float | None) -> float:
        by_role = sum(calls[role] * price for role, price in each.items() if price)
        by_dearest = most * max(each.values()) if any(each.values()) else 0
        return min(by_role, by_dearest, math.inf if limit is None else limit)

    tokens = bound({role: price.tokens for role, price in prices.items()}, budget.tokens)
    usd = bound({role: price.usd or 0 for role, price in prices.items()}, budget.usd)
    priced = all(price.usd is not None for price in prices.values())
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
