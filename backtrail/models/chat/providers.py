"""Any LangChain chat model, as a model that generates and chooses."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import langsmith
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from backtrail.models import tool_text
from backtrail.models.chat import dialects
from backtrail.models.chat.faults import Garbled, ServerError
from backtrail.models.chat.model import ChatModel
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request

CAP_FIELDS = ("max_tokens", "num_predict", "max_output_tokens", "max_new_tokens")
_NO_COMPLETION = re.compile("choices|No data received|Unexpected response type")
_OTHER_FIELDS = {"temperature", "top_p", "seed", "logprobs", "top_logprobs", "reasoning_effort"}


class LangChainModel(ChatModel):
    """It gets those of our parameters that it has a field for. The rest count as rejected."""

    shows_thinking = False

    def __init__(
        self, spec: ModelSpec, chat: BaseChatModel, address: str, secrets: Sequence[str]
    ) -> None:
        self._chat, self._fields = chat, set(type(chat).model_fields)
        self._dialect = dialects.of_class(self._fields)
        self._ollama = self._dialect is dialects.ollama
        lacking = _OTHER_FIELDS - self._fields - ({"reasoning_effort"} if self._ollama else set())
        if self._fields.isdisjoint(CAP_FIELDS):
            lacking.add("max_tokens")
        if self._dialect is dialects.unknown:
            lacking.add("schema")
        if type(chat).bind_tools is BaseChatModel.bind_tools:
            lacking.add("tools")
        super().__init__(spec, address, secrets, lacking)

    async def generate(self, request: Request, seed: int) -> Reply:
        # The classes have no common word for "none", so such a request is offered no tools.
        no_calls = request.tool_choice == "none"
        return await super().generate(tool_text.as_text(request) if no_calls else request, seed)

    async def _send(self, turns: list[dict[str, Any]], parameters: dict[str, Any]) -> AIMessage:
        cap = parameters["max_tokens"] or parameters.get("max_completion_tokens")
        offered = dialects.translate(self._dialect, parameters, vars(self._chat))
        tools, choice, stop = (offered.pop(name, None) for name in ("tools", "tool_choice", "stop"))
        offered |= dict.fromkeys(CAP_FIELDS, cap)
        if self._chat.cache is not None or get_llm_cache() is not None:
            offered["cache"] = False  # It would answer all the samples of a prompt with one reply.
        update = {name: value for name, value in offered.items() if name in self._fields}
        chat = self._chat.model_copy(update=update) if update else self._chat
        forced: dict[str, Any] = {"tool_choice": "any"} if choice == "required" else {}
        bound = chat.bind_tools(tools, **forced) if tools else chat
        if parameters.get("prefill") and self._dialect is dialects.anthropic:
            turns[-1]["content"] = turns[-1]["content"].rstrip()  # It rejects a space at the end.
        # Callbacks and LangSmith hear of every call from the episode; here it would be twice.
        with langsmith.tracing_context(enabled=False):
            async with asyncio.timeout(self.spec.timeout):
                try:
                    message = await bound.ainvoke(turns, {"callbacks": []}, stop=stop)
                except (LookupError, AttributeError, TypeError, ValueError) as error:
                    raise _bad_reply(error) or error from None
        if self._ollama:  # Its class names the provider only on a reply that is complete.
            message.response_metadata["model_provider"] = "ollama"
        return message


def _bad_reply(error: Exception) -> ServerError | None:
    """The clients meet an HTTP 200 that is no completion with a plain Python error."""
    if error.args and isinstance(inner := error.args[0], dict):
        code = inner.get("code")
        return ServerError(code if isinstance(code, int) and code >= 400 else 200, str(inner), {})
    said = str(error)
    if isinstance(error, LookupError | AttributeError) or _NO_COMPLETION.search(said):
        return Garbled(200, f"not a chat completion: {type(error).__name__}: {said}", {})
    return None
