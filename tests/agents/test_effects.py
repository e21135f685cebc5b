"""The user's judges, verifiers and graders: what they are given, and how they are run."""

import asyncio
import math
import threading
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest

import backtrail
from backtrail import Check, Example, Grade, InputError, Key, Question, RunHalted
from backtrail.search.controllers.best_of_n import BestOfN
from tests.sums import Sums, adds, run_sums

ROWS = [{"id": f"q{n}", "question": f"What is {n} + 7?", "answer": str(n + 7)} for n in range(8)]


def qa(server, strategies, rows=1, **options):
    options = {"data": ROWS[:rows], "model": server.model, "progress": False, **options}
    return backtrail.run("qa", strategies=strategies, **options)


def in_turn(*replies):
    waiting = cycle(replies)
    return lambda asked: next(waiting)


def test_a_judge_is_given_what_its_parameters_name(serve):
    seen = {}

    def judge(question, answer, reply, steps, problem, state):
        seen.update(locals())
        return 0.5

    reply = "First, add.\n\nThen check.\n\nAnswer: 7"
    run_sums(serve(lambda asked: f"<think>Hm.</think>{reply}"), BestOfN(samples=1, judge=judge))
    assert (seen["question"], seen["answer"], seen["reply"]) == ("What is 0 + 7?", "7", reply)
    assert seen["steps"] == ["First, add.", "Then check.", "Answer: 7"]
    assert (seen["problem"].statement, seen["state"]) == ("What is 0 + 7?", ("Answer: 7",))


@pytest.mark.parametrize(
    ("said", "verdict", "score", "feedback"),
    [
        (True, "sound", 1, ""),
        (np.False_, "broken", 0, ""),
        ((False, "Odd."), "broken", 0, "Odd."),
        (0, "scored", 0, ""),
        ((np.float32(0.25), "Meh."), "scored", 0.25, "Meh."),
        (Check("broken", "No.", 0.5), "broken", 0.5, "No."),
    ],
)
def test_what_a_judge_may_return(serve, said, verdict, score, feedback):
    run = run_sums(serve(adds), BestOfN(samples=1, judge=lambda answer: said))
    node = run.trace(run.episodes()[0]).nodes[1]
    assert (node.verdict, node.score, node.feedback) == (verdict, score, feedback)


@pytest.mark.parametrize("said", [None, "no", 2.5, math.nan, Check("sound", score=math.nan)])
def test_anything_else_fails_the_episode(serve, said):
    (episode,) = run_sums(serve(adds), BestOfN(samples=1, judge=lambda answer: said)).episodes()
    assert episode.outcome == "failed" and "0 to 1" in episode.error


def test_a_judge_that_asks_for_the_gold_is_refused(serve):
    with pytest.raises(InputError, match="Only a grader sees the gold"):
        run_sums(serve(adds), BestOfN(judge=lambda answer, gold: answer == gold))


@pytest.mark.parametrize("scores", [(0.96, 0.2), (0.3, 0.0)])
def test_a_score_ranks_and_never_refutes(serve, scores):
    def script(asked):
        if '"Move:"' not in asked.prompt:
            return "Answer: 7" if "failed" in asked.prompt else "Answer: 1"
        return "Move: Answer: 7" if "tried" in asked.prompt else "Move: Answer: 1\nMove: Answer: 7"

    strategies = ["tot", "mcts", "beam", "best-first", "greedy", "staged", "backjump", "verify-all"]
    settings = {"verifier": lambda answer: scores[answer != "7"]}
    run = qa(serve(script), [f"{name}:judge=rules" for name in strategies], settings=settings)
    assert {e.arm: (e.outcome, e.diagnosis.closing_answer) for e in run.episodes()} == {
        f"{name}:judge=rules": ("correct", False) for name in strategies
    }


def test_beam_ranks_steps_by_a_judge_in_a_file_and_names_one_that_cannot(serve):
    Path("judges.py").write_text(
        "def steps(steps):\n    return 0.9 if 'carefully' in steps[0] else 0.1\n\n"
        "def whole(answer):\n    return 0.5\n"
    )

    def script(asked):
        if "Steps so far" not in asked.prompt:
            return "Move: Guess it.\nMove: Add carefully."
        return f"Move: Answer: {7 if 'carefully' in asked.prompt else 1}"

    run = qa(serve(script), "beam:width=1,k=2,judge=judges.py:steps|judges.py:whole")
    assert [(e.arm, e.outcome) for e in run.episodes()] == [
        ("beam:judge=judges.py:steps", "correct"),
        ("beam:judge=judges.py:whole", "wrong"),
    ]
    assert [len(arm.warnings) for arm in run.arms] == [0, 1]
    assert "sees only whole answers" in run.report().render("markdown")


