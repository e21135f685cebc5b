"""Where each kind of server and LangChain class takes a schema, a prefill and thinking settings.

A dialect gives the fields to send, and raises `CannotSend` for a setting that it has no place for.
"""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

Fields = dict[str, Any]


class Settings(NamedTuple):
    schema: Any
    thinking: bool | None
    budget: int | None
    effort: str | None
    prefill: bool
    """The last turn is the start of the reply."""


Dialect = Callable[[Settings, Mapping[str, Any]], Fields]
"""It also gets the user's own fields, since ours may have to join them inside a table."""


class CannotSend(Exception):
    """Its message names the setting."""


def translate(dialect: Dialect, parameters: Mapping[str, Any], own: Mapping[str, Any]) -> Fields:
    """Our parameters, with those of `Settings` put in the dialect's words."""
    fields = dict(parameters)
    schema, thinking = fields.pop("schema", None), fields.pop("thinking", None)
    budget, effort = fields.pop("thinking_budget", None), fields.get("reasoning_effort")
    if thinking is False:
        budget = None
    elif budget:
        thinking = True
    prefill = bool(fields.pop("prefill", None))
    settings = Settings(schema and json.loads(schema), thinking, budget, effort, prefill)
    return fields | dialect(settings, own)


def self_hosted(settings: Settings, own: Mapping[str, Any]) -> Fields:
    """vLLM, llama-server and SGLang. Each passes over the fields of the others."""
    fields = _response_format(settings)
    if settings.prefill:  # A server that rejects these would take it for an earlier turn.
        fields |= {"continue_final_message": True, "add_generation_prompt": False}
    if settings.thinking is not None:
        # Most chat templates read the first name. DeepSeek's and Granite 3's read the second.
        switch = dict.fromkeys(("enable_thinking", "thinking"), settings.thinking)
        fields |= _joined(own, "chat_template_kwargs", switch)
    if budget := settings.budget:
        fields |= {"thinking_token_budget": budget, "thinking_budget_tokens": budget}
        fields |= _joined(own, "custom_params", {"thinking_budget": budget})
    return fields


def openrouter(settings: Settings, own: Mapping[str, Any]) -> Fields:
    if settings.thinking is None:
        return _response_format(settings)
    _either_budget_or_effort(settings)
    reasoning: Fields = {"enabled": settings.thinking}
    if settings.budget:
        reasoning["max_tokens"] = settings.budget
    elif settings.effort and settings.thinking:
        reasoning["effort"] = settings.effort
    fields = _response_format(settings) | _joined(own, "reasoning", reasoning)
    return fields | {"reasoning_effort": None}


def ollama(settings: Settings, own: Mapping[str, Any]) -> Fields:
    if settings.budget:
        raise CannotSend("thinking_budget")
    fields = {"format": settings.schema} if settings.schema else {}
    if settings.thinking is False or settings.effort == "none":
        fields["reasoning"] = False
    elif settings.effort or settings.thinking:
        fields["reasoning"] = settings.effort or True
    return fields


def anthropic(settings: Settings, own: Mapping[str, Any]) -> Fields:
    fields: Fields = {}
    if settings.schema:
        described = {"type": "json_schema", "schema": settings.schema}
        fields |= _joined(own, "output_config", {"format": described})
    if settings.budget:
        fields["thinking"] = {"type": "enabled", "budget_tokens": settings.budget}
    elif settings.thinking is not None:
        fields["thinking"] = {"type": "adaptive" if settings.thinking else "disabled"}
    return fields


def gemini(settings: Settings, own: Mapping[str, Any]) -> Fields:
    _either_budget_or_effort(settings)
    _no_prefill(settings)
    fields: Fields = {}
    if settings.schema:
        fields = {"response_mime_type": "application/json", "response_schema": settings.schema}
    if settings.thinking is False:
        fields |= {"thinking_budget": 0, "reasoning_effort": None}
    elif settings.thinking and not settings.effort:
        fields["thinking_budget"] = settings.budget or -1  # As much as the model wants.
    return fields


def extra_body(settings: Settings, own: Mapping[str, Any]) -> Fields:
    """ChatOpenAI, and the classes that are built on it."""
    fields = self_hosted(settings, own.get("extra_body") or {})
    return _joined(own, "extra_body", fields) if fields else {}


def unknown(settings: Settings, own: Mapping[str, Any]) -> Fields:
    _no_prefill(settings)
    if settings.thinking is not None:
        raise CannotSend("thinking_budget" if settings.budget else "thinking")
    return {}


def of_class(fields: Collection[str]) -> Dialect:
    """A LangChain class is known by its fields, so that no provider's package is imported."""
    signs = {
        ollama: ("num_predict", "reasoning"),
        anthropic: ("output_config", "thinking"),
        gemini: ("response_schema", "thinking_budget"),
        extra_body: ("extra_body",),
    }
    return next((known for known, names in signs.items() if set(names) <= set(fields)), unknown)


def _response_format(settings: Settings) -> Fields:
    if not settings.schema:
        return {}
    described = {"name": "reply", "strict": True, "schema": settings.schema}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _joined(own: Mapping[str, Any], table: str, ours: Fields) -> Fields:
    return {table: {**(own.get(table) or {}), **ours}}


def _no_prefill(settings: Settings) -> None:
    if settings.prefill:
        raise CannotSend("prefill")


def _either_budget_or_effort(settings: Settings) -> None:
    if settings.budget and settings.effort:
        raise CannotSend("thinking_budget together with reasoning_effort")
