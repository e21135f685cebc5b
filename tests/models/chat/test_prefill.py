"""Prefills, stop sequences and log-probabilities, as each kind of server gives them."""

from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from langchain_core.language_models import FakeListChatModel

from backtrail import InputError
from backtrail.records import Token
from backtrail.testing import completion
from tests.models.chat.test_dialects import ask, refusing, request
from tests.models.chat.test_langchain import KEY, anthropic
from tests.models.chat.test_requests import by_object, by_provider
from tests.models.chat.test_servers import error

LLAMA, VLLM, UNKNOWN = {"timings": {}}, {"prompt_logprobs": None}, {}


def replying(sign, content, reasoning=None):
    message = {"content": content, "reasoning_content": reasoning}
    return lambda asked: completion(asked, "words", message=message) | sign


def with_tokens(*texts, top=3):
    best = [{"token": "t", "logprob": value} for value in (-2.0, -0.5, None)[:top]]
    content = [{"token": text, "logprob": -0.5, "top_logprobs": best} for text in texts]
    return lambda asked: completion(asked, "".join(texts), logprobs={"content": content})


@pytest.mark.parametrize(
    ("prefill", "script", "thinking", "text"),
    [
        ("It is", replying(LLAMA, "It is 8."), "", "It is 8."),
        ("It is", replying(LLAMA, " 8."), "", "It is 8."),
        ("It is ", replying(VLLM, "8."), "", "It is 8."),
        ("1", replying(VLLM, "1 in all"), "", "11 in all"),
        ("<think>Wait", replying(LLAMA, "<think>Wait, 8</think>8"), "Wait, 8", "8"),
        ("<think>Wait", replying(LLAMA, "8", "Wait, 8"), "Wait, 8", "8"),
        ("<think>Wait", replying(VLLM, ", 8</think>8"), "Wait, 8", "8"),
        ("<think>Wait", replying(VLLM, "8", ", 8"), "Wait, 8", "8"),
        ("<think>Wait", replying(VLLM, ", so"), "Wait, so", ""),
        ("<think>", replying(VLLM, "Hm"), "Hm", ""),
        ("<think>Hm</think>It is", replying(VLLM, None, " 8"), "Hm", "It is 8"),
        ("<think>Hm</think>It is", replying(LLAMA, "It is 8", "Hm"), "Hm", "It is 8"),
    ],
)
async def test_a_prefill_stands_once_in_the_reply(serve, prefill, script, thinking, text):
    (reply,) = await ask(server := serve(script), request(prefill=prefill))
    body = server.requests[0].body
    assert (reply.thinking, reply.text, reply.adapted) == (thinking, text, ())
    assert body["messages"][-1] == {"role": "assistant", "content": prefill}
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)


@pytest.mark.parametrize(
    ("opener", "prefill", "prompt"),
    [
        ("<think>\n", "<think>\nWait", "<think>\nWait"),
        ("<think>", "<think>\nWait", "<think>\nWait"),
        ("<think>", "<think>Wait</think>", "<think>Wait</think>"),
        ("<think>", "<think>Wait</think>It is", "<think>Wait</think>It is"),
        ("", "<think>Wait", "<think>Wait"),
    ],
)
async def test_llama_server_goes_on_inside_the_prefilled_thinking(opener, prefill, prompt):
    prompts = []

    async def llama_server(http):
        body = await http.json()
        last, field = body["messages"][-1], body["continue_final_message"]
        in_content = field == "content" or (field is True and last["content"])
        thinking = opener + last.get("reasoning_content", "") + "</think>" * bool(in_content)
        filled = thinking * bool(opener) + last["content"]
        if http.path == "/apply-template":
            return web.json_response({"prompt": f"assistant: {filled}"})
        prompts.append(filled)
        return web.json_response({"choices": [{"message": {"content": f"{filled} 8"}}], **LLAMA})

    async with RawTestServer(llama_server) as server:
        (reply,) = await ask(
            SimpleNamespace(url=str(server.make_url("/v1"))), request(prefill=prefill)
        )
    assert prompts == [prompt]
    assert (reply.thinking + reply.text).count("Wait") == 1


