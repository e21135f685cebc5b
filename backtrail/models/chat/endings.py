"""Tell why a reply ended, in the words of each server."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from langchain_core.messages import AIMessage

from backtrail.models.chat import faults
from backtrail.models.chat.text import server_of

_FIELDS = ("finish_reason", "stop_reason", "done_reason", "stopReason")
_AT_CAP = re.compile(r"length|max_|context")
_BY_SERVER = re.compile(
    r"filter|refusal|safety|recitation|block|prohibited|spii|guardrail|sensitive|repe[at]"
    r"|incomplete|malformed|^(?:language|other)$"
)
_OLLAMA_REPEATS = 100
"""Ollama gives up after this many equal tokens, and does not say how many came before."""


def ending(metadata: Mapping[str, Any]) -> Literal["whole", "cap", "server"]:
    """Whether the model ended the reply, a limit on its length did, or a filter of the server."""
    reason = next((metadata[field] for field in _FIELDS if metadata.get(field)), "")
    if metadata.get("status") == "incomplete":  # OpenAI's Responses API.
        reason = (metadata.get("incomplete_details") or {}).get("reason") or "incomplete"
    reason = str(reason).lower()
    if _AT_CAP.search(reason) or _AT_CAP.search(str(metadata.get("normalized_finish_reason"))):
        return "cap"
    gave_up = not reason and server_of(metadata) == "ollama" and not metadata.get("done")
    blocked = (metadata.get("prompt_feedback") or {}).get("block_reason")
    return "server" if gave_up or blocked or _BY_SERVER.search(reason) else "whole"


def from_error(error: Exception, cap: int) -> AIMessage | None:
    """The empty reply that an error stands for, if it says that the model was cut off."""
    text = faults.complaint(error)
    if "model output limit was reached" in text:  # OpenAI, when thinking took the whole cap.
        return AIMessage("", response_metadata={"finish_reason": "length"})
    if "token repeat limit" not in text:
        return None
    written = min(cap, _OLLAMA_REPEATS)
    usage: Any = {"input_tokens": 0, "output_tokens": written, "total_tokens": written}
    return AIMessage("", response_metadata={"finish_reason": "repeat"}, usage_metadata=usage)
