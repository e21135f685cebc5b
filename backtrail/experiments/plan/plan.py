"""From an experiment to its arms. All that can be refused is refused here, before any call."""

import itertools
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from backtrail.agents.prompts import Prompts
from backtrail.environments.base import ENVIRONMENTS, Environment
from backtrail.experiments.plan import code, contest, python_data
from backtrail.experiments.plan.arm_runner import ArmRunner
from backtrail.experiments.plan.editions import edition
from backtrail.experiments.plan.examples import Dataset, gather, locate, narrowed
from backtrail.experiments.plan.model_pool import ModelPool
from backtrail.experiments.plan.prompt_files import EXAMPLES, built_in, read_folder
from backtrail.experiments.plan.spec import MAX_ARMS, Experiment, packaged, swept
from backtrail.experiments.plan.strategies import Strategy, given, read_strategies
from backtrail.models.budget import Budget
from backtrail.models.spec import ModelSpec
from backtrail.records import Arm, Manifest
from backtrail.support.code_hashes import code_hash, forget_hashes
from backtrail.support.errors import InputError, unknown
from backtrail.support.files import content_hash
from backtrail.support.options import validated, write_options
from backtrail.support.plugins import files_in
from backtrail.support.seeds import digest
from backtrail.support.sharing import sharing

_PACKAGES = (
    "backtrail",
    "langgraph",
    "langchain-core",
    "transformers",
    "torch",
    "math-verify",
    "reasoning-gym",
)


class Plan:
    """`objects` has what was passed from Python, and `stored` the arms of the run in `folder`."""

    def __init__(
        self,
        experiment: Experiment,
        objects: Mapping[str, Any],
        *,
        offline: bool = False,
        stored: Sequence[Arm] = (),
        folder: Path | None = None,
    ) -> None:
        self.experiment, self._stored = experiment, {arm.name: arm for arm in stored}
        forget_hashes()
        self._edition = edition(experiment.edition)
        self.name, environments = read_environments(experiment, objects)
        environments = [
            (self._edition.environment(each, next(iter(stored), None)), differs)
            for each, differs in environments
        ]
        kind = type(environments[0][0])
        strategies = [
            s for spec in experiment.strategies for s in read_strategies(spec, kind, objects)
        ]
        self.on_cluster = experiment.cluster not in {None, "none"}
        # On a cluster it is the workers that send, and that need the keys.
        self.pool = ModelPool(experiment, objects, offline=offline or self.on_cluster)
        if python_data.FILE in objects:  # The run has no folder until all has been checked.
            folder = Path(tempfile.mkdtemp())
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            (folder / python_data.FILE).write_bytes(objects[python_data.FILE])
        self.data = locate(environments[0][0], experiment.data, folder)
        self.own_files = [self.data] if self.data and experiment.data == python_data.FILE else []
        with sharing():
            self.datasets = [
                gather(e, self.data, experiment.limit, experiment.seed, experiment.problems)
                for e, _ in environments
            ]
        if experiment.problems:
            self.datasets = narrowed(self.datasets, experiment.problems, experiment.limit)
        if fork := experiment.fork:
            if not strategies:
                raise InputError("A fork needs a strategy to go on with. Give a --strategy.")
            self.datasets = [
                replace(each, examples=list(map(fork.tagged, each.examples)))
                for each in self.datasets
            ]
        if experiment.until:
            self.datasets = [contest.shuffled(each, experiment.seed) for each in self.datasets]
        labels = Counter(strategy.label for strategy in strategies)
        self.arm_runners: list[ArmRunner] = []
        for dataset, (_, differs) in zip(self.datasets, environments, strict=True):
            for strategy in strategies if dataset.examples else ():
                label = strategy.label if labels[strategy.label] == 1 else strategy.full_label
                self._add_arms(replace(strategy, label=label), dataset, differs)
        for name, count in Counter(p.arm.name for p in self.arm_runners).most_common(1):
            if count > 1:
                raise InputError(f"Two arms are named {name!r}. Drop one, or give it name=...")
        if experiment.until:
            contest.check(experiment, self.datasets, [each.arm for each in self.arm_runners])

    def _add_arms(self, strategy: Strategy, dataset: Dataset, differs: str) -> None:
        choices = strategy.controller.roles().values()
        models = self.pool.defaults(strategy.label) if "model" in choices else [(None, "")]
        calls = any(choice == "model" or choice.startswith("@") for choice in choices)
        budgets = (self.experiment.budgets if calls else []) or [Budget()]
        for (model, which), budget in itertools.product(models, budgets):
            marks = [which, differs, str(budget) if len(budgets) > 1 else ""]
            name = " ".join([strategy.label, *(f"[{mark}]" for mark in marks if mark)])
            if len(self.arm_runners) == MAX_ARMS:
                raise InputError(f"This experiment has more than the limit of {MAX_ARMS} arms.")
            own = self._own_prompts(name, strategy, dataset)
            self.arm_runners.append(self.build(name, strategy, dataset, model, budget, own))

    def build(
        self,
        name: str,
        strategy: Strategy,
        dataset: Dataset,
        model: ModelSpec | None,
        budget: Budget,
        own: Mapping[str, str],
    ) -> ArmRunner:
        """One arm, with the defaults that its run stored or else those of the edition."""
        stored = self._stored.get(name)
        controller = self._edition.controller(strategy.controller, stored)
        conventions = self._edition.conventions_of(stored)
        templates = {name: text for name, text in own.items() if name != EXAMPLES}
        grader = self.pool.grader(dataset, conventions, stored)
        return ArmRunner(
            name,
            replace(strategy, controller=controller),
            dataset,
            self.pool.role_models(controller, model, budget, conventions, stored),
            budget,
            own,
            self._edition.prompts(controller, dataset.environment, templates, stored),
            conventions,
            self.experiment,
            self._scope(dataset),
            grader,
        )

    def _scope(self, dataset: Dataset) -> str:
        """It stands for the golds in a recorded grade's key. The user's code may make them."""
        place = next(at for at, each in enumerate(self.datasets) if each is dataset)
        return f"{place}{code_hash(type(dataset.environment))}"

    def _own_prompts(self, name: str, strategy: Strategy, dataset: Dataset) -> dict[str, str]:
        if name in self._stored:
            return self._stored[name].prompts
        problem, own = dataset.examples[0].problem, dict[str, str]()
        used = {*Prompts(strategy.controller.wording).templates(problem), EXAMPLES}
        for folder in filter(None, (self.experiment.prompts, strategy.controller.prompts)):
            own |= read_folder(Path(folder), {*built_in(problem), *used} - {EXAMPLES})
        return {name: text for name, text in own.items() if name in used}

    def code_files(self) -> list[Path]:
        """The user's own code that the experiment names."""
        named = [self.experiment.environment, *self.experiment.strategies]
        named += [value for d in self.datasets for value in vars(d.environment).values()]
        files = (file for name in named if isinstance(name, str) for file in files_in(name))
        return list(map(Path, dict.fromkeys(files)))

    def code_hashes(self) -> dict[str, str]:
        environments = (dataset.environment for dataset in self.datasets)
        controllers = (arm_runner.controller for arm_runner in self.arm_runners)
        return code.code_hashes(self.code_files(), [*environments, *controllers])

    def manifest(self) -> Manifest:
        experiment = self.experiment
        hashes = {"data": content_hash(self.data)} if self.data else {}
        hashes["problems"] = digest(
            [
                digest(e.id, e.problem.fields())
                for dataset in self.datasets
                for e in dataset.examples
            ]
        )
        hashes |= self.code_hashes()
        # To the microsecond, since it tells a renamed run from its neighbours.
        created = datetime.now(UTC).isoformat(timespec="microseconds")
        metrics = self.datasets[0].environment.metrics
        return Manifest(self.name, metrics, experiment.stored(), created, hashes, _versions())


