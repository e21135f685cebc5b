"""One episode at a time: `--problem`, its traceback, and the debugger."""

import io
from pathlib import Path

import pytest

import backtrail
from backtrail import Solving
from tests.sums import SUMS, adds, run_sums

BUGGY = f"{__file__}:Buggy"


class Buggy(Solving):
    async def run(self, search):
        (node,) = await search.solve()
        total = int(search.answer(node)["answer"])
        1 / (total - 9)


def test_a_problem_gets_the_calls_that_it_has_in_the_whole_run(serve, cli):
    Path("puzzles.csv").write_text("Puzzles\n" + "".join(f"{n} {n} 4 6\n" for n in range(1, 10)))
    options = ["game24", "--data", "puzzles.csv", "--strategy", "cot:exemplars=2"]
    options += ["--model", serve(lambda asked: "Answer: 4").model, "--repeats", 2, "--limit", 6]
    cli("run", *options, "--out", "whole")
    whole = backtrail.Run("whole")
    last = whole.episodes()[-1].problem

    assert cli("run", *options, "--problem", last, "--out", "one").returncode == 0
    one = backtrail.Run("one")
    assert one.episodes() == whole.episodes(problem=last) and one.arms[0].planned == 2
    for episode in one.episodes():
        assert one.trace(episode).uses == whole.trace(episode).uses
        assert len(one.calls(episode)[0].request.messages) == 5
    assert backtrail.Report("whole", "one").data["arms"] == whole.report().data["arms"]
    assert "differ" not in str(backtrail.Report("whole", "one").data["warnings"])
    wrong = cli("run", *options, "--problem", "99")
    assert wrong.returncode == 2
    assert "Unknown problem '99'" in wrong.stderr and "--limit 6" in wrong.stderr


def test_a_problem_that_only_one_setting_has_runs_there():
    options = {"strategies": "random", "settings": {"graph": "n7line|n7tree"}, "progress": False}
    last = backtrail.run("planning", limit=1, **options).episodes()[-1]

    assert backtrail.run("planning", limit=1, problems=last.problem, **options).episodes() == [last]


def test_replay_takes_one_problem(serve, cli, monkeypatch):
    run = run_sums(serve(adds), limit=3)
    monkeypatch.setattr(
        backtrail.Question, "canonical", lambda self, stated: "0" if stated == "9" else stated
    )

    fine = cli("replay", run.path, "--problem", "p1")
    assert fine.returncode == 0 and "p1" in fine.stdout and "p2" not in fine.stdout
    with pytest.raises(backtrail.RunHalted, match="zero-shot on p2"):
        backtrail.replay(run, problems="p2")
    assert "Unknown problem 'p3'" in cli("replay", run.path, "--problem", "p3").stderr


def test_the_debugger_opens_where_an_episode_failed(serve, cli, monkeypatch):
    def debugged(*arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("p total * 1111\nquit\n"))
        return cli(*arguments, "--pdb")

    server = serve(adds)
    options = ["--strategy", BUGGY, "--model", server.model, "--concurrency", 1]
    stopped = debugged("run", SUMS, *options, "--limit", 30, "--out", "run")

    assert stopped.returncode == 1 and "9999" in stopped.stdout
    assert "In the episode of Buggy on p2" in stopped.stderr and len(server.requests) < 9
    assert "1 / (total - 9)" in cli("show", "run", "p2").stdout
    assert "9999" in debugged("replay", "run", "--problem", "p2").stdout
    assert debugged("replay", "run", "--problem", "p0").returncode == 0
    assert "--cluster none" in debugged("run", SUMS, *options, "--cluster", "local:1").stderr
    assert cli("resume", "run").returncode == 1
    assert len(backtrail.Run("run").episodes()) == 30
