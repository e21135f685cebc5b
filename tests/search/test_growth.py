"""Ten times the steps are about ten times the work, counted in calls of functions."""

import cProfile
import math
import pstats
import random
import zlib

import pytest

from backtrail import Check, Controller, Question, Role, Trial
from backtrail.experiments.plan import arm_runner
from backtrail.models.chat.replicas import EndpointModel
from backtrail.records import Reply
from backtrail.search.controllers.mcts import exact_sum
from tests.search.toy import Word, Words


class Maze(Word):
    def verify(self, state):
        score = 0.5 + zlib.crc32(repr(state).encode()) % 100 / 200
        return Check("broken") if len(state) == self.max_depth else Check("sound", score=score)


class Chatter(Controller):
    """Keeps all its calls at the root."""

    solver: Role = "model"
    turns: int = 1

    async def run(self, search):
        for _ in range(self.turns):
            await search.chat("Go on.")


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    """Without HTTP or threads, whose work would hide that of the search."""

    async def generate(model, request, seed):
        moves = '"Move:"' in request.messages[-1].content
        return Reply(
            "\n".join(f"Move: Try {seed} {n}" for n in "abc") if moves else f"Answer: {seed}"
        )

    async def choose(model, request, seed):
        return Reply(probabilities=(0.0, 0.0, 1.0), method="text")

    monkeypatch.setattr(EndpointModel, "generate", generate)
    monkeypatch.setattr(EndpointModel, "choose", choose)
    monkeypatch.setattr(arm_runner, "users_code", lambda *_: None)


async def work(problem, strategy, **options):
    trial = Trial(problem, strategy, **options)
    trial.search.listeners.pop()
    with cProfile.Profile() as profile:
        await trial._arm_runner.run(trial.search, {"callbacks": []})
    return pstats.Stats(profile).total_calls, len(trial.search.nodes) + trial.usage.calls


async def grows_linearly(problem, strategy, size, **options):
    (few, some), (many, more) = [
        await work(problem, strategy(n), **options) for n in (size, 10 * size)
    ]
    assert 6 < more / some < 13
    assert many / more < 1.2 * few / some


@pytest.mark.parametrize(
    "strategy",
    [
        "tot:steps",
        "best-first:steps",
        "mcts:steps",
        "backjump:steps",
        "staged:steps",
        "verify-all:steps",
    ],
)
async def test_a_search_by_rules(strategy):
    maze = Maze(Words(secret="a" * 9, letters="abc"))
    await grows_linearly(maze, lambda n: f"{strategy}={n},proposer=listed,judge=rules", 50)


@pytest.mark.parametrize(
    ("strategy", "size"),
    [
        *((f"{name}:steps", 10) for name in ("tot", "best-first", "backjump")),
        ("verify-all:judge_by=choose,steps", 20),
        ("beam:steps=none,width", 3),
        ("particles:samples", 5),
        ("self-consistency:samples", 50),
    ],
)
async def test_a_search_whose_judge_rejects_everything(strategy, size):
    question = Question("What is 1 - 8?")
    question.max_depth = 6
    options = {"model": "openai:m,base_url=http://127.0.0.1:1/v1", "budget": "tokens=1000000000"}
    await grows_linearly(question, lambda n: f"{strategy}={n}", size, **options)


async def test_a_long_chat():
    model = "openai:m,base_url=http://127.0.0.1:1/v1"
    await grows_linearly("Talk.", lambda n: Chatter(turns=n), 50, model=model)


async def test_different_whole_numbers_are_not_compared_in_pairs():
    options = {"model": "openai:m,base_url=http://127.0.0.1:1/v1", "settings": {"match": "math"}}
    trial = Trial("What is 1 - 8?", "self-consistency:samples=20", **options)
    problem, compared = trial.search.problem, []
    problem.notation = type(problem.notation)(some_maths=True)
    same = problem.same_answer
    problem.same_answer = lambda *pair: compared.append(pair) or same(*pair)
    nodes = [trial.search.place((f"Answer: {said}",)) for said in [*range(20), "14/2", "14/2"]]
    assert trial.search.tally(nodes)[nodes[7]] == 3
    assert len(compared) == 8


def test_a_sum_in_parts_rounds_as_the_whole_does():
    rng, parts, values = random.Random(0), [], []
    for _ in range(500):
        values.append(rng.random() ** 9)
        parts = exact_sum(*parts, values[-1])
        assert math.fsum([0.6, *parts]) == math.fsum([0.6, *values]) and len(parts) < 9
