"""Solvers: whole answers."""

import random
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from backtrail.agents.caller import RoleModel
from backtrail.agents.conversation import Conversation
from backtrail.agents.exemplars import Style
from backtrail.agents.failures import Failures
from backtrail.agents.moves import answer_schema
from backtrail.agents.proposer import (
    ChoosingProposer,
    Fault,
    ListedProposer,
    Opening,
    Proposer,
    drawn,
    fault_of,
    whole_lines,
)
from backtrail.problem import Move, Problem, State
from backtrail.records import Message, Reply, Request
from backtrail.support.replies import after_answer, settled

MAX_WALK = 100_000
"""States that one answer may pass through while it avoids known failures."""


@dataclass(frozen=True)
class Brief:
    """What a solver is told beside the task."""

    style: Style = "direct"
    advice: str = ""
    failures: Failures = field(default_factory=Failures)
    start: State = ()
    fault: Fault = ""
    """What was wrong with its last reply to this brief."""


@dataclass(frozen=True)
class Attempt:
    state: State
    fault: Fault = ""
    calls: tuple[int, ...] = ()
    text: str = ""
    """The whole reply, where a model wrote one."""


class Solver(Protocol):
    def solve(self, briefs: Sequence[Brief]) -> AsyncIterator[Attempt]:
        """An attempt for each brief, in order; fewer if no new answer is left."""


def read_attempt(problem: Problem, reply: Reply, calls: tuple[int, ...]) -> Attempt:
    text = whole_lines(reply)
    # A reply that was cut off counts only if it got to its answer: until then it is trying things.
    done = reply.finish == "stop" or (after_answer(text) and settled(reply.text))
    state = problem.read_answer(text) if done else None
    if state is None or (reply.finish == "length" and problem.answer(state) is None):
        return Attempt((), fault_of(reply), calls, text)
    return Attempt(state, "", calls, text)


class WritingSolver:
    """A model writes the answer."""

    def __init__(
        self,
        conversation: Conversation,
        role_model: RoleModel,
        examples: Callable[[Style], Sequence[Message]],
    ) -> None:
        self._conversation, self.role_model, self._examples = conversation, role_model, examples

    async def request(self, brief: Brief) -> Request:
        conversation, problem = self._conversation, self._conversation.problem
        mistake = conversation.prompts.fill(f"mistake_{brief.fault}", problem)
        messages = await conversation.messages(
            self.role_model,
            "solver",
            brief.start,
            self._examples(brief.style),
            method=conversation.prompts.fill(f"method_{brief.style}", problem),
            advice=brief.advice,
            tried=brief.failures.listing(problem),
            mistake=mistake,
        )
        told = mistake and conversation.prompts.uses("solver", "mistake", problem)
        # Only a model that has slipped is held to the form, since that leaves no room to reason.
        pattern = problem.answer_pattern() if told else None
        return self.role_model.request(messages, schema=answer_schema(pattern) if pattern else None)

    async def solve(self, briefs: Sequence[Brief]) -> AsyncIterator[Attempt]:
        distinct = {id(brief): brief for brief in briefs}
        requests = {key: await self.request(brief) for key, brief in distinct.items()}
        async for response in self._conversation.caller.ask(
            self.role_model, [requests[id(b)] for b in briefs]
        ):
            attempt = read_attempt(self._conversation.problem, response.reply, response.calls)
            self._conversation.caller.count(self.role_model, attempt.fault)
            yield attempt


class WalkingSolver:
    """Builds an answer from a proposer's best moves, and steps around what is known to fail.

    Asked for several at once, or the same again, it draws each move by the proposer's confidence.
    """

    def __init__(
        self, problem: Problem, proposer: Proposer, rng: random.Random, temperature: float = 0.0
    ) -> None:
        self._problem, self._proposer = problem, proposer
        self._rng, self._temperature = rng, temperature
        self._asked: set[object] = set()
        self._left: dict[object, list[State]] = {}
        """The states that the last walk had yet to try. More failures only take some away."""

    async def solve(self, briefs: Sequence[Brief]) -> AsyncIterator[Attempt]:
        for brief in briefs:
            asked = (brief.advice, brief.start, brief.failures.identity)
            sampled = len(briefs) > 1 or asked in self._asked
            self._asked.add(asked)
            if attempt := await self._walk(brief, sampled=sampled):
                yield attempt

    async def _walk(self, brief: Brief, *, sampled: bool) -> Attempt | None:
        problem, failures = self._problem, brief.failures
        repeats = not sampled and isinstance(self._proposer, ListedProposer | ChoosingProposer)
        walk = (brief.advice, brief.start, failures) if repeats else object()
        stack = self._left.get(walk, [brief.start])
        self._left = {walk: stack}
        calls: tuple[int, ...] = ()
        for _ in range(MAX_WALK):
            if not stack:
                break
            if failures.rule_out(state := stack[-1]):
                stack.pop()
                continue
            if problem.answer(state) is not None:
                return Attempt(state, "", calls)
            moves: dict[Move, float | None] = {}
            if len(state) < problem.max_depth:
                async for found in self._proposer.propose([Opening(state)], None, brief.advice):
                    calls += found.calls
                    if found.fault:
                        return Attempt((), found.fault, calls)
                    moves |= found.moves
            # With nothing to avoid, an answer is one walk: backing out of a dead end is search.
            if not moves and not failures.verdicts:
                return Attempt(state, "", calls)
            order = drawn(moves, self._rng, self._temperature) if sampled else list(moves)
            stack[-1:] = [problem.apply(state, move) for move in reversed(order)]
        return None
