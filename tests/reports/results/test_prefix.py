"""An unfinished run is scored on the problems before its first gap."""

import re
import sqlite3
from contextlib import closing

import pytest

import backtrail
from backtrail import Report
from backtrail.reports.layout.plots import drawn
from backtrail.reports.results.findings import findings
from backtrail.reports.results.merge import merge
from tests.reports.journals import arm, episode, scored, write
from tests.reports.test_report import said
from tests.sums import adds, run_sums


def sql(run, statement):
    with closing(sqlite3.connect(run / "journal.sqlite")) as db, db:
        db.execute(statement)


def counts(report):
    return [(a["problems"], a["episodes"], a["left_out"]) for a in report.data["arms"]]


def halves(count):
    return [episode(n, n % 2, tags={"odd": str(n % 2)}, tokens=900 - n % 2 * 800) for n in count]


def test_quick_successes_past_the_first_gap_count_in_no_figure():
    arms = [("tot", halves(range(200))), ("cot", halves(range(200)))]
    arms.append((arm("guess", control=True), scored([0] * 200, tokens=0)))
    run = write("run", arms)
    sql(run, "DELETE FROM episodes WHERE arm = 'tot' AND position >= 20 AND outcome = 'wrong'")
    whole = write("whole", [(each, episodes[:20]) for each, episodes in arms])

    report, expected = Report(run, by="odd"), Report(whole, by="odd").data
    assert counts(report) == [(20, 20, 90), (20, 20, 180), (20, 20, 180)]
    for each in report.data["arms"]:
        each.update(planned=20, left_out=0)
    assert report.data | {"warnings": []} == expected
    assert (
        "Unfinished: 510 of 600 episodes have run. Every arm is scored on the first 20 problems, "
        "up to the first missing episode. Left out, since quick episodes end first: 450 later"
    ) in said(report)
    figure = drawn(findings(merge([run])), "tokens")
    assert figure.get_suptitle() == "Unfinished run: the first 20 problems."


def test_a_problem_counts_once_all_its_repeats_have_ended():
    own = [episode(n, 1, repeat=r) for n in range(4) for r in range(2)]
    run = write("run", [("a", own)], repeats=2)
    sql(run, "UPDATE episodes SET position = position / 2")
    sql(run, "DELETE FROM episodes WHERE position = 2 AND repeat = 1")
    assert counts(Report(run)) == [(2, 4, 3)]


def test_an_unfinished_rival_does_not_shorten_the_arms_that_have_ended():
    run = write("run", [("tot", scored([1] * 9)), (arm("sc", matches="tot"), scored([1] * 9))])
    sql(run, "DELETE FROM episodes WHERE arm = 'sc' AND position = 3")
    report = Report(run)
    assert counts(report) == [(9, 9, 0), (3, 3, 5)]
    assert report.data["comparisons"][0]["problems"] == 3


def test_another_run_can_make_up_what_is_missing():
    cut, whole = (write(name, [("a", scored([1] * 9))]) for name in ("cut", "whole"))
    sql(cut, "DELETE FROM episodes WHERE position = 0")
    assert counts(Report(cut)) == [(0, 0, 8)]
    report = Report(cut, whole)
    assert (counts(report), report.data["warnings"]) == ([(9, 9, 0)], [])


@pytest.mark.slow
def test_a_cap_does_not_crown_the_arm_whose_failures_take_longer(serve):
    def script(asked):
        """Odd problems are never solved. The search goes on trying them, and cot does not."""
        hard = int(re.search(r"(\d+) \+", asked.prompt)[1]) % 2
        if '"Verdict: ..."' in asked.prompt:
            return f"Verdict: {'impossible' if hard else 'sure'}"
        return f"Answer: {-asked.body['seed']}" if hard else adds(asked)

    with pytest.raises(backtrail.RunHalted):
        arms = ["verify-all:steps=40", "cot"]
        run_sums(serve(script), arms, limit=24, cap="calls=150", out="capped")
    run = backtrail.Run("capped")
    assert [e.outcome for e in run.episodes(run.arms[0].name)] == ["correct"] * 12

    data = run.report().data
    search, cot = data["arms"]
    assert search["metrics"] == cot["metrics"] and search["left_out"] == 11
    assert [pair["verdict"] for pair in data["comparisons"]] == ["too_few"]
