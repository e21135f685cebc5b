"""self-consistency, best-of-n, aggregate and ab-mcts: what is drawn, and what wins."""

import random
import re
from collections import Counter

import pytest

from backtrail.search.controllers.ab_mcts import History, descend
from tests.search.toy import Model, play, play_many


def test_the_majority_wins_and_spellings_of_one_answer_vote_together(serve):
    assert play(serve(Model(answers="aa aa bb BB Bb")), "self-consistency").answer == "bb"


def test_unfinished_and_unreadable_answers_do_not_vote(serve):
    played = play(serve(Model(answers="a a ? ? bb")), "self-consistency")
    assert played.answer == "bb"


def test_a_tie_breaks_by_seed_and_not_by_order(serve):
    def winners():
        seen = {}

        def script(asked):
            return f"Answer: {seen.setdefault(asked.body['seed'], ['aa', 'bb'][len(seen) % 2])}"

        episodes = play_many(serve(script), "self-consistency:samples=2", 12)
        assert all(played["add"] == ["aa", "bb"] for played in episodes)
        return [played.answer for played in episodes]

    first = winners()
    assert (set(first), first) == ({"aa", "bb"}, winners())


def test_a_vote_by_parts_can_elect_an_answer_that_nobody_gave(serve):
    model = Model(answers="abb bab bba")
    assert play(serve(model), "self-consistency:samples=3,vote=parts", secret="bbb").answer == "bbb"


def test_the_samples_that_the_budget_paid_for_still_vote(serve):
    played = play(serve(Model(answers="aa bb bb aa aa")), "self-consistency", "calls=3")
    assert (played.answer, played.stop) == ("bb", "budget")


@pytest.mark.parametrize(
    ("answers", "calls", "winner"),
    [
        ("bb bb aa aa aa aa aa", 2, "bb"),
        ("aa ab aa ba aa ab bb bb", 8, "bb"),
        ("aa bb bb aa ab bb ba bb ab", 9, "bb"),
        ("? ? aa ? bb bb aa", 6, "bb"),
    ],
)
def test_early_stopping_needs_one_whole_window_to_agree(serve, answers, calls, winner):
    played = play(serve(Model(answers=answers)), "self-consistency:samples=9,window=2")
    assert (played.episode.usage.calls, played.answer) == (calls, winner)


@pytest.mark.parametrize(("pick", "winner"), [("top", "ab"), ("weighted", "bb")])
def test_best_of_n_takes_the_top_score_or_the_largest_sum(serve, pick, winner):
    model = Model({"aa": 0.1, "ab": 0.9, "bb": 0.6}, answers="aa aa aa ab bb bb")
    assert play(serve(model), f"best-of-n:samples=6,pick={pick}").answer == winner
    # One answer may come of sound reasoning or not, so each solution is judged.
    assert sorted(model.judged) == model.answers.split()


def test_best_of_n_does_not_spend_its_whole_budget_before_judging(serve):
    model = Model({"bb": 0.4}, otherwise=0.1, answers="aa bb aa aa aa")
    played = play(serve(model), "best-of-n:samples=50,judge_by=choose", "calls=6")
    assert (played.answer, played.stop) == ("bb", "budget")


def test_listed_samples_differ():
    played = play(None, "best-of-n:solver=listed,judge=rules,samples=40", secret="bab")
    assert played.answer == "bab"


def test_each_generation_is_written_from_groups_of_the_one_before(serve):
    model = Model(answers="aa aa aa aa ab ab ab ab bb ba bb aa")
    played = play(serve(model), "aggregate:samples=4,group=2,rounds=2")
    shown = [tuple(map(int, re.findall(r"Thought (\d+)", prompt))) for prompt in played.prompts]
    assert shown[:4] == [()] * 4
    for generation, parents in ((shown[4:8], range(4)), (shown[8:], range(4, 8))):
        assert all(len(set(group)) == 2 and set(group) <= set(parents) for group in generation)
        assert len(set(generation)) > 1
    assert (len(shown), played.answer) == (12, "bb")


def test_aggregate_votes_among_its_latest_answers_when_the_budget_ends(serve):
    model = Model(answers="aa aa aa aa ab bb bb")
    played = play(serve(model), "aggregate:samples=3", "calls=7")
    assert (played.answer, played.stop) == ("bb", "budget")


def choices(trials):
    history, rng = History(), random.Random(0)
    for lineage, node, score in trials:
        history.add(lineage, [node], score)
    return Counter(descend(history, rng) for _ in range(1000))


def test_ab_mcts_widens_where_new_answers_pay_and_deepens_where_refining_does():
    def trials(new, refined):
        roots = [((), n, new) for n in range(1, 7)]
        return roots + [((1,), n, refined) for n in range(7, 13)]

    assert choices(trials(new=0.9, refined=0.1))[()] > 970
    assert choices(trials(new=0.1, refined=0.9))[()] < 30
    assert 430 < choices(trials(new=0.5, refined=0.5))[()] < 570


def test_ab_mcts_refines_the_better_answer_more_often_but_not_always():
    picked = choices([((), 1, 0.1), ((), 2, 0.9)])
    assert picked[(2,)] > 4 * picked[(1,)] > 0


def test_ab_mcts_refines_with_the_judges_feedback_and_returns_the_best(serve):
    model = Model({"ab": 0.4}, otherwise=0.1, answers="aa ab aa ba")
    played = play(serve(model), "ab-mcts:samples=12", links=[(0, 1)])
    asked = [prompt for prompt in played.prompts if "Guess" in prompt]
    refinements = [prompt for prompt in asked if "earlier attempt" in prompt]
    assert len(asked) == 12 and 0 < len(refinements) < 11
    for prompt in refinements:
        word = re.search(r"Answer: (\w+)", prompt)[1]
        assert f"- {word} (False: <{word}>)" in prompt
    assert played.answer == "ab"


def test_ab_mcts_stops_at_a_score_that_nothing_can_beat(serve):
    played = play(serve(Model(answers="aa ? bb aa")), "ab-mcts:judge=rules")
    assert (played.answer, played.episode.usage.calls) == ("bb", 3)
