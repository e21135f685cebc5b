"""The most calls that one episode can make, and the longest prompt that each role can be sent."""

import math
from dataclasses import dataclass, replace

from backtrail.agents.caller import RoleModel
from backtrail.agents.tools import MAX_OBSERVATION
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.models.base import Model
from backtrail.problem import Problem
from backtrail.records import Message, Reply, Request, Usage
from backtrail.search.controller import Stepwise

_GRADER_CALLS = 3
"""One word, the same with room to think, and then after reasoning."""


def price(model: Model, request: Request) -> Usage:
    """By the bound that needs no tokenizer, so that no model is loaded."""
    sent = Model.input_bound(model, request)
    return model.charge(Reply(input_tokens=sent, output_tokens=request.max_tokens))


@dataclass(frozen=True)
class WorstCase:
    arm_runner: ArmRunner
    problem: Problem
    moves: int | None
    """The most listed moves of a state, along the path of first moves."""
    claims: int | None
    claim: str
    """The longest claim on that path, with its evidence."""

    @classmethod
    def of(cls, arm_runner: ArmRunner, problem: Problem) -> "WorstCase":
        state, widest = problem.start, 0
        while (moves := problem.moves(state)) and len(state) < problem.max_depth:
            state, widest = problem.apply(state, moves[0]), max(widest, len(moves))
            if problem.answer(state) is not None:
                break
        claims = problem.claims(state)
        longest = max((claim.text + claim.evidence for claim in claims or ()), key=len, default="")
        most = None if claims is None else max(len(claims), problem.max_depth)
        return cls(arm_runner, problem, widest or None, most, longest)

    @property
    def acts(self) -> bool:
        return self.arm_runner.acts(self.problem)

    @property
    def depth(self) -> int:
        return self.problem.max_tool_calls if self.acts else self.problem.max_depth

    def calls(self) -> dict[str, float]:
        """By role. Infinity where only a budget bounds them."""
        controller, roles = self.arm_runner.controller, self.arm_runner.role_models
        if self.acts:
            most = controller.most_calls_with_tools(self.depth, self.claims)
        else:
            most = controller.most_calls(self.depth, self.moves, self.claims)
        if most is None:
            return dict.fromkeys(roles, math.inf)
        lead_in = len(self.problem.lead_in)
        return {role: most.get(role, 0) + lead_in * (not at) for at, role in enumerate(roles)}

    def quoted(self, role: str) -> float:
        """How many earlier replies one prompt of this role can hold."""
        problem, options = self.problem, self.arm_runner.options
        free = problem.free_text or problem.moves(problem.start) is None
        by_steps = self.acts or (free and isinstance(self.arm_runner.controller, Stepwise))
        solution = self.depth + 1 if by_steps else 1
        most = self.arm_runner.controller.most_quoted(solution)
        replies = math.inf if most is None else most + self.acts * solution
        if role == "judge":
            replies = max(replies, solution) + options.judges * (options.judge_rounds - 1)
        elif options.by == "choose":
            replies = 0  # Its moves are the listed ones.
        # A search with tools may get several calls, and so several steps, from one reply.
        earlier = min(sum(self.calls().values()), self.arm_runner.budget.calls or math.inf) - 1
        earlier *= solution if self.acts or role == "judge" else 1
        return max(0, min(replies + len(problem.lead_in), earlier))

    def dearest(self, role: str, task: str, seen: Usage | None) -> tuple[float, float | None]:
        """The tokens and dollars of the role's dearest call. `seen` is that of its first ones.

        A prompt is taken to hold the task, the longest template, and each quoted reply at the
        largest cap, with a template around it.
        """
        role_models = self.arm_runner.role_models
        template = max(self.arm_runner.prompts.templates(self.problem).values(), key=len)
        bare = _price_of(role_models[role], task + self.claim * (role == "judge") + template)
        first = max(bare, seen or bare, key=lambda usage: usage.tokens)
        if not (quoted := self.quoted(role)):
            return first.tokens, first.usd
        each = _price_of(role_models[role], template).input_tokens
        each += max(other.cap for other in role_models.values()) + self.acts * MAX_OBSERVATION
        model = role_models[role].model
        if math.isinf(quoted):
            return math.inf, math.inf if model.price and model.price.input else first.usd
        sent = first.input_tokens + int(quoted) * each
        most = model.charge(Reply(input_tokens=sent, output_tokens=role_models[role].cap))
        return most.tokens, most.usd

    def grading(self, task: str, gold: str) -> tuple[float, Usage]:
        """The calls of a model that grades each answer, and the price of one."""
        grader, controller = self.arm_runner.grader, self.arm_runner.controller
        assert grader
        roles = self.arm_runner.role_models.values()
        answers = controller.most_states(self.depth, None if self.acts else self.moves)
        template = max(self.arm_runner.prompts.templates(self.problem).values(), key=len)
        one = _price_of(grader, task + gold + 2 * template)
        answer = Reply(input_tokens=max((each.cap for each in roles), default=one.input_tokens))
        calls = math.inf if answers is None else _GRADER_CALLS * answers
        return calls, replace(one + grader.model.charge(answer), calls=1)


def _price_of(role_model: RoleModel, prompt: str) -> Usage:
    return price(role_model.model, role_model.request([Message("user", prompt)]))
