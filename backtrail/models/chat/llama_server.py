"""Prefill a model's thinking on llama-server.

If the chat template has a place for thinking, the server closes it before any prefilled text. So
the thinking has to go in a field of its own, which the server drops for other templates.
"""

from typing import Any

from backtrail.models.chat.faults import ServerError
from backtrail.models.chat.http import ChatEndpoint
from backtrail.support.markers import THINKING_BEGINS, THINKING_ENDS

_MARK = "Hmm"


async def before_thinking(endpoint: ChatEndpoint, fields: dict[str, Any]) -> str | None:
    """The prompt that the server puts before such a field. None if it is another kind of server.

    The server only fills in its template for this. It runs no model.
    """
    thought = {"role": "assistant", "content": "", "reasoning_content": _MARK}
    body = {name: value for name, value in fields.items() if value is not None}
    body |= {"model": endpoint.model, "messages": [{"role": "user", "content": "Hi"}, thought]}
    try:
        prompt = str((await endpoint.fetch("../apply-template", body)).get("prompt"))
    except ServerError as error:
        if error.status_code == 503:  # It is still loading.
            raise
        return None
    return prompt.removesuffix(_MARK) if prompt.endswith(_MARK) else None


def opens_thinking(prefill: str | None) -> bool:
    return bool(prefill and THINKING_BEGINS.match(prefill))


def last_turn(prefill: str, before: str) -> tuple[dict[str, str], str]:
    """The prefill as a turn, and the name of the field that is to be continued."""
    thinking, *after = THINKING_ENDS.split(THINKING_BEGINS.sub("", prefill, count=1), maxsplit=1)
    if before.endswith("\n"):
        thinking = thinking.removeprefix("\n")
    # The server passes over a turn that is empty.
    turn = {"role": "assistant", "content": "".join(after), "reasoning_content": thinking or "\n"}
    return turn, "content" if after else "reasoning_content"
