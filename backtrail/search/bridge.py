"""An episode's models and tools as LangChain's, so that an existing agent can be an arm."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from backtrail.agents.tools import Tool
from backtrail.models.chat.messages import as_message
from backtrail.records import Reply
from backtrail.support.errors import InputError
from backtrail.support.tool_calls import ToolCall

T = TypeVar("T")
_SETTINGS = {"tools", "tool_choice", "temperature", "top_p", "max_tokens", "schema"}
_HINTS = {"strict", "parallel_tool_calls", "ls_structured_output_format"}
"""A server may ignore these, so we may too."""


class EpisodeModel(BaseChatModel):
    """Every call is one of the episode's: budgeted, recorded and replayed."""

    send: Callable[..., Awaitable[Reply]] = Field(exclude=True)
    loop: Any = Field(default_factory=asyncio.get_running_loop, exclude=True)
    numbers: Any = Field(default_factory=itertools.count, exclude=True)
    cache: Any = False

    @property
    def _llm_type(self) -> str:
        return "backtrail"

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: Any = None, **settings: Any) -> Any:
        specs = json.dumps(list(map(convert_to_openai_tool, tools)), ensure_ascii=False)
        if isinstance(tool_choice, dict):
            tool_choice = tool_choice.get("function", tool_choice)["name"]
        choice = {"any": "required", True: "required", "auto": None, False: None}
        offered = {"tools": specs, "tool_choice": choice.get(tool_choice, tool_choice)}
        return self.bind(**(offered if tools else {}), **settings)

    def with_structured_output(self, schema: Any, **options: Any) -> Any:
        """By a tool call, whichever `method` is named."""
        return super().with_structured_output(schema, include_raw=options.get("include_raw", False))

    # The episode reports each call itself, so callbacks would hear of it twice.
    def generate_prompt(
        self, prompts: Any, stop: Any = None, callbacks: Any = None, **k: Any
    ) -> Any:
        return super().generate_prompt(prompts, stop, None, **k)

    async def agenerate_prompt(
        self, prompts: Any, stop: Any = None, callbacks: Any = None, **k: Any
    ) -> Any:
        return await super().agenerate_prompt(prompts, stop, None, **k)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **given: Any
    ) -> ChatResult:
        return _from_thread(self.loop, self._ask(messages, stop, given))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **given: Any
    ) -> ChatResult:
        return await self._ask(messages, stop, given)

    async def _ask(self, messages: list[BaseMessage], stop: Any, given: Any) -> ChatResult:
        if form := given.pop("response_format", None):
            given["schema"] = form.get("json_schema", {}).get("schema", {"type": "object"})
        for name in given.keys() - _SETTINGS - _HINTS:
            raise InputError(f"search.model() cannot send {name}. Set it in the model's `body`.")
        reply = await self.send(messages, stop=stop, **{n: given.get(n) for n in _SETTINGS})
        message = as_message(reply, f"call_{next(self.numbers)}", tools="tools" in given)
        return ChatResult(generations=[ChatGeneration(message=message)])


def episode_tools(
    tools: Sequence[Tool], use: Callable[[ToolCall], Coroutine[Any, Any, str]]
) -> Iterator[BaseTool]:
    loop = asyncio.get_running_loop()

    def wrapped(tool: Tool) -> BaseTool:
        async def call(**arguments: Any) -> str:
            return await use(ToolCall(tool.name, arguments))

        def call_from_thread(**arguments: Any) -> str:
            return _from_thread(loop, call(**arguments))

        about = tool.spec["function"]
        return StructuredTool(
            name=tool.name,
            description=about["description"],
            args_schema=about["parameters"],
            func=call_from_thread,
            coroutine=call,
        )

    return map(wrapped, tools)


def _from_thread(loop: asyncio.AbstractEventLoop, job: Coroutine[Any, Any, T]) -> T:
    """LangGraph runs a plain node on a thread, and the episode lives on the loop."""
    if asyncio._get_running_loop() is loop:
        job.close()
        raise InputError("In async code, use `await ....ainvoke()`: invoke() would block the run.")
    return asyncio.run_coroutine_threadsafe(job, loop).result()
