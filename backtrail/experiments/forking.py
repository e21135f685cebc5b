"""Make the experiment that goes on from one node of a stored run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from backtrail.experiments.plan import contest, moving, python_data
from backtrail.experiments.plan.fork import Fork, ForkStep, hash_of
from backtrail.experiments.plan.plan import Plan, read_environments
from backtrail.experiments.plan.spec import Experiment, swept
from backtrail.experiments.reopening import check_problems
from backtrail.experiments.spending import cap_in_force
from backtrail.journal.reader import FILE, Journal
from backtrail.records import Arm, Node, Trace
from backtrail.support.errors import InputError, unknown
from backtrail.support.options import validated

T = TypeVar("T")
_INHERITED = (
    *("environment", "edition", "data", "limit", "seed"),
    *("models", "base_url", "prompts", "concurrency", "time_limit"),
)


def forked(
    folder: Path, problem: str, arm: str, repeat: int, node: int, objects: dict[str, Any]
) -> dict[str, Any]:
    """The keys of the fork's experiment: those that the arm had, but for its strategy.

    Rows that the run keeps in its folder are added to `objects`.
    """
    with Journal(folder) as journal:
        manifest, arms = moving.relocated(journal), journal.arms()
        source = _arm_with(journal, arm, problem, repeat)
        trace = journal.trace(arm, problem, repeat)
        parent = validated(Experiment, manifest.experiment, str(folder))
        path = _path(trace, node)
        steps = list(parent.fork.steps) if parent.fork else [*_steps(journal, trace, path[0])]
        for each in path[1:]:
            steps = [*(() if each.whole else steps), *_steps(journal, trace, each)]
    # It has no arms, so that the run's own strategies and models need not be at hand.
    bare = parent.model_copy(update={"strategies": [], "until": None, "fork": None})
    plan = Plan(bare, objects, offline=True, stored=arms, folder=folder)
    if parent.until:
        plan.datasets = [contest.shuffled(each, parent.seed) for each in plan.datasets]
    check_problems(plan, manifest, folder)
    if plan.own_files:
        objects[python_data.FILE] = plan.own_files[0].read_bytes()

    points = list(zip(swept(parent.settings), plan.datasets, strict=True))
    marks = [differs for _, differs in read_environments(parent, objects)[1]]
    settings, dataset = _of_arm(source, points, marks)[0]
    models = parent.model
    if len(models) > 1:
        models = _of_arm(source, models, [mark for _, mark in plan.pool.defaults(arm)])
    budgets = [b for b in parent.budgets if b.model_dump(exclude_none=True) == source.budget]
    # A fork holds only the calls that it used, and the runs before it may hold more that fit.
    earlier = [run for run in parent.reuse if parent.fork and (Path(run) / FILE).exists()]
    inherits = bool(parent.fork) or node > 0
    fork = Fork(
        run=str(folder.resolve()),
        arm=arm,
        repeat=repeat,
        node=node,
        problem_hash=hash_of(next(e for e in dataset.examples if e.id == problem)),
        steps=steps,
        seed_repeat=repeat + (parent.fork.seed_repeat if parent.fork else 0),
        oracle=inherits and source.oracle,
        simulated=inherits and source.simulated,
    )
    return {key: getattr(parent, key) for key in _INHERITED} | {
        # A list would be read as a sweep.
        "settings": {key: [v] if isinstance(v, list) else v for key, v in settings.items()},
        "model": models,
        "budgets": budgets or parent.budgets,
        "cap": cap_in_force(manifest),
        "problems": [problem],
        "reuse": [fork.run, *earlier],
        "fork": fork,
    }


def _arm_with(journal: Journal, name: str, problem: str, repeat: int) -> Arm:
    """The arm of this name, which must have such an episode."""
    arms = {arm.name: arm for arm in journal.arms()}
    if name not in arms:
        raise unknown("arm", name, arms)
    repeats = [str(episode.repeat) for episode in journal.episodes(name, problem)]
    if not repeats:
        raise unknown("problem", problem, (ended for ended, *_ in journal.ended(name)))
    if str(repeat) not in repeats:
        raise unknown("repeat", str(repeat), repeats)
    return arms[name]


def _path(trace: Trace, node: int) -> list[Node]:
    """From the root to a node that can be continued."""
    if not 0 <= node < len(trace.nodes):
        raise InputError(f"This episode has no node {node}: its last is {len(trace.nodes) - 1}.")
    path = [last := trace.nodes[node]]
    if last.complete or last.fault:
        what = "is a complete answer" if last.complete else f"is a reply that was {last.fault}"
        raise InputError(
            f"Node {node} {what}, so no step can follow it. "
            f"Fork from its parent: --node {last.parent}."
        )
    while (parent := path[-1].parent) is not None:
        path.append(trace.nodes[parent])
    return path[::-1]


def _steps(journal: Journal, trace: Trace, node: Node) -> Iterator[ForkStep]:
    if node.observation is None:
        yield from (ForkStep(move=move) for move in node.moves)
        return
    key = next(use.key for call in node.calls if (use := trace.uses[call]).role == "tool")
    if (call := journal.find(key)) is None:
        raise InputError(f"{journal.path} has no call {key}.")
    yield ForkStep(
        move=node.moves[0],
        tool=call.model,
        arguments=call.request.messages[0].content,
        thought=node.thought,
        observation=node.observation,
    )


def _of_arm(arm: Arm, sweep: Sequence[T], marks: Sequence[str]) -> list[T]:
    """The point of a sweep that the arm's name has the mark of. Without a mark, all points."""
    own = [point for point, mark in zip(sweep, marks, strict=True) if f"[{mark}]" in arm.name]
    return own or list(sweep)
