"""How particular servers word their refusals and count their tokens."""

import traceback

import pytest
from aiohttp import web

import backtrail
from backtrail.models.base import CallFailed, TryAgain
from backtrail.models.chat.http import ChatEndpoint
from backtrail.models.chat.replicas import EndpointModel
from backtrail.models.connect import connect
from backtrail.models.prices import price_of
from backtrail.models.spec import ModelSpec
from backtrail.records import Message, Request
from backtrail.testing import completion
from tests.models.chat.test_servers import KEY, error, only_call
from tests.models.test_choices import choose, position
from tests.sums import SUMS, adds, run_sums


def request(text="What is 1 + 7?", **sampling):
    return Request((Message("user", text),), **sampling)


async def ask(server, *requests, **settings):
    """One attempt at each request, by one model."""
    spec = {"model": "openai:x", "base_url": server.url, **settings}
    model = connect(ModelSpec(**spec))
    try:
        return [await model.generate(each, 1) for each in requests or [request()]]
    finally:
        await model.close()


def refusing(name, words, status=400):
    return lambda asked: error(status, words) if name in asked.body else adds(asked)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "temperature",
            "Unsupported value: 'temperature' does not support 0 with this model. "
            "Only the default (1) value is supported.",
        ),
        ("temperature", "`temperature` is deprecated for this model."),
        ("temperature", "`temperature` may only be set to 1 when thinking is enabled."),
        ("temperature", "`temperature` and `top_p` cannot both be specified for this model."),
        ("seed", 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'),
        ("seed", "[{'type': 'extra_forbidden', 'loc': ['body', 'seed'], 'input': 1}]"),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        ("reasoning_effort", '"llama3" does not support thinking'),
    ],
)
async def test_each_wording_of_a_rejected_parameter(serve, name, words):
    asked = request(top_p=0.9, reasoning_effort="low")
    (reply,) = await ask(serve(refusing(name, words)), asked)
    assert (reply.text, reply.adapted) == ("Answer: 8", (name,))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("reasoning_effort", "Unsupported value: 'reasoning_effort' does not support 'low'."),
        ("temperature", "temperature: range: 0..1"),
        ("top_p", "`top_p` must be greater than or equal to 0.95 or unset when thinking is on."),
        ("max_tokens", "max_tokens is too large: 1024. This model supports at most 512."),
        ("max_tokens", "`max_tokens` must be greater than `thinking.budget_tokens`."),
    ],
)
async def test_a_rejected_value_is_never_replaced_by_the_default(serve, name, words):
    server = serve(refusing(name, words))
    with pytest.raises(backtrail.InputError, match=f"rejects {name}="):
        await ask(server, request(temperature=1.5, top_p=0.9, reasoning_effort="low"))
    assert len(server.requests) == 1


async def test_a_temperature_that_is_refused_with_thinking_is_still_sent_without(serve):
    def script(asked):
        both = {"temperature", "reasoning_effort"} <= asked.body.keys()
        return error(400, "Unsupported parameter: 'temperature'") if both else adds(asked)

    server = serve(script)
    replies = await ask(server, request(reasoning_effort="high"), request(temperature=0.7))
    assert [reply.adapted for reply in replies] == [("temperature",), ()]
    assert server.requests[-1].body["temperature"] == 0.7


@pytest.mark.parametrize(
    ("most", "words", "adapted"),
    [
        (5, "Invalid value for 'top_logprobs': must be less than or equal to 5.", "top_logprobs"),
        (
            5,
            "Requested sample logprobs of 20, which is greater than max allowed: 5",
            "top_logprobs",
        ),
        (0, "Requested sample logprobs of 20, which is greater than max allowed: 0", "logprobs"),
    ],
)
async def test_a_limit_on_top_logprobs_asks_for_fewer(serve, most, words, adapted):
    def script(asked):
        if asked.body.get("top_logprobs", 0) > most:
            return error(400, words)
        shares = {"content": [position("Yes", {"Yes": 0.6, "No": 0.2})]}
        return completion(asked, "Yes", logprobs=shares if "logprobs" in asked.body else None)

    reply = await choose(serve(script))
    assert reply.adapted == (adapted,)
    assert reply.probabilities[0] == pytest.approx(0.75 if most else 1)


