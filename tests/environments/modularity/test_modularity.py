import json
import random
from collections import Counter

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import backtrail
from backtrail.environments.modularity.environment import Modularity
from backtrail.environments.modularity.measures import adjusted_rand_index, modularity
from backtrail.environments.modularity.rules import Division, DivisionKey


def division(graph):
    return Division([str(node) for node in graph], [(str(a), str(b)) for a, b in graph.edges])


BARBELL = division(nx.relabel_nodes(nx.barbell_graph(3, 0), lambda node: node + 1))
KEY = DivisionKey(BARBELL)
REPAIRS = "greedy:proposer=listed,judge=rules,steps=none"
LABELS = st.lists(st.integers(0, 4), min_size=9, max_size=9)
GRAPHS = st.builds(nx.gnm_random_graph, st.just(9), st.integers(1, 30), st.integers(0, 999))


def partition(labels):
    return {str(node): label for node, label in enumerate(labels)}


def grade(reply):
    return KEY.grade(BARBELL.read_answer(reply) or ())


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_ari_agrees_with_scikit_learn(pairs):
    first, second = zip(*pairs, strict=True)
    ours = adjusted_rand_index(partition(first), partition(second))
    assert ours == pytest.approx(adjusted_rand_score(first, second))


@given(GRAPHS, LABELS)
def test_modularity_agrees_with_networkx(graph, labels):
    problem, groups = division(graph), nx.utils.groups(dict(enumerate(labels))).values()
    theirs = pytest.approx(nx.community.modularity(graph, groups))
    assert float(modularity(problem.edges, partition(labels))) == theirs
    assert problem.draft(problem.state_of(partition(labels))).ceiling() == theirs


@given(GRAPHS, LABELS)
def test_placing_a_node_never_raises_the_score(graph, labels):
    problem = division(graph)
    state = problem.state_of(partition(labels))
    scores = [problem.verify(state[:depth]).score for depth in range(len(state) + 1)]
    assert scores == sorted(scores, reverse=True)


@given(GRAPHS, LABELS)
def test_badly_placed_nodes_are_those_whose_move_would_gain(graph, labels):
    problem, groups = division(graph), partition(labels)
    now = modularity(problem.edges, groups)
    gaining = {
        node
        for node in groups
        if any(modularity(problem.edges, groups | {node: other}) > now for other in range(6))
    }
    assert set(problem.draft(problem.state_of(groups)).badly_placed()) == gaining


def test_the_papers_family_gains_an_edge_a_block_from_line_to_clique():
    examples = sorted(Modularity().generate(0, 7), key=lambda example: example.tags["density"])
    assert [e.tags["density"] for e in examples] == [str(tenths / 10) for tenths in range(4, 11)]
    assert [len(e.problem.edges) for e in examples] == [3 * inside + 3 for inside in range(4, 11)]
    for example in examples:
        assert [*Counter(example.key.references[0].values()).values()] == [5, 5, 5]
    (other,) = Modularity(blocks=6, block_size=4, density=1).generate(0, 1)
    assert [*Counter(other.key.references[0].values()).values()] == [4] * 6


def test_labels_and_edge_order_do_not_reveal_the_blocks():
    by_label, by_mention = [], []
    for example in Modularity().generate(0, 70):
        problem, (best,) = example.problem, example.key.references
        by_label.append(example.key.grade(Modularity.controls["label-order"](problem, None)))
        groups = [best[a] for a, _ in problem.edges]
        by_mention.append(sum(map(int.__eq__, groups, groups[1:])) / (len(groups) - 1))
    assert abs(sum(result.metrics["ari"] for result in by_label) / 70) < 0.05
    assert sum(by_mention) / 70 < 0.4


def test_the_reference_reaches_the_known_optima():
    best = {e.tags["graph"]: float(e.key.best) for e in Modularity(graph="classic").generate(0, 9)}
    assert best["karate"] == pytest.approx(0.4198, abs=1e-4)
    assert best["les-miserables"] == pytest.approx(0.5600, abs=1e-4)


