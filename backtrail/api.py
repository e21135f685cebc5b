"""What the commands do, from Python. All but `generate` have an async form, such as `arun`."""

import asyncio
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from langchain_core.language_models import BaseChatModel

from backtrail import keywords
from backtrail.agents.tools import is_tool
from backtrail.datasets import generation
from backtrail.environments.base import ENVIRONMENTS, Environment
from backtrail.experiments import forking, mending, regrading, reopening, running, scoring
from backtrail.experiments.caps import raise_caps
from backtrail.experiments.dry_run import CostBound, bound_costs
from backtrail.experiments.plan import python_data
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import Experiment, overridden, read_experiment
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import check_vacant
from backtrail.journal.runs import find_run, new_folder
from backtrail.models.connect import describe_object
from backtrail.reports.run import Run
from backtrail.search.controller import Controller
from backtrail.support import logs
from backtrail.support.errors import InputError, RunHalted
from backtrail.support.options import validated
from backtrail.support.waiting import wait

Target = str | Path | Environment


async def arun(
    target: Target,
    *,
    out: str | Path | None = None,
    callbacks: Sequence[Any] = (),
    progress: bool = True,
    debug: bool = False,
    **options: Unpack[keywords.ExperimentKeys],
) -> Run:
    """Run an experiment.

    `target` is an environment, a TOML file or a packaged experiment. `options` are the keys of an
    experiment file. A strategy may be a `Controller`, and a model any LangChain chat model.
    `data` may be dictionaries, a data frame or a dataset, which the run keeps in its folder.
    With `debug`, the first exception from an episode's code stops the run, and is raised.
    """
    experiment, objects = _experiment(target, options)
    return await _started(experiment, out, running.Extras(objects, callbacks, progress, debug))


async def afork(
    run: str | Path | Run,
    problem: str,
    *,
    arm: str,
    node: int,
    repeat: int = 0,
    out: str | Path | None = None,
    callbacks: Sequence[Any] = (),
    progress: bool = True,
    **options: Unpack[keywords.Forkable],
) -> Run:
    """Go on from a node of the episode of `arm` on `problem`, with `strategies`, in a new run.

    An option that is not given stays as the arm had it. Any `environment`, `settings` or models
    that were Python objects must be passed again. Calls that `run` has made cost nothing.
    """
    folder, rest = _folder(run), dict(options)
    for key in rest.keys() - keywords.Forkable.__optional_keys__:
        raise InputError(f"A fork cannot change {key}.")
    objects = _objects(folder, {key: rest.pop(key, None) for key in ("environment", "settings")})
    given = {key: _written(value, objects) for key, value in sorted(rest.items())}
    inherited = await asyncio.to_thread(forking.forked, folder, problem, arm, repeat, node, objects)
    experiment = overridden(inherited, {k: v for k, v in given.items() if v is not None}, "Fork")
    return await _started(experiment, out, running.Extras(objects, callbacks, progress))


async def aresume(
    run: str | Path | Run,
    *,
    callbacks: Sequence[Any] = (),
    progress: bool = True,
    max_tokens: int | None = None,
    **options: Unpack[keywords.Resumable],
) -> Run:
    """Finish a run, and retry its failed episodes.

    `options` may change `cap`, `concurrency`, `base_url` and `cluster`. Any `environment`,
    `strategies`, `model`, `models` or `settings` that were Python objects must be passed again.
    Mended code is refused if it would change an episode that has finished: `regrade` takes it.
    `max_tokens` raises every lower cap on a reply. The arms that it changes are run again.
    """
    folder, rest = _folder(run), dict(options)
    changes = {key: rest.pop(key) for key in reopening.CHANGEABLE if key in rest}
    extras = running.Extras(_objects(folder, rest), callbacks, progress)
    plan = await asyncio.to_thread(reopening.reopen, folder, changes, extras.objects)
    await mending.adopt_code(folder, plan)
    if max_tokens is not None:
        plan = await asyncio.to_thread(raise_caps, folder, plan, extras.objects, max_tokens)
    await running.complete(folder, plan, extras)
    return Run(folder)


