"""Episodes and their trees as lines for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.style import Style

from backtrail.evaluators.attribution import cause_of
from backtrail.journal.reader import Journal
from backtrail.records import Arm, Call, Episode, Node, Trace, Usage
from backtrail.reports.forks import origin
from backtrail.reports.traces import calls as call_text
from backtrail.reports.traces.rows import answer_text
from backtrail.reports.traces.trajectories import chosen_path, stored_call, trace_of
from backtrail.reports.words import dollars
from backtrail.support.errors import InputError
from backtrail.support.safe import for_terminal

Line = list[tuple[str, str]]
"""Texts, each with its style. No text is ever read as markup."""

LEGEND = "● chosen path   ✓ sound   ✗ broken   ? no verdict   ◆ leads to a right answer, by the key"
_VERDICTS = {
    "sound": ("✓", "green"),
    "broken": ("✗", "red"),
    "unknown": ("?", "yellow"),
    "scored": ("score", "cyan"),
}
_MAX_INDENT, _MAX_REMARK = 16, 160


def painted(lines: Iterable[Line], *, colour: bool) -> Iterator[str]:
    for line in lines:
        safe = ((for_terminal(text).replace("\n", "\\n"), style) for text, style in line)
        texts = (Style.parse(style).render(t) if colour and style else t for t, style in safe)
        yield "".join(texts).rstrip(" ")


def listing(episodes: Sequence[Episode], arms: Sequence[Arm]) -> Iterator[Line]:
    labels = {arm.name: arm.name + _arm_marks(arm) for arm in arms}
    header = ["Problem", "Repeat", "Arm", "Outcome", "Cause", "Calls", "Tokens", "Tags"]
    rows = [
        [
            episode.problem,
            str(episode.repeat),
            labels[episode.arm],
            episode.outcome,
            cause_of(episode) or "",
            *(
                "unknown" if episode.unmetered else f"{number:,}"
                for number in (episode.usage.calls, episode.usage.tokens)
            ),
            " ".join(f"{name}={value}" for name, value in episode.tags.items()),
        ]
        for episode in episodes
    ]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line: Line = []
        for title, cell, width in zip(header, row, widths, strict=True):
            gap = " " * (width - cell_len(cell))
            text = gap + cell if title in {"Repeat", "Calls", "Tokens"} else cell + gap
            style = "bold" if row is header else _tone(cell) if title == "Outcome" else ""
            line.append((text + "  ", style))
        yield line


def story(
    journal: Journal, episode: Episode, arm: Arm, *, calls: bool, node: int | None
) -> Iterator[Line]:
    """The tree; then with `calls` every call, or with `node` that node's details and calls."""
    trace = trace_of(journal, episode)
    if node is not None and not 0 <= node < len(trace.nodes):
        raise InputError(f"{arm.name} has no node {node} here: its last is {len(trace.nodes) - 1}.")
    yield from _heading(episode, arm)
    if where := origin(journal.manifest):
        yield [(f"A fork: #0 is {where}", "yellow")]
    yield []
    yield from _tree(trace, failed=episode.stop == "error")
    yield []
    yield from _ending(episode, trace)
    if node is not None:
        yield from _details(trace.nodes[node])
    every = range(len(trace.uses) if calls else 0)
    for position in every if node is None else sorted(set(trace.nodes[node].calls)):
        yield from _call(trace, position, stored_call(journal, trace.uses[position].key))
    if calls:
        yield from _failed_request(trace)
    yield []


def quoted(title: str, text: str) -> Iterator[Line]:
    """A title, then the text behind a bar, so that it cannot be mistaken for our own lines."""
    yield [(title, "bold")]
    for line in text.split("\n"):
        yield [("│ ", "dim"), (line, "")]


def _arm_marks(arm: Arm) -> str:
    marks = {"control": arm.control, "oracle": arm.oracle, "simulated": arm.simulated}
    return "".join(f" [{mark}]" for mark, applies in marks.items() if applies)


def _tone(outcome: str) -> str:
    return {"correct": "green", "wrong": "red", "failed": "red"}.get(outcome, "yellow")


def _heading(episode: Episode, arm: Arm) -> Iterator[Line]:
    cause = f" ({found})" if (found := cause_of(episode)) else ""
    yield [
        (arm.name, "bold"),
        (_arm_marks(arm), "yellow"),
        (f" on {episode.problem}, repeat {episode.repeat}: ", ""),
        (episode.outcome + cause, f"bold {_tone(episode.outcome)}"),
    ]
    if arm.agents:
        agents = (f"{role}={arm.models.get(role, source)}" for role, source in arm.agents.items())
        yield [(", ".join(agents), "dim")]


