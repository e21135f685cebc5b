"""A simulated model with the bad habits of a small real one."""

import json
import random
from collections.abc import Iterable, Sequence
from typing import Any

from backtrail.problem import Example, Move, Problem, State
from backtrail.support.seeds import seeded
from backtrail.testing.server import Asked
from backtrail.testing.simulated import SimulatedModel

_OPENINGS = (
    "",
    "\n",
    "Sure! Let me help with that.\n\n",
    "Okay, let me work through this carefully.\n\n### Thinking it over\nIt has several parts.\n\n",
)
_CLOSINGS = ("", "", "\n\nI hope this helps!", "\n\nLet me know if you need anything else.")
_LOOP = "Wait, let me look at that again. "
_MOVE_LINES = (
    "Move: {} (high)",
    "**Move:** {} (high confidence)",
    "1. Move: {}\nConfidence: high",
    "Move:\n{}",
)
_REJECTIONS = {
    "Yes": ("No.", "The premise does not entail the hypothesis."),
    "Sure": ("Impossible.", "Unlikely"),
}
_LOOPS, _SLIPS, _REJECTS, _KEEPS_TO_SCHEMA = 0.04, 0.25, 0.15, 0.5
"""Shares of its replies."""


class UnkindModel(SimulatedModel):
    """A script for `ScriptedServer` that knows the keys of `examples`, and is hard to work with.

    By the request's seed it rambles, loops until its cap, repeats itself, rejects right states,
    slips on format, and keeps to a JSON schema only half of the time.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        super().__init__(examples)

    def _reply(self, asked: Asked) -> str:
        rng, kind = seeded("unkind", asked.body.get("seed")), super()._reply(asked)
        if rng.random() < _LOOPS:
            return _LOOP * (4 * int(asked.body.get("max_tokens", 1024)) // len(_LOOP) + 1)
        if kind in _REJECTIONS:
            verdict = rng.choice(_REJECTIONS[kind]) if rng.random() < _REJECTS else f"{kind}."
            return f"{verdict} That is what the text seems to suggest, on the whole."
        if "one of: " in asked.prompt and "\nVerdict: " in kind and rng.random() < _REJECTS:
            worst = asked.prompt.rpartition("one of: ")[2].split()[-1]
            kind = f"Something is off here.\nVerdict: {worst}"
        elif kind.startswith("Move: "):
            problem, solution, depth = self._place(asked)
            form = asked.body.get("response_format", {}).get("json_schema", {}).get("schema")
            if form and rng.random() < _KEEPS_TO_SCHEMA:
                return _by_schema(form, solution[depth])
            kind = _moves(rng, problem, solution, depth)
        elif rng.random() < _SLIPS / 2:
            kind = "First we have to work out what is being asked, and then"
        return rng.choice(_OPENINGS) + kind + rng.choice(_CLOSINGS)


def _moves(rng: random.Random, problem: Problem, solution: State, depth: int) -> str:
    right, line = solution[depth], rng.choice(_MOVE_LINES)
    moves: Sequence[Move] = [right] * rng.randint(1, 3)
    if rng.random() < _SLIPS:
        slips = (
            right.split()[-1:],  # An option without its blank.
            [rng.choice(problem.statement.splitlines() or [""])],  # A line of the task.
            solution[:depth][-1:],  # The step before, again.
            solution[depth:],  # A chain of steps, where alternatives were wanted.
        )
        moves = rng.choice(slips)
    return "\n".join(map(line.format, moves)) or problem.write_answer(solution)


def _by_schema(form: dict[str, Any], right: Move) -> str:
    """A server holds it to the listed moves, but not to different ones."""
    moves = form["properties"]["moves"]
    listed = moves["items"]["properties"]["move"].get("enum", [right])
    offered = [right if right in listed else listed[0]] * moves["minItems"]
    reasoning = {"reasoning": "It follows."} if "reasoning" in form["properties"] else {}
    return json.dumps({**reasoning, "moves": [{"move": m, "confidence": "high"} for m in offered]})