async def test_an_unknown_server_is_not_trusted_in_silence(serve):
    (reply,) = await ask(serve(replying(UNKNOWN, " 8")), request(prefill="It is"))
    assert (reply.text, reply.adapted) == ("It is 8", ("prefill unconfirmed",))


@pytest.mark.parametrize(
    "words",
    [
        "Unrecognized request arguments supplied: add_generation_prompt, continue_final_message",
        "This model does not support assistant message prefill.",
        "Expected last role User or Tool but got assistant",
    ],
)
async def test_a_server_that_rejects_a_prefill_is_named(serve, words):
    with pytest.raises(InputError, match="openai:x cannot take prefill"):
        await ask(serve(lambda asked: error(400, words)), request(prefill="It is"))


async def test_a_class_that_is_not_known_to_prefill_is_named():
    with pytest.raises(InputError, match="FakeListChatModel cannot take prefill"):
        await by_object(FakeListChatModel(responses=["8"]), request(prefill="It is"))


@pytest.mark.slow
async def test_anthropic_gets_a_prefill_without_its_last_space(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    server = serve(lambda asked: anthropic(asked) | {"content": [{"type": "text", "text": " 8"}]})
    (reply,) = await by_provider(server, "anthropic", request(prefill="1 + 7 is ", stop=("!",)))
    assert (reply.text, server.requests[0].prompt) == ("1 + 7 is 8", "1 + 7 is")
    assert server.requests[0].body["stop_sequences"] == ["!"]


async def test_stop_sequences_that_are_rejected_are_applied_here(serve):
    words = "Unsupported parameter: 'stop' is not supported with this model."
    script = with_tokens("b", "\n", "c")
    server = serve(lambda asked: error(400, words) if "stop" in asked.body else script(asked))
    (reply,) = await ask(server, request(prefill="a\n", stop=("\n",), logprobs=1), simulated=True)
    assert (reply.text, reply.adapted) == ("a\nb", ("stop",))
    assert [token.text for token in reply.logprobs] == ["b"]


async def test_a_stop_at_the_end_of_thinking_leaves_no_answer(serve):
    (reply,) = await ask(serve(replying(VLLM, "8", "Hm")), request(stop=("</think>",)))
    assert (reply.thinking, reply.text) == ("Hm", "")


@pytest.mark.parametrize(("top", "best"), [(0, ()), (2, (-0.5, -2.0)), (3, (-0.5, -2.0, -9999.0))])
async def test_logprobs(serve, top, best):
    (reply,) = await ask(serve(with_tokens("It", " is")), request(logprobs=top))
    assert reply.logprobs == (Token("It", -0.5, best), Token(" is", -0.5, best))


@pytest.mark.parametrize(
    "script",
    [
        refusing("logprobs", "logprobs is not supported with this model"),
        refusing("logprobs", "top_logprobs must be less than or equal to 5"),
        lambda asked: "No numbers",
        with_tokens("It", top=2),
    ],
)
async def test_a_server_without_enough_logprobs_is_named(serve, script):
    with pytest.raises(InputError, match="openai:x cannot take logprobs=10"):
        await ask(serve(script), request(logprobs=10))


async def test_an_empty_reply_needs_no_logprobs(serve):
    (reply,) = await ask(serve(replying(VLLM, "")), request(prefill="Done.", logprobs=5))
    assert (reply.text, reply.logprobs) == ("Done.", ())


async def test_a_schema_that_is_needed_is_not_dropped(serve):
    server = serve(refusing("response_format", "response_format is not supported"))
    with pytest.raises(InputError, match="openai:x cannot take schema"):
        await ask(server, request(schema='{"type": "object"}', needs_schema=True))
    assert len(server.requests) == 1