def test_a_judge_can_be_an_entry_point(serve, tmp_path, monkeypatch):
    (tmp_path / "own_judges.py").write_text("def odd(answer):\n    return int(answer) % 2 == 1\n")
    (info := tmp_path / "own_judges-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own-judges\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[backtrail.judges]\nodd = own_judges:odd\n")
    monkeypatch.syspath_prepend(tmp_path)
    server = serve(in_turn("Answer: 2", "Answer: 7"))
    assert run_sums(server, "best-of-n:samples=2,judge=odd").episodes()[0].outcome == "correct"
    with pytest.raises(InputError, match=r"Unknown judge 'od'\. Did you mean 'odd'"):
        run_sums(server, "best-of-n:judge=od")


def meeting(count, kind):
    """A function that returns only once `count` of its calls are under way together."""
    threads, tasks, calls = threading.Barrier(count, timeout=20), asyncio.Barrier(count), []

    def plain(answer):
        calls.append(answer)
        return threads.wait() >= 0

    async def awaited(answer):
        calls.append(answer)
        return await asyncio.wait_for(tasks.wait(), 20) >= 0

    return (plain if kind == "plain" else awaited), calls


@pytest.mark.parametrize("kind", ["plain", "async"])
@pytest.mark.parametrize("role", ["judge", "verifier", "grader"])
def test_they_run_side_by_side_and_never_again(serve, role, kind):
    function, calls = meeting(8, kind)
    strategy = BestOfN(samples=1, judge=function if role == "judge" else "rules")
    objects = {"strategies": "cot" if role == "grader" else strategy}
    objects["settings"] = {} if role == "judge" else {role: function}

    run = qa(serve(adds), rows=8, **objects)
    backtrail.replay(run, **objects)

    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 8 and len(calls) == 8
    assert run.spent.calls == 8
    counted = [episode.functions.get("judge") for episode in run.episodes()]
    assert all(work is None if role == "grader" else work.calls == 1 for work in counted)


def test_those_of_an_environment_are_run_in_the_same_way():
    (verify, verified), (grade, graded) = meeting(4, "plain"), meeting(4, "async")

    class Slow(Question):
        def moves(self, state):
            return ["Answer: 1"]

        def verify(self, state):
            return Check("sound" if verify(state) else "broken")

    class SlowKey(Key):
        async def grade(self, state):
            return Grade(await grade(state), {"correct": 1.0})

    class Slowly(Sums):
        def generate(self, seed, count):
            return (Example(f"p{n}", Slow("One?"), SlowKey()) for n in range(count))

    run = backtrail.run(Slowly(), strategies="greedy:proposer=listed,judge=rules", limit=4)
    backtrail.replay(run, environment=Slowly())
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 4
    assert len(verified) == len(graded) == 4


def test_resume_runs_no_recorded_judging_again(serve):
    calls = []
    strategy = BestOfN(samples=4, judge=lambda reply: calls.append(reply) or 0.5)
    server = serve(lambda asked: f"Draw {asked.body['seed']}.\nAnswer: 7")
    with pytest.raises(RunHalted):
        run_sums(server, strategy, cap="calls=2", out="run")
    assert len(calls) == 2
    backtrail.resume("run", cap="calls=9", strategies=strategy)
    assert len(calls) == len(set(calls)) == 4


def test_one_that_hangs_fails_its_own_episode_and_no_other(serve):
    release = threading.Event()

    def verifier(answer):
        return answer != "7" or release.wait(60)

    server, objects = serve(adds), {"settings": {"verifier": verifier}}
    run = qa(server, "verify-all:judge=rules", 8, time_limit=1, **objects)
    hung, *others = run.episodes()
    assert "no result within 1 seconds. Raise --time-limit" in hung.error
    assert [episode.outcome for episode in others] == ["correct"] * 7
    release.set()
    assert backtrail.resume(run, **objects).episodes()[0].outcome == "correct"
    assert len(server.requests) == 8


def test_two_objects_with_the_same_code_share_no_verdict(serve):
    def liking(liked):
        return BestOfN(name=liked, samples=2, judge=lambda answer: answer == liked)

    server = serve(in_turn("Answer: 1", "Answer: 7"))
    first = run_sums(server, [liking("1"), liking("7")])
    assert [episode.answer["answer"] for episode in first.episodes()] == ["1", "7"]
    again = run_sums(server, liking("7").model_copy(update={"name": "1"}), reuse=first)
    assert again.episodes()[0].answer == {"answer": "7"} and len(server.requests) == 2


