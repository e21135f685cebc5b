"""A fork goes on from a node of a stored run, as a run of its own."""

import json
import shutil
from pathlib import Path

import pytest

import backtrail
from backtrail import ROOT, InputError, Solving
from backtrail.environments.crosswords.environment import Crosswords
from backtrail.search.controller import CONTROLLERS
from backtrail.support.tool_calls import ToolCall
from backtrail.testing import ScriptedServer, SimulatedModel
from tests.reports import agents
from tests.sums import adds, run_sums

SAMPLES = Path(__file__).parents[1] / "samples" / "format-1"
PROBLEM, QUIET = "hard-0-1", {"progress": False}


@pytest.fixture(scope="module")
def server():
    with ScriptedServer(SimulatedModel(Crosswords().generate(0, 2))) as server:
        yield server


@pytest.fixture(scope="module")
def parent(server, tmp_path_factory):
    strategies = ["greedy", "tot:proposer=listed,judge=oracle,name=helped"]
    options = {"limit": 2, "repeats": 2, "out": tmp_path_factory.mktemp("whole") / "whole"}
    return backtrail.run(
        "crosswords", strategies=strategies, model=server.model, **options, **QUIET
    )


def fork(run, strategies, problem=PROBLEM, arm="greedy", node=1, **options):
    return backtrail.fork(
        run, problem, arm=arm, node=node, strategies=strategies, **options, **QUIET
    )


def root_of(run):
    return run.trace(run.episodes()[0]).nodes[0]


def node_of(run, node, arm="greedy", problem=PROBLEM):
    return run.trace(run.episodes(arm, problem)[0]).nodes[node]


def test_only_new_calls_are_paid_for(parent, server):
    before = parent.episodes("greedy", PROBLEM)[1]
    server.requests.clear()
    same = fork(parent, "greedy", repeat=1)

    (episode,) = same.episodes()
    assert (server.requests, same.spent.calls) == ([], 0)
    assert episode.moves == before.moves and 0 < episode.usage.calls < before.usage.calls
    assert {call.key for call in same.calls(episode)} < {call.key for call in parent.calls(before)}
    further = fork(fork(parent, "random", repeat=1), "greedy", arm="random", node=0)
    assert (further.spent.calls, further.episodes()[0].usage) == (0, episode.usage)
    other = fork(parent, "greedy:judge_by=reason", repeat=1)
    assert 0 < other.spent.calls == len(server.requests) < other.episodes()[0].usage.calls


def test_every_strategy_goes_on_from_the_steps_or_is_refused_by_name(parent):
    (move,) = node_of(parent, 1).moves
    names = sorted(set(CONTROLLERS.modules) - {"agent", "induce"})
    run = fork(parent, names, budgets={"calls": 8})

    assert len(run.episodes()) == len(names)
    for episode in run.episodes():
        trace = run.trace(episode)
        asked = [c.request.messages for c in run.calls(episode)]
        assert episode.outcome != "failed" and trace.nodes[0].moves == (move,), episode.arm
        assert episode.moves[0] == move, episode.arm
        assert not asked or f"Steps so far:\n{move}" in asked[0][-1].content, episode.arm
    with pytest.raises(InputError, match="Strategy lookup cannot go on from node 1"):
        fork(parent, "lookup")


def test_a_prompt_must_show_the_steps(parent, server):
    Path("own").mkdir()
    Path("own/solver.txt").write_text("Be brief. {task} {answer_format}")
    with pytest.raises(InputError, match=r"cot cannot go on .* solver.txt has no \{state\}"):
        fork(parent, "cot", prompts="own")
    assert not Path("runs").exists()

    Path("own/solver.txt").write_text("Be brief. {task} So far: {state} {answer_format}")
    fork(parent, "cot", prompts="own")
    assert server.requests[-1].prompt.startswith("Be brief.")


class OwnPrompt(Solving):
    async def run(self, search):
        search.read(*await search.chat("Fill in the blanks."))


class OwnState(Solving):
    async def run(self, search):
        search.place(search.state(ROOT)[1:])


