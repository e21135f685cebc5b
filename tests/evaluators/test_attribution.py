"""Faults are planted with the oracle agents, one kind at a time, and must be named."""

import re
from collections import Counter

import pytest
from aiohttp import web

import backtrail
from backtrail.evaluators.attribution import diagnose
from backtrail.records import Diagnosis, Event, Node, Trace
from tests.reports import journals
from tests.sums import adds, run_sums

SEARCHES = ["greedy:", "staged:", "tot:", "tot:prune=0.5,", "beam:", "verify-all:"]
TOO_LONG = {"error": {"message": "This model's maximum context length is 8 tokens."}}


def played(strategy, limit=12):
    return backtrail.run("crosswords", strategies=strategy, limit=limit, progress=False).episodes()


def causes(episodes):
    assert all(e.diagnosis.cause is None for e in episodes if e.outcome == "correct")
    return Counter(e.diagnosis.cause for e in episodes if e.outcome != "correct")


@pytest.mark.slow
@pytest.mark.parametrize("search", SEARCHES)
def test_a_faulty_proposer_is_blamed_and_a_perfect_judge_is_not(search):
    episodes = played(f"{search}proposer=oracle,error=0.6,judge=oracle")
    assert set(causes(episodes)) == {"never_proposed"}
    assert not any(e.diagnosis.false_accepts or e.diagnosis.false_rejects for e in episodes)


@pytest.mark.parametrize("search", ["staged:", "tot:prune=0.5,"])
def test_a_judge_that_rejects_right_moves_has_pruned_them(search):
    episodes = played(f"{search}proposer=oracle,judge=oracle,judge_error=0.3")
    assert set(causes(episodes)) == {"pruned"}
    assert all(e.diagnosis.false_rejects for e in episodes if e.outcome != "correct")


@pytest.mark.slow
@pytest.mark.parametrize("search", SEARCHES)
def test_a_proposer_that_lists_every_move_is_never_blamed_for_a_faulty_judge(search):
    found = causes(played(f"{search}proposer=listed,judge=oracle,judge_error=0.3"))
    assert found and set(found) <= {"pruned", "not_selected", "false_accept"}


@pytest.mark.parametrize("search", SEARCHES[:-1])
def test_perfect_agents_fail_only_for_the_step_limit(search):
    assert set(causes(played(f"{search}proposer=oracle,judge=oracle,steps=1", 4))) == {"budget"}


def test_a_judge_is_not_blamed_where_no_further_answer_would_have_come():
    strategy = "best-of-n:samples=3,solver=oracle,error=1,judge=oracle,judge_error=0.3"
    assert set(causes(played(strategy, 30))) == {"never_proposed"}


def test_a_right_answer_that_is_outvoted_was_not_selected():
    episodes = played("self-consistency:solver=oracle,error=0.3", 20)
    assert set(causes(episodes)) == {"not_selected", "never_proposed"}
    for episode in (e for e in episodes if e.outcome != "correct"):
        assert episode.diagnosis.any_candidate == (episode.diagnosis.cause == "not_selected")


def test_the_judges_error_rates_are_the_planted_one():
    found = [e.diagnosis for e in played("beam:proposer=listed,judge=oracle,judge_error=0.2", 80)]
    rejects = sum(d.false_rejects for d in found) / sum(d.judged_right for d in found)
    accepts = sum(d.false_accepts for d in found) / sum(d.judged_wrong for d in found)
    assert (rejects, accepts) == pytest.approx((0.2, 0.2), abs=0.05)


def test_a_perfect_judge_only_ever_fixes_a_first_attempt():
    episodes = played("verify-all:proposer=oracle,error=0.2,judge=oracle", 20)
    solved = [e.diagnosis for e in episodes if e.outcome == "correct"]
    assert {(d.first_attempt, d.revised) for d in solved} == {(True, False), (False, True)}
    assert all(bool(d.backtracks) == d.revised for d in solved)


def test_choosing_among_listed_last_moves_is_no_revision():
    found = [e.diagnosis for e in played("greedy:proposer=listed,judge=oracle")]
    assert {(d.first_attempt, d.revised) for d in found} == {(True, False)}


@pytest.mark.parametrize(
    ("script", "options", "outcome", "cause"),
    [
        (lambda asked: "Hmm.\nLet me see.", {}, "unparseable", "unparseable"),
        (lambda asked: "Well.\n" * 99, {"model": "max_tokens=5"}, "truncated", "truncated"),
        (lambda asked: web.json_response(TOO_LONG, status=400), {}, "too_long", "too_long"),
        (adds, {"budgets": "calls=0"}, "out_of_budget", "budget"),
        (lambda asked: "Answer: 0", {}, "wrong", "never_proposed"),
    ],
)
def test_faults_of_a_reply(serve, script, options, outcome, cause):
    (episode,) = run_sums(serve(script), **options).episodes()
    assert (episode.outcome, episode.diagnosis.cause) == (outcome, cause)


def cause_in(nodes, expanded, stop="finished"):
    """`nodes` has each one's parent, whether it is viable, and any other fields."""
    tree = [Node(0, viable=True)] + [
        Node(n, parent, ("move",), **{"role": "proposer", "viable": viable, **fields})
        for n, (parent, viable, fields) in enumerate(nodes, 1)
    ]
    trace = Trace("", tree, [Event("expand", node, "") for node in expanded], [], 0)
    return diagnose(trace, [None] * len(tree), "incomplete", stop).cause


