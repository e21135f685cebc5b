"""What `until = "settled"` compares, in which order, and what it refuses before any call."""

from collections.abc import Sequence
from dataclasses import replace

from backtrail.experiments.plan.examples import Dataset
from backtrail.experiments.plan.spec import Experiment
from backtrail.records import Arm
from backtrail.support.errors import InputError
from backtrail.support.seeds import digest


def shuffled(dataset: Dataset, seed: int) -> Dataset:
    """In the order in which `limit` takes problems, since a file may be sorted by difficulty."""
    return replace(dataset, examples=sorted(dataset.examples, key=lambda e: digest(seed, e.id)))


def contenders(arms: Sequence[Arm]) -> list[Arm]:
    """The arms whose comparison ends the run. The others run for as long as it lasts."""
    oracles = [arm for arm in arms if arm.oracle]
    controls = [arm for arm in arms if arm.control and not arm.oracle]
    models = [arm for arm in arms if not (arm.control or arm.oracle)]
    groups = [models, models + controls] if models else [oracles, controls]
    return next((group for group in groups if len(group) > 1), [])


def check(experiment: Experiment, datasets: Sequence[Dataset], arms: Sequence[Arm]) -> None:
    if experiment.match:
        raise InputError(
            "--until settled cannot go with --match, which sizes its rivals only after all "
            "problems have run. Add a rival yourself, as --strategy self-consistency:samples=N."
        )
    if not contenders(arms):
        raise InputError(
            "--until settled needs at least two arms to compare. An oracle arm is compared only "
            "with other oracle arms."
        )
    if len({tuple(example.id for example in dataset.examples) for dataset in datasets}) > 1:
        raise InputError(
            "--until settled pairs the arms by problem, and these settings give different "
            "problems. Make a run for each setting."
        )
    if not any(example.key for example in datasets[0].examples):
        raise InputError("--until settled needs scores, and no problem has an answer key.")
    if not (environment := datasets[0].environment).plain_mean:
        raise untestable(environment.metrics[0])


def untestable(metric: str) -> InputError:
    return InputError(
        f"--until settled needs a plain mean of scores from 0 to 1. The metric {metric} leaves "
        "that range, or weighs problems unequally. Run without --until."
    )
