"""The contract between environments and search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from backtrail.drawing import Drawing
from backtrail.support.caching import cached_if_short
from backtrail.support.replies import final_answer, folded, mentioned, plain
from backtrail.support.tool_calls import ToolCall

Move = str
"""One step of a solution, as text, such as "4 + 8 = 12"."""
State = tuple[Move, ...]
"""A state is the moves that made it. A problem works out all else from them."""
Answer = Mapping[str, str]
"""A complete answer in canonical form, part by part, such as {"blank 1": "Paris"}."""


@dataclass(frozen=True)
class Claim:
    """A statement that must be true for a state to be sound."""

    text: str
    """The statement, as a judge is asked it."""
    evidence: str = ""
    """The public facts that bear on it."""
    moves: tuple[int, ...] = ()
    """The positions in the state of the moves that it depends on."""


@dataclass(frozen=True)
class Check:
    """What the public facts alone say about a state. A sound state need not be the best one."""

    status: Literal["sound", "broken", "unknown"]
    feedback: str = ""
    """Why it has this `status`, in words that a model may be shown."""
    score: float | None = None
    """From 0 to 1. Ideally no later move can raise it, since search prunes by it."""
    failed: tuple[Claim, ...] = ()
    """The claims that do not hold."""


class Problem(ABC):
    """The public part of an example. It calls no model, reads no file and holds no gold.

    A new task needs three members: `statement`, `answer` and `read_answer`. The others have
    defaults. For a plain question with a final answer, `Question` has all three.
    """

    # The task and its limits.
    start: State = ()
    """The state at the root of the search."""
    max_depth: int = 10
    """The most moves in a state. Search extends none that has this many."""
    statement: str = ""
    """The task, as the model reads it."""
    answer_format: str = 'End with one line of the form "Answer: ...".'
    """Tells the model how to write what `read_answer` reads."""
    move_format: str = "one next step"
    """What a move looks like. It completes the phrase 'a line that gives ...'."""
    lead_in: Sequence[str] = ()
    """Earlier turns of the user. The model answers them once, before the task."""
    training: Sequence[tuple[str, str]] = ()
    """Public solved pairs of question and answer that a strategy may practise on."""
    wording: ClassVar[Mapping[str, str]] = {}
    """Templates that replace the shared ones of the same name."""
    free_text: ClassVar[bool] = False
    """Any text is a move, as a thought is, whatever `moves` lists. Such a move may span lines."""
    vote: ClassVar[Literal["whole", "parts"]] = "whole"
    """Whether a majority vote is over whole answers or each part. A strategy may override it."""
    slow_grading: bool = False
    """Whether `same_answer` and grading may take seconds. They then run off the event loop."""

    # Answers. Every problem defines these two.
    @abstractmethod
    def answer(self, state: State) -> Answer | None:
        """The canonical answer, or None until the state is complete."""

    @abstractmethod
    def read_answer(self, reply: str) -> State | None:
        """The state that a whole reply gives, or None if it gives none."""

    # Rules, for searching step by step.
    def moves(self, state: State) -> Sequence[Move] | None:
        """The possible next moves, right or wrong, or None if they cannot be listed."""
        return None

    def apply(self, state: State, move: Move) -> State:
        """The state after `move`, which begins with `state`. Only a judge rejects a move."""
        return (*state, move)

    def move_pattern(self, state: State) -> str | None:
        """Where moves cannot be listed, a simple regular expression that a written one matches.

        A server that takes a JSON schema holds the model to it. Write `[^"]` in place of a dot.
        """
        return None

    def answer_pattern(self) -> str | None:
        """The same for all that follows "Answer: ", to use after a reply that gave no answer."""
        return None

    def state_key(self, state: State) -> Hashable:
        """A value that is equal for states that amount to the same, however they were reached.

        A search expands such states once, and does not count a move back to one as progress.
        """
        return state

    def claims(self, state: State) -> Sequence[Claim] | None:
        """The statements that must hold so far, or None to have a judge rate the whole state."""
        return None

    def new_claims(self, state: State) -> list[Claim]:
        """The claims that the last move added."""
        earlier = {claim.text for claim in self.claims(state[:-1]) or ()}
        return [claim for claim in self.claims(state) or () if claim.text not in earlier]

    def verify(self, state: State) -> Check:
        """Check a state, complete or not, by the rules alone. This is `judge=rules`.

        Yours may be async. It runs off the event loop, and its result is recorded.
        """
        return Check("unknown")

    # Tools. With any, a move is a tool call or the final answer.
    tools: Sequence[Any] = ()
    """Plain functions or LangChain tools, sync or async. They may see public data only."""
    max_tool_calls: int = 10
    """The most tool calls on the way to one answer."""
    replayable: bool = True
    """Whether `reset` and the same calls always give the same world. If not, none may branch."""

    def reset(self) -> Sequence[Any]:
        """For tools that have state: the same tools on a new world, made from a fixed seed."""
        return self.tools

    def tool_moves(
        self, observed: Sequence[tuple[ToolCall, str]]
    ) -> Sequence[ToolCall | str] | None:
        """The moves after these calls and observations, or None if they cannot be listed.

        A call is a pair of name and arguments, and an answer is a reply such as "Answer: Paris".
        """
        return None

    # For voting, and for practising on `training`.
    def same_answer(self, first: Answer, second: Answer) -> bool:
        """Whether two answers vote together though their canonical forms differ."""
        return False

    def _is_plain(self, answer: Answer) -> bool:
        """Two different plain answers never vote together, so they need not be compared."""
        return False

    def compose(self, answer: Answer) -> State:
        """The state that gives an answer whose parts were voted on one by one."""
        return tuple(f"{part}: {value}" for part, value in answer.items())

    def hold_out(self, pairs: Sequence[int]) -> "Problem":
        """This problem with only the other training pairs, and those at `pairs` as its task.

        Its answer has one part for each of `pairs`, in order. Needed where `training` is given.
        """
        raise NotImplementedError

    # Writing prompts, reading replies and drawing.
    def fields(self) -> Mapping[str, str]:
        """The placeholders that this problem gives to every template."""
        return {"statement": self.statement}

    def describe(self, state: State) -> str:
        """The state as prompts show it."""
        return "\n".join(state)

    def read_move(self, state: State, line: str) -> Move | None:
        """The move that one line of a reply gives, or None if it gives none."""
        listed = self.moves(state)
        if listed is None:
            return line.strip() or None
        named = set(mentioned(line, listed))
        return named.pop() if len(named) == 1 else None

    def write_answer(self, state: State) -> str:
        """A complete state in the answer format, so that `read_answer` reads it back."""
        return "Answer: " + "; ".join((self.answer(state) or {}).values())

    def explain(self, solution: State) -> str:
        """The reasoning of a worked example, without its answer line. Empty if there is none."""
        lines = []
        for depth, move in enumerate(solution, 1):
            reasons = " ".join(claim.text for claim in self.new_claims(solution[:depth]))
            lines.append(f"{reasons} So: {move}" if reasons else move)
        return "\n".join(lines)

    def draw(self, state: State) -> Drawing | None:
        """A picture of the state. Without one, a viewer shows its moves."""
        return None


@cached_if_short(1 << 14)
def _gist(thought: str) -> str:
    """An answer stays as it is, since its case may count."""
    return thought if thought.startswith("Answer: ") else folded(thought).rstrip(".")


class Question(Problem):
    """A plain question. A move is one free thought, and the last one states the answer."""

    free_text = True
    move_format = 'one short step of reasoning or, once it is known, "Answer: ..."'

    def __init__(self, statement: str) -> None:
        self.statement = statement

    def canonical(self, stated: str) -> str | None:
        """The form in which a stated answer votes and is graded, or None if it is no answer."""
        return folded(stated)

    def answer(self, state: State) -> Answer | None:
        """The stated answer, once the last move gives one."""
        if state and state[-1].startswith("Answer: "):
            return {"answer": state[-1].removeprefix("Answer: ")}
        return None

    def read_answer(self, reply: str) -> State | None:
        """A state of one move: the reply's final answer, or else a reply of a single line."""
        alone = f"Answer: {reply}" if "\n" not in reply.strip() else ""
        stated = final_answer(reply) or final_answer(alone)
        value = self.canonical(stated) if stated else None
        return (f"Answer: {value}",) if value else None

    def read_move(self, state: State, line: str) -> Move | None:
        """The line as a thought, or its canonical answer if it states one."""
        if final_answer(line) is None:
            return plain(line).strip() or None
        return next(iter(self.read_answer(line) or ()), None)

    def state_key(self, state: State) -> Hashable:
        return tuple(dict.fromkeys(map(_gist, state)))

    def explain(self, solution: State) -> str:
        """The thoughts before the answer."""
        return "\n".join(solution[:-1])


