"""Each test fails if the rule that defines its controller is broken."""

import inspect
import math
from collections import Counter

import pytest

import backtrail
from backtrail import InputError
from backtrail.records import Token
from backtrail.search.controller import CONTROLLERS
from backtrail.testing import completion
from tests.sums import SUMS, run_sums


def in_turn(*replies):
    waiting = iter(replies)
    return lambda asked: next(waiting)


def only(run):
    (episode,) = run.episodes()
    assert not episode.error
    return episode


@pytest.mark.parametrize(
    "name", ["self-refine", "reflexion", "debate", "deepconf", "budget-forcing"]
)
def test_it_is_short(name):
    source = inspect.getsource(inspect.getmodule(CONTROLLERS.find(name)))
    assert len(source.splitlines()) <= 60


def test_self_refine_sees_all_its_feedback_and_stops_when_that_finds_no_fault(serve):
    said = ["Answer: 1", "Too low.\nVerdict: wrong", "Answer: 9", "Too high. Verdict: incorrect"]
    server = serve(in_turn(*said, "Answer: 7", "**Verdict:** Correct"))
    assert only(run_sums(server, "self-refine")).outcome == "correct"
    prompts = [asked.prompt for asked in server.requests]
    assert len(prompts) == 6 and "Answer: 9" in prompts[3]
    assert [text in prompts[4] for text in said] == [True] * 4


def test_self_refine_returns_its_last_answer_and_not_the_commonest(serve):
    server = serve(in_turn("Answer: 1", "No.", "Answer: 1", "No.", "Answer: 7"))
    assert only(run_sums(server, "self-refine:rounds=2")).outcome == "correct"
    assert len(server.requests) == 5


def reflecting(accepted):
    lessons = iter(range(1, 100))

    def script(asked):
        if "or impossible" in asked.prompt:
            return "sure" if f"Answer: {accepted}" in asked.prompt else "impossible"
        if "was not accepted" in asked.prompt:
            return f"Lesson {next(lessons)}"
        seen = [n for n in range(1, 9) if f"Lesson {n}" in asked.prompt]
        return f"Answer: {7 + max(seen, default=0)}"

    return script


def test_reflexion_retries_on_the_judges_word_though_the_answer_was_right(serve):
    server = serve(reflecting(accepted=10))
    episode = only(run_sums(server, "reflexion:memory=2,trials=9,judge_by=choose"))
    assert (episode.answer, episode.diagnosis.first_attempt) == ({"answer": "10"}, True)
    last = server.requests[-2].prompt
    assert [f"Lesson {n}" in last for n in (1, 2, 3)] == [False, True, True]
    assert "Answer: 9" not in last


def test_reflexion_stops_on_the_judges_word_though_the_answer_is_wrong(serve):
    server = serve(reflecting(accepted=7))
    assert only(run_sums(server, "reflexion:judge_by=choose", seed=1)).outcome == "wrong"
    assert len(server.requests) == 2


def test_in_a_debate_each_model_reads_the_others_and_the_last_round_votes(serve):
    first, last = {"a": 1, "b": 1, "c": 7}, {"a": 1, "b": 7, "c": 7}

    def speaker(name):
        return lambda asked: (
            f"I am {name}.\nAnswer: {(last if asked.body['messages'][1:] else first)[name]}"
        )

    servers = {name: serve(speaker(name)) for name in "abc"}
    models = {name: server.model for name, server in servers.items()}
    run = backtrail.run(SUMS, strategies="debate:solver=@a,others=@b,@c", models=models, limit=1)

    assert only(run).outcome == "correct"
    assert {role: u.calls for role, u in only(run).roles.items()} == dict.fromkeys(
        ["solver", "solver 2", "solver 3"], 2
    )
    for name, server in servers.items():
        task, own, others = (turn["content"] for turn in server.requests[1].body["messages"])
        assert task.splitlines()[0] in others
        assert own.startswith(f"I am {name}")
        assert {n for n in "abc" if f"I am {n}" in others} == set("abc") - {name}


def confident(*samples):
    """Each sample is an answer and its tokens' confidences."""
    waiting = iter(samples)

    def script(asked):
        answer, confidences = next(waiting)
        top = [[{"token": "t", "logprob": -c + d} for d in (0.5, -0.5)] for c in confidences]
        content = [{"token": "t", "logprob": -0.1, "top_logprobs": each} for each in top]
        return completion(asked, f"Answer: {answer}", logprobs={"content": content})

    return script


