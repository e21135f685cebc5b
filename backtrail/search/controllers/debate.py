"""Multi-agent debate (Du et al. 2023, arXiv 2305.14325)."""

import asyncio
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from backtrail import Role, Search
from backtrail.search.controllers._sampling import Chatting, listed


class Debate(Chatting):
    """Several solvers answer, read each other and answer again. Their last answers vote.

    From Du et al., arXiv 2305.14325. It costs `rounds` calls for each solver. Use it with models
    that err in different ways.
    """

    others: Annotated[
        tuple[Role, ...], BeforeValidator(listed), Field(min_length=1, max_length=20)
    ] = ("model", "model")
    """Those who debate with the solver, as in others=@b,@c."""
    rounds: int = Field(default=2, ge=2, le=20)
    """Answers from each, the first included."""
    wording: ClassVar[Mapping[str, str]] = {
        "opinion": "Another solver wrote:\n{opinion}",
        "debate": (
            "{opinions}\n\nThe problem was:\n{task}\n\nWeigh their reasoning against yours, and "
            "solve it again, step by step. {answer_format}"
        ),
    }

    def roles(self) -> dict[str, str]:
        others = {f"solver {number}": model for number, model in enumerate(self.others, 2)}
        return {"solver": self.solver, **others}

    def most_steps(self, depth: int) -> int:
        return self.rounds * len(self.roles())

    async def run(self, search: Search) -> None:
        opening = await search.prompt()
        talks: dict[str, list[Any]] = {role: list(opening) for role in self.roles()}
        votes: dict[str, int] = {}

        async def speak(role: str) -> str:
            (reply,) = await search.chat(talks[role], role=role)
            if search[node := search.read(reply)].complete:
                votes[role] = node
            return reply.text or "(no reply)"

        with search.until_stopped():
            for _ in range(self.rounds):
                said = dict(zip(talks, await asyncio.gather(*map(speak, talks)), strict=True))
                for role, talk in talks.items():
                    heard = [search.fill("opinion", opinion=said[r]) for r in said if r != role]
                    again = search.fill("debate", opinions="\n\n".join(heard))
                    talk += [("assistant", said[role]), ("user", again)]
        search.select(search.vote(list(votes.values())))
