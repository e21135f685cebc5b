"""What holds for every controller: budgets, the bound on calls, and refusals of bad options."""

import random

import pytest

import backtrail
from backtrail.experiments.plan.strategies import read_strategies
from backtrail.search.controller import CONTROLLERS
from backtrail.testing import completion
from tests.search.toy import Model, Words, play, play_many
from tests.sums import run_sums

ELSEWHERE = {"induce", "agent", "deepconf", "budget-forcing"}
"""They need training pairs, the user's agent or more of a server, and have tests of their own."""
WITH_A_MODEL = [
    n for n in CONTROLLERS.modules if CONTROLLERS.find(n)().roles() and n not in ELSEWHERE
]
ONE_CALL = [name for name in WITH_A_MODEL if CONTROLLERS.find(name)().most_steps(9) == 1]
SEARCHES = [name for name in WITH_A_MODEL if name not in ONE_CALL]


def controller(spec):
    return read_strategies(spec, Words, {})[0].controller


@pytest.mark.parametrize("strategy", SEARCHES)
def test_a_budget_stops_it_with_the_best_that_it_has(serve, strategy):
    doubts = dict.fromkeys(["aaaa", "abab", "baba"], 0.3)
    server = serve(Model(doubts, answers="aaaa abab baba", moves={"": ["a", "b"]}))
    options = ":samples=2" if strategy == "particles" else ""
    played = play(server, strategy + options, "calls=4", secret="bbbb")
    assert (played.stop, len(server.requests)) == ("budget", 4)
    assert played.answer and played["select"] == [played.answer]


@pytest.mark.parametrize("strategy", ONE_CALL)
def test_one_completion_is_one_call_and_none_without_a_budget_for_it(serve, strategy):
    server = serve(Model(answers="bb"))
    assert play(server, strategy, "calls=0").episode.outcome == "out_of_budget"
    assert (play(server, strategy).answer, len(server.requests)) == ("bb", 1)


def erratic(asked):
    """Rejects most things, rambles past its cap, and now and then gives a move or an answer."""
    rng = random.Random(asked.body["seed"])
    if rng.random() < 0.15:
        return completion(asked, "Well " * 2000)
    if '"Move:"' in asked.prompt:
        return "\n".join(f"Move: {letter}" for letter in rng.sample("abcdef", 6))
    if "Guess" in asked.prompt and "Answer: ..." in asked.prompt:
        return "Answer: " + "".join(rng.choices("ab", k=3))
    return rng.choice(["Verdict: no", "Verdict: no", "Verdict: yes", "a", "b"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        *(f"{n}:steps=4" if "steps" in CONTROLLERS.find(n).model_fields else n for n in SEARCHES),
        "zero-shot:retries=2",
        "cot:by=choose",
        "tot:proposer=listed",
        "verify-all:by=choose,steps=3",
        "tot:by=sample,k=2,retries=1,steps=3,judge_by=debate",
        "beam:rank=vote,judges=2,width=2,subtrees=2",
        "mcts:reflect=true,steps=5,judge_steps=4",
    ],
)
def test_no_model_gets_more_calls_than_the_bound(serve, spec):
    bound = controller(spec).most_calls(3, 2, 3)
    for played in play_many(serve(erratic), spec, 2, secret="bbb", links=[(0,), (0, 1), (1, 2)]):
        calls = {role: usage.calls for role, usage in played.episode.roles.items()}
        assert calls and all(calls[role] <= bound[role] for role in calls)


@pytest.mark.parametrize(
    ("spec", "bound"),
    [
        ("cot", {"solver": 1}),
        ("self-consistency:samples=7,retries=1", {"solver": 14}),
        ("greedy:proposer=listed,judge_by=reason", {"judge": 4 * 3 * 5}),
        ("tot:proposer=listed,judge=rules,steps=none", {}),
        ("tot:proposer=listed", {"judge": (3 + 9 + 27 + 81) * 5 * 2}),
        ("random", {}),
        ("tot:steps=none", None),
    ],
)
def test_the_bound_follows_from_the_options(spec, bound):
    assert controller(spec).most_calls(4, 3, 5) == bound


def test_a_search_on_a_question_keeps_back_a_call_for_its_answer(serve):
    def script(asked):
        if '"Move:"' in asked.prompt:
            return f"Move: thought {len(server.requests)}"
        return "sure" if "impossible" in asked.prompt else "Answer: 7"

    server = serve(script)
    (episode,) = run_sums(server, "tot", budgets="calls=5").episodes()
    assert (episode.outcome, episode.stop, episode.usage.calls) == ("correct", "budget", 5)
    assert "thought 1\nthought 3" in server.requests[-1].prompt


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("beam:width=5,subtrees=2", "cannot be split"),
        ("beam:rank=vote,judge=rules", "needs a judge that is a model"),
        ("tot:lazy=true", "prune=0.5"),
        ("tot:judge=oracle,judge_by=reason", "need a judge that is a model"),
        ("tot:judge_by=debate,judges=1", "at least 2"),
        ("tot:judge_rounds=3", "only with judge_by=debate"),
        ("mcts:reflect=true,proposer=listed", "needs a proposer that is a model"),
        ("induce:by=choose", "a model that writes"),
    ],
)
def test_options_that_cannot_work_together_are_refused(spec, said):
    with pytest.raises(backtrail.InputError, match=said):
        controller(spec)
