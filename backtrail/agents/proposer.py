"""Proposers: what might come next."""

import math
import random
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from backtrail.agents.caller import RoleModel
from backtrail.agents.conversation import Conversation
from backtrail.models import choices
from backtrail.problem import Move, Problem, State
from backtrail.records import Reply

Fault = Literal["", "unparseable", "truncated"]
DEFAULT_COUNT = 3


@dataclass(frozen=True)
class Opening:
    """A state to go on from."""

    state: State
    tried: Mapping[Move, str] = field(default_factory=dict)
    """Moves not to propose again, with what was wrong with each."""
    is_new: Callable[[Move], bool] | None = None
    """Whether a written move leads to a position that is new. Without it, every move does."""
    mistake: str = ""
    """What to tell a model about its last reply here."""
    unreadable: bool = False
    """Whether that reply gave no move at all, though it was not cut off."""
    have: int = 0
    """How many of the wanted moves that reply gave."""


@dataclass(frozen=True)
class Proposals:
    position: int
    """Index of the opening that these moves continue."""
    moves: Mapping[Move, float | None]
    """Best first, each with the proposer's confidence."""
    fault: Fault = ""
    calls: tuple[int, ...] = ()
    texts: Mapping[Move, str] = field(default_factory=dict)
    """The moves as a model wrote them."""
    mistake: str = ""
    """Where it is worth asking again, what to tell the model."""


class Proposer(Protocol):
    def propose(
        self, openings: Sequence[Opening], k: int | None, advice: str
    ) -> AsyncIterator[Proposals]:
        """Up to `k` moves for each opening. None means all that are listed, or a model's few."""


def fault_of(reply: Reply) -> Fault:
    return "truncated" if reply.finish == "length" else "unparseable"


def whole_lines(reply: Reply) -> str:
    """A reply without the line that its cap cut short."""
    return reply.text.rpartition("\n")[0] if reply.finish == "length" else reply.text


def listing(tried: Mapping[str, str]) -> str:
    return "\n".join(f"- {text} ({why})" if why else f"- {text}" for text, why in tried.items())


def untried(problem: Problem, opening: Opening) -> list[Move]:
    return [move for move in problem.moves(opening.state) or () if move not in opening.tried]


def best_first(moves: Mapping[Move, float | None], k: int | None) -> dict[Move, float | None]:
    return dict(sorted(moves.items(), key=lambda item: -(item[1] or 0))[:k])


def drawn(moves: Mapping[Move, float | None], rng: random.Random, temperature: float) -> list[Move]:
    """The moves in a random order that favours the confident; with no confidences, any order."""
    if not any(moves.values()):
        return rng.sample(list(moves), len(moves))

    def noisy(move: Move) -> float:
        # Sorting by log-probability plus Gumbel noise draws without replacement.
        return math.log(moves[move] or 1e-300) - temperature * math.log(rng.expovariate(1))

    return sorted(moves, key=noisy, reverse=True)


class ListedProposer:
    """The problem's own moves, in its order."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    async def propose(
        self, openings: Sequence[Opening], k: int | None, advice: str
    ) -> AsyncIterator[Proposals]:
        for position, opening in enumerate(openings):
            yield Proposals(position, dict.fromkeys(untried(self._problem, opening)[:k]))


class ChoosingProposer:
    """A model ranks the listed moves by `choose`, so it need not follow any format."""

    def __init__(self, conversation: Conversation, role_model: RoleModel) -> None:
        self._conversation, self._role_model = conversation, role_model
        self._ranked: dict[tuple[State, str], dict[Move, float | None]] = {}

    async def propose(
        self, openings: Sequence[Opening], k: int | None, advice: str
    ) -> AsyncIterator[Proposals]:
        problem, role_model = self._conversation.problem, self._role_model
        states = dict.fromkeys(opening.state for opening in openings)
        new = [s for s in states if (s, advice) not in self._ranked and problem.moves(s)]
        requests = [
            role_model.request(
                await self._conversation.messages(role_model, "chooser", state, advice=advice),
                "choose",
                problem.moves(state) or (),
            )
            for state in new
        ]
        asked, caller = {}, self._conversation.caller
        async for response in caller.ask(role_model, requests):
            asked[new[response.position]] = response
            reply, options = response.reply, requests[response.position].options
            forced = (1.0,) if len(options) == 1 else None  # Whatever the reply says.
            shares = reply.probabilities or forced or choices.from_copy(reply, options)
            caller.count(role_model, "" if shares else fault_of(reply))
            if shares:
                self._ranked[new[response.position], advice] = dict(
                    zip(options, shares, strict=True)
                )
        for position, opening in enumerate(openings):
            ranked, said = self._ranked.get((opening.state, advice), {}), asked.get(opening.state)
            moves = {move: share for move, share in ranked.items() if move not in opening.tried}
            fault = fault_of(said.reply) if said and not ranked else ""
            yield Proposals(position, best_first(moves, k), fault, said.calls if said else ())
