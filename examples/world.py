"""A world with state, behind `reset` and `step`. A search branches it by replaying its moves.

backtrail run examples/world.py:Safes --strategy best-first:proposer=listed,judge=rules
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from backtrail import Check, Environment, Example, Grade, Key, Question, State

LEVERS = ("left", "right")


class Safe:
    """A simulator as one might find it. It opens after three pulls in the right order."""

    def reset(self, seed: int) -> None:
        rng = random.Random(seed)
        self.order, self.code = rng.choices(LEVERS, k=3), str(rng.randrange(1000, 10_000))
        self.pulled: list[str] = []

    def step(self, lever: Literal["left", "right"]) -> str:
        """Pull a lever."""
        self.pulled.append(lever)
        if self.pulled != self.order[: len(self.pulled)]:
            return "The safe jams for good."
        return f"It opens. The code is {self.code}" if self.pulled == self.order else "Click."


class Cracking(Question):
    def __init__(self, seed: int) -> None:
        super().__init__(f"Open safe {seed} with its two levers. What is the code inside?")
        self._seed = seed
        self.tools = self.reset()

    def reset(self) -> Sequence[Any]:
        """The same tools, on a new safe."""
        safe = Safe()
        safe.reset(self._seed)
        return [safe.step]

    def tool_moves(self, observed: Sequence[tuple[Any, str]]) -> Sequence[Any]:
        """Optional. With it, a search needs no model."""
        seen = observed[-1][1] if observed else "Click."
        if seen.startswith("It opens"):
            return [f"Answer: {seen.split()[-1]}"]
        return [("step", {"lever": lever}) for lever in LEVERS] if seen == "Click." else []

    def verify(self, state: State) -> Check:
        return Check("sound" if state[-1][-4:].isdigit() else "broken")


class Code(Key):
    def __init__(self, seed: int) -> None:
        self._safe = Safe()
        self._safe.reset(seed)

    def grade(self, state: State) -> Grade:
        right = state[-1:] == (f"Answer: {self._safe.code}",)
        return Grade(right, {"correct": float(right)})


class Safes(Environment):
    """Find the order of pulls that opens a safe."""

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        for number in range(1000 * seed, 1000 * seed + count):
            yield Example(f"safe-{number}", Cracking(number), Code(number))
