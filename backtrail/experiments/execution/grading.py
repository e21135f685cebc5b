"""Grade a finished search against its key, and turn it into an episode and a trace."""

import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.drawing import Pieces, changes, pieces
from backtrail.evaluators.attribution import credit_ancestors, diagnose, outcome_of
from backtrail.models.base import CallFailed
from backtrail.problem import Example, Grade, GuidingKey, Key, State
from backtrail.records import Episode, Node, Stop, Trace, Usage, Use
from backtrail.search.tree import ROOT, Tree
from backtrail.support.seeds import digest


@dataclass
class Ending:
    """What an episode leaves beside its tree."""

    arm: str
    repeat: int
    task: str
    stop: Stop = "finished"
    error: str = ""
    uses: list[Use] = field(default_factory=list)
    roles: Mapping[str, Usage] = field(default_factory=dict)
    replies: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


def explain(error: Exception) -> str:
    """A failure in one line, with the place for one that comes from code."""
    if isinstance(error, CallFailed):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def grade(
    example: Example, tree: Tree, ending: Ending, metrics: Sequence[str]
) -> tuple[Episode, Trace]:
    """A failed episode is graded as one without an answer, so that it stays in the denominator."""
    key, chosen = example.key, ROOT if ending.stop == "error" else tree.chosen or ROOT
    trace = Trace(ending.task, tree.nodes, tree.events, ending.uses, chosen, gold=_gold(example))
    try:
        result = key.grade(tree.state(chosen)) if key else None
        answers = [tree.answer(node.id) for node in tree.nodes]
        _draw(tree)
        for node in tree.nodes:
            node.ballot = ballot(tree, node.id) if node.role == "solver" else ""
        repairable = _mark(tree, key, {tree.state(chosen): result}) if key and result else []
    except Exception as error:
        ending.stop, ending.error = "error", ending.error or explain(error)
        result, answers = Grade(False, dict.fromkeys(metrics, 0.0)), [None] * len(tree.nodes)
        repairable = []
    outcome = outcome_of(tree[chosen], result.solved if result else None, ending.stop)
    result = result or Grade(False, {})
    episode = Episode(
        ending.arm,
        example.id,
        ending.repeat,
        ending.stop,
        outcome,
        dict(answer) if (answer := answers[chosen]) is not None else None,
        tree.state(chosen),
        {name: float(value) for name, value in result.metrics.items()},
        dict(result.weights),
        result.mistake,
        ending.error,
        {name: str(value) for name, value in example.tags.items()},
        dict(ending.roles),
        diagnose(trace, answers, outcome, ending.stop),
        {role: dict(counts) for role, counts in ending.replies.items()},
    )
    for node in repairable:  # The diagnosis counts it as a wrong turn, but it is no dead end.
        node.viable = None
    return episode, trace


def ballot(tree: Tree, node: int) -> str:
    answer = tree.ballot(node)
    return "" if answer is None else digest(dict(answer))[:12]


def _gold(example: Example) -> dict[str, str] | None:
    with suppress(Exception):  # It is only shown, so it must not fail an episode.
        solution = example.key.solution() if example.key else None
        return dict(example.problem.answer(solution) or {}) or None if solution else None
    return None


def _mark(tree: Tree, key: Key, grades: dict[State, Grade]) -> list[Node]:
    """Set each node's `viable`, and return those that only need a repair."""
    tree[ROOT].viable = True
    for node in tree.nodes[1:]:
        state = tree.state(node.id)
        if node.complete:
            if state not in grades:
                grades[state] = key.grade(state)
            node.viable = grades[state].solved
        elif isinstance(key, GuidingKey) and not node.fault:
            node.viable = key.viable(state)
    credit_ancestors(tree.nodes)
    astray = [node for node in tree.nodes if node.viable is False and not node.complete]
    return [n for n in astray if isinstance(key, GuidingKey) and key.repairable(tree.state(n.id))]


def _draw(tree: Tree) -> None:
    drawn: dict[State, Pieces] = {}
    for node in tree.nodes:
        state = tree.state(node.id)
        if state not in drawn:
            drawn[state] = pieces(tree.problem.draw(state))
        before = {} if node.parent is None else drawn[tree.state(node.parent)]
        node.drawing = changes(before, drawn[state])
