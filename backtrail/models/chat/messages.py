"""Between LangChain's messages and ours, which are text alone and carry no ids."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages

from backtrail.records import Message, Reply
from backtrail.support import tool_calls
from backtrail.support.errors import InputError

_ROLES: dict[str, Any] = {"human": "user", "ai": "assistant", "developer": "system"}
_TEXT = {"text", "thinking", "reasoning", "tool_use", "tool_call"}


def as_turns(messages: Sequence[Any]) -> list[Message]:
    """From pairs of role and text, dictionaries, or LangChain's own messages."""
    turns: list[Message] = []
    asked: list[str | None] = []
    results: list[ToolMessage] = []
    for message in [*convert_to_messages(messages), None]:
        if isinstance(message, ToolMessage):
            results.append(message)
            continue
        # Without ids, only their order tells which call each result answers.
        results.sort(key=lambda r: asked.index(r.tool_call_id) if r.tool_call_id in asked else 0)
        turns += [Message("tool", _text(result)) for result in results]
        results = []
        if isinstance(message, AIMessage):
            made: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
            calls = [tool_calls.call(call["name"] or "", call["args"]) for call in made]
            turns.append(Message("assistant", tool_calls.write(_text(message), calls)))
            asked = [call["id"] for call in made]
        elif message:
            role = getattr(message, "role", message.type)
            turns.append(Message(_ROLES.get(role, role), _text(message)))
    return turns


def _text(message: BaseMessage) -> str:
    blocks = message.content if isinstance(message.content, list) else []
    for block in blocks:
        if isinstance(block, dict) and block.get("type") not in _TEXT:
            raise InputError(f"Only text can be sent, and a message has {block.get('type')!r}.")
    return str(message.text)


def as_message(reply: Reply, ids: str, *, tools: bool) -> AIMessage:
    """Where `tools` were offered, the reply's calls get ids that begin with `ids`."""
    text, calls = tool_calls.read(reply.text) if tools else (reply.text, [])
    made: list[Any] = [
        {"name": name, "args": arguments, "id": f"{ids}_{at}"}
        for at, (name, arguments) in enumerate(calls)
    ]
    return AIMessage(
        text,
        tool_calls=[call for call in made if not isinstance(call["args"], str)],
        invalid_tool_calls=[
            call | {"error": "The arguments are not a JSON object."}
            for call in made
            if isinstance(call["args"], str)
        ],
        additional_kwargs={"reasoning_content": reply.thinking} if reply.thinking else {},
        response_metadata={"finish_reason": reply.finish, "model_name": reply.served_by},
        usage_metadata={
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    )
