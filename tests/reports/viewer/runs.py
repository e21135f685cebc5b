"""A run with all that a comparison can warn of. Its model is a script."""

import re

from aiohttp import web

import backtrail
from backtrail import Environment, Example, Grade, Key, Question, Solving
from backtrail.support.seeds import digest
from backtrail.testing import ScriptedServer, completion

SWEPT = "self-consistency:samples=2|4"


class Count(Key):
    def __init__(self, total):
        self.total = total

    def grade(self, state):
        gap = int(state[-1].split()[-1]) - self.total if state else 0
        right = bool(state) and not gap
        return Grade(
            right, {"correct": float(right), "excess": float(gap)}, mistake="slip" * bool(gap)
        )


class Pears(Environment):
    """Count pears. Its second metric is no fraction, and puts the arms in another order."""

    exemplars: int = 0
    metrics = ("correct", "excess")

    def generate(self, seed, count):
        for n in range(count):
            question = Question(f"Answer in digits.\nAnn has {n} pears, and buys 2. How many now?")
            yield Example(f"orchard/validation/split-three/{digest(n)}", question, Count(n + 2))


def _script(asked):
    """It refuses one question of zero-shot, reports no usage for another, and errs by the seed."""
    number = int(re.findall(r"has (\d+) pears", asked.prompt)[-1])
    if number == 3 and "step" not in asked.prompt:
        return web.Response(status=400, text="Refused.")
    slip = 5 * (asked.body["seed"] % 3 == 0)
    reply = completion(asked, f"I count the pears.\nAnswer: {number + 2 + slip}")
    return reply | {"usage": None} if number == 5 else reply


def priced(folder):
    """Prices, failures, estimated tokens, a sweep and equal-cost baselines."""
    with ScriptedServer(_script) as server:
        return backtrail.run(
            f"{__file__}:Pears",
            strategies=["zero-shot", "cot", SWEPT],
            model=f"{server.model},input_price=0.11,output_price=0.7,attempts=1",
            match="tokens",
            limit=8,
            out=folder / "priced",
            progress=False,
        )


class Unmetered(Solving):
    async def run(self, search):
        search.select(search.read("Answer: 4"))


def graded(folder):
    """A model that grades, an arm of unknown cost, a pool of samples, and `--until settled`."""
    rows = [{"id": f"q{n}", "question": f"What is 2 + {n}?", "answer": 2 + n} for n in range(3)]
    with ScriptedServer(lambda asked: "no" if "yes or no" in asked.prompt else "5") as server:
        return backtrail.run(
            "qa",
            data=rows,
            settings={"grader": "@grader"},
            strategies=["self-consistency:samples=2,name=vote", Unmetered],
            model=[server.model, f"grader={server.model}"],
            until="settled",
            out=folder / "graded",
            progress=False,
        )
