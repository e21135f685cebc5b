"""How a judge's question gets its answer: from one judge or several, at once or after reasoning.

Debate follows Du et al. 2023 (arXiv 2305.14325): each judge reads the others and answers again.
"""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from backtrail.agents.caller import Response, RoleModel, Stopped
from backtrail.agents.conversation import Conversation
from backtrail.agents.proposer import fault_of
from backtrail.models.choices import from_text
from backtrail.records import Message, Purpose, Reply, Request
from backtrail.support.replies import plain


@dataclass
class _Deliberation:
    """One question before the judges."""

    options: tuple[str, ...]
    """What a verdict may say."""
    requests: list[Request]
    """What each judge is asked next."""
    opinions: list[Reply] = field(default_factory=list)
    """The judges' replies in the last round that all of them finished."""
    calls: tuple[int, ...] = ()

    @property
    def agreed(self) -> bool:
        verdicts = {opinion.probabilities for opinion in self.opinions}
        return len(verdicts) == 1 and None not in verdicts


@dataclass(frozen=True)
class Panel:
    conversation: Conversation
    role_model: RoleModel
    size: int = 1
    reasons: bool = False
    rounds: int = 1
    """After the first, judges who disagree read each other's reasoning."""

    async def ask(self, questions: Sequence[Request]) -> AsyncIterator[Response]:
        """For each `choose` request, the mean of the verdicts that could be read."""
        deliberations = [self._opened(question) for question in questions]
        stopped = None
        try:
            await self._ask(deliberations, 1)
            for later in range(2, self.rounds + 1):
                await self._ask([self._continued(s) for s in deliberations if not s.agreed], later)
        except Stopped as error:
            stopped = error
        # What was paid for is given out even if the budget ended before the rest.
        for position, deliberation in enumerate(deliberations):
            if deliberation.opinions:
                yield Response(position, _pooled(deliberation.opinions), deliberation.calls)
        if stopped:
            raise stopped

    def _opened(self, question: Request) -> _Deliberation:
        if not self.reasons:
            return _Deliberation(question.options, [question] * self.size)
        *earlier, last = question.messages
        asked = self._turn("judge_reasoning", question.options, question=last.content)
        return _Deliberation(
            question.options, [self.role_model.request([*earlier, asked])] * self.size
        )

    def _continued(self, deliberation: _Deliberation) -> _Deliberation:
        said = [opinion.text or "(no reply)" for opinion in deliberation.opinions]
        for own, request in enumerate(deliberation.requests):
            others = [f"Judge {n + 1}:\n{text}" for n, text in enumerate(said) if n != own]
            asked = self._turn("judge_debate", deliberation.options, opinions="\n\n".join(others))
            turns = [*request.messages, Message("assistant", said[own]), asked]
            deliberation.requests[own] = self.role_model.request(turns)
        return deliberation

    def _turn(self, template: str, options: Sequence[str], **fields: str) -> Message:
        return self.conversation.alone(template, (), verdicts=", ".join(options), **fields)[-1]

    async def _ask(self, deliberations: Sequence[_Deliberation], number: int) -> None:
        requests = [request for deliberation in deliberations for request in deliberation.requests]
        replies: list[dict[int, Reply]] = [{} for _ in deliberations]
        async for response in self.conversation.caller.ask(self.role_model, requests):
            position, judge = divmod(response.position, self.size)
            deliberation, said = deliberations[position], replies[position]
            said[judge] = (
                _read(response.reply, deliberation.options) if self.reasons else response.reply
            )
            fault = "" if said[judge].probabilities else fault_of(response.reply)
            self.conversation.caller.count(self.role_model, fault)
            deliberation.calls += response.calls
            for call in response.calls if self.size > 1 else ():
                purpose = Purpose(judge=judge + 1, round=number * (self.rounds > 1))
                self.conversation.caller.history.purposes[call] = purpose
            if len(said) == self.size:
                deliberation.opinions = [said[judge] for judge in range(self.size)]


def _read(reply: Reply, options: Sequence[str]) -> Reply:
    """Only the conclusion counts: on the way to it, reasoning names every option."""
    if reply.finish == "length":
        return reply
    lines = plain(reply.text).strip().splitlines()
    marked = [n for n, line in enumerate(lines) if "verdict:" in line.casefold()]
    conclusion = "\n".join(lines[marked[-1] if marked else -1 :])
    return replace(reply, probabilities=from_text(conclusion, options), method="text")


def _pooled(opinions: Sequence[Reply]) -> Reply:
    read = [opinion for opinion in opinions if opinion.probabilities]
    if len(read) < 2:
        return (read or opinions)[0]
    columns = zip(*(opinion.probabilities or () for opinion in read), strict=True)
    return replace(read[0], probabilities=tuple(map(fmean, columns)))
