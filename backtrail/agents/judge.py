"""Judges: is this state sound?"""

import math
from collections.abc import AsyncIterator, Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from hashlib import sha256
from string import ascii_uppercase
from typing import Literal, NamedTuple, Protocol

from backtrail.agents.caller import Response, Stopped
from backtrail.agents.panel import Panel
from backtrail.hooks import Score
from backtrail.models.verdicts import RATING, YES_NO
from backtrail.problem import Check, Claim, Problem, State
from backtrail.records import Message, Purpose, Request

UNKNOWN = 0.5
"""What a missing verdict counts for: less than a pass, and more than a failure."""
DOUBT = 0.01
"""A model's "no" scores 0.01, not 0, so the search can return to that state."""
_LEAST = 1e-9
_NO_RECORD = Fraction(UNKNOWN), 1
RATINGS = dict(zip(RATING, (1.0, 0.6, 0.0), strict=True))


@dataclass(frozen=True)
class Verdict:
    """What a judge says of a state: its `status`, with `feedback` in words."""

    status: Literal["sound", "broken", "unknown", "scored"]
    score: float
    """From 0 to 1. For a model, the product over the state's claims."""
    weakest: float
    """The probability of its least likely claim. 0 means that the state is refuted."""
    feedback: str = ""
    claims: Mapping[str, float | None] = field(default_factory=dict)
    """The probability of each claim that was weighed, by its text."""
    failed: tuple[Claim, ...] = ()
    """The claims that the judge takes to be false."""
    calls: tuple[int, ...] = ()
    """The positions, among the episode's calls, of those that gave it."""


def verdict_of(check: Check, calls: tuple[int, ...] = ()) -> Verdict:
    holds = {"sound": 1.0, "broken": 0.0, "unknown": UNKNOWN}[check.status]
    score = holds if check.score is None else check.score
    if isinstance(check, Score):
        return Verdict("scored", score, max(score, _LEAST), check.feedback, calls=calls)
    claims = dict.fromkeys((claim.text for claim in check.failed), 0.0)
    return Verdict(check.status, score, holds, check.feedback, claims, check.failed, calls)


Written = Callable[[int], str]
"""Gives the state at a position as the model wrote it, with its reasoning."""


class Judge(Protocol):
    def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        """A verdict for each state, with the state's position."""


