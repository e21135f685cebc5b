"""Whatever is put into a record, the journal can be read."""

import copy
import dataclasses
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backtrail
from backtrail.drawing import Cell, Graph, Table, Vertex
from backtrail.journal.reader import TRACE
from backtrail.journal.storable import dump
from backtrail.records import Node, Trace
from tests.sums import Sums, Total, adds

ODD = [float("nan"), float("inf"), "a\ud83d", b"\xff", object(), np.float32(0.5), Fraction(1, 3)]
VALUES = st.recursive(
    st.sampled_from([*ODD, None, 1, "x", "nan", {1}, 10**400, 1j]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["k", "\udc80", 1, None, (1, 2)]), inner, max_size=2)
    ),
    max_leaves=3,
)
FIELDS = [field.name for field in dataclasses.fields(Node) if field.name != "id"]


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, min_size=1, max_size=4))
def test_a_trace_reads_back_whatever_its_nodes_hold(fields):
    sound = Node(1, 0, ("move",), score=0.5)
    written = dump(TRACE, Trace("task", [Node(0, **fields), sound], [], [], 1))
    assert TRACE.validate_json(written).nodes[1] == sound
    json.loads(written, parse_constant=pytest.fail)


def test_lone_surrogates_in_questions_ids_and_tags_lose_nothing(serve, cli):
    def strict(asked):
        asked.prompt.encode()
        return adds(asked)

    rows = [
        {"id": f"q{odd}", "question": f"1 + 1? {odd}", "answer": "2", "topic": odd}
        for odd in "\ud83d\udbff"
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    server = serve(strict)
    options = {"strategies": "zero-shot", "model": server.model, "cap": "tokens=99999"}
    run = backtrail.run("qa", data="q.jsonl", settings={"exemplars": 0}, out="run", **options)
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 2
    for command in ("resume", "replay", "report", "export", "show"):
        assert cli(command, "run").returncode == 0
    assert run.spent.calls == len(server.requests) == 2


def test_an_option_that_is_not_unicode_is_refused_before_any_call(serve):
    with pytest.raises(backtrail.InputError, match="not valid Unicode"):
        backtrail.run("game24", strategies="random", title="caf\udce9", limit=1, out="run")
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("odd", [*ODD[:5], np.arange(3), None], ids=lambda odd: type(odd).__name__)
def test_what_is_only_shown_changes_no_score_and_stops_no_command(serve, cli, odd):
    class Shown(backtrail.Question):
        def draw(self, state):
            value = copy.copy(odd)
            return Table([odd], [[Cell(value)]]) if len(state) else Graph([Vertex(odd, odd)], [])

        def verify(self, state):
            return backtrail.Check("sound", odd)

    class Marked(Total):
        def grade(self, state):
            return dataclasses.replace(super().grade(state), mistake="a\ud83d")

    class Odd(Sums):
        def generate(self, seed, count):
            yield backtrail.Example(7, Shown("1 + 7"), Marked(8), {"tag": odd, odd is None: 1})

    strategy = "best-of-n:samples=2,judge=rules"
    run = backtrail.run(Odd(), strategies=strategy, model=serve(adds).model, out="run")
    assert [episode.outcome for episode in run.episodes()] == ["correct"]
    backtrail.replay(backtrail.resume(run, environment=Odd()), environment=Odd())
    for command in (["report"], ["export"], ["show", "7"], ["view", "--export", "page.html"]):
        assert cli(command[0], "run", *command[1:]).returncode == 0
