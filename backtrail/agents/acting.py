"""A problem with tools, as one episode sees it: a move is a tool call or the final answer."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from backtrail.agents.tools import by_name, is_tool
from backtrail.drawing import Drawing
from backtrail.problem import Answer, Check, Claim, Move, Problem, State
from backtrail.support.tool_calls import ToolCall


def has_tools(problem: Problem) -> bool:
    offered = problem.tools
    return isinstance(offered, list | tuple) and bool(offered) and all(map(is_tool, offered))


class Acting(Problem):
    """Its states are tool calls, and then the moves of the `original` problem's answer."""

    free_text = True

    def __init__(self, original: Problem) -> None:
        self.original, self.offered = original, by_name(original.tools)
        self.stateful = type(original).reset is not Problem.reset
        for name in ("statement", "answer_format", "lead_in", "wording", "vote", "slow_grading"):
            vars(self)[name] = getattr(original, name)
        self.max_depth = original.max_tool_calls
        self.calls: dict[Move, ToolCall] = {}
        self.observations: dict[State, str] = {}
        self.thoughts: dict[State, str] = {}
        """Like the observations, by the state whose last move is the call."""
        self._answers: dict[Move, State] = {}

    @cached_property
    def specs(self) -> str:
        return json.dumps([tool.spec for tool in self.offered.values()], ensure_ascii=False)

    def call_move(self, call: ToolCall) -> Move:
        """As in `follow(entity="Paris", relation="mayor")`, whatever the order of the arguments."""
        name, arguments = call
        if isinstance(arguments, str):
            written = json.dumps(arguments, ensure_ascii=False)
        else:
            order = list(self.offered[name].parameters) if name in self.offered else []
            keys = [k for k in order if k in arguments] + sorted(arguments.keys() - set(order))
            arguments = {key: arguments[key] for key in keys}
            written = ", ".join(
                f"{key}={json.dumps(value, ensure_ascii=False, sort_keys=True)}"
                for key, value in arguments.items()
            )
        self.calls[move := f"{name}({written})"] = ToolCall(name, arguments)
        return move

    def answer_move(self, state: State | None) -> Move | None:
        """The one move that gives this state of the original problem, if it is complete."""
        if state is None or self.original.answer(state) is None:
            return None
        self._answers.setdefault(move := self.original.write_answer(state), state)
        return move

    def actions(self, state: State) -> State:
        """The tool calls with which the state begins."""
        return state[: next((n for n, m in enumerate(state) if m not in self.calls), len(state))]

    def own(self, state: State) -> State:
        """The state as the original problem and its key know it."""
        return state if self.original.free_text else state[len(self.actions(state)) :]

    def observed(self, state: State) -> list[tuple[ToolCall, str]]:
        actions = self.actions(state)
        return [
            (self.calls[move], self.observations.get(actions[:end], ""))
            for end, move in enumerate(actions, 1)
        ]

    def answer(self, state: State) -> Answer | None:
        return self.original.answer(own) if (own := self.own(state)) else None

    def read_answer(self, reply: str) -> State | None:
        return self.original.read_answer(reply)

    def moves(self, state: State) -> Sequence[Move] | None:
        if self.actions(state) != state:
            return []
        listed = self.original.tool_moves(self.observed(state))
        if listed is None:
            calls = [tool.listed() for tool in self.offered.values()]
            answers = self.original.moves(self.original.start)
            if None in calls or answers is None:
                return None
            listed = [*(call for some in calls for call in some or ()), *answers]
        moves = (
            self.answer_move(self.read_answer(each))
            if isinstance(each, str)
            else self.call_move(ToolCall(*each))
            for each in listed
        )
        return [m for m in dict.fromkeys(moves) if m and (self.stateful or m not in state)]

    def apply(self, state: State, move: Move) -> State:
        return (*state, *self._answers.get(move, (move,)))

    def answer_pattern(self) -> str | None:
        return self.original.answer_pattern()

    def state_key(self, state: State) -> Hashable:
        actions, answer = self.actions(state), self.answer(state) or {}
        return actions if self.stateful else frozenset(actions), frozenset(answer.items())

    def claims(self, state: State) -> Sequence[Claim] | None:
        """An answer's, with all that was observed as the evidence. Tool calls are rated."""
        own = self.own(state)
        claims = self.original.claims(own) if self.answer(state) else None
        seen = "\n".join(text for _, text in self.observed(state)) or "Nothing was observed."
        before = len(state) - len(own)
        # A claim that fails for want of evidence is the calls' fault too.
        return [
            replace(c, evidence=seen, moves=(*range(before), *(before + m for m in c.moves)))
            for c in claims or ()
        ] or None

    def verify(self, state: State) -> Check:
        return self.original.verify(self.own(state)) if self.answer(state) else Check("unknown")

    def same_answer(self, first: Answer, second: Answer) -> bool:
        return self.original.same_answer(first, second)

    def _is_plain(self, answer: Answer) -> bool:
        return self.original._is_plain(answer)

    def compose(self, answer: Answer) -> State:
        return self.original.compose(answer)

    def fields(self) -> Mapping[str, str]:
        return self.original.fields()

    def describe(self, state: State) -> str:
        actions = self.actions(state)
        lines = [
            f"Action: {move}\nObservation: {text}"
            for move, (_, text) in zip(actions, self.observed(state), strict=True)
        ]
        return "\n".join([*lines, self.write_answer(state)] if actions != state else lines)

    def write_answer(self, state: State) -> str:
        return self.original.write_answer(self.own(state))

    def draw(self, state: State) -> Drawing | None:
        return self.original.draw(self.own(state))


def own_state(problem: Problem, state: State) -> State:
    """The state as an example's key knows it."""
    return problem.own(state) if isinstance(problem, Acting) else state
