"""Curves of replies that were made elsewhere."""

import csv
import io
import json
import math
from pathlib import Path
from statistics import mode

import pytest

import backtrail
from backtrail.evaluators.pools import Sample
from tests.evaluators.subsets import counted
from tests.sums import SUMS


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def score(rows, environment=SUMS, **options):
    return backtrail.score(environment, predictions=write("said.jsonl", rows), **options)


def said(answer, problem="p0", **more):
    """The answer to p0 is 7."""
    return {"id": problem, "output": "" if answer is None else f"Answer: {answer}", **more}


def values(run, key="mean", arm=None):
    curves = run.curves().data["curves"]
    return {(c["rule"], c["k"]): c[key] for c in curves if arm in {None, c["arm"]}}


def notes(run):
    return " ".join(run.curves().data["notes"])


def test_each_rule_picks_its_own_answer_and_a_regrade_keeps_rewards_and_tokens(cli):
    rewards = [(7, 0.6), (7, 0.5), (8, 0.9), (9, 0.1), (9, 0.1), (9, 0.1), (None, 1.0)]
    run = score([said(a, reward=r, tokens=10 * n) for n, (a, r) in enumerate(rewards)])
    printed = json.loads(cli("curve", run.path, "--format", "json").stdout)

    assert [*printed["curves"][0]][:7] == ["arm", "rule", "k", "mean", "low", "high", "tokens"]
    found = values(run)
    assert [k for rule, k in found if rule == "best"] == [1, 2, 4, 7]
    assert [found[rule, 7] for rule in ("pass", "majority", "best", "weighted")] == [1, 0, 0, 1]
    assert found["majority", 1] == found["best", 1] == pytest.approx(2 / 7)
    assert values(run, "tokens")["best", 4] == pytest.approx(120)
    assert set(values(run, "usd").values()) == {None}
    assert "1 of 7 samples gave no answer" in notes(run) and "logistic" not in notes(run)
    assert backtrail.regrade(run, out="again")[0].curves().data == printed
    assert cli("replay", run.path).returncode == 0
    assert run.report().data["arms"][0]["per_episode"]["tokens"] == 30
    assert not any(episode.diagnosis.closing_answer for episode in run.episodes())


def test_raw_rewards_rank_as_they_are_and_weigh_by_their_logistic():
    # Both of the large rewards have a logistic of 1, and the sum of raw rewards would pick 8.
    run = score([said(8, reward=50), said(7, reward=60), said(7, reward=-20), said(9, reward=-900)])
    assert values(run)["best", 4] == values(run)["weighted", 4] == 1
    assert "logistic" in notes(run) and set(values(run, "tokens").values()) == {None}


def test_unequal_pools_are_used_whole_up_to_the_smallest():
    run = score([said(7), said(0), said(0), *(said(n, "p1") for n in (8, 8, 8, 8, 0))])
    found = values(run)
    assert list(found) == [(rule, k) for rule in ("pass", "majority") for k in (1, 2, 3)]
    assert found["pass", 2] == pytest.approx((2 / 3 + 1) / 2)
    assert found["majority", 1] == pytest.approx((1 / 3 + 4 / 5) / 2)
    assert "3 to 5 samples" in notes(run)


def test_a_missing_reward_takes_away_the_rules_that_need_it():
    run = score([said(7, reward=1), said(8), said(None)])
    assert {rule for rule, _ in values(run)} == {"pass", "majority"}
    assert "no score for 1 of 2 answers" in notes(run)


@pytest.mark.slow
def test_equal_formulas_vote_together_and_a_problem_with_no_key_is_left_out():
    data = [{"id": "a", "question": "?", "answer": "x+1"}, {"id": "b", "question": "??"}]
    rows = [said(f"${answer}$", "a") for answer in ("x+1", "1+x", r"\frac{2x+2}{2}", "2x", "2x")]
    rows += [said(1, "b")] * 2
    run = score(rows, "qa", data=write("data.jsonl", data), settings={"match": "math"})
    assert values(run)["majority", 5] == 1
    assert notes(run) == "predictions: left out 1 problem with no answer key."


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"reward": "high"}, "reward must be one finite number, not 'high'"),
        ({"reward": math.nan}, "reward must be one finite number"),
        ({"reward": [0.1, 0.9]}, "reward must be one finite number"),
        ({"tokens": -1}, "tokens must be a whole number"),
        ({"tokens": 2.5}, "tokens must be a whole number"),
        ({"tokens": 5}, "give tokens in every row of 'predictions', or in none"),
    ],
)
def test_a_bad_reward_or_count_is_refused(second, message):
    with pytest.raises(backtrail.InputError, match=f"line 2: {message}"):
        score([said(7), said(7, **second)], out="run")
    assert not Path("run").exists()


