"""How the CPU of one episode grows with its steps: `growth.py URL [STRATEGY...]`."""

import gc
import json
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import backtrail
from backtrail import Answer, Check, Environment, Example, Problem, State

WITHOUT_A_MODEL = {
    "tot:steps={n}": 300,
    "best-first:steps={n}": 300,
    "mcts:steps={n}": 300,
    "backjump:steps={n}": 300,
    "staged:steps={n}": 300,
    "verify-all:steps={n}": 300,
    "beam:width={n}": 30,
    "particles:samples={n}": 100,
}
"""Each with its smaller size. Their moves are listed, and rules judge them."""
WITH_A_MODEL = {
    "tot:steps={n}": 50,
    "best-first:steps={n}": 50,
    "mcts:steps={n}": 50,
    "backjump:steps={n}": 50,
    "staged:steps={n}": 80,
    "verify-all:steps={n}": 100,
    "beam:width={n}": 5,
    "particles:samples={n}": 15,
    "self-consistency:samples={n}": 300,
    "best-of-n:samples={n}": 100,
    "aggregate:samples={n}": 100,
    "deepconf:samples={n}": 300,
    "ab-mcts:samples={n}": 100,
    "reflexion:trials={n}": 10,
    "self-refine:rounds={n}": 10,
    "debate:rounds={n}": 2,
    "budget-forcing:waits={n}": 10,
    "greedy:steps=none": 10,
}
WITH_A_TOOL = {"tot:steps={n}": 40, "best-first:steps={n}": 40, "mcts:steps={n}": 40, "react": 20}
ALL_REJECTED = {"tot:steps={n}": 50, "backjump:steps={n}": 50, "mcts:steps={n}": 50}


class Maze(Problem):
    """Three ways at each of 12 forks, and none leads out."""

    statement, max_depth = "Find the way out.", 12

    def moves(self, state: State) -> list[str]:
        return ["left", "ahead", "right"] if len(state) < self.max_depth else []

    def answer(self, state: State) -> Answer | None:
        return {"way": " ".join(state)} if len(state) == self.max_depth else None

    def read_answer(self, reply: str) -> None:
        return None

    def verify(self, state: State) -> Check:
        if self.answer(state):
            return Check("broken")
        return Check("sound", score=0.5 + zlib.crc32(repr(state).encode()) % 100 / 200)


class Mazes(Environment):
    """A maze."""

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        yield Example("maze", Maze(), None)


def look(number: int) -> int:
    """Look a number up."""
    return number + 1


def cost(kind: str, strategy: str, size: int, url: str) -> tuple[float, int]:
    """The CPU of a run of one episode, and the events in its trace."""
    options: dict[str, Any] = {"strategies": strategy.format(n=size), "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        if kind == "no model":
            options["strategies"] += ",proposer=listed,judge=rules"
        else:
            data = Path(folder, "question.jsonl")
            data.write_text(json.dumps({"question": "What is 1 - 8?", "answer": "-7"}))
            # A strategy with no size of its own takes as many steps as the problem's depth.
            settings = {"depth": 12 if "{n}" in strategy else size}
            model = f"openai:{'harsh' if kind == 'harsh' else 'endless'},simulated=true"
            options |= {"data": data, "model": model, "base_url": url}
            options["settings"] = settings | ({"tools": [look]} if kind == "tool" else {})
        gc.collect()
        began = time.process_time()
        run = backtrail.run("qa" if "data" in options else Mazes(), out=f"{folder}/run", **options)
        seconds = time.process_time() - began
        (episode,) = run.episodes()
        if episode.error:
            sys.exit(f"{strategy} failed: {episode.error}")
        return seconds, len(run.trace(episode).events)


def main(url: str, chosen: list[str]) -> None:
    gc.set_threshold(50_000, 10, 100)  # As the command does.
    kinds = {"no model": WITHOUT_A_MODEL, "model": WITH_A_MODEL, "tool": WITH_A_TOOL}
    kinds["harsh"] = ALL_REJECTED
    print("One episode at ten times the steps: its CPU, and the events in its trace")
    for kind, strategies in kinds.items():
        for strategy, size in strategies.items():
            if not chosen or strategy.partition(":")[0] in chosen:
                cost(kind, strategy, 2, url)  # So that imports are not counted.
                _, (few, some), _ = sorted(cost(kind, strategy, size, url) for _ in range(3))
                many, more = cost(kind, strategy, 10 * size, url)
                grown = f"CPU {many / few:4.1f}x ({many:4.1f} s), events {more / some:4.1f}x"
                print(f"  {kind:10}{strategy.format(n=10 * size):32}{grown}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
