"""A run is one experiment, whatever is mended or moved between its resumes."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import backtrail
from tests.sums import SUMS, Sums, adds, run_sums

pytestmark = pytest.mark.slow
ROWS = [{"id": n, "question": f"What is {n} + 7?", "answer": n + 7} for n in range(4)]
QA = {"strategies": "zero-shot", "progress": False}


def outcomes(run):
    return Counter(episode.outcome for episode in backtrail.Run(run).episodes())


def project(server, grader="answer == gold", folder="project", **options):
    """A folder with data, code and a run that has stopped at its cap."""
    Path(folder).mkdir(exist_ok=True)
    rows = (f"{row['question']},{row['answer']}\n" for row in ROWS)
    Path(folder, "q.csv").write_text("question,answer\n" + "".join(rows))
    write_grader(grader, folder)
    options = {"cap": "calls=2", "out": f"{folder}/runs/run", "model": server.model, **options}
    settings = {"grader": f"{folder}/check.py:grade"}
    with pytest.raises(backtrail.RunHalted, match="cap"):
        backtrail.run("qa", data=f"{folder}/q.csv", settings=settings, **QA, **options)
    return options["out"]


def write_grader(grader, folder="project"):
    Path(folder, "check.py").write_text(f"def grade(answer, gold):\n    return {grader}\n")


def test_a_grader_that_changes_grades_is_refused_and_regrade_goes_on(serve, cli):
    server = serve(adds)
    run = project(server, "answer == int(gold)")
    write_grader("answer == gold")
    refused = cli("resume", run, "--cap", "calls=4")
    assert (refused.returncode, outcomes(run)) == (2, {"wrong": 2})
    assert "check.py" in refused.stderr and f"regrade {run} --out NEW" in refused.stderr

    cli("regrade", run, "--out", "new")
    assert cli("resume", "new", "--cap", "calls=4").returncode == 0
    assert (outcomes("new"), len(server.requests)) == ({"correct": 4}, 4)


def test_a_mended_crash_is_resumed_and_the_run_then_has_the_new_code(serve):
    server = serve(adds)
    run = project(server, "answer == gold if gold != '7' else 1 / 0")
    assert outcomes(run) == {"correct": 1, "failed": 1}
    write_grader("answer == gold")
    resumed = backtrail.replay(backtrail.resume(run, cap="calls=4"))
    assert (outcomes(run), len(server.requests)) == ({"correct": 4}, 4)
    fresh = project(server, folder="fresh")
    assert resumed.manifest.hashes == backtrail.Run(fresh).manifest.hashes


def within(margin):
    return lambda answer, gold: abs(int(answer) - int(gold) - 1) <= margin


class Within:
    def __init__(self, margin):
        self.margin, self.calls = margin, 0

    def __call__(self, answer, gold):
        self.calls += 1
        return abs(int(answer) - int(gold) - 1) <= self.margin


def in_a_notebook(margin):
    cells = {"__name__": "__main__"}
    exec(f"def near(a, b): return abs(a - b - 1) <= {margin}", cells)
    exec("def grade(answer, gold): return near(int(answer), int(gold))", cells)
    return cells["grade"]


@pytest.mark.parametrize(
    "grader",
    [
        within,
        Within,
        in_a_notebook,
        lambda margin: Within(margin).__call__,
        lambda margin: partial(lambda answer, gold, m: within(m)(answer, gold), m=margin),
    ],
)
def test_a_grader_from_python_is_known_by_all_that_it_uses(serve, grader):
    settings = {"grader": grader(0)}
    run = backtrail.run("qa", data=ROWS, settings=settings, model=serve(adds).model, **QA)
    before = (run.path / "journal.sqlite").read_bytes()
    for same in (settings, {"grader": grader(0)}):
        backtrail.resume(run, settings=same)
    assert (run.path / "journal.sqlite").read_bytes()[100:] == before[100:]
    with pytest.raises(backtrail.InputError, match=r"wrong.*-> correct"):
        backtrail.resume(run, settings={"grader": grader(1)})


def test_a_module_that_a_plug_in_imports_is_part_of_its_code(serve, monkeypatch):
    Path("margins.py").write_text("MARGIN = 0")
    monkeypatch.syspath_prepend(".")
    Path("c.py").write_text("import margins\ndef grade(answer): return margins.MARGIN > 0")
    settings = {"grader": "c.py:grade"}
    run = backtrail.run("qa", data=ROWS, settings=settings, model=serve(adds).model, **QA)
    __import__("margins").MARGIN = 1
    with pytest.raises(backtrail.InputError, match="has changed"):
        backtrail.resume(run)


def controller(samples, crash=False):
    class Mine(backtrail.Solving):
        style: str = "direct"

        async def run(self, search):
            assert not (crash and "1 + 7" in search.problem.statement)
            for _ in range(samples):
                await search.solve(style=self.style)

    return Mine


def test_another_controller_object_is_refused_and_a_mended_one_is_taken(serve):
    run = run_sums(serve(adds), controller(1, crash=True)(name="mine", style="cot"), limit=3)
    for other, said in [
        (controller(1)(style="cot"), "no arm Mine:style=cot, only mine"),
        (controller(1)(name="mine", style="direct"), "style was cot and is now direct"),
        (controller(2)(name="mine", style="cot"), "needs a call that is not recorded"),
    ]:
        with pytest.raises(backtrail.InputError, match=said):
            backtrail.resume(run, strategies=other)
        assert outcomes(run.path) == {"correct": 2, "failed": 1}
    backtrail.resume(run, strategies=controller(1)(name="mine", style="cot"))
    assert outcomes(run.path) == {"correct": 3}


def test_another_environment_object_is_refused(serve):
    def environment(gold):
        class Own(Sums):
            def generate(self, seed, count):
                for example in super().generate(seed, count):
                    example.key.answer = (f"Answer: {gold}",)
                    yield example

        return Own

    run = backtrail.run(environment(7)(exemplars=0), model=serve(adds).model, limit=2, **QA)
    with pytest.raises(backtrail.InputError, match="exemplars was 0 and is now 1"):
        backtrail.resume(run, environment=environment(7)(exemplars=1))
    with pytest.raises(backtrail.InputError, match=r"has changed \(Own\)"):
        backtrail.resume(run, environment=environment(8)(exemplars=0))


@pytest.mark.usefixtures("collects")
def test_a_chat_model_object_with_other_settings_is_refused(serve):
    from langchain_openai import ChatOpenAI

    chat = partial(ChatOpenAI, model="m", base_url=serve(adds).url, api_key="k", max_retries=0)
    run = backtrail.run(SUMS, model=chat(), limit=1, **QA)
    backtrail.resume(run, model=chat(api_key="new"))
    with pytest.raises(backtrail.InputError, match="other settings"):
        backtrail.resume(run, model=chat(presence_penalty=1))


def as_the_first_release_left_it(run):
    with closing(sqlite3.connect(Path(run, "journal.sqlite"))) as db, db:
        db.execute("UPDATE manifest SET record = json_remove(record, '$.paths', '$.reused')")


@pytest.mark.parametrize("old", [False, True])
def test_a_run_moves_with_its_project(serve, cli, old):
    server = serve(adds)
    first = project(server, out="project/runs/first")
    run = project(server, reuse=first, cap="calls=0", concurrency=1)
    if old:
        as_the_first_release_left_it(run)
    Path("far").mkdir()
    Path("project").rename("far/moved")
    write_grader("answer == gold  # Mended too.", "far/moved")
    run = "far/moved/runs/run"

    assert cli("resume", run, "--cap", "calls=2").returncode == cli("replay", run).returncode == 0
    assert cli("regrade", run, "--out", "again").returncode == 0
    assert cli("run", f"{run}/experiment.toml", "--reuse", run, "--out", "anew").returncode == 0
    assert (outcomes("anew"), len(server.requests)) == ({"correct": 4}, 4)
    assert len(backtrail.Report(run, "anew").data["arms"]) == 1


def test_a_copy_of_a_project_uses_its_own_code_and_a_run_may_move_alone(serve):
    run = project(serve(adds))
    shutil.copytree("project", "copy")
    write_grader("False", "copy")
    with pytest.raises(backtrail.InputError, match="has changed"):
        backtrail.resume("copy/runs/run", cap="calls=4")
    Path(run).rename("alone")
    assert outcomes(backtrail.resume("alone", cap="calls=4").path) == {"correct": 4}


def test_a_reused_run_is_found_under_a_new_name_and_missed_when_it_is_gone(serve):
    server = serve(adds)
    run_sums(server, limit=9, out="runs/first")
    for name in ("a", "b"):
        with pytest.raises(backtrail.RunHalted):
            options = {"limit": 9, "concurrency": 1, "cap": "calls=0", "out": f"runs/{name}"}
            run_sums(server, ["cot", "zero-shot"], reuse="runs/first", **options)
    backtrail.regrade("runs/a", out="runs/c")
    Path("runs/first").rename("runs/renamed")
    backtrail.resume("runs/c", cap="calls=none")
    assert len(server.requests) == 18

    shutil.rmtree("runs/renamed")
    with pytest.raises(backtrail.InputError, match="runs/first, which is missing"):
        backtrail.resume("runs/b", cap="calls=none")
    backtrail.resume("runs/c")
    assert len(server.requests) == 18
