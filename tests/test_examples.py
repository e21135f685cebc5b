"""The files in examples/, run as their docstrings say."""

import ast
import runpy
import sys
from pathlib import Path

import pytest

import backtrail
from backtrail.environments.kgqa.environment import GraphQuestions
from backtrail.support.tool_calls import ToolCall
from backtrail.testing import SimulatedModel, check_controller, check_environment

EXAMPLES = Path(__file__).parents[1] / "examples"
MOST_LINES = {
    "discrepancy.py": 50,
    "jugs.py": 80,
    "one_question.py": 10,
    "subgraph.py": 60,
    "world.py": 80,
}


def script(name, argument, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, argument])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def multiplies(asked):
    if '"Move:"' not in asked.prompt:
        return "Sure" if "impossible" in asked.prompt else "Answer: 391"
    return "Move: Answer: 391" if "340" in asked.prompt else "Move: 17 times 20 is 340."


@pytest.mark.parametrize("name", MOST_LINES)
def test_an_example_is_short_and_uses_only_public_names(name):
    source = (EXAMPLES / name).read_text("utf-8")
    assert len(source.splitlines()) <= MOST_LINES[name]
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.ImportFrom)]
    assert {n.module for n in imports if "backtrail" in n.module} == {"backtrail"}


@pytest.mark.parametrize("name", ["discrepancy.py", "jugs.py", "world.py"])
def test_the_command_in_the_docstring_solves_every_problem(name, cli):
    command = ast.get_docstring(ast.parse((EXAMPLES / name).read_text("utf-8"))).splitlines()[-1]
    words = [word.replace("examples/", f"{EXAMPLES}/") for word in command.split()[1:]]
    assert cli(*words, "--limit", 3).returncode == 0
    episodes = [e for e in backtrail.Run("latest").episodes() if e.arm != "random"]
    assert [episode.outcome for episode in episodes] == ["correct"] * 3


@pytest.mark.slow
def test_the_example_controller_and_environment_conform():
    check_controller(f"{EXAMPLES}/discrepancy.py:Discrepancy")
    check_environment(f"{EXAMPLES}/jugs.py:Jugs")


def test_discrepancies_mend_what_following_the_judge_gets_wrong():
    strategy = f"{EXAMPLES}/discrepancy.py:Discrepancy:proposer=listed,judge=rules,most=0|4"
    run = backtrail.run("crosswords", strategies=strategy, limit=6)
    never, often = (sum(e.outcome == "correct" for e in run.episodes(a.name)) for a in run.arms)
    assert never < often == 6


@pytest.mark.usefixtures("collects")
def test_one_question_with_a_langchain_model(serve, monkeypatch, capsys):
    server = serve(multiplies)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    script("one_question.py", "openai:scripted", monkeypatch)
    assert capsys.readouterr().out.startswith("{'answer': '391'} Usage(calls=5,")
    assert len(server.requests) == 5
    assert not Path("runs").exists()


@pytest.mark.parametrize("said", ["y", "n"])
def test_a_controller_as_a_subgraph_streams_and_waits(said, serve, monkeypatch, capsys):
    server, asked = serve(multiplies), []
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or said)
    script("subgraph.py", server.model, monkeypatch)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "  propose (1 calls)"
    assert asked == ["Send '391'? [y/n] "]
    assert lines[-1] == str({"draft": "391", "sent": said == "y"})
    assert len(server.requests) == 4


def told_command(name, server):
    text = ast.get_docstring(ast.parse((EXAMPLES / name).read_text("utf-8")))
    words = text.partition("\nbacktrail ")[2].split()
    return [w.replace("examples/", f"{EXAMPLES}/").replace("MODEL", server.model) for w in words]


def test_create_agent_is_compared_with_react_and_mcts(serve, cli):
    server = serve(SimulatedModel(GraphQuestions(triples=2).generate(0, 2)))
    assert cli(*told_command("own_agent.py", server), "--limit", 2).returncode == 0
    run = backtrail.Run("latest")
    assert [(e.outcome, e.functions["tool"].calls) for e in run.episodes()] == [("correct", 1)] * 6
    assert run.spent.calls == len(server.requests)


@pytest.mark.slow
def test_the_sandbox_runs_a_models_code_and_keeps_it_in(serve, cli):
    programs = ["print(6)\n6 * 7", "open('questions.csv').read()", "while True: pass"]

    def script(asked):
        turn = "".join(str(ToolCall("python", {"code": code})) for code in programs)
        return "Answer: 42" if asked.body["messages"][1:] else turn

    Path("questions.csv").write_text("question,answer\nWhat is 6 times 7?,42\n")
    assert cli(*told_command("sandbox.py", serve(script))).returncode == 0
    run = backtrail.Run("latest")
    _, ran, opened, looped, _ = (n.observation for n in run.trace(run.episodes()[0]).nodes)
    assert ran == "6\n42" and opened.startswith("Error") and "question,answer" not in opened
    assert "TimeoutError" in looped
