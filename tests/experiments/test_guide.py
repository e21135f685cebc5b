"""The three jobs of docs/guide.md, by counting what the servers are sent."""

import json
import re
import shutil
from pathlib import Path

import pytest

import backtrail
from backtrail.environments.base import ENVIRONMENTS
from tests.manual import follow
from tests.sums import SUMS, adds, run_sums

pytestmark = pytest.mark.slow


def accountant(asked):
    """Writes thousands with a comma, and in a search answers at the first step."""
    if "impossible" in asked.prompt:
        return "Sure"
    total = sum(map(int, re.findall(r"(\d+) \+ (\d+)", asked.prompt)[0]))
    return f"<think>Surely 0.</think>{'Move: ' if 'Move:' in asked.prompt else ''}Answer: {total:,}"


def questions(count):
    rows = (f"What is {n * 12} + 7?,{n * 12 + 7}\n" for n in range(count))
    Path("questions.csv").write_text("question,answer\n" + "".join(rows))


def seeds(requests):
    return sorted(asked.body["seed"] for asked in requests)


def test_the_guide(serve, cli, monkeypatch):
    questions(110)
    monkeypatch.setenv("CHEAP_KEY", "cheap-key-0000")
    monkeypatch.setenv("STRONG_KEY", "strong-key-0000")
    first, second = serve(accountant), serve(accountant)
    places = [("http://localhost:8000/v1", first.url), ("http://localhost:8001/v1", second.url)]
    steps = []
    for result in follow("docs/guide.md", cli, monkeypatch, places):
        assert result.returncode == 0, (result.args, result.stderr)
        steps.append((result.stdout + result.stderr, first.requests[:], second.requests[:]))
        first.requests.clear()
        second.requests.clear()
    _, job1, _, job2, costs, toml, dry, grown, regrade, resume, listed, merged = steps

    assert "[matches tot]" in job1[0]
    assert {a.body["messages"][0]["content"] for a in job1[1]} == {"You are a careful accountant."}

    # The Python form runs between the last two, so the dry run's step has its requests.
    for _, cheap, strong in (job2, toml, dry):
        assert {(a.headers["Authorization"], '"Move:"' in a.prompt) for a in cheap} == {
            ("Bearer cheap-key-0000", True)
        }
        assert {(a.headers["Authorization"], "impossible" in a.prompt) for a in strong} == {
            ("Bearer strong-key-0000", True)
        }
    assert all(word in costs[0] for word in ("proposer", "judge", "small", "large", "$"))
    assert not any(asked.body["model"] == "reasoner" for asked in dry[1])

    assert not set(seeds(grown[1])) & set(seeds(job1[1]))
    assert (regrade[1], "unparseable" in regrade[0], "-> correct" in regrade[0]) == ([], True, True)
    assert 0 < len(resume[1]) < 100
    assert {episode.outcome for episode in backtrail.Run("third").episodes()} == {"correct"}
    assert "unequal compute" not in resume[0] and "matched compute" in resume[0]
    assert all(name in listed[0] for name in ("first", "second", "third"))
    assert "differ" in merged[0]


def test_a_grown_run_sends_only_new_calls_and_equals_one_made_from_scratch(serve, cli):
    server = serve(lambda asked: adds(asked, wrong_one_in=3))
    two = ["zero-shot", "self-consistency:samples=2"]
    run_sums(server, two, limit=100, out="small")
    grown = run_sums(server, [*two, "cot"], limit=300, reuse="small", out="grown")
    together = seeds(server.requests)
    run_sums(server, [*two, "cot"], limit=300, out="scratch")

    assert together == seeds(server.requests[len(together) :])
    assert (len(together), grown.spent.calls) == (1200, 900)
    bill = backtrail.dry_run(
        SUMS, strategies=[*two, "cot"], model=server.model, limit=300, reuse="small"
    )
    assert [(arm.reused, arm.calls) for arm in bill] == [(100, 200), (100, 400), (0, 300)]

    shutil.rmtree("small")
    assert cli("replay", "grown").returncode == 0
    reports = [
        json.loads(cli("report", r, "--format", "json").stdout) for r in ("grown", "scratch")
    ]
    assert [report["arms"] for report in reports] == [reports[0]["arms"]] * 2
    assert reports[0]["comparisons"] == reports[1]["comparisons"]


def own_prompts(**templates):
    Path("own").mkdir(exist_ok=True)
    for name, text in templates.items():
        Path(f"own/{name}.txt").write_text(text)
    return "own"


