"""Replies that were lost to format or to a cap are no finding about a strategy."""

import csv
import re
from dataclasses import replace

import pytest
from aiohttp import web

from backtrail import Report
from backtrail.records import Diagnosis
from backtrail.reports.formats.document import FORMATS
from tests.reports.journals import arm, episode, scored, write
from tests.reports.test_report import said
from tests.sums import adds, run_sums

pytestmark = pytest.mark.slow
CLAIMS = re.compile(r"beats|loses to|within|too.few|\bbetter\b|\bworse\b|\"same\"", re.IGNORECASE)
TOT = "tot:judge=model,steps=3,name=tot"


def rambles(asked):
    return "Well.\n" * 99


def verdicts(report):
    return {pair["verdict"] for pair in report.data["comparisons"]}


def named(report):
    return {each["name"]: each for each in report.data["arms"]}


def lost(count, outcome, **fields):
    return scored([0] * count, outcome=outcome, **fields)


def test_a_run_whose_every_call_was_cut_off_says_so_and_compares_nothing(serve, cli):
    run = run_sums(serve(rambles), ["cot", TOT], model="max_tokens=5", limit=2)
    report = Report(run, details=True)

    text = said(report)
    assert "100% of the solver's in cot (2 of 2, at max_tokens=5)" in text
    assert "100% of the proposer's in tot (" in text
    assert "Set a larger max_tokens, or use: backtrail resume RUN --max-tokens N" in text
    assert "No verdict on cot (simulated) and tot (simulated), each with 2 of 2 episodes" in text
    assert verdicts(report) == {"withheld"} and report.data["pareto"]["tokens"] == []
    assert [each["causes"] for each in report.data["arms"]] == [{"truncated": 2}] * 2
    assert "Truncated cot (simulated) 2 tot" in text.replace("─", "").replace("  ", " ")
    rows = csv.DictReader(report.render("csv").splitlines())
    assert [(row["cause_truncated"], row["withheld"][:6]) for row in rows] == [("2", "2 of 2")] * 2
    assert len(cli("show", run.path, "--cause", "truncated").stdout.splitlines()) >= 1 + 4


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("outcome", ["truncated", "unparseable", "too_long", "failed"])
def test_no_format_draws_a_conclusion_from_an_arm_that_was_lost(outcome, format):
    """These episodes are as format 1 kept them: with outcomes, and no count of replies."""
    arms = [("cot", lost(300, outcome)), ("tot", lost(300, outcome)), ("ok", scored([1] * 300))]
    arms.append((arm("rival", matches="tot"), lost(300, outcome)))
    text = Report(write("run", arms), details=True).render(format, width=200)

    assert "300 of 300 episodes lost to" in text
    assert not CLAIMS.search(re.sub(r"<(style|svg).*?</\1>", "", text, flags=re.DOTALL))


def test_an_old_run_is_warned_of_by_its_outcomes():
    report = Report(write("run", [("cot", lost(3, "truncated") + scored([1], 3))], edition=1))
    assert report.data["warnings"] == [
        "Replies that were cut off: the solver's, in 75% of the episodes of cot (3 of 4). "
        "Set a larger max_tokens, or use: backtrail resume RUN --max-tokens N"
    ]


def test_the_other_arms_are_still_compared_though_the_lost_one_leads():
    lucky = lost(9, "truncated") + scored([1] * 31, 9)
    arms = [("lucky", lucky), ("good", scored([1] * 30 + [0] * 10)), ("poor", scored([0] * 40))]
    run = write("run", arms)

    text = said(Report(run))
    assert "No verdict on lucky, with 9 of 40 episodes lost" in text
    assert "good beats poor (p < 0.001)." in text and "shares no problem" not in text
    assert not CLAIMS.search(said(Report(run, baseline="lucky")))


@pytest.mark.parametrize(("count", "verdict"), [(8, "better"), (9, "withheld")])
def test_an_arm_may_lose_a_fifth_of_its_episodes(count, verdict):
    some = lost(count, "unparseable") + scored([1] * (40 - count), count)
    assert verdicts(Report(write("run", [("a", some), ("b", scored([0] * 40))]))) == {verdict}


@pytest.mark.parametrize(
    ("role", "retries", "unread", "withheld"),
    [
        ("solver", 0, 3, False),
        ("solver", 0, 4, True),
        ("solver", 2, 24, False),
        ("solver", 2, 25, True),
        ("judge", 2, 4, True),
    ],
)
def test_a_role_may_lose_a_fifth_of_its_replies_or_what_its_retries_can_mend(
    role, retries, unread, withheld
):
    own = [episode(0, 1, replies={role: {"read": 12, "truncated": unread}})]
    report = Report(write("run", [(arm("a", options={"retries": retries}), own)]))
    assert bool(named(report)["a"]["withheld"]) == bool(report.data["warnings"]) == withheld
    assert f"of the {role}'s in a ({unread} of {unread + 12})" in said(report)


