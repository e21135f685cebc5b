"""Which faults stop a run, which fail an episode, and which are a reply that was cut off."""

import asyncio
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from langchain_core import exceptions
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

from backtrail import ChatEndpoint, InputError
from backtrail.models.base import CallFailed, TimedOut, TryAgain
from backtrail.models.throttle import Throttle
from backtrail.support.errors import RunHalted
from backtrail.testing import completion
from tests.models.chat.test_dialects import ask, request
from tests.models.chat.test_requests import by_object
from tests.models.chat.test_servers import error, stall
from tests.sums import adds, run_sums


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "34s"}]
    said = {"code": 429, "message": "You exceeded your current quota", "details": details}
    return web.json_response([{"error": said}], status=429)


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (lambda: error(429, "No", type="insufficient_quota", code="new"), RunHalted, "no quota"),
        (lambda: error(429, "No", code="project_spend_limit_exceeded"), RunHalted, "no quota"),
        (lambda: error(429, "No", code="credit_balance_exhausted"), RunHalted, "no quota"),
        (lambda: error(429, "Rate limit exceeded: free-models-per-day"), RunHalted, "today"),
        (lambda: gemini("GenerateRequestsPerDayPerProjectPerModel"), RunHalted, "today"),
        (lambda: error(400, "a/b is not a valid model ID", code=400), InputError, "name"),
        (lambda: error(400, "Model Not Exist"), InputError, "name"),
        (lambda: error(400, "Gone", code="model_decommissioned"), InputError, "name"),
        (
            lambda: error(404, "This model is only supported in v1/responses"),
            InputError,
            "use_responses_api",
        ),
        (lambda: error(403, "Request blocked: prompt injection patterns"), CallFailed, "blocked"),
        (lambda: web.Response(status=403, text="<h1>Request blocked."), InputError, "key"),
    ],
)
async def test_what_an_error_leads_to(serve, reply, kind, words):
    with pytest.raises(kind, match=words) as raised:
        await ask(serve(lambda asked: reply()))
    assert not isinstance(raised.value, TryAgain)


async def test_a_wait_in_the_body_is_kept_to(serve):
    with pytest.raises(TryAgain) as raised:
        await ask(serve(lambda asked: gemini("GenerateRequestsPerMinutePerProjectPerModel")))
    assert (raised.value.wait, raised.value.crowded) == (34, True)


def raising(kind):
    class Raises(FakeListChatModel):
        def _call(self, *arguments, **keywords):
            raise kind("No.")

    return Raises(responses=[])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (exceptions.ModelRateLimitError, TryAgain),
        (exceptions.ModelAPIError, TryAgain),
        (exceptions.ModelConnectionError, TryAgain),
        (exceptions.ModelTimeoutError, TimedOut),
        (exceptions.ModelAuthenticationError, InputError),
        (exceptions.ModelPermissionDeniedError, InputError),
        (exceptions.ModelNotFoundError, InputError),
        (exceptions.ModelInvalidRequestError, CallFailed),
    ],
)
async def test_an_error_without_a_status_is_known_by_its_class(theirs, ours):
    with pytest.raises(ours) as raised:
        await by_object(raising(theirs), request())
    assert type(raised.value) is ours


async def test_a_prompt_that_does_not_fit(serve):
    words = "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 9"
    tgi = serve(
        lambda a: web.json_response({"error": words, "error_type": "validation"}, status=422)
    )
    replies = await ask(tgi, request(), request(max_tokens=16384, default_cap=True))
    replies.append(await by_object(raising(exceptions.ContextOverflowError), request()))
    assert {reply.finish for reply in replies} == {"too_long"}


@pytest.mark.parametrize(
    "script",
    [
        lambda a: completion(a, "8 8", finish_reason=None) | {"system_fingerprint": "fp_ollama"},
        lambda a: error(500, "prediction aborted, token repeat limit reached"),
        lambda a: completion(a, "8", finish_reason="content_filter: RECITATION"),
        lambda a: completion(a, "8", finish_reason="PROHIBITED_CONTENT"),
        lambda a: {"choices": [{"index": 0, "finish_reason": "content_filter: OTHER"}]},
        lambda a: {"choices": [{"index": 0, "finish_reason": "stop"}]},
    ],
)
async def test_a_reply_that_the_server_ends_is_truncated_and_not_charged_its_cap(serve, script):
    (reply,) = await ask(serve(script), request(max_tokens=9000, logprobs=2))
    assert reply.finish == "length" and reply.output_tokens <= 100


