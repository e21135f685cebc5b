"""An OpenAI-compatible server on loopback, whose replies come from a script."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from aiohttp import web

from backtrail.support import tool_calls


@dataclass(frozen=True)
class Asked:
    """A request as the server got it: its JSON `body`, its `headers`, and aiohttp's `http`."""

    body: dict[str, Any]
    headers: Mapping[str, str]
    http: web.Request

    @property
    def prompt(self) -> str:
        """The text of the last message."""
        return str(self.body["messages"][-1]["content"])


Script = Callable[[Asked], Any]
"""Gives the reply's text, a whole JSON body, or an aiohttp response. It may be async."""


def completion(asked: Asked, text: str | None, **choice: Any) -> dict[str, Any]:
    """A reply's JSON body, with `choice` added. It counts 4 characters a token, up to the cap.

    If the request offers tools, the text's `<tool_call>` blocks become OpenAI's tool calls.
    """
    cap = asked.body.get("max_tokens") or asked.body.get("max_completion_tokens") or 1 << 20
    cut, text = text is not None and len(text) > 4 * cap, text and text[: 4 * cap]
    sent = sum(len(str(message["content"])) // 4 + 1 for message in asked.body["messages"])
    written = max(1, len(text or "") // 4)
    message: dict[str, Any] = {"role": "assistant", "content": text}
    finish = "length" if cut else "stop"
    said, calls = tool_calls.read(text) if text and asked.body.get("tools") else ("", [])
    if calls and not cut:
        native = [_native(f"scripted{at}", call) for at, call in enumerate(calls)]
        message, finish = message | {"content": said or None, "tool_calls": native}, "tool_calls"
    return {
        "id": "scripted",
        "object": "chat.completion",
        "model": asked.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish, **choice}],
        "usage": {
            "prompt_tokens": sent,
            "completion_tokens": written,
            "total_tokens": sent + written,
        },
    }


def _native(id_: str, call: tool_calls.ToolCall) -> dict[str, Any]:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"id": id_, "type": "function", "function": {"name": call.name, "arguments": arguments}}


class ScriptedServer:
    """Answers each request with `script(asked)`, on its own thread, inside a `with` block.

    `url` is its address, and `requests` lists what it got. `script` can be replaced while it runs.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Asked] = []
        self.url = ""

    @property
    def model(self) -> str:
        """A model spec for this server, marked as simulated."""
        return f"openai:scripted,base_url={self.url},simulated=true,backoff=0.01"

    def __enter__(self) -> Self:
        app = web.Application(client_max_size=1 << 28)
        # Anthropic's and Ollama's own paths too, for scripts that speak their protocols.
        for path in ("/v1/chat/completions", "/v1/messages", "/api/chat"):
            app.router.add_post(path, self._reply)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _reply(self, request: web.Request) -> web.StreamResponse:
        asked = Asked(await request.json(), request.headers, request)
        self.requests.append(asked)
        reply = self.script(asked)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(reply if isinstance(reply, dict) else completion(asked, reply))