@dataclass(frozen=True)
class Grade:
    """What a key says of a state. `solved` makes the episode's outcome `correct`."""

    solved: bool
    metrics: Mapping[str, float]
    """Scores, named as in `Environment.metrics`. Leave out one that does not apply here."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """For a metric that is pooled over items, how many this problem has. Otherwise 1."""
    mistake: str = ""
    """The kind of wrong answer, where the environment tells kinds apart."""


class Key(ABC):
    """The private part of an example. Search never holds one."""

    @abstractmethod
    def grade(self, state: State) -> Grade:
        """Grade any state, complete or not. An episode without an answer gives the empty one.

        Yours may be async. It runs off the event loop, and its result is recorded.
        """

    def solution(self) -> State | None:
        """One right answer, to show as a worked example."""
        return None

    def _is_quick(self, answers: Iterable[Answer]) -> bool:
        """Whether these are graded at once, though its problem has `slow_grading`."""
        return False


class GuidingKey(Key):
    """A key that can also judge partial states, as oracle agents and failure attribution need."""

    @abstractmethod
    def viable(self, state: State) -> bool:
        """Whether the state is a right answer, or can become one with no move taken back."""

    @abstractmethod
    def next_moves(self, state: State) -> Sequence[Move]:
        """The moves that keep the state viable. Empty if it is complete, or not viable."""

    def repairable(self, state: State) -> bool:
        """Whether later moves may yet put right a state that is not viable."""
        return False

    def solution(self) -> State | None:
        """The answer reached by always taking the first of `next_moves`."""
        state: State = ()
        while moves := self.next_moves(state):
            state = (*state, moves[0])
        return state or None


@dataclass(frozen=True)
class Example:
    """A `problem` and its `key`, under an `id` that is unique in the data."""

    id: str
    problem: Problem
    key: Key | None
    """None where the answer is not public: the problem runs, and is not graded."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What a report can break scores down by, such as {"difficulty": "hard"}."""


@dataclass(frozen=True)
class Stage:
    """One stage of a worked example, in words."""

    number: int
    status: str
    """What is settled, and what remains."""
    proposal: str
    update: str = ""
    """What the proposal settles. Empty at a dead end, where `proposal` says why there is none."""
    error: str = ""


@dataclass(frozen=True, eq=False)
class Worked:
    """A solved problem to show to a model, with mistakes that it can be seen to recover from."""

    problem: Problem
    solution: State
    detour: Callable[[], Sequence[tuple[State, Check]]] = tuple
    """States off the solution's path, in the order that a stage-by-stage search meets them."""
    rejected: Callable[[], tuple[State, Check] | None] = lambda: None
    """A complete answer that fails. Both are found on demand, since a verifier may be slow."""
    stages: Callable[[], Sequence[Stage]] = tuple
    """The environment's own stages, made on demand. Without any, each move is a stage."""