def test_pass_at_k_is_marked_in_every_format_and_names_stay_text(cli):
    run = score([said(n, arm=r"=a_\b", tokens=5) for n in (7, 8)] + [said(7, arm="one", tokens=9)])
    curves = run.curves()
    for format in ("table", "markdown", "latex", "html"):
        assert "pass@k (needs an oracle)" in curves.render(format, width=120)
    assert r"=a\_\textbackslash{}b" in curves.render("latex")
    assert [c["oracle"] for c in curves.data["curves"]] == [True, True, False, False]
    sheet = csv.DictReader(io.StringIO(cli("curve", run.path, "--format", "csv").stdout))
    assert [(row["arm"], row["rule"], row["k"], row["oracle"]) for row in sheet][1::3] == [
        (r"'=a_\b", "pass", "2", "True"),
        ("one", "", "", "False"),
    ]


@pytest.mark.slow
def test_a_figure_has_the_curves_and_points_on_one_axis(cli):
    from backtrail.reports.layout import curve_figure, plots

    run = score([said(n, tokens=5) for n in (7, 8)] + [said(7, arm="one", tokens=9)])
    curve_figure.draw(figure := plots.blank(), run.curves()._found, "tokens")

    names = [text.get_text() for text in figure.legends[0].texts]
    lines = [line.get_xydata().tolist() for line in figure.axes[0].lines]
    assert dict(zip(names, lines, strict=True)) == {
        "majority vote": [[5, 0.5], [10, 0.5]],
        "pass@k (needs an oracle)": [[5, 0.5], [10, 1]],
        "one": [[9, 1]],
    }
    assert cli("curve", run.path, "--plot", "a.pdf").returncode == 0
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    for axis, message in [("usd", "with a price above zero"), ("calls", "Unknown figure")]:
        refused = cli("curve", run.path, "--plot", "b.png", "--figure", axis)
        assert refused.returncode == 2 and message in refused.stderr


@pytest.mark.slow
def test_real_replies_and_rewards_agree_with_every_subset_and_with_their_source(data):
    file = data / "benchmarks/replies/math-with-rewards.jsonl"
    problems = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    questions = [{key: p[key] for key in ("id", "question", "answer")} for p in problems]
    rows = [
        {"id": p["id"], "output": reply, "reward": reward}
        for p in problems
        for reply, reward in zip(p["replies"], p["rewards"], strict=True)
    ]
    run = score(rows, "qa", data=write("data.jsonl", questions), settings={"match": "math"})
    graded = {(e.problem, e.repeat): e for e in run.episodes()}

    def means(label):
        pools = [
            [
                Sample(ballots[p["id"], n], label(p, n), 1 / (1 + math.exp(-reward)))
                for n, reward in enumerate(p["rewards"])
            ]
            for p in problems
        ]
        mixed = [pool for pool in pools if not all(sample.right for sample in pool)]
        return {
            key: (len(pools) - len(mixed) + sum(counted(key[0], pool, key[1]) for pool in mixed))
            / len(pools)
            for key in found
        }

    found = values(run)
    ballots = {key: e.ballot for key, e in graded.items()}
    assert found == pytest.approx(means(lambda p, n: graded[p["id"], n].outcome == "correct"))
    # The source's labels miss nine right answers: 4:30 p.m. eight times, and 10,000 once.
    disputed = [
        (p["id"], n, label)
        for p in problems
        for n, label in enumerate(p["labels"])
        if label != (graded[p["id"], n].outcome == "correct")
    ]
    assert disputed == [*(("3", n, False) for n in range(8)), ("72", 7, False)]
    headline = [("pass", 1), ("majority", 8), ("best", 8), ("pass", 8)]
    assert [found[key] for key in headline] == pytest.approx([0.92125, 0.935, 0.96, 0.98])
    # It has 93 for the majority, since it gives each of three ties to the first answer, not half.
    by_labels = means(lambda p, n: p["labels"][n])
    assert [by_labels[key] for key in headline] == pytest.approx([0.91, 0.925, 0.94, 0.96])
    votes = [[ballots[p["id"], n] for n in range(8)] for p in problems]
    assert sum(p["labels"][v.index(mode(v))] for p, v in zip(problems, votes, strict=True)) == 93
