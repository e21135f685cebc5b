"""What a release promises: its names keep working, and its runs keep opening.

`samples/public.txt` has a line for each promise. Add to it, with `python tests/test_promises.py`;
never remove or change a line. A default is that of edition 1, unless its line names another.
"""

import dataclasses
import inspect
import json
import shutil
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

import backtrail
import backtrail.testing
from backtrail import drawing
from backtrail.cli.main import app
from backtrail.environments.base import ENVIRONMENTS
from backtrail.experiments.plan.editions import edition
from backtrail.experiments.plan.spec import Experiment, packaged
from backtrail.models.spec import ModelSpec
from backtrail.search.controller import CONTROLLERS, Solving, Stepwise
from backtrail.support.options import public_fields

SAMPLES = Path(__file__).parent / "samples"
RUNS = sorted(
    file.parent.relative_to(SAMPLES).as_posix() for file in SAMPLES.glob("format-*/*/report.json")
)
DRAWING = ["Cell", "Edge", "Graph", "Table", "Vertex"]
STATED = """graph refusal run roles most_steps most_quoted invites_reasoning wording is_control
    uses_tools may_branch"""
ONLY = {
    "Search": """solve expand draw evaluate ask state answer score parent children path ranked vote
        prune backtrack select until_stopped
        chat prompt read place model tools fill compare check accepted refuted sift text solution
        answers can_grow tally vote_by_parts keep_back practice""",
    "ChatEndpoint": "",
    **dict.fromkeys(["Controller", "Judging"], STATED),
    **dict.fromkeys(["Solving", "Searching", "Stepwise"], f"{STATED} default_temperature"),
    "Environment": "load generate records oracle",
}
"""These classes have further members for our own use. Only those in the docs are public."""


def parameters(name, function):
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            where = (
                place
                if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                else parameter.kind.name.lower()
            )
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            yield f"{name}({where}: {parameter.name}{default})"


def first_defaults(kind):
    """Where edition 1 has other defaults than the code."""
    first = edition(1)
    if issubclass(kind, backtrail.Controller):
        return first.options_of(kind)
    named = (name for name in first.settings if kind is ENVIRONMENTS.find(name))
    return first.settings.get(next(named, None), {})


def options(name, kind):
    first = first_defaults(kind)
    for option, field in public_fields(kind).items():
        if field.is_required() or field.default_factory or isinstance(field.default, BaseModel):
            yield f"{name}: {option}"
            continue
        default = first.get(option, field.default)
        yield f"{name}: {option} = {default!r}"
        if default != field.default:
            yield f"{name}: {option} = {field.default!r} (edition 2)"


def members(name, kind):
    if issubclass(kind, BaseModel):
        yield from options(name, kind) if kind is not backtrail.ChatEndpoint else ()
    elif dataclasses.is_dataclass(kind):
        yield from (f"{name}.{f.name} (field {n})" for n, f in enumerate(dataclasses.fields(kind)))
    elif inspect.isfunction(kind.__init__) and kind is not backtrail.Search:
        yield from parameters(name, kind.__init__)
    if kind is backtrail.Search:
        yield from (f"{name}.{attribute}" for attribute in ("problem", "rng", "stop"))
    ours = [base for base in kind.__mro__ if base.__module__.startswith("backtrail")]
    every = {member for base in ours for member in vars(base) if not member.startswith("_")}
    for member in ONLY.get(kind.__name__, " ".join(every)).split():
        value = inspect.getattr_static(kind, member)
        if inspect.isfunction(value):
            yield from parameters(f"{name}.{member}", value)
        elif not inspect.ismemberdescriptor(value):
            yield f"{name}.{member}"


def surface():
    modules = {
        backtrail: backtrail.__all__,
        backtrail.testing: backtrail.testing.__all__,
        drawing: DRAWING,
    }
    for module, names in modules.items():
        for name in names:
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            yield full
            if inspect.isfunction(value):
                yield from parameters(full, value)
            elif isinstance(value, type) and value.__module__.startswith("backtrail"):
                yield from members(full, value)
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            yield from (f"command {name} {flag}" for flag in option.opts + option.secondary_opts)
    for name in CONTROLLERS.modules:
        own = public_fields(CONTROLLERS.find(name))
        yield f"strategy {name}"
        yield from (f"strategy {name}: {option}" for option in own)
        lines = options(f"strategy {name}", CONTROLLERS.find(name))
        shared = {*options(f"strategy {name}", Stepwise), *options(f"strategy {name}", Solving)}
        yield from set(lines) - shared
    for name in ENVIRONMENTS.modules:
        kind = ENVIRONMENTS.find(name)
        yield from options(f"environment {name}", kind)
        yield from (f"environment {name} metric {metric}" for metric in kind.metrics)
        yield from (f"environment {name} control {control}" for control in kind.controls)
    yield from (f"experiment {name}" for name in packaged())
    yield from options("experiment key", Experiment)
    yield from options("model", ModelSpec)


def pinned():
    return set((SAMPLES / "public.txt").read_text(encoding="utf-8").splitlines())


def test_nothing_public_has_changed_or_gone():
    assert pinned() - set(surface()) == set()


def test_nothing_has_become_public_by_accident():
    assert set(surface()) - pinned() == set()


@pytest.mark.parametrize("sample", RUNS)
@pytest.mark.slow
def test_a_stored_run_opens_reports_replays_and_resumes(sample, cli):
    """A simulated model made these. Replay fails if a prompt, a seed or a generator has changed."""
    shutil.copytree(SAMPLES / sample, "old")
    for file in filter(Path.is_file, (SAMPLES / sample).parent.iterdir()):
        shutil.copy(file, ".")  # The data and code that lay beside it.
    then = json.loads(Path("old/report.json").read_text())
    now = json.loads(cli("report", "old", "--format", "json").stdout)
    for before, arm in zip(then, now["arms"], strict=True):
        means = {name: arm["metrics"][name]["mean"] for name in before["means"]}
        assert means == pytest.approx(before.pop("means"))
        assert {key: arm[key] for key in before} == before

    run = backtrail.Run("old")
    for episode in run.episodes():
        own = sum(work.calls for work in episode.functions.values())
        assert len(run.calls(episode)) == episode.usage.calls + own
        assert run.tree(episode).number_of_nodes() == len(run.trace(episode).nodes) > 1
    assert cli("view", "old", "--export", "old.html").returncode == 0
    assert cli("replay", "old").returncode == 0
    assert cli("resume", "old").returncode == 0
    assert json.loads(cli("report", "old", "--format", "json").stdout) == now


@pytest.mark.parametrize("sample", ["own-code", "kgqa", "planning"])
def test_a_stored_run_still_has_the_keys_of_its_tool_calls_and_judgings(sample, monkeypatch):
    """Otherwise replay would run them again, and pass all the same."""
    shutil.copytree(SAMPLES / "format-2", "project")
    monkeypatch.delattr("backtrail.support.functions.run")
    backtrail.replay(f"project/{sample}")


if __name__ == "__main__":
    lines = sorted(pinned() | set(surface()))
    (SAMPLES / "public.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