def _tree(trace: Trace, *, failed: bool) -> Iterator[Line]:
    path, history = chosen_path(trace), _history(trace)
    children: list[list[Node]] = [[] for _ in trace.nodes]
    for node in trace.nodes:
        if node.parent is not None:
            children[node.parent].append(node)
    waiting = [(trace.nodes[0], "", "", 0)]
    while waiting:
        node, branch, stem, depth = waiting.pop()
        first, *more = node.moves or ["start" if node.parent is None else "no move"]
        style = "bold" if node.id in path else "dim" if node.pruned else ""
        yield [
            (branch, "dim"),
            ("● " if node.id in path else "○ ", "blue" if node.id in path else "dim"),
            (f"#{node.id} ", "dim"),
            (first, style),
            *_notes(node, history.get(node.id, [])),
            ("  ← chosen" * (node.id == trace.chosen and not failed), "bold blue"),
        ]
        under = stem + ("│ " if children[node.id] else "  ") + " " * len(f"#{node.id} ")
        for move in more:
            yield [(under, "dim"), (move, style)]
        for title, text in _turn(node).items():
            yield [(under, "dim"), (f"{title}: ", "dim"), (_start_of(text), "")]
        if node.feedback:
            yield [(under, "dim"), (node.feedback, "italic dim")]
        # Past a depth that no terminal is wide enough for, a line names its parent instead.
        deep = depth >= _MAX_INDENT
        for place, child in enumerate(reversed(children[node.id])):
            fork, rest = ("├─ ", "│  ") if place else ("└─ ", "   ")
            fork, rest = (f"┊ #{node.id} → ", "") if deep else (fork, rest)
            waiting.append((child, stem + fork, stem + rest, depth + 1))


def _turn(node: Node) -> dict[str, str]:
    """What stands around a tool call."""
    thought = {"thought": node.thought} if node.thought else {}
    return thought | ({} if node.observation is None else {"observation": node.observation})


def _start_of(text: str) -> str:
    left = len(text) - _MAX_REMARK
    return f"{text[:_MAX_REMARK]}… ({left:,} more characters)" if left > 30 else text


def _history(trace: Trace) -> dict[int, list[str]]:
    """For each node, its places in the order of expansions and of backtracks."""
    counts: Counter[str] = Counter()
    history: dict[int, list[str]] = {}
    for event in trace.events:
        if word := {"expand": "expansion", "backtrack": "↩ backtrack"}.get(event.kind):
            counts[word] += 1
            history.setdefault(event.node, []).append(f"{word} {counts[word]}")
    return history


def _notes(node: Node, history: Sequence[str]) -> Line:
    notes: Line = []
    if node.verdict:
        mark, colour = _VERDICTS[node.verdict]
        notes.append((mark if node.score is None else f"{mark} {node.score:.2f}", colour))
    notes += [
        ("" if node.prior is None else f"prior {node.prior:.2f}", "dim"),
        (node.fault, "red"),
        ("replaces the steps of #0" * node.whole, "yellow"),
        ("pruned" * node.pruned, "red"),
        ("◆" * bool(node.viable and node.parent is not None), "yellow"),
        (", ".join(history), "cyan"),
    ]
    return [(f"  {text}", style) for text, style in notes if text]


def _ending(episode: Episode, trace: Trace) -> Iterator[Line]:
    facts = {
        "Answer": answer_text(episode),
        "Gold": "; ".join((trace.gold or {}).values()) * (episode.outcome != "correct"),
        "Closing": "written after the search found no answer" * episode.diagnosis.closing_answer,
        "Scores": ", ".join(f"{name} {value:.3g}" for name, value in episode.metrics.items()),
        "Mistake": episode.mistake,
        "Stop": ": ".join(filter(None, [episode.stop, episode.error])),
        "Cost": "unknown: no call was metered" if episode.unmetered else _cost(episode.usage),
    }
    for title, fact in facts.items():
        if fact:
            yield [(f"{title:<9}", "bold"), (fact, "")]
    for role, usage in episode.roles.items() if len(episode.roles) > 1 else ():
        yield [(f"{'':<9}{role}: {_cost(usage)}", "dim")]
    if trace.traceback:
        yield from quoted("Traceback", trace.traceback.rstrip())


def _cost(usage: Usage) -> str:
    if not usage.calls:
        return "no model call"
    price = "price unknown" if usage.usd is None else dollars(usage.usd)
    calls = f"{usage.calls:,} call{'s' * (usage.calls != 1)}"
    return f"{calls}, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {price}"


def _details(node: Node) -> Iterator[Line]:
    for title, text in _turn(node).items():
        yield []
        yield from quoted(f"{title.capitalize()} of #{node.id}", text)
    if node.claims:
        yield []
        yield [(f"New claims of #{node.id}", "bold")]
    for claim, share in node.claims.items():
        yield [("   ?" if share is None else f"{share:.2f}", "cyan"), (f"  {claim}", "")]


def _call(trace: Trace, position: int, call: Call) -> Iterator[Line]:
    purpose = trace.history.purposes.get(position) if trace.history else None
    about = f"  {trace.uses[position].role}, {call_text.cost(call)}"
    yield []
    yield [(f"Call {position}", "bold cyan"), (about, "dim")]
    why = call_text.purpose(purpose) if purpose else ""
    for remark in filter(None, [why, call_text.settings(call)]):
        yield [(remark, "dim")]
    for title, text in (*call_text.asked(call.request), *call_text.answered(call)):
        yield from quoted(title, text)
    for title, said in call_text.numbers(call.request, call.reply):
        yield [(f"{title}: ", "bold"), (said, "")]


def _failed_request(trace: Trace) -> Iterator[Line]:
    if trace.history and (request := trace.history.failed_request):
        yield []
        yield [("The request that failed", "bold red")]
        for title, text in call_text.asked(request):
            yield from quoted(title, text)
