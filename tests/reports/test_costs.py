"""Costs that are no metered calls of an arm: unknown ones, the user's code, and grading."""

import csv

import pytest
from matplotlib.figure import Figure

import backtrail
from backtrail import Report
from backtrail.records import Usage, Work
from backtrail.reports.layout.plots import draw
from backtrail.reports.results.findings import findings
from backtrail.reports.results.merge import merge
from tests.reports.journals import arm, episode, scored, write
from tests.reports.test_report import said
from tests.sums import adds, run_sums


def test_an_unmetered_arm_is_never_free_or_cheaper():
    own = [*scored([1] * 29, tokens=0, unmetered=True), episode(29, 1, tokens=5)]
    arms = [("agent", own), ("cot", scored([0] * 30))]
    run = write("run", [*arms, (arm("sc", matches="agent"), scored([0] * 30))])
    report = Report(run, details=True)

    agent, text = report.data["arms"][0], said(report)
    costs = ["calls", "input_tokens", "output_tokens", "usd"]
    assert {*agent["per_episode"].values(), *map(agent.get, costs)} == {None}
    assert set(map(next(csv.DictReader(report.render("csv").splitlines())).get, costs)) == {""}
    assert report.data["pareto"]["tokens"] == ["cot", "sc"]
    assert "unknown unknown unknown" in text and "no metered call in agent (29 of 30)" in text
    assert "At unknown compute, agent beats sc" in text and "cost is unknown: agent." in text

    draw(findings(merge([run])), "tokens", figure := Figure())
    assert figure.axes[0].get_xlabel() == "Tokens per episode (1 arm of unknown cost left out)"
    assert "agent" not in [entry.get_text() for entry in figure.legends[0].get_texts()]


@pytest.mark.slow
def test_an_unmetered_arm_gets_no_rival(serve):
    class Sometimes(backtrail.Solving):
        async def run(self, search):
            free = "0 +" in search.problem.statement
            search.select(search.read("Answer: 7") if free else (await search.solve())[0])

    run = run_sums(serve(adds), [Sometimes, "cot"], limit=2, match="tokens")
    assert [each.matches for each in run.arms if each.matches] == ["cot"]


def test_tools_and_the_users_judge_are_counted_and_timed():
    work = {"tool": Work(3, 0.5), "judge": Work(1, 0.25)}
    arms = [("react", [episode(0, 1, functions=work), episode(1, 1)]), ("cot", scored([0, 0]))]
    report = Report(write("run", arms), details=True)

    assert report.data["arms"][0]["functions"]["tool"] == {"calls": 3, "seconds": 0.5}
    assert "Cost Own judge calls Tool calls" in said(report) and "$0.0010 0.5 1.5" in said(report)
    assert "react Own judge 0.5 0.125 Tool 1.5 0.250" in said(report)
    assert "Tool" not in said(Report(write("plain", arms[1:]), details=True))


def test_grading_is_reported_apart_from_the_arms_cost():
    report = Report(write("run", [("a", scored([1, 0], grading=Usage(1, 40, 10, 0.5)))]))
    (found,) = report.data["arms"]
    assert (found["calls"], found["usd"], found["grading"]["usd"]) == (2, 0.002, 1.0)
    assert "no arm's cost. Summed over all episodes: 2 calls, 100 tokens, $1.00." in said(report)
