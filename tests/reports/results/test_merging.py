import shutil

import pytest

import backtrail
from backtrail import Report
from tests.reports.journals import arm, episode, scored, write
from tests.sums import adds, run_sums
from tests.test_promises import SAMPLES

pytestmark = pytest.mark.slow


def counts(report):
    return {a["name"]: (a["problems"], a["episodes"]) for a in report.data["arms"]}


def test_a_run_and_its_growth_report_as_the_larger_one(serve):
    server = serve(lambda asked: adds(asked, wrong_one_in=3))
    small = run_sums(server, "zero-shot", limit=4, out="small")
    large = run_sums(server, ["zero-shot", "cot"], limit=9, out="large")

    merged, alone = Report(small, large, small).data, large.report().data

    assert merged["warnings"] == []
    assert (merged["arms"], merged["comparisons"]) == (alone["arms"], alone["comparisons"])
    assert merged["spent"]["calls"] == len(server.requests)


def test_another_seed_gives_repeats_and_no_new_problems():
    runs = [write(f"run{seed}", [("a", scored([seed, 1]))], seed=seed) for seed in (0, 1)]
    report = Report(*runs)
    assert counts(report) == {"a": (2, 4)}
    assert report.data["arms"][0]["metrics"]["accuracy"]["mean"] == 0.75


def test_a_finished_episode_replaces_a_failed_one_and_a_dispute_is_reported():
    first = write("first", [("a", scored([1, 1]))])
    second = write("second", [("a", [episode(0, 0, outcome="failed"), episode(1, 0)])])
    for runs, mean in (((first, second), 0.5), ((second, first), 1)):
        data = Report(*runs).data
        assert (data["arms"][0]["errors"], data["arms"][0]["metrics"]["accuracy"]["mean"]) == (
            0,
            mean,
        )
        assert "score differently" in data["warnings"][0]


@pytest.mark.parametrize(
    ("hashes", "fields", "warning"),
    [
        ({"data": "2"}, {}, "The data of old and new differ"),
        ({"check.py": "2"}, {}, "graders or other code of old and new differ: check.py"),
        ({}, {"prompts": {"system": "Be brief."}}, "The prompts of old and new differ"),
        ({}, {"settings": {"grader": "/x/mine.py:grade"}}, "differ: grader=mine.py:grade"),
    ],
)
def test_runs_that_differ_are_warned_of_and_their_arms_kept_apart(cli, hashes, fields, warning):
    same = {"data": "1", "check.py": "1"}
    write("old", [("a", scored([1, 0]))], hashes=same)
    write("new", [(arm("a", **fields), scored([1, 1]))], hashes=same | hashes)

    assert warning in " ".join(cli("report", "old", "new").stdout.split())
    assert counts(Report("old", "new")) == {"a [old]": (2, 2), "a [new]": (2, 2)}


def test_generated_problems_that_share_only_their_ids_are_not_joined(serve):
    server = serve(adds)
    report = Report(*(run_sums(server, limit=2, seed=seed, out=f"s{seed}") for seed in (0, 1)))
    assert counts(report) == {"zero-shot [s0]": (2, 2), "zero-shot [s1]": (2, 2)}
    assert "The data of s0 and s1 differ" in report.data["warnings"][0]


def test_further_problems_from_another_file_join_their_arm():
    write("old", [("a", scored([1, 0]))], hashes={"data": "1"})
    write("new", [("a", scored([1], 2))], hashes={"data": "2"})
    assert counts(Report("old", "new")) == {"a": (3, 3)}


def test_problems_of_two_environments_are_never_paired():
    runs = [write(name, [(name, scored([1, 0]))], environment=name) for name in ("qa", "sums")]
    data = Report(*runs).data
    assert data["comparisons"] == [] and "environments" in data["warnings"][0]


def test_runs_of_two_editions_are_warned_of_and_kept_apart(serve):
    server = serve(adds)
    report = Report(*(run_sums(server, edition=n, out=f"e{n}") for n in (1, 2)))
    assert counts(report) == {"zero-shot [e1]": (1, 1), "zero-shot [e2]": (1, 1)}
    assert "The editions of e1 and e2 differ: 1 and 2." in report.data["warnings"][0]


@pytest.mark.parametrize("sample", ["crosswords", "game24", "planning", "kgqa", "modularity"])
def test_an_arm_of_format_1_joins_the_same_arm_run_today(serve, sample):
    shutil.copytree(SAMPLES / "format-1" / sample, "old")
    model = f"{serve(lambda asked: 'Answer: 1').model},input_price=1,output_price=1"
    backtrail.run("old/experiment.toml", model=model, out="new", progress=False)

    for runs in (("old", "new"), ("new", "old")):
        report = Report(*runs)
        assert counts(report) == counts(Report("old"))
        assert not any("differ:" in w or "not the same" in w for w in report.data["warnings"])
        assert report.data["arms"][0]["reasoning"] == Report("new").data["arms"][0]["reasoning"]


@pytest.mark.parametrize(
    ("fields", "rows"),
    [
        ({"options": {"reasoning": False, "thinking": None}, "settings": {"claims": "simple"}}, 1),
        ({"options": {"reasoning": True}}, 2),
        ({"options": {"thinking_budget": 500}}, 2),
        ({"settings": {"claims": "full"}}, 2),
    ],
)
def test_an_option_that_format_1_lacks_must_be_as_it_was_then(fields, rows):
    write("old", [("a", scored([1]))], edition=1)
    write("new", [(arm("a", **fields), scored([1]))], edition=1)
    assert len(counts(Report("old", "new"))) == rows


def test_arms_whose_stored_templates_differ_are_kept_apart():
    runs = [write(text, [(arm("a", templates={"solver": text}), scored([1]))]) for text in "xy"]
    assert list(counts(Report(*runs))) == ["a [x]", "a [y]"]
