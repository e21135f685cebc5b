"""All of our own controllers and environments pass the suites, and each check can fail."""

import itertools
import random
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from backtrail import (
    ROOT,
    Check,
    Environment,
    Example,
    Grade,
    Key,
    Question,
    RunHalted,
    Solving,
    flow,
)
from backtrail.environments.base import ENVIRONMENTS
from backtrail.records import Message
from backtrail.search.controller import CONTROLLERS
from backtrail.testing import check_controller, check_environment

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parents[1] / "samples"
AGENT = SAMPLES.parent / "search" / "agents.py"
NEEDS = {"induce": "linguistics"}


@pytest.mark.parametrize("name", list(CONTROLLERS.modules))
def test_our_controller(name):
    name = f"agent:build={AGENT}:build" if name == "agent" else name
    check_controller(name, NEEDS.get(name, "crosswords"))


@pytest.mark.parametrize("name", list(ENVIRONMENTS.modules))
def test_our_environment(name):
    check_environment(name, next(SAMPLES.glob(f"{name}.*"), None))


@dataclass
class Nothing:
    pass


def controller_of(step):
    class Flawed(Solving):
        def graph(self):
            return flow(Nothing, step)

    return Flawed


async def crashes(search, control):
    raise ValueError("a slip")


async def rolls_its_own_dice(search, control):
    await search.solve(advice=str(random.random()))


async def goes_round_the_door(search, control):
    role_model = search.agents.role_model
    await role_model.model.generate(role_model.request([Message("user", "A free one?")]), 1)


async def lifts_the_budget(search, control):
    caller = search.agents.conversation.caller
    caller.budget = type(caller.budget)()
    await search.solve(3)


async def swallows_the_halt(search, control):
    try:
        await search.solve(2)
    except RunHalted:
        search.select(ROOT)


def remembers_the_halt():
    halts = []

    async def step(search, control):
        try:
            await search.solve(2, advice="Again." * len(halts))
        except RunHalted:
            halts.append(1)
            raise

    return step


def test_a_halt_that_a_controller_swallows_still_suspends_its_episode():
    check_controller(controller_of(swallows_the_halt), environment_of())


@pytest.mark.parametrize(
    ("controller", "check"),
    [
        (controller_of(crashes), "runs: .* ValueError: a slip"),
        (controller_of(rolls_its_own_dice), "deterministic"),
        (controller_of(goes_round_the_door), "budget held"),
        (controller_of(lifts_the_budget), "budget held"),
        ("greedy:judge=oracle", "gold-blind"),
        (controller_of(remembers_the_halt()), "resumable"),
    ],
)
def test_a_flawed_controller_fails_its_check(controller, check):
    with pytest.raises(AssertionError, match=f"^{check}"):
        check_controller(controller, environment_of() if callable(controller) else "crosswords")


class Double(Key):
    def __init__(self, number):
        self.steps = ("Add it to itself.", f"Answer: {2 * number}")

    def grade(self, state):
        right = state[-1:] == self.steps[-1:]
        return Grade(right, {"correct": float(right)})

    def solution(self):
        return self.steps


def environment_of(problem=None, key=None, change=lambda example, count: example):
    """A sound environment, but for the members that are given."""
    asking, grading = type("Asking", (Question,), problem or {}), type("K", (Double,), key or {})

    class Doubling(Environment):
        def generate(self, seed, count):
            for n in range(count):
                yield change(Example(str(n), asking(f"Twice {n}?"), grading(n)), count)

    return Doubling


def holding(wrapped):
    def change(example, count):
        example.problem.extras = {"hint": [wrapped(example.key)]}
        return example

    return change


def telling(example, count):
    return replace(example, problem=Question(f"Twice {example.id}? {example.key.steps[-1]}"))


def counting(self, state, move):
    self.made = getattr(self, "made", 0) + 1
    return (*state, move)


TICKS = itertools.count()
FLAWS = [
    ("deterministic", {"change": lambda e, count: replace(e, id=str(next(TICKS)))}),
    ("deterministic", {"change": lambda e, count: replace(e, tags={"of": str(count)})}),
    ("solution reads back: no key", {"key": {"solution": lambda self: None}}),
    ("solution reads back: .* no moves", {"key": {"grade": lambda self, s: Grade(True, {})}}),
    ("solution reads back: .* its own", {"key": {"grade": lambda self, s: Grade(False, {})}}),
    ("solution reads back: .* metric", {"key": {"grade": lambda _, s: Grade(bool(s), {"f1": 1})}}),
    ("solution reads back: .* read_answer", {"problem": {"write_answer": lambda _, s: "It is\n1"}}),
    ("solution reads back: .* verify", {"problem": {"verify": lambda self, s: Check("broken")}}),
    ("states round-trip: .* max_depth", {"problem": {"max_depth": 1}}),
    ("states round-trip: .* apply", {"problem": {"apply": lambda self, s, move: [*s, move]}}),
    ("states round-trip: .* reads as", {"problem": {"read_move": lambda _, s, line: line.lower()}}),
    ("states round-trip: .* stored", {"problem": {"describe": lambda self, s: str(id(s))}}),
    (
        "states round-trip: .* itself",
        {"problem": {"apply": counting, "describe": lambda self, s: str(vars(self).get("made"))}},
    ),
    ("gold-blind: .* holds", {"change": holding(lambda key: key)}),
    ("gold-blind: .* holds", {"change": holding(lambda key: lambda: key.steps)}),
    ("gold-blind: .* states", {"change": telling}),
    ("plays: .* KeyError", {"problem": {"wording": {"proposer": "{absent}"}}}),
]


@pytest.mark.parametrize(("check", "flaw"), FLAWS)
def test_a_flawed_environment_fails_its_check(check, flaw):
    with pytest.raises(AssertionError, match=f"^{check}"):
        check_environment(environment_of(**flaw))


def test_without_its_flaw_it_passes():
    check_environment(environment_of())
