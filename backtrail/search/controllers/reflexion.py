"""Reflexion (Shinn et al. 2023, arXiv 2303.11366, algorithm 1), with a judge as its evaluator."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from backtrail import ROOT, Judging, Role, Search
from backtrail.search.controllers._sampling import Reasoner


class Reflexion(Reasoner, Judging):
    """Try; if the judge objects, write down a lesson, and start afresh with the latest lessons.

    From Shinn et al., arXiv 2303.11366. The paper retries when an answer differs from the gold.
    Here only the judge decides, so expect smaller gains.

    Each trial costs an attempt, its judging and a lesson. Use it with a judge that you trust.
    """

    solver: Role = "model"
    """model or @NAME. It also writes the lessons."""
    trials: int = Field(default=4, ge=1, le=100)
    """The most attempts."""
    memory: int = Field(default=3, ge=1)
    """How many of the latest lessons an attempt is shown: the paper's omega."""
    wording: ClassVar[Mapping[str, str]] = {
        "self_reflection": (
            "{task}\n\nYour attempt was not accepted:\n{attempt}\n\n"
            "The judge said: {feedback}\n\n"
            "In a few sentences, say why it may have failed, and give a plan that avoids that."
        ),
        "lessons": "You have tried this before, and wrote down these lessons:\n{lessons}",
    }

    def most_steps(self, depth: int) -> int:
        return 2 * self.trials - 1

    def most_quoted(self, solution: int) -> int:
        return max(solution, self.memory)

    async def run(self, search: Search) -> None:
        lessons: list[str] = []
        with search.until_stopped():
            for trial in range(1, self.trials + 1):
                advice = search.fill("lessons", lessons="\n".join(lessons[-self.memory :]))
                *_, node = await search.solve(style="cot", advice=advice)
                if search[node].complete and await search.evaluate(node) and search.accepted(node):
                    search.select(node)
                    return
                if trial < self.trials:
                    attempt = search.solution(node) if search[node].complete else "(no answer)"
                    fields = {"attempt": attempt, "feedback": search[node].feedback}
                    asked = search.fill("self_reflection", ROOT, **fields)
                    (lesson,) = await search.chat(asked, node=node)
                    lessons.append(f"- {lesson.text.strip()}")
        # Of attempts that the judge likes equally, the latest has had the most help.
        answers = [node for node in reversed(search.answers()) if search[node].complete]
        search.select(next(iter(search.ranked(answers)), None))
