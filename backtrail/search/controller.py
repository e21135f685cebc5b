"""What a controller is: options, and an algorithm over a `Search`."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from backtrail.agents.proposer import DEFAULT_COUNT
from backtrail.agents.solver import MAX_WALK
from backtrail.models.spec import Sampling
from backtrail.problem import Problem
from backtrail.search import controllers
from backtrail.search.flow import Graph, flow
from backtrail.search.search import Search
from backtrail.support.functions import Reference, name_of
from backtrail.support.options import Options
from backtrail.support.plugins import Catalogue

_UNSET = Sampling()
_CHOICE_CALLS = 2
"""A choice that was cut off is asked for once more."""
_ROLE = object()
"""Marks the type of an option that says what plays a role."""
_FIRST_ROLES = ("solver", "proposer", "judge")
BUILT_IN_JUDGES = ("model", "rules", "oracle")


def _one_of(*choices: str) -> AfterValidator:
    def check(choice: str) -> str:
        if choice not in choices and not choice.startswith("@"):
            raise ValueError(f"choose {', '.join(choices)}, or @NAME for a named model")
        return choice

    return AfterValidator(check)


def is_model(source: object) -> bool:
    return isinstance(source, str) and (source == "model" or source.startswith("@"))


Role = Annotated[str, _one_of("model"), _ROLE]
"""The type of an option that gives a model a role: `model`, or `@NAME` for a named one."""
Source = Annotated[str, _one_of("model", "listed", "oracle"), _ROLE]


@dataclass
class _Stateless:
    pass


@cache
def _role_fields(kind: type[Options]) -> set[str]:
    """A subclass may declare a role's field again, with another default and a plain type."""
    classes = (each for each in kind.__mro__ if issubclass(each, Options))
    return {n for c in classes for n, field in c.model_fields.items() if _ROLE in field.metadata}


@dataclass(frozen=True)
class AgentOptions:
    """How a controller wants its agents set up and limited. Its options explain each field."""

    by: str = "text"
    steps: int | None = None
    retries: int = 0
    exemplars: int | None = 0
    error: float = 0
    sampling: Sampling = _UNSET
    default_temperature: float | None = None
    reasoning: bool | None = None
    """Whether the solver or proposer is invited to reason. None where only the code can tell."""
    conclude: bool = False
    merge: bool = False
    judge: object = None
    combine: str = "last"
    judge_by: str = "choose"
    judges: int = 1
    judge_rounds: int = 1
    judge_steps: int | None = None
    judge_error: float = 0
    judge_sampling: Sampling = _UNSET