@pytest.mark.cluster
def test_on_a_cluster_they_are_recorded_too(serve, tmp_path):
    log = tmp_path / "calls.txt"
    Path("own.py").write_text(
        f"def judge(answer):\n    open({str(log)!r}, 'a').write('j')\n    return 0.7\n\n"
        f"async def grade(answer, gold):\n    open({str(log)!r}, 'a').write('g')\n"
        "    return answer == gold\n"
    )
    options = {"settings": {"grader": "own.py:grade"}, "cluster": "local:1"}
    run = qa(serve(adds), "best-of-n:samples=2,judge=own.py:judge", 4, **options)
    backtrail.replay(run)
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 4
    assert sorted(log.read_text()) == list("ggggjjjj")


def test_only_the_chosen_answers_grade_can_fail_an_episode(serve):
    server = serve(in_turn("Answer: 7", "Answer: seven", "Answer: 7"))
    settings = {"grader": lambda answer, gold: int(answer) == int(gold)}
    assert qa(server, "self-consistency:samples=3", settings=settings).episodes()[0].metrics == {
        "correct": 1
    }
    run = qa(serve(lambda asked: "Answer: seven"), "cot", settings=settings)
    assert "ValueError" in (episode := run.episodes()[0]).error
    assert "int(answer) == int(gold)" in run.trace(episode).traceback


@pytest.mark.parametrize(("value", "outcome"), [(math.nan, "correct"), (math.inf, "failed")])
def test_a_drawing_that_fails_and_an_odd_metric_leave_the_run_readable(serve, value, outcome):
    class Undrawable(Question):
        def draw(self, state):
            raise ValueError("no ink")

    class Odd(Key):
        def grade(self, state):
            return Grade(np.True_, {"correct": np.float32(1), "ratio": value})

    class Odds(Sums):
        def generate(self, seed, count):
            yield Example("p", Undrawable("What is 1 + 1?"), Odd())

    run = backtrail.run(Odds(), strategies="cot", model=serve(adds).model)
    assert [(e.outcome, "ratio" in e.metrics) for e in run.episodes()] == [(outcome, False)]


def test_a_model_grades_each_answer_once_and_outside_the_arms_cost(serve):
    grader = serve(lambda asked: "Yes." if "the city of Paris" in asked.prompt else "No.")
    solver = serve(
        lambda asked: "Answer: " + ("Lyon" if "Spain" in asked.prompt else "the city of Paris")
    )
    rows = [
        {"question": f"Capital of {c}?", "answer": a}
        for c, a in (("France", "Paris"), ("Spain", "Madrid"))
    ]
    options = {"models": {"g": grader.model}, "settings": {"grader": "@g"}, "budgets": "calls=1"}

    run = qa(solver, ["zero-shot", "cot"], data=rows, **options)
    backtrail.replay(run)

    assert [episode.outcome for episode in run.episodes()] == ["correct", "wrong"] * 2
    assert {(e.usage.calls, e.grading.calls) for e in run.episodes()} == {(1, 1)}
    assert (len(grader.requests), run.spent.calls) == (2, 6)
    assert not any("Madrid" in asked.prompt for asked in solver.requests)


def test_a_grader_that_gives_no_verdict_fails_the_episode(serve):
    options = {"models": {"g": serve(lambda asked: "Hmm.").model}, "settings": {"grader": "@g"}}
    (episode,) = qa(serve(adds), "cot", **options).episodes()
    assert episode.outcome == "failed" and "neither yes nor no" in episode.error


def test_scoring_replies_made_elsewhere_runs_the_same_graders(serve):
    async def grader(answer, gold):
        return answer == gold

    Path("p.jsonl").write_text('{"id": "q0", "output": "7"}\n{"id": "q1", "output": "7"}\n')
    model = serve(lambda asked: "Yes" if asked.prompt.count(":\n7") == 2 else "No").model
    for options in (
        {"settings": {"grader": grader}},
        {"settings": {"grader": "@g"}, "models": {"g": model}},
    ):
        run = backtrail.score("qa", data=ROWS, predictions="p.jsonl", **options)
        assert [episode.outcome for episode in run.episodes()] == ["correct", "wrong"]


def test_apply_runs_once_for_each_move(serve):
    applied = []

    class Counting(Question):
        def apply(self, state, move):
            applied.append(move)
            return super().apply(state, move)

    server = serve(
        lambda asked: "Move: Answer: 1\nMove: Answer: 2" if "Move:" in asked.prompt else "sure"
    )
    backtrail.Trial(Counting("One?"), "greedy:k=2", server.model).run()
    assert applied == ["Answer: 1", "Answer: 2"]