def upstream(words):
    return error(400, "Provider returned error", code=400, metadata={"raw": words})


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: error(400, "Too many tokens.", code="context_length_exceeded"),
        lambda: error(400, "'max_tokens' is too large. This model's maximum context length is 8"),
        lambda: web.json_response(
            {"object": "error", "message": "maximum model length"}, status=400
        ),
        lambda: error(400, "prompt is too long: 250000 tokens > 200000 maximum"),
        lambda: error(400, "The input token count (9) exceeds the maximum allowed (8)."),
        lambda: upstream("prompt is too long"),
    ],
)
async def test_each_wording_of_a_prompt_that_is_too_long(serve, refusal):
    (reply,) = await ask(serve(lambda asked: refusal()))
    assert reply.finish == "too_long"


ECHO = "[{'msg': 'Bad', 'input': {'temperature': 0, 'content': 'unknown context window'}}]"
CUT = '{"choices": [{"message": {"content": "The credit balance and the context window'


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (lambda a: error(500, "Context size has been exceeded."), TryAgain),
        (lambda a: error(402, "Insufficient credits in flight", {"Retry-After": "1"}), TryAgain),
        (lambda a: completion(a, "Answer: 3", finish_reason="abort"), TryAgain),
        (lambda a: completion(a, "Answer: 3", finish_reason="error"), TryAgain),
        (lambda a: web.Response(text=CUT), TryAgain),
        (lambda a: error(400, ECHO), CallFailed),
        (lambda a: error(429, "Request too large for x on tokens per min (TPM)"), CallFailed),
        (lambda a: error(403, "Request blocked by a guardrail"), CallFailed),
        (lambda a: error(400, "API key not valid."), backtrail.InputError),
        (lambda a: error(407, "Proxy Authentication Required"), backtrail.InputError),
        (lambda a: error(403, "Key limit exceeded"), backtrail.RunHalted),
        (lambda a: error(400, "You have reached your API usage limits."), backtrail.RunHalted),
    ],
)
async def test_a_fault_is_not_taken_for_one_that_it_resembles(serve, fault, kind):
    server = serve(fault)
    with pytest.raises(kind) as raised:
        await ask(server)
    assert (raised.type, len(server.requests)) == (kind, 1)


async def test_thinking_that_ends_in_an_error_at_the_cap_is_truncated_and_charged(serve):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    (reply,) = await ask(serve(lambda asked: error(400, words)), request(max_tokens=16))
    assert (reply.finish, reply.output_tokens, reply.estimated) == ("length", 16, True)


@pytest.mark.parametrize("reason", ["content_filter", "model_length"])
async def test_a_reply_that_the_server_ended_early_is_truncated(serve, reason):
    (reply,) = await ask(serve(lambda a: completion(a, "Answer: 3", finish_reason=reason)))
    assert reply.finish == "length"


def counting(**usage):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, **usage}
    return lambda asked: completion(asked, adds(asked)) | {"usage": usage}


async def test_counts_that_cannot_be_true_are_not_taken(serve):
    (free,) = await ask(serve(counting(completion_tokens=0)))
    assert (free.input_tokens, free.output_tokens > 0, free.estimated) == (1000, True, True)
    (cached,) = await ask(serve(counting(prompt_cache_hit_tokens=5000)))
    assert cached.cached_tokens == 1000


async def test_ollamas_cuts(serve, capsys, caplog):
    long = request("Count many things. " * 700 + "What is 1 + 7?")
    (halved,) = await ask(serve(counting(prompt_tokens=1026)), long)
    assert halved.finish == "too_long"

    full = counting(prompt_tokens=2048)
    await ask(serve(full), long)
    ollama = serve(lambda asked: full(asked) | {"system_fingerprint": "fp_ollama"})
    assert {reply.finish for reply in await ask(ollama, long, long)} == {"stop"}
    assert ("".join(capsys.readouterr()) + caplog.text).count("may have cut it") == 1


