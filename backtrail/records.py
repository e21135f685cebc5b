"""What a run is made of: calls, trees, episodes and arms."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

Stop = Literal["finished", "exhausted", "step_limit", "budget", "too_long", "error"]
Outcome = Literal[
    "correct",
    "wrong",
    "incomplete",
    "unparseable",
    "truncated",
    "out_of_budget",
    "too_long",
    "failed",
    "ungraded",
]
Cause = Literal[
    "never_proposed",
    "pruned",
    "false_accept",
    "not_selected",
    "unparseable",
    "truncated",
    "too_long",
    "budget",
    "error",
]


class Message(NamedTuple):
    """One turn. A tool call stands in an assistant's text, as `support/tool_calls.py` writes it."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str


class Token(NamedTuple):
    """One token of a reply: its `text`, its `logprob`, and those of the `top` tokens there."""

    text: str
    logprob: float
    top: tuple[float, ...] = ()


FUNCTIONS = ("judge", "grade", "tool")
"""The kinds of request that the user's code answers. They are recorded, but cost nothing."""
Kind = Literal["generate", "choose", "likelihood", "reward", "judge", "grade", "tool"]


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    kind: Kind = "generate"
    """What is asked of a model, or one of `FUNCTIONS` for a call to the user's own code."""
    options: tuple[str, ...] = ()
    """What to choose among, the one text whose likelihood is wanted, or the steps to reward."""
    max_tokens: int = 1024
    temperature: float | None = 0.0
    """None leaves it to the model."""
    top_p: float | None = None
    reasoning_effort: str | None = None
    thinking: bool | None = None
    """Switches a model's thinking on or off. None leaves it to the model."""
    thinking_budget: int | None = None
    """The most tokens that the model may think for, before it has to answer."""
    schema: str | None = None
    """A JSON schema for the reply, as JSON text. A model that takes none replies in free text."""
    needs_schema: bool = False
    """A model that takes no `schema` stops the run, instead of replying in free text."""
    prefill: str | None = None
    """How the reply must begin. The model goes on from there."""
    logprobs: int | None = None
    """Ask for each token's log-probability, and for those of this many top tokens there."""
    stop: tuple[str, ...] | None = None
    """Texts that end the reply, and are left out of it."""
    tools: str | None = None
    """The functions that the model may call, as a JSON list in OpenAI's form."""
    tool_choice: str | None = None
    """`required`, `none`, or the name of the tool to call. None leaves it to the model."""
    default_cap: bool = False
    """The user did not choose `max_tokens`, so it may be lowered to what the server allows."""
    choice_tokens: int = 16
    """The cap on a one-word choice by a model that does not think."""
    needs_effort: bool = False
    """A model that takes no `reasoning_effort` stops the run, instead of going on without."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    """The whole reply without its thinking. It includes any prefill, and any tool calls."""
    thinking: str = ""
    finish: Literal["stop", "length", "too_long"] = "stop"
    """`length`: the reply reached its cap. `too_long`: the prompt did not fit."""
    probabilities: tuple[float, ...] | None = None
    """One for each option, or None where no choice could be read."""
    log_likelihood: float | None = None
    """That of the request's one option. An export has null where it is not finite."""
    logprobs: tuple[Token, ...] = ()
    """The tokens that the model wrote, thinking included, where the request asked for them."""
    scores: tuple[float, ...] = ()
    """A reward model's, from 0 to 1: one for the whole solution, or one for each step."""
    method: Literal["", "likelihood", "logprobs", "text"] = ""
    """Where the probabilities came from."""
    input_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""
    cached_tokens: int = 0
    """The part of the input that the provider had cached."""
    estimated: bool = False
    """The server reported no usage, so the counts are ours."""
    served_by: str = ""
    """The model that the server named."""
    adapted: tuple[str, ...] = ()
    """Parameters that the server rejected or ignored, or that were changed to suit it.

    `schema` means that the model replied in free text, and `max_tokens=N` that the cap became N.
    """
    usd: float | None = None
    """What it cost, where its token counts alone do not tell."""


@dataclass(frozen=True, slots=True)
class Call:
    """One `request` to a `model` with a sampling `seed`, and its `reply`."""

    key: str
    """The hash under which it is cached, and by which a trace refers to it."""
    model: str
    seed: int
    request: Request
    reply: Reply
    started: float = 0.0
    """Unix time. It then took `seconds`, which include any `retries`."""
    seconds: float = 0.0
    retries: int = 0
    usd: float | None = None
    """What the provider charged for it, cache discount included."""
    reused: bool = False
    """It was copied from an earlier run, which paid for it."""
    overrun: "Usage | None" = None
    """How much more it cost than its request could, as where a server ignores `max_tokens`."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """A request that reached a server and has no call to show for it. It counts against the cap."""

    id: str
    key: str
    usage: "Usage"
    """The most that it can have cost."""
    fate: Literal["unanswered", "refused", "too_long"] = "unanswered"
    """`too_long`: its prompt did not fit, and a later call has taken its place."""


class CallSource(Protocol):
    def find(self, key: str, request: Request | None = None) -> Call | None: ...


class CallStore(CallSource, Protocol):
    """What the door needs of a journal."""

    async def record(self, call: Call, attempt: Attempt | None = None) -> None:
        """Return once the call would survive the death of this process. It replaces `attempt`."""

    async def note(self, attempt: Attempt) -> None:
        """The same for an attempt. One whose usage has no calls was never sent, and is removed."""


@dataclass(frozen=True, slots=True)
class Usage:
    """A number of `calls`, their `input_tokens` and `output_tokens`, and their cost. It adds up."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0
    """In US dollars, or None if a price is not known."""

    @property
    def tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
        )