def read_environments(
    experiment: Experiment, objects: Mapping[str, Any]
) -> tuple[str, list[tuple[Environment, str]]]:
    """The environment's name, and each choice of its settings with how it differs from the rest."""
    reference, fixed = experiment.environment, {}
    if reference.startswith("object:"):
        instance = given(reference, objects)
        kind, fixed = type(instance), instance.model_dump(exclude_unset=True)
        name = ENVIRONMENTS.name_of(kind)
    elif (
        ".py:" in reference
        or reference in ENVIRONMENTS.modules
        or reference in ENVIRONMENTS.names()
    ):
        kind, name = ENVIRONMENTS.find(reference), reference.rpartition(":")[2]
    else:
        raise unknown("environment or experiment", reference, [*ENVIRONMENTS.names(), *packaged()])
    points = swept(experiment.settings)
    varied = [key for key in experiment.settings if len({str(point[key]) for point in points}) > 1]
    return name, [
        (
            validated(kind, fixed | _with_functions(point, objects), f"Environment {name}"),
            write_options({key: str(point[key]).rpartition("/")[2] for key in varied}),
        )
        for point in points
    ]


def _with_functions(settings: Mapping[str, Any], objects: Mapping[str, Any]) -> dict[str, Any]:
    names = {k: v for k, v in settings.items() if str(v).partition("#")[0] == f"object:{k}"}
    for key, name in names.items():
        if name not in objects:
            raise InputError(
                f"The {key} was a Python function. Pass it again, from Python, as in "
                f'settings={{"{key}": function}}.'
            )
    return {**settings, **{key: objects[name] for key, name in names.items()}}


def _versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