def test_a_users_strategy_that_ignores_the_steps_fails_and_scores_nothing(parent):
    run = fork(parent, [OwnPrompt, OwnState])

    for episode in run.episodes():
        assert "cannot go on from a fork's node" in episode.error
        assert (episode.outcome, episode.moves) == ("failed", ())
        assert set(episode.metrics.values()) == {0}


def test_an_answer_that_leaves_the_steps_is_stored_whole(parent, cli):
    nodes = parent.trace(parent.episodes("helped", PROBLEM)[0]).nodes
    wrong = next(node for node in nodes if node.viable is False and not node.complete)
    run = fork(parent, "cot", arm="helped", node=wrong.id)

    (episode,) = run.episodes()
    root, answer = run.trace(episode).nodes
    assert (root.moves, root.viable, root.verdict) == (wrong.moves, False, "")
    assert (answer.whole, answer.moves, episode.outcome) == (True, episode.moves, "correct")
    shown = cli("show", run.path, PROBLEM).stdout
    assert f"#0 is node {wrong.id} of helped in whole" in shown and "replaces the steps" in shown


def test_a_fork_sees_no_gold_and_keeps_the_marks_of_its_steps(parent, server):
    server.requests.clear()
    helped = fork(parent, "self-consistency:samples=1,temperature=0.3", arm="helped")
    scripted = fork(parent, "first-option")

    assert "right answer" not in server.requests[0].prompt
    assert helped.manifest.experiment["fork"]["steps"] == [{"move": root_of(helped).moves[0]}]
    assert [(a.oracle, a.simulated) for a in helped.arms + scripted.arms] == [
        (True, True),
        (False, True),
    ]
    assert not fork(parent, "first-option", arm="helped", node=0).arms[0].oracle


def test_a_fork_is_never_ranked_with_whole_episodes(parent, cli):
    first = fork(parent, "self-consistency:samples=2", out="first")
    second = fork(parent, "cot", out="second")
    later = fork(second, "first-option", arm="cot", node=0, out="later")
    other = fork(parent, "zero-shot", node=2, out="other")

    def report(*runs):
        data = backtrail.Report(*runs).data
        return [arm["name"] for arm in data["arms"]], " ".join(data["warnings"])

    names, warnings = report(first, parent)
    assert names == ["greedy", "helped"] and "first is left out: it is a fork" in warnings
    names, warnings = report(first, second, later, other)
    assert names == ["self-consistency:samples=2", "cot", "first-option"]
    assert "fork from node 1 of greedy in whole" in warnings and "other is left out" in warnings
    assert "This is a fork" in first.curves().data["notes"][0]
    assert json.loads(cli("export", "second").stdout)["tags"]["fork"] == "greedy #1"
    assert "is a fork" in cli("export", "second", "--format", "sft").stderr


def test_it_resumes_and_replays_without_its_parent(parent, cli):
    shutil.copytree(parent.path, "whole")
    command = ["fork", "whole", PROBLEM, "--arm", "greedy", "--node", 1, "--out", "fork"]
    stopped = cli(*command, "--strategy", "self-consistency:samples=3", "--cap", "calls=1")
    assert stopped.returncode == 1 and "backtrail resume fork" in stopped.stderr

    assert cli("resume", "fork", "--cap", "calls=9").returncode == 0
    shutil.rmtree("whole")
    replayed = cli("replay", "fork")
    assert replayed.returncode == 0 and "This is a fork" in replayed.stdout
    assert backtrail.Run("fork").spent.calls == 3
    changed = cli("run", "fork/experiment.toml", "--set", "knowledge=none", "--reuse", "fork")
    assert "not the one that the node's steps were made for" in changed.stderr


def test_a_run_of_the_first_release_is_forked_and_stays_as_it_was(cli):
    shutil.copytree(SAMPLES / "crosswords", "old")
    stored, old = Path("old/journal.sqlite").read_bytes(), backtrail.Run("old")
    (before,) = old.episodes("greedy")
    node = next(n for n in old.trace(before).nodes if n.moves == before.moves[:1])
    run = fork("old", "greedy", before.problem, node=node.id, cap={"calls": 0})

    assert run.manifest.experiment["edition"] == 1
    assert run.episodes()[0].moves == before.moves and run.episodes()[0].usage.calls
    assert Path("old/journal.sqlite").read_bytes() == stored