def test_an_equally_good_partition_is_right():
    ring = division(nx.cycle_graph(9))
    for turn in range(3):
        turned = partition((node + turn) % 9 // 3 for node in range(9))
        result = DivisionKey(ring).grade(ring.state_of(turned))
        assert result.solved and result.metrics["ari"] == result.metrics["modularity_ratio"] == 1


def test_a_worse_partition_is_measured_and_its_bad_node_named():
    reply = "[[1, 2], [3, 4, 5, 6]]"
    result, check = grade(reply), BARBELL.verify(BARBELL.read_answer(reply))
    assert (result.solved, result.mistake) == (False, "lower_modularity")
    assert result.metrics["ari"] == pytest.approx(adjusted_rand_score([*"aaabbb"], [*"aabbbb"]))
    assert result.metrics["modularity_ratio"] == pytest.approx((6 / 49) / (5 / 14))
    assert check.status == "broken" and "0.1224" in check.feedback and "group: 3." in check.feedback
    drawing = BARBELL.draw(BARBELL.read_answer(reply))
    assert [vertex.id for vertex in drawing.vertices if vertex.mark == "bad"] == ["3"]


RIGHT = '{"1": 0, "2": 0, "3": 0, "4": 1, "5": 1, "6": 1}'


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"Sure (here it is:\n```json\n{RIGHT}\n```\nNodes {{3}} and {{4}} are the bridge.",
        f"First [[1, 2], [3, 4, 5, 6]]. No, better:\n{RIGHT}",
        f"Answer: [[1, 2], [3, 4, 5, 6]]\nSorry, I meant {RIGHT}",
        f"{RIGHT}\nThe edges were [[1, 2], [1, 3], [2, 3], [3, 4], [4, 5], [4, 6], [5, 6]].",
        f'{{"partition": {RIGHT}, "modularity": 0.36}}',
        '{\n "n1": 1,\n "n2": 1, // a triangle\n "n3": 1,\n "n4": 2,\n "n5": 2,\n "n6": 2,\n}',
        str({f"Node {node}": "AB"[node // 4] for node in range(1, 7)}),
        "{1: 1, 2: 1, 3: 1, 4: 2, 5: 2, 6: 2}",
        '{"1": [1], "2": [1], "3": [1], "4": [2], "5": [2], "6": [2]}',
        "[[1, 2, 3], [4, 5, 6]]",
        '[["n6", "n5", "n4"], ["n1", "n2", "n3"]]',
        "The groups are {1, 2, 3} and {4, 5, 6}.",
        r"\boxed{\{1, 2, 3\}, \{4, 5, 6\}}",
        '{"0": [1, 2, 3], "1": [4, 5, 6]}',
        '{"communities": [[1, 2, 3], [4, 5, 6]], "count": 2}',
        '{"clusters": [{"id": 1, "nodes": [1, 2, 3]}, {"id": 2, "nodes": [4, 5, 6]}]}',
        json.dumps([{"node": node, "community": node // 4} for node in range(1, 7)]),
        "- **Community 1:** 1, 2, 3\n- **Community 2:** nodes 4, 5 and 6.",
        "Group A (left): [1, 2, 3] - a triangle\nGroup B: [4, 5, 6] (another)",
        "Cluster 1: 1 2 3; Cluster 2: 4 5 6",
        "\n".join(f"Node {node} -> Cluster {node // 4}" for node in range(1, 7)),
        "| Node | Group |\n|---|---|\n" + "\n".join(f"| {n} | {n // 4} |" for n in range(1, 7)),
        "Answer: 1: 1, 2: 1, 3: 1, 4: 2, 5: 2, 6: 2",
    ],
)
def test_a_partition_is_read_however_it_is_written(reply):
    assert BARBELL.read_answer(reply) == KEY.solution()


@pytest.mark.parametrize(
    ("reply", "mistake", "feedback"),
    [
        ("[[1, 2, 3], [4, 5]]", "missing_nodes", "Missing nodes: 6."),
        (f"{RIGHT}\nOr rather: [[1, 2, 3], [4, 5]]", "missing_nodes", "Missing nodes: 6."),
        ("[[1, 2, 3], [3, 4, 5, 6]]", "doubled_nodes", "Doubled nodes: 3."),
        (RIGHT.replace("{", '{"3": 1, '), "doubled_nodes", "Doubled nodes: 3."),
        (RIGHT.replace("{", '{"n3": 1, '), "doubled_nodes", "Doubled nodes: 3."),
        (RIGHT.replace('"3": 0', '"3": [0, 1]'), "doubled_nodes", "Doubled nodes: 3."),
        (RIGHT.replace("{", '{"7": 1, '), "invented_nodes", "Invented nodes: 7."),
        ("Group 1: 1, 2, 3\nGroup 2: 4, 5, 6\nGroup 3: 7", "invented_nodes", "Invented nodes: 7."),
        ("[[1, 2, 3], [4, 5, 7]]", "missing_nodes+invented_nodes", "Missing nodes: 6. Invented"),
    ],
)
def test_faults_are_reported_and_not_repaired(reply, mistake, feedback):
    result = grade(reply)
    assert (result.mistake, set(result.metrics.values())) == (mistake, {0})
    assert BARBELL.verify(BARBELL.read_answer(reply)).feedback.startswith(feedback)


@pytest.mark.parametrize("reply", ["", "I cannot [really] say.", "1,2\n1,3\n2,3", RIGHT[:20]])
def test_no_partition_is_unparseable(reply):
    assert grade(reply).mistake == "unparseable"


def test_awkward_names_survive_a_round_trip():
    names = ["a", "A", "n1", "1", 'x, "y"', "[z]", "Zoë in group 2", "# 7"]
    problem = division(nx.path_graph(names))
    solution = DivisionKey(problem).solution()
    assert problem.read_answer(problem.write_answer(solution)) == solution
    assert problem.answer(problem.compose(problem.answer(solution))) == problem.answer(solution)
    assert all(problem.read_move(solution[:i], move) == move for i, move in enumerate(solution))


PIECES = [*"12[]{}(),:\"\n'²", " ", "n3", "Group 1:", "Answer:", "nodes", "null", "->", "//"]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_text_gives_a_state_that_can_be_graded_or_none(reply):
    BARBELL.read_move((), reply)
    if state := BARBELL.read_answer(reply):
        assert BARBELL.answer(state) and BARBELL.draw(state)
        assert KEY.grade(state).solved <= (BARBELL.verify(state).status == "sound")


@pytest.mark.parametrize(
    "piece", ["[", "[1]", '"', '\\"', " ", "1: 2\n", "{1:", "Group 1: 1\n", "a"]
)
def test_a_partition_is_found_after_a_runaway_repetition(piece):
    assert BARBELL.read_answer(f"{piece * 10_000}\nAnswer: {RIGHT}") == KEY.solution()
    assert not grade(piece * 10_000).solved


@pytest.mark.parametrize(
    "strategy",
    [
        "tot:proposer=listed,judge=rules",
        "greedy:proposer=listed,judge=rules",
        "staged:proposer=listed,judge=rules,steps=1000",
        "verify-all:proposer=listed,judge=oracle",
        "greedy:proposer=oracle,judge=oracle",
    ],
)
def test_search_solves_without_a_model(strategy):
    run = backtrail.run("modularity", settings={"density": 1}, strategies=strategy, limit=2)
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 2


def test_written_graphs_load_as_they_were(tmp_path):
    path = tmp_path / "graphs.jsonl"
    path.write_text("\n".join(map(json.dumps, Modularity().records(None, 4, 7))))

    def essence(examples):
        return [(e.id, e.tags, e.problem.fields()) for e in examples]

    assert essence(Modularity().load(path)) == essence(Modularity().generate(4, 7))


def test_a_file_keeps_its_names_unless_told(tmp_path):
    path = tmp_path / "friends.csv"
    path.write_text("source,target\nAnn,Bo\nBo,Cy\n")
    (kept,), (hidden,) = Modularity().load(path), Modularity(relabel=True).load(path)
    assert (kept.id, kept.problem.nodes) == ("friends", ["Ann", "Bo", "Cy"])
    assert hidden.problem.nodes == ["1", "2", "3"]


@pytest.mark.slow
def test_ten_thousand_nodes_are_loaded_and_graded(tmp_path, cli):
    graph = nx.connected_caveman_graph(1000, 10)
    nx.write_edgelist(graph, tmp_path / "caves.edges")
    nodes = random.Random(0).sample(list(graph), len(graph))
    reply = json.dumps({f"n{node}": node // 10 for node in nodes})
    (tmp_path / "said.jsonl").write_text(json.dumps({"id": "caves", "output": reply}))
    cli("score", "modularity", "--data", "caves.edges", "--predictions", "said.jsonl", "--out", "r")
    caves = [range(first, first + 10) for first in range(0, 10_000, 10)]
    metrics = json.loads(cli("export", "r").stdout)["metrics"]
    assert metrics["modularity"] == pytest.approx(nx.community.modularity(graph, caves))


def test_a_state_that_later_moves_can_repair_is_no_dead_end():
    run = backtrail.run("modularity", strategies=REPAIRS, limit=3, progress=False)
    keys = {example.id: example.key for example in Modularity().generate(0, 3)}
    repaired = 0
    for episode in run.episodes():
        trace = run.trace(episode)
        assert all(node.complete for node in trace.nodes if node.viable is False)
        if episode.outcome == "correct":
            path = nx.shortest_path(run.tree(episode), 0, trace.chosen)
            assert all(trace.nodes[node].viable for node in path)
            repaired += not keys[episode.problem].viable(episode.moves[:15])
        else:
            assert episode.diagnosis.cause
    assert repaired