class RulesJudge:
    """The problem's own exact check."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    async def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        for position, state in enumerate(states):
            yield position, verdict_of(self._problem.verify(state))


class _Question(NamedTuple):
    key: bytes
    """Replies are kept under it, since the prompts of a long search would fill the memory."""
    request: Request
    claim: str


class ModelJudge:
    """A model weighs each claim, once an episode; where there are none, it rates the state.

    One that `checks` works through a complete solution before it rates it.
    """

    def __init__(self, panel: Panel, *, checks: bool) -> None:
        self._conversation, self._role_model = panel.conversation, panel.role_model
        self._panel, self._checks = panel, checks
        self._responses: dict[bytes, Response] = {}
        self._record: dict[object, tuple[Fraction, int]] = {}
        """The sum and count of the probabilities that `check` got for the claims in each place."""

    async def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        problem = self._conversation.problem
        claims = [problem.claims(state) for state in states]
        needs, whole = [], []
        for position, (state, listed) in enumerate(zip(states, claims, strict=True)):
            if listed is not None:
                needs.append(list(map(self._weighing, listed)))
                continue
            text = written(position) if written else problem.describe(state)
            needs.append([await self._rating(state, text)])
            if self._checks and problem.answer(state) is not None:
                whole += needs[-1]
        before, stopped = len(self._conversation.caller.uses), None
        try:
            if whole:
                await self._check(whole)
            await self._ask([question for questions in needs for question in questions])
        except Stopped as error:
            stopped = error
        # What was paid for is given out even if the budget ended before the rest.
        for position, (listed, questions) in enumerate(zip(claims, needs, strict=True)):
            if all(question.key in self._responses for question in questions):
                replies = [self._responses[question.key] for question in questions]
                calls = tuple(
                    call for response in replies for call in response.calls if call >= before
                )
                if listed is None:
                    yield position, _rated(replies[0], calls)
                else:
                    yield position, _weighed(dict(zip(listed, replies, strict=True)), calls)
        if stopped:
            raise stopped

    async def check(self, claims: Sequence[Claim], excused: Container[str] = ()) -> Verdict:
        """Weigh claims one by one, the likeliest failure first, until one fails.

        That is the one whose place (the moves it depends on) has fared worst so far. On a tie it
        is the one with the fewest moves, whose failure would rule out the most.
        """
        questions = {claim: self._weighing(claim) for claim in claims}
        places = {
            claim: (claim.moves, sum(other.moves == claim.moves for other in claims[:position]))
            for position, claim in enumerate(claims)
        }
        before = len(self._conversation.caller.uses)
        while True:
            response = {
                c: said for c, q in questions.items() if (said := self._responses.get(q.key))
            }
            verdict = _weighed(response, tuple(range(before, len(self._conversation.caller.uses))))
            left = [claim for claim in questions if claim not in response]
            if not left or any(claim.text not in excused for claim in verdict.failed):
                return replace(verdict, score=verdict.score * UNKNOWN ** len(left))
            claim = min(left, key=lambda c: (self._expected(places[c]), len(c.moves)))
            await self._ask([questions[claim]])
            share = _probability(self._responses[questions[claim].key], (1, 0))
            summed, count = self._record.get(places[claim], _NO_RECORD)
            share = UNKNOWN if share is None else share
            self._record[places[claim]] = summed + Fraction(share), count + 1

    async def compare(self, states: Sequence[State]) -> list[Verdict]:
        """Each state's share of the votes for the best. It says nothing of which are sound."""
        shares, calls = [1 / len(states)] * len(states), tuple[int, ...]()
        if len(states) > 1:
            numbers = [str(number) for number in range(1, len(states) + 1)]
            options = list(ascii_uppercase[: len(states)]) if len(states) <= 26 else numbers
            menu = "\n".join(f"{o}) {' | '.join(s)}" for o, s in zip(options, states, strict=True))
            messages = await self._conversation.messages(self._role_model, "voter", attempts=menu)
            async for response in self._panel.ask(
                [self._role_model.request(messages, "choose", options)]
            ):
                shares, calls = list(response.reply.probabilities or shares), response.calls
        return [Verdict("unknown", share, UNKNOWN, calls=calls) for share in shares]

    def _expected(self, place: object) -> float:
        summed, count = self._record.get(place, _NO_RECORD)
        return float(summed) / count

    def _new(self, questions: Sequence[_Question]) -> list[_Question]:
        return list({q.key: q for q in questions if q.key not in self._responses}.values())

    async def _ask(self, questions: Sequence[_Question]) -> None:
        new, purposes = self._new(questions), self._conversation.caller.history.purposes
        async for response in self._panel.ask([question.request for question in new]):
            question = new[response.position]
            self._responses[question.key] = response
            for call in response.calls if question.claim else ():
                purposes.setdefault(call, Purpose()).claim = question.claim

    async def _check(self, questions: Sequence[_Question]) -> None:
        """Have it reason first. Where that ends in no verdict, ask again for the one word."""
        new = self._new(questions)
        async for response in replace(self._panel, reasons=True).ask([q.request for q in new]):
            self._responses[new[response.position].key] = response
        if not (unread := [q for q in new if not self._responses[q.key].reply.probabilities]):
            return
        async for response in self._panel.ask([question.request for question in unread]):
            key = unread[response.position].key
            calls = self._responses[key].calls + response.calls
            self._responses[key] = response._replace(calls=calls)

    def _weighing(self, claim: Claim) -> _Question:
        template = "judge" if claim.evidence else "judge_from_memory"
        messages = self._conversation.alone(template, claim=claim.text, evidence=claim.evidence)
        return self._question(messages, YES_NO, claim.text)

    async def _rating(self, state: State, solution: str) -> _Question:
        messages = await self._conversation.messages(
            self._role_model, "rater", state, solution=solution
        )
        return self._question(messages, RATING)

    def _question(
        self, messages: list[Message], words: Sequence[str], claim: str = ""
    ) -> _Question:
        request = self._role_model.request(messages, "choose", words)
        asked = "\0".join([*words, *(turn.content for turn in messages)])
        return _Question(sha256(asked.encode(errors="surrogatepass")).digest(), request, claim)


def _probability(response: Response, values: Sequence[float]) -> float | None:
    if response.reply.probabilities is None:
        return None
    expected = sum(p * value for p, value in zip(response.reply.probabilities, values, strict=True))
    return max(expected, DOUBT if response.reply.method == "text" else _LEAST)


def _rated(response: Response, calls: tuple[int, ...]) -> Verdict:
    score = _probability(response, list(RATINGS.values()))
    if score is None or score == UNKNOWN:
        return Verdict("unknown", UNKNOWN, UNKNOWN, "The judge gave no verdict.", calls=calls)
    if score < 0.5:
        return Verdict("broken", score, score, "The judge finds this impossible.", calls=calls)
    return Verdict("sound", score, score, calls=calls)


def _weighed(replies: Mapping[Claim, Response], calls: tuple[int, ...]) -> Verdict:
    found = {claim: _probability(response, (1, 0)) for claim, response in replies.items()}
    shares = [UNKNOWN if share is None else share for share in found.values()]
    failed = tuple(claim for claim, share in zip(found, shares, strict=True) if share < 0.5)
    undecided = [claim for claim, share in found.items() if share in {None, UNKNOWN}]
    remarks = [f"False: {c.text}" for c in failed] + [f"No verdict: {c.text}" for c in undecided]
    return Verdict(
        "broken" if failed else "unknown" if undecided else "sound",
        math.prod(shares),
        min(shares, default=1.0),
        " ".join(remarks),
        {claim.text: share for claim, share in found.items()},
        failed,
        calls,
    )
