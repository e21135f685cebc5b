"""What the controllers share that ask for one completion."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from backtrail import Graph, Search, Solving, flow


@dataclass
class Nothing:
    """The graph state of a controller that needs none."""


class Prompting(Solving):
    """One completion, in a style that worked examples show."""

    exemplars: int | None = Field(default=None, ge=0, le=100)
    """Worked examples. By default the environment's setting."""
    style: ClassVar[Any]
    uses_tools = False

    def graph(self) -> Graph:
        return flow(Nothing, self.solve)

    def invites_reasoning(self) -> bool:
        return bool(self.style != "direct")

    def most_steps(self, depth: int) -> int:
        return 1

    def most_quoted(self, solution: int) -> int:
        return 0

    async def solve(self, search: Search, state: Nothing) -> None:
        await search.solve(style=self.style)
