"""Curves of runs: which arms are pools, and what their samples cost. The model is scripted."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import fmean

import pytest
from aiohttp import web

import backtrail
from backtrail import Question
from backtrail.evaluators.statistics import wilson
from tests.reports.curves.test_predictions import notes, values
from tests.sums import Sums, Total, adds, run_sums

PRICED = "input_price=1,output_price=2"
pytestmark = pytest.mark.slow


def varied(asked):
    """Replies of different lengths, some wrong and some unreadable. The judge likes even ones."""
    if "impossible" in asked.prompt:
        return "sure" if re.search(r"Answer: \d*[02468]\b", asked.prompt) else "likely"
    seed = asked.body["seed"]
    return "Hm.\nHm" if seed % 7 == 0 else f"{seed} {'so ' * (seed % 9)}\n{adds(asked, 3)}"


def reasons(run):
    return {point["arm"]: point["reason"] for point in run.curves().data["points"]}


def test_the_whole_pool_gives_the_arms_own_result_and_cost_with_no_call(serve):
    arms = ["best-of-n:samples=6,judge_by=choose,name=top"]
    arms += ["best-of-n:samples=6,judge_by=choose,pick=weighted,name=sum"]
    run = run_sums(server := serve(varied), arms, PRICED, limit=5, repeats=2)
    sent, top, weighted = len(server.requests), run.episodes("top"), run.episodes("sum")
    mean, tokens, usd = (values(run, key, "top") for key in ("mean", "tokens", "usd"))

    assert mean["best", 6] == pytest.approx(fmean(e.outcome == "correct" for e in top))
    assert mean["best", 6] < mean["pass", 6] == fmean(e.diagnosis.any_candidate for e in top)
    nodes = [node for episode in weighted for node in run.trace(episode).nodes[1:]]
    assert mean["majority", 1] == pytest.approx(fmean(bool(node.viable) for node in nodes))
    assert any(node.fault for node in nodes) and "gave no answer" in notes(run)
    assert tokens["majority", 2] == pytest.approx(fmean(e.roles["solver"].tokens for e in top) / 3)
    assert tokens["weighted", 2] == pytest.approx(fmean(e.usage.tokens for e in top) / 3)
    assert usd["best", 6] == pytest.approx(fmean(e.usage.usd for e in top))
    assert len(server.requests) == sent


def test_a_shared_lead_in_and_verdict_are_paid_once_at_every_k(serve):
    class Primed(Sums):
        def generate(self, seed, count):
            for example in super().generate(seed, count):
                example.problem.lead_in = ["Remember that 1 + 1 is 2. " * 20]
                yield example

    server = serve(lambda asked: "sure" if "impossible" in asked.prompt else adds(asked))
    arms = [f"best-of-n:samples={n},judge_by=choose,name=n{n}" for n in (2, 8, 1)]
    run = backtrail.run(Primed(), strategies=arms, model=server.model, limit=1, progress=False)

    (small,), tokens = run.episodes("n2"), values(run, "tokens", "n8")
    assert tokens["majority", 2] == pytest.approx(small.roles["solver"].tokens)
    assert tokens["best", 2] == pytest.approx(small.usage.tokens)
    assert tokens["best", 2] > 1.1 * tokens["best", 8] / 4
    assert [pool["within"] for pool in run.curves().data["pools"]] == ["n8", None]
    assert "The pool of n8 stands for n1 and n2." in str(run.curves())


def test_answers_vote_as_the_problem_has_it(serve):
    class Spelt(Question):
        def same_answer(self, first, second):
            return first["answer"].strip("0") == second["answer"].strip("0")

    class Padded(Sums):
        def generate(self, seed, count):
            for example in super().generate(seed, count):
                yield backtrail.Example(example.id, Spelt(example.problem.statement), example.key)

    said = iter(["7", "7", "8", "08", "008"])
    model = serve(lambda asked: f"Answer: {next(said)}").model
    run = backtrail.run(
        Padded(), strategies="self-consistency", model=model, limit=1, progress=False
    )
    assert run.episodes()[0].outcome == "wrong" and values(run)["majority", 5] == 0


def test_only_independent_samples_are_a_pool(serve):
    arms = ["self-consistency:samples=6,window=2,name=window", "aggregate:samples=2", "cot"]
    arms += ["verify-all:steps=2", "best-of-n:samples=4,judge_steps=2,name=steps"]
    run = run_sums(serve(varied), arms, limit=2)
    assert reasons(run) == {
        "window": "it stops sampling when its answers agree",
        "aggregate:samples=2": "its answers are not independent samples",
        "cot": "it has one answer for each problem",
        "verify-all:steps=2": "its answers are not independent samples",
        "steps": "a limit ended 1 of its 2 episodes early",
    }
    assert not values(run) and "No arm has a pool" in notes(run)
    scores = {arm["name"]: arm["metrics"]["correct"]["mean"] for arm in run.report().data["arms"]}
    assert {point["arm"]: point["mean"] for point in run.curves().data["points"]} == scores


def test_a_budget_of_tokens_spoils_a_pool_and_one_of_calls_does_not(serve):
    arm, budgets = "self-consistency:samples=50,max_tokens=20", ["tokens=400", "calls=3"]
    run = run_sums(serve(varied), arm, limit=2, budgets=budgets)
    assert [name.endswith("[tokens=400]") for name in reasons(run)] == [True]
    assert [k for rule, k in values(run) if rule == "pass"] == [1, 2, 3]


def test_a_sample_and_its_retries_are_one_sample(serve):
    run = run_sums(serve(varied), "self-consistency:samples=16,retries=3", limit=2)
    assert sum(episode.usage.calls for episode in run.episodes()) > 32
    assert values(run, "tokens")["pass", 16] == fmean(e.usage.tokens for e in run.episodes())
    assert max(k for _, k in values(run)) == 16 and "no answer" not in notes(run)


def test_repeats_of_one_prompt_are_a_pool_up_to_the_first_gap_in_the_run(serve):
    run = run_sums(serve(varied), "cot:temperature=1", limit=4, repeats=3)
    right = [episode.outcome == "correct" for episode in run.episodes()]
    assert values(run)["majority", 1] == pytest.approx(fmean(right))
    assert values(run)["pass", 3] == fmean(any(right[n : n + 3]) for n in range(0, 12, 3))
    assert "same text" in notes(run)

    with closing(sqlite3.connect(run.path / "journal.sqlite")) as db, db:
        db.execute("DELETE FROM episodes WHERE position = 2 AND repeat = 1")
    assert values(run)["pass", 1] == pytest.approx(fmean(right[:6])) and ("pass", 3) in values(run)
    assert "unfinished" in notes(run)


def test_a_failed_episode_is_wrong_at_every_k(serve):
    def fails(asked):
        return web.Response(status=500) if "1 + 7" in asked.prompt else adds(asked)

    run = run_sums(serve(fails), "self-consistency:samples=2", "attempts=1", limit=4)
    assert set(values(run).values()) == {0.75} and "1 of 4 episodes failed" in notes(run)


def test_a_run_of_format_1_has_curves_and_says_how_it_votes():
    sample = Path(__file__).parents[2] / "samples/format-1/crosswords"
    run = backtrail.Run(shutil.copytree(sample, "old"))
    (episode,) = run.episodes("best-of-n")
    assert values(run, "tokens", "best-of-n")["best", 5] == pytest.approx(episode.usage.tokens)
    assert values(run, arm="best-of-n")["best", 5] == (episode.outcome == "correct")
    assert "same text" in notes(run) and reasons(run)["random"] == "it uses no model"


def test_the_intervals_of_a_run_until_settled_are_those_of_its_report(serve):
    run = run_sums(serve(varied), ["cot", "self-consistency:samples=2"], limit=6, until="settled")
    (point,), (cot, _) = run.curves().data["points"], run.report().data["arms"]
    assert (point["low"], point["high"]) == tuple(
        map(cot["metrics"]["correct"].get, ["low", "high"])
    )
    assert values(run, "low")["pass", 2] < wilson(values(run)["pass", 2], 6)[0]
    assert "settled" in notes(run)


def test_a_vote_by_parts_is_a_point_beside_the_curves_of_whole_answers(serve):
    class Pair(Question):
        vote = "parts"

        def answer(self, state):
            return dict(zip("ab", state[-1].split()[1:], strict=True)) if state else None

        def compose(self, answer):
            return (f"Answer: {answer['a']} {answer['b']}",)

    class Pairs(Sums):
        def generate(self, seed, count):
            yield backtrail.Example("p", Pair("Two letters?"), Total("x x"))

    said = iter(["x y", "x z", "y x", "z x"])
    model, arm = serve(lambda asked: f"Answer: {next(said)}").model, "self-consistency:samples=4"
    run = backtrail.run(Pairs(), strategies=arm, model=model, limit=1, progress=False)
    assert [point["mean"] for point in run.curves().data["points"]] == [1]
    assert values(run)["pass", 4] == 0 and "each part" in notes(run)
