"""What a reply cost. Counts that the server left out are estimated at four characters a token."""

from typing import Any

from langchain_core.messages import AIMessage

from backtrail.models.base import Model
from backtrail.records import Request


def counted(
    length: int, request: Request, message: AIMessage, model: Model, *, at_cap: bool
) -> dict[str, Any]:
    """Those fields of a reply whose text and thinking have this `length`."""
    usage = message.usage_metadata
    sent, written = (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
    details: Any = usage.get("input_token_details", {}) if usage else {}
    prefill = request.prefill or ""
    new = length - len(prefill)
    if estimated := sent <= 0 or (written <= 0 and new > 0):
        if sent <= 0:
            sent = sum(len(turn.content) // 4 + 4 for turn in request.messages)
            sent += len(prefill + (request.tools or "")) // 4
        if written <= 0:
            seen = min(request.max_tokens, max(0, new) // 4 + 1)
            written = request.max_tokens if at_cap else seen
    cached, usd = min(details.get("cache_read") or 0, sent), message.response_metadata.get("cost")
    if not isinstance(usd, int | float) or model.spec.input_price is not None:
        storing = model.price and model.price.of_storing(sent, details)
        usd = model.price.of(sent, written, cached) + storing if model.price and storing else None
    return {
        "input_tokens": sent,
        "output_tokens": written,
        "cached_tokens": cached,
        "estimated": estimated,
        "usd": usd,
    }