@pytest.mark.parametrize(("unread", "noticed"), [(4, False), (5, True)])
def test_a_few_slips_are_not_worth_a_notice(unread, noticed):
    own = [episode(0, 1, replies={"solver": {"read": 100 - unread, "unparseable": unread}})]
    assert ("could not be read" in said(Report(write("run", [("a", own)])))) == noticed


def test_slips_that_a_retry_mended_get_a_notice_and_keep_their_verdict(serve):
    server = serve(lambda asked: adds(asked) if "last reply" in asked.prompt else "Hmm.\nSo.")
    arms = ["cot:retries=1,name=cot", "zero-shot:retries=1,name=zero"]
    report = run_sums(server, arms, limit=3).report()

    assert "could not be read: 50% of the solver's in cot (3 of 6) and" in said(report)
    assert "Try by=choose where moves can be listed, or other prompts." in said(report)
    assert (verdicts(report), report.data["warnings"]) == ({"too_few"}, [])


def test_a_judge_that_answers_when_asked_for_one_word_keeps_its_arms_verdict(serve):
    def script(asked):
        if "impossible" not in asked.prompt:
            return adds(asked)
        return "Hmm." if "Verdict:" in asked.prompt else "sure"

    report = run_sums(serve(script), ["cot", "verify-all"], limit=2).report()
    assert "50% of the judge's in verify-all (2 of 4)" in said(report)
    assert verdicts(report) == {"too_few"}


def test_right_closing_answers_do_not_hide_a_search_that_got_no_move(serve):
    server = serve(lambda asked: "" if "response_format" in asked.body else adds(asked))
    run = run_sums(server, ["cot", TOT], limit=2)
    report = run.report()

    tot = named(report)["tot"]
    assert (tot["outcomes"], tot["lost"]) == ({"correct": 2}, {"unparseable": 2})
    assert verdicts(report) == {"withheld"}
    assert tot["closing_answers"] == {"episodes": 2, "correct": 2}
    assert named(report)["cot"]["closing_answers"] == {"episodes": 0, "correct": 0}
    assert "written after the search found none: 2 of 2 in tot (2 right)." in said(report)


def test_format_1_did_not_mark_closing_answers_so_their_number_is_unknown():
    old = episode(0, 1, answer={"answer": "7"})
    new = replace(old, replies={"solver": {"read": 1}}, diagnosis=Diagnosis(closing_answer=True))
    arms = named(Report(write("run", [("old", [old]), ("new", [new])])))
    assert arms["old"]["closing_answers"] is None
    assert arms["new"]["closing_answers"] == {"episodes": 1, "correct": 1}


def test_a_judge_that_gave_no_verdict_costs_its_arm_the_comparison(serve):
    server = serve(lambda asked: rambles(asked) if asked.body["temperature"] else adds(asked))
    arms = ["cot", "verify-all:judge_temperature=1,judge_max_tokens=5,name=checked"]
    report = run_sums(server, arms, model="temperature=0", limit=2).report()

    assert named(report)["checked"]["outcomes"] == {"correct": 2}
    assert verdicts(report) == {"withheld"}
    assert "100% of the judge's in checked" in said(report)


def test_an_arm_whose_episodes_failed_is_told_to_resume():
    failed = lost(30, "failed", stop="error", error="503")
    report = Report(write("run", [("a", failed), ("b", scored([1] * 30))]))
    assert report.data["warnings"] == [
        "Errors: 100% of the episodes of a (30 of 30). To try them again, use: backtrail resume RUN"
    ]
    assert "No verdict on a, with 30 of 30 episodes lost to errors." in said(report)


def test_what_was_adapted_to_a_server_is_said_in_words(serve):
    def picky(asked):
        if "response_format" in asked.body:
            message = "response_format is not supported"
        elif asked.body["max_tokens"] > 4096:
            message = "max_tokens is too large: this model supports at most 4096 completion tokens"
        else:
            return adds(asked)
        return web.json_response({"error": {"message": message}}, status=400)

    text = said(run_sums(serve(picky), TOT).report())
    assert "did not take a JSON schema, so those replies were read as free text." in text
    assert "did not allow the default max_tokens, so some calls had 4,096." in text
    assert "Parameters adapted" not in text


def test_a_search_that_a_long_prompt_ended_is_named_though_it_has_an_answer(serve):
    def script(asked):
        too_long = web.json_response({"error": {"message": "Over the context length"}}, status=400)
        return too_long if "Here is a solution" in asked.prompt else adds(asked)

    report = run_sums(serve(script), ["self-refine", "cot"], limit=3).report()
    assert [arm["outcomes"] for arm in report.data["arms"]] == [{"correct": 3}] * 2
    assert "context: 3 of 3 in self-refine." in " ".join(report.render().split())
