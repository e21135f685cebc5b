"""One tool of a problem's: what a model is told of it, and how it is run."""

import inspect
import itertools
import json
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from backtrail.support.errors import InputError
from backtrail.support.functions import TimedOut, name_of
from backtrail.support.tool_calls import ToolCall

MAX_OBSERVATION = 8000
"""Characters. A longer observation is cut, and says so."""
_MAX_LISTED = 250


def is_tool(value: object) -> bool:
    return isinstance(value, BaseTool) or callable(value)


class Tool:
    def __init__(self, tool: BaseTool) -> None:
        self._tool, self.name = tool, tool.name
        self.spec = convert_to_openai_tool(tool)
        self.parameters: dict[str, Any] = self.spec["function"]["parameters"].get("properties", {})
        self.code = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool

    def listed(self) -> list[ToolCall] | None:
        """All its calls, if each of its parameters has only a few values."""
        values = [
            [False, True] if about.get("type") == "boolean" else about.get("enum")
            for about in self.parameters.values()
        ]
        if None in values:
            return None
        every = list(itertools.islice(itertools.product(*values), _MAX_LISTED + 1))
        calls = [ToolCall(self.name, dict(zip(self.parameters, v, strict=True))) for v in every]
        return calls if len(calls) <= _MAX_LISTED else None

    async def observe(
        self, arguments: dict[str, Any] | str, run: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> str:
        """What the call gives. So is anything that goes wrong, for the model to recover from."""
        takes = f"{self.name} takes {', '.join(self.parameters) or 'no arguments'}"
        if isinstance(arguments, str):
            return f"Error: the arguments are not a JSON object. {takes}."
        if extra := [name for name in arguments if name not in self.parameters]:
            return _cut(f"Error: there is no argument {extra[0]!r}. {takes}.")
        invoke = self._tool.ainvoke if self._is_async else self._tool.invoke
        try:
            # The episode reports the call, so that a recorded one is seen too.
            result = await run(partial(invoke, arguments, {"callbacks": []}))
            text = result if isinstance(result, str) else _written(result)
        except TimedOut as error:
            text = f"Error: {self.name} {error}."
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            text = f"Error: {'; '.join(faults)}."
        except Exception as error:
            text = f"Error: {type(error).__name__}: {error}"
        return _cut(text)

    @property
    def _is_async(self) -> bool:
        if hasattr(self._tool, "coroutine"):
            return self._tool.coroutine is not None
        return type(self._tool)._arun is not BaseTool._arun


def _written(result: object) -> str:
    def plain(value: object) -> object:
        # A set's order changes from process to process.
        return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)

    try:
        return json.dumps(result, ensure_ascii=False, default=plain)
    except (TypeError, ValueError):
        return str(result)


def _cut(text: str) -> str:
    if len(text) <= MAX_OBSERVATION:
        return text or "(nothing)"
    return f"{text[:MAX_OBSERVATION]}\n[Cut: {len(text) - MAX_OBSERVATION:,} more characters.]"


def by_name(offered: Iterable[Any]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for each in offered:
        tool = Tool(each) if isinstance(each, BaseTool) else _from_function(each)
        if tools.setdefault(tool.name, tool) is not tool:
            raise InputError(f"Two tools are named {tool.name!r}.")
    return tools


@lru_cache(maxsize=256)
def _from_function(function: Callable[..., Any]) -> Tool:
    """Cached, since working out a schema takes longer than most calls do."""
    name = name_of(function)
    if not name.isidentifier():
        raise InputError(f"A tool needs a name for the model to call, which {name} is not.")
    described = inspect.getdoc(function.func if isinstance(function, partial) else function)
    try:
        return Tool(StructuredTool.from_function(function, None, name, described or name))
    except Exception as error:
        raise InputError(f"{name} cannot be a tool: {error}") from None
