"""Tool calls as text: the one form in which they are stored, keyed and shown.

It is the form that many open models write. It has no call ids, so a server's random ones change
no key. A model's client turns it into the server's own form and back.
"""

import json
import re
from typing import Any, NamedTuple

_BLOCK = re.compile(r"<tool_call>((?:(?!</?tool_call>).)*+)(?:</tool_call>)?", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any] | str
    """Text, where the model wrote something that is no JSON object."""

    def __str__(self) -> str:
        written = json.dumps({"name": self.name, "arguments": self.arguments}, ensure_ascii=False)
        # An argument must not be able to end the block.
        escaped = re.sub(r"<(?=/?tool_call>)", r"\\u003c", written)
        return f"<tool_call>{escaped}</tool_call>"


def write(text: str, calls: list[ToolCall]) -> str:
    """An assistant's turn: what it said, and then its calls."""
    return "\n".join(filter(None, [text.strip(), *map(str, calls)])) if calls else text


def read(turn: str) -> tuple[str, list[ToolCall]]:
    """The calls in an assistant's turn, and the text around them. A block with no name is text."""
    calls = []

    def taken(block: re.Match[str]) -> str:
        found = _decoded(block[1])
        if not isinstance(found, dict) or not isinstance(found.get("name"), str):
            return block[0]
        calls.append(call(found["name"], found.get("arguments", found.get("parameters"))))
        return ""

    text = _BLOCK.sub(taken, turn)
    return (text.strip() if calls else turn), calls


def call(name: str, arguments: object) -> ToolCall:
    """Servers and models give the arguments as an object, as JSON text, or not at all."""
    found = _decoded(arguments) if isinstance(arguments, str) and arguments.strip() else arguments
    if isinstance(found, dict) or not arguments:
        return ToolCall(name, found if isinstance(found, dict) else {})
    return ToolCall(name, arguments if isinstance(arguments, str) else json.dumps(arguments))


def _decoded(text: str) -> object:
    try:
        return _DECODER.raw_decode(text.strip().removeprefix("```json").lstrip())[0]
    except (ValueError, RecursionError):
        return None
