import csv
import importlib.metadata
import io
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import backtrail
from tests.sums import SUMS, adds, run_sums

pytestmark = pytest.mark.slow
COT = ["crosswords", "--strategy", "cot"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["crossword", "--strategy", "cot"], "Did you mean 'crosswords'?"),
        (["crosswords"], "at least one --strategy"),
        (["crosswords", "--strategy", "tott"], "Valid: "),
        (["crosswords", "--strategy", "tot:kk=2"], "Unknown option 'kk'"),
        (["crosswords", "--strategy", "tot:k=0"], "k='0': Input should be greater"),
        (["crosswords", "--strategy", "tot:k"], "expected KEY=VALUE"),
        (["crosswords", "--strategy", "tot:judge=rule"], "Valid: model, oracle, rules"),
        (["crosswords", "--strategy", "tot:judge=@big"], "Unknown model '@big'"),
        (["crosswords", "--strategy", "tot:judge_error=0.1"], "only with `judge=oracle`"),
        (["crosswords", "--strategy", "gone.py:Mine"], "gone.py: no such file"),
        ([*COT, "--strategy", "cot"], "Two arms are named 'cot'"),
        ([*COT, "--set", "knowledge=all"], "'passage', 'none' or 'oracle'"),
        ([*COT, "--set", "knowlege=none"], "Did you mean 'knowledge'?"),
        ([*COT, "--data", "gone.jsonl"], "gone.jsonl: no such file"),
        ([*COT, "--data", "published:hardest"], "Valid: easy, hard, medium"),
        ([*COT, "--data", "bad.jsonl"], "bad.jsonl, line 2: not valid JSON"),
        ([*COT, "--model", "gpt-4o"], "write it as openai:NAME"),
        ([*COT, "--model", "openai:gpt-4o"], "OPENAI_API_KEY is not set"),
        ([*COT, "--model", "opnai:gpt-4o"], "opnai:gpt-4o cannot be used"),
        ([*COT, "--model", "openai:x,base_url=localhost:8000"], "is no address like"),
        ([*COT, "--budget", "dollars=3"], "Valid: calls, tokens, tool_calls, usd"),
        ([*COT, "--cap", "tool_calls=3"], "give it as a budget"),
        ([*COT, "--repeats", "0"], "repeats=0"),
        ([*COT, "--reuse", "nothing"], "Unknown run 'nothing'"),
        ([*COT, "--prompts", "gone"], "no such folder of prompts"),
        ([*COT, "--out", "bad.jsonl"], "never overwritten"),
        ([SUMS, "--strategy", "tot:proposer=listed"], "moves that can be listed"),
        ([SUMS, "--strategy", "tot:judge=oracle"], "an oracle needs"),
        (["bad.toml"], "line 2"),
        (["deep.toml"], "line 2: more dots than the limit"),
        (["odd.toml"], "Did you mean 'strategies'?"),
    ],
)
def test_bad_input_gets_one_message_before_any_call(serve, cli, arguments, said):
    Path("bad.jsonl").write_text('\n{"id": 1,')
    Path("bad.toml").write_text('environment = "crosswords"\nlimit = = 3\n')
    Path("deep.toml").write_text("limit = 3\n" + "a." * 3000 + "a = 1")
    Path("odd.toml").write_text('environment = "crosswords"\nstrategy = ["cot"]\n')
    server = serve(adds)
    result = cli("run", *arguments, "--model", server.model, "--limit", 2)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert said in result.stderr
    assert not server.requests
    assert not Path("runs").exists()


@pytest.mark.parametrize(("blanks", "arms"), [(None, 1), ([None, 2], 2)])
def test_a_setting_may_be_none(blanks, arms):
    run = backtrail.run("crosswords", strategies="lookup", limit=1, settings={"blanks": blanks})
    assert len(backtrail.replay(run).episodes()) == arms


def test_what_cannot_be_stored_is_refused_before_a_run_is_made(serve):
    model = {"model": "openai:x", "base_url": serve(adds).url, "body": {"stop": None}}
    with pytest.raises(backtrail.InputError, match="only what TOML can"):
        backtrail.run(SUMS, strategies="cot", model=model, limit=1, out="run")
    assert not Path("run").exists()


def test_a_stop_is_told_in_our_words_alone(serve, cli):
    flags = ["--model", serve(adds).model, "--limit", 2, "--cap", "calls=3"]
    result = cli("run", SUMS, "--strategy", "self-consistency", *flags)
    assert "backtrail resume" in result.stderr and "During task" not in result.stderr


def test_the_version_is_the_installed_one(cli):
    assert cli("--version").stdout == f"backtrail {importlib.metadata.version('backtrail')}\n"


def test_python_generates_what_the_command_does(cli):
    cli("generate", "crosswords", "--set", "blanks=2", "--count", 3, "--out", "a.jsonl")
    made = backtrail.generate("crosswords", settings={"blanks": 2}, count=3, out="b.jsonl")
    assert made.read_text() == Path("a.jsonl").read_text() and made.read_text().count("\n") == 3


