"""The published benchmark: its files, its controls, its download and its worked examples."""

import json
import socket
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from statistics import mean

import pytest

from backtrail.environments.crosswords.controls import lookup, most_mentioned
from backtrail.environments.crosswords.environment import Crosswords
from backtrail.environments.worked import WorkedExamples
from backtrail.support.seeds import seeded

HARD = Crosswords.published["hard"]


@pytest.fixture(scope="module")
def folder(data):
    return data / "knowledge-crosswords" / "MC"


@pytest.fixture(scope="module")
def hard(folder):
    return list(Crosswords().load(folder / "MC_hard.jsonl"))


@pytest.mark.parametrize(
    ("file", "difficulty", "count", "nodes", "edges", "blanks"),
    [
        ("MC_easy.jsonl", "easy", 869, 7.28, 6.63, 2.89),
        ("MC_medi.jsonl", "medium", 873, 7.28, 6.64, 2.89),
        ("MC_hard.jsonl", "hard", 359, 7.09, 6.42, 2.62),
    ],
)
@pytest.mark.slow
def test_published_files_load(folder, file, difficulty, count, nodes, edges, blanks):
    examples = list(Crosswords().load(folder / file))
    problems = [example.problem for example in examples]
    sizes = [len({end for c in p.constraints for end in c.ends}) for p in problems]

    assert len(examples) == count
    assert round(mean(sizes), 2) == nodes
    assert round(mean(len(p.constraints) for p in problems), 2) == edges
    assert round(mean(len(p.options) for p in problems), 2) == blanks
    assert {example.tags["difficulty"] for example in examples} == {difficulty}


def full_credit(control, examples, repeats=1):
    return mean(
        e.key.grade(control(e.problem, seeded(e.id, repeat))).solved
        for e in examples
        for repeat in range(repeats)
    )


def test_the_passage_gives_the_hard_file_away(hard):
    assert full_credit(lookup, hard) == 1
    assert full_credit(most_mentioned, hard, repeats=10) == pytest.approx(0.731, abs=0.015)


def test_lookup_finds_nothing_without_a_passage():
    assert full_credit(lookup, list(Crosswords(knowledge="none").generate(1, 5))) == 0


def test_every_published_answer_reads_back(hard):
    for example in hard:
        problem, solution = example.problem, example.key.solution()
        assert problem.read_answer(problem.write_answer(solution)) == solution
        assert problem.read_answer("\n".join(solution)) == solution


