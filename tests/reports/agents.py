"""Episodes with tools, free calls, maths, changing verdicts and failures, all from one script."""

import json

from aiohttp import web

from backtrail import Environment, Example, Question, Searching, Solving
from backtrail.support.tool_calls import ToolCall
from backtrail.testing import completion
from tests.reports.maze import HOSTILE
from tests.sums import Total

TOWNS, RATE = f"{__file__}:Towns", f"{__file__}:rate"
THOUGHT = r"I need $\frac{1}{2}$ of it."
OBSERVATION = f"{HOSTILE} $x$\n" + "A line of the page.\n" * 60 + "It has 14 people."
WORKING = r"So \[ \sqrt{49} = 7 \] and $\text{<img src=x>}$ and $\href{x}{y}$ cost $5 or $6."
ANSWER = f"{WORKING}\nAnswer: 7"
CRITICISM = f"That is too few. {HOSTILE}"


def look_up(town: str) -> str:
    """Read about a town."""
    return OBSERVATION if town == "Ys" else "No such town."


def rate(answer):
    return 0.25, "A guess."


class Census(Question):
    tools = (look_up,)


class Towns(Environment):
    """Count half of a town."""

    exemplars: int = 0
    tools: bool = True

    def generate(self, seed, count):
        kind = Census if self.tools else Question
        yield Example("ys", kind(r"What is $\frac{n}{2}$, for the $n$ people of Ys?"), Total(7))


class Refine(Solving):
    """Answer, hear a critic, and answer again."""

    async def run(self, search):
        (first,) = await search.solve(style="cot")
        (said,) = await search.chat("Find the flaw.", node=first, prefill="That", logprobs=0)
        (second,) = await search.solve(style="cot", advice=said.text)
        search.select(second)


class Steps(Solving):
    """Give the answer of zero-shot, after a thought."""

    async def run(self, search):
        search.select(search.place(("Count.", "Answer: 7")))


class Doubts(Searching):
    """Judge a move, judge it again beside another, and give it up for a reason of its own."""

    async def run(self, search):
        first, second = await search.expand(0)
        await search.evaluate(first)
        await search.compare(first, second)
        search.prune(first, "It lost the vote.")


def script(asked):
    if "Find the flaw" in json.dumps(asked.body["messages"]):
        token = {"token": CRITICISM, "logprob": -1.0, "top_logprobs": []}
        return completion(asked, CRITICISM, logprobs={"content": [token]})
    if not asked.body.get("tools"):
        return ANSWER if "too few" in asked.prompt else "Answer: 3"
    seen = sum(turn["role"] == "tool" for turn in asked.body["messages"])
    turns = [
        f"<think>Where is it? {HOSTILE}</think>{THOUGHT}{ToolCall('look_up', {'town': 'Is'})}",
        str(ToolCall("look_up", {"town": "Ys"})),
        ANSWER,
    ]
    return turns[seen]


def refuses(asked):
    return web.json_response({"error": {"message": "That is not allowed."}}, status=400)