async def areplay(
    run: str | Path | Run,
    *,
    callbacks: Sequence[Any] = (),
    problems: str | Sequence[str] = (),
    debug: bool = False,
    **objects: Unpack[keywords.Objects],
) -> Run:
    """Repeat a run from its recorded calls. Raise `RunHalted` if any result differs.

    `problems` has the ids of the only problems to repeat. `debug` is as in `arun`.
    """
    folder, only = _folder(run), [problems] if isinstance(problems, str) else problems
    extras = running.Extras(_objects(folder, objects), callbacks, debug=debug)
    differences = await regrading.replay(folder, extras, only)
    if lines := differences.lines():
        more = [f"and {len(lines) - 10} more."] if len(lines) > 10 else []
        raise RunHalted("\n".join(["The run does not replay.", *lines[:10], *more]))
    return Run(folder)


async def aregrade(
    run: str | Path | Run, *, out: str | Path, **objects: Unpack[keywords.Objects]
) -> tuple[Run, regrading.Differences]:
    """Read and grade a run's replies with today's code. Return the new run, and what changed."""
    folder = _folder(run)
    extras = running.Extras(_objects(folder, objects))
    differences = await regrading.regrade(folder, Path(out), extras)
    return Run(out), differences


async def adry_run(target: Target, **options: Unpack[keywords.ExperimentKeys]) -> list[CostBound]:
    """The most that each arm of `arun` could cost. It makes no call, and needs no API key."""
    experiment, objects = _experiment(target, options)
    return await bound_costs(running.draft(experiment, running.Extras(objects), offline=True))


async def ascore(
    target: Target,
    *,
    predictions: str | Path,
    out: str | Path | None = None,
    **options: Unpack[keywords.ExperimentKeys],
) -> Run:
    """Grade replies that were made elsewhere: JSON Lines of `id` and `output`.

    A row may add `arm`, `reward` and `tokens`. Rows with one id and arm are a pool of samples.
    """
    if folder := _path(out):
        check_vacant(folder)
    plan = Plan(*_experiment(target, options))
    read = list(scoring.read_predictions(Path(predictions), plan))
    await scoring.score(read, plan, folder := folder or new_folder(plan.name))
    return Run(folder)


def run(target: Target, **options: Unpack[keywords.ForRun]) -> Run:
    """Run an experiment, as `arun` does, and wait for it. It also works in a notebook."""
    return wait(arun(target, **options))


def fork(run: str | Path | Run, problem: str, **options: Unpack[keywords.ForFork]) -> Run:
    """Go on from a node in a new run, as `afork` does."""
    return wait(afork(run, problem, **options))


def resume(run: str | Path | Run, **options: Unpack[keywords.ForResume]) -> Run:
    """Finish a run and retry its failed episodes, as `aresume` does."""
    return wait(aresume(run, **options))


def replay(run: str | Path | Run, **options: Unpack[keywords.ForReplay]) -> Run:
    """Check that a run repeats from its recorded calls, as `areplay` does."""
    return wait(areplay(run, **options))


def score(target: Target, **options: Unpack[keywords.ForScore]) -> Run:
    """Grade replies that were made elsewhere, as `ascore` does."""
    return wait(ascore(target, **options))


def regrade(
    run: str | Path | Run, **options: Unpack[keywords.ForRegrade]
) -> tuple[Run, regrading.Differences]:
    """Grade a run's replies again into a new run, as `aregrade` does."""
    return wait(aregrade(run, **options))


def dry_run(target: Target, **options: Unpack[keywords.ExperimentKeys]) -> list[CostBound]:
    """The most that each arm could cost, as `adry_run` gives it."""
    return wait(adry_run(target, **options))


