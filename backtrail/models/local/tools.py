"""Tools through a model's chat template, where the template writes calls in our form."""

import json
from typing import Any

from backtrail.models import tool_text
from backtrail.models.chat.tools import native
from backtrail.records import Message, Request
from backtrail.support import tool_calls

_CALL = tool_calls.ToolCall("probe", {"word": "x"})
_TOOL = {
    "name": _CALL.name,
    "description": "The template shows this tool.",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}},
}


def takes_tools(tokenizer: Any) -> bool:
    """Whether the template shows tools and their results, and writes calls that we can read.

    A model that is taught another form would write it, and its calls would pass for answers.
    """
    result = "The template shows this result."
    turns = (Message("user", "Go."), Message("assistant", str(_CALL)), Message("tool", result))
    probe = Request(turns, tools=json.dumps([{"type": "function", "function": _TOOL}]))
    try:
        messages, tools = for_template(probe, takes_tools=True)
        text = tokenizer.apply_chat_template(messages, tools=tools, tokenize=False)
    except Exception:  # A template is a program, and may refuse these turns in any way.
        return False
    return _TOOL["description"] in text and result in text and _CALL in tool_calls.read(text)[1]


def for_template(
    request: Request, *, takes_tools: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]] | None]:
    """The turns, and the tools unless the turns describe them."""
    if not (takes_tools and request.tools) or request.tool_choice == "none":
        return [turn._asdict() for turn in tool_text.as_text(request).messages], None
    turns = native(request.messages)
    for call in (call for turn in turns for call in turn.get("tool_calls", ())):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return turns, tool_text.offered(request)
