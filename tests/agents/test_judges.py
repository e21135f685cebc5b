"""Verdicts: how they are read, and how several judges come to one."""

from itertools import cycle

import pytest

from backtrail.agents.oracle import OracleJudge
from tests.search.toy import Model, Secret, Word, Words, play
from tests.sums import adds, run_sums

ONE_CLAIM = {"secret": "a", "letters": "a", "links": [(0,)]}


def judged(server, options="", budget=None, **settings):
    return play(server, f"greedy:proposer=listed,{options}", budget, **ONE_CLAIM | settings)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Sure.", "sound"),
        ("**Yes**", "sound"),
        ("No, it is not.", "broken"),
        ("<think>Yes? Yes!</think>No", "broken"),
        ("I cannot tell.", "unknown"),
        ("", "unknown"),
    ],
)
def test_a_verdict_is_read_as_a_person_would(serve, reply, verdict):
    assert judged(serve(lambda asked: reply)).node("a").verdict == verdict


@pytest.mark.parametrize(("reply", "told"), [("I cannot say.", True), ("Sure", False)])
def test_a_report_tells_of_a_judge_that_gives_no_verdict(serve, reply, told):
    server = serve(lambda asked: reply if "impossible" in asked.prompt else adds(asked))
    report = str(run_sums(server, "best-of-n:samples=1").report())
    assert ("The judge gave no verdict on 1 state in" in report) == told


def test_no_verdict_ranks_between_a_pass_and_a_failure(serve):
    model = Model({"a": "Impossible", "b": "Hmm", "c": "**Likely**", "d": "Sure."})
    played = judged(serve(model), letters="abcd", links=None)
    assert [played.node(word).score for word in "abcd"] == [0.01, 0.5, 0.6, 1]
    assert played.node("b").verdict == "unknown"


def test_a_score_is_the_product_of_the_claims_and_each_is_asked_once(serve):
    model = Model({"a": 0.8, "aa": 0.6})
    played = judged(serve(model), secret="aa", links=[(0,), (0, 1)])
    assert (played.node("aa").score, model.judged) == (pytest.approx(0.48), ["a", "aa"])


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Yes, let me see. It would be true if it fitted.\nVerdict: no", "broken"),
        ("No fault at first sight.\n**VERDICT:** Yes\nI hope that helps.", "sound"),
        ("Verdict: yes\nWait, that was hasty.\nVerdict: no", "broken"),
        ("Sure, let me think.\nIt is hard to tell.", "unknown"),
        ("Verdict: yes, or so I thought, " + "and so on " * 900, "unknown"),
    ],
    ids=["last", "marked", "corrected", "none", "cut off"],
)
def test_a_judge_that_reasons_is_held_to_its_conclusion(serve, reply, verdict):
    server = serve(lambda asked: reply)
    assert judged(server, "judge_by=reason,judge_max_tokens=1024").node("a").verdict == verdict
    (asked,) = server.requests
    assert "step by step" in asked.prompt and asked.body["max_tokens"] > 100


def test_a_judge_can_reason_about_a_whole_state_and_about_a_vote(serve):
    rated = judged(serve(lambda asked: "Not sure.\nVerdict: likely"), "judge_by=reason", links=None)
    assert rated.node("a").score == 0.6
    server = serve(lambda asked: "A looks fine, but\nVerdict: B")
    voted = play(server, "beam:proposer=listed,rank=vote,judge_by=reason,width=1")
    assert voted.answer == "bb" and "A) b | a\nB) b | b" in voted.prompts[-1]


@pytest.mark.parametrize(
    ("replies", "score", "verdict"),
    [("yes no yes", 2 / 3, "sound"), ("no hmm no", 0.01, "broken"), ("yes no hmm", 0.5, "unknown")],
)
def test_several_judges_are_averaged_over_those_that_answer(serve, replies, score, verdict):
    said = iter(replies.split())
    server = serve(lambda asked: next(said))
    node = judged(server, "judges=3").node("a")
    assert (node.score, node.verdict, node.calls) == (pytest.approx(score), verdict, [0, 1, 2])
    assert {asked.body["temperature"] for asked in server.requests} == {0.7}


def debating(verdicts):
    said = cycle(enumerate(verdicts.split()))
    return lambda asked: "Reason {}.\nVerdict: {}".format(*next(said))


def test_in_a_debate_each_reads_the_others_and_the_last_round_decides(serve):
    server = serve(debating("yes yes no no no yes"))
    node = judged(server, "judge_by=debate").node("a")
    assert (node.verdict, node.score) == ("broken", pytest.approx(1 / 3))
    for own, asked in enumerate(server.requests[3:]):
        assert f"Reason {own}" in asked.body["messages"][1]["content"]
        assert [f"Reason {n}" in asked.prompt for n in range(3)] == [n != own for n in range(3)]


@pytest.mark.parametrize(("verdicts", "calls"), [("no no", 2), ("yes no no no", 4), ("yes no", 8)])
def test_a_debate_ends_at_agreement_or_its_last_round(serve, verdicts, calls):
    server = serve(debating(verdicts))
    judged(server, "judge_by=debate,judges=2,judge_rounds=4")
    assert len(server.requests) == calls


def test_a_debate_that_the_budget_cuts_short_keeps_its_last_whole_round(serve):
    played = judged(serve(debating("yes yes no no no no")), "judge_by=debate", "calls=5")
    assert (played.stop, played.node("a").score) == ("budget", pytest.approx(2 / 3))


def test_an_oracle_errs_at_its_rate_and_on_the_same_states_in_every_arm():
    settings = {"secret": "a", "letters": "".join(map(chr, range(0x4E00, 0x4E00 + 400)))}
    arms = [
        play(None, f"{name}:proposer=listed,judge=oracle,judge_error=0.3", **settings)
        for name in ("greedy", "beam")
    ]
    first, second = ([node.verdict for node in played.trace.nodes[1:]] for played in arms)
    assert first == second
    assert first.count("sound") / 400 == pytest.approx(0.3, abs=0.06)


async def test_an_oracle_that_errs_does_not_give_the_truth_away_in_its_feedback():
    states = [tuple(word) for word in ("b", "ba", "bab", "baba")]
    blamed = set()
    for seed in "abcdefghijklmnop":
        judge = OracleJudge(Word(Words(secret="bbbb")), Secret("bbbb"), 0.4, seed)
        verdicts = [v async for _, v in judge.judge(states)]
        rejected = [depth for depth, v in enumerate(verdicts, 1) if v.status == "broken"]
        assert all(len(v.failed[0].moves) == rejected[0] for v in verdicts if v.failed)
        blamed |= set(rejected[:1])
    assert blamed > {2}
