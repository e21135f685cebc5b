"""Every controller plays every environment, over HTTP, against a simulated model."""

from collections import Counter
from pathlib import Path

import pytest

import backtrail
from backtrail.agents.prompts import Prompts
from backtrail.environments.base import ENVIRONMENTS
from backtrail.experiments.plan.examples import gather
from backtrail.search.controller import CONTROLLERS
from backtrail.testing import SimulatedModel, UnkindModel

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parent / "samples"
AGENT = Path(__file__).parent / "search" / "agents.py"
PROBLEMS = 2
CALLS, TOKENS = 20, 60_000
PARTICULAR = {"induce", "random", "first-option", "agent"}
"""These need training pairs, listed moves or the user's agent. No other may refuse a problem."""
VARIANTS = [
    "tot:k=3,prune=0.5,lazy=true,restart=true,judge_by=reason",
    "greedy:judge_by=debate,retries=1",
    "beam:rank=vote,by=sample,k=2,width=2,subtrees=2",
    "mcts:reflect=true",
    "backjump:retries=1",
    "particles:samples=2",
    "self-consistency:window=2,vote=parts",
    "best-of-n:pick=weighted,samples=2",
    "aggregate:samples=2,rounds=1",
    "ab-mcts:samples=3",
]


def sample_of(environment):
    """An environment that generates nothing has a small file named after it."""
    return next(SAMPLES.glob(f"{environment}.*"), None)


@pytest.mark.parametrize("strategy", list(CONTROLLERS.modules))
@pytest.mark.parametrize("environment", list(ENVIRONMENTS.modules))
def test_pair(environment, strategy, serve):
    data = sample_of(environment)
    examples = gather(ENVIRONMENTS.find(environment)(), data, PROBLEMS, seed=0).examples
    server = serve(SimulatedModel(examples))
    options = {"data": data, "limit": PROBLEMS, "strategies": strategy, "model": server.model}
    controller = CONTROLLERS.find(strategy)()

    if any(controller.refusal(example.problem) for example in examples):
        assert strategy in PARTICULAR
        with pytest.raises(backtrail.InputError, match=f"Strategy {strategy} cannot run"):
            backtrail.run(environment, **options)
        assert not server.requests
        return

    episodes = backtrail.run(environment, budgets="calls=400", concurrency=4, **options).episodes()

    assert [episode.error for episode in episodes] == [""] * PROBLEMS
    assert sum(episode.usage.calls for episode in episodes) == len(server.requests)
    assert all(episode.usage.calls <= 400 for episode in episodes)
    if controller.roles():
        assert [episode.outcome for episode in episodes] == ["correct"] * PROBLEMS


@pytest.mark.parametrize("environment", list(ENVIRONMENTS.modules))
def test_every_strategy_gets_on_with_an_unkind_model(environment, serve):
    data = sample_of(environment)
    examples = gather(ENVIRONMENTS.find(environment)(), data, 1, seed=0).examples
    problem, server = examples[0].problem, serve(UnkindModel(examples))
    controllers = {name: CONTROLLERS.find(name)() for name in CONTROLLERS.modules}
    names = [
        name for name, each in controllers.items() if each.roles() and not each.refusal(problem)
    ]
    options = {"data": data, "limit": 1, "budgets": f"calls={CALLS},tokens={TOKENS}"}
    options |= {"strategies": names + VARIANTS, "model": f"{server.model},max_tokens=2000"}

    run = backtrail.run(environment, **options)

    episodes, slipped = run.episodes(), 0
    assert [episode.error for episode in episodes] == [""] * len(names + VARIANTS)
    assert len({use.key for e in episodes for use in run.trace(e).uses}) == len(server.requests)
    for arm, episode in zip(run.arms, episodes, strict=True):
        calls = run.calls(episode)
        assert 0 < len(calls) == episode.usage.calls <= CALLS
        assert sum(call.reply.output_tokens for call in calls) == episode.usage.output_tokens
        assert episode.usage.tokens <= TOKENS
        if "k" in arm.options:  # A search by steps.
            lost = Counter(episode.replies["proposer"])
            slipped += lost.total() > lost["read"]
            assert episode.answer or lost.total() - lost["read"] > 1, episode
    assert slipped
    assert sum(episode.answer is not None for episode in episodes) >= 0.8 * len(episodes)
    assert sum(episode.outcome == "correct" for episode in episodes) >= 0.5 * len(episodes)


@pytest.mark.parametrize("environment", list(ENVIRONMENTS.modules))
def test_a_controller_that_quotes_the_statement_sends_the_task(environment):
    examples = gather(ENVIRONMENTS.find(environment)(), sample_of(environment), 2, seed=0).examples
    for problem in (example.problem for example in examples):
        task = Prompts({}).fill("task", problem)
        assert problem.statement == task.removeprefix("Question: " * (environment == "kgqa"))


WITH_TOOLS = {
    "kgqa": {"tools": "graph", "triples": 2},
    "crosswords": {"tools": "graph"},
    "planning": {"map": "explore", "graph": "line", "size": 7},
    "qa": {"tools": f"{AGENT}:count_letters"},
}


@pytest.mark.parametrize("simulated", [SimulatedModel, UnkindModel])
@pytest.mark.parametrize("environment", WITH_TOOLS)
def test_every_strategy_plays_with_tools(environment, simulated, serve):
    data, settings = sample_of(environment), WITH_TOOLS[environment]
    examples = gather(ENVIRONMENTS.find(environment)(**settings), data, 1, seed=0).examples
    controllers = {name: CONTROLLERS.find(name)() for name in CONTROLLERS.modules}
    names = [name for name in controllers if name not in PARTICULAR]
    server, budget = serve(simulated(examples)), "calls=40,tool_calls=6"
    strategies = [*names, "mcts:reflect=true", f"agent:build={AGENT}:build"]
    options = {"data": data, "limit": 1, "settings": settings, "budgets": budget}

    run = backtrail.run(
        environment, strategies=strategies, model=f"{server.model},max_tokens=2000", **options
    )

    episodes = run.episodes()
    assert [episode.error for episode in episodes] == [""] * len(strategies)
    assert run.spent.calls == len(server.requests)
    for arm, episode in zip(run.arms, episodes, strict=True):
        used = episode.functions["tool"].calls if "tool" in episode.functions else 0
        assert episode.usage.calls <= 40 and used <= 6
        if simulated is SimulatedModel:
            assert episode.outcome == "correct", arm.name
            assert bool(used) == controllers[arm.strategy].uses_tools != bool(arm.warnings)
