"""A scripted server in a process of its own, so that its CPU is not counted as a client's."""

import asyncio
import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

import endless
import work
from aiohttp import web


@contextmanager
def serving(latency: float) -> Iterator[str]:
    command = [sys.executable, __file__, str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
        finally:
            process.kill()


def served(url: str) -> tuple[int, float]:
    """The calls since this was last asked, and the seconds from the first to the last reply."""
    with urllib.request.urlopen(f"{url}/served") as response:
        calls, seconds = json.load(response)
    return calls, seconds


def main(latency: float) -> None:
    calls, first, last = 0, 0.0, 0.0

    async def complete(request: web.Request) -> web.Response:
        nonlocal calls, first, last
        first, calls = first or time.monotonic(), calls + 1
        body = await request.json()
        prompt = str(body["messages"][-1]["content"]).replace("\\n", "\n")
        if body["model"] == "scripted":
            choice = {"message": {"content": work.reply_to(prompt, calls)}}
        else:
            choice = endless.choice(body)
        text = choice["message"]["content"]
        await asyncio.sleep(latency)
        last, choice["message"]["role"] = time.monotonic(), "assistant"
        sent, written = len(prompt) // 4, len(text) // 4
        usage = {
            "prompt_tokens": sent,
            "completion_tokens": written,
            "total_tokens": sent + written,
        }
        choices = [{"index": 0, **choice, "finish_reason": "stop"}]
        about = {"id": "x", "object": "chat.completion", "created": 0, "model": "scripted"}
        return web.json_response({**about, "choices": choices, "usage": usage})

    async def tell(request: web.Request) -> web.Response:
        nonlocal calls, first
        response, calls, first = web.json_response([calls, last - first]), 0, 0.0
        return response

    app = web.Application(client_max_size=1 << 26)
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/served", tell)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=4096)


if __name__ == "__main__":
    main(float(sys.argv[1]))