def test_a_run_is_never_overwritten(serve):
    server = serve(adds)
    journal = run_sums(server, out="run").path / "journal.sqlite"
    before = journal.read_bytes()
    with pytest.raises(backtrail.InputError, match="never overwritten"):
        run_sums(server, out="run")
    assert journal.read_bytes() == before
    assert run_sums(server).path != run_sums(server).path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_experiment_file_has_paths_of_its_own_and_yields_to_flags(serve, cli, encoding):
    Path("study").mkdir()
    Path("study/q.csv").write_text("question,answer\n1 + 1?,2\n2 + 2?,4\n3 + 3?,6\n")
    Path("study/plan.toml").write_text(
        f"""environment = "qa"  # café
            data = "q.csv"
            strategies = ["zero-shot", "self-consistency:samples=2|3"]
            limit = 3
            [models.small]
            model = "openai:small"
            base_url = "{serve(adds).url}"
        """,
        encoding=encoding,
        newline="\r\n",
    )
    assert cli("run", "study/plan.toml", "--limit", 2, "--out", "run").returncode == 0
    assert [(arm.name, arm.planned) for arm in backtrail.Run("run").arms] == [
        ("zero-shot", 2),
        ("self-consistency:samples=2", 2),
        ("self-consistency:samples=3", 2),
    ]
    assert cli("run", "run/experiment.toml", "--out", "again").returncode == 0
    assert cli("export", "again").stdout == cli("export", "run").stdout


def test_arms_are_named_by_how_they_differ(serve):
    server = serve(lambda asked: "Yes")
    run = backtrail.run(
        "crosswords",
        strategies=["greedy:proposer=listed,k=1|2", "random"],
        settings={"knowledge": ["passage", "none"]},
        model=f"{server.model},temperature=0|0.5",
        limit=1,
    )
    assert [arm.name for arm in run.arms][:5] == [
        "greedy:k=1 [temperature=0.0] [knowledge=passage]",
        "greedy:k=1 [temperature=0.5] [knowledge=passage]",
        "greedy:k=2 [temperature=0.0] [knowledge=passage]",
        "greedy:k=2 [temperature=0.5] [knowledge=passage]",
        "random [knowledge=passage]",
    ]
    assert {asked.body["temperature"] for asked in server.requests} == {0, 0.5}


@pytest.mark.parametrize(("edition", "temperature"), [(1, 0.1), (2, None)])
def test_the_default_examples_and_temperatures(serve, edition, temperature):
    server = serve(lambda asked: "Hmm")
    backtrail.run(
        "crosswords",
        strategies=["zero-shot", "few-shot", "self-consistency"],
        model=server.model,
        limit=1,
        edition=edition,
    )
    seen = [(len(a.body["messages"]) // 2, a.body.get("temperature")) for a in server.requests]
    assert Counter(seen) == {(0, temperature): 1, (5, temperature): 1, (5, 0.7): 5}


def test_score_grades_replies_made_elsewhere(cli):
    rows = [
        {"id": "p0", "output": "Answer: 7", "arm": "=cmd()"},
        {"id": "p0", "output": "<think>Answer: 7</think>Answer: 8", "arm": "=cmd()"},
        {"id": "p1", "output": None},
    ]
    Path("replies.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("score", SUMS, "--predictions", "replies.jsonl", "--out", "run").returncode == 0

    exported = [json.loads(line) for line in cli("export", "run").stdout.splitlines()]
    assert [(row["arm"], row["repeat"], row["outcome"], row["calls"]) for row in exported] == [
        ("=cmd()", 0, "correct", 0),
        ("=cmd()", 1, "wrong", 0),
        ("predictions", 0, "unparseable", 0),
    ]
    sheet = list(csv.DictReader(io.StringIO(cli("export", "run", "--format", "csv").stdout)))
    assert (sheet[0]["arm"], sheet[0]["correct"]) == ("'=cmd()", "1.0")
    assert cli("replay", "run").returncode == 0
    assert "Grades changed: 0" in cli("regrade", "run", "--out", "again").stdout

    Path("replies.jsonl").write_text('{"id": "p0", "output": ""}\n{"id": "q", "output": ""}')
    assert (
        "line 2: Unknown problem 'q'" in cli("score", SUMS, "--predictions", "replies.jsonl").stderr
    )


def test_runs_are_listed_and_found_by_prefix_or_as_latest(serve, cli):
    server = serve(adds)
    for name, limit in (("monday", 2), ("march", 3)):
        run_sums(server, limit=limit, out=f"runs/{name}")
    listed = cli("runs").stdout
    assert listed.index("monday") < listed.index("2 of 2") < listed.index("march")
    assert [backtrail.Run(name).path.name for name in ("mo", "latest")] == ["monday", "march"]
    assert "2 runs begin with 'm'" in cli("report", "m").stderr


def test_list_shows_everything_and_explains_options(cli):
    assert all(name in cli("list").stdout for name in ("crosswords", "verify-all", "lookup"))
    assert "samples=5" in cli("list", "self-consistency").stdout
    assert "api_key_env" in cli("list", "model").stdout


def test_help_and_report_load_no_langgraph(serve):
    script = f"""
import sys, backtrail, backtrail.cli.main
assert "pydantic" not in sys.modules
backtrail.Report({str(run_sums(serve(adds)).path)!r}).render()
assert "langgraph" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
