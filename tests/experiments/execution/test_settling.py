"""`--until settled`, against a server whose skill is the request's temperature."""

import json
import re
from collections import Counter
from dataclasses import replace

import pytest
from aiohttp import web

import backtrail
from backtrail import Example, Grade, InputError, Report
from backtrail.support.seeds import seeded
from tests.reports.test_report import said
from tests.sums import SUMS, Sums, Total, adds, run_sums

pytestmark = pytest.mark.slow


def skilled(asked):
    skill, answer = asked.body["temperature"], adds(asked)
    return answer if seeded(skill, answer).random() < skill else "Answer: 0"


def arms(**skills):
    return [f"zero-shot:temperature={skill},name={name}" for name, skill in skills.items()]


def settled(server, strategies, limit=200, **options):
    return run_sums(server, strategies, limit=limit, until="settled", **options)


def sizes(run):
    return dict(Counter(episode.arm for episode in run.episodes()))


def graded(grade):
    """Sums, with `grade(number, its usual grade)` in place of each grade."""

    class Key(Total):
        def grade(self, state):
            return grade(int(self.answer[0].split()[1]), super().grade(state))

    class Regraded(Sums):
        def generate(self, seed, count):
            for n, example in enumerate(super().generate(seed, count)):
                yield replace(example, key=Key(n + seed + 7))

    return Regraded()


def test_a_gap_of_15_points_is_settled_with_70_percent_fewer_calls_sent(serve, cli):
    server = serve(skilled)
    flags = [part for spec in arms(a=0.95, b=0.8) for part in ("--strategy", spec)]
    flags += ["--model", server.model, "--limit", 1000, "--out", "runs/r"]
    done = cli("run", SUMS, *flags, "--until", "settled")

    run, sent = backtrail.Run("r"), len(server.requests)
    assert done.returncode == 0 and sent == len(run.episodes()) <= 600
    text = " ".join(done.stdout.split())
    assert "a (simulated) beats b" in text and "Unfinished" not in text
    assert f"Settled after {sent // 2} of 1,000 problems." in text
    assert f"about {2000 - sent:,} calls" in text and f"{sent} of {sent}" in cli("runs").stdout
    data = run.report().data
    assert data["saved"]["calls"] == data["saved"]["episodes"] == 2000 - sent
    assert [(pair["test"], pair["verdict"]) for pair in data["comparisons"]] == [
        ("betting", "better")
    ]

    before = run.arms, run.episodes()
    assert cli("resume", "r").returncode == 0
    assert (run.arms, run.episodes(), len(server.requests)) == (*before, sent)


def test_concurrency_a_cap_replay_and_regrade_all_give_the_same_run(serve):
    server, three = serve(skilled), arms(a=1, b=0.6, c=0)
    run = settled(server, three, concurrency=1)
    assert sizes(run) == {"a": 40, "b": 40, "c": 20} and len(server.requests) == 100

    with pytest.raises(backtrail.RunHalted):
        settled(server, three, concurrency=50, cap="calls=75", out="capped")
    live = Report("capped")
    assert "Unfinished" in said(live) and "Settled" not in said(live)
    resumed = backtrail.resume("capped", cap="calls=999", progress=False)
    assert len(server.requests) == 200
    backtrail.replay(run)
    regraded, changes = backtrail.regrade(run, out="regraded")
    for other in (resumed, regraded):
        assert (other.arms, other.episodes()) == (run.arms, run.episodes())
    assert not changes.lines() and resumed.report().data == run.report().data

    pairs = {
        (p["a"], p["b"]): (p["problems"], p["verdict"]) for p in run.report().data["comparisons"]
    }
    assert (pairs["a", "b"], pairs["a", "c"]) == ((40, "better"), (20, "better"))
    assert "Dropped early: c (simulated) after 20 problems." in said(run.report())


def test_a_sorted_file_does_not_fool_it(serve):
    """Each arm solves one half of the file. In its order, the first look would crown one."""

    def script(asked):
        early = int(re.search(r"(\d+) \+", asked.prompt)[1]) < 30
        return adds(asked) if early == bool(asked.body["temperature"]) else "Answer: 0"

    rows = [{"id": n, "question": f"What is {n} + 1?", "answer": n + 1} for n in range(60)]
    options = {"data": rows, "strategies": arms(a=1, b=0), "model": serve(script).model}
    run = backtrail.run("qa", until="settled", progress=False, **options)
    assert sizes(run) == {"a": 60, "b": 60} and run.report().data["saved"] is None
    assert "Too few problems" in said(run.report()) and "all of its 60" in said(run.report())

    sample = backtrail.run("qa", limit=20, reuse=run, progress=False, **options)
    assert {e.problem for e in sample.episodes()} == {e.problem for e in run.episodes("a")[:20]}
    both = Report(run, sample).data
    assert (sample.spent.calls, both["warnings"], len(both["arms"])) == (0, [], 2)


