"""Grade replies that were made elsewhere, as a run."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from backtrail.agents.prompts import Prompts
from backtrail.agents.solver import read_attempt
from backtrail.experiments.execution.grading import Ending, ballot, explain, grade
from backtrail.experiments.plan.plan import Plan
from backtrail.journal.reader import Journal
from backtrail.journal.recorder import Recorder, create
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


def graded(
    predictions: Iterable[Prediction], plan: Plan
) -> Iterator[tuple[Call, Episode, Trace, int]]:
    """Each with its problem's place in the data."""
    if len(plan.datasets) > 1:
        raise InputError("Replies are graded under one choice of settings, not a sweep.")
    dataset = plan.datasets[0]
    places: Mapping[str, int] = {e.id: place for place, e in enumerate(dataset.examples)}
    pools: dict[tuple[str, str], Tree] = {}
    for prediction in predictions:
        example = dataset.examples[place := places[prediction.problem]]
        if (pool := pools.get(prediction[:2])) is None:
            pool = pools[prediction[:2]] = Tree(example.problem, seeded(example.id))
        yield *_grade(prediction, example, dataset.environment.metrics, pool), place


def _grade(
    prediction: Prediction, example: Example, metrics: Sequence[str], pool: Tree
) -> tuple[Call, Episode, Trace]:
    """`pool` gathers an arm's answers to the problem, to tell which of them vote together."""
    arm, problem, repeat, reply, reward, counted = prediction
    call = Call(digest(arm, problem, repeat), arm, 0, Request(()), reply, reused=True)
    task = Prompts({}).fill("task", example.problem)
    tree, vote = Tree(example.problem, pool.rng), ""
    roles = {"solver": Usage(1, 0, reply.output_tokens, None)} if counted else {}
    ending = Ending(arm, repeat, task, uses=[Use(call.key, "solver")], roles=roles)
    try:
        attempt = read_attempt(example.problem, reply, (0,))
        tree.select(tree.add(ROOT, attempt.state, "solver", fault=attempt.fault, calls=[0]))
        vote = ballot(pool, pool.add(ROOT, attempt.state, "solver", fault=attempt.fault))
    except Exception as error:
        ending.stop, ending.error = "error", explain(error)
    episode, trace = grade(example, tree, ending, metrics)
    # No graph ran, which in any other episode is the mark of a closing answer.
    diagnosis = replace(episode.diagnosis, closing_answer=False)
    return call, replace(episode, diagnosis=diagnosis, reward=reward, ballot=vote), trace


async def score(predictions: Sequence[Prediction], plan: Plan, out: Path) -> None:
    """Only the problems that have a prediction count."""
    slow = any(example.problem.slow_grading for example in plan.datasets[0].examples)
    waiting, results = graded(predictions, plan), list[tuple[Call, Episode, Trace, int]]()
    # In groups, so that Ctrl-C need not wait for them all.
    while group := await off_loop(list, islice(waiting, 50)) if slow else list(waiting):
        results += group
    environment = plan.datasets[0].environment
    arm = Arm(
        "", PREDICTIONS, settings=environment.model_dump(mode="json"), oracle=environment.oracle
    )
    counts = Counter(prediction.arm for prediction in predictions)
    arms = [replace(arm, name=name, planned=count) for name, count in counts.items()]
    create(out, plan.manifest(), arms, plan.own_files)
    async with Recorder(out) as recorder:
        for start in range(0, len(results), _GROUP):
            group = results[start : start + _GROUP]
            await asyncio.gather(*(recorder.record(call) for call, *_ in group))
            await asyncio.gather(*(recorder.add_episode(*result[1:]) for result in group))
