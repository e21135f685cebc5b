import runpy
from pathlib import Path

import pytest

import backtrail


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["controller", "environment"])
def test_the_new_file_runs_as_told_and_passes_its_own_test(kind, cli, tmp_path):
    made = cli("new", kind, "my-idea", "--out", "own")

    (command,) = (line.split() for line in made.stdout.splitlines() if "backtrail run" in line)
    assert "own/my_idea.py:MyIdea" in " ".join(command)
    assert cli(*command[1:]).returncode == 0
    assert {episode.outcome for episode in backtrail.Run("latest").episodes()} == {"correct"}
    tests = runpy.run_path(str(Path("own/test_my_idea.py").resolve()))
    contract, solves = (test for name, test in tests.items() if name.startswith("test_"))
    contract()
    solves(tmp_path)


@pytest.mark.parametrize("name", ["../up", "2fast", "a b", "random", "search", "none", "Stepwise"])
def test_a_name_that_would_not_work_is_refused(name, cli):
    assert cli("new", "controller", name).returncode == 2
    assert not list(Path().glob("*.py"))


def test_nothing_is_overwritten(cli):
    Path("test_my_idea.py").write_text("mine")
    made = cli("new", "controller", "MyIdea")
    assert (made.returncode, "exists already" in made.stderr) == (2, True)
    assert [path.read_text() for path in Path().glob("*.py")] == ["mine"]