def test_mended_failures_undo_a_stop_that_rested_on_them(serve):
    def script(asked):
        if down and asked.body["temperature"] == 0.75:
            return web.json_response({"error": {"message": "Filtered."}}, status=400)
        return skilled(asked)

    down, server = True, serve(script)
    run = settled(server, arms(a=1, b=0.75), concurrency=1)
    assert sizes(run) == {"a": 20, "b": 20}
    assert "Stopped after 20 of 200 problems, with no verdict on b" in said(run.report())
    assert "beats" not in said(run.report()) and "backtrail resume RUN" in said(run.report())

    down = False
    backtrail.resume(run, progress=False)
    clean = settled(server, arms(a=1, b=0.75))
    assert (run.arms, run.episodes()) == (clean.arms, clean.episodes()) and sizes(run)["b"] > 20


def test_new_grades_move_the_stop_either_way(serve):
    def lenient(number, grade):
        return Grade(True, {"correct": 1.0}) if kind and number % 3 else grade

    server, kind, sums = serve(skilled), False, graded(lenient)
    options = {"strategies": arms(a=1, b=0), "model": server.model, "progress": False}
    run = backtrail.run(sums, limit=200, until="settled", **options)
    kind = True
    later, _ = backtrail.regrade(run, out="later", environment=sums)
    assert sizes(run) == {"a": 20, "b": 20} and "Unfinished" in said(later.report())
    backtrail.resume(later, environment=sums, progress=False)
    assert sizes(later)["a"] > 20 and "Settled after" in said(later.report())

    kind = False
    sooner, _ = backtrail.regrade(later, out="sooner", environment=sums)
    assert (sooner.arms, sooner.episodes()) == (run.arms, run.episodes())


def test_repeats_are_no_new_evidence_and_controls_follow_along(serve):
    strategies = [*arms(a=1, b=0.7), "first-option"]
    options = {"strategies": strategies, "limit": 200, "until": "settled", "progress": False}
    rows = [
        {"question": f"What is {n} + 1?", "choices": ["0", f"{n + 1}"], "answer": f"{n + 1}"}
        for n in range(200)
    ]
    options |= {"data": rows, "model": serve(skilled).model}
    once, twice = (sizes(backtrail.run("qa", repeats=n, **options)) for n in (1, 2))
    assert len(set(once.values())) == 1 and 20 < once["first-option"] < 200
    assert twice == {name: 2 * count for name, count in once.items()}


def test_problems_without_a_key_are_no_evidence(serve):
    class Blind(Sums):
        def generate(self, seed, count):
            for n, e in enumerate(super().generate(seed, count)):
                yield Example(e.id, e.problem, None if n % 4 else e.key)

    options = {"strategies": arms(a=1, b=0), "model": serve(skilled).model, "progress": False}
    run = backtrail.run(Blind(), limit=200, until="settled", **options)
    (pair,) = run.report().data["comparisons"]
    assert pair["verdict"] == "better" and 9 <= pair["problems"] < 20 < sizes(run)["a"]


def test_oracle_arms_are_settled_among_themselves():
    strategies = [f"cot:solver=oracle,error={error}" for error in (0, 1)]
    run = backtrail.run("game24", strategies=strategies, until="settled", progress=False)
    assert set(sizes(run).values()) == {20} and "Settled after 20 of 100" in said(run.report())


def test_every_interval_allows_for_the_stopping_and_other_metrics_get_none(serve):
    def more(number, grade):
        return replace(grade, metrics={**grade.metrics, "size": float(number)})

    options = {"strategies": arms(a=1, b=0.1), "model": serve(skilled).model, "progress": False}
    run = backtrail.run(graded(more), limit=20, until="settled", **options)
    fixed = backtrail.run(graded(more), limit=20, reuse=run, **options)
    ours, usual = (each.report(by="temperature").data for each in (run, fixed))
    lows = [re.findall(r'"mean": 1.0, "low": ([\d.]+)', json.dumps(d)) for d in (ours, usual)]
    assert len(lows[0]) == 5 and all(float(a) < float(b) for a, b in zip(*lows, strict=True))
    assert ours["arms"][0]["metrics"]["size"]["low"] is None
    assert [pair["metric"] for pair in ours["comparisons"]] == ["correct"]
    assert "No test of size allows for the stopping" in said(run.report(metric="size"))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (SUMS, {"strategies": "cot"}, "at least two arms"),
        ("game24", {"strategies": ["cot", "cot:solver=oracle"]}, "at least two arms"),
        (SUMS, {"match": "tokens"}, "cannot go with --match"),
        (SUMS, {"until": "done"}, "until"),
        ("crosswords", {"settings": {"difficulty": "easy|hard"}}, "different problems"),
        ("qa", {"data": [{"question": "Why?"}]}, "no problem has an answer key"),
        ("modularity", {}, "The metric ari leaves that range"),
        ("linguistics", {}, "weighs problems unequally"),
    ],
)
def test_what_cannot_be_settled_is_refused_before_any_call(target, options, message):
    given = {"strategies": ["cot", "zero-shot"], "until": "settled", "limit": 1, **options}
    with pytest.raises(InputError, match=message):
        backtrail.dry_run(target, model="openai:gpt-4o-mini", **given)


def test_a_users_weighted_metric_is_refused_at_the_first_look(serve):
    server = serve(skilled)
    weighted = graded(lambda number, grade: replace(grade, weights={"correct": number}))
    with pytest.raises(InputError, match="weighs problems unequally"):
        backtrail.run(weighted, strategies=arms(a=1, b=0), model=server.model, until="settled")
    assert len(server.requests) == 40
