"""Grade replies that were made elsewhere, as a run."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from backtrail.agents.conventions import Conventions
from backtrail.agents.effects import Effects
from backtrail.agents.prompts import Prompts
from backtrail.agents.solver import read_attempt
from backtrail.experiments.execution.graders import Grader, takes_effects
from backtrail.experiments.execution.grading import Ending, Grades, ballot, grade
from backtrail.experiments.plan import moving
from backtrail.experiments.plan.editions import edition
from backtrail.experiments.plan.examples import Dataset
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.running import recording
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import create
from backtrail.models.door import Door
from backtrail.problem import Example
from backtrail.records import Arm, Call, Episode, Reply, Request, Trace, Usage, Use
from backtrail.search.tree import ROOT, Tree
from backtrail.support.errors import InputError, unknown
from backtrail.support.replies import split_thinking
from backtrail.support.seeds import digest, seeded
from backtrail.support.tables import Row, read_rows
from backtrail.support.waiting import off_loop

PREDICTIONS = "predictions"
"""The strategy of an arm that was made elsewhere, and its name where the file gives none."""
_GROUP = 500
_MOST_TOKENS = 10**9


class Prediction(NamedTuple):
    arm: str
    problem: str
    repeat: int
    reply: Reply
    reward: float | None = None
    counted: bool = False
    """Whether the reply came with its number of tokens."""


def read_predictions(path: Path, plan: Plan) -> Iterator[Prediction]:
    known, seen = {e.id for e in plan.datasets[0].examples}, Counter[tuple[str, str]]()
    counted: dict[str, bool] = {}
    for row in read_rows(path, ["id", "output"]):
        arm, problem, output = str(row.get("arm", PREDICTIONS)), str(row["id"]), row["output"]
        if problem not in known:
            raise InputError(f"{row.where}: {unknown('problem', problem, known)}")
        if isinstance(output, list | dict):
            raise row.error("output must be the text of one reply")
        reward, tokens = _number(row, "reward"), _number(row, "tokens")
        if tokens is not None and not (0 <= tokens <= _MOST_TOKENS and tokens % 1 == 0):
            raise row.error(f"tokens must be a whole number from 0 to {_MOST_TOKENS:,}")
        if counted.setdefault(arm, tokens is not None) != (tokens is not None):
            raise row.error(f"give tokens in every row of {arm!r}, or in none")
        thinking, text = split_thinking("" if output is None else str(output))
        reply = Reply(text, thinking, output_tokens=int(tokens or 0))
        yield Prediction(arm, problem, seen[arm, problem], reply, reward, counted[arm])
        seen[arm, problem] += 1


def _number(row: Row, name: str) -> float | None:
    if (value := row.get(name)) is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise row.error(f"{name} must be one finite number, not {value!r:.40}")


def recorded_predictions(journal: Journal) -> Iterator[Prediction]:
    for episode in journal.episodes():
        which = (episode.arm, episode.problem, episode.repeat)
        if call := journal.find(digest(*which)):
            yield Prediction(*which, call.reply, episode.reward, bool(episode.roles))


class _Read(NamedTuple):
    """A prediction as an episode that is yet to be graded."""

    prediction: Prediction
    place: int
    """Of its problem, in the data."""
    tree: Tree
    ending: Ending
    vote: str


async def graded(
    predictions: Iterable[Prediction], plan: Plan, door: Door
) -> AsyncIterator[list[tuple[Call, Episode, Trace, int]]]:
    """In groups, so that Ctrl-C need not wait for them all. Each has its place in the data."""
    (dataset,), experiment = plan.datasets, plan.experiment
    examples, conventions = dataset.examples, edition(experiment.edition).conventions_of(None)
    marker, limit = plan.pool.grader(dataset, conventions, None), conventions.time_limit
    slow = any(example.problem.slow_grading for example in examples)

    async def grades_of(read: _Read) -> Grades | None:
        example = examples[read.place]
        if not (example.key and takes_effects(example.key)):
            return None
        effects = Effects(door, example.id, example.problem, "0", experiment.time_limit or limit)
        grader = Grader(example.key, effects, Prompts({}), marker)
        return await grader.grades_for(read.tree, read.ending)

    waiting = _read_all(predictions, examples)
    while (
        group := await off_loop(list, islice(waiting, 50)) if slow else [*islice(waiting, _GROUP)]
    ):
        grades = await asyncio.gather(*map(grades_of, group))
        results = map(partial(_grade, dataset), group, grades)
        yield await off_loop(list, results) if slow else list(results)


def _read_all(predictions: Iterable[Prediction], examples: Sequence[Example]) -> Iterator[_Read]:
    places = {example.id: place for place, example in enumerate(examples)}
    # Each gathers an arm's answers to a problem, to tell which of them vote together.
    pools: dict[tuple[str, str], Tree] = {}
    for prediction in predictions:
        arm, problem, repeat, reply, _, counted = prediction
        example = examples[place := places[problem]]
        if (pool := pools.get((arm, problem))) is None:
            pool = pools[arm, problem] = Tree(example.problem, seeded(example.id))
        task = Prompts({}).fill("task", example.problem)
        tree, vote = Tree(example.problem, pool.rng), ""
        roles = {"solver": Usage(1, 0, reply.output_tokens, None)} if counted else {}
        uses = [Use(digest(arm, problem, repeat), "solver")]
        ending = Ending(arm, repeat, task, uses=uses, roles=roles)
        try:
            attempt = read_attempt(example.problem, reply, (0,))
            tree.select(tree.add(ROOT, attempt.state, "solver", fault=attempt.fault, calls=[0]))
            vote = ballot(pool, pool.add(ROOT, attempt.state, "solver", fault=attempt.fault))
        except Exception as error:
            ending.fail(error)
        yield _Read(prediction, place, tree, ending, vote)


def _grade(
    dataset: Dataset, read: _Read, grades: Grades | None
) -> tuple[Call, Episode, Trace, int]:
    prediction, place, tree, ending, vote = read
    call = Call(ending.uses[0].key, prediction.arm, 0, Request(()), prediction.reply, reused=True)
    metrics = dataset.environment.metrics
    episode, trace = grade(dataset.examples[place], tree, ending, metrics, grades)
    # No graph ran, which in any other episode is the mark of a closing answer.
    diagnosis = replace(episode.diagnosis, closing_answer=False)
    episode = replace(episode, diagnosis=diagnosis, reward=prediction.reward, ballot=vote)
    return call, episode, trace, place


async def score(
    predictions: Sequence[Prediction], plan: Plan, out: Path, *, offline: bool = False
) -> None:
    """Only the problems that have a prediction count."""
    if len(plan.datasets) > 1:
        raise InputError("Replies are graded under one choice of settings, not a sweep.")
    environment = plan.datasets[0].environment
    plan.pool.grader(plan.datasets[0], Conventions(), None)  # It is refused now, or connected.
    arm = Arm(
        "", PREDICTIONS, settings=environment.model_dump(mode="json"), oracle=environment.oracle
    )
    counts = Counter(prediction.arm for prediction in predictions)
    arms = [replace(arm, name=name, planned=count) for name, count in counts.items()]
    create(out, moving.placed(plan.manifest(), out), arms, plan.own_files)
    async with recording(out, plan, offline=offline) as (recorder, door):
        async for group in graded(predictions, plan, door):
            await asyncio.gather(*(recorder.record(call) for call, *_ in group))
            await asyncio.gather(*(recorder.add_episode(*result[1:]) for result in group))