SOUND, BROKEN = {"verdict": "sound"}, {"verdict": "broken"}


def test_passing_over_one_right_move_for_another_is_no_pruning():
    assert (
        cause_in([(0, True, SOUND), (0, True, SOUND), (1, False, SOUND)], [0, 1])
        == "never_proposed"
    )


def test_a_partly_filled_reply_was_not_pruned():
    assert cause_in([(0, True, {"role": "solver"})], []) == "never_proposed"


def test_a_budget_spent_after_the_way_was_lost_is_not_the_cause():
    assert cause_in([(0, True, BROKEN), (0, False, SOUND)], [0, 2], "budget") == "pruned"
    assert cause_in([(0, False, SOUND)], [0, 1], "budget") == "never_proposed"
    assert cause_in([(0, True, SOUND), (0, False, SOUND)], [0, 2], "budget") == "budget"


def test_no_cause_is_given_where_the_key_cannot_judge_a_dropped_thought():
    wrong = (1, False, {"complete": True})
    assert cause_in([(0, None, SOUND), (0, None, BROKEN), wrong], [0, 1]) is None
    assert cause_in([(0, None, SOUND), wrong], [0, 1]) == "never_proposed"


@pytest.mark.parametrize(
    ("reply", "cause"), [("Hmm.", "unparseable"), ("Well. " * 99, "truncated")], ids=len
)
@pytest.mark.parametrize("search", ["tot", "staged", "beam", "mcts"])
def test_a_wrong_closing_answer_does_not_hide_why_the_search_stalled(serve, search, reply, cause):
    def script(asked):
        return reply if "response_format" in asked.body else "Answer: 1 + 1 + 1 + 1"

    (episode,) = backtrail.run(
        "game24",
        strategies=f"{search}:judge=rules,steps=2",
        model=f"{serve(script).model},max_tokens=20",
        limit=1,
        progress=False,
    ).episodes()
    assert (episode.outcome, episode.diagnosis.cause) == ("wrong", cause)
    assert episode.diagnosis.closing_answer


UNREAD = {"fault": "unparseable"}


@pytest.mark.parametrize("stop", ["exhausted", "step_limit"])
def test_an_unreadable_reply_is_blamed_before_the_judge_or_a_limit(stop):
    nodes = [(0, True, SOUND), (0, True, BROKEN), (1, None, UNREAD)]
    assert cause_in(nodes, [0, 1], stop) == "unparseable"


def test_a_slip_that_a_retry_mended_is_not_the_cause():
    assert cause_in([(0, None, UNREAD), (0, True, BROKEN)], [0]) == "pruned"
    assert cause_in([(0, None, UNREAD), (0, False, SOUND)], [0]) == "never_proposed"


def test_free_thoughts_that_stall_on_an_unreadable_reply_blame_it():
    assert (
        cause_in([(0, None, SOUND), (0, None, SOUND), (1, None, UNREAD)], [0, 1]) == "unparseable"
    )


def test_a_state_whose_moves_led_only_to_known_nodes_was_not_waiting_for_the_budget():
    nodes = [Node(0, viable=True)]
    nodes += [Node(n, 0, ("move",), "proposer", viable=n == 1, verdict="sound") for n in (1, 2)]
    order = [("expand", 0), ("expand", 1), ("backtrack", 0), ("expand", 2)]
    trace = Trace("", nodes, [Event(*event, "step") for event in order], [], 0)
    assert diagnose(trace, [None] * 3, "out_of_budget", "budget").cause == "never_proposed"


@pytest.mark.parametrize(("limit", "budgets"), [("steps=6", []), ("steps=99", "calls=12")])
def test_six_tries_that_never_found_the_answer_are_not_the_budgets_fault(serve, limit, budgets):
    def script(asked):
        judging = '"Verdict: ..."' in asked.prompt
        return "Verdict: impossible" if judging else f"Answer: {next(wrong)}"

    wrong = iter(range(100, 200))
    run = run_sums(serve(script), f"verify-all:{limit}", budgets=budgets)
    (tried,) = run.episodes()
    assert tried.stop in {"step_limit", "budget"}
    assert sum(node.complete for node in run.trace(tried).nodes) >= 6
    assert tried.diagnosis.cause == "never_proposed"


def test_the_report_and_show_name_the_same_causes_also_for_format_1(cli):
    old = {"diagnosis": Diagnosis("budget")}
    episodes = {
        "truncated": journals.episode(0, 0, outcome="truncated", **old),
        "too_long": journals.episode(1, 0, outcome="too_long", stop="too_long", **old),
        "budget": journals.episode(2, 0, outcome="out_of_budget", stop="budget", **old),
        "unknown": journals.episode(3, 0, diagnosis=Diagnosis()),
    }
    others = [
        journals.episode(4, 1),
        journals.episode(5, 0, outcome="ungraded", metrics={}, diagnosis=Diagnosis()),
    ]
    run = journals.write("run", [("a", [*episodes.values(), *others])])

    assert backtrail.Report(run).data["arms"][0]["causes"] == dict.fromkeys(episodes, 1)
    for cause, one in episodes.items():
        shown = cli("show", run, "--cause", cause).stdout
        assert re.findall(r"\bp\d", shown) == [one.problem] and cause in shown
