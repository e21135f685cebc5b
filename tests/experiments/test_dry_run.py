"""No episode costs more than a dry run says, however long its model's replies are."""

import json
import random

import pytest
from langchain_core.runnables import RunnableLambda

import backtrail
from backtrail.search.controller import CONTROLLERS
from backtrail.testing import completion

pytestmark = pytest.mark.slow
CAP = 1000
SMALL = {"steps": 4, "samples": 4, "width": 2, "trials": 3}
VARIANTS = [
    "aggregate:samples=4,group=4,rounds=3",
    "best-of-n:samples=1,judge_by=debate,judges=4,judge_rounds=4",
    "beam:rank=vote,width=3,k=3",
    "mcts:reflect=true,steps=6,k=1",
    "tot:by=sample,steps=3,judge_by=debate",
]


def wordy(asked):
    """Every reply fills its cap, and no judge is satisfied or agrees with the others for long."""
    body, rng = asked.body, random.Random(asked.body["seed"])
    room = 4 * body["max_tokens"] - 70
    words = "".join(rng.choices("abcdefg ", k=max(0, room)))
    if body.get("tools") and body.get("tool_choice") != "none" and rng.random() < 0.8:
        call = {"name": "look", "arguments": json.dumps({"at": rng.randrange(999)})}
        calls = [{"id": "1", "type": "function", "function": call}]
        return completion(asked, words, message={"content": words, "tool_calls": calls})
    if "impossible" in asked.prompt:
        text = f"{words}\nVerdict: {rng.choice(['impossible'] * 3 + ['likely'])}"
    elif '"Move:"' in asked.prompt:
        text = f"Move: {words} (high)"
    else:
        text = rng.choice([f"Answer: {words}", f"{words}\nAnswer: {rng.random()}"])
    token = {"token": "a", "logprob": -1, "top_logprobs": [{"token": "a", "logprob": -1}] * 20}
    return completion(asked, text, logprobs={"content": [token]})


def hesitant(asked):
    return "Verdict: no" if "step by step" in asked.prompt else "Hm"


def look(at: int):
    """Look at a place."""
    return "seen " * 2000


def build(model):
    async def talk(messages):
        for _ in range(4):
            messages = [*messages, await model.ainvoke(messages), ("user", "Go on.")]
        return "Answer: 1"

    return RunnableLambda(lambda task: [("user", str(task))]) | RunnableLambda(talk)


def strategies():
    problem = backtrail.Question("Why?")
    for name in CONTROLLERS.modules:
        kind = CONTROLLERS.find(name)
        options = {key: value for key, value in SMALL.items() if key in kind.model_fields}
        controller = kind(**options, **({"build": build} if name == "agent" else {}))
        if set(controller.roles().values()) == {"model"} and not controller.refusal(problem):
            yield controller


@pytest.mark.parametrize(
    ("settings", "budgets"),
    [({}, []), ({}, "calls=7"), ({"tools": [look]}, "calls=9"), ({"grader": "@grader"}, "calls=2")],
    ids=["plain", "budget", "tools", "grader"],
)
def test_every_controller_keeps_within_its_bound(serve, settings, budgets):
    model = f"{serve(wordy).model},max_tokens={CAP},input_price=1,output_price=3"
    grader = f"{serve(hesitant).model},max_tokens=20,input_price=1,output_price=1"
    options = {
        "data": [{"question": "Why?", "answer": "so"}],
        "settings": {"depth": 3, "exemplars": 0, **settings},
        "strategies": [*strategies(), *VARIANTS],
        "model": [model, f"grader={grader}"],
        "budgets": budgets,
    }
    run = backtrail.run("qa", progress=False, **options)
    assert len(run.arms) > 25
    for episode, strategy in zip(run.episodes(), options["strategies"], strict=True):
        (bound,) = backtrail.dry_run("qa", **{**options, "strategies": strategy})
        usage = episode.usage + episode.grading
        assert episode.outcome != "failed", episode.error
        assert 0 < usage.calls <= bound.calls < float("inf"), bound
        assert usage.tokens <= bound.tokens < float("inf"), bound
        assert usage.usd <= bound.usd, bound