STEADY, DIPS, FADES = (7, [5] * 20), (8, [9] * 9 + [1, 1] + [9] * 9), (9, [12] * 18 + [2, 2])


@pytest.mark.parametrize(
    ("options", "samples", "answer"),
    [
        ("keep=1", [(1, [2]), (1, [2]), (7, [5])], "7"),  # By weight, not by count.
        ("keep=1", [(1, [3]), (1, [3]), (7, [5])], "1"),
        ("keep=0.3", [(1, [3]), (1, [3]), (7, [5])], "7"),  # Only the most confident vote.
        ("keep=0.1,measure=lowest", [STEADY, DIPS, FADES], "7"),
        ("keep=0.1,measure=bottom", [STEADY, DIPS, FADES], "7"),
        ("keep=0.1,measure=tail", [STEADY, DIPS, FADES], "8"),
        ("keep=0.1,measure=mean", [STEADY, DIPS, FADES], "9"),
    ],
)
def test_deepconf_filters_and_weighs_by_confidence(serve, options, samples, answer):
    server = serve(confident(*samples))
    run = run_sums(server, f"deepconf:samples=3,top=2,window=2,{options}")
    assert only(run).answer == {"answer": answer}


def test_deepconf_takes_the_mean_of_the_worst_tenth_of_the_windows():
    tokens = [Token("t", 0, (-c,)) for c in [1, 3, *[9] * 18]]
    deepconf = CONTROLLERS.find("deepconf")(window=1)
    assert math.isclose(deepconf.confidence(backtrail.Reply(logprobs=tuple(tokens))), 2)


def test_deepconf_votes_among_the_samples_that_its_budget_paid_for(serve):
    server = serve(confident((1, [2]), (7, [5]), (1, [2])))
    episode = only(run_sums(server, "deepconf:top=2", budgets="calls=3"))
    assert (episode.outcome, episode.stop, len(server.requests)) == ("correct", "budget", 3)


def test_a_server_without_log_probabilities_is_refused_by_name(serve):
    with pytest.raises(InputError, match=r"openai:scripted.*log"):
        run_sums(serve(lambda asked: "Answer: 7"), "deepconf:samples=2")


def continuing(*parts):
    """Goes on from a prefill, which it repeats as llama-server does."""
    waiting = iter(parts)

    def script(asked):
        prefill = asked.prompt if asked.body["messages"][-1]["role"] == "assistant" else ""
        reply = completion(asked, next(waiting))
        reply["choices"][0]["message"]["content"] = (
            prefill + reply["choices"][0]["message"]["content"]
        )
        return reply

    return script


def test_budget_forcing_takes_back_the_end_of_the_thinking(serve):
    ends = [f"</think>\nAnswer: {n}" for n in (1, 2, 7)]
    server = serve(continuing(f"<think>One.{ends[0]}", f" two.{ends[1]}", f" seven.{ends[2]}"))
    assert only(run_sums(server, "budget-forcing")).outcome == "correct"
    assert [asked.prompt for asked in server.requests[1:]] == [
        "<think>\nOne.\n\nWait,",
        "<think>\nOne.\n\nWait, two.\n\nWait,",
    ]


def test_budget_forcing_takes_back_the_answer_of_a_model_that_does_not_think(serve):
    server = serve(continuing("It is one.\n\n**Answer:** 1", " it is seven.\nAnswer: 7"))
    assert only(run_sums(server, "budget-forcing:waits=1")).outcome == "correct"
    assert server.requests[1].prompt == "It is one.\n\nWait,"


def test_budget_forcing_makes_the_model_answer_at_its_limit(serve):
    server = serve(continuing("<think>Short.</think>Answer: 1", " and on" * 99, " 7"))
    episode = only(run_sums(server, "budget-forcing:limit=20"))
    assert Counter(episode.replies["solver"]) == {"read": 2} and episode.outcome == "correct"
    assert [asked.body["max_tokens"] for asked in server.requests[:2]] == [20, 13]
    assert server.requests[2].prompt.endswith("\n</think>\n\nAnswer:")
