"""A LangChain chat model for OpenAI-compatible servers, on aiohttp."""

import asyncio
import json
import re
import socket
import urllib.request
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import aiohttp
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field, PrivateAttr, SecretStr
from yarl import URL

from backtrail.models.chat.faults import Garbled, ServerError
from backtrail.support import tool_calls

OPENAI = "https://api.openai.com/v1"
MAX_REPLY_BYTES = 16 << 20
_PROBE_SECONDS = 60
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_SIGNS = {"timings": "llama.cpp", "prompt_logprobs": "vllm", "matched_stop": "sglang"}
"""A field that only one kind of server adds to a reply or its choice."""


class ChatEndpoint(BaseChatModel):
    """One request for one reply. It never retries: the door does."""

    model: str
    base_url: str = Field(default=OPENAI, repr=False)
    api_key: SecretStr | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    timeout: float = 600
    temperature: float | None = None
    max_tokens: int | None = None
    _session: aiohttp.ClientSession | None = PrivateAttr(default=None)

    @property
    def _llm_type(self) -> str:
        return "openai-compatible"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model}

    def bind_tools(
        self,
        tools: Sequence[Any],
        *,
        tool_choice: str | dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Offer tools. `tool_choice` is `auto`, `none`, `any`, `required` or a tool's name."""
        from langchain_core.utils.function_calling import convert_to_openai_tool

        strict = kwargs.pop("strict", None)
        offered = [convert_to_openai_tool(tool, strict=strict) for tool in tools]
        named = [tool for tool in offered if tool["function"]["name"] == tool_choice]
        # A named tool is sent alone and required, since llama-server passes over a name.
        choice = "required" if named or tool_choice == "any" else tool_choice
        return self.bind(tools=named or offered or None, tool_choice=choice, **kwargs)

    def keep_alive(self) -> None:
        """Share connections among calls until `aclose`. Otherwise each call makes its own."""
        if not self._shared:
            self._session = self._connect()

    @property
    def _shared(self) -> aiohttp.ClientSession | None:
        """`_session`, without pydantic's slow way to a private attribute."""
        return (self.__pydantic_private__ or {}).get("_session")

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def complete(self, messages: list[dict[str, Any]], **parameters: Any) -> AIMessage:
        """A call without LangChain's callbacks, which would cost more CPU than all the rest."""
        defaults = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        fields = {"model": self.model, "messages": messages, **defaults, **parameters}
        body = {name: value for name, value in fields.items() if value is not None}
        if session := self._shared:
            return await self._post(session, body)
        async with self._connect() as session:
            return await self._post(session, body)

    async def served_models(self) -> list[str]:
        """The names that the server lists, if it lists any."""
        try:
            async with (
                asyncio.timeout(5),
                self._connect() as session,
                session.get(_url(self.base_url, "models"), allow_redirects=False) as response,
            ):
                return [str(entry["id"]) for entry in (await response.json())["data"]]
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError):
            return []

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        kwargs.pop("ls_structured_output_format", None)  # It is for LangChain's tracer.
        message = await self.complete(convert_to_openai_messages(messages), stop=stop, **kwargs)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        # On a thread, since the caller may be inside a notebook's running loop.
        alone = self.model_copy()
        alone._session = None
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, alone._agenerate(messages, stop, **kwargs)).result()

    def _connect(self) -> aiohttp.ClientSession:
        url, key = URL(self.base_url), self.api_key
        bearer = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        # Looked up once: aiohttp's trust_env would do it on a thread for every request.
        direct = urllib.request.proxy_bypass(url.host or "")
        proxy = None if direct else urllib.request.getproxies().get(url.scheme)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
            headers={**({} if url.password else bearer), **self.headers},
            proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
            timeout=aiohttp.ClientTimeout(total=self.timeout, sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def fetch(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON at another route of the server, after `keep_alive`. A `body` is posted."""
        assert self._session
        status, raw, headers = await self._exchange(self._session, path, body)
        try:
            data = json.loads(raw)
            error = data.get("error") or (data if data.get("object") == "error" else None)
        except (ValueError, AttributeError, RecursionError):
            said = raw.decode(errors="replace")
            raise Garbled(status, f"not a JSON object: {said}", headers) from None
        if error or status != 200:
            raise _fault(status, error, data, headers)
        return data

    async def _post(self, session: aiohttp.ClientSession, body: dict[str, Any]) -> AIMessage:
        return _message(*await self._exchange(session, "chat/completions", body))

    async def _exchange(
        self, session: aiohttp.ClientSession, path: str, body: dict[str, Any] | None
    ) -> tuple[int, bytearray, Mapping[str, str]]:
        method, url, raw = "POST" if body else "GET", _url(self.base_url, path), bytearray()
        async with session.request(method, url, json=body, allow_redirects=False) as response:
            while chunk := await response.content.readany():
                raw += chunk
                if len(raw) > MAX_REPLY_BYTES:
                    limit = f"the reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MiB"
                    raise ServerError(413, limit, response.headers)
        return response.status, raw, response.headers


def base_of(url: str) -> str:
    """The address without `/chat/completions`, which Azure's has before its query."""
    return re.sub(r"/*(?:/chat/completions/*)?(?=\?|$)", "", url, count=1)


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """A router drops a connection that is silent for minutes, as ours is while a model thinks."""
    family, kind, protocol, _, _ = address
    made = socket.socket(family, kind, protocol)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # The second is macOS's.
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    return made


@lru_cache(maxsize=256)
def _url(base_url: str, path: str) -> URL:
    base = URL(base_of(base_url))
    return (base / path).with_query(base.query)


def _message(status: int, raw: bytearray, headers: Mapping[str, str]) -> AIMessage:
    try:
        data = json.loads(raw)
        data = data[0] if isinstance(data, list) else data  # Gemini puts an error in a list.
        choice = (data.get("choices") or [{}])[0]
        error = data.get("error") or choice.get("error")
        if not error and choice.get("finish_reason") in _BROKEN_OFF:
            error = f"the server broke its reply off ({choice['finish_reason']})"
        if status == 200 and not error:
            return _completion(data, choice)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        said = raw.decode(errors="replace")
        raise Garbled(status, f"not a chat completion: {said}", headers) from None
    raise _fault(status, error, data, headers)


def _fault(status: int, error: Any, data: Any, headers: Mapping[str, str]) -> ServerError:
    details = error if isinstance(error, dict) else {"message": error or json.dumps(data)}
    code = details.get("code") or details.get("type")
    # Some gateways send an upstream error under HTTP 200, with the real status inside.
    status = code if status == 200 and isinstance(code, int) and 400 <= code < 600 else status
    names = dict.fromkeys(details.get(field) for field in ("code", "type"))
    named = "".join(f" ({name})" for name in names if isinstance(name, str))
    # Gemini tells only here which quota has run out, and how long to wait.
    named += f" {json.dumps(details['details'])}" if details.get("details") else ""
    # OpenRouter says only "Provider returned error", and keeps the provider's words apart.
    about = details.get("metadata")
    upstream = f" {about['raw']}" if isinstance(about, dict) and about.get("raw") else ""
    return ServerError(status, f"{details.get('message', details)}{named}{upstream}", headers)


def _completion(data: dict[str, Any], choice: dict[str, Any]) -> AIMessage:
    usage, ended = data.get("usage") or {}, choice.get("finish_reason")
    if choice.get("message") is None and ended and "text" not in choice:  # Gemini withheld it.
        choice["message"], ended = {}, "incomplete" if ended == "stop" else ended
    message = choice["message"]
    thinking = message.get("reasoning_content") or message.get("reasoning")
    extras: dict[str, Any] = {"reasoning_content": thinking} if thinking else {}
    calls = [_as_openai_writes(call) for call in message.get("tool_calls") or ()]
    extras |= {"tool_calls": calls} if calls else {}
    return AIMessage(
        content=message.get("content") or message.get("refusal") or "",
        id=None,  # LangChain gives it that of its run. A random one costs a system call.
        additional_kwargs=extras,
        **(_parsed(calls) if calls else {}),
        response_metadata={
            "model_name": data.get("model") or "",
            "finish_reason": ended,
            "logprobs": choice.get("logprobs"),
            "server": next((_SIGNS[sign] for sign in _SIGNS if sign in data or sign in choice), ""),
            "system_fingerprint": data.get("system_fingerprint"),
            # OpenRouter's bill. With the user's own provider key it is only a fee.
            "cost": usage.get("cost") if usage.get("is_byok") is False else None,
        },
        usage_metadata=_usage(usage),
    )


def _as_openai_writes(call: dict[str, Any]) -> dict[str, Any]:
    """Some servers give the arguments as an object, or leave them out."""
    name, given = call["function"].get("name") or "", call["function"].get("arguments") or {}
    arguments = given if isinstance(given, str) else json.dumps(given)
    return {**call, "function": {"name": name, "arguments": arguments}}


def _parsed(calls: list[dict[str, Any]]) -> dict[str, Any]:
    parsed: dict[str, Any] = {"tool_calls": [], "invalid_tool_calls": []}
    for call in calls:
        name, arguments = tool_calls.call(**call["function"])
        kind = "tool_calls" if isinstance(arguments, dict) else "invalid_tool_calls"
        parsed[kind].append({"name": name, "args": arguments, "id": call.get("id")})
    return parsed


def _usage(usage: dict[str, Any]) -> UsageMetadata | None:
    sent, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if not sent or (written is None and not usage.get("total_tokens")):
        return None
    # Some servers count thinking in the total alone.
    written = max(written or 0, (usage.get("total_tokens") or 0) - sent)
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    stored = details.get("cache_write_tokens") or 0
    thought = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
    return UsageMetadata(
        input_tokens=sent,
        output_tokens=written,
        total_tokens=sent + written,
        input_token_details={"cache_read": cached, "cache_creation": stored},
        output_token_details={"reasoning": thought},
    )
