"""An agent that was built with LangChain or LangGraph, as an arm."""

import inspect
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from pydantic import BaseModel, Field

from backtrail import Function, InputError, Problem, Search
from backtrail.search.controllers._sampling import Chatting

_QUESTION = ("question", "input", "query", "task")
_ANSWER = ("structured_response", "answer", "output", "result", "messages")


class Agent(Chatting):
    """Run your own LangGraph or LangChain agent, with the arm's model and the problem's tools.

    It costs the calls that your agent makes, up to `steps`.
    """

    build: Function | None = None
    """FILE.py:NAME of build(model) or build(model, tools), which gives a graph or a Runnable."""
    exemplars: int | None = Field(default=0, ge=0, le=100)
    """Worked examples before the task; `none` takes the environment's setting."""
    steps: int | None = Field(default=100, ge=1)
    """How often it may call the model; `none` leaves only the budget."""
    default_temperature, uses_tools, may_branch = None, True, False

    def invites_reasoning(self) -> None:
        return None

    def refusal(self, problem: Problem) -> str | None:
        if self.build is None:
            return "it needs your agent, as in agent:build=FILE.py:NAME"
        if not inspect.signature(self.build).parameters:
            return "build must take (model) or (model, tools), or its calls cannot be counted"
        return None

    def most_steps(self, depth: int) -> int | None:
        return self.steps

    async def run(self, search: Search) -> None:
        assert self.build
        takes = len(inspect.signature(self.build).parameters)
        agent = self.build(*[search.model(), search.tools()][:takes])
        agent = await agent if inspect.isawaitable(agent) else agent
        agent = agent.compile() if hasattr(agent, "compile") else agent
        if not hasattr(agent, "ainvoke"):
            raise InputError(f"build returned {agent!r:.80}, not a graph or a Runnable.")
        messages = convert_to_messages(await search.prompt())
        # Its own limit is 25 inside another graph. The arm's steps and budget end it instead.
        result = await agent.ainvoke(given(agent, messages), {"recursion_limit": 10_000})
        if search[node := search.read(said(result))].complete:
            search.select(node)


def given(agent: Any, messages: list[BaseMessage]) -> Any:
    """The task, in the form that the agent's input has."""
    keys = list(
        getattr(agent, "channels", None) or agent.get_input_jsonschema().get("properties", ())
    )
    if "messages" in keys:
        return {"messages": messages}
    if not keys or keys == ["root"]:
        return messages if len(messages) > 1 else messages[0].text
    named = [key for key in _QUESTION if key in keys] or (keys if len(keys) == 1 else [])
    if not named:
        raise InputError(f"The agent's input needs a key: messages, {', '.join(_QUESTION)}.")
    return {named[0]: "\n\n".join(message.text for message in messages)}


def said(result: Any) -> str:
    """The agent's last word, wherever its output has it."""
    if isinstance(result, BaseMessage):
        return "" if getattr(result, "tool_calls", None) else str(result.text)
    result = dict(result) if isinstance(result, BaseModel) else result
    if isinstance(result, Mapping):
        named = [key for key in _ANSWER if result.get(key) is not None]
        if not named and len(result) != 1:
            raise InputError(f"The agent's output needs a key: {', '.join(_ANSWER)}.")
        key = named[0] if named else next(iter(result))
        return said(convert_to_messages(result[key])[-1] if key == "messages" else result[key])
    return str(result)