def test_oracle_knowledge_is_the_gold_facts_and_is_marked():
    (example,) = Crosswords(knowledge="oracle").generate(1, 1)
    assert sorted(example.problem.passage) == sorted(example.key.puzzle.gold_facts)
    assert Crosswords(knowledge="oracle").oracle and not Crosswords().oracle


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The place of the hard file on a local server, and the paths that were asked for."""
    asked, file = [], tmp_path / "mirror" / HARD.path
    file.parent.mkdir(parents=True)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "mirror")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("BACKTRAIL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield file, asked
        server.shutdown()


def run_published(cli, name="hard"):
    return cli(
        "run", "crosswords", "--data", f"published:{name}", "--strategy", "lookup", "--limit", 3
    )


@pytest.mark.slow
def test_a_published_file_is_downloaded_once(cli, mirror, folder):
    file, asked = mirror
    file.write_bytes((folder / "MC_hard.jsonl").read_bytes())

    first, second = run_published(cli), run_published(cli)

    assert (first.returncode, second.returncode) == (0, 0)
    assert "100.0%" in first.stdout
    assert asked == [f"/{HARD.path}"]


def test_a_damaged_cache_is_downloaded_again(mirror, folder):
    file, asked = mirror
    file.write_bytes((folder / "MC_hard.jsonl").read_bytes())
    HARD.fetch().write_text("cut short")

    assert HARD.fetch().read_bytes() == file.read_bytes()
    assert len(asked) == 2


@pytest.mark.parametrize("name", ["easy", "medium"])
def test_the_other_pinned_hashes_fit(mirror, folder, name):
    published = Crosswords.published[name]
    original = folder / published.path.rpartition("/")[2]
    mirror[0].with_name(original.name).write_bytes(original.read_bytes())

    assert published.fetch().read_bytes() == original.read_bytes()


def test_a_download_with_another_hash_is_refused_and_not_kept(cli, mirror, tmp_path):
    mirror[0].write_text("<html>Sign in</html>")

    result = run_published(cli)

    assert result.returncode == 2 and "SHA-256 differs" in result.stderr
    assert not list((tmp_path / "cache").rglob("*.jsonl"))


def test_a_missing_download_says_what_to_do(cli, mirror):
    result = run_published(cli)
    assert result.returncode == 2 and "404" in result.stderr and "--data" in result.stderr


def test_no_server_says_what_to_do(cli, monkeypatch):
    with socket.socket() as bound:  # Ours, but not listening.
        bound.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BACKTRAIL_MIRROR", f"http://127.0.0.1:{bound.getsockname()[1]}")
        result = run_published(cli)
    assert result.returncode == 2
    assert "could not be downloaded" in result.stderr and "Traceback" not in result.stderr


def test_an_unknown_published_name_lists_the_known(cli, mirror):
    assert "easy, hard, medium" in run_published(cli, "hardest").stderr


def difficulties(shown):
    return Counter(example.tags["difficulty"] for example in shown)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{}, {"prefilled": 1}, {"nota": "right"}, {"open": True}, {"open": True, "knowledge": "none"}],
)
def test_worked_examples_are_mixed_real_and_share_no_gold_fact(folder, hard, settings):
    environment = Crosswords(**settings)
    examples = list(environment.load(folder / "MC_hard.jsonl"))
    gold = {example.id: set(example.key.puzzle.gold_facts) for example in hard}

    for tested in examples:
        shown = environment.shown(tested.problem, examples, 5)
        assert difficulties(shown) == {"easy": 2, "medium": 2, "hard": 1}
        assert len({example.id for example in shown} - {tested.id}) == 5
        needed = set(tested.key.puzzle.gold_facts)
        assert all(needed.isdisjoint(gold[example.id]) for example in shown)


@pytest.mark.parametrize("file", ["MC_hard.jsonl", "MC_easy.jsonl"])
@pytest.mark.slow
def test_recast_distractors_obey_the_rules_within_the_file(folder, file):
    examples = list(Crosswords().load(folder / file))
    facts = {fact for example in examples for fact in example.problem.passage}
    roles = {(fact[side], fact.relation, side) for fact in facts for side in (0, 2)}
    original = examples[0].tags["difficulty"]
    shown = Crosswords().shown(examples[0].problem, examples, 15)
    recast = [example for example in shown if example.tags["difficulty"] != original]

    assert len(recast) == 10
    for example in recast:
        problem, difficulty = example.problem, example.tags["difficulty"]
        for blank, options in problem.options.items():
            own = [c for c in problem.constraints if blank in c]
            for option in set(options) - {example.key.puzzle.gold[blank]}:
                assert all((option, c.relation, c.index(blank)) in roles for c in own)
                assert (option in problem.mentions) == (difficulty != "easy")
                assert any(c.filled({blank: option}) in facts for c in own) == (
                    difficulty == "hard"
                )


@pytest.mark.parametrize("knowledge", ["passage", "none"])
def test_worked_examples_are_blind_to_the_tested_gold(folder, tmp_path, knowledge):
    lines = (folder / "MC_hard.jsonl").read_text().splitlines()[:60]

    def shown_before_the_first(letter):
        first = json.loads(lines[0])
        first["golds"] = dict.fromkeys(first["golds"], letter)
        (tmp_path / "MC_hard.jsonl").write_text("\n".join([json.dumps(first), *lines[1:]]))
        environment = Crosswords(knowledge=knowledge)
        examples = list(environment.load(tmp_path / "MC_hard.jsonl"))
        worked = WorkedExamples(environment, examples).before(examples[0].problem, 5)
        return [(w.problem.fields(), w.solution, w.detour(), w.rejected()) for w in worked]

    assert len(shown_before_the_first("A")) == 5
    assert shown_before_the_first("A") == shown_before_the_first("B") == shown_before_the_first("C")


def test_a_short_file_is_made_up_with_invented_examples(hard):
    shown = Crosswords().shown(hard[0].problem, [hard[0], hard[10]], 5)

    assert shown[0].id == hard[10].id
    assert len(shown) == 5 and all("--1-" in example.id for example in shown[1:])


@pytest.mark.parametrize(
    ("settings", "count", "expected"),
    [
        ({}, 5, {"easy": 2, "medium": 2, "hard": 1}),
        ({}, 9, {"easy": 3, "medium": 3, "hard": 3}),
        ({"exemplar_difficulty": "medium"}, 4, {"medium": 4}),
    ],
)
def test_invented_worked_examples_have_the_difficulty_asked_for(settings, count, expected):
    environment = Crosswords(**settings)
    (tested,) = environment.generate(1, 1)
    assert difficulties(environment.shown(tested.problem, [], count)) == expected


def test_worked_examples_show_a_dead_end_and_a_rejected_answer():
    environment = Crosswords(knowledge="none")
    (tested,) = environment.generate(1, 1)

    worked = WorkedExamples(environment, ()).before(tested.problem, 5)

    assert [bool(w.detour()) and bool(w.rejected()) for w in worked] == [True, False] * 2 + [True]
    assert [check.status for _, check in worked[2].detour()] == ["sound", *["broken"] * 3]
