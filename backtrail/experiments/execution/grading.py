"""Grade a finished search against its key, and turn it into an episode and a trace."""

import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import structlog

from backtrail.agents.acting import own_state
from backtrail.drawing import Pieces, changes, pieces
from backtrail.evaluators.attribution import credit_ancestors, diagnose, outcome_of
from backtrail.models.base import CallFailed
from backtrail.problem import Answer, Example, Grade, GuidingKey, Key, State
from backtrail.records import Episode, Stop, Trace, Usage, Use, Work
from backtrail.search.tree import ROOT, Tree
from backtrail.support.errors import InputError
from backtrail.support.safe import well_formed
from backtrail.support.seeds import digest

log = structlog.get_logger()
Grades = Mapping[State, Grade | Exception]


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
    functions: Mapping[str, Work] = field(default_factory=dict)
    grading: Usage = field(default_factory=Usage)
    should_call: bool = False
    """Whether an answer that cost no call can only have come from a model that we did not see."""
    traceback: str = ""
    exception: Exception | None = None

    def fail(self, error: Exception) -> None:
        """The first failure is the one that is kept."""
        if self.stop != "error":
            self.stop, self.error = "error", well_formed(explain(error))
            self.exception = error
            self.traceback = well_formed("".join(traceback.format_exception(error)))


def explain(error: Exception) -> str:
    """A failure in one line, with the place for one that comes from code."""
    if isinstance(error, CallFailed | InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def to_grade(tree: Tree, ending: Ending) -> list[State]:
    """The chosen state, and for diagnosis every complete one, as the key knows them."""
    states = [_final(tree, ending), *(tree.state(node.id) for node in tree.nodes if node.complete)]
    return list(dict.fromkeys(own_state(tree.problem, state) for state in states))


def _chosen(tree: Tree, ending: Ending) -> int:
    return ROOT if ending.stop == "error" else tree.chosen or ROOT


def _final(tree: Tree, ending: Ending) -> State:
    """A fork that failed gets no credit for the steps that it was given."""
    return tree.problem.start if ending.stop == "error" else tree.state(_chosen(tree, ending))


def grade(
    example: Example,
    tree: Tree,
    ending: Ending,
    metrics: Sequence[str],
    grades: Grades | None = None,
) -> tuple[Episode, Trace]:
    """A failed episode is graded as one without an answer, so that it stays in the denominator.

    `grades` has those of `to_grade`, where the key cannot give them at once.
    """
    key, chosen, final = example.key, _chosen(tree, ending), _final(tree, ending)
    trace = Trace(ending.task, tree.nodes, tree.events, ending.uses, chosen, gold=_gold(example))

    @cache
    def graded(state: State) -> Grade:
        assert key
        found = checked(key.grade(state)) if grades is None else grades[state]
        if isinstance(found, Exception):
            raise found
        return found

    try:
        result = graded(own_state(tree.problem, final)) if key else None
        answer = tree.answer(chosen)
    except Exception as error:
        ending.fail(error)
        result, answer = Grade(False, dict.fromkeys(metrics, 0.0)), None
    answers = _annotate(tree, key, graded)
    trace.traceback, trace.history = ending.traceback, tree.history
    outcome = outcome_of(tree[chosen], result.solved if result else None, ending.stop)
    result = result or Grade(False, {})
    episode = Episode(
        ending.arm,
        example.id,
        ending.repeat,
        ending.stop,
        outcome,
        None if answer is None else {str(part): str(value) for part, value in answer.items()},
        final,
        dict(result.metrics),
        dict(result.weights),
        result.mistake,
        ending.error,
        {name: str(value) for name, value in example.tags.items()},
        dict(ending.roles),
        diagnose(trace, answers, outcome, ending.stop),
        {role: dict(counts) for role, counts in ending.replies.items()},
        functions=dict(ending.functions),
        grading=ending.grading,
        unmetered=ending.should_call and answer is not None and not ending.roles,
    )
    if key and tree.forked:
        _mark_root(tree, key)
    # The diagnosis counts a node that needs a repair as a wrong turn, but it is no dead end.
    if isinstance(key, GuidingKey):
        with _diagnosing("grade"):
            for node in (node for node in tree.nodes if node.viable is False and not node.complete):
                if key.repairable(own_state(tree.problem, tree.state(node.id))):
                    node.viable = None
    return episode, trace


def _mark_root(tree: Tree, key: Key) -> None:
    """The diagnosis takes it that the root leads to a right answer. A fork's may not."""
    tree[ROOT].viable = None
    if isinstance(key, GuidingKey):
        with _diagnosing("grade"):
            tree[ROOT].viable = bool(key.viable(own_state(tree.problem, tree.state(ROOT))))
    credit_ancestors(tree.nodes)


def ballot(tree: Tree, node: int) -> str:
    answer = tree.ballot(node)
    return "" if answer is None else digest(dict(answer))[:12]


def _gold(example: Example) -> dict[str, str] | None:
    with suppress(Exception):  # It is only shown, so it must not fail an episode.
        solution = example.key.solution() if example.key else None
        return dict(example.problem.answer(solution) or {}) or None if solution else None
    return None


def _annotate(tree: Tree, key: Key | None, graded: Callable[[State], Grade]) -> list[Answer | None]:
    """Mark and draw each node, and give its answer. This is diagnosis, so it fails no episode."""
    answers: list[Answer | None] = [None] * len(tree.nodes)
    drawn: dict[State, Pieces] = {}
    tree[ROOT].viable = True if key else None
    for node in tree.nodes:
        state = tree.state(node.id)
        with _diagnosing("grade"):
            answers[node.id] = tree.answer(node.id)
            node.ballot = ballot(tree, node.id) if node.role == "solver" else ""
            if key and node.complete:
                node.viable = graded(own_state(tree.problem, state)).solved
            elif isinstance(key, GuidingKey) and node.id != ROOT and not node.fault:
                node.viable = bool(key.viable(own_state(tree.problem, state)))
        before = {} if node.parent is None else drawn[tree.state(node.parent)]
        with _diagnosing("draw"):
            if state not in drawn:
                drawn[state] = {}
                drawn[state] = pieces(tree.problem.draw(state))
        node.drawing = changes(before, drawn[state])
    credit_ancestors(tree.nodes)
    return answers


@contextmanager
def _diagnosing(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _warn_once(what, type(error).__name__)
        log.debug(f"could not {what} a node", error=explain(error))


@cache
def _warn_once(what: str, error: str) -> None:
    log.warning(f"Could not {what} a node for the trace ({error}). No score depends on it.")


def checked(grade: object) -> Grade:
    """With plain numbers. NaN is the usual way to say that a metric does not apply."""
    if not isinstance(grade, Grade):
        raise TypeError(f"grade() returned {grade!r:.80}, not a Grade")
    metrics, weights = _numbers(grade.metrics, "metric"), _numbers(grade.weights, "weight")
    return Grade(bool(grade.solved), metrics, weights, str(grade.mistake or ""))


def _numbers(values: Mapping[str, float], what: str) -> dict[str, float]:
    for name, value in values.items():
        if not hasattr(value, "__float__") or math.isinf(value):
            raise TypeError(f"the {what} {name} is {value!r:.80}, not a finite number")
    return {str(name): float(value) for name, value in values.items() if not math.isnan(value)}
