"""A model that acts: in each turn it calls tools, or gives its final answer."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from backtrail.agents.acting import Acting
from backtrail.agents.caller import Response, RoleModel
from backtrail.agents.conversation import Conversation
from backtrail.agents.proposer import DEFAULT_COUNT, Fault, Opening, Proposals, fault_of, listing
from backtrail.agents.solver import Brief, read_attempt
from backtrail.problem import Move, State
from backtrail.records import Message, Request
from backtrail.support import tool_calls


@dataclass(frozen=True)
class Turn:
    """One reply: its tool calls or its one answer, as `moves`, and the `text` around them."""

    moves: list[Move]
    text: str
    fault: Fault
    calls: tuple[int, ...]


class Actor:
    """As a proposer, it samples `k` turns, and each call in them is one alternative."""

    def __init__(
        self, conversation: Conversation, problem: Acting, role_model: RoleModel, *, reasoning: bool
    ) -> None:
        self._conversation, self._problem, self._role_model = conversation, problem, role_model
        self._reasoning = reasoning

    async def turn(self, state: State, brief: Brief, *, last: bool) -> Turn:
        """The next turn of a whole attempt. The `last` must answer."""
        again = self._fill("actor_last") if last else self._fill(f"mistake_{brief.fault}")
        request = await self._request(state, brief, again)
        request = replace(request, tool_choice="none") if last else request
        (response,) = [r async for r in self._conversation.caller.ask(self._role_model, [request])]
        turn = self._read(response, may_call=not last)
        self._conversation.caller.count(self._role_model, turn.fault)
        return turn

    async def propose(
        self, openings: Sequence[Opening], k: int | None, advice: str
    ) -> AsyncIterator[Proposals]:
        brief, asked, requests = Brief("cot" if self._reasoning else "direct", advice), [], []
        for position, opening in enumerate(openings):
            again = self._fill("actor_again", tried=listing(opening.tried), mistake=opening.mistake)
            count = max(1, (k or DEFAULT_COUNT) - opening.have)
            requests += [await self._request(opening.state, brief, again)] * count
            asked += [position] * count
        given: list[set[Move]] = [set() for _ in openings]
        async for response in self._conversation.caller.ask(self._role_model, requests):
            turn, position = self._read(response), asked[response.position]
            opening, room = openings[position], (k or DEFAULT_COUNT) - len(given[position])
            new = (m for m in turn.moves if m not in opening.tried)
            moves = list(filter(opening.is_new, new))[: max(1, room)]
            given[position].update(moves)
            slip = turn.fault or ("" if moves else "repeated")
            self._conversation.caller.count(self._role_model, slip)
            mistake = (self._fill(f"mistake_{slip}") or slip) if slip else ""
            texts = dict.fromkeys(moves, turn.text)
            yield Proposals(position, dict.fromkeys(moves), turn.fault, turn.calls, texts, mistake)

    async def _request(self, state: State, brief: Brief, again: str) -> Request:
        problem = self._problem
        messages = await self._conversation.messages(
            self._role_model,
            "actor",
            advice=brief.advice,
            tried=brief.failures.listing(problem),
            method="" if brief.style == "direct" else self._fill("method_tools"),
        )
        for end, (call, observation) in enumerate(problem.observed(state), 1):
            said = tool_calls.write(problem.thoughts.get(state[:end], ""), [call])
            messages += [Message("assistant", said), Message("tool", observation)]
        if again and messages[-1].role == "user":  # Some servers refuse two user turns in a row.
            again = f"{messages.pop().content}\n\n{again}"
        messages += [Message("user", again)] if again else []
        return replace(self._role_model.request(messages), tools=problem.specs)

    def _read(self, response: Response, *, may_call: bool = True) -> Turn:
        reply, problem = response.reply, self._problem
        thought, calls = tool_calls.read(reply.text)
        if calls and may_call:
            return Turn(list(map(problem.call_move, calls)), thought, "", response.calls)
        # A call that cannot be read or made must not pass for an answer.
        attempt = None if "<tool_call>" in reply.text else read_attempt(problem, reply, ())
        if attempt and not attempt.fault and (move := problem.answer_move(attempt.state)):
            return Turn([move], attempt.text, "", response.calls)
        return Turn([], reply.text, fault_of(reply), response.calls)

    def _fill(self, template: str, **fields: str) -> str:
        return self._conversation.prompts.fill(template, self._problem, (), **fields)
