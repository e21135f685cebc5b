import json
from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import backtrail
from backtrail.agents.prompts import Prompts
from backtrail.environments.planning.conditions import GROUPS
from backtrail.environments.planning.environment import Planning
from backtrail.environments.planning.families import FAMILIES
from backtrail.environments.planning.rules import Walk
from backtrail.support.errors import InputError

PAPER = {example.id: example for example in Planning().generate(0, 1)}
SQUARE = {"id": "square", "edges": [[1, 2], [2, 3], [3, 4], [4, 1]], "start": 1, "goal": 3}


def task(example):
    return Prompts({}).fill("task", example.problem)


def grade(example, reply):
    return example.key.grade(example.problem.read_answer(reply) or ())


def load(tmp_path, *records, **settings):
    path = tmp_path / "own.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return list(Planning(**settings).load(path))


def best_routes(world):
    paths = [p for t in world.targets for p in nx.all_shortest_paths(world.graph, world.start, t)]
    return {tuple(path) for path in paths if len(path) == min(map(len, paths))}


def test_the_grid_lacks_only_what_a_graph_cannot_carry():
    lacking = {
        "n7line": {"nstepPath", "nClusters"},
        "n7tree": {"3stepPath", "nstepPath", "nClusters"},
        "n13line": {"nClusters"},
        **{graph: {"transRevalStochastic"} for graph in ("n15star", "n16cluster", "n21star")},
    }
    assert set(PAPER) == {
        f"{graph}-{domain}-{condition}"
        for graph in lacking
        for domain in ("ordRooms", "unordSpatial", "socialTies")
        for condition in GROUPS.keys() - lacking[graph]
    }
    tags = PAPER["n7tree-socialTies-teleDetour"].tags
    assert [*tags.items()] == [
        ("graph", "n7tree"),
        ("domain", "socialTies"),
        ("condition", "teleDetour"),
        ("group", "Detour"),
    ]


@pytest.mark.parametrize("graph", ["paper", *FAMILIES])
def test_keys_are_the_shortest_paths_and_changes_change_them(graph):
    unchanged, examples = set(), list(Planning(graph=graph).generate(1, 45))
    assert len({example.tags["condition"] for example in examples}) >= 14
    for example in examples:
        problem, solution = example.problem, example.key.solution()
        assert grade(example, problem.write_answer(solution)).solved
        assert problem.verify(solution).status != "broken"
        assert all(move in problem.moves(solution[:i]) for i, move in enumerate(solution))
        changes = example.tags["group"] not in {"Traversal", "Clusters"}
        assert len(problem.lead_in) == changes
        if isinstance(problem, Walk):
            routes = best_routes(problem.world)
            assert all(example.key.grade(problem.state_of(route)).solved for route in routes)
            assert tuple(problem.route(solution)) in routes
            if example.tags["condition"][0].isdigit():
                assert len(solution) - 1 == int(example.tags["condition"][0])
            stale = routes & best_routes(problem.story.first_map)
        else:
            stale = (
                changes and example.key.grade(Planning.controls["first-map"](problem, None)).solved
            )
        if changes and stale:
            unchanged.add((example.tags["graph"], example.tags["condition"]))
    as_in_the_paper = {("n13line", "transRevalStochastic"), ("n16cluster", "transReval")}
    assert unchanged == (as_in_the_paper if graph == "paper" else set())


def test_expected_values_and_cluster_counts():
    example = PAPER["n13line-ordRooms-transRevalStochastic"]
    assert example.problem.world.expected_rewards() == {"1": 14, "2": 46}
    assert grade(example, "Answer: room 2").solved
    assert grade(PAPER["n7line-ordRooms-transRevalStochastic"], "room 2").mistake == "stale_map"
    for graph, count in {"n15star": 3, "n16cluster": 4, "n21star": 3}.items():
        counting = PAPER[f"{graph}-socialTies-nClusters"]
        assert [n for n in range(9) if grade(counting, f"Answer: {n}").solved] == [count]


@pytest.mark.parametrize(
    ("route", "mistake", "valid", "efficiency"),
    [
        ("1, 13, 11, 5, 8", "", 1, 1),
        ("1, 11, 2, 8", "stale_map", 0, 0),
        ("13, 11, 5, 8", "wrong_start", 0, 0),
        ("1, 13, 8", "hallucinated_edge", 0, 0),
        ("1, 13, 11, 99, 8", "hallucinated_edge", 0, 0),
        ("1, 7, 1, 13, 11, 2, 8", "loop", 1, 4 / 6),
        ("1, 7, 4, 15", "wrong_goal", 1, 0),
        ("1, 7, 13, 11, 2, 8", "longer_than_needed", 1, 4 / 5),
        ("who knows", "unparseable", 0, 0),
    ],
)
def test_mistakes_are_told_apart(route, mistake, valid, efficiency):
    result = grade(PAPER["n15star-ordRooms-nonteleDetour"], f"Answer: {route}")
    assert (result.mistake, result.solved) == (mistake, not mistake)
    assert result.metrics == {"correct": not mistake, "valid_path": valid, "efficiency": efficiency}