class Controller(Options):
    """A way to search. Its fields are its options, and the first line of its docstring its help."""

    name: str | None = None
    """What reports call the arm. By default the strategy as it was written, or what is swept."""
    prompts: str | None = None
    """A folder of templates for this arm alone."""
    wording: ClassVar[Mapping[str, str]] = {}
    """Templates of its own, for `Search.ask`."""

    is_control: ClassVar[bool] = False
    """It uses no model at all. Without this, an answer that cost no call is of unknown cost."""
    uses_tools: ClassVar[bool] = True
    """Whether it is given a problem's tools. If not, it answers from the statement alone."""
    may_branch: ClassVar[bool] = True
    """Whether it may go on twice from one state, which a world must be replayable for."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "run" in vars(cls) and "graph" not in vars(cls):
            cls.graph = Controller.graph  # type: ignore[method-assign]

    async def run(self, search: Search) -> None:
        """The algorithm, as one method. Episodes share `self`, so keep no state on it."""
        raise NotImplementedError

    def graph(self) -> Graph:
        """The algorithm, as steps that can be streamed and interrupted. By default `run` is one."""

        async def run(search: Search, state: _Stateless) -> None:
            await self.run(search)

        return flow(_Stateless, run)

    def roles(self) -> dict[str, str]:
        """What plays each role, such as `model` or `@NAME`. By default, its Role fields."""
        declared = _role_fields(type(self))
        # A program for the first release may have one of its three roles as a plain text.
        return {
            role: name_of(source)
            for role, source in self
            if (role in declared and source is not None)
            or (role in _FIRST_ROLES and (is_model(source) or source in BUILT_IN_JUDGES))
        }

    def invites_reasoning(self) -> bool | None:
        """Whether it asks its solver or proposer to reason, for the report. None if that varies."""
        return None

    def agent_options(self) -> AgentOptions:
        return AgentOptions(reasoning=self.invites_reasoning())

    def refusal(self, problem: Problem) -> str | None:
        """Why it cannot work on this problem, if so. It is asked before the first call."""
        return None

    def most_steps(self, depth: int) -> int | None:
        """How often any one role but the judge can be asked, on a problem of this `max_depth`.

        A dry run takes its bound from this, and `search.chat` stops at it. None is no limit.
        """
        return self.agent_options().steps

    def most_calls(
        self, depth: int, moves: int | None, claims: int | None
    ) -> dict[str, int] | None:
        """An upper bound on one episode's calls by role, or None if only the budget bounds them.

        The problem has this `max_depth`, at most `moves` listed moves a state (None: open-ended)
        and `claims` claims a state (None: it is rated whole). Its lead-in adds a call a turn.
        """
        roles = [role for role, source in self.roles().items() if is_model(source)]
        options = self.agent_options()
        limits = [n for n in (self.most_steps(depth), options.steps) if n is not None]
        if not limits:
            return None if roles else {}
        steps, calls = min(limits), {}
        for role in roles:
            if role == "judge" and isinstance(self, Judging):
                states = steps * self._states_a_step(moves)
                if moves and ("listed" in self.roles().values() or options.by == "choose"):
                    states = _tree_size(depth, moves, states)
                calls[role] = self._judging_calls(states, claims)
            elif isinstance(self, Writing):
                calls[role] = self._writing_calls(steps, depth, moves)
            else:
                calls[role] = steps
        return calls

    def most_calls_with_tools(self, depth: int, claims: int | None) -> dict[str, int] | None:
        """The same where the model may make `depth` tool calls on its way to an answer."""
        calls, tries = self.most_calls(depth, None, claims), 1 + self.agent_options().retries
        # Each answer takes a turn for every tool call, and the closing answer may follow.
        return calls and {
            role: most if role == "judge" else most // tries * (depth + tries) + depth + tries
            for role, most in calls.items()
        }

    def most_states(self, depth: int, moves: int | None) -> int | None:
        """How many states an episode can make, with its closing answer and its vote."""
        options = self.agent_options()
        limits = [n for n in (self.most_steps(depth), options.steps) if n is not None]
        return min(limits) * self._states_a_step(moves) + 1 if limits else None

    def most_quoted(self, solution: int) -> int | None:
        """How many earlier replies one prompt can hold, where one `solution` holds so many.

        A dry run takes the length of prompts from this. None stands for all of them.
        """
        return None

    def _states_a_step(self, moves: int | None) -> int:
        return 1


class Writing(Controller, Sampling):
    """Options of the role that makes answers or moves."""

    by: Literal["text", "sample", "choose"] = "text"
    """A model gives k moves in one text, one in each of k samples, or picked from the listed."""
    retries: int = Field(default=0, ge=0, le=100)
    """How often to ask again after a reply that cannot be read. Each time is charged."""
    error: float = Field(default=0, ge=0, le=1)
    """How often an oracle solver or proposer errs."""
    exemplars: int | None = Field(default=0, ge=0, le=100)
    """Worked examples before a whole answer; `none` takes the environment's setting."""
    default_temperature: ClassVar[float | None] = None
    """For a strategy that needs its samples to differ."""

    def agent_options(self) -> AgentOptions:
        return replace(
            super().agent_options(),
            by=self.by,
            retries=self.retries,
            exemplars=self.exemplars,
            error=self.error,
            sampling=Sampling(**self.model_dump(include=set(Sampling.model_fields))),
            default_temperature=self.default_temperature,
        )

    def _writing_calls(self, steps: int, depth: int, moves: int | None) -> int:
        each = 1
        if self.by == "choose":
            # A walk that avoids rejected answers may come by every state.
            avoids = "judge" in self.roles()
            each = _CHOICE_CALLS * (_tree_size(depth, moves or 1, MAX_WALK) if avoids else depth)
        return steps * (1 + self.retries) * each


class Solving(Writing):
    """A controller that asks for whole answers."""

    solver: Source = "model"
    """model, listed, oracle or @NAME."""


