"""What the page needs beside a trace or a call, to show it as a conversation."""

import json
from collections.abc import Iterable
from typing import Any

from backtrail.records import FUNCTIONS, Call, Trace
from backtrail.reports.viewer.maths import formulas
from backtrail.support import tool_calls
from backtrail.support.seeds import digest


def of_trace(trace: Trace, task: str, more: Iterable[str]) -> dict[str, Any]:
    """A link carries the `fingerprint`, so that another run's node is not taken for its own."""
    shape = [(node.parent, node.moves) for node in trace.nodes]
    texts = (text for node in trace.nodes for text in (node.thought, *node.moves))
    return {
        "fingerprint": digest(task[:1000], shape, trace.events, trace.uses)[:8],
        "maths": formulas(dict.fromkeys([task, *texts, *more])),
    }


def of_call(call: Call) -> dict[str, Any]:
    """Only what there is, since an exported file holds this for every call."""
    if call.request.kind in FUNCTIONS:
        return {}
    spoken, calls = tool_calls.read(call.reply.text)
    written = [f"{name} {json.dumps(given, ensure_ascii=False)}" for name, given in calls]
    maths = formulas([spoken, call.reply.thinking])
    return ({"maths": maths} if maths else {}) | (
        {"spoken": spoken, "tool_calls": written} if calls else {}
    )