@pytest.mark.parametrize(
    "placeholder", ["gold", "answer", "statement.__class__", "claim", "task!r"]
)
def test_an_unknown_placeholder_is_an_error_before_any_call(serve, placeholder):
    server = serve(adds)
    with pytest.raises(backtrail.InputError, match=r"solver\.txt: Unknown placeholder"):
        run_sums(server, prompts=own_prompts(solver=f"{{task}} {{{placeholder}}}"))
    assert not server.requests


def test_braces_in_data_and_in_json_stay_text(serve):
    Path("q.csv").write_text("question,answer\nIs {task} 1 + 1 {0}?,2\n")
    server = serve(adds)
    folder = own_prompts(solver='{task} Reply as {"a": 1}, not as {{task}}.')
    backtrail.run("qa", data="q.csv", strategies="zero-shot", model=server.model, prompts=folder)
    assert server.requests[0].prompt == 'Is {task} 1 + 1 {0}? Reply as {"a": 1}, not as {task}.'


@pytest.mark.parametrize("environment", ["crosswords", "planning", "linguistics"])
def test_unedited_templates_change_no_request_and_are_never_overwritten(serve, cli, environment):
    assert cli("prompts", environment, "--out", "own").returncode == 0
    assert "exists already" in cli("prompts", environment, "--out", "own").stderr
    strategies = ["cot", "cot:prompts=own", "tot", "tot:prompts=own"]
    run = backtrail.run(
        environment, strategies=strategies, model=serve(lambda a: "Hm").model, limit=1
    )
    uses = [run.trace(episode).uses for episode in run.episodes()]
    assert (uses[0], uses[2]) == (uses[1], uses[3])


def test_the_run_keeps_its_templates_and_own_examples_skip_the_tested_problem(serve):
    folder = own_prompts(system="Be brief.")
    examples = [{"question": f"What is {n} + 7?", "reply": f"Answer: {n + 7}"} for n in (0, 50)]
    Path("own/examples.jsonl").write_text("\n".join(map(json.dumps, examples)))
    server = serve(adds)
    run = run_sums(server, "few-shot:exemplars=2", prompts=folder)
    turns = [turn["content"] for turn in server.requests[0].body["messages"]]
    assert turns[:-1] == ["Be brief.", "What is 50 + 7?", "Answer: 57"]
    shutil.rmtree(folder)
    backtrail.replay(run)


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("Which is 1 + 7?\nA. eight\nB. nine", False),
        ("Which is 1 + 7?", False),
        ("Q: WHICH  is\n1+7 ?\n(a) nine (b) eight", False),
        ("**which is 1 + 7**", False),
        ("Which is 1 + 72?\nA. eight\nB. nine", True),
        ("Which is 1 - 7?\nA. eight\nB. nine", True),
    ],
)
@pytest.mark.parametrize(
    "row",
    [
        {"question": "Which is 1 + 7?", "choices": ["eight", "nine"], "answer": "A"},
        {"question": "Which is 1 + 7?", "answer": "eight"},
    ],
)
def test_own_examples_never_show_the_tested_question_however_written(serve, row, question, shown):
    assert (question in first_turns(serve, "qa", question, row)) == shown


def test_own_examples_know_choices_that_are_a_part_of_the_question(serve):
    row = {"question": "Which is even?\nA. eight\nB. nine", "answer": "A"}
    for question, shown in (("A) nine B) eight", False), ("A) nine B) ten", True)):
        question = f"Which is even? {question}"
        assert (question in first_turns(serve, "qa", question, row)) == shown


@pytest.mark.parametrize(("name", "field"), [("kgqa", "question"), ("crosswords", "constraints")])
def test_own_examples_know_a_problem_without_its_passages(serve, name, field):
    tested, other = (e.problem.fields()[field] for e in ENVIRONMENTS.find(name)().generate(0, 2))
    backwards = "\n".join(reversed(tested.splitlines()))
    assert backwards not in first_turns(serve, name, backwards)
    assert other in first_turns(serve, name, other)


def first_turns(serve, environment, question, row=None):
    """What a model is sent on the first problem, where the user's one example is `question`."""
    Path("own").mkdir(exist_ok=True)
    Path("own/examples.jsonl").write_text(json.dumps({"question": question, "reply": "Answer: A"}))
    Path("row.jsonl").write_text(json.dumps(row))
    server = serve(lambda asked: "Answer: A")
    options = {"data": row and "row.jsonl", "prompts": "own", "limit": 1, "model": server.model}
    backtrail.run(environment, strategies="few-shot", progress=False, **options)
    return [turn["content"] for turn in server.requests[0].body["messages"]]