class Judging(Controller):
    """Options of the judge."""

    judge: Annotated[Reference, _ROLE] = "model"
    """model, rules, oracle, @NAME of a chat or reward model, FILE.py:NAME, or an entry point."""
    combine: Literal["last", "least", "product"] = "last"
    """How the scores that a reward model gives to a solution's steps make one."""
    judge_error: float = Field(default=0, ge=0, le=1)
    """How often an oracle judge errs."""
    judge_by: Literal["auto", "choose", "reason", "debate"] = "auto"
    """In one word, after reasoning, or in a debate. auto: reason on a solution with no claims."""
    judges: int | None = Field(default=None, ge=1, le=100)
    """Verdicts to average on each question. By default 1, or 3 in a debate."""
    judge_rounds: int = Field(default=2, ge=2, le=10)
    """Rounds of a debate, the first included. It ends early once the judges agree."""
    judge_steps: int | None = Field(default=None, ge=1)
    """How many states the judge may look at. It also limits rules and oracles, which are free."""
    judge_temperature: float | None = Field(default=None, ge=0)
    """By default 0.7 for several judges; for one, the model's own, or 0 for a one-word verdict."""
    judge_top_p: float | None = Field(default=None, gt=0, le=1)
    """Nucleus sampling."""
    judge_max_tokens: int | None = Field(default=None, ge=1)
    """The cap on a reply of a judge that thinks or reasons."""
    judge_reasoning_effort: str | None = None
    """How hard a judge that thinks does so."""
    judge_thinking: bool | None = None
    """Switch the judge's thinking on or off."""
    judge_thinking_budget: int | None = Field(default=None, ge=1)
    """The most tokens that the judge may think for."""

    @model_validator(mode="after")
    def _check_panel(self) -> Self:
        size, _ = self.panel()
        if not is_model(self.judge) and (size > 1 or self.judge_by in {"reason", "debate"}):
            raise ValueError("judge_by and judges need a judge that is a model")
        if self.judge_by == "debate" and size < 2:
            raise ValueError("a debate needs at least 2 judges")
        if self.judge_by != "debate" and self.judge_rounds != 2:
            raise ValueError("judge_rounds applies only with judge_by=debate")
        if size > 1 and self.judge_temperature is None:
            # At 0 they would all say the same.
            vars(self)["judge_temperature"] = 0.7
        return self

    def panel(self) -> tuple[int, int]:
        """How many judges hear a question, and for how many rounds at most."""
        debate = self.judge_by == "debate"
        return self.judges or (3 if debate else 1), self.judge_rounds if debate else 1

    def agent_options(self) -> AgentOptions:
        size, rounds = self.panel()
        return replace(
            super().agent_options(),
            judge=self.judge,
            combine=self.combine,
            judge_by=self.judge_by,
            judges=size,
            judge_rounds=rounds,
            judge_steps=self.judge_steps,
            judge_error=self.judge_error,
            judge_sampling=Sampling(
                temperature=self.judge_temperature,
                top_p=self.judge_top_p,
                max_tokens=self.judge_max_tokens,
                reasoning_effort=self.judge_reasoning_effort,
                thinking=self.judge_thinking,
                thinking_budget=self.judge_thinking_budget,
            ),
        )

    def _judging_calls(self, states: int, claims: int | None) -> int:
        size, rounds = self.panel()
        each = {"auto": _CHOICE_CALLS + (claims is None), "choose": _CHOICE_CALLS}
        calls = size * each.get(self.judge_by, rounds)
        return min(states, self.judge_steps or states) * (claims or 1) * calls


class Searching(Writing, Judging):
    """A controller that proposes and judges."""

    proposer: Source = "model"
    """model, listed, oracle or @NAME."""
    steps: int | None = Field(default=100, ge=1)
    """How many states may be expanded, each with its retries; `none` leaves only the budget."""
    reasoning: bool = True
    """Invite the model to reason before it writes a move or an answer."""

    def invites_reasoning(self) -> bool:
        return self.reasoning

    def agent_options(self) -> AgentOptions:
        return replace(super().agent_options(), steps=self.steps)


class Stepwise(Searching):
    """A controller that builds its answer one move at a time."""

    k: int | None = Field(default=None, ge=1)
    """Moves to consider at a state. By default all that are listed, or 3 that a model writes."""
    retries: int = Field(default=2, ge=0, le=100)
    """How often to ask again after a reply that gives no new move. Each time is charged."""
    conclude: bool = True
    """Have the model finish a search that ends without an answer. Free thoughts always get that."""
    merge: bool = True
    """Drop a written move that leads to a state which the search already has."""

    def agent_options(self) -> AgentOptions:
        return replace(super().agent_options(), conclude=self.conclude, merge=self.merge)

    def most_calls_with_tools(self, depth: int, claims: int | None) -> dict[str, int] | None:
        # Each move takes a turn of its own, and a turn may hold more than one.
        sampling = self if self.by == "choose" else self.model_copy(update={"by": "sample"})
        calls = sampling.most_calls(depth, None, claims)
        return calls and {role: most * (1 + (role == "judge")) for role, most in calls.items()}

    def most_quoted(self, solution: int) -> int:
        """The path, the moves that were tried after it, and a reply that could not be read."""
        return solution + (self.k or DEFAULT_COUNT) + 1

    def _states_a_step(self, moves: int | None) -> int:
        if is_model(self.proposer) and self.by != "choose":
            return self.k or DEFAULT_COUNT
        return self.k or (DEFAULT_COUNT if moves is None else moves)

    def _writing_calls(self, steps: int, depth: int, moves: int | None) -> int:
        if self.by == "choose":
            return steps * (1 + self.retries) * _CHOICE_CALLS
        each = self._states_a_step(moves) if self.by == "sample" else 1
        # A final answer that does not fit is asked for again from ever fewer of the thoughts.
        return steps * (1 + self.retries) * each + depth + 1 + self.retries


def _tree_size(depth: int, moves: int, limit: int) -> int:
    """How many states the listed moves can reach, or `limit` if that is fewer."""
    size = 0
    for _ in range(depth):
        size = min(limit, moves * (size + 1))
    return size


CONTROLLERS: Catalogue[Controller] = Catalogue(
    "strategy",
    Controller,
    {
        module.name.replace("_", "-"): f"{controllers.__name__}.{module.name}"
        for module in pkgutil.iter_modules(controllers.__path__)
        if not module.name.startswith("_")
    },
    "backtrail.controllers",
)
