"""One table and one data frame, for a paper."""

import csv
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import backtrail
from backtrail import Report
from tests.reports.journals import arm, scored, write
from tests.sums import Sums, adds, run_sums


def sweep(model, mark):
    return [
        (
            replace(
                arm(f"sc:samples={n}{mark}", options={"samples": n}, models={"solver": model}),
                strategy="sc",
            ),
            scored([1] * (n + len(model)) + [0] * (20 - n - len(model))),
        )
        for n in (1, 10, 4)
    ]


def table(report):
    """The cells of its one LaTeX table, without the intervals."""
    (body,) = re.findall(r"\\toprule\n(.*?)\\bottomrule", report.render("latex"), re.DOTALL)
    plain = re.sub(r" \{\\scriptsize .*?\}|\\multicolumn\{\d\}\{l\}|\\emph|[{}]|\\(?=%)", "", body)
    return [line[:-3].split(" & ") for line in plain.splitlines() if line != r"\midrule"]


@pytest.fixture
def both():
    dice = (replace(arm("dice", control=True), strategy="dice"), scored([1] + [0] * 19, tokens=0))
    return write("both", [*sweep("hf:bb", " [bb]"), *sweep("hf:a", " [a]"), dice])


def test_two_factors_make_one_table_with_the_controls_beside_it(both):
    report = Report(both, by="model,samples")
    assert table(report) == [
        ["model / samples", "1", "4", "10"],
        ["sc"],
        ["hf:a", "25.0%", "40.0%", "70.0%"],
        ["hf:bb", "30.0%", "45.0%", "75.0%"],
        ["Problems", "20", "20", "20"],
    ]
    text = report.render("latex")
    assert r"25.0\% {\scriptsize (11.2--46.9)}" in text and "section" not in text
    assert r"Controls with no model: dice 5.0\%." in text


def test_the_arms_of_two_runs_share_a_heading_where_the_factors_tell_them_apart(both):
    runs = write("one", sweep("hf:a", "")), write("two", sweep("hf:bb", ""))
    report = Report(*runs, by="model,samples")
    assert table(report) == table(Report(both, by="model,samples"))
    assert "sc joins sc:samples=10 [two]" in report.render(width=200)


def test_a_strategy_is_named_once_with_its_other_options(both):
    assert table(Report(both, by="strategy,model"))[:4] == [
        ["strategy / model", "hf:a", "hf:bb"],
        ["sc:samples=1", "25.0%", "30.0%"],
        ["sc:samples=4", "40.0%", "45.0%"],
        ["sc:samples=10", "70.0%", "75.0%"],
    ]


def test_the_short_form_keeps_the_verdict_and_warnings_and_details_has_the_rest():
    failed = scored([0] * 20, outcome="truncated")
    run = write("run", [("a", scored([1] * 20)), ("b", scored([0] * 20)), ("c", failed)])
    short = Report(run).render("latex")
    assert [row[0] for row in table(Report(run))] == ["Arm", "a", "b", "c"]
    assert "a beats b" in short and "resume RUN -{}-max-tokens" in short
    assert r"\subsubsection*{Outcomes}" in Report(run, details=True).render("latex")


@pytest.mark.slow
def test_a_row_has_the_question_gold_answer_model_options_and_costs(serve, cli):
    server = serve(lambda asked: "sure" if "impossible" in asked.prompt else "Answer: 9")
    arms = ["best-of-n:samples=2,judge_by=choose", "cot"]
    run = run_sums(server, arms, "input_price=1,output_price=2")
    best, cot = run.rows()

    expected = {"question": "What is 0 + 7?", "gold": "7", "answer": "9", "correct": 0}
    expected |= {"model": "openai:scripted", "simulated": True, "strategy": "best-of-n"}
    expected |= {"samples": 2, "temperature": 0.7, "error": "", "setting_exemplars": 0}
    assert {name: best[name] for name in expected} == expected
    assert best["tokens"] == best["solver_tokens"] + best["judge_tokens"] > best["solver_tokens"]
    assert best["usd"] == pytest.approx(best["solver_usd"] + best["judge_usd"])
    assert list(best) == list(cot) and (cot["samples"], cot["judge_tokens"]) == (None, 0)
    sheet = csv.DictReader(io.StringIO(cli("export", run.path, "--format", "csv").stdout))
    assert sheet.fieldnames == list(best)


@pytest.mark.slow
def test_a_tag_keeps_its_column_and_a_key_that_cannot_show_its_gold_fails_nothing(serve):
    class Tagged(Sums):
        def generate(self, seed, count):
            for example in super().generate(seed, count):
                example.key.solution = lambda: 1 / 0
                yield replace(example, tags={"model": "ford", "question": "first"})

    model = serve(adds).model
    (row,) = backtrail.run(Tagged(), strategies="cot", model=model, limit=1, progress=False).rows()
    assert (row["model"], row["question"], row["outcome"]) == ("ford", "first", "correct")
    assert (row["arm_model"], row["episode_question"]) == ("openai:scripted", "What is 0 + 7?")
    assert row["gold"] is None


def test_a_run_of_format_1_has_rows_without_the_gold():
    sample = Path(__file__).parents[1] / "samples/format-1/game24"
    rows = backtrail.Run(shutil.copytree(sample, "old")).rows()
    assert [(row["strategy"], row["gold"]) for row in rows] == [("cot", None), ("tot", None)]
    assert "24" in rows[0]["question"]
