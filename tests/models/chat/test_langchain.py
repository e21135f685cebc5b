"""The providers' real LangChain clients, against servers that speak their protocols."""

import traceback

import pytest
from aiohttp import web
from langchain_anthropic import ChatAnthropic
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

import backtrail
from backtrail.models.base import CallFailed, TryAgain
from backtrail.models.connect import describe_object, wrap
from backtrail.models.spec import ModelSpec
from backtrail.testing import completion
from tests.models.chat.test_dialects import ask, request
from tests.models.chat.test_servers import cut_body, error
from tests.sums import SUMS, adds

pytestmark = pytest.mark.slow

KEY = "sk-ant-0123456789abcdef"


def anthropic(asked, stop="end_turn"):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-served",
        "content": [
            {"type": "thinking", "thinking": "Answer: 3", "signature": "s"},
            {"type": "text", "text": adds(asked)},
        ],
        "stop_reason": stop,
        "usage": {"input_tokens": 20, "cache_read_input_tokens": 100, "output_tokens": 9},
    }


def ollama(asked):
    message = {"role": "assistant", "content": adds(asked)}
    counts = {"prompt_eval_count": 30, "eval_count": 4}
    return {
        "model": "llama-served",
        "message": message,
        "done": True,
        "done_reason": "stop",
        **counts,
    }


def run_on(provider, server, monkeypatch, options=""):
    monkeypatch.setenv("PROVIDER_KEY", KEY)
    key = "" if provider == "ollama" else ",api_key_env=PROVIDER_KEY"
    model = f"{provider}:some-model,backoff=0,attempts=3{key}{options}"
    url = server.url.removesuffix("/v1")
    return backtrail.run(SUMS, strategies="zero-shot", model=model, base_url=url, limit=1)


@pytest.mark.usefixtures("collects")
def test_anthropic_by_spec(serve, monkeypatch):
    server = serve(anthropic)
    run = run_on("anthropic", server, monkeypatch, ",max_tokens=77,temperature=0.1")
    (episode,), (asked,) = run.episodes(), server.requests
    reply = run.calls(episode)[0].reply
    assert (episode.outcome, reply.thinking, reply.served_by) == (
        "correct",
        "Answer: 3",
        "claude-served",
    )
    assert (reply.input_tokens, reply.cached_tokens, reply.output_tokens) == (120, 100, 9)
    assert (asked.body["max_tokens"], asked.body["temperature"]) == (77, 0.1)
    assert {KEY, f"Bearer {KEY}"} & set(asked.headers.values())


def test_anthropic_truncation(serve, monkeypatch):
    run = run_on("anthropic", serve(lambda asked: anthropic(asked, "max_tokens")), monkeypatch)
    assert run.episodes()[0].outcome == "truncated"


@pytest.mark.usefixtures("collects")
def test_the_clients_own_retries_are_off_and_its_errors_hold_no_key(serve, monkeypatch):
    body = {"type": "error", "error": {"type": "overloaded_error", "message": f"Busy, {KEY}"}}
    server = serve(lambda asked: web.json_response(body, status=529))
    (episode,) = run_on("anthropic", server, monkeypatch).episodes()
    assert (episode.outcome, len(server.requests)) == ("failed", 3)
    assert "Busy, ***" in episode.error


@pytest.mark.usefixtures("collects")
def test_ollama_by_spec(serve, monkeypatch):
    server = serve(ollama)
    (episode,) = run_on("ollama", server, monkeypatch, ",max_tokens=77,temperature=0.1").episodes()
    options = server.requests[0].body["options"]
    assert (episode.outcome, episode.usage.tokens) == ("correct", 34)
    assert (options["num_predict"], options["temperature"], "seed" in options) == (77, 0.1, True)


@pytest.mark.usefixtures("collects")
def test_an_object_keeps_its_own_temperature_and_gets_our_seeds(serve):
    server = serve(adds)
    chat = ChatOpenAI(model="m", base_url=server.url, api_key=KEY, temperature=0.3, max_retries=0)
    run = backtrail.run(SUMS, strategies="self-consistency", model=chat, limit=1)
    assert run.episodes()[0].outcome == "correct"
    assert {asked.body["temperature"] for asked in server.requests} == {0.3}
    assert len({asked.body["seed"] for asked in server.requests}) == 5
    backtrail.replay(run)