@pytest.mark.parametrize("reason", [None, "eos_token", "stop_sequence", "tool_calls", "COMPLETE"])
async def test_other_endings_are_whole(serve, reason):
    (reply,) = await ask(serve(lambda asked: completion(asked, "8", finish_reason=reason)))
    assert reply.finish == "stop"


@pytest.mark.parametrize("path", ["/chat/completions", "/chat/completions/", "/", ""])
async def test_an_address_with_a_query(serve, path):
    server = serve(adds)
    url = f"{server.url}{path}?api-version=2024-10-21"
    await ask(server, base_url=url)
    await ChatEndpoint(model="m", base_url=url).ainvoke("What is 1 + 7?")
    paths = [asked.http.path_qs for asked in server.requests]
    assert paths == ["/v1/chat/completions?api-version=2024-10-21"] * 2


async def test_a_silent_connection_is_kept_alive(serve, monkeypatch):
    made, real = [], socket.socket.connect
    server = serve(adds)

    def connect(self, address):
        made.append(self.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return real(self, address)

    monkeypatch.setattr(socket.socket, "connect", connect)
    await ask(server)
    assert made and all(made)


@pytest.mark.parametrize("replicas", [1, 2])
async def test_a_timeout_is_named(serve, replicas):
    server = serve(stall)
    with pytest.raises(TimedOut, match=r"no reply within timeout=0\.05 seconds"):
        await ask(server, base_url="|".join([server.url] * replicas), timeout=0.05)


@pytest.mark.slow
def test_a_queue_at_a_server_with_one_slot_fails_no_episode(serve, capsys):
    slot = asyncio.Lock()

    async def script(asked):
        async with slot:
            if asked.http.transport:  # Ollama skips a request whose client has left.
                await asyncio.sleep(0.05)
        return adds(asked)

    run = run_sums(serve(script), limit=64, concurrency=64, model="timeout=0.5,attempts=5")
    assert {episode.outcome for episode in run.episodes()} == {"correct"}
    assert capsys.readouterr().err.count("timed out, perhaps in its server's queue") == 1


async def test_after_a_timeout_only_quick_replies_raise_concurrency():
    throttle = Throttle()
    entered = [await throttle.enter(0) for _ in range(8)]
    throttle.leave(entered[0], TimedOut("", crowded=True))
    throttle.leave(entered[1] - 600, TimedOut("", crowded=True))
    throttle.leave(entered[2] - 500, None)
    assert throttle.window == 4
    throttle.leave(entered[3] - 10, None)
    assert throttle.window > 4


@pytest.mark.slow
@pytest.mark.parametrize(("status", "finish"), [("completed", "stop"), ("incomplete", "length")])
async def test_a_model_that_takes_only_the_responses_api(status, finish):
    bodies = []

    async def respond(http):
        bodies.append(await http.json() | {"path": http.path})
        content = [{"type": "output_text", "text": "8", "annotations": []}]
        output = [{"type": "message", "id": "m", "role": "assistant", "content": content}]
        why = {"reason": "max_output_tokens"} if status == "incomplete" else None
        usage = {"input_tokens": 20, "output_tokens": 9, "total_tokens": 29}
        reply = {"id": "r", "model": "m", "status": status, "incomplete_details": why}
        return web.json_response(reply | {"output": output, "usage": usage})

    async with RawTestServer(respond) as server:
        url = str(server.make_url("/v1"))
        chat = ChatOpenAI(model="m", base_url=url, api_key="k", use_responses_api=True)
        reply = await by_object(chat, request(max_tokens=77))
    assert (reply.text, reply.finish, reply.output_tokens) == ("8", finish, 9)
    assert [(b["path"], b["max_output_tokens"]) for b in bodies] == [("/v1/responses", 77)]