def test_the_lobby_may_be_left_out():
    example = PAPER["n7line-ordRooms-valuePath"]
    assert grade(example, "Answer: 2, 4, 6").solved
    assert grade(example, "Answer: the Lobby, 2, 4, 6").solved


def test_moves_do_not_depend_on_the_map(tmp_path):
    crossed = SQUARE | {"id": "crossed", "edges": [[1, 3], [3, 2], [2, 4]], "goal": 4}
    one, other = (example.problem for example in load(tmp_path, SQUARE, crossed))
    for state in [(), ("go to room 3",)]:
        assert one.moves(state) == other.moves(state)


def test_a_drawing_has_the_start_the_goal_the_portals_and_the_order_of_steps():
    walk = PAPER["n15star-ordRooms-teleDetour"].problem
    drawing = walk.draw(walk.read_answer("1, 7, 1, 7, 4, 8"))

    assert {v.id: v.note for v in drawing.vertices if v.note} == {"1": "start", "8": "goal"}
    arrows = {(e.source, e.target): e.label for e in drawing.edges if e.directed}
    assert arrows == {
        ("1", "7"): "1, 3",
        ("7", "1"): "2",
        ("7", "4"): "4",
        ("4", "8"): "5, portal",
        **{("4", place): "portal" for place in ("2", "5", "11")},
    }
    count = PAPER["n15star-ordRooms-nClusters"].problem
    assert not any(vertex.note for vertex in count.draw(()).vertices)


def test_claims_are_the_edges_used_and_verify_knows_the_change():
    walk = PAPER["n15star-ordRooms-nonteleDetour"].problem
    state = ("go to room 11", "go to room 2")
    texts = ["Room 1 has a door to room 11.", "Room 11 has a door to room 2."]
    assert [(c.text, c.moves) for c in walk.claims(state)] == [(texts[0], (0,)), (texts[1], (0, 1))]
    assert "between room 1 and room 11 is gone" in walk.claims(state)[0].evidence
    assert walk.verify(state).failed == (walk.claims(state)[0],)
    marks = {(e.source, e.target): e.mark for e in walk.draw(state).edges if e.mark}
    assert marks == {("1", "11"): "bad", ("11", "2"): "good"}
    long_way = walk.read_answer("1, 7, 4, 15, 6, 3, 8")
    assert walk.verify(long_way).status == "sound"
    assert walk.verify(long_way).score < walk.verify(walk.read_answer("1, 13, 11, 2, 8")).score


def test_a_change_is_the_second_turn(serve):
    server = serve(lambda asked: "Answer: 1, 11, 2, 8")
    settings = {"graph": "n15star", "domain": "ordRooms", "condition": "transReval", "hint": "bfs"}
    run = backtrail.run("planning", settings=settings, strategies="zero-shot", model=server.model)
    first, reply, second = (turn["content"] for turn in server.requests[-1].body["messages"])
    assert "Room 1 has doors to" in first and "gone" not in first
    assert reply == "Answer: 1, 11, 2, 8"
    assert "gone" in second and "Breadth-first" in second and "has doors" not in second
    assert [episode.mistake for episode in run.episodes()] == ["stale_map"]


@pytest.mark.parametrize(
    "strategy",
    [
        "tot:proposer=listed,judge=rules,steps=1000",
        "staged:proposer=listed,judge=oracle",
        "verify-all:proposer=listed,judge=oracle",
        "greedy:proposer=oracle,judge=rules",
    ],
)
@pytest.mark.slow
def test_search_solves_without_a_model(strategy):
    settings = {"domain": "socialTies", "condition": "Detour"}
    episodes = backtrail.run("planning", settings=settings, strategies=strategy).episodes()
    assert [episode.outcome for episode in episodes] == ["correct"] * 12


def test_families_are_seeded_and_hide_their_shape():
    family = Planning(graph="line", size=9, domain="ordRooms", condition="valuePath")
    assert [*map(task, family.generate(3, 4))] == [*map(task, family.generate(3, 9))][:4]
    assert len({example.key.solution() for example in family.generate(3, 20)}) == 20


def test_worked_examples_share_no_edge_with_the_problem():
    for name in ("ordRooms-teleDetour", "socialTies-nClusters", "unordSpatial-nstepPath"):
        tested = PAPER[f"n15star-{name}"]
        shown = Planning().shown(tested.problem, PAPER.values(), 3)
        assert [e.tags["condition"] for e in shown] == [tested.tags["condition"]] * 3
        edges = {edge for e in shown for edge in e.problem.world.graph.edges}
        assert edges.isdisjoint(tested.problem.world.graph.edges)