@pytest.mark.usefixtures("collects")
def test_resuming_needs_the_object_again(serve):
    server = serve(lambda asked: web.json_response({"error": {"message": "No"}}, status=401))
    chat = ChatOpenAI(model="m", base_url=server.url, api_key=KEY, max_retries=0)
    with pytest.raises(backtrail.InputError, match="key was refused"):
        backtrail.run(SUMS, strategies="zero-shot", model=chat, limit=1, out="run")
    server.script = adds
    with pytest.raises(backtrail.InputError, match="Pass it again"):
        backtrail.resume("run")
    assert backtrail.resume("run", model=chat).episodes()[0].outcome == "correct"


@pytest.mark.usefixtures("collects")
def test_objects_share_recorded_calls_only_if_their_settings_agree(serve):
    server = serve(adds)

    def paid(**settings):
        chat = ChatOpenAI(model="m", base_url=server.url, **{"api_key": KEY, **settings})
        earlier = ["first"] if server.requests else []
        out = None if earlier else "first"
        options = {"strategies": "zero-shot", "limit": 1, "reuse": earlier, "out": out}
        return backtrail.run(SUMS, model=chat, **options).spent.calls

    assert [paid(), paid(api_key="another", timeout=9), paid(presence_penalty=1)] == [1, 0, 1]


def test_any_chat_model_works_as_an_object():
    chat = FakeListChatModel(responses=["Answer: 7", "Answer: 8"])
    run = backtrail.run(
        SUMS, strategies="zero-shot:temperature=0.1", model=chat, limit=2, concurrency=1
    )
    replies = [run.calls(episode)[0].reply for episode in run.episodes()]
    assert {reply.text for reply in replies} == {"Answer: 7", "Answer: 8"}
    assert replies[0].adapted == ("max_tokens", "seed", "temperature")


async def test_our_chat_model_is_a_langchain_model_sync_and_async(serve):
    server = serve(lambda asked: completion(asked, f"You said {asked.prompt}"))
    chat = backtrail.ChatEndpoint(model="m", base_url=server.url)
    replies = [chat.invoke("a", stop=["x"]), await chat.ainvoke("b"), *await chat.abatch(["c"])]
    assert [reply.content for reply in replies] == ["You said a", "You said b", "You said c"]
    assert replies[0].usage_metadata["total_tokens"] > 0
    assert server.requests[0].body["stop"] == ["x"]


def test_our_chat_model_as_an_object_is_sent_every_parameter(serve):
    server = serve(adds)
    chat = backtrail.ChatEndpoint(model="m", base_url=server.url, temperature=0.3, max_tokens=9)
    backtrail.run(SUMS, strategies="zero-shot", model=chat, limit=1)
    (asked,) = server.requests
    assert "seed" in asked.body and (asked.body["temperature"], asked.body["max_tokens"]) == (
        0.3,
        9,
    )


