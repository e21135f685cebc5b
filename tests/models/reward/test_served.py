"""Reward models on a server that speaks as vLLM does."""

import math
from contextlib import ExitStack

import pytest
from aiohttp import web

from backtrail.models.base import CallFailed, TryAgain, Unreachable
from backtrail.models.connect import connect, moved, with_defaults
from backtrail.models.reward.local import LocalRewardModel
from backtrail.models.spec import ModelSpec, read_model
from backtrail.records import Message, Request, Usage
from backtrail.support.errors import InputError
from tests.models.reward.vllm import RewardServer, error

STEPS = ",step_token=<extra_0>"
HERE = "http://127.0.0.1:8000"


def sigmoid(logit):
    return 1 / (1 + math.exp(-logit))


def judging(solution="It is 4.", steps=(), question="2 + 2?"):
    return Request((Message("user", question), Message("assistant", solution)), "reward", steps)


def spec(text):
    return ModelSpec(**read_model(text)[1])


async def rewarded(text, *requests):
    model = connect(spec(text))
    try:
        replies = [await model.reward(request, 0) for request in requests or [judging()]]
    finally:
        await model.close()
    return replies if len(replies) > 1 else replies[0]


@pytest.fixture
def vllm():
    with ExitStack() as servers:
        yield lambda *given, **named: servers.enter_context(RewardServer(*given, **named))


@pytest.mark.parametrize(
    ("task", "routes", "logits"),
    [
        ("classify", ["classify"], [0.5]),
        ("classify", ["pooling"], [0.5]),
        ("classify", ["pooling"], 0.5),
        ("classify", ["classify", "pooling"], [0.25, 0.75]),
        ("token_classify", ["classify", "pooling"], [[9], [-3], [0.5]]),
        ("token_classify", ["pooling"], [[0, 9], [1, 1.5]]),
        ("token_classify", ["pooling"], [9, 0.5]),
    ],
)
async def test_every_route_and_shape_is_activated_once(vllm, task, routes, logits):
    server = vllm(lambda _: logits, task, routes)
    first, second = await rewarded(server.model, judging(), judging())
    assert first == second
    assert first.scores == pytest.approx((sigmoid(0.5),))
    assert (first.input_tokens, first.output_tokens, first.estimated) == (5, 0, False)
    asked = server.requests[-1]
    assert asked.body["messages"] == [turn._asdict() for turn in judging().messages]
    refused = [r for r in server.requests if (r.http.path, r.body) != (asked.http.path, asked.body)]
    assert len({(r.http.path, r.body.get("task")) for r in refused}) == len(refused)


async def test_large_rewards_keep_their_order(vllm):
    raw = [-1e4, -800, -30.125, -30, 0, 19.99, 20, 20.01, 30, 30.001, 38, 38.25, 90, 90.5, 1e4]
    server = vllm(lambda asked: [float(asked.prompt)])
    replies = await rewarded(server.model, *(judging(str(reward)) for reward in raw))
    scores = [reply.scores[0] for reply in replies]
    assert scores == sorted(set(scores)) and scores[0] > 0 and scores[-1] < 1
    assert scores[2:] == pytest.approx([sigmoid(reward) for reward in raw[2:]], abs=3e-9)


@pytest.mark.parametrize("logits", [[2.0, 1.0], [1.0, 2.0]])
async def test_a_first_label_that_is_named_positive_is_the_positive_one(vllm, logits):
    server = vllm(lambda _: logits)
    server.labels = {0: "Correct", 1: "Incorrect"}
    assert (await rewarded(server.model)).scores == pytest.approx((sigmoid(logits[0] - logits[1]),))


async def test_each_step_gets_a_score_even_if_the_text_holds_the_step_token(vllm):
    def by_tag(asked):
        text = "".join(turn["content"] for turn in asked.body["messages"])
        return [[0, number] for number in range(text.count("<extra_0>"))]

    server = vllm(by_tag, "token_classify")
    steps = ("One.", "Two <extra_<extra_0>0>.", "Three.")
    reply = await rewarded(server.model + STEPS, judging("\n".join(steps), steps, "<extra_0>?"))
    assert reply.scores == pytest.approx([sigmoid(number) for number in range(3)])
    (asked,) = server.requests
    assert asked.prompt == "One.<extra_0>Two <extra_ 0>.<extra_0>Three.<extra_0>"

    with pytest.raises(InputError, match="step_token=<extra_0>"):
        await rewarded(server.model)
    with pytest.raises(CallFailed, match="0 scores for 3 steps"):
        await rewarded(server.model + ",step_token=<step>", judging("", steps[::2] + steps[:1]))


