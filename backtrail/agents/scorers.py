"""Judges that give a score: the user's own code, and reward models."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import Any

from backtrail.agents.acting import Acting
from backtrail.agents.caller import RoleModel
from backtrail.agents.conversation import Conversation
from backtrail.agents.effects import Effects
from backtrail.agents.judge import UNKNOWN, Verdict, Written, verdict_of
from backtrail.hooks import Hook, Score
from backtrail.models.base import CallFailed
from backtrail.problem import Check, Claim, Problem, State
from backtrail.records import Message, Request
from backtrail.support.seeds import digest

OFFERED = ("question", "answer", "reply", "steps", "problem", "state")
"""What a judge's parameters may name."""
COMBINE: Mapping[str, Callable[[Sequence[float]], float]] = {
    "last": lambda scores: scores[-1],
    "least": min,
    "product": math.prod,
}
_Job = tuple[dict[str, Any], Callable[[], Any]]


def sees_steps(judge: Hook) -> bool:
    return bool({"reply", "steps", "state"} & judge.takes.keys())


def steps_in(problem: Problem, state: State, text: str) -> list[str]:
    """The moves of a search, or the paragraphs of a solution that was written in one go."""
    if not text or text == problem.describe(state):
        parts = [problem.describe(state[:end]) for end in range(len(state) + 1)]
        steps = [now.removeprefix(before) for before, now in pairwise(parts)]
    else:
        steps = text.split("\n\n" if "\n\n" in text.strip() else "\n")
    return [step.strip() for step in steps if step.strip()]


class _Recorded(ABC):
    """Code that judges all the states at once, and whose verdicts go through the journal."""

    def __init__(
        self, conversation: Conversation, effects: Effects, code: object, name: str, *, arm: str
    ) -> None:
        self._problem, self._caller = conversation.problem, conversation.caller
        self._effects, self._code, self._name, self._arm = effects, code, name, arm

    @abstractmethod
    def _job(self, state: State, text: str) -> _Job | None:
        """The arguments and the work, or None for a state that the code cannot judge."""

    async def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        texts = [written(at) if written else "" for at in range(len(states))]
        jobs = list(map(self._job, states, texts))
        start = partial(self._effects.call, "judge", self._code, self._name)
        pending = [start(job[0], partial(self._checked, job[1]), self._arm) for job in jobs if job]
        results = iter(await self._caller.await_effects("judge", pending, listed=self._listed))
        for position, job in enumerate(jobs):
            if job is None:
                yield position, Verdict("unknown", UNKNOWN, UNKNOWN)
            else:
                call, uses = next(results)
                yield position, verdict_of(_read(call.reply.text), uses)

    _listed = True
    """Whether its calls stand among the episode's."""

    async def _checked(self, work: Callable[[], Any]) -> str:
        check = await self._effects.run(work)
        if not isinstance(check, Check) or check.status not in {"sound", "broken", "unknown"}:
            raise TypeError(f"{self._name} returned {check!r:.80}, not a valid Check")
        if check.score is not None and not 0 <= check.score <= 1:
            raise TypeError(f"{self._name} gave the score {check.score}, not one from 0 to 1")
        score = None if check.score is None else float(check.score)
        status = "scored" if isinstance(check, Score) else check.status
        fields: dict[str, Any] = {"status": status, "score": score, "feedback": str(check.feedback)}
        fields |= {"failed": list(map(asdict, check.failed))} if check.failed else {}
        return json.dumps(fields, ensure_ascii=False, default=int)


def _read(recorded: str) -> Check:
    said = json.loads(recorded)
    if said["status"] == "scored":
        return Score("unknown", said["feedback"], said["score"])
    failed = (Claim(c["text"], c["evidence"], tuple(c["moves"])) for c in said.get("failed", ()))
    return Check(said["status"], said["feedback"], said["score"], tuple(failed))


class VerifierJudge(_Recorded):
    """`judge=rules`, where the rules are the user's."""

    _listed = False

    def _job(self, state: State, text: str) -> _Job | None:
        return {"state": state}, partial(self._problem.verify, state)


class FunctionJudge(_Recorded):
    def __init__(self, conversation: Conversation, effects: Effects, hook: Hook, arm: str) -> None:
        super().__init__(conversation, effects, hook.function, hook.name, arm=arm)
        self._hook, self._question = hook, conversation.task()

    def _job(self, state: State, text: str) -> _Job | None:
        problem, hook = self._problem, self._hook
        answer = problem.answer(state)
        if answer is None and not sees_steps(hook):
            return None
        values = {
            "question": self._question,
            "answer": None if answer is None else "; ".join(answer.values()),
            "reply": text or problem.describe(state),
            "steps": steps_in(problem, state, text) if "steps" in hook.takes else [],
            "state": state,
        }
        original = problem.original if isinstance(problem, Acting) else problem
        given = {name: value for name, value in values.items() if name in hook.takes}
        return given, partial(hook.call, hook.check, problem=original, **values)


class RewardJudge:
    """A reward model reads the task and the solution as written. Each text is scored once."""

    def __init__(self, conversation: Conversation, role_model: RoleModel, combine: str) -> None:
        self._conversation, self._role_model = conversation, role_model
        self._combine = COMBINE[combine]
        self._scores: dict[str, float] = {}

    async def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        waiting: dict[Request, list[int]] = {}
        for position, state in enumerate(states):
            request = self._request(state, written(position) if written else "")
            if (known := self._scores.get(digest(request.messages, request.options))) is not None:
                yield position, verdict_of(Score("unknown", "", known))
            else:
                waiting.setdefault(request, []).append(position)
        requests = list(waiting)
        async for response in self._conversation.caller.ask(self._role_model, requests):
            if not response.reply.scores:
                raise CallFailed(f"{self._role_model.model.spec.model} gave no reward.")
            request = requests[response.position]
            score = self._combine(response.reply.scores)
            self._scores[digest(request.messages, request.options)] = score
            for position in waiting[request]:
                yield position, verdict_of(Score("unknown", "", score), response.calls)

    def _request(self, state: State, text: str) -> Request:
        problem, by_step = self._conversation.problem, self._role_model.model.rewards_steps
        solution = Message("assistant", text or problem.describe(state))
        steps = (steps_in(problem, state, text) or [solution.content]) if by_step else []
        return Request(
            (Message("user", self._conversation.task()), solution), "reward", tuple(steps)
        )
