"""ReAct (Yao et al. 2022, arXiv 2210.03629)."""

from pydantic import Field

from backtrail import Role, Search, Solving


class ReAct(Solving):
    """Think, call a tool and read what it gives, again and again, until the answer is known.

    Without tools, it is like `cot` with no worked examples. From Yao et al., arXiv 2210.03629. It
    costs one call for each turn. Use it as the baseline for any search over tools.
    """

    solver: Role = "model"
    """model or @NAME."""
    reasoning: bool = True
    """Invite the model to write a thought before each call. Without it, this is the paper's Act."""
    retries: int = Field(default=2, ge=0, le=100)
    """How often to ask again after a reply that is neither a call nor an answer."""
    may_branch = False

    def invites_reasoning(self) -> bool:
        return self.reasoning

    def most_steps(self, depth: int) -> int:
        return 1

    def most_quoted(self, solution: int) -> int:
        return 0

    async def run(self, search: Search) -> None:
        await search.solve(style="cot" if self.reasoning else "direct")