@pytest.mark.parametrize(
    ("given", "fault", "words"),
    [
        ([0.1, 0.2, 0.3], InputError, "gives 3 numbers"),
        ([math.nan], CallFailed, "no reward"),
        (web.json_response({"data": [{"index": 0}]}), CallFailed, "neither data nor probs"),
        (web.json_response({"data": []}), TryAgain, "not a reward"),
        (web.Response(text="<html>"), TryAgain, "not a JSON object"),
        (error(503, "Busy"), TryAgain, "HTTP 503"),
        (error(401, "Unauthorized"), InputError, "key was refused"),
        (error(400, "you must provide a chat template"), InputError, "--chat-template"),
    ],
)
async def test_what_is_no_reward_never_becomes_a_score(vllm, given, fault, words):
    with pytest.raises(fault, match=words):
        await rewarded(vllm(lambda _: given).model)


async def test_a_text_that_does_not_fit_gets_no_score(vllm):
    refusal = error(400, "This model's maximum context length is 4096 tokens.")
    cut = web.json_response({"data": [{"probs": [1.0]}], "usage": {"prompt_tokens": 2048}})
    for answer in (refusal, cut):
        reply = await rewarded(vllm(lambda _, a=answer: a).model, judging("word " * 5000))
        assert (reply.finish, reply.scores) == ("too_long", ())


async def test_a_server_that_would_ignore_the_request_for_logits_is_refused(vllm):
    with pytest.raises(InputError, match=r"vLLM 0\.10\.2.*0\.11\.1 or later"):
        await rewarded(vllm(lambda _: [1.0], version="0.10.2").model)
    for version in ("0.11.1", "1.0.0", None):
        assert (await rewarded(vllm(lambda _: [0.0], version=version).model)).scores == (0.5,)


async def test_a_chat_server_or_none_is_named_as_the_cause(serve):
    with pytest.raises(InputError, match=r"gives no rewards.*reward:hf:mine.*/classify"):
        await rewarded(f"reward:mine,base_url={serve(str).url}")
    with RewardServer(str) as gone:
        pass
    with pytest.raises(Unreachable):
        await rewarded(gone.model)


async def test_the_key_is_sent_and_never_shown(vllm, monkeypatch):
    monkeypatch.setenv("KEY", "sk-very-secret")
    server = vllm(lambda asked: error(500, f"No: {asked.headers['Authorization']}"))
    with pytest.raises(TryAgain, match=r"No: Bearer \*\*\*$") as raised:
        await rewarded(server.model + ",api_key_env=KEY")
    assert raised.value.refused  # So the run's cap counts no tokens for it.


def test_calls_are_filed_by_server_and_step_token():
    def filed(text):
        return connect(spec(f"reward:m,base_url={text}"), offline=True).identity

    for end in ("/", "/v1", "/v1/", "/pooling", "/classify"):
        assert filed(HERE + end) == filed(HERE)
    assert filed(HERE) != filed(HERE + STEPS) != filed(HERE + ",step_token=<step>")
    assert filed(HERE) != filed(HERE + "/other/v1") == filed(HERE + "/other")


async def test_what_it_is_and_costs_is_known_without_a_call():
    whole = connect(spec(f"reward:m,base_url={HERE},input_price=2"), offline=True)
    stepwise = connect(spec(f"reward:m,base_url={HERE}{STEPS}"), offline=True)
    chat = connect(spec(f"openai:m,base_url={HERE}"), offline=True)
    kinds = [(model.gives_rewards, model.rewards_steps) for model in (whole, stepwise, chat)]
    assert kinds == [(True, False), (True, True), (False, False)]
    bound = whole.input_bound(judging())
    assert whole.reservation(judging()) == Usage(1, bound, 0, bound * 2 / 1e6)
    for refused in (whole.generate, whole.choose):
        with pytest.raises(InputError, match="judge=@rm"):
            await refused(judging(), 0)
    with pytest.raises(InputError, match="step_token is for a reward"):
        spec(f"openai:m{STEPS}")


def test_it_is_served_if_there_is_an_address_unless_it_says_hf(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-run")

    def in_run(given, base_url):
        return with_defaults(given, base_url, on_openai=True)

    def is_local(given, base_url):
        return isinstance(connect(in_run(given, base_url)), LocalRewardModel)

    plain, own = spec("reward:m"), spec(f"reward:m,base_url={HERE}/own")
    assert is_local(plain, None) and is_local(spec("reward:hf:m"), HERE)
    assert not is_local(plain, HERE) and not is_local(own, None)
    assert (in_run(own, HERE), in_run(plain, HERE).api_key_env) == (own, "OPENAI_API_KEY")
    # A resumed run with a new address keeps its calls.
    for old in (None, f"{HERE}/v1"):
        before, after = in_run(plain, old), in_run(moved(plain, old), f"{HERE}/new/v1")
        assert connect(before).identity == connect(after).identity