def test_the_arms_own_point_of_each_sweep_is_kept(server):
    models = [f"{server.model},temperature={t}" for t in (0.1, 0.9)]
    sweeps = {"settings": {"knowledge": "passage|none"}, "budgets": ["calls=2", "calls=3"]}
    run = backtrail.run("crosswords", strategies="cot", model=models, limit=1, **sweeps, **QUIET)
    last = run.arms[-1]

    (arm,) = fork(run, "cot", run.episodes()[0].problem, last.name, 0).arms
    assert len(run.arms) == 8
    assert (arm.settings, arm.sampling, arm.budget) == (last.settings, last.sampling, last.budget)


def test_free_thoughts_and_rows_from_python_go_on_with_another_model(serve):
    thinks = serve(lambda asked: "Move: Two and two. (high)" if "Move:" in asked.prompt else "sure")
    rows = [{"id": 7, "question": "What is 2 + 2?", "answer": "4"}]
    options = {"strategies": "greedy:steps=1,name=greedy", "model": thinks.model}
    run = backtrail.run("qa", data=rows, **options, **QUIET)

    forked = fork(run, "zero-shot", "7", model=serve(adds).model)
    shutil.rmtree(run.path)
    (episode,) = backtrail.replay(forked).episodes()
    assert (episode.moves, episode.outcome) == (("Two and two.", "Answer: 4"), "correct")


def test_a_node_that_tool_calls_reached(serve):
    server = serve(agents.script)
    run = backtrail.run(agents.TOWNS, strategies="react", model=server.model, **QUIET)
    second = server.requests[1].body["messages"]
    other = serve(agents.script)

    assert fork(run, "react", "ys", "react").spent.calls == 0
    forked = fork(run, "react", "ys", "react", model=other.model)
    assert other.requests[0].body["messages"] == second and len(other.requests) == 2
    assert forked.episodes()[0].moves == run.episodes()[0].moves
    assert forked.episodes()[0].functions["tool"].calls == 1
    again = fork(forked, f"greedy:k=1,judge={agents.RATE}", "ys", "react")
    assert root_of(again).moves == run.episodes()[0].moves[:2]
    with pytest.raises(InputError, match=r"cot cannot go on .* reached by tool calls"):
        fork(run, "cot", "ys", "react")


def test_a_world_with_state_is_replayed_up_to_the_node(serve):
    settings = {"map": "explore", "graph": "n7line", "domain": "ordRooms"}
    walk = "greedy:proposer=listed,judge=oracle,name=greedy"
    run = backtrail.run("planning", strategies=walk, settings=settings, limit=1, **QUIET)
    (episode,) = run.episodes()
    moved = next(node for node in run.trace(episode).nodes if "go(" in "".join(node.moves))
    looks = str(ToolCall("look", {}))
    server = serve(lambda asked: looks if len(server.requests) == 1 else "Answer: 1")

    forked = fork(run, "react", episode.problem, node=moved.id, model=server.model)
    assert forked.trace(forked.episodes()[0]).nodes[1].observation == moved.observation


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"arm": "zero"}, "Unknown arm 'zero'"),
        ({"problem": "p9"}, "Unknown problem 'p9'"),
        ({"repeat": 1}, "Unknown repeat '1'"),
        ({"node": 2}, "no node 2: its last is 1"),
        ({"node": 1}, "complete answer, so no step can follow it. Fork from its parent: --node 0"),
        ({"strategies": None}, "Give at least one --strategy"),
        ({"seed": 1}, "cannot change seed"),
    ],
)
def test_bad_input_is_named(serve, changes, said):
    run = run_sums(serve(adds))
    given = {"strategies": "cot", "problem": "p0", "arm": "zero-shot", "node": 0} | changes

    with pytest.raises(InputError, match=said):
        fork(run, **given)


def test_changed_data_is_refused(serve):
    Path("sums.csv").write_text("id,question,answer\na,What is 1 + 1?,2\n")
    run = backtrail.run("qa", data="sums.csv", strategies="cot", model=serve(adds).model, **QUIET)
    Path("sums.csv").write_text("id,question,answer\na,What is 1 + 2?,3\n")

    with pytest.raises(InputError, match="have changed"):
        fork(run, "cot", "a", "cot", 0)