@dataclass(frozen=True, slots=True)
class Work:
    """A number of `calls` to the user's own code, and the `seconds` that they took."""

    calls: int = 0
    seconds: float = field(default=0.0, compare=False)


def total(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())


@dataclass(slots=True)
class Node:
    """One state in an episode's tree. `id` and `parent` index `Trace.nodes`; the root is 0."""

    id: int
    parent: int | None = None
    moves: tuple[str, ...] = ()
    """What it adds to its parent's state: one move, or a whole answer.

    The root of a fork has the moves that were made before it.
    """
    role: str = ""
    """Who made it: solver, proposer, vote or control."""
    complete: bool = False
    """Whether the state is a whole answer."""
    fault: Literal["", "unparseable", "truncated"] = ""
    """Why the reply that should have made this node gave no state."""
    prior: float | None = None
    """The proposer's confidence."""
    verdict: Literal["", "sound", "broken", "unknown", "scored"] = ""
    """The judge's, with its `score` from 0 to 1 and its `feedback`. Empty until it is judged.

    `scored` means that the judge gave only a score, which ranks the node and never rejects it.
    """
    score: float | None = None
    feedback: str = ""
    claims: dict[str, float | None] = field(default_factory=dict)
    """The judge's probability for each claim that the parent does not list."""
    pruned: bool = False
    """Whether the search gave it up."""
    calls: list[int] = field(default_factory=list)
    """The positions, in the trace's `uses`, of the calls that made and judged it.

    Nodes can share a call. A claim is judged once in an episode, perhaps under an earlier node.
    """
    viable: bool | None = None
    """Whether it leads to a right answer. The key marks it after the search, if it can tell."""
    drawing: dict[str, Any] = field(default_factory=dict)
    """The pieces in which its drawing differs from its parent's. None removes a piece.

    A graph has the pieces `graph`, `v0`... and `e0`..., and a table has `table` and `r0`....
    """
    thought: str = ""
    """Where its move is a tool call, what the model wrote before it."""
    observation: str | None = None
    """What that tool call gave back. None for any other move."""
    ballot: str = ""
    """For a solver's complete answer, a hash that it shares with those it votes together with."""
    whole: bool = False
    """In a fork, a whole answer that does not begin with the root's moves, and replaces them."""


class Event(NamedTuple):
    kind: Literal["expand", "add", "judge", "prune", "backtrack", "note", "select"]
    node: int
    step: str
    """The node of the controller's graph that was active."""


class Use(NamedTuple):
    """An episode's use of a call, which other arms may share."""

    key: str
    role: str


@dataclass(slots=True)
class Purpose:
    """What a judge's call was for."""

    claim: str = ""
    judge: int = 0
    """Which of several judges it asked, from 1."""
    round: int = 0
    """Of a debate, from 1."""


@dataclass(frozen=True, slots=True)
class Replaced:
    """What the judge had said of a node, until the event of this `step` replaced it."""

    step: int
    verdict: str
    score: float | None
    feedback: str
    claims: dict[str, float | None]


@dataclass(slots=True)
class History:
    """What the finished tree does not show. Step n is the moment after n events."""

    steps: dict[int, int] = field(default_factory=dict)
    """For each position in `uses`, the first step at which a node had that call."""
    purposes: dict[int, Purpose] = field(default_factory=dict)
    """Also by position."""
    replaced: list[Replaced] = field(default_factory=list)
    failed_request: Request | None = None
    """The request that got no reply, and so failed the episode. It is not among the calls."""


