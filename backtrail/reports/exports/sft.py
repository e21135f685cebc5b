"""Episodes that were graded right, as chats to fine-tune a model on."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import structlog

from backtrail.journal.reader import Journal
from backtrail.records import Call, Episode, Node, Trace
from backtrail.reports.forks import origin
from backtrail.reports.traces.trajectories import chosen_path, stored_call, trace_of
from backtrail.support import tool_calls
from backtrail.support.errors import InputError
from backtrail.support.seeds import digest

log = structlog.get_logger()


def write(journal: Journal, out: BinaryIO) -> None:
    """The prompt is the task alone: worked examples would carry the gold of other problems."""
    if origin(journal.manifest):
        raise InputError(f"{journal.folder} is a fork, and a chat needs a whole episode.")
    written: set[str] = set()
    for arm in journal.arms():
        if arm.oracle:
            log.warning(f"{arm.name} is left out: it has help from the gold.")
            continue
        if arm.simulated:
            log.warning(f"{arm.name} is simulated: a script wrote its replies.")
        for episode in journal.episodes(arm.name):
            if episode.outcome != "correct":
                continue
            line = json.dumps(_chat(journal, episode))
            if (mark := digest(line)) not in written:
                written.add(mark)
                out.write(line.encode() + b"\n")
    if not written:
        raise InputError(f"{journal.folder} has no right answer that was found without an oracle.")


def _chat(journal: Journal, episode: Episode) -> dict[str, Any]:
    """In OpenAI's form. Tool calls on the way to the answer are turns of their own."""
    trace = trace_of(journal, episode)
    path = [trace.nodes[node] for node in sorted(chosen_path(trace))]
    actions = [node for node in path if node.observation is not None]
    messages: list[dict[str, Any]] = [{"role": "user", "content": trace.task}]
    for number, node in enumerate(actions, 1):
        messages += _action(journal, trace, node, f"call_{number}")
    # A reply is the whole answer only if no step but a tool call comes before it.
    whole = len(path) == len(actions) + 2 and (actions or path[-1].role == "solver")
    call = _call_that_made(journal, trace, path[-1])
    reply = _whole_reply(call) if call and whole else ""
    moves = episode.moves[len(actions) :]
    messages.append({"role": "assistant", "content": reply or _steps(moves, episode.answer or {})})
    made = (_call_that_made(journal, trace, node) for node in [*actions, path[-1]])
    tools = next((call.request.tools for call in made if call and call.request.tools), None)
    return {"messages": messages} | ({"tools": json.loads(tools)} if tools else {})


def _action(journal: Journal, trace: Trace, node: Node, name: str) -> list[dict[str, Any]]:
    key = next(use.key for call in node.calls if (use := trace.uses[call]).role == "tool")
    tool = stored_call(journal, key)
    function = {"name": tool.model, "arguments": tool.request.messages[0].content}
    calls = [{"id": name, "type": "function", "function": function}]
    return [
        {"role": "assistant", "content": node.thought, "tool_calls": calls},
        {"role": "tool", "tool_call_id": name, "content": node.observation},
    ]


def _call_that_made(journal: Journal, trace: Trace, node: Node) -> Call | None:
    """A later call about the node, such as a critic's, is not its reply."""
    if not node.calls or (use := trace.uses[node.calls[0]]).role in {"tool", "judge"}:
        return None
    if trace.history:
        adds = (n for n, event in enumerate(trace.events, 1) if event[:2] == ("add", node.id))
        if not 0 < trace.history.steps.get(node.calls[0], 0) <= next(adds, 0):
            return None
    return stored_call(journal, use.key)


def _whole_reply(call: Call) -> str:
    """Empty if it was a choice, was cut off, or also called a tool."""
    text = call.reply.text.strip()
    whole = call.request.kind == "generate" and call.reply.finish == "stop"
    return text if whole and not tool_calls.read(text)[1] else ""


def _steps(moves: Sequence[str], answer: Mapping[str, str]) -> str:
    """The moves without the search's dead ends, and then the answer unless they state it."""
    steps = "\n".join(moves)
    named = {move.partition(":")[0] for move in moves}
    if "Answer" in named or answer.keys() <= named:
        return steps
    stated = json.dumps(answer, ensure_ascii=False) if len(answer) > 1 else "".join(answer.values())
    return f"{steps}\nAnswer: {stated}"
