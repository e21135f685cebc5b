"""Rules first, then answers: a cure that "Solving Linguistic Olympiad Problems with
Tree-of-Thought Prompting" (Lin et al.) suggests in its section 5.4.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from langgraph.types import Command
from pydantic import Field, model_validator

from backtrail import ROOT, Graph, Problem, Question, Search, Solving, flow


@dataclass
class Theory:
    rules: str = ""
    held: list[int] = field(default_factory=list)
    """The training pairs that the model has not been shown."""
    mistakes: str = ""
    revisions: int = 0


class Induce(Solving):
    """State the rules, test them on training pairs that were held back, revise, then answer.

    Lin et al. suggest this for linguistic puzzles. It runs only on problems with training pairs. A
    pair that was shown as a mistake is not tested again, and the final answer is written with all
    pairs in view.

    It costs from 3 to 2 + 2 * `rounds` calls. Use it when all answers follow from one hidden
    system.
    """

    held_out: int | None = Field(default=None, ge=1)
    """Training pairs to hold back. By default a third of them."""
    rounds: int = Field(default=2, ge=1, le=100)
    """The most times that the rules are tested and revised."""
    reasoning: bool = True
    """Invite the model to reason before it answers."""
    uses_tools = False
    wording: ClassVar[Mapping[str, str]] = {
        "induce": (
            "{task}\n\nDo not answer yet. From the solved examples, write down all the rules and "
            "facts that one would need for new cases, precisely enough for another to apply them."
        ),
        "revise": (
            "{task}\n\nYou wrote these rules:\n{rules}\n\n"
            "On further examples they went wrong:\n{mistakes}\n\n"
            "Do not answer yet. Write the rules again in full, so that they fit these too."
        ),
        "apply_rules": "Use these rules, unless a solved example contradicts them:\n{rules}",
    }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.solver in {"listed", "oracle"} or self.by == "choose":
            raise ValueError("rules need a model that writes: drop solver= and by=choose")
        return self

    def graph(self) -> Graph:
        return flow(Theory, self.state_rules, self.test, self.revise, self.answer)

    def invites_reasoning(self) -> bool:
        return self.reasoning

    def most_steps(self, depth: int) -> int:
        # Two more for an answer that is written after a stop, with the rules or else without.
        return 2 * self.rounds + 4

    def refusal(self, problem: Problem) -> str | None:
        if not problem.training or type(problem).hold_out is Problem.hold_out:
            return "it has no training pairs to induce rules from"
        if len(problem.training) <= (self.held_out or 1):
            return f"with {self.held_out or 1} held out, no training pair would be left"
        return None

    async def state_rules(self, search: Search, theory: Theory) -> Command[Literal["test"]]:
        pairs = range(len(search.problem.training))
        held = sorted(search.rng.sample(pairs, self.held_out or max(1, len(pairs) // 3)))
        rules = await self.write(search, held, "induce")
        return Command(goto="test", update={"rules": rules, "held": held})

    async def test(self, search: Search, theory: Theory) -> Command[Literal["revise", "answer"]]:
        with search.practice(search.problem.hold_out(theory.held)) as practice:
            *_, attempt = await practice.solve(
                style="cot" if self.reasoning else "direct",
                advice=self.advice(search, theory.rules),
            )
        given = dict(zip(theory.held, (practice.answer(attempt) or {}).values(), strict=False))
        mistakes = {
            pair: f"- {question}\n  given: {given.get(pair, 'no answer')}\n  right: {right}"
            for pair, (question, right) in enumerate(search.problem.training)
            if pair in theory.held and _bare(given.get(pair, "")) != _bare(right)
        }
        # A pair that the model is shown can test it no more.
        held = [pair for pair in theory.held if pair not in mistakes]
        update = {"held": held, "mistakes": "\n".join(mistakes.values())}
        return Command(goto="revise" if mistakes else "answer", update=update)

    async def revise(self, search: Search, theory: Theory) -> Command[Literal["test", "answer"]]:
        fields = {"rules": theory.rules, "mistakes": theory.mistakes}
        rules = await self.write(search, theory.held, "revise", **fields) or theory.rules
        update = {"rules": rules, "revisions": theory.revisions + 1}
        again = theory.held and theory.revisions + 1 < self.rounds
        return Command(goto="test" if again else "answer", update=update)

    async def answer(self, search: Search, theory: Theory) -> None:
        await search.solve(
            style="cot" if self.reasoning else "direct", advice=self.advice(search, theory.rules)
        )

    async def write(self, search: Search, held: list[int], template: str, **fields: str) -> str:
        """Rules from all but the `held` pairs. The price of the answer is never spent on them."""
        await search.keep_back(advice=self.advice(search, fields.get("rules", "")))
        with search.practice(search.problem.hold_out(held) if held else search.problem) as practice:
            rules = await practice.ask(template, ROOT, **fields)
        await search.keep_back(advice=self.advice(search, rules or fields.get("rules", "")))
        return rules

    def advice(self, search: Search, rules: str) -> str:
        return search.fill("apply_rules", rules=rules)


def _bare(answer: str) -> str:
    return (Question("").canonical(answer) or "").rstrip(".!?")
