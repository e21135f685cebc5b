"""The node that a fork goes on from. The fork keeps its steps, and so needs no other run."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from backtrail.agents.acting import Acting
from backtrail.problem import Example, Problem, State
from backtrail.search.controller import Stepwise
from backtrail.search.controllers._controls import Control, ListedControl
from backtrail.support.options import Options
from backtrail.support.seeds import digest
from backtrail.support.tool_calls import ToolCall

if TYPE_CHECKING:
    from backtrail.experiments.plan.arm_runner import ArmRunner


class ForkStep(Options):
    """One move on the way to the node. It holds no verdict, and nothing that the key said."""

    move: str
    tool: str | None = None
    """If the move is a tool call, the tool's name. The other fields then describe the call."""
    arguments: str = ""
    """As JSON, since TOML has no null."""
    thought: str = ""
    observation: str = ""


class Fork(Options):
    run: str
    arm: str
    repeat: int = Field(ge=0)
    node: int = Field(ge=0)
    problem_hash: str
    steps: list[ForkStep] = Field(default_factory=list)
    seed_repeat: int = Field(default=0, ge=0)
    """The repeat whose seeds it uses, so that a request which the run has made is not paid for."""
    oracle: bool = False
    """The gold helped to make the steps."""
    simulated: bool = False
    """A script made the steps."""

    def start(self, problem: Problem) -> State:
        """The node's state. A problem with tools is told of the calls that led to it."""
        state: State = () if self.steps else problem.start
        for step in self.steps:
            if step.tool is None or not isinstance(problem, Acting):
                state = (*state, step.move)
                continue
            state = (*state, problem.call_move(ToolCall(step.tool, json.loads(step.arguments))))
            problem.thoughts[state], problem.observations[state] = step.thought, step.observation
        return state

    def tagged(self, example: Example) -> Example:
        """So that an exported row cannot be taken for a whole episode."""
        return replace(example, tags={**example.tags, "fork": f"{self.arm} #{self.node}"})

    def refusal(self, arm: "ArmRunner", example: Example) -> str | None:
        """Why the arm cannot go on from the node, if so. It must never start afresh in silence."""
        problem, controller = example.problem, arm.controller
        if hash_of(example) != self.problem_hash:
            return "the problem is not the one that the node's steps were made for"
        if len(self.steps) <= len(problem.start):
            return None
        calls = [step for step in self.steps if step.tool is not None]
        if calls and not arm.acts(problem):
            return "the node was reached by tool calls, and it is given no tools. Try `react`"
        if arm.acts(problem) and len(calls) < len(self.steps):
            return "it calls tools, and the node's steps are not all tool calls"
        if calls and not problem.replayable:
            return "the node was reached by tool calls, and this world cannot be replayed"
        if isinstance(controller, Control) and not isinstance(controller, ListedControl):
            return "it makes its whole answer by itself, and would ignore the node's steps"
        for template in _templates(arm, problem):
            if not arm.prompts.uses(template, "state", problem):
                return f"its template {template}.txt has no {{state}} to show the node's steps"
        return None


def hash_of(example: Example) -> str:
    return digest(example.id, example.problem.fields())


def _templates(arm: "ArmRunner", problem: Problem) -> list[str]:
    """Those through which the model that writes would learn of the steps."""
    if arm.writer not in arm.role_models:
        return []
    if arm.options.by == "choose":
        return ["chooser"]
    if arm.acts(problem):  # Tool calls are earlier turns of the conversation.
        return []
    return ["proposer" if isinstance(arm.controller, Stepwise) else "solver"]
