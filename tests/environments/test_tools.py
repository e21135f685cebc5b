"""The built-in tools: a graph for kgqa and crosswords, and a map to explore."""

import json
from pathlib import Path

import pytest

import backtrail
from backtrail import InputError
from backtrail.environments.crosswords.environment import Crosswords
from backtrail.environments.kg.store import Store
from backtrail.environments.kg.tools import GraphTools
from backtrail.environments.kgqa.environment import GraphQuestions
from backtrail.environments.planning.environment import Planning
from backtrail.search.controllers.best_first import BestFirst
from backtrail.testing import SimulatedModel

TRIPLES = [("q1", "homePort", "q2"), ("q3", "homePort", "q2"), ("q2", "p1", "q4")]
LABELS = {"q1": "Sea Star", "q2": "Port Ash", "q3": "Sea Star", "q4": "Elm", "p1": "located on"}


@pytest.fixture
def graph():
    return GraphTools(Store.of(TRIPLES, LABELS))


def test_a_relation_is_followed_both_ways_however_it_is_spelt(graph):
    assert graph.follow("port ash", "is located on") == "(Port Ash, located on, ?): Elm"
    assert graph.follow("Port Ash", "has the home port") == (
        "(?, homePort, Port Ash): Sea Star [q1]; Sea Star [q3]"
    )
    assert graph.follow("Sea Star [q3]", "home_port").endswith("?): Port Ash")


def test_a_miss_says_what_there_is(graph):
    assert graph.find_entity("Port Ahs") == "Port Ash"
    assert graph.find_entity("Zzyzx") == "No entity has a name like Zzyzx."
    assert graph.follow("Port Ash", "mayor").endswith("relations: homePort; located on")
    assert graph.list_relations("Sea Star").endswith("Sea Star [q1]; Sea Star [q3]")


def test_a_long_list_says_how_much_it_leaves_out():
    hub = GraphTools(Store.of([(f"e{n}", "in", "hub") for n in range(130)]))
    assert hub.follow("hub", "in").endswith("; and 30 more")


def test_the_listed_moves_reach_every_two_hop_answer_and_the_judge_sees_what_was_observed():
    settings = {"tools": "graph", "triples": 2, "unknowns": 2}

    def judge(problem, state, reply):
        """It follows the question's own two relations, the named end first."""
        wanted = [problem.labels[relation] for _, relation, _ in problem.pattern][::-1]
        fits = [f'relation="{r}"' in move for r, move in zip(wanted, state, strict=False)]
        assert "Observation: (" in reply
        return all(fits) and (problem.answer(state) is None or len(state) == 3) and len(state) < 4

    strategy = BestFirst(proposer="listed", judge=judge)
    run = backtrail.run("kgqa", settings=settings, strategies=strategy, limit=4)
    for episode in run.episodes():
        assert any(node.viable for node in run.trace(episode).nodes if node.complete), episode


def test_a_crossword_has_tools_in_place_of_its_passage_and_they_hold_its_facts():
    for example in Crosswords(tools="graph").generate(0, 3):
        problem, (_, _, follow) = example.problem, example.problem.tools
        assert problem.fields()["knowledge"] == ""
        for subject, relation, object_ in example.key.puzzle.gold_facts:
            assert object_ in follow(subject, relation)


def test_changing_the_gold_changes_no_request_and_no_observation(serve):
    path, seen = Path("questions.jsonl"), []
    record = next(GraphQuestions(triples=2).records(None, 0, 1))
    script = SimulatedModel(GraphQuestions(triples=2).generate(0, 1))
    for answers in (record["answers"], ["Nobody"]):
        path.write_text(json.dumps(record | {"answers": answers}))
        server, strategies = serve(script), ["react", "beam", "greedy:by=choose"]
        options = {"settings": {"tools": "graph"}, "model": server.model, "budgets": "calls=12"}
        run = backtrail.run("kgqa", data=path, strategies=strategies, **options)
        observed = [node.observation for e in run.episodes() for node in run.trace(e).nodes]
        seen.append((sorted(json.dumps(asked.body) for asked in server.requests), observed))
    assert seen[0] == seen[1] and any(observed)


def test_a_files_crosswords_need_the_graph_that_they_came_from():
    backtrail.generate("crosswords", out="file.jsonl", count=2)
    Path("other.tsv").write_text("a\tb\tc\n")
    assert len(list(Crosswords(tools="graph").load(Path("file.jsonl")))) == 2
    with pytest.raises(InputError, match=r"is not from other\.tsv"):
        list(Crosswords(tools="graph", graph="other.tsv").load(Path("file.jsonl")))


def test_an_explorer_sees_only_the_ways_out_of_where_it_stands():
    Path("map.csv").write_text("Ash,Birch\nBirch,Cedar\nCedar,Elm\n")
    settings = Planning(map="explore", start="Ash", goal="Elm", directed=True)
    (example,) = settings.load(Path("map.csv"))
    look, go = example.problem.reset()
    assert "Birch" not in "".join([*example.problem.fields().values(), *example.problem.lead_in])
    assert look() == "You are at Ash. One step leads to: Birch."
    assert go("Cedar").startswith("You cannot go to Cedar from here. You are at Ash.")
    assert [go(place)[11:14] for place in ("birch", "Cedar", "Ash")] == ["Bir", "Ced", "Ash"]


def test_on_a_map_that_is_explored_no_rule_or_claim_gives_it_away():
    settings = {"map": "explore", "graph": "n7tree", "domain": "ordRooms"}
    with pytest.raises(InputError, match="needs a verifier"):
        backtrail.run("planning", settings=settings, strategies="tot:proposer=listed,judge=rules")
    run = backtrail.run(
        "planning", settings=settings, strategies="tot:proposer=listed,judge=oracle"
    )
    assert {episode.outcome for episode in run.episodes()} == {"correct"}
    assert not any(node.claims for e in run.episodes() for node in run.trace(e).nodes)