@pytest.fixture
def by_spec(monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", KEY)

    async def one_attempt(server, model, *requests, **settings):
        where = {"base_url": server.url.removesuffix("/v1"), "api_key_env": "PROVIDER_KEY"}
        return (await ask(server, *requests, model=model, **(where | settings)))[0]

    return one_attempt


async def test_what_a_client_cannot_send_or_refuses_itself_is_on_record(serve, by_spec):
    server = serve(anthropic)
    reply = await by_spec(server, "anthropic:claude-sonnet-5-5", request(top_p=0.9))
    assert reply.adapted == ("seed", "temperature", "top_p")
    assert not {"seed", "temperature", "top_p"} & server.requests[0].body.keys()


async def test_anthropic_thinking_takes_no_temperature(serve, by_spec):
    words = "`temperature` may only be set to 1 when thinking is enabled."
    server = serve(lambda a: error(400, words) if "temperature" in a.body else anthropic(a))
    body = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    reply = await by_spec(server, "anthropic:m", request(max_tokens=2000), body=body)
    assert (reply.thinking, reply.adapted) == ("Answer: 3", ("seed", "temperature"))


async def test_anthropic_at_the_end_of_its_context_is_truncated(serve, by_spec):
    server = serve(lambda asked: anthropic(asked, "model_context_window_exceeded"))
    assert (await by_spec(server, "anthropic:m")).finish == "length"


async def test_anthropic_without_a_key_stops_the_run(serve, by_spec, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(backtrail.InputError, match="none was set"):
        await by_spec(serve(anthropic), "anthropic:m", api_key_env=None)


def test_cache_writes_are_priced_at_their_own_rates(serve, monkeypatch):
    stored = {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 200}
    usage = {"input_tokens": 20, "cache_creation_input_tokens": 1200, "cache_creation": stored}
    server = serve(lambda asked: anthropic(asked) | {"usage": usage | {"output_tokens": 9}})
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    run = backtrail.run(SUMS, strategies="zero-shot", model="anthropic:claude-sonnet-4-5", limit=1)
    assert run.spent.usd == pytest.approx((20 * 3 + 1000 * 3.75 + 200 * 6 + 9 * 15) / 1e6)
    assert run.episodes()[0].usage.usd == pytest.approx((1220 * 3 + 9 * 15) / 1e6)


@pytest.mark.parametrize(("model", "script"), [("anthropic:m", anthropic), ("ollama:m", ollama)])
async def test_the_key_and_headers_are_sent(serve, by_spec, model, script):
    await by_spec(server := serve(script), model, headers={"X-Team": "blue"})
    assert {KEY, f"Bearer {KEY}"} & set(server.requests[0].headers.values())
    assert server.requests[0].headers["X-Team"] == "blue"


@pytest.mark.parametrize(("effort", "think"), [("high", "high"), ("none", False)])
async def test_ollama_gets_the_reasoning_effort(serve, by_spec, effort, think):
    await by_spec(server := serve(ollama), "ollama:m", request(reasoning_effort=effort))
    assert server.requests[0].body["think"] == think


@pytest.mark.parametrize("script", [lambda asked: {"error": "runner died"}, cut_body])
async def test_an_ollama_reply_that_breaks_off_is_retried(serve, by_spec, script):
    with pytest.raises(TryAgain):
        await by_spec(serve(script), "ollama:m")


@pytest.mark.parametrize(
    "script",
    [
        lambda asked: {"error": "prediction aborted, token repeat limit reached"},
        lambda asked: {"model": "m", "message": ollama(asked)["message"], "done": False},
    ],
)
async def test_an_ollama_reply_that_repeats_itself_is_truncated(serve, by_spec, script):
    reply = await by_spec(serve(script), "ollama:m")
    assert (reply.finish, reply.estimated) == ("length", True)


@pytest.mark.parametrize(
    "reply",
    [
        lambda: {"choices": []},
        lambda: {"choices": None},
        lambda: {"error": {"message": "Upstream failed", "code": 502}},
        lambda: web.Response(text="<html>Sign in</html>"),
    ],
)
async def test_a_bad_200_to_an_object_is_retried(serve, reply):
    url = serve(lambda asked: reply()).url
    chat = ChatOpenAI(model="m", base_url=url, api_key=KEY, max_retries=0)
    with pytest.raises(TryAgain):
        await wrap(ModelSpec(**describe_object(chat)), chat).generate(request(), 1)


async def test_a_key_in_an_objects_headers_is_in_no_error(serve):
    url = serve(lambda asked: error(400, f"Bad {asked.headers['X-Api-Key']}")).url
    chat = ChatOpenAI(model="m", base_url=url, api_key="none", default_headers={"X-Api-Key": KEY})
    with pytest.raises(CallFailed, match=r"Bad \*\*\*") as raised:
        await wrap(ModelSpec(**describe_object(chat)), chat).generate(request(), 1)
    assert KEY not in "".join(traceback.format_exception(raised.value))


async def test_langchains_cache_never_answers_two_samples_with_one_reply(serve):
    server = serve(anthropic)
    url = server.url.removesuffix("/v1")
    chat = ChatAnthropic(model="m", base_url=url, api_key=KEY, cache=InMemoryCache())
    model = wrap(ModelSpec(**describe_object(chat)), chat)
    for seed in (1, 2):
        await model.generate(request(), seed)
    assert len(server.requests) == 2


def test_an_object_keeps_its_cap_under_another_name(serve):
    chat = ChatOllama(model="m", base_url=serve(ollama).url, num_predict=77)
    assert describe_object(chat)["max_tokens"] == 77


def test_an_objects_own_thinking_is_kept_and_tells_its_calls_apart():
    chats = [
        ChatAnthropic(model="m", api_key=KEY, thinking={"type": "enabled", "budget_tokens": budget})
        for budget in (1024, 2048)
    ]
    assert len({ModelSpec(**describe_object(chat)).identity for chat in chats}) == 2


def test_one_model_behind_two_providers_makes_two_arms():
    address = "base_url=http://127.0.0.1:9"
    models = [f"openai:small,{address}/v1", f"ollama:small,{address}"]
    bill = backtrail.dry_run("game24", strategies="cot", model=models, limit=1)
    assert [arm.arm for arm in bill] == ["cot [openai:small]", "cot [ollama:small]"]
