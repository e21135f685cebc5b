"""Turn tool calls from our stored text into the servers' own form, and back."""

import json
from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

from langchain_core.messages import AIMessage

from backtrail.models.tool_text import offered, results_as_user
from backtrail.records import Message, Reply, Request
from backtrail.support import tool_calls


def parameters(request: Request) -> dict[str, Any]:
    """A named tool is sent alone and required, since llama-server passes over a name."""
    tools, choice = offered(request), request.tool_choice
    return {"tools": tools, "tool_choice": "required" if must_call(request) else choice}


def native(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """The turns in OpenAI's form.

    Servers reject a call without a result, and arguments that are no object, so such an exchange
    stays text.
    """
    turns: list[dict[str, Any]] = []
    numbers, done = count(), 0
    for at, turn in enumerate(messages):
        said, calls = tool_calls.read(turn.content) if turn.role == "assistant" else ("", [])
        results = list(takewhile(lambda later: later.role == "tool", messages[at + 1 :]))
        valid = all(isinstance(call.arguments, dict) for call in calls)
        if not calls or len(calls) != len(results) or not valid:
            continue
        ids = [f"call{next(numbers):05}" for _ in calls]  # Mistral takes nine letters or digits.
        turns += [earlier._asdict() for earlier in results_as_user(messages[done:at])]
        turns.append(
            {"role": "assistant", "content": said, "tool_calls": list(map(_call, ids, calls))}
        )
        turns += [
            {"role": "tool", "content": result.content, "tool_call_id": id_}
            for id_, result in zip(ids, results, strict=True)
        ]
        done = at + 1 + len(results)
    return turns + [turn._asdict() for turn in results_as_user(messages[done:])]


def calls_in(message: AIMessage) -> list[tool_calls.ToolCall]:
    """The calls of a reply, invalid ones included: the model is to be told what it did wrong."""
    if written := message.additional_kwargs.get("tool_calls"):  # Only these are in their order.
        functions = [call.get("function") or {} for call in written]
        return [tool_calls.call(f.get("name") or "", f.get("arguments")) for f in functions]
    parsed: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    return [tool_calls.call(call["name"] or "", call["args"]) for call in parsed]


def ignores_choice(request: Request, reply: Reply) -> bool:
    if not request.tools or reply.finish != "stop":
        return False
    called = bool(tool_calls.read(reply.text)[1])
    return called if request.tool_choice == "none" else must_call(request) and not called


def must_call(request: Request) -> bool:
    return bool(request.tools) and request.tool_choice not in {None, "auto", "none"}


def _call(id_: str, call: tool_calls.ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": id_, "type": "function", "function": function}
