"""What the controllers share that ask for several whole answers."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from backtrail import Role, Search, Solving


class Reasoner(Solving):
    """A controller whose first request is that of `cot`, so that the two compare fairly."""

    exemplars: int | None = Field(default=None, ge=0, le=100)
    """Worked examples. By default the environment's setting."""

    def invites_reasoning(self) -> bool | None:
        return True


class Sampler(Reasoner):
    """A controller that samples chains of thought."""

    samples: int = Field(default=5, ge=1, le=10_000)
    """Whole answers to draw."""
    default_temperature: ClassVar[float | None] = 0.7

    def most_steps(self, depth: int) -> int:
        return self.samples

    def most_quoted(self, solution: int) -> int:
        return 0


class Voting(Sampler):
    """A sampler whose answers vote."""

    vote: Literal["whole", "parts"] | None = None
    """On whole answers, or on each blank or row, which can mix them. By default the task's way."""

    def elect(self, search: Search, nodes: Sequence[int]) -> None:
        by_parts = (self.vote or search.problem.vote) == "parts"
        search.select(search.vote_by_parts(nodes) if by_parts else search.vote(nodes))


class Chatting(Reasoner):
    """A controller that writes its own requests, so that its solver must be a model that writes."""

    solver: Role = "model"
    """model or @NAME."""
    # These options of other solvers would do nothing here, so they are fixed and unlisted.
    by: Literal["text"] = Field(default="text", repr=False)
    retries: int = Field(default=0, ge=0, le=0, repr=False)
    error: float = Field(default=0, repr=False)
    default_temperature: ClassVar[float | None] = 0.7
    uses_tools: ClassVar[bool] = False


def listed(value: object) -> object:
    """The items of an option that has commas between them."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value