OFF, ON = {"id": "context-compression", "enabled": False}, {"id": "context-compression"}


@pytest.mark.parametrize(
    ("own", "sent"), [([], [OFF]), ([{"id": "web"}], [{"id": "web"}, OFF]), ([ON], [ON])]
)
async def test_openrouter_is_told_not_to_shorten_prompts(serve, own, sent):
    server = serve(adds)
    spec = ModelSpec(model="openai:x", input_price=0, output_price=0, body={"plugins": own})
    local = ChatEndpoint(model="x", base_url=server.url)
    model = EndpointModel(spec, [local], "https://openrouter.ai/api/v1", ())
    await model.generate(request(), 1)
    await model.close()
    assert server.requests[0].body["plugins"] == sent


@pytest.mark.parametrize(("own_key", "usd"), [(False, 0.25), (True, None)])
def test_openrouters_bill_is_the_money_spent_unless_it_is_only_a_fee(serve, own_key, usd):
    assert only_call(run_sums(serve(counting(cost=0.25, is_byok=own_key))))[1].usd == usd


def test_a_long_prompt_puts_the_whole_call_in_a_dearer_tier():
    price = price_of(ModelSpec(model="anthropic:claude-sonnet-4-5"), "")
    assert price.of(200_000, 1000) == pytest.approx(0.2 * 3 + 0.001 * 15)
    assert price.of(300_000, 1000, 100_000) == pytest.approx(0.2 * 6 + 0.1 * 0.6 + 0.001 * 22.5)
    flex = ModelSpec(model="openai:gpt-4o", body={"service_tier": "flex"})
    assert price_of(flex, "https://api.openai.com/v1") is None


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"body": {"api_key": KEY}}, "would be stored"),
        ({"body": {"client_kwargs": {"headers": {"Authorization": KEY}}}}, "would be stored"),
        ({"body": {"anthropic_proxy": f"http://me:{KEY}@127.0.0.1:1"}}, "would be stored"),
        ({"api_key_env": KEY}, "not a key"),
        ({"api_key_env": KEY.replace("-", "_")}, "not a key"),
        ({"headers": f"Authorization: {KEY}"}, "are tables"),
        ({"base_url": f"me:{KEY}@127.0.0.1:1/v1"}, "is no address"),
        ({"body": {"temperature": 1}}, "Move it out of body"),
        ({"body": {"n": 5}}, "cannot hold n"),
    ],
)
def test_a_misplaced_key_or_setting_is_refused_and_not_repeated(serve, settings, said):
    model = {"model": "openai:x", "base_url": serve(adds).url, **settings}
    with pytest.raises(backtrail.InputError, match=said) as refused:
        backtrail.run(SUMS, strategies="zero-shot", models={"m": model}, limit=1)
    assert KEY[-16:] not in str(refused.value)


@pytest.mark.parametrize("place", ["body", "proxy", "password"])
async def test_no_form_of_a_key_is_in_an_error_or_its_traceback(serve, monkeypatch, place):
    server = serve(lambda a: error(400, f"Bad: {KEY} {a.headers.get('Authorization')}"))
    monkeypatch.setenv("GATEWAY", KEY)
    with_password = server.url.replace("//", f"//me:{KEY}@")
    if place == "proxy":
        monkeypatch.setenv("http_proxy", with_password.removesuffix("/v1"))
    settings = {
        "body": {"body": {"api_key": "${GATEWAY}"}},
        "password": {"base_url": with_password},
    }
    with pytest.raises(CallFailed) as raised:
        await ask(server, **settings.get(place, {}))
    assert str(raised.value).endswith("*** Basic ***" if place == "password" else "*** None")
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert server.requests[0].body.get("api_key") == (KEY if place == "body" else None)
