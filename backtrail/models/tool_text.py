"""Tools as plain text, for a model that has no tool calling of its own."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

from backtrail.records import Message, Request

_TOOLS = """\
You can call these tools:

{tools}

To call one, write this and end your reply. The result comes in the next message.
<tool_call>{{"name": "TOOL_NAME", "arguments": {{"ARGUMENT_NAME": VALUE}}}}</tool_call>"""


def offered(request: Request) -> list[dict[str, Any]]:
    """The request's tools. If it names the one to call, that one alone."""
    tools: list[dict[str, Any]] = json.loads(request.tools or "[]")
    return [tool for tool in tools if tool["function"]["name"] == request.tool_choice] or tools


def as_text(request: Request) -> Request:
    """The request with its tools described in the system turn, and their results as user turns."""
    messages = results_as_user(request.messages)
    if request.tool_choice != "none" and (tools := offered(request)):
        lines = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
        described = _TOOLS.format(tools=lines)
        if request.tool_choice not in {None, "auto"}:
            described += "\nYou must call a tool now."
        if messages and messages[0].role == "system":
            described = f"{messages.pop(0).content}\n\n{described}"
        messages.insert(0, Message("system", described))
    return replace(request, messages=tuple(messages), tools=None, tool_choice=None)


def results_as_user(messages: Iterable[Message]) -> list[Message]:
    """Results join the user turns beside them, since many templates need the roles to alternate."""
    turns: list[Message] = []
    for _, group in groupby(messages, lambda turn: turn.role in {"user", "tool"}):
        together = list(group)
        if any(turn.role == "tool" for turn in together):
            together = [Message("user", "\n".join(map(_shown, together)))]
        turns += together
    return turns


def _shown(turn: Message) -> str:
    if turn.role != "tool":
        return turn.content
    return f"<tool_response>\n{turn.content}\n</tool_response>"