def generate(
    environment: str | Environment,
    *,
    out: str | Path,
    data: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    count: int = 100,
    seed: int = 0,
    audit: int | None = None,
    **options: Unpack[keywords.ForGenerate],
) -> Path:
    """Write a benchmark file from the graph `data`, or from an invented one.

    For kgqa, a `model` writes the questions, with `base_url`, `cap` and `concurrency` as in a run.
    `audit` also writes that many of them to `OUT.audit.csv`, to check by hand.
    """
    logs.configure()
    if isinstance(environment, str):
        environment = validated(ENVIRONMENTS.find(environment), settings or {}, environment)
    elif settings:
        raise InputError("An environment that is given as an object has its own settings.")
    file = Path(out).expanduser()
    if count < 1 or (audit is not None and audit < 1):
        raise InputError("count and audit must be at least 1.")
    if audit or options:
        from backtrail.datasets.kgqa import generation as kgqa

        kgqa.generate(environment, _path(data), file, count, seed, audit, options)
    else:
        generation.generate(environment, _path(data), file, count, seed)
    return file


async def _started(experiment: Experiment, out: str | Path | None, extras: running.Extras) -> Run:
    folder, plan = await asyncio.to_thread(running.prepare, experiment, _path(out), extras)
    await running.complete(folder, plan, extras)
    return Run(folder)


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _folder(run: str | Path | Run) -> Path:
    logs.configure()
    return run.path if isinstance(run, Run) else find_run(run)


def _experiment(target: Target, options: Mapping[str, Any]) -> tuple[Experiment, dict[str, Any]]:
    logs.configure()
    objects: dict[str, Any] = {}
    named = str(_written(target, objects))
    if not isinstance(options.get("data"), str | PathLike | None):
        objects[python_data.FILE] = python_data.json_lines(options["data"])
        options = {**options, "data": None}
    if isinstance(options.get("settings"), Mapping):
        options = {**options, "settings": _settings(options["settings"], objects)}
    given = {key: _written(value, objects) for key, value in sorted(options.items())}
    experiment = read_experiment(named, {k: v for k, v in given.items() if v is not None})
    stored = {"data": python_data.FILE} if python_data.FILE in objects else {}
    return experiment.model_copy(update=stored), objects


def _settings(settings: Mapping[str, Any], objects: dict[str, Any]) -> dict[str, Any]:
    """Functions go into `objects` under their setting's name, so a mended one can be passed."""

    def written(name: str, value: Any) -> Any:
        several = isinstance(value, list | tuple)
        # A list of tools is one value. Any other list is a sweep.
        if is_tool(value) or (name == "tools" and several and all(map(is_tool, value))):
            objects[f"object:{name}"] = value
            return f"object:{name}"
        if several:
            return [written(f"{name}#{number}", item) for number, item in enumerate(value, 1)]
        return value

    return {name: written(name, value) for name, value in settings.items()}


def _objects(folder: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    objects: dict[str, Any] = {}
    with Journal(folder) as journal:
        stored = journal.manifest.experiment.get("settings", {})
    for name, value in _settings(options.get("settings") or {}, objects).items():
        if value != stored.get(name):
            raise InputError(f"The setting {name} cannot change once a run has begun.")
    for key, value in sorted(options.items()):
        if key not in keywords.Objects.__optional_keys__:
            raise InputError(f"{key} cannot change once a run has begun.")
        _written(value, objects)
    return objects


def _written(value: Any, objects: dict[str, Any]) -> Any:
    """The value as an experiment file would have it. Objects go into `objects`, under a name."""
    if isinstance(value, Run):
        return value.path
    if isinstance(value, list | tuple):
        return [_written(item, objects) for item in value]
    if isinstance(value, dict):
        return {key: _written(item, objects) for key, item in value.items()}
    if isinstance(value, type) and issubclass(value, Controller | Environment):
        value = value()
    if not isinstance(value, BaseChatModel | Controller | Environment):
        return value
    spec = describe_object(value) if isinstance(value, BaseChatModel) else None
    name = spec["model"] if spec else f"object:{type(value).__name__}"
    name += f"#{len(objects) + 1}" if objects.get(name, value) is not value else ""
    objects[name] = value
    return spec | {"model": name} if spec else name
