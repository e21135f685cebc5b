import json
import re
from dataclasses import fields, replace
from pathlib import Path

import networkx
from hypothesis import given
from hypothesis import strategies as st

from backtrail.records import Node, Reply, Request
from backtrail.reports.traces.trajectories import call_record
from backtrail.reports.traces.trees import Box, Diagram, as_dot, as_mermaid
from backtrail.support.safe import for_terminal
from tests.reports.maze import HOSTILE

DOC = Path(__file__).parents[3] / "docs" / "exports.md"
LINKS = {(0, 1), (0, 2), (1, 3), (1, 4), (2, 5), (2, 6)}


def documented(record):
    """The keys in the first column of the table that is headed by this record's name."""
    table = re.search(rf"^\| {record} \|.*\n(?:\|.*\n)+", DOC.read_text("utf-8"), re.MULTILINE)[0]
    return {key for row in table.splitlines() for key in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_the_schema_is_as_documented(trajectories):
    trajectory = trajectories["tot", "graph"]
    call = trajectory["calls"][0]
    records = {
        "Trajectory": trajectory,
        "Event": trajectory["events"][0],
        "Call": call,
    }

    assert {name: set(record) for name, record in records.items()} == {
        name: documented(name) for name in records
    }
    assert set(trajectory["nodes"][1]) == {field.name for field in fields(Node)}
    assert set(call["request"]) == {field.name for field in fields(Request)}
    assert set(call["reply"]) == {field.name for field in fields(Reply)}


def test_trajectories_hold_all_that_the_journal_does(run, trajectories):
    assert len(trajectories) == 9
    for episode in run.episodes():
        trajectory = trajectories[episode.arm, episode.problem]
        said = [
            (c["request"]["messages"][-1]["content"], c["reply"]["text"])
            for c in trajectory["calls"]
        ]

        assert said == [(c.request.messages[-1].content, c.reply.text) for c in run.calls(episode)]
        assert [tuple(e.values()) for e in trajectory["events"]] == run.trace(episode).events
        assert trajectory == run.trajectory(episode)
    assert trajectories["zero-shot", "graph"]["calls"][0]["reply"]["thinking"] == f"Hmm {HOSTILE}"


def test_an_impossible_text_is_still_strict_json(run):
    call = run.calls(run.episodes()[0])[0]
    call = replace(call, reply=replace(call.reply, log_likelihood=float("-inf")))

    assert '"log_likelihood": null' in json.dumps(call_record(call), allow_nan=False)


def test_a_tree_as_networkx(run):
    tree = run.tree(run.episodes("tot", "graph")[0])

    assert networkx.is_arborescence(tree)
    assert set(tree.edges) == LINKS
    path = networkx.shortest_path(tree, 0, tree.graph["chosen"])
    assert [tree.nodes[node]["moves"] for node in path] == [(), ("right",), ("home",)]


def test_a_tree_as_mermaid_and_dot(run, cli):
    mermaid, dot = (
        cli("show", run.path, "graph", "--arm", "tot", "--format", format).stdout
        for format in ("mermaid", "dot")
    )

    for text in (mermaid, dot):
        assert {(int(a), int(b)) for a, b in re.findall(r"n(\d) \S+> n(\d)", text)} == LINKS
        assert "\x1b" not in text
    assert re.findall(r"n\d ==> n\d", mermaid) == ["n0 ==> n2", "n2 ==> n6"]
    assert "n1 -.-> n3" in mermaid
    assert "<img" not in mermaid
    assert 'n6 [label="home\\nsound 1.00 chosen"' in dot


@given(st.text(st.sampled_from('a1. _"\\<>&#;`*%{}[]()|$\x1bé'), min_size=1))
def test_no_label_can_leave_its_quotes(text):
    diagram = Diagram([Box([text])], [])

    mermaid = re.search(r'^  n0\("((?:[^\W_]|[ ,.]|#\d+;)*)"\):::plain$', as_mermaid(diagram), re.M)
    dot = re.search(r'^  n0 \[label="((?:[^"\\]|\\["\\])*)", fillcolor', as_dot(diagram), re.M)

    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), mermaid[1]) == for_terminal(text)
    assert re.sub(r"\\(.)", r"\1", dot[1]).replace("&amp;", "&") == for_terminal(text)


def test_a_controller_is_drawn(cli):
    drawn = cli("graph", "greedy").stdout

    names = dict(re.findall(r'(n\d)\("(\w+)"\)', drawn))
    edges = {(names[a], link, names[b]) for a, link, b in re.findall(r"(n\d) (\S+) (n\d)", drawn)}
    assert edges == {
        ("start", "-->", "propose"),
        ("propose", "-.->", "evaluate"),
        ("propose", "-.->", "end"),
        ("evaluate", "-.->", "propose"),
        ("evaluate", "-.->", "end"),
    }
    assert cli("graph", "greedy", "--format", "dot").stdout.count("->") == 5


def test_a_users_controller_is_drawn(cli):
    Path("mine.py").write_text(
        "from backtrail.search.controllers.tot import TreeOfThoughts\n"
        "class Mine(TreeOfThoughts): ...\n"
    )

    assert '("backtrack")' in cli("graph", "mine.py:Mine:k=2").stdout
    assert "Did you mean 'tot'?" in cli("graph", "tott").stderr
    assert "is a sweep" in cli("graph", "tot:k=2|3").stderr