@pytest.mark.parametrize("graph", ["paper", "tree"])
def test_written_problems_load_as_they_were(tmp_path, graph):
    made = list(Planning(graph=graph).generate(2, 30))
    loaded = load(tmp_path, *Planning(graph=graph).records(None, 2, len(made)))

    def essence(e):
        return e.id, e.tags, e.problem.lead_in, task(e), e.key.solution()

    assert [*map(essence, loaded)] == [*map(essence, made)]


def test_own_problems(tmp_path):
    one_way = SQUARE | {"id": 7, "directed": True}
    prizes = {"edges": [["a", "b"], ["b", "c"]], "start": "a", "rewards": {"b": 1, "c": 2.5}}
    square, directed, rewarded = load(tmp_path, SQUARE, one_way, prizes)
    assert grade(square, "1, 4, 3").solved and grade(square, "1, 2, 3").solved
    assert (directed.id, grade(directed, "1, 4, 3").mistake) == ("7", "hallucinated_edge")
    assert grade(rewarded, "a, b, c").solved and grade(rewarded, "a, b").mistake == "wrong_goal"
    assert [e.id for e in load(tmp_path, SQUARE, prizes, condition="path")] == ["square"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"goal": 9}, "'9' is on no edge"),
        ({"goal": 1}, "would end where it starts"),
        ({"goal": None}, "give a goal, or rewards"),
        ({"start": None}, "start is missing"),
        ({"edges": [[1, 2], [3, 4]]}, "no route leads from '1' to the goal '3'"),
        ({"edges": [[1, 2, 3]]}, "edges.0"),
        ({"directed": "maybe"}, "directed"),
        ({"change": {"remove": [[1, 3]]}}, "which the map lacks"),
        ({"condition": "nClusters"}, "no clear clusters"),
    ],
)
def test_a_problem_without_an_answer_is_refused(tmp_path, fault, message):
    with pytest.raises(InputError, match=f"own.jsonl, line 2: .*{message}"):
        load(tmp_path, SQUARE, SQUARE | fault)


PLACE = st.integers(1, 5)
EDGES = st.lists(st.tuples(PLACE, PLACE), max_size=6)
REWARDS = st.dictionaries(PLACE, st.integers(0, 3), max_size=2)
SLIP = st.fixed_dictionaries(
    {"edge": st.tuples(PLACE, PLACE), "instead": PLACE, "chance": st.just(0.5)}
)
CHANGE = {
    "remove": EDGES.map(lambda edges: edges[:1]),
    "add": EDGES,
    "rewards": REWARDS,
    "reach": st.fixed_dictionaries({"place": PLACE, "like": PLACE}),
    "slips": st.lists(SLIP, max_size=1),
}
FIELDS = {
    "goal": PLACE | st.text(max_size=2) | st.floats() | st.lists(st.none()),
    "directed": st.booleans(),
    "rewards": REWARDS,
    "change": st.fixed_dictionaries({}, optional=CHANGE),
}


@given(st.fixed_dictionaries({"edges": EDGES}, optional=FIELDS))
def test_any_record_is_solvable_or_refused(tmp_path, record):
    record = (
        {"start": 1, "rewards": {3: 9}} | record | {"edges": [(1, 2), (2, 3), *record["edges"]]}
    )
    try:
        (example,) = load(tmp_path, record)
    except InputError as error:
        assert "line 1" in str(error)
    else:
        assert task(example) and example.key.grade(example.key.solution()).solved


def test_a_graph_file_gives_one_question_or_every_condition(tmp_path):
    path = tmp_path / "club.graphml"
    nx.write_graphml(nx.karate_club_graph(), path)
    (one,) = Planning(start="16", goal="33").load(path)
    assert (one.id, len(one.key.solution()) - 1) == ("club", 4)
    conditions = {example.tags["condition"] for example in Planning().load(path)}
    assert GROUPS.keys() - conditions == {"transRevalStochastic", "nClusters"}
    with pytest.raises(InputError, match="Unknown place '99'"):
        list(Planning(start="0", goal="99").load(path))


@pytest.mark.slow
def test_a_long_route_on_ten_thousand_places_is_graded(tmp_path, cli):
    route = [f"p{number}" for number in range(10_000)]
    (tmp_path / "long.txt").write_text("\n".join(f"{a} {b}" for a, b in pairwise(route)))
    (tmp_path / "said.jsonl").write_text(json.dumps({"id": "long", "output": " -> ".join(route)}))
    ends = ["--set", "start=p0", "--set", "goal=p9999"]
    cli(
        "score",
        "planning",
        "--data",
        "long.txt",
        *ends,
        "--predictions",
        "said.jsonl",
        "--out",
        "r",
    )
    assert json.loads(cli("export", "r").stdout)["metrics"]["correct"] == 1
