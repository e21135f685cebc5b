"""Self-Refine (Madaan et al. 2023, arXiv 2303.17651, algorithm 1)."""

import re
from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from backtrail import Role, Search
from backtrail.search.controllers._sampling import Reasoner

_SATISFIED = re.compile(r"verdict\W{0,9}correct\b", re.IGNORECASE)


class SelfRefine(Reasoner):
    """Answer, write feedback on the answer, and refine it, until the feedback finds no fault.

    From Madaan et al., arXiv 2303.17651. It costs 2 to 2 * `rounds` + 1 calls. Use it to see
    whether a model finds its own mistakes.
    """

    critic: Role = "model"
    """Who writes the feedback: model, as in the paper, or @NAME."""
    rounds: int = Field(default=4, ge=1, le=100)
    """The most times that the answer is refined."""
    wording: ClassVar[Mapping[str, str]] = {
        "feedback": (
            "{task}\n\nHere is a solution:\n{solution}\n\n"
            "Check it step by step. If there is a mistake, say where it is and how to mend it. "
            'End with the line "Verdict: correct" or "Verdict: wrong".'
        ),
        "attempt": "An earlier solution:\n{solution}\n\nFeedback on it:\n{feedback}",
        "improve": "{attempts}\n\nWrite a better solution in full, with the help of the feedback.",
    }

    def most_steps(self, depth: int) -> int:
        return 1 + self.rounds

    async def run(self, search: Search) -> None:
        attempts, latest = list[str](), None
        with search.until_stopped():
            while True:
                # The model sees all earlier solutions and feedback, so that it repeats no mistake.
                advice = search.fill("improve", attempts="\n\n".join(attempts)) if attempts else ""
                made = await search.solve(style="cot", advice=advice)
                if not made or not search[made[-1]].complete:
                    break
                solution = search.solution(latest := made[-1])
                if len(attempts) == self.rounds:
                    break
                asked = search.fill("feedback", solution=solution)
                (feedback,) = await search.chat(asked, role="critic", node=latest)
                if _SATISFIED.search(feedback.text):
                    break
                attempts.append(search.fill("attempt", solution=solution, feedback=feedback.text))
        search.select(latest)