@dataclass(slots=True)
class Trace:
    """What the search did in one episode: its tree of `nodes`, and its `events` in order."""

    task: str
    """The task as the model was given it."""
    nodes: list[Node]
    events: list[Event]
    uses: list[Use]
    """Its calls, each as a key and the role that made it."""
    chosen: int
    """The id of the node that was graded."""
    traceback: str = ""
    """Of the exception that failed the episode."""
    gold: dict[str, str] | None = None
    """One right answer, if the key gives any. It is added after the search."""
    history: History | None = None
    """None in a trace of the first release."""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What the tree and the gold say together, after the fact."""

    cause: Cause | None = None
    """Why it failed. None where it did not, or the key cannot tell."""
    any_candidate: bool = False
    first_attempt: bool = False
    """Whether the first complete answer was right."""
    revised: bool = False
    """Whether the final answer differs from that one."""
    backtracks: int = 0
    judged_right: int = 0
    false_rejects: int = 0
    """Of the judged states that lead to a right answer, those that the judge called broken."""
    judged_wrong: int = 0
    false_accepts: int = 0
    """Of the judged complete answers that are wrong, those that the judge called sound."""
    undecided: int = 0
    """States on which the judge was asked for a verdict, and gave none."""
    closing_answer: bool = False
    """The search found no answer, and the model wrote this one after it had ended."""


@dataclass(frozen=True, slots=True)
class Episode:
    """The result of one `arm` (by name) on one `problem` (by id). `repeat` counts from 0."""

    arm: str
    problem: str
    repeat: int
    stop: Stop
    """Why the search ended."""
    outcome: Outcome
    """How it was graded. docs/runs.md explains each outcome."""
    answer: dict[str, str] | None = None
    """The canonical answer, or None if the chosen state is not complete."""
    moves: tuple[str, ...] = ()
    """The chosen state, complete or not."""
    metrics: dict[str, float] = field(default_factory=dict)
    """This, `weights` and `mistake` are those of the key's `Grade`."""
    weights: dict[str, float] = field(default_factory=dict)
    mistake: str = ""
    error: str = ""
    """Why it failed, if it did."""
    tags: dict[str, str] = field(default_factory=dict)
    """The example's tags."""
    roles: dict[str, Usage] = field(default_factory=dict)
    """What each role is charged: every call in full, cached or not."""
    diagnosis: Diagnosis = Diagnosis()
    """Why it went wrong, and how often its judge erred."""
    replies: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each role, how many of its replies were read, unparseable, truncated or repeated."""
    reward: float | None = None
    """The score that came with a reply made elsewhere. It may be any real number."""
    ballot: str = ""
    """For such a reply, a hash that it shares with those of its pool that vote with it."""
    functions: dict[str, Work] = field(default_factory=dict)
    """The calls to tools, as `tool`, and to the user's own judge or verifier, as `judge`."""
    grading: Usage = Usage()
    """What a model that graded it cost. That is no part of the arm's cost."""
    unmetered: bool = False
    """It answered with no metered call and is no control, so its real cost is unknown."""

    @property
    def usage(self) -> Usage:
        """What all its roles are charged together."""
        return total(self.roles.values())


@dataclass(frozen=True, slots=True)
class Arm:
    """One row of a comparison: a `strategy` with its `options`, under a `name` unique in a run."""

    name: str
    strategy: str
    options: dict[str, Any] = field(default_factory=dict)
    agents: dict[str, str] = field(default_factory=dict)
    """What plays each role: model, model by choose, listed, rules or oracle."""
    models: dict[str, str] = field(default_factory=dict)
    """The model of each role that has one."""
    sampling: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Temperature and the like, for each of those roles."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The environment's settings."""
    budget: dict[str, float] = field(default_factory=dict)
    """The most calls, tokens or dollars for one episode."""
    control: bool = False
    """It uses no model."""
    oracle: bool = False
    """It has help from the gold, so it is never ranked with the others."""
    simulated: bool = False
    """A script stands in for a model."""
    prompts: dict[str, str] = field(default_factory=dict)
    """The user's own templates, by name."""
    graph: list[tuple[str, str, bool]] = field(default_factory=list)
    """The controller's edges: source, target, and whether the edge is conditional."""
    planned: int = 0
    """How many episodes it has when the run is complete."""
    matches: str = ""
    """For an equal-cost baseline, the name of the arm whose cost it matches."""
    reasoning: dict[str, bool] = field(default_factory=dict)
    """Whether each role's model is invited to reason. A role is left out where that is unknown."""
    templates: dict[str, str] = field(default_factory=dict)
    """The built-in templates that it uses where `prompts` has none."""
    conventions: dict[str, Any] = field(default_factory=dict)
    """The defaults of its edition that are not options."""
    prices: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """Each role's dollars for a million tokens when the run began, or None if unknown."""
    spared: int = 0
    """Episodes that `until = "settled"` found it does not need. They are not in `planned`."""
    warnings: list[str] = field(default_factory=list)
    """What a reader must know of how it was set up, as sentences to follow its name and a colon."""


@dataclass(frozen=True, slots=True)
class Manifest:
    """What is needed to understand a run, and to repeat it."""

    environment: str
    metrics: tuple[str, ...]
    """The first is the one that arms are ranked by."""
    experiment: dict[str, Any]
    created: str
    hashes: dict[str, str] = field(default_factory=dict)
    """Of the data, and of the user's own code."""
    versions: dict[str, str] = field(default_factory=dict)
    cap: dict[str, float] | None = None
    """The cap in force, if a resume has changed the experiment's."""
    spent_before: Usage = field(default_factory=Usage)
    """What the run that this one regrades had counted against the cap."""
    paths: dict[str, str] = field(default_factory=dict)
    """For each path in the experiment, the way to it from the run's folder."""
    reused: dict[str, tuple[str, str]] = field(default_factory=dict)
    """How to know each reused run by another name: when it began, and the key of a call."""
